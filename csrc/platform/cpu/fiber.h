/* Switching between stacks on one host thread. */
#ifndef HL_CPU_FIBER_H
#define HL_CPU_FIBER_H

#include <stddef.h>

#ifdef __x86_64__
typedef struct hl_fiber {
    void *stack_pointer;
} hl_fiber;
#else
#include <ucontext.h>
typedef ucontext_t hl_fiber;
#endif

/* `main` must switch away instead of returning. `bytes` is a multiple of 16. */
void hl_fiber_prepare(hl_fiber *fiber, char *stack, size_t bytes, void (*main)(void));
void hl_fiber_switch(hl_fiber *from, hl_fiber *to);

#endif
