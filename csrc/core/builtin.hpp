// How hiplet's own kernels are declared, so that one file serves the run-time compilers and the
// copies that are compiled into the library.
#ifndef HL_CORE_BUILTIN_HPP
#define HL_CORE_BUILTIN_HPP

#include <hiplet/device/atomic.h>
#include <hiplet/device/wave.h>

#include "core/limits.h"

// HL_KERNEL(name, ArgumentStruct, threads a block, blocks that a multiprocessor should hold)
// begins a kernel whose one argument is `a`.
// On a CPU everything is inlined, so that the compiler sees that no store can change `a`.
#ifdef HIPLET_CPU_WAVE
#if HIPLET_CPU_WAVE == 1
#define HL_FLAT __attribute__((flatten))
#else
#define HL_FLAT
#endif
#define HL_COMPILED(name, Arguments, threads, blocks) \
    HL_FLAT static void hl_body_##name(const Arguments a); \
    HL_CPU_ENTRY(name, hl_body_##name) \
    static void hl_body_##name(const Arguments a)
#else
#define HL_COMPILED(name, Arguments, threads, blocks) \
    extern "C" __global__ void HIPLET_BOUNDS(threads, blocks) name(const Arguments a)
#endif

// To get one kernel quickly, the host defines HL_ONE_KERNEL, and HL_WANT_<name> as `~,
// HL_COMPILED`. The others become templates that nothing instantiates.
#ifdef HL_ONE_KERNEL
#define HL_LEFT_OUT(name, Arguments, ...) \
    template <int> HIPLET_FN void hl_unused_##name(const Arguments a)
#define HL_SECOND_OF(first, second, ...) second
#define HL_SECOND(...) HL_SECOND_OF(__VA_ARGS__)
#define HL_KERNEL(name, ...) HL_SECOND(HL_WANT_##name, HL_LEFT_OUT, ~)(name, __VA_ARGS__)
#else
#define HL_KERNEL HL_COMPILED
#endif

// Shared memory that does not outlive its function. A block of one thread has it on the stack,
// which is much quicker to reach than a shared library's thread-local storage.
#if defined(HIPLET_CPU_WAVE) && HIPLET_CPU_WAVE == 1
#define HL_SHARED
#else
#define HL_SHARED __shared__
#endif

#ifndef HL_CPU_ENTRY
#define HL_CPU_ENTRY(name, kernel) \
    extern "C" __attribute__((visibility("default"))) void hl_entry_##name(hl_cpu_block *block) { \
        hiplet::native::run_block<kernel>(block); \
    }
#endif

namespace hiplet {

// The threads that a block of a built-in kernel really has.
HIPLET_HOST_FN constexpr int threads_of(int launched) { return serial ? 1 : launched; }

// For a grid_range whose last round keeps all the lanes of a wave.
HIPLET_FN i64 whole_waves(i64 count) { return divide_up(count, wave_size) * wave_size; }

// Deals 0 .. count - 1 out to a block of Threads, which keep them in arrays of Slots: calls
// visit(slot, index) for this thread's. Unrolled, so that on a GPU the arrays are registers.
template <int Slots, int Threads, class Visit> HIPLET_FN void each_slot(int count, Visit visit) {
    if constexpr (serial) {
        for (int i = 0; i < count; i++) visit(i, i);
    } else {
        HIPLET_UNROLL
        for (int slot = 0; slot < Slots; slot++)
            if (slot * Threads + int(threadIdx.x) < count)
                visit(slot, slot * Threads + int(threadIdx.x));
    }
}

// Packs in global memory, moved by the widest instructions. The compiler may reorder these, so
// a kernel must not load what it stores. What is used only `Once` yields its place in the caches.
template <class Whole> using WordsOf = Pack<u32, (sizeof(Whole) < 16 ? 2 : 4)>;

template <class Whole, bool Once = false> HIPLET_FN Whole load_pack(const void *from) {
    if constexpr (sizeof(Whole) < 8)
        return *static_cast<const Whole *>(from);
    else {
        Pack<WordsOf<Whole>, divide_up(sizeof(Whole), 16)> parts;
        const auto *part = static_cast<const WordsOf<Whole> *>(from);
        HIPLET_UNROLL
        for (auto &words : parts.at)
            words = Once ? native::load_words_once(part++) : native::load_words(part++);
        return bit_cast<Whole>(parts);
    }
}

template <bool Once = false, class Whole> HIPLET_FN void store_pack(void *to, Whole whole) {
    if constexpr (sizeof(Whole) < 8)
        *static_cast<Whole *>(to) = whole;
    else {
        const auto parts = bit_cast<Pack<WordsOf<Whole>, divide_up(sizeof(Whole), 16)>>(whole);
        auto *part = static_cast<WordsOf<Whole> *>(to);
        HIPLET_UNROLL
        for (const auto &words : parts.at)
            Once ? native::store_words_once(part++, words) : native::store_words(part++, words);
    }
}

// Calls visit(Word()) with the unsigned type of 1, 2, 4 or 8 bytes.
template <class Visit> HIPLET_FN void with_word(int bytes, Visit visit) {
    switch (bytes) {
    case 8: return visit(u64());
    case 4: return visit(u32());
    case 2: return visit(u16());
    default: return visit(u8());
    }
}

// Well-mixed bits for choosing samples.
HIPLET_FN u64 scramble(u64 x) {
    x *= 0x9E3779B97F4A7C15;
    x = (x ^ x >> 32) * 0xD6E8FEB86659FD93;
    return x ^ x >> 32;
}

// The first index in [first, last) where `reached` holds, or last. It never stops holding.
template <class Index, class Predicate>
HIPLET_FN Index first_where(Index first, Same<Index> last, Predicate reached) {
    while (first < last) {
        const Index middle = first + (last - first) / 2;
        if (reached(middle))
            last = middle;
        else
            first = middle + 1;
    }
    return first;
}

// Every thread's value into one word, with one atomic a block.
HIPLET_FN void grid_sum(u64 *total, u64 own) {
    own = block_reduce(own);
    if (threadIdx.x == 0 && own) atomicAdd(total, own);
}
HIPLET_FN void grid_max(u64 *most, u64 own) {
    own = block_reduce(own, Greatest());
    if (threadIdx.x == 0) atomicMax(most, own);
}

// True in the last of so many blocks to get here, which then sees all that the others wrote
// before. Leaves `arrivals` at zero again.
HIPLET_FN bool is_last_block(u32 *arrivals, u32 blocks = gridDim.x) {
    __threadfence();
    __syncthreads();
    const bool last = threadIdx.x == 0 && atomicInc(arrivals, blocks - 1) == blocks - 1;
    __threadfence();
    return __syncthreads_or(last);
}

} // namespace hiplet

#endif
