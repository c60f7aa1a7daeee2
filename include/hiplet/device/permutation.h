// A random order of 0 .. n - 1, of which any place can be worked out alone.
#ifndef HIPLET_DEVICE_PERMUTATION_H
#define HIPLET_DEVICE_PERMUTATION_H

#include <hiplet/device/philox.h>

namespace hiplet {

class Permutation {
  public:
    // `key` is random, and n at least 1.
    HIPLET_FN Permutation(i64 n, Words key) : n_(u64(n)), key_(key) {
        if (n_ <= most_listed) {
            list_ = fisher_yates();
            return;
        }
        const int bits = 64 - __clzll(n - 1);
        low_bits_ = bits == 63 ? 32 : bits / 2;
        highs_ = u32((n_ - 1) >> low_bits_) + 1;
    }

    // For a place below n. The network permutes a few numbers too many, and walks on from those.
    HIPLET_FN i64 operator()(i64 place) const {
        if (n_ <= most_listed) return i64(list_ >> 4 * place & 15);
        u64 x = u64(place);
        do x = feistel(x);
        while (x >= n_);
        return i64(x);
    }

  private:
    // So few items would mix slowly in the network, and their whole order fits in a word.
    static constexpr u64 most_listed = 16;

    // Each half of the key is read as a fraction, of which each swap takes the next digit.
    HIPLET_FN u64 fisher_yates() const {
        u64 list = 0xFEDCBA9876543210, fraction = key_.at[0] | u64(key_.at[1]) << 32;
        for (u32 i = 1; i < n_; i++) {
            if (i == 10) fraction = key_.at[2] | u64(key_.at[3]) << 32;
            const u32 j = u32(__umul64hi(fraction, i + 1));
            fraction *= i + 1;
            const u64 difference = (list >> 4 * i ^ list >> 4 * j) & 15;
            list ^= difference << 4 * i ^ difference << 4 * j;
        }
        return list;
    }

    // Only the high bits are well mixed.
    HIPLET_FN static u32 hash(u32 half, u32 key) {
        const u32 x = (half ^ key) * 0xD2511F53;
        return (x ^ x >> 15) * 0xCD9E8D57;
    }

    // A Feistel network on a rectangle that just covers n (Black and Rogaway, 2002). It adds, as
    // exclusive or would give only even permutations. Two numbers that share a half still do so
    // after two rounds with a chance of 2^-low_bits, and the rounds bring that to 2^-32 or less.
    HIPLET_FN u64 feistel(u64 x) const {
        const u32 low_mask = ~0u >> (32 - low_bits_);
        u32 low = u32(x) & low_mask, high = u32(x >> low_bits_);
        for (u32 pass = low_bits_ < 6 ? 8 : 4; pass; pass--) {
            HIPLET_UNROLL
            for (int k = 0; k < 4; k += 2) {
                high += u32(wide_product(hash(low, key_.at[k] + pass * 0x9E3779B9), highs_) >> 32);
                high = lesser(high, high - highs_);
                low += hash(high, key_.at[k + 1] + pass * 0xBB67AE85) >> (32 - low_bits_);
                low &= low_mask;
            }
        }
        return u64(high) << low_bits_ | low;
    }

    u64 n_, list_ = 0;
    u32 low_bits_ = 0, highs_ = 0;
    Words key_;
};

} // namespace hiplet

#endif
