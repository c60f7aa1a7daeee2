// Collectives over a wave and over a block, at any wave width.
#ifndef HIPLET_DEVICE_WAVE_H
#define HIPLET_DEVICE_WAVE_H

#include <hiplet/device/prelude.h>

namespace hiplet {

HIPLET_FN int lane() { return native::lane(); }

// Lets other threads run while this one waits for memory to change. A nap is about 100 ns. One long
// pause is better than many short ones, after each of which the wave's other branches take a turn.
HIPLET_FN void pause(unsigned naps = 1) { native::pause(naps); }

// Loads what will not be needed again, and should not push other data out of the caches.
template <class T> HIPLET_FN T load_once(const T *from) { return native::load_once(from); }

// The launch's `shared_bytes`, aligned to 16.
template <class T> HIPLET_FN T *dynamic_shared() {
    return static_cast<T *>(native::dynamic_shared());
}

// Lanes of one wave that act together. Each of them must make each call.
struct Lanes {
    u64 mask;

    HIPLET_FN static Lanes all() { return {~0ull >> (64 - wave_size)}; }
    // Those that happen to be here now: the way to cooperate in divergent code.
    HIPLET_FN static Lanes active() { return {native::active_lanes()}; }

    HIPLET_FN int count() const { return __popcll(mask); }
    HIPLET_FN int leader() const { return __ffsll(mask) - 1; }
    HIPLET_FN int rank() const { return __popcll(mask & ((1ull << lane()) - 1)); }
    HIPLET_FN bool has_this_lane() const { return mask >> lane() & 1; }
    HIPLET_FN bool leads() const { return lane() == leader(); }

    HIPLET_FN void sync() const { native::sync_lanes(mask); }
    HIPLET_FN Lanes where(bool vote) const { return {native::ballot(mask, vote)}; }
    HIPLET_FN bool any(bool vote) const { return where(vote).mask != 0; }

    // The value of lane `from`, modulo the wave's width.
    template <class T> HIPLET_FN T shuffle(T value, int from) const {
        if constexpr (sizeof(T) < 4) {
            return T(native::shuffle(mask, u32(value), from));
        } else {
            auto words = bit_cast<Pack<u32, sizeof(T) / 4>>(value);
            HIPLET_UNROLL
            for (u32 &word : words.at) word = native::shuffle(mask, word, from);
            return bit_cast<T>(words);
        }
    }
    template <class T> HIPLET_FN T broadcast(T value) const { return shuffle(value, leader()); }
};

struct Sum {
    template <class T> HIPLET_FN T operator()(T a, T b) const { return a + b; }
};
struct Least {
    template <class T> HIPLET_FN T operator()(T a, T b) const { return lesser(a, b); }
};
struct Greatest {
    template <class T> HIPLET_FN T operator()(T a, T b) const { return greater(a, b); }
};

// Combines each run of `width` lanes, a power of two, and gives all of them the result.
template <class T, class Op = Sum>
HIPLET_FN T wave_reduce(T value, Op op = {}, int width = wave_size) {
    HIPLET_UNROLL
    for (int step = wave_size / 2; step > 0; step /= 2)
        if (step < width) value = op(value, Lanes::all().shuffle(value, lane() ^ step));
    return value;
}

// The sum up to and including this lane.
template <class T> HIPLET_FN T wave_scan(T value) {
    HIPLET_UNROLL
    for (int step = 1; step < wave_size; step *= 2) {
        const T below = Lanes::all().shuffle(value, lane() - step);
        if (lane() >= step) value += below;
    }
    return value;
}

// The block functions need a one-dimensional block of whole waves, and every thread of it.
// They are barriers, and their order of operations is fixed.
template <class T, class Op = Sum> HIPLET_FN T block_reduce(T value, Op op = {}) {
    if (serial) return value;
    __shared__ T of_wave[32];
    value = wave_reduce(value, op);
    __syncthreads();
    if (lane() == 0) of_wave[threadIdx.x / wave_size] = value;
    __syncthreads();
    value = of_wave[0];
    for (u32 wave = 1; wave < blockDim.x / wave_size; wave++) value = op(value, of_wave[wave]);
    return value;
}

template <class T> struct Prefix { T before, total; };

// The sum over the threads before this one, and over all. For integers.
template <class T> HIPLET_FN Prefix<T> block_scan(T value) {
    if (serial) return {0, value};
    __shared__ T of_wave[32];
    const int wave = threadIdx.x / wave_size;
    const T within = wave_scan(value);
    __syncthreads();
    if (lane() == wave_size - 1) of_wave[wave] = within;
    __syncthreads();
    const T own = lane() < int(blockDim.x / wave_size) ? of_wave[lane()] : 0;
    const T waves = wave_scan(own);
    return {Lanes::all().shuffle(waves - own, wave) + within - value,
            Lanes::all().shuffle(waves, wave_size - 1)};
}

} // namespace hiplet

#endif
