/* The widest instruction set that this processor has kernels for. */
#include "platform/cpu/cpu.h"

hl_isa hl_cpu_isa(void) {
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("bmi2"))
        return HL_ISA_BASE;
    return __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
                   __builtin_cpu_supports("avx512bw")
               ? HL_ISA_AVX512
               : HL_ISA_AVX2;
#else
    return HL_ISA_BASE;
#endif
}
