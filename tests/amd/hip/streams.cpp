// HIP's streams and events.
#include "hip/queue.hpp"
#include "hip/runtime.hpp"

#include <map>
#include <mutex>

using namespace amdsim;

struct ihipStream_t {
    std::shared_ptr<Queue> queue;
    bool blocking; // it takes turns with the null stream
};

struct ihipEvent_t {
    int device;
    Mark mark; // as it was last recorded
    Counted counted;
};

namespace {

std::mutex lock; // for the streams that there are, and events' marks
auto &null_streams = *new std::map<int, ihipStream_t>; // by device
auto &streams = *new std::map<hipStream_t, Counted>;

ihipStream_t resolve(hipStream_t stream) {
    const std::lock_guard guard(lock);
    RULE(!stream || streams.contains(stream));
    if (stream) return *stream;
    ihipStream_t &null = null_streams[current_device()];
    if (!null.queue) null = {std::make_shared<Queue>(current_device()), true};
    return null;
}

// The ends of a device's streams: all of them, or the null stream and those that block it.
std::vector<Mark> ends(int device, bool only_blocking) {
    const std::lock_guard guard(lock);
    std::vector<Mark> marks;
    if (null_streams.contains(device)) marks.push_back(null_streams[device].queue->end());
    for (const auto &[stream, counted] : streams)
        if (stream->queue->device == device && (stream->blocking || !only_blocking))
            marks.push_back(stream->queue->end());
    return marks;
}

// Returns the end of the stream, with the work in it.
Mark enqueue(hipStream_t stream, std::vector<Mark> after, std::function<void()> work) {
    const auto [queue, blocking] = resolve(stream);
    RULE(queue->device == current_device());
    RULE(!is_captured(stream)); // events in a graph are not modelled
    if (!stream)
        for (const Mark &mark : ends(queue->device, true)) after.push_back(mark);
    else if (blocking)
        after.push_back(resolve(nullptr).queue->end());
    queue->submit(std::move(after), std::move(work));
    return queue->end();
}

// To wait for the null stream is to wait for those that block it too.
std::vector<Mark> ends(hipStream_t stream) {
    RULE(!is_captured(stream) && capture_allows_unsafe_calls());
    return stream ? std::vector{resolve(stream).queue->end()} : ends(current_device(), true);
}

Mark mark_of(hipEvent_t event) {
    const std::lock_guard guard(lock);
    return event->mark;
}

// ROCm would end the process at a fault. Here the device's next wait reports it, and it goes on.
hipError_t outcome(int device) {
    const std::optional<std::string> fault = Queue::take_fault(device);
    return fault ? fail(hipErrorLaunchFailure, *fault) : hipSuccess;
}

hipError_t wait(const std::vector<Mark> &marks, int device) {
    for (const Mark &mark : marks) Queue::wait(mark);
    return outcome(device);
}

hipError_t poll(const std::vector<Mark> &marks, int device) {
    bool ready = true;
    for (const Mark &mark : marks) ready &= Queue::poll(mark);
    return ready ? outcome(device) : hipErrorNotReady;
}

} // namespace

void amdsim::submit(hipStream_t stream, std::function<void()> work) {
    if (!capture(stream, work)) enqueue(stream, {}, std::move(work));
}

void amdsim::drain(int device) {
    RULE(nothing_is_captured());
    for (const Mark &mark : ends(device, false)) Queue::wait(mark);
}

hipError_t hipDeviceSynchronize() {
    RULE(nothing_is_captured());
    return wait(ends(current_device(), false), current_device());
}

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags) {
    RULE(flags == hipStreamDefault || flags == hipStreamNonBlocking);
    *stream =
        new ihipStream_t{std::make_shared<Queue>(current_device()), flags == hipStreamDefault};
    const std::lock_guard guard(lock);
    streams.try_emplace(*stream);
    return hipSuccess;
}

hipError_t hipStreamDestroy(hipStream_t stream) {
    RULE(stream);
    resolve(stream).queue->close();
    const std::lock_guard guard(lock);
    streams.erase(stream);
    delete stream;
    return hipSuccess;
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
    return wait(ends(stream), resolve(stream).queue->device);
}
hipError_t hipStreamQuery(hipStream_t stream) {
    return poll(ends(stream), resolve(stream).queue->device);
}

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus *status) {
    resolve(stream);
    *status = is_captured(stream) ? hipStreamCaptureStatusActive : hipStreamCaptureStatusNone;
    return hipSuccess;
}

// It waits for what the event holds now, whatever is recorded in it later.
hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags) {
    RULE(event && flags == 0);
    enqueue(stream, {mark_of(event)}, nullptr);
    return hipSuccess;
}

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags) {
    RULE(!(flags & ~(hipEventBlockingSync | hipEventDisableTiming)));
    return *event = new ihipEvent_t{current_device()}, hipSuccess;
}

hipError_t hipEventDestroy(hipEvent_t event) {
    RULE(event);
    return delete event, hipSuccess;
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
    RULE(event && event->device == current_device());
    const Mark mark = enqueue(stream, {}, nullptr);
    const std::lock_guard guard(lock);
    event->mark = mark;
    return hipSuccess;
}

hipError_t hipEventSynchronize(hipEvent_t event) { return wait({mark_of(event)}, event->device); }

hipError_t hipEventQuery(hipEvent_t event) {
    RULE(capture_allows_unsafe_calls());
    return poll({mark_of(event)}, event->device);
}
