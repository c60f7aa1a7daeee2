// `assert` and `__trap`, which fail the call. The vendors' own would print, and leave the GPU
// unusable on NVIDIA and abort the process on AMD.
#include "dialect/assert_args.h"
#include "dialect/basics.hpp"

extern "C" {
__device__ hl_assertion_link hl_assertions;
}

namespace hiplet::dialect {

HIPLET_FN void report_failure(const char *text) {
    volatile hl_assertion *report = hl_assertions.report;
    if (atomicExch(&hl_assertions.lock, 1u)) return;
    if (!report->failed) {
        int i = 0;
        HIPLET_ROLLED
        for (; text[i] && i < int(sizeof report->text) - 1; i++) report->text[i] = text[i];
        report->text[i] = 0;
        report->block[0] = blockIdx.x, report->thread[0] = threadIdx.x;
        report->block[1] = blockIdx.y, report->thread[1] = threadIdx.y;
        report->block[2] = blockIdx.z, report->thread[2] = threadIdx.z;
        __threadfence_system();
        report->failed = 1;
    }
    __threadfence_system();
    atomicExch(&hl_assertions.lock, 0u);
}

// A user's thread ends here, and on AMD its wave. A stencil's carries on, as others wait for it.
HIPLET_FN void fail(const char *text) {
    report_failure(text);
#ifdef HL_CORE_SIGNATURE_HPP
#if defined(HIPLET_CPU_WAVE)
    native::block->exit(native::block);
#elif defined(__HIP__)
    // The other lanes must not end the wave before the one with the lock has written.
    native::sync_lanes(0);
    asm volatile("s_endpgm" ::: "memory");
#else
    asm volatile("exit;" ::: "memory");
#endif
#endif
}

} // namespace hiplet::dialect

#define HL_QUOTE_NOW(...) #__VA_ARGS__
#define HL_QUOTE(...) HL_QUOTE_NOW(__VA_ARGS__)
#define HL_JOIN_NOW(a, b) a##b
#define HL_JOIN(a, b) HL_JOIN_NOW(a, b)
#define HL_FAIL_HERE(what) hiplet::dialect::fail(__FILE__ ":" HL_QUOTE(__LINE__) ": " what)

// The source defines NDEBUG after this header, so each `assert` looks at it for itself.
#define HL_ASSERT_NDEBUG(text, ...) ((__VA_ARGS__) ? void() : HL_FAIL_HERE("assert(" text ")"))
#define HL_ASSERT_(...) void()
#define HL_ASSERT_0 HL_ASSERT_
#define HL_ASSERT_1 HL_ASSERT_
#define HL_ASSERT_true HL_ASSERT_
#undef assert
#define assert(...) HL_JOIN(HL_ASSERT_, NDEBUG)(#__VA_ARGS__, __VA_ARGS__)
#define __trap() HL_FAIL_HERE("__trap()")
