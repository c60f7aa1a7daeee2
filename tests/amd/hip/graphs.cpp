// HIP's stream capture, and the graphs that it makes. A graph is one stream's work, in order.
#include "hip/runtime.hpp"

#include <map>
#include <mutex>
#include <vector>

using namespace amdsim;

struct ihipGraph {
    unsigned long long id;
    std::vector<std::function<void()>> nodes;
    Counted counted;
};

struct hipGraphExec {
    std::vector<std::function<void()>> nodes;
    Counted counted;
};

namespace {

std::mutex lock;
auto &captures = *new std::map<hipStream_t, hipGraph_t>;
unsigned long long captures_begun;

thread_local hipStreamCaptureMode thread_mode = hipStreamCaptureModeGlobal;

} // namespace

bool amdsim::is_captured(hipStream_t stream) {
    const std::lock_guard guard(lock);
    return captures.contains(stream);
}

bool amdsim::capture(hipStream_t stream, const std::function<void()> &work) {
    const std::lock_guard guard(lock);
    if (!captures.contains(stream)) return false;
    captures[stream]->nodes.push_back(work);
    return true;
}

bool amdsim::nothing_is_captured() {
    const std::lock_guard guard(lock);
    return captures.empty();
}

bool amdsim::capture_allows_unsafe_calls() {
    return thread_mode == hipStreamCaptureModeRelaxed || nothing_is_captured();
}

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode *mode) {
    return std::swap(*mode, thread_mode), hipSuccess;
}

// Only the strictest mode is modelled, which is PyTorch's default.
hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode mode) {
    RULE(stream && !is_captured(stream) && mode == hipStreamCaptureModeGlobal);
    const std::lock_guard guard(lock);
    captures[stream] = new ihipGraph{++captures_begun};
    return hipSuccess;
}

hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t *graph) {
    RULE(is_captured(stream) && thread_mode != hipStreamCaptureModeRelaxed);
    const std::lock_guard guard(lock);
    return *graph = captures.extract(stream).mapped(), hipSuccess;
}

hipError_t hipStreamGetCaptureInfo(hipStream_t stream, hipStreamCaptureStatus *status,
                                   unsigned long long *id) {
    hipStreamIsCapturing(stream, status);
    const std::lock_guard guard(lock);
    if (id && captures.contains(stream)) *id = captures[stream]->id;
    return hipSuccess;
}

hipError_t hipGraphInstantiate(hipGraphExec_t *instance, hipGraph_t graph, hipGraphNode_t *, char *,
                               size_t) {
    return *instance = new hipGraphExec{graph->nodes}, hipSuccess;
}

hipError_t hipGraphLaunch(hipGraphExec_t instance, hipStream_t stream) {
    RULE(!is_captured(stream));
    for (const auto &work : instance->nodes) submit(stream, work);
    return hipSuccess;
}

hipError_t hipGraphDestroy(hipGraph_t graph) { return delete graph, hipSuccess; }
hipError_t hipGraphExecDestroy(hipGraphExec_t instance) { return delete instance, hipSuccess; }
