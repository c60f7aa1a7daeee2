// The wave functions that take a mask of lanes. At a wave of 64, a mask of 32 bits stands for both
// halves, so that 0xffffffff is the whole wave everywhere.
#include <hiplet/device/wave.h>

#include "dialect/basics.hpp"

namespace hiplet::dialect {

using WaveMask = Choose<wave_size == 64, u64, u32>;

template <class Mask> HIPLET_FN Lanes lanes_of(Mask mask) {
    return {(sizeof mask == 8 ? u64(mask) : u32(mask) * 0x100000001ull) & Lanes::all().mask};
}

// Small numbers are promoted, as the vendors' overloads have it.
template <class T> using Promoted = Choose<is_number<T> && sizeof(T) < 4, int, T>;

template <class T> HIPLET_FN T shuffle(Lanes lanes, T value, int from) {
    u32 words[(sizeof value + 3) / 4] = {};
    HIPLET_MEMCPY(words, &value, sizeof value);
    HIPLET_UNROLL
    for (u32 &word : words) word = lanes.shuffle(word, from);
    HIPLET_MEMCPY(static_cast<void *>(&value), words, sizeof value);
    return value;
}

// The lane to read, in each kind of shuffle. `width` cuts the wave into runs.
HIPLET_FN int lane_at(int index, int width = wave_size) {
    return (lane() & -width) + (index & (width - 1));
}
HIPLET_FN int lane_below(unsigned delta, int width = wave_size) {
    return unsigned(lane() & (width - 1)) < delta ? lane() : lane() - int(delta);
}
HIPLET_FN int lane_above(unsigned delta, int width = wave_size) {
    return (lane() & (width - 1)) + delta < unsigned(width) ? lane() + int(delta) : lane();
}
HIPLET_FN int lane_across(int bits, int width = wave_size) {
    return (lane() ^ bits) < (lane() & -width) + width ? lane() ^ bits : lane();
}

// The lanes whose value has the same bits as this one's.
template <class T> HIPLET_FN u64 matching(Lanes lanes, T value) {
    using Bits = Choose<sizeof value == 8, u64, u32>;
    const Bits own = bit_cast<Bits>(value);
    u64 found = 0;
    for (Lanes left = lanes.where(true); left.mask;) {
        const Lanes same = lanes.where(lanes.shuffle(own, left.leader()) == own);
        if (same.has_this_lane()) found = same.mask;
        left.mask &= ~same.mask;
    }
    return found;
}

// Combines the values of any set of lanes, in their order.
template <class T, class Op> HIPLET_FN T combine(Lanes lanes, T value, Op op) {
    Lanes left = lanes.where(true);
    T total = shuffle(lanes, value, left.leader());
    while (left.mask &= left.mask - 1) total = op(total, shuffle(lanes, value, left.leader()));
    return total;
}

} // namespace hiplet::dialect

#ifndef HL_ON_AMD
HL_WEAK unsigned __lane_id() { return hiplet::lane(); }
#endif

#ifdef HL_ON_AMD
// ROCm 6.2 and later have some of these, for masks of 64 bits alone.
#define __activemask hl_activemask
#define __syncwarp hl_syncwarp
#define __ballot_sync hl_ballot_sync
#define __any_sync hl_any_sync
#define __all_sync hl_all_sync
#define __shfl hl_shfl
#define __shfl_up hl_shfl_up
#define __shfl_down hl_shfl_down
#define __shfl_xor hl_shfl_xor
#define __shfl_sync hl_shfl_sync
#define __shfl_up_sync hl_shfl_up_sync
#define __shfl_down_sync hl_shfl_down_sync
#define __shfl_xor_sync hl_shfl_xor_sync
#define __match_any_sync hl_match_any_sync
#define __match_all_sync hl_match_all_sync
#define __reduce_add_sync hl_reduce_add_sync
#define __reduce_min_sync hl_reduce_min_sync
#define __reduce_max_sync hl_reduce_max_sync
#define __reduce_and_sync hl_reduce_and_sync
#define __reduce_or_sync hl_reduce_or_sync
#define __reduce_xor_sync hl_reduce_xor_sync
#define __ballot(vote) hiplet::Lanes::all().where(vote).mask
#endif

#ifndef HL_ON_NVIDIA
HL_WEAK void __nanosleep(unsigned nanoseconds) { hiplet::pause(1 + nanoseconds / 100); }
HL_WEAK hiplet::dialect::WaveMask __activemask() { return hiplet::Lanes::active().mask; }

// With packs, these are less specialized than any template that the source may have.
template <class... Mask> HIPLET_FN void __syncwarp(Mask... mask) {
    hiplet::dialect::lanes_of((~0ull, ..., mask)).sync();
}
template <class Mask, class... Vote>
HIPLET_FN hiplet::dialect::WaveMask __ballot_sync(Mask mask, Vote... vote) {
    return hiplet::dialect::lanes_of(mask).where(int(vote)...).mask;
}
template <class Mask, class... Vote> HIPLET_FN int __any_sync(Mask mask, Vote... vote) {
    return hiplet::dialect::lanes_of(mask).any(int(vote)...);
}
template <class Mask, class... Vote> HIPLET_FN int __all_sync(Mask mask, Vote... vote) {
    return !hiplet::dialect::lanes_of(mask).any(!int(vote)...);
}

#define HL_SHUFFLE(name, source_lane) \
    template <class Mask, class T, class... Where, class Value = hiplet::dialect::Promoted<T>> \
    HIPLET_FN Value name(Mask mask, T value, Where... where) { \
        return hiplet::dialect::shuffle(hiplet::dialect::lanes_of(mask), Value(value), \
                                        hiplet::dialect::source_lane(where...)); \
    }
HL_SHUFFLE(__shfl_sync, lane_at)
HL_SHUFFLE(__shfl_up_sync, lane_below)
HL_SHUFFLE(__shfl_down_sync, lane_above)
HL_SHUFFLE(__shfl_xor_sync, lane_across)

// hipRTC's take only some types.
#ifdef HL_ON_AMD
#define HL_WITHOUT_MASK(name) \
    template <class... Any> HIPLET_FN auto name(Any... any) { return name##_sync(~0ull, any...); }
HL_WITHOUT_MASK(__shfl)
HL_WITHOUT_MASK(__shfl_up)
HL_WITHOUT_MASK(__shfl_down)
HL_WITHOUT_MASK(__shfl_xor)
#endif

template <class Mask, class... T>
HIPLET_FN hiplet::dialect::WaveMask __match_any_sync(Mask mask, T... value) {
    return hiplet::dialect::matching(hiplet::dialect::lanes_of(mask), +value...);
}
template <class Mask, class T>
HIPLET_FN hiplet::dialect::WaveMask __match_all_sync(Mask mask, T value, int *all_same) {
    const hiplet::Lanes lanes = hiplet::dialect::lanes_of(mask);
    const hl_u64 here = lanes.where(true).mask;
    *all_same = hiplet::dialect::matching(lanes, +value) == here;
    return *all_same ? lanes.mask : 0;
}
#endif

#if !defined(HL_ON_NVIDIA) || __CUDA_ARCH__ < 800
#define HL_REDUCE(name, result) \
    template <class Mask, class T> HIPLET_FN auto name(Mask mask, T value) { \
        return hiplet::dialect::combine(hiplet::dialect::lanes_of(mask), +value, \
                                        [](auto a, auto b) -> decltype(a) { return result; }); \
    }
HL_REDUCE(__reduce_add_sync, hl_u64(a) + hl_u64(b))
HL_REDUCE(__reduce_min_sync, b < a ? b : a)
HL_REDUCE(__reduce_max_sync, a < b ? b : a)
HL_REDUCE(__reduce_and_sync, (a & b))
HL_REDUCE(__reduce_or_sync, a | b)
HL_REDUCE(__reduce_xor_sync, a ^ b)
#endif
