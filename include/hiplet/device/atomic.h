// Memory that several threads share.
#ifndef HIPLET_DEVICE_ATOMIC_H
#define HIPLET_DEVICE_ATOMIC_H

#include <hiplet/device/prelude.h>

namespace hiplet {

// atomicAdd on memory that only this block touches. A CPU runs a block on one core, where a
// plain add does the same in a seventh of the time.
template <class T> HIPLET_FN T block_add(T *at, Same<T> amount) {
#ifdef HIPLET_CPU_WAVE
    const T before = *at;
    *at = before + amount;
    return before;
#else
    return atomicAdd(at, amount);
#endif
}

// A word that another block or the host may write, past any cache that would hide the change.
// These order nothing else: pair them with __threadfence or __threadfence_system.
template <class T> HIPLET_FN T load_fresh(const T *from) {
#ifdef HIPLET_CPU_WAVE
    T value;
    __atomic_load(from, &value, __ATOMIC_ACQUIRE);
    return value;
#elif defined(__HIP__) // where each volatile load would wait for the one before
    using Word =
        Choose<sizeof(T) < 4, Choose<sizeof(T) == 1, u8, u16>, Choose<sizeof(T) == 4, u32, u64>>;
    if constexpr (sizeof(T) == sizeof(Word) && alignof(T) == sizeof(Word))
        return bit_cast<T>(
            __hip_atomic_load((const Word *)from, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_SYSTEM));
    else
        return *static_cast<const volatile T *>(from);
#else
    return *static_cast<const volatile T *>(from);
#endif
}

template <class T> HIPLET_FN void store_fresh(T *to, Same<T> value) {
#ifdef HIPLET_CPU_WAVE
    __atomic_store(to, &value, __ATOMIC_RELEASE);
#else
    *static_cast<volatile T *>(to) = value;
#endif
}

// Two such words in one access where the hardware has it. Only each word is indivisible.
HIPLET_FN Pack<u64, 2> load_fresh(const Pack<u64, 2> *from) {
#if defined(__CUDA_ARCH__) && !defined(__HIP__)
    Pack<u64, 2> pair;
    asm volatile("ld.volatile.v2.u64 {%0, %1}, [%2];"
                 : "=l"(pair.at[0]), "=l"(pair.at[1])
                 : "l"(from)
                 : "memory");
    return pair;
#else
    return {{load_fresh(&from->at[0]), load_fresh(&from->at[1])}};
#endif
}

HIPLET_FN void store_fresh(Pack<u64, 2> *to, Pack<u64, 2> pair) {
#if defined(__CUDA_ARCH__) && !defined(__HIP__)
    asm volatile("st.volatile.v2.u64 [%0], {%1, %2};" ::"l"(to), "l"(pair.at[0]), "l"(pair.at[1])
                 : "memory");
#else
    store_fresh(&to->at[0], pair.at[0]);
    store_fresh(&to->at[1], pair.at[1]);
#endif
}

} // namespace hiplet

#endif
