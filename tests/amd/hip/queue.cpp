#include "hip/queue.hpp"

#include "isa/fault.hpp"

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>

namespace amdsim {
namespace {

using Clock = std::chrono::steady_clock;

// A caller that polls in a loop would take a core from the interpreter, so a poll lingers a little.
constexpr std::chrono::microseconds POLL_TIME(500);

// One lock for all queues, and one signal for any change to them. They are never destroyed, since a
// queue's thread may outlive `main`.
std::mutex lock;
auto &changed = *new std::condition_variable;
auto &faults = *new std::map<int, std::string>; // by device

// Read at each submission, so that a test can change it. `inf` means a day.
Clock::duration delay() {
    const char *const setting = getenv("AMDSIM_DELAY");
    const std::chrono::duration<double> seconds(setting ? std::min(atof(setting), 86400.) : 0);
    return duration_cast<Clock::duration>(seconds);
}

} // namespace

void Queue::submit(std::vector<Mark> after, std::function<void()> work) {
    const std::lock_guard guard(lock);
    commands.push_back({std::move(after), std::move(work), Clock::now() + delay()});
    if (!thread.joinable()) thread = std::thread(&Queue::serve, this);
    if (commands.size() == 1) changed.notify_all();
}

Mark Queue::end() {
    const std::lock_guard guard(lock);
    return {shared_from_this(), finished + commands.size()};
}

void Queue::close() {
    wait(end());
    std::unique_lock guard(lock);
    closed = true;
    changed.notify_all();
    guard.unlock();
    if (thread.joinable()) thread.join();
}

bool Queue::reached(const Mark &mark) {
    return !mark.queue || mark.queue->finished >= mark.commands;
}

// Lets the work before a mark start at once. Returns whether any of it was being held back.
bool Queue::release(const Mark &mark) {
    if (reached(mark) || mark.queue->released >= mark.commands) return false;
    Queue &queue = *mark.queue;
    queue.released = mark.commands;
    if (queue.commands[mark.commands - queue.finished - 1].due <= Clock::now() &&
        queue.commands.front().due <= Clock::now())
        return false;
    changed.notify_all();
    return true;
}

void Queue::wait(const Mark &mark) {
    std::unique_lock guard(lock);
    release(mark);
    changed.wait(guard, [&] { return reached(mark); });
}

// Work that was held back is not ready at the first asking, however quick it is.
bool Queue::poll(const Mark &mark) {
    std::unique_lock guard(lock);
    return !release(mark) && changed.wait_for(guard, POLL_TIME, [&] { return reached(mark); });
}

std::optional<std::string> Queue::take_fault(int device) {
    const std::lock_guard guard(lock);
    const auto entry = faults.extract(device);
    return entry ? std::optional(entry.mapped()) : std::nullopt;
}

void Queue::serve() {
    std::unique_lock guard(lock);
    while (changed.wait(guard, [&] { return closed || !commands.empty(); }), !closed) {
        Command &command = commands.front();
        changed.wait_until(guard, command.due, [&] { return released > finished; });
        for (const Mark &mark : command.after) release(mark);
        changed.wait(guard, [&] { return std::ranges::all_of(command.after, reached); });

        guard.unlock();
        std::optional<std::string> problem;
        try {
            if (const std::function<void()> work = std::move(command.work)) work();
        } catch (const Fault &fault) {
            fprintf(stderr, "amdsim: %s\n", problem.emplace(fault.what()).c_str());
        }
        guard.lock();

        if (problem) faults.emplace(device, *problem);
        commands.pop_front();
        finished++;
        changed.notify_all();
    }
}

} // namespace amdsim
