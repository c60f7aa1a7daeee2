#include "trial.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char PRIMED[] = "unknown platform \"primed\"";

static _Thread_local struct {
    int countdown;
    const char *mistake;
    int view_count;
    hiplet_view views[128];
    size_t used;
    _Alignas(16) char results[4 << 20];
} trial;

void expect(bool holds, const char *what, const char *file, int line) {
    if (holds) return;
    fprintf(stderr, "%s:%d: expected %s\n  mistake: %s\n  message: %s\n", file, line, what,
            trial.mistake ? trial.mistake : "none", hiplet_last_error());
    abort();
}

/* So that a failure can't pass off an earlier one's message as its own. */
void prime(void) { hiplet_device_count("primed", &(int){0}, NULL); }

hiplet_status judge(hiplet_status status, const char *file, int line) {
    if (trial.mistake)
        expect(status == HIPLET_ERROR_INVALID_VALUE || status == HIPLET_ERROR_INVALID_TYPE ||
                   status == HIPLET_ERROR_IO,
               "the mistake to be refused", file, line);
    else if (allocation_was_refused())
        expect(!status || status == HIPLET_ERROR_OUT_OF_MEMORY || hiplet_last_errno() == ENOMEM,
               "a want of memory to be reported", file, line);
    else
        expect(!status, "success", file, line);
    expect(!status || strncmp(hiplet_last_error(), PRIMED, strlen(PRIMED)) != 0, "a message", file,
           line);
    return status;
}

void begin_trial(int mistake) {
    trial.countdown = mistake;
    trial.mistake = NULL;
    trial.view_count = 0;
    trial.used = 0;
}

bool mistake_was_made(void) { return trial.mistake; }

bool mistake(const char *what) {
    if (--trial.countdown) return false;
    trial.mistake = what;
    return true;
}

uint64_t results_digest(void) {
    uint64_t digest = 0;
    for (const uint64_t *word = (void *)trial.results; (char *)word < trial.results + trial.used;)
        digest = (digest ^ digest >> 29 ^ *word++) * 0x9E3779B97F4A7C15;
    return digest;
}

static int choose(const char *what, int count) {
    for (int i = 1; i < count; i++)
        if (mistake(what)) return i;
    return 0;
}

int64_t one_of(const char *what, const int64_t *values, int count) {
    return values[choose(what, count)];
}

double one_real_of(const char *what, const double *values, int count) {
    return values[choose(what, count)];
}

const void *sized(void *options) {
    if (mistake("options.size is 0")) *(size_t *)options = 0;
    if (mistake("options.size is too large")) *(size_t *)options = SIZE_MAX;
    return options;
}

static hiplet_view *spoilt(hiplet_view view) {
    const hiplet_view too_large = {view.data, view.device, 2, view.dtype, {1LL << 32, 1LL << 32}};
    if (mistake("null data")) view.data = NULL;
    if (mistake("the wrong dtype")) view.dtype = (hiplet_dtype){HIPLET_COMPLEX, 64, 1};
    if (mistake("a dtype of no bits")) view.dtype.bits = 0;
    if (mistake("too many dimensions")) view.ndim = HIPLET_MAX_DIMS + 1;
    if (mistake("negative dimensions")) view.ndim = -1;
    if (mistake("a negative length")) view.shape[0] = -1;
    if (mistake("a length whose bytes overflow")) view.shape[0] = INT64_MAX;
    if (mistake("a shape whose product overflows")) view = too_large;
    if (mistake("a stride that overflows")) view.strides[0] = INT64_MIN;
    if (mistake("another GPU")) view.device = (hiplet_location){HIPLET_ROCM, 1};
    if (mistake("another vendor's GPU")) view.device = (hiplet_location){HIPLET_CUDA, 7};
    EXPECT(trial.view_count < COUNT(trial.views));
    trial.views[trial.view_count] = view;
    return &trial.views[trial.view_count++];
}

const hiplet_view *optional(hiplet_view view) { return spoilt(view); }
const hiplet_view *input(hiplet_view view) { return mistake("a null view") ? NULL : spoilt(view); }

const hiplet_view *output(hiplet_view view) {
    if (mistake("a broadcast output")) view.strides[0] = 0;
    return input(view);
}

const hiplet_view *result(hiplet_view view) {
    if (mistake("an output that is too short")) view.shape[0]--;
    return output(view);
}

hiplet_view room(int code, int bits, int64_t count) {
    const size_t bytes = ((size_t)count * (size_t)bits / 8 + 15) / 16 * 16;
    EXPECT(bytes <= sizeof trial.results - trial.used);
    trial.used += bytes;
    return hiplet_view_of(memset(trial.results + trial.used - bytes, 0, bytes), code, bits, count);
}

hiplet_view matrix(hiplet_view view, int64_t rows) {
    EXPECT(!hiplet_view_reshape(&view, 2, (int64_t[]){rows, view.shape[0] / rows}));
    return view;
}
