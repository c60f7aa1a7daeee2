/* How a failed `assert` reaches the host. */
#ifndef HL_DIALECT_ASSERT_ARGS_H
#define HL_DIALECT_ASSERT_ARGS_H

#include <hiplet/device/types.h>

/* In the context's mailbox. It holds the first failure until the host has read it. */
typedef struct hl_assertion {
    hl_u32 failed, block[3], thread[3];
    char text[228];
} hl_assertion;

/* The variable `hl_assertions`, which the host fills in when it loads the code. */
typedef struct hl_assertion_link {
    hl_assertion *report;
    hl_u32 lock;
} hl_assertion_link;

#endif
