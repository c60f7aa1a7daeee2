// HIP's devices and errors.
#include "gpu/chip.hpp"
#include "hip/runtime.hpp"

#include <cstdio>
#include <utility>

namespace amdsim {
namespace {

thread_local int current;
thread_local hipError_t last_error;
thread_local char last_text[2048] = "no error";

[[gnu::destructor]] void check_for_leaks() {
    if (getenv("AMDSIM_LEAKS")) RULE(Counted::alive == 0);
}

bool exists(int device) { return device >= 0 && device < device_count(); }

} // namespace

void broken_rule(const char *function, const char *rule) {
    fprintf(stderr, "amdsim: %s requires %s\n", function, rule);
    abort();
}

hipError_t fail(hipError_t error, const std::string &text) {
    snprintf(last_text, sizeof last_text, "%s", text.c_str());
    return last_error = error;
}

int device_count() {
    static const char *const setting = getenv("AMDSIM_DEVICES");
    static const int count = setting ? atoi(setting) : 1;
    return count;
}

int current_device() { return current; }

} // namespace amdsim

using namespace amdsim;

hipError_t hipInit(unsigned flags) {
    RULE(flags == 0);
    chip();
    return hipSuccess;
}

hipError_t hipGetLastError() { return std::exchange(last_error, hipSuccess); }

// It describes the thread's latest failure, which says more than the error's name would.
const char *hipGetErrorString(hipError_t) { return last_text; }

hipError_t hipGetDeviceCount(int *count) { return *count = device_count(), hipSuccess; }
hipError_t hipGetDevice(int *device) { return *device = current, hipSuccess; }

hipError_t hipSetDevice(int device) {
    RULE(exists(device));
    return current = device, hipSuccess;
}

hipError_t hipDeviceGetName(char *name, int length, hipDevice_t device) {
    RULE(exists(device));
    snprintf(name, length, "interpreter of %s, not a GPU", chip().name);
    return hipSuccess;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int device) {
    *properties = {};
    snprintf(properties->gcnArchName, sizeof properties->gcnArchName, "%s%s", chip().name,
             chip().features);
    return hipDeviceGetName(properties->name, sizeof properties->name, device);
}

hipError_t hipDeviceGetAttribute(int *value, hipDeviceAttribute_t attribute, int device) {
    RULE(exists(device));
    switch (attribute) {
    case hipDeviceAttributeWarpSize: *value = chip().wave_size; break;
    case hipDeviceAttributeMultiprocessorCount: *value = PROCESSORS; break;
    case hipDeviceAttributeL2CacheSize: *value = chip().l2_bytes; break;
    case hipDeviceAttributeMaxThreadsPerBlock: *value = MAX_BLOCK_THREADS; break;
    case hipDeviceAttributeMaxThreadsPerMultiProcessor: *value = THREADS_PER_PROCESSOR; break;
    case hipDeviceAttributeMaxSharedMemoryPerBlock:
    case hipDeviceAttributeMaxSharedMemoryPerMultiprocessor: *value = LDS_BYTES; break;
    case hipDeviceAttributeMaxRegistersPerBlock:
    case hipDeviceAttributeMaxRegistersPerMultiprocessor:
        *value = SIMDS_PER_PROCESSOR * chip().vgprs_per_simd * chip().wave_size;
        break;
    default: return fail(hipErrorInvalidValue, "that attribute is not modelled");
    }
    return hipSuccess;
}
