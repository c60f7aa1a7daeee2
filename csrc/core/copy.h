/* Copies between two layouts in device memory. */
#ifndef HL_CORE_COPY_H
#define HL_CORE_COPY_H

#include "core/copy_args.h"
#include "core/launch.h"

void hl_copy_strided(hl_call *, hl_copy_args);

#endif
