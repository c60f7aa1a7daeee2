/* Shuffles, and samples without replacement: both read off a hiplet::Permutation. */
#include "random/random.h"
#include "random/shuffle_args.h"

static const char SHUFFLE[] = "random/shuffle.hip";

static hiplet_status sample(hl_call *call, hiplet_generator *generator, int64_t population,
                            const hiplet_view *out) {
    hl_shuffle_args a = {
        {.count = 1, .stream = HL_SHUFFLE_STREAM}, .length = population, .words = hl_count(out)};
    HL_TRY(hl_advance(call, generator, &a.fill));
    a.fill.out = hl_output(call, out);
    hl_launch_over(call, SHUFFLE, "sample", a.words, &a);
    return HIPLET_OK;
}

hiplet_status hiplet_random_sample(hiplet_context *context, hiplet_generator *generator,
                                   int64_t population, const hiplet_view *out) {
    HL_TRY(hl_check_result(context, out, "out", HL_DTYPE(INT, 64), -1));
    HL_TRY(hl_check_generator(generator, 1));
    HL_CHECK(hl_count(out) <= population,
             "a sample of %" PRId64 " can't be taken from %" PRId64 " without replacement",
             hl_count(out), population);
    hl_call call;
    hiplet_generator advanced = *generator;
    HL_TRY(hl_begin_queued(context, &call, "a random sample"));
    return hl_end_draw(&call, sample(&call, &advanced, population, out), generator, &advanced);
}

static int64_t product(const int64_t *lengths, int count) {
    int64_t all = 1;
    for (int i = 0; i < count; i++) all *= lengths[i];
    return all;
}

static hiplet_status shuffle(hl_call *call, hiplet_generator *generator, const hiplet_view *from,
                             int axis, bool independently, const hiplet_view *to) {
    const int64_t inner = product(from->shape + axis + 1, from->ndim - axis - 1);
    const int64_t item_bytes = hl_dtype_bytes(from->dtype) * (independently ? 1 : inner);
    hl_shuffle_args a = {{.count = independently ? product(from->shape, axis) * inner : 1,
                          .stream = HL_SHUFFLE_STREAM},
                         .length = from->shape[axis],
                         .lanes = independently ? inner : 1};
    HL_TRY(hl_advance(call, generator, &a.fill));
    if (!hl_count(from)) return HIPLET_OK;
    a.from = hl_input(call, from);
    a.fill.out = hl_output(call, to);
    const bool is_wide = !(((uint64_t)item_bytes | (uintptr_t)a.from | (uintptr_t)a.fill.out) % 16);
    a.word_bytes = is_wide ? 16 : hl_word_bytes(item_bytes, a.from, a.fill.out);
    a.item_words = item_bytes / a.word_bytes;
    a.words = hl_bytes_of(from) / a.word_bytes;
    const int64_t blocks =
        hl_min(hl_divide_up(a.words, HL_SHUFFLE_TILE), hl_blocks_for(call, a.words));
    hl_launch(call, hl_builtin(call, SHUFFLE, "shuffle"), blocks, HL_BLOCK, 0, &a);
    return HIPLET_OK;
}

hiplet_status hiplet_random_shuffle(hiplet_context *context, hiplet_generator *generator,
                                    const hiplet_view *from, int axis, int independently,
                                    const hiplet_view *to) {
    HL_TRY(hl_check_view(context, from, "the source"));
    HL_TRY(hl_check_result(context, to, "out", from->dtype, -1));
    HL_CHECK(hl_same_shape(from, to), "out must have shape %s, not %s",
             hl_shape_name(from->ndim, from->shape).text, hl_shape_name(to->ndim, to->shape).text);
    HL_CHECK(axis >= 0 && axis < from->ndim, "an array of %d dimensions has no axis %d", from->ndim,
             axis);
    HL_TRY(hl_check_generator(generator, 0));
    hl_call call;
    hiplet_generator advanced = *generator;
    HL_TRY(hl_begin_queued(context, &call, "a shuffle"));
    return hl_end_draw(&call, shuffle(&call, &advanced, from, axis, independently, to), generator,
                       &advanced);
}
