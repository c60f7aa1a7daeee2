/* Keeps the process from taking a compiler's library apart while a thread is at work in it. */
#ifndef HL_CORE_EXIT_H
#define HL_CORE_EXIT_H

#include <stdbool.h>

/* False once the process is about to exit. Otherwise the same thread must allow it again. */
bool hl_hold_off_exit(void);
void hl_allow_exit(void);

#endif
