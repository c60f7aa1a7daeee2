/* One dialect of HIP for users' kernels and rules, whichever compiler gets them. */
#ifndef HL_DIALECT_DIALECT_H
#define HL_DIALECT_DIALECT_H

#include "dialect/tokens.h"
#include "platform/platform.h"

/* The headers of the vendors and of C that the dialect stands in for. */
bool hl_is_vendor_header(hl_lexeme name);
bool hl_is_standard_header(hl_lexeme name);

/* Gives `source` the headers in this folder that it needs. The caller frees the text, after a
 * failure too. */
hiplet_status hl_apply_dialect(const char *target, const char *source, hl_bytes *text);

#endif
