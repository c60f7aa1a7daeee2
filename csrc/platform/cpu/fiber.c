#include "platform/cpu/fiber.h"

#ifdef __x86_64__

/* swapcontext makes a system call for the signal mask, which costs twenty times this. */
__asm__(".text\n"
        ".globl hl_fiber_switch\n"
        ".hidden hl_fiber_switch\n"
        ".type hl_fiber_switch, @function\n"
        "hl_fiber_switch:\n"
        "  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "  mov %rsp, (%rdi)\n"
        "  mov (%rsi), %rsp\n"
        "  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "  ret\n");

void hl_fiber_prepare(hl_fiber *fiber, char *stack, size_t bytes, void (*main)(void)) {
    enum { SAVED_REGISTERS = 6 };
    void **top = (void **)(stack + bytes);
    top[-1] = NULL; /* where main would return to */
    top[-2] = (void *)main;
    fiber->stack_pointer = top - 2 - SAVED_REGISTERS;
}

#else

void hl_fiber_prepare(hl_fiber *fiber, char *stack, size_t bytes, void (*main)(void)) {
    getcontext(fiber);
    fiber->uc_stack = (stack_t){.ss_sp = stack, .ss_size = bytes};
    makecontext(fiber, main, 0);
}

void hl_fiber_switch(hl_fiber *from, hl_fiber *to) { swapcontext(from, to); }

#endif
