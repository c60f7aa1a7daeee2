/* Sorts more keys than the device may hold. Chunks are sorted into runs in host memory. The runs
 * give the keys' exact CDF, which cuts them into parts of a chunk's size however often a key
 * repeats, and each part is sorted into its place. In both passes, a chunk goes back to the host
 * while the next takes its room on the device. */
#include "cdf/lines.h"
#include "cdf/spill.h"

#include <string.h>

enum { LEAST_LIMIT = 1 << 20, TABLE_BYTES = 128 << 10 };

/* A chunk and a sort's scratch take 3.5 times its size, and the pool may hand out a seventh more.
 */
static const double CHUNKS_IN_LIMIT = 3.5 * 8 / 7;

/* In a run. The next part ends in [low, high], and `probe` is a try. */
typedef struct cut {
    int64_t low, high, probe;
} cut;

typedef struct streamer {
    hl_call *call;
    const hiplet_sort_options *options;
    hl_key_order order;
    hl_spill spill;
    int64_t *next; /* in each run, the first key that is in no part yet */
    cut *cuts;
    void *chunk;              /* on the device */
    hl_views places, sources; /* where that belongs, and where the next one is */
} streamer;

static hiplet_view slice(const hiplet_view *view, int64_t first, int64_t count) {
    hiplet_view part = *view;
    part.data = hl_data(view) + first * view->strides[0] * hl_dtype_bytes(view->dtype);
    part.byte_offset = 0;
    part.shape[0] = count;
    return part;
}

static int64_t chunk_length(const streamer *s, int64_t number) {
    return hl_min(s->spill.own.shape[0] - number * s->spill.chunk_keys, s->spill.chunk_keys);
}

static void add_chunk(const streamer *s, hl_views *list, const hiplet_view *keys, int64_t number) {
    list->first[list->count++] = slice(keys, number * s->spill.chunk_keys, chunk_length(s, number));
}

static void add_spilled(const streamer *s, hl_views *list, int64_t run, int64_t at, int64_t end) {
    for (; at < end; at += list->first[list->count++].shape[0])
        list->first[list->count] = hl_spilled(&s->spill, run, at, end);
}

/* Sends the chunk to its places, brings in the next from its sources, and sorts that. Once this
 * `overwrites` the keys, the call can't be cancelled. */
static hiplet_status turn_over(streamer *s, bool overwrites) {
    hl_column keys = {s->chunk, 0, s->spill.own.dtype.code, s->spill.own.dtype.bits};
    for (int64_t i = 0; i < s->sources.count; i++) keys.count += s->sources.first[i].shape[0];
    HL_TRY(hl_wait(s->call));
    s->call->committed |= overwrites;
    hl_swap_views(s->call, s->chunk, s->places, s->sources);
    s->places.count = s->sources.count = 0;
    return hl_sort(s->call,
                   &(hl_sort_job){keys, s->chunk, .options = s->options, .expendable = true});
}

static hiplet_status make_runs(streamer *s, const hiplet_view *keys) {
    for (int64_t run = 0; run < s->spill.runs; run++) {
        HL_TRY(hl_progress(s->call, (double)run / (double)(2 * s->spill.runs)));
        add_chunk(s, &s->sources, keys, run);
        HL_TRY(turn_over(s, false));
        add_spilled(s, &s->places, run, 0, chunk_length(s, run));
    }
    return turn_over(s, false);
}

static uint64_t spilled_ordinal(const streamer *s, int64_t run, int64_t at) {
    const int width = s->spill.own.dtype.bits;
    uint64_t bits = 0;
    memcpy(&bits, hl_spilled(&s->spill, run, at, at + 1).data, (size_t)width / 8);
    return hl_ordinal_of_aligned(width < 32 ? bits << (32 - width) : bits, width, s->order);
}

/* The keys that are left below `ordinal`. Each run's probe is put just after its own. */
static int64_t count_below(const streamer *s, uint64_t ordinal) {
    int64_t count = 0;
    for (int64_t run = 0; run < s->spill.runs; run++) {
        cut *c = &s->cuts[run];
        c->probe = c->low;
        for (int64_t high = c->high; c->probe < high;) {
            const int64_t middle = c->probe + (high - c->probe) / 2;
            if (spilled_ordinal(s, run, middle) < ordinal)
                c->probe = middle + 1;
            else
                high = middle;
        }
        count += c->probe - s->next[run];
    }
    return count;
}

/* Sets each run's `low` so that just `wanted` keys lie before them all. Bisection leaves only equal
 * keys between `low` and `high`, and any of those will do for the rest. */
static void cut_runs(const streamer *s, int64_t wanted) {
    cut *const end = s->cuts + s->spill.runs;
    for (int64_t run = 0; run < s->spill.runs; run++)
        s->cuts[run] = (cut){s->next[run], chunk_length(s, run)};
    uint64_t ordinal = 0;
    int64_t below = 0;
    for (uint64_t bit = UINT64_C(1) << (s->spill.own.dtype.bits - 1); bit && below < wanted;
         bit /= 2) {
        const int64_t count = count_below(s, ordinal | bit);
        if (count <= wanted) ordinal |= bit, below = count;
        for (cut *c = s->cuts; c < end; c++) *(count <= wanted ? &c->low : &c->high) = c->probe;
    }
    for (cut *c = s->cuts; c < end; c++) {
        const int64_t ties = hl_min(c->high - c->low, wanted - below);
        c->low += ties;
        below += ties;
    }
}

static hiplet_status sort_parts(streamer *s, const hiplet_view *out, bool in_place) {
    const int64_t runs = s->spill.runs;
    for (int64_t part = 0; part < runs; part++) {
        HL_TRY(hl_progress(s->call, (double)(runs + part) / (double)(2 * runs)));
        cut_runs(s, chunk_length(s, part));
        for (int64_t run = 0; run < runs; run++) {
            add_spilled(s, &s->sources, run, s->next[run], s->cuts[run].low);
            s->next[run] = s->cuts[run].low;
        }
        HL_TRY(turn_over(s, in_place && part));
        hl_evict(&s->spill, s->next);
        add_chunk(s, &s->places, out, part);
    }
    return turn_over(s, in_place);
}

/* After a failure of the device, with some of the keys overwritten. */
static void restore(const streamer *s, const hiplet_view *keys) {
    const size_t bytes = (size_t)hl_dtype_bytes(keys->dtype);
    for (int64_t i = 0; i < keys->shape[0]; i++)
        memcpy(slice(keys, i, 1).data, slice(&s->spill.own, i, 1).data, bytes);
}

static hiplet_status sort_in_two_passes(streamer *s, const hiplet_view *keys,
                                        const hiplet_view *out, bool in_place) {
    hl_call *call = s->call;
    const int64_t views = hl_most_spilled_views(&s->spill);
    s->next = hl_host_scratch(call, s->spill.runs * (int64_t)sizeof *s->next);
    s->cuts = hl_host_scratch(call, s->spill.runs * (int64_t)sizeof *s->cuts);
    s->places.first = hl_host_scratch(call, views * (int64_t)sizeof *keys);
    s->sources.first = hl_host_scratch(call, views * (int64_t)sizeof *keys);
    s->chunk = hl_scratch_bytes(call, s->spill.chunk_keys * hl_dtype_bytes(keys->dtype));
    HL_TRY(call->status);
    HL_TRY(make_runs(s, keys));
    hl_note(call, sort_parts(s, out, in_place));
    if (hl_wait(call) && call->committed) restore(s, keys);
    return call->status;
}

static hiplet_status sort_at_once(hl_call *call, const hiplet_view *keys,
                                  const hiplet_sort_options *options, const hiplet_view *out) {
    void *chunk = hl_scratch_bytes(call, hl_bytes_of(keys));
    const hl_column column = {chunk, keys->shape[0], keys->dtype.code, keys->dtype.bits};
    hl_read_view(call, keys, chunk, false);
    HL_TRY(hl_sort(call, &(hl_sort_job){column, chunk, .options = options, .expendable = true}));
    HL_TRY(hl_wait(call));
    call->committed = true;
    hl_write_view(call, chunk, out, false);
    return HIPLET_OK;
}

static hiplet_status stream(hl_call *call, const hiplet_view *keys,
                            const hiplet_sort_options *options, int64_t memory_limit,
                            const char *folder, const hiplet_view *out) {
    const hiplet_dtype type = keys->dtype;
    const int64_t chunk_bytes = (int64_t)((double)(memory_limit - TABLE_BYTES) / CHUNKS_IN_LIMIT);
    const int64_t runs =
        hl_divide_up(keys->shape[0], hl_min(chunk_bytes / hl_dtype_bytes(type), INT32_MAX));
    if (runs <= 1) return runs ? sort_at_once(call, keys, options, out) : HIPLET_OK;

    const bool in_place = hl_overlap(keys, out);
    streamer s = {
        call, options,
        hl_order_of(type.code, type.bits, options->descending, options->least_is_missing)};
    HL_TRY(hl_open_spill(call, keys, hl_divide_up(keys->shape[0], runs), folder,
                         in_place ? NULL : out, &s.spill));
    hl_note(call, sort_in_two_passes(&s, keys, out, in_place));
    hl_wait(call);
    hl_close_spill(&s.spill);
    return call->status;
}

hiplet_status hiplet_sort_streamed(hiplet_context *context, const hiplet_view *keys,
                                   const hiplet_sort_options *given, int64_t memory_limit,
                                   const char *temp_folder, const hiplet_view *out) {
    hiplet_sort_options options;
    HL_TRY(hl_check_sort(context, keys, given, &options));
    HL_TRY(hl_check_result(context, out, "out", keys->dtype, hl_count(keys)));
    HL_CHECK(keys->ndim == 1 && out->ndim == 1,
             "with a memory limit, keys and out must have one dimension");
    HL_CHECK(keys->device.type == HIPLET_HOST && out->device.type == HIPLET_HOST,
             "with a memory limit, keys and out must be in host memory");
    HL_CHECK(memory_limit >= LEAST_LIMIT,
             "memory_limit must be at least 1 MiB, not %" PRId64 " bytes", memory_limit);
    hl_call call;
    HL_TRY(hl_begin(context, &call));
    return hl_end(&call, stream(&call, keys, &options, memory_limit, temp_folder, out));
}
