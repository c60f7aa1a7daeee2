/* Makes one text of a user's source, headers and definitions. No folder's name reaches a compiler,
 * and the cache, which keys on the text, notices a header that has changed. */
#ifndef HL_DIALECT_INCLUDES_H
#define HL_DIALECT_INCLUDES_H

#include <hiplet/kernel.h>

#include "platform/platform.h"

/* An `#include` that names no file in the folders is left for the compiler. The caller frees the
 * text, after a failure too. */
hiplet_status hl_gather_source(const char *source, const hiplet_module_options *, hl_bytes *text);

#endif
