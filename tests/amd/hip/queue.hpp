// Work that runs in order, on a thread of its own, behind the caller's back.
#pragma once

#include "isa/bits.hpp"

#include <chrono>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace amdsim {

class Queue;

// The point at which a queue has finished its first `commands`. With no queue, it is long past.
struct Mark {
    std::shared_ptr<Queue> queue;
    u64 commands = 0;
};

// Work is held back for AMDSIM_DELAY seconds, unless something waits for it or asks after it first.
class Queue : public std::enable_shared_from_this<Queue> {
  public:
    explicit Queue(int device) : device(device) {}

    // `work` may be empty, or throw a Fault.
    void submit(std::vector<Mark> after, std::function<void()> work);
    Mark end();

    // Finishes its work, and ends its thread.
    void close();

    static void wait(const Mark &);
    static bool poll(const Mark &);

    // The first fault on a device since the last call.
    static std::optional<std::string> take_fault(int device);

    const int device;

  private:
    struct Command {
        std::vector<Mark> after;
        std::function<void()> work;
        std::chrono::steady_clock::time_point due;
    };

    static bool reached(const Mark &);
    static bool release(const Mark &);
    void serve();

    std::deque<Command> commands; // those not finished
    u64 finished = 0, released = 0;
    bool closed = false;
    std::thread thread;
};

} // namespace amdsim
