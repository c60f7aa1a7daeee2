// Random numbers inside kernels.
//
//     __global__ void decay(hiplet::Generator rng, float *time) {
//         const auto i = hiplet::thread_in_grid();
//         hiplet::Stream stream = rng.stream(i);
//         time[i] = stream.exponential<float>();
//     }
#ifndef HIPLET_DEVICE_RANDOM_H
#define HIPLET_DEVICE_RANDOM_H

#include <hiplet/device/atomic.h>
#include <hiplet/device/distribution_table.h>
#include <hiplet/device/handles.h>
#include <hiplet/device/permutation.h>
#include <hiplet/device/samplers.h>
#include <hiplet/device/wave.h>

namespace hiplet {

// A table of weights, from which a draw takes one load. From C, wrap the handle.
struct Weights {
    static constexpr int parameter_kind = 9;
    using Element = void;

    hiplet_weights_handle handle;

    HIPLET_FN i64 size() const { return handle.count; }

    // Of bits * count, the high half picks a column, and the low half chooses within it.
    HIPLET_FN i64 pick(u64 bits) const {
        const u64 column = __umul64hi(bits, handle.count), entry = handle.entries[column];
        const u64 within = bits * handle.count | handle.column_mask;
        return i64(within < entry ? column : entry & handle.column_mask);
    }
};

// One thread's run of numbers, held in registers. A copy repeats what the original will give.
// Names and parameters are NumPy's; parameters are not checked. T is float or double.
class Stream {
  public:
    // A stream that `stays_near` never leaves its run of 2^32 blocks, which lets the compiler
    // take some of Philox's work out of loops.
    HIPLET_FN Stream(u64 seed, u64 subsequence, u64 block, bool stays_near = false)
        : seed_(seed), subsequence_(subsequence), low_(u32(block)), high_(u32(block >> 32)),
          stays_near_(stays_near) {}

    // What rocrand_init and curand_init need to carry on from here.
    HIPLET_FN u64 seed() const { return seed_; }
    HIPLET_FN u64 subsequence() const { return subsequence_; }
    HIPLET_FN u64 offset() const { return 4 * block() - left_; }

    HIPLET_FN u32 bits() {
        if (!left_) {
            words_ = philox(seed_, subsequence_, block());
            high_ += ++low_ == 0 && !stays_near_;
            left_ = 4;
        }
        // Shifted along, not indexed, which would push the words out of registers.
        const u32 word = words_.at[0];
        words_ = {{words_.at[1], words_.at[2], words_.at[3], 0}};
        left_--;
        return word;
    }

    HIPLET_FN u64 bits64() {
        const u64 low = bits();
        return low | u64(bits()) << 32;
    }

    // In [0, 1), (0, 1) and (0, 1].
    template <class T = double> HIPLET_FN T uniform() { return distribution::unit(bits_for<T>()); }
    template <class T = double> HIPLET_FN T uniform_open() {
        return distribution::open_unit(bits_for<T>());
    }
    template <class T = double> HIPLET_FN T uniform_positive() { return 1 - uniform<T>(); }

    template <class T = double> HIPLET_FN T uniform(Same<T> low, Same<T> high) {
        return exact::fma(high - low, uniform<T>(), low);
    }

    // In [low, high).
    HIPLET_FN i64 integers(i64 low, i64 high) {
        return i64(low + distribution::below(*this, u64(high) - low));
    }

    // Two independent normals for the price of one.
    template <class T = double> HIPLET_FN Pack<T, 2> normal_pair() {
        const auto for_radius = bits_for<T>();
        return distribution::normal_pair(for_radius, bits_for<T>());
    }
    template <class T = double> HIPLET_FN T normal(Same<T> loc = 0, Same<T> scale = 1) {
        return exact::fma(scale, normal_pair<T>().at[0], loc);
    }
    template <class T = double> HIPLET_FN T lognormal(Same<T> mean = 0, Same<T> sigma = 1) {
        return exact::exp(normal<T>(mean, sigma));
    }
    template <class T = double> HIPLET_FN T exponential(Same<T> scale = 1) {
        return scale * distribution::exponential(bits_for<T>());
    }

    // These work in double whatever they return.
    template <class T = double> HIPLET_FN T gamma(double shape, double scale = 1) {
        return T(scale * distribution::gamma(*this, shape));
    }
    template <class T = double> HIPLET_FN T beta(double a, double b) {
        return T(distribution::beta(*this, a, b));
    }
    HIPLET_FN i64 poisson(double lam = 1) { return distribution::poisson(*this, lam); }
    HIPLET_FN i64 binomial(i64 n, double p) { return distribution::binomial(*this, n, p); }

    // Each row of distribution_table.h, such as weibull<float>(a) and zipf(a).
#define HL_PARAMETER(range, name, ...) distribution::parameter::range name __VA_ARGS__
#define HL_METHOD(NUMBER, name, Result, words, parameters, ...) \
    template <class T = Result> HIPLET_FN T name parameters { return T(__VA_ARGS__); }
    HIPLET_DISTRIBUTION_TABLE(HL_METHOD, HL_PARAMETER)
#undef HL_METHOD
#undef HL_PARAMETER

    // An index into the weights, as likely as its share of them.
    HIPLET_FN i64 choice(const Weights &weights) { return weights.pick(bits64()); }

    // A random order of 0 .. n - 1 that takes no memory: `order(i)` is the one in place i.
    HIPLET_FN Permutation permutation(i64 n) { return {n, {{bits(), bits(), bits(), bits()}}}; }

  private:
    // Never 0, so it has a logarithm.
    HIPLET_FN double positive_exponential() { return -exact::log(uniform_open()); }

    template <class T> HIPLET_FN auto bits_for() {
        if constexpr (sizeof(T) == 4)
            return bits();
        else
            return bits64();
    }

    HIPLET_FN u64 block() const { return u64(high_) << 32 | low_; }

    u64 seed_, subsequence_;
    u32 low_, high_;
    bool stays_near_;
    Words words_ = {};
    u32 left_ = 0;
};

// A seed and a launch number. From C, wrap the handle: hiplet::Generator{handle}.
struct Generator {
    static constexpr int parameter_kind = 4;
    using Element = void;

    hiplet_generator_handle handle;

    // The same for a given seed, launch and item, whichever thread asks. Good for 2^32 words.
    HIPLET_FN Stream stream(u64 item) const {
        // In halves, because NVIDIA's compiler makes a wide shift a multiplication.
        const u32 high = u32(domain::kernel >> 32) | handle.launch >> 2, low = handle.launch << 30;
        return {handle.seed, item, u64(high) << 32 | low, true};
    }
};

// Stored streams that carry on from launch to launch, shared by any number of threads.
struct StatePool {
    static constexpr int parameter_kind = 5;
    using Element = void;

    hiplet_state_pool_handle handle;

    // A stream that is this thread's alone until it goes out of scope. A block holds a slice of
    // the pool from when the first of its threads locks it until the last of them has left.
    class Lock : public Stream {
      public:
        HIPLET_FN explicit Lock(const StatePool &pool) : Stream(0, 0, 0) {
            const u32 slice = u32(block_in_grid() % (pool.handle.states / block_size()));
            const u32 state = slice * block_size() + thread_in_block();
            lock_ = pool.handle.locks + slice;
            drawn_ = pool.handle.drawn + state;
            acquire();
            const u64 drawn = load_fresh(drawn_);
            static_cast<Stream &>(*this) = {pool.handle.seed, state, domain::pool + drawn / 4};
            for (u32 skip = drawn % 4; skip; skip--) bits();
        }

        HIPLET_FN ~Lock() {
            store_fresh(drawn_, offset() - 4 * domain::pool);
            __threadfence();
            atomicAdd(lock_, ~0ull);
        }

        Lock(const Lock &) = delete;
        Lock &operator=(const Lock &) = delete;

      private:
        // The word holds the owning block above the count of its threads inside. Once one lane
        // has it, its wave's others can't fail, so no lane waits for a lane of its own wave.
        HIPLET_FN void acquire() {
            constexpr u64 holders = (1 << 11) - 1;
            const u64 owner = block_in_grid() << 11;
            const Lanes together = Lanes::active();
            if (together.leads()) {
                for (;; pause()) {
                    const u64 seen = load_fresh(lock_), inside = seen & holders;
                    if ((!inside || seen - inside == owner) &&
                        atomicCAS(lock_, seen, owner + inside + together.count()) == seen)
                        break;
                }
                __threadfence();
            }
            together.sync();
        }

        u64 *lock_, *drawn_;
    };

    HIPLET_FN Lock lock() const { return Lock(*this); }
};

} // namespace hiplet

#endif
