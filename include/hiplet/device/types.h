/* Fixed-width integers for structs that C and HIP both read. The run-time compilers have no
 * <stdint.h>, and disagree on the typedefs that they predefine. */
#ifndef HIPLET_DEVICE_TYPES_H
#define HIPLET_DEVICE_TYPES_H

typedef unsigned char hl_u8;
typedef unsigned short hl_u16;
typedef unsigned int hl_u32;
typedef unsigned long long hl_u64;
typedef int hl_i32;
typedef long long hl_i64;

#endif
