/* What a CDF learned from a sample is good for: placing keys, sorting them and finding them.
 *
 * Keys are bool, integers of 8 to 64 bits, bfloat16 or floats of 16 to 64 bits.
 * The order is NumPy's: NaN comes last in both directions, and -0.0 equals 0.0.
 * Where a function has no `axis`, a view of any shape counts as its elements in row-major order. A
 * negative axis counts from the last. Every function that takes keys can return CANCELLED. */
#ifndef HIPLET_CDF_H
#define HIPLET_CDF_H

#include <hiplet/device/handles.h>
#include <hiplet/hiplet.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Sorting ---- */

typedef struct hiplet_sort_options {
    size_t size;
    int32_t descending;
    int32_t least_is_missing; /* the least signed key comes last, as NumPy's NaT does */
    int32_t learned_levels;   /* rounds that split by a sample, before any by range; default 4 */
} hiplet_sort_options;

void hiplet_sort_defaults(hiplet_sort_options *options, size_t size);

/* Outputs may be the inputs. If the call is then cancelled or runs out of memory, they are left
 * as they were. Every bit pattern is kept. */
hiplet_status hiplet_sort(hiplet_context *context, const hiplet_view *keys,
                          const hiplet_sort_options *options, const hiplet_view *out);

/* Stable. `order` is int64. */
hiplet_status hiplet_argsort(hiplet_context *context, const hiplet_view *keys,
                             const hiplet_sort_options *options, const hiplet_view *order);

/* Stable. `values` has any dtype, and its first axis is as long as there are keys. */
hiplet_status hiplet_sort_pairs(hiplet_context *context, const hiplet_view *keys,
                                const hiplet_view *values, const hiplet_sort_options *options,
                                const hiplet_view *keys_out, const hiplet_view *values_out);

/* Sorts each line along `axis` by itself. Either output may be null, and both have the keys' shape.
 * `order` is int64, and gets the stable sort's indices along the axis. */
hiplet_status hiplet_sort_along(hiplet_context *context, const hiplet_view *keys, int axis,
                                const hiplet_sort_options *options, const hiplet_view *sorted,
                                const hiplet_view *order);

/* The same for the segments between `offsets`, which are int64, go from 0 to the number of keys,
 * and never fall. Here an index counts from the first key of all. */
hiplet_status hiplet_sort_segments(hiplet_context *context, const hiplet_view *keys,
                                   const hiplet_view *offsets, const hiplet_sort_options *options,
                                   const hiplet_view *sorted, const hiplet_view *order);

/* hiplet_sort for keys of one dimension, in at most `memory_limit` bytes of device memory, which is
 * at least 1 MiB. It needs room for a copy of the keys: in a nameless file in `temp_folder`, or if
 * that is null in host memory. `out` may be the keys, and no failure then loses one. IO. */
hiplet_status hiplet_sort_streamed(hiplet_context *context, const hiplet_view *keys,
                                   const hiplet_sort_options *options, int64_t memory_limit,
                                   const char *temp_folder, const hiplet_view *out);

/* numpy.lexsort of `count` views of one shape, of which the last decides first. `options` is null,
 * or has a pointer for each view. `order` is int64, of that shape. */
hiplet_status hiplet_lexsort(hiplet_context *context, const hiplet_view *keys, int count, int axis,
                             const hiplet_sort_options *const *options, const hiplet_view *order);

/* numpy.unique. `values` gets the `count` distinct keys in order, `firsts` the index at which each
 * first occurs, and `counts` how often it does. Those have one dimension, with room for all the
 * keys, and the rest of them is left as it is. `inverse` gets each key's place among the values.
 * All but `values` are int64, and optional. With `equal_nan`, all NaNs are one value. */
hiplet_status hiplet_unique(hiplet_context *context, const hiplet_view *keys,
                            const hiplet_sort_options *options, int equal_nan,
                            const hiplet_view *values, const hiplet_view *firsts,
                            const hiplet_view *inverse, const hiplet_view *counts, int64_t *count);

/* The same for the rows of `keys`, which has two dimensions. They are in the order of the first
 * column, then of the second, and so on, and one that has a NaN equals no other. `firsts` is
 * required, and hiplet_take gives the rows from it. */
hiplet_status hiplet_unique_rows(hiplet_context *context, const hiplet_view *keys,
                                 const hiplet_sort_options *options, const hiplet_view *firsts,
                                 const hiplet_view *inverse, const hiplet_view *counts,
                                 int64_t *count);

/* ---- Selection: part of what hiplet_sort_along would give, from lines of up to 2^31 keys ---- */

/* The first `k` of each line: the least, or with `descending` the greatest. The outputs are that
 * long on `axis`, and either may be null. */
hiplet_status hiplet_topk(hiplet_context *context, const hiplet_view *keys, int axis, int64_t k,
                          const hiplet_sort_options *options, const hiplet_view *values,
                          const hiplet_view *indices);

/* The keys at `count` ranks, which rise and lie in host memory. `values` is that long on `axis`.
 * An exact quantile lies between two of them. */
hiplet_status hiplet_order_statistics(hiplet_context *context, const hiplet_view *keys, int axis,
                                      const int64_t *ranks, int64_t count,
                                      const hiplet_sort_options *options,
                                      const hiplet_view *values);

/* ---- Taking ---- */

/* What becomes of an index outside the axis. With RAISE, a negative one counts from the end. */
enum { HIPLET_TAKE_RAISE = 0, HIPLET_TAKE_WRAP = 1, HIPLET_TAKE_CLIP = 2 };

/* numpy.take. `from` has any dtype, and `indices` any integer one. `to` has the shape of `from`,
 * with that of `indices` in place of `axis`. INDEX. */
hiplet_status hiplet_take(hiplet_context *context, const hiplet_view *from,
                          const hiplet_view *indices, int axis, int mode, const hiplet_view *to);

/* ---- Partitions: stable, and with `values` and `out` as in hiplet_sort_pairs ---- */

enum { HIPLET_MAX_BUCKETS = 65536 };

/* Groups the rows of `values`, which may be the keys, into the buckets that `splitters` divide.
 * These have the keys' dtype, and are in the options' order. Key i lies beyond splitter j if it
 * sorts after it, or equals it and i >= ties[j], which lets equal keys fill several buckets. `ties`
 * is int64, and doesn't fall among equal splitters. `counts` gets the rows in each bucket, of
 * which there is one more than there are splitters. */
hiplet_status hiplet_partition(hiplet_context *context, const hiplet_view *keys,
                               const hiplet_view *values, const hiplet_view *splitters,
                               const hiplet_view *ties, const hiplet_sort_options *options,
                               const hiplet_view *out, int64_t *counts);

/* Puts first the `count` rows whose key differs from the one before it, and the rest after. */
hiplet_status hiplet_distinct(hiplet_context *context, const hiplet_view *keys,
                              const hiplet_view *values, const hiplet_view *out, int64_t *count);

/* ---- Models: monotone and piecewise linear, 0 at the least knot and 1 at the greatest ---- */

typedef struct hiplet_model hiplet_model;

enum { HIPLET_MAX_KNOTS = 1048576 };

/* From a sample and the true finite extremes, with fewer knots if there are fewer keys. The same
 * keys give the same model on every device. NaN is refused. */
hiplet_status hiplet_model_fit(hiplet_context *context, const hiplet_view *keys, int64_t knots,
                               hiplet_model **model);

/* The same from a sort of all the keys, at 8 bytes each. The knots are exact quantiles, and crowd
 * towards both ends, so that the model follows a heavy tail. */
hiplet_status hiplet_model_fit_tails(hiplet_context *context, const hiplet_view *keys,
                                     int64_t knots, hiplet_model **model);

/* From finite 64-bit `keys` and float64 `probabilities` that run from 0 to 1. Neither may
 * decrease. Null `probabilities` are evenly spaced. */
hiplet_status hiplet_model_create(hiplet_context *context, const hiplet_view *keys,
                                  const hiplet_view *probabilities, hiplet_model **model);
void hiplet_model_destroy(hiplet_model *model);

/* The number of knots and their dtype, which is the 64-bit one of the keys' kind, and int64 for
 * narrow integers. */
hiplet_status hiplet_model_describe(const hiplet_model *model, int64_t *knots, hiplet_dtype *dtype);

/* What hiplet_model_create needs to make the same model again. */
hiplet_status hiplet_model_knots(const hiplet_model *model, const hiplet_view *keys,
                                 const hiplet_view *probabilities);

/* For a kernel; valid as long as the model. */
hiplet_status hiplet_model_get_handle(const hiplet_model *model, hiplet_model_handle *handle);

/* `x` may have any key dtype. `out` is float64, and NaN where `x` is. */
hiplet_status hiplet_model_cdf(const hiplet_model *model, const hiplet_view *x,
                               const hiplet_view *out);

/* `p` is float64, from 0 to 1. `out` has the knots' dtype. */
hiplet_status hiplet_model_quantile(const hiplet_model *model, const hiplet_view *p,
                                    const hiplet_view *out);

/* `out` is int64, from 0 to slots - 1. NaN goes to the last. */
hiplet_status hiplet_model_slots(const hiplet_model *model, const hiplet_view *x, int64_t slots,
                                 const hiplet_view *out);

/* `taken` is bool, with an element for each slot. `collisions` gets the number of keys whose
 * slot another key had taken. */
hiplet_status hiplet_model_occupancy(const hiplet_model *model, const hiplet_view *x,
                                     const hiplet_view *taken, int64_t *collisions);

/* ---- Indexes ---- */

typedef struct hiplet_index hiplet_index;

typedef struct hiplet_index_info {
    int64_t keys;
    int64_t window; /* the most keys that a search has to look among */
    int64_t bytes;  /* beyond the keys */
} hiplet_index_info;

/* `keys` must be ascending. Dense keys on the context's device are borrowed, and must not change,
 * for as long as the index lives; any others are copied. */
hiplet_status hiplet_index_create(hiplet_context *context, const hiplet_view *keys,
                                  hiplet_index **index);
void hiplet_index_destroy(hiplet_index *index);

/* `size` is sizeof *info. */
hiplet_status hiplet_index_describe(const hiplet_index *index, hiplet_index_info *info,
                                    size_t size);

/* numpy.searchsorted. `queries` may have any key dtype; `out` is int64. */
hiplet_status hiplet_index_search(const hiplet_index *index, const hiplet_view *queries,
                                  int right_side, const hiplet_view *out);

/* The same with no index to keep. It doesn't refuse `keys` that don't ascend. */
hiplet_status hiplet_searchsorted(hiplet_context *context, const hiplet_view *keys,
                                  const hiplet_view *queries, int right_side,
                                  const hiplet_view *out);

#ifdef __cplusplus
}
#endif
#endif
