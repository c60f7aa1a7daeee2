// Each atomic function, for every integer of 32 or 64 bits and, where it makes sense, for float and
// double. The CPU's are templates already.
#include "dialect/basics.hpp"

#ifndef HIPLET_CPU_WAVE
namespace hiplet::dialect {

// The type of the same size that both vendors' functions take.
template <class T> using Word = Choose<sizeof(T) == 4, u32, u64>;
template <class T> constexpr bool is_floating = is_one_of<T, float, double>;

template <class T> HIPLET_FN T compare_and_swap(T *at, T expected, T wanted) {
    return bit_cast<T>(
        atomicCAS((Word<T> *)at, bit_cast<Word<T>>(expected), bit_cast<Word<T>>(wanted)));
}

// Some lane succeeds in each round, so this ends in lockstep too.
template <class T, class Change> HIPLET_FN T update(T *at, Change change) {
    for (T seen = bit_cast<T>(Word<T>(*(volatile Word<T> *)at));;) {
        const T found = compare_and_swap(at, seen, change(seen));
        if (bit_cast<Word<T>>(found) == bit_cast<Word<T>>(seen)) return seen;
        seen = found;
    }
}

#define HL_ON_WORDS(name, vendors) \
    template <class T> HIPLET_FN T name(T *at, T b) { \
        return bit_cast<T>(vendors((Word<T> *)at, bit_cast<Word<T>>(b))); \
    }
HL_ON_WORDS(exchange, atomicExch)
HL_ON_WORDS(fetch_and, atomicAnd)
HL_ON_WORDS(fetch_or, atomicOr)
HL_ON_WORDS(fetch_xor, atomicXor)

template <class T> HIPLET_FN T fetch_add(T *at, T b) {
    using Native = Choose<is_floating<T>, T, Word<T>>;
    return T(atomicAdd((Native *)at, Native(b)));
}
template <class T> HIPLET_FN T fetch_sub(T *at, T b) {
    return fetch_add(at, T(-Choose<is_floating<T>, T, Word<T>>(b)));
}

#ifdef HL_ON_AMD
#define HL_INTEGER_EXTREME(vendors, name) \
    __hip_atomic_##name(at, b, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)
#else
#define HL_INTEGER_EXTREME(vendors, name) T(vendors((Choose<(T(-1) < T(1)), i64, u64> *)at, b))
#endif
#define HL_FETCH_EXTREME(name, vendors, is_better) \
    template <class T> HIPLET_FN T name(T *at, T b) { \
        if constexpr (is_floating<T>) \
            return update(at, [b](T a) { return is_better ? b : a; }); \
        else \
            return HL_INTEGER_EXTREME(vendors, name); \
    }
HL_FETCH_EXTREME(fetch_min, atomicMin, b < a)
HL_FETCH_EXTREME(fetch_max, atomicMax, a < b)

} // namespace hiplet::dialect

// On NVIDIA, the compiler's own functions win where it has them.
#ifdef HL_ON_AMD
#define atomicAdd hl_atomicAdd
#define atomicSub hl_atomicSub
#define atomicExch hl_atomicExch
#define atomicMin hl_atomicMin
#define atomicMax hl_atomicMax
#define atomicAnd hl_atomicAnd
#define atomicOr hl_atomicOr
#define atomicXor hl_atomicXor
#define atomicCAS hl_atomicCAS
#endif

#define HL_ATOMIC(T, name, ours) \
    HL_WEAK T name(T *at, T b) { return hiplet::dialect::ours(at, b); }
#define HL_NUMBER_ATOMICS(T) \
    HL_ATOMIC(T, atomicAdd, fetch_add) \
    HL_ATOMIC(T, atomicSub, fetch_sub) \
    HL_ATOMIC(T, atomicExch, exchange) \
    HL_ATOMIC(T, atomicMin, fetch_min) \
    HL_ATOMIC(T, atomicMax, fetch_max) \
    HL_WEAK T atomicCAS(T *at, T a, T b) { return hiplet::dialect::compare_and_swap(at, a, b); }
#define HL_INTEGER_ATOMICS(T) \
    HL_NUMBER_ATOMICS(T) \
    HL_ATOMIC(T, atomicAnd, fetch_and) \
    HL_ATOMIC(T, atomicOr, fetch_or) \
    HL_ATOMIC(T, atomicXor, fetch_xor)
#ifdef HL_ON_AMD
HL_INTEGER_ATOMICS(int)
HL_INTEGER_ATOMICS(unsigned)
#endif
HL_INTEGER_ATOMICS(long)
HL_INTEGER_ATOMICS(unsigned long)
HL_INTEGER_ATOMICS(hl_i64)
HL_INTEGER_ATOMICS(hl_u64)
HL_NUMBER_ATOMICS(float)
HL_NUMBER_ATOMICS(double)
#endif

// A wider scope serves for a narrower one.
#ifndef HL_ON_NVIDIA
#define atomicAdd_block atomicAdd
#define atomicSub_block atomicSub
#define atomicExch_block atomicExch
#define atomicMin_block atomicMin
#define atomicMax_block atomicMax
#define atomicAnd_block atomicAnd
#define atomicOr_block atomicOr
#define atomicXor_block atomicXor
#define atomicCAS_block atomicCAS
#endif
#ifdef HIPLET_CPU_WAVE
#define atomicAdd_system atomicAdd
#define atomicSub_system atomicSub
#define atomicExch_system atomicExch
#define atomicMin_system atomicMin
#define atomicMax_system atomicMax
#define atomicAnd_system atomicAnd
#define atomicOr_system atomicOr
#define atomicXor_system atomicXor
#define atomicCAS_system atomicCAS
#endif
#ifndef HL_ON_AMD
HL_WEAK float unsafeAtomicAdd(float *at, float b) { return atomicAdd(at, b); }
HL_WEAK double unsafeAtomicAdd(double *at, double b) { return atomicAdd(at, b); }
#endif
