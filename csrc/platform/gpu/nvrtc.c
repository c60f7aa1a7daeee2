/* NVRTC. Each release knows only some chips, so a chip gets the first on the machine that does. */
#include "platform/gpu/rtc.h"

#include <pthread.h>
#include <stdlib.h>

enum { MAX_RELEASES = 8, MAX_CHIPS = 128 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static hl_rtc releases[MAX_RELEASES];
static int release_count;

typedef struct request {
    int chip;           /* 90 for sm_90 and sm_90a */
    char refusals[256]; /* what the releases that were passed over do know */
} request;

static bool knows_chip(void *handle, void *wanted) {
    request *self = wanted;
    struct {
        HL_NVRTC_CALLS(HL_OWN_FIELD)
    } call;
    int chips[MAX_CHIPS], count = 0;
    if (hl_bind(handle, (const char *[]){HL_NVRTC_CALLS(HL_OWN_NAME) NULL}, &call) ||
        call.chip_count(&count) || count < 1 || count > MAX_CHIPS || call.chips(chips))
        return false;
    for (int i = 0; i < count; i++)
        if (chips[i] == self->chip) return true;

    char refusal[64];
    const size_t used = strlen(self->refusals);
    snprintf(refusal, sizeof refusal, "; one is for sm_%d to sm_%d", chips[0], chips[count - 1]);
    if (!strstr(self->refusals, refusal))
        snprintf(self->refusals + used, sizeof self->refusals - used, "%s", refusal);
    return false;
}

static hiplet_status find_release(const char *target, const hl_rtc **found) {
    request wanted = {(int)strtol(target + strlen("sm_"), NULL, 10)};
    for (*found = releases; *found < releases + release_count; ++*found)
        if (knows_chip((*found)->handle, &wanted)) return HIPLET_OK;
    if (release_count == MAX_RELEASES)
        return HL_FAIL(UNAVAILABLE, "%d releases of NVRTC are loaded already", MAX_RELEASES);

    /* A driver loads no code from a later major release than its own. */
    const bool only_12 = hl_cuda_driver_version() / 1000 == 12;
    const hl_library library = {
        {only_12 ? "libnvrtc.so.12" : "libnvrtc.so.13", only_12 ? NULL : "libnvrtc.so.12"},
        "CUDA_HOME",
        "/usr/local/cuda",
        "lib64",
        knows_chip,
        &wanted};
    hl_rtc *release = &releases[release_count];
    release->name = "NVRTC";
    if (hl_open_library(&library, &release->handle))
        return *wanted.refusals
                   ? HL_FAIL(UNAVAILABLE,
                             "no NVRTC here knows %s%s: install a release of CUDA that does%s",
                             target, wanted.refusals, only_12 ? ", and a driver for it" : "")
                   : HL_FAIL(UNAVAILABLE, "%s: install the CUDA toolkit, or hiplet's `cuda` extra",
                             hiplet_last_error());
    HL_TRY(hl_rtc_bind(release, (const char *[]){HL_COMPILER_CALLS(HL_CUDA_NAME) NULL}, NULL));
    release_count++;
    return HIPLET_OK;
}

static hiplet_status release_for(const char *target, const hl_rtc **release) {
    pthread_mutex_lock(&lock);
    const hiplet_status status = find_release(target, release);
    pthread_mutex_unlock(&lock);
    return status;
}

static hiplet_status identify(const char *target, char *text, size_t size) {
    const hl_rtc *release;
    HL_TRY(release_for(target, &release));
    snprintf(text, size, "%s", release->identity);
    return HIPLET_OK;
}

static hiplet_status compile(const hl_compile_job *job, hl_binary *binary) {
    const hl_rtc *release;
    HL_TRY(release_for(job->target, &release));
    char architecture[80];
    snprintf(architecture, sizeof architecture, "--gpu-architecture=%s", job->target);
    const char *options[] = {architecture,
                             "--std=c++17",
                             "--device-as-default-execution-space",
                             job->fma ? "--fmad=true" : "--fmad=false",
                             "--maxrregcount=64",
                             NULL};
    const int count = HL_COUNT(options) - 1 - !job->fits_any_block;
    options[count] = NULL;
    return hl_rtc_compile(release, job, options, count, binary);
}

const hl_compiler hl_nvrtc_compiler = {identify, compile};
