/* hipRTC, which crashes on a chip that it doesn't know, and so must never be given one. */
#include "platform/gpu/rtc.h"

#include <pthread.h>

/* Held while binding, and while compiling: release 5 keeps global state. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static hl_rtc hiprtc = {"hipRTC"};
static bool bound, is_oldest;

/* The code object manager, which does the compiling. Each of its calls returns 0 on success. */
typedef struct comgr_metadata {
    uint64_t handle;
} comgr_metadata;

static struct {
    int (*describe_isa)(const char *name, comgr_metadata *);
    int (*destroy_metadata)(comgr_metadata);
} comgr;

/* Beside hipRTC, or else wherever the system's loader will find it for hipRTC. */
static void *open_comgr(void) {
    static const hl_library library = {{"libamd_comgr.so.3", "libamd_comgr.so.2"}};
    static const char *const names[] = {"amd_comgr_get_isa_metadata", "amd_comgr_destroy_metadata",
                                        NULL};
    void *handle = hl_open_beside(&library, hiprtc.handle);
    if (!handle && hl_open_library(&library, &handle)) return NULL;
    if (hl_bind(handle, names, &comgr)) comgr.describe_isa = NULL;
    return handle;
}

/* A runtime can't load the code of a later release's compiler, so it gets its own: the one beside
 * it or, in ROCm 5.2, inside it. */
static hiplet_status bind(void) {
    static const hl_library library = HL_ROCM_LIBRARY("libhiprtc");
    void *runtime;
    if (bound) return HIPLET_OK;
    if (hl_open_library(&hl_hip_runtime, &runtime)) {
        HL_TRY(hl_open_library(&library, &hiprtc.handle));
    } else {
        hiprtc.handle = hl_open_beside(&library, runtime);
        is_oldest = !hiprtc.handle;
        if (is_oldest) hiprtc.handle = runtime;
    }
    HL_TRY(hl_rtc_bind(&hiprtc, (const char *[]){HL_COMPILER_CALLS(HL_HIP_NAME) NULL},
                       is_oldest ? NULL : open_comgr()));
    bound = true;
    return HIPLET_OK;
}

/* Skips ":feature+" or ":feature-". */
static const char *past_feature(const char *at, const char *feature) {
    const size_t length = strlen(feature);
    return !strncmp(at, feature, length) && at[length] && strchr("+-", at[length]) ? at + length + 1
                                                                                   : at;
}

/* ROCm 5.2 knows fewer chips than its code object manager does. */
static bool oldest_knows(const char *target) {
    static const char plain[] = " gfx803 gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 ";
    static const char xnack[] =
        " gfx900 gfx902 gfx904 gfx909 gfx90c gfx1010 gfx1011 gfx1012 gfx1013 ";
    static const char both[] = " gfx906 gfx908 gfx90a ";
    const char *features = strchrnul(target, ':');
    char chip[64];
    snprintf(chip, sizeof chip, " %.*s ", (int)(features - target), target);
    if (strstr(both, chip))
        return !*past_feature(past_feature(features, ":sramecc"), ":xnack") ||
               !*past_feature(past_feature(features, ":xnack"), ":sramecc");
    return strstr(xnack, chip) ? !*past_feature(features, ":xnack")
                               : strstr(plain, chip) && !*features;
}

static bool knows(const char *target) {
    if (is_oldest) return oldest_knows(target);
    char name[96];
    comgr_metadata metadata;
    snprintf(name, sizeof name, "amdgcn-amd-amdhsa--%s", target);
    if (!comgr.describe_isa) return true;
    if (comgr.describe_isa(name, &metadata)) return false;
    comgr.destroy_metadata(metadata);
    return true;
}

static hiplet_status prepare(const char *target) {
    HL_TRY(bind());
    if (knows(target)) return HIPLET_OK;
    return HL_FAIL(UNAVAILABLE, "%s does not know %s: check the name, or use a later ROCm",
                   hiprtc.identity, target);
}

static hiplet_status identify(const char *target, char *text, size_t size) {
    pthread_mutex_lock(&lock);
    const hiplet_status status = prepare(target);
    pthread_mutex_unlock(&lock);
    if (!status) snprintf(text, size, "%s", hiprtc.identity);
    return status;
}

static hiplet_status compile(const hl_compile_job *job, hl_binary *binary) {
    char architecture[80];
    snprintf(architecture, sizeof architecture, "--offload-arch=%s", job->target);
    const char *options[] = {architecture, "-std=c++17", "-O3",
                             job->fma ? "-ffp-contract=fast" : "-ffp-contract=off", NULL};
    pthread_mutex_lock(&lock);
    hiplet_status status = prepare(job->target);
    if (!status) status = hl_rtc_compile(&hiprtc, job, options, HL_COUNT(options) - 1, binary);
    pthread_mutex_unlock(&lock);
    return status;
}

const hl_compiler hl_hiprtc_compiler = {identify, compile};
