// `dim3`, and the vectors that on_cpu.h leaves out.
#include "dialect/basics.hpp"

#ifdef HIPLET_CPU_WAVE
#define HL_VECTOR_OF_ONE(T, name) \
    struct name##1 { \
        T x; \
    }; \
    HL_WEAK name##1 make_##name##1(T x) { return {x}; }
#define HL_ALL_VECTORS(T, name) HL_VECTOR_OF_ONE(T, name) HIPLET_CPU_VECTORS(T, name)
HL_VECTOR_OF_ONE(hl_u8, uchar)
HL_VECTOR_OF_ONE(int, int)
HL_VECTOR_OF_ONE(hl_u32, uint)
HL_VECTOR_OF_ONE(float, float)
HL_VECTOR_OF_ONE(double, double)
HL_ALL_VECTORS(signed char, char)
HL_ALL_VECTORS(short, short)
HL_ALL_VECTORS(hl_u16, ushort)
HL_ALL_VECTORS(long, long)
HL_ALL_VECTORS(unsigned long, ulong)
HL_ALL_VECTORS(hl_i64, longlong)
HL_ALL_VECTORS(hl_u64, ulonglong)

struct dim3 {
    hl_u32 x, y, z;

    constexpr dim3(hl_u32 x = 1, hl_u32 y = 1, hl_u32 z = 1) : x(x), y(y), z(z) {}
};
#endif
