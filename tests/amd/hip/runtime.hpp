// What the files of the stand-in for libamdhip64 share. They define HIP's functions against HIP's
// own header, so the compiler holds their signatures to it.
#pragma once

#include "isa/bits.hpp"

#pragma GCC visibility push(default)
#include <hip/hip_runtime_api.h>
#pragma GCC visibility pop

#include <atomic>
#include <functional>

namespace amdsim {

// A mistake in the use of HIP ends the process, so that no caller can overlook it. That includes
// some that ROCm lets pass and CUDA doesn't, since hiplet drives both with one piece of code.
#define RULE(holds) ((holds) ? void() : amdsim::broken_rule(__func__, #holds))
[[noreturn]] void broken_rule(const char *function, const char *rule);

// Returns `error`, and keeps it for hipGetLastError and the text for hipGetErrorString.
hipError_t fail(hipError_t error, const std::string &text);

int device_count();
int current_device();

// A member of each thing that a caller must free. With AMDSIM_LEAKS set, none may be left at exit.
struct Counted {
    Counted() { alive++; }
    Counted(const Counted &) = delete;
    ~Counted() { alive--; }
    static inline std::atomic<int> alive;
};

// Queues work, which may throw a Fault, on a stream of the current device.
void submit(hipStream_t, std::function<void()> work);

// `capture` adds work to a graph instead, if the stream is being captured in one.
bool capture(hipStream_t, const std::function<void()> &work);
bool is_captured(hipStream_t);
bool nothing_is_captured();

// Whether this thread may allocate memory, or ask after other work, in spite of any capture.
bool capture_allows_unsafe_calls();

// Waits for all of a device's work. A fault in it is left for the next wait to report.
void drain(int device);

} // namespace amdsim
