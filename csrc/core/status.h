/* Failing with a message, and the checks that every interface function makes. */
#ifndef HL_CORE_STATUS_H
#define HL_CORE_STATUS_H

#include <hiplet/device/types.h>
#include <hiplet/hiplet.h>
#include <inttypes.h>
#include <stdbool.h>

void hl_set_error(int error_number, const char *format, ...) __attribute__((format(printf, 2, 3)));

#define HL_FAIL(status, ...) (hl_set_error(0, __VA_ARGS__), HIPLET_ERROR_##status)
#define HL_FAIL_IO(error_number, ...) (hl_set_error(error_number, __VA_ARGS__), HIPLET_ERROR_IO)
#define HL_NO_MEMORY() HL_FAIL(OUT_OF_MEMORY, "out of host memory")

#define HL_TRY(call) \
    do { \
        const hiplet_status failure_ = (call); \
        if (failure_) return failure_; \
    } while (0)

#define HL_CHECK(condition, ...) \
    do { \
        if (!(condition)) return HL_FAIL(INVALID_VALUE, __VA_ARGS__); \
    } while (0)

#define HL_CHECK_TYPE(condition, ...) \
    do { \
        if (!(condition)) return HL_FAIL(INVALID_TYPE, __VA_ARGS__); \
    } while (0)

#define HL_REQUIRE(pointer) HL_CHECK(pointer, "%s is null", #pointer)

#define HL_COUNT(array) ((int)(sizeof(array) / sizeof *(array))) /* NOLINT(*-sizeof-expression) */

/* Lays the caller's options, which may be null or from an older release, over our defaults. */
hiplet_status hl_take_options(void *defaults, size_t size, const void *given);

/* Fills as much of the caller's struct as its release knows. */
void hl_give_struct(void *to, size_t their_size, const void *from, size_t size);
void hl_give_defaults(void *to, size_t their_size, const void *from, size_t size);

double hl_seconds(void);

static inline int64_t hl_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t hl_max(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t hl_divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
static inline int64_t hl_round_up(int64_t a, int64_t b) { return hl_divide_up(a, b) * b; }

/* The bits that it takes to write a number, and so 1 for 0. */
static inline int hl_bits_in(uint64_t number) { return 64 - __builtin_clzll(number | 1); }

#endif
