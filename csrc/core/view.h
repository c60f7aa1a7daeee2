/* Checking and measuring views. */
#ifndef HL_CORE_VIEW_H
#define HL_CORE_VIEW_H

#include "core/status.h"

/* No array is larger, so sums and small multiples of sizes never overflow. */
#define HL_MAX_BYTES (INT64_C(1) << 50)

#define HL_DTYPE(code, bits) ((hiplet_dtype){HIPLET_##code, bits, 1})

/* Refuses a view that is null, malformed or on another GPU than `context`'s. The functions below
 * take only views that have passed. */
hiplet_status hl_check_view(const hiplet_context *context, const hiplet_view *, const char *name);

/* The same, and also that no two elements share an address through a zero stride. */
hiplet_status hl_check_output(const hiplet_context *context, const hiplet_view *, const char *name);

/* Refuses a view that is null or malformed, or that reaches beyond the memory of `whole`. */
hiplet_status hl_check_part(const hiplet_view *whole, const hiplet_view *part, const char *name);

/* A checked input or output that must have this dtype and, unless it is -1, this count. */
hiplet_status hl_check_like(const hiplet_view *, const char *name, hiplet_dtype, int64_t count);

/* hl_check_view or hl_check_output, and then hl_check_like. */
hiplet_status hl_check_operand(const hiplet_context *, const hiplet_view *, const char *name,
                               hiplet_dtype, int64_t count);
hiplet_status hl_check_result(const hiplet_context *, const hiplet_view *, const char *name,
                              hiplet_dtype, int64_t count);

hiplet_status hl_dense_view(hiplet_dtype, int ndim, const int64_t *shape, hiplet_view *);

int64_t hl_count(const hiplet_view *);
bool hl_is_dense(const hiplet_view *);
bool hl_overlap(const hiplet_view *, const hiplet_view *);

/* The same, but false for views that interleave with the same strides, as two columns do. */
bool hl_share_elements(const hiplet_view *, const hiplet_view *);
bool hl_same_shape(const hiplet_view *, const hiplet_view *);

static inline int64_t hl_dtype_bytes(hiplet_dtype type) {
    return (int64_t)type.bits / 8 * type.lanes;
}
static inline int64_t hl_bytes_of(const hiplet_view *view) {
    return hl_count(view) * hl_dtype_bytes(view->dtype);
}
static inline char *hl_data(const hiplet_view *view) {
    return (char *)view->data + view->byte_offset;
}

/* The widest word, of up to 8 bytes, that divides a size and two addresses. */
static inline int hl_word_bytes(int64_t bytes, const void *one, const void *other) {
    const uint64_t all = (uint64_t)bytes | (uintptr_t)one | (uintptr_t)other | 8;
    return (int)(all & -all);
}

static inline bool hl_same_dtype(hiplet_dtype a, hiplet_dtype b) {
    return a.code == b.code && a.bits == b.bits && a.lanes == b.lanes;
}

/* Short text for messages, by value: hl_dtype_name(type).text */
typedef struct hl_label {
    char text[184];
} hl_label;

hl_label hl_dtype_name(hiplet_dtype);
hl_label hl_shape_name(int ndim, const int64_t *shape);

#endif
