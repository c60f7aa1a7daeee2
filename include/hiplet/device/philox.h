// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011) as a stateless block function.
// With HIPLET_ROCRAND it is rocRAND's; the bits are the same either way.
#ifndef HIPLET_DEVICE_PHILOX_H
#define HIPLET_DEVICE_PHILOX_H

#include <hiplet/device/prelude.h>

#ifndef HIPLET_ROCRAND
#if defined(__HIP__) && __has_include(<rocrand/rocrand_philox4x32_10.h>)
#define HIPLET_ROCRAND 1
#else
#define HIPLET_ROCRAND 0
#endif
#endif

#if HIPLET_ROCRAND
#if defined(__CUDACC_RTC__) || defined(__HIPCC_RTC__)
typedef unsigned int uint; // rocRAND expects it from <math.h>
#endif
#include <rocrand/rocrand_philox4x32_10.h>
#endif

namespace hiplet {

using Words = Pack<u32, 4>;

// NVIDIA's compiler would otherwise spend a second instruction on it.
HIPLET_FN u64 wide_product(u32 a, u32 b) {
#if defined(__CUDA_ARCH__) && !defined(__HIP__)
    u64 product;
    asm("mul.wide.u32 %0, %1, %2;" : "=l"(product) : "r"(a), "r"(b));
    return product;
#else
    return u64(a) * b;
#endif
}

// The words at offsets 4 * block ... 4 * block + 3, as rocRAND and cuRAND number them.
HIPLET_FN Words philox(u64 seed, u64 subsequence, u64 block) {
    u32 c0 = u32(block), c1 = u32(block >> 32), c2 = u32(subsequence), c3 = u32(subsequence >> 32);
    u32 k0 = u32(seed), k1 = u32(seed >> 32);
#if HIPLET_ROCRAND
    struct Rounds : rocrand_device::philox4x32_10_engine {
        HIPLET_FN Rounds() {}
        using philox4x32_10_engine::ten_rounds;
    };
    const uint4 words = Rounds().ten_rounds(make_uint4(c0, c1, c2, c3), make_uint2(k0, k1));
    return {{words.x, words.y, words.z, words.w}};
#else
    HIPLET_UNROLL
    for (int round = 0; round < 10; round++, k0 += 0x9E3779B9, k1 += 0xBB67AE85) {
        // In a loop over blocks, the compiler turns the first product into a running sum.
        const u64 even = round ? wide_product(c0, 0xD2511F53) : u64(c0) * 0xD2511F53;
        const u64 odd = wide_product(c2, 0xCD9E8D57);
        c0 = u32(odd >> 32) ^ c1 ^ k0;
        c2 = u32(even >> 32) ^ c3 ^ k1;
        c1 = u32(odd);
        c3 = u32(even);
    }
    return {{c0, c1, c2, c3}};
#endif
}

// Which blocks each user of a seed draws from, so that no two ever meet. See docs/random.md.
namespace domain {
constexpr u64 bulk = 0;               // + position / values a block
constexpr u64 rejection = 8ull << 57; // + distribution << 32
constexpr u64 stencil = 10ull << 57;  // + step << 20 + sub-step << 16
constexpr u64 pool = 12ull << 57;
constexpr u64 kernel = 16ull << 57; // + launch << 30
} // namespace domain

} // namespace hiplet

#endif
