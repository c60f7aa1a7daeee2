// The device's end of the request ports. Kernels use it through fs.h.
#ifndef HIPLET_DEVICE_PORT_H
#define HIPLET_DEVICE_PORT_H

#include <hiplet/device/atomic.h>
#include <hiplet/device/handles.h>
#include <hiplet/device/protocol.h>
#include <hiplet/device/wave.h>

namespace hiplet::ports {

// Copies memory that the host or another block wrote, as one of `step` threads.
HIPLET_FN void copy_fresh(void *to, const void *from, i64 bytes, int first = 0, int step = 1) {
    using Wide = Pack<u64, 2>;
    const u64 addresses = u64(to) | u64(from);
    i64 done = 0;
    const auto in_units = [&](auto unit) {
        using Unit = decltype(unit);
        constexpr int batch = sizeof unit == 1 ? 1 : 4; // loads in flight
        const i64 last = bytes / i64(sizeof unit);
        if (addresses % sizeof unit) return;
        for (i64 i = done / i64(sizeof unit) + first; i < last; i += batch * step) {
            Unit units[batch] = {};
            HIPLET_UNROLL
            for (int k = 0; k < batch; k++)
                if (i + k * step < last)
                    units[k] = load_fresh(static_cast<const Unit *>(from) + i + k * step);
            HIPLET_UNROLL
            for (int k = 0; k < batch; k++)
                if (i + k * step < last) static_cast<Unit *>(to)[i + k * step] = units[k];
        }
        done = last * i64(sizeof unit);
    };
    in_units(Wide());
    in_units(u32());
    in_units(u8());
}

// The whole wave copies for each of `owners`, which coalesces. Several go at once, because each
// waits for a trip across the bus.
HIPLET_FN void copy_together(Lanes owners, char *to, const char *from, i64 bytes) {
    const Lanes all = Lanes::all();
    const int groups = owners.count() < 4 ? 1 : 4, size = wave_size / groups;
    while (owners.mask) {
        int owner = -1;
        for (int group = 0; group < groups && owners.mask; group++, owners.mask &= owners.mask - 1)
            if (group == lane() / size) owner = owners.leader();
        const i64 count = all.shuffle(bytes, owner);
        copy_fresh(all.shuffle(to, owner), all.shuffle(from, owner), owner < 0 ? 0 : count,
                   lane() % size, size);
    }
}

// A lane's share of an interleaved payload. Whatever the alignment of the lane's own memory, the
// bus sees only whole units, and those of a wave's lanes lie side by side.
struct InterleavedSlot {
    using Unit = Pack<u64, 2>;

    Unit *first;
    int step;

    HIPLET_FN void read(char *to, int bytes) const {
        constexpr int batch = 4; // loads in flight
        const int count = units_in(bytes);
        HIPLET_ROLLED
        for (int i = 0; i < count; i += batch) {
            Unit units[batch] = {};
            HIPLET_UNROLL
            for (int k = 0; k < batch; k++)
                if (i + k < count) units[k] = load_fresh(first + (i + k) * step);
            HIPLET_UNROLL
            for (int k = 0; k < batch; k++)
                unpack(units[k], to + (i + k) * HL_UNIT_BYTES, bytes - (i + k) * HL_UNIT_BYTES);
        }
    }

    HIPLET_FN void write(const char *from, int bytes) const {
        const int count = units_in(bytes);
        HIPLET_ROLLED
        for (int i = 0; i < count; i++)
            first[i * step] = pack(from + i * HL_UNIT_BYTES, bytes - i * HL_UNIT_BYTES);
    }

    HIPLET_FN static int units_in(int bytes) {
        return int(u32(bytes + HL_UNIT_BYTES - 1) / HL_UNIT_BYTES);
    }

    // These two move a unit, or fewer bytes if no more are `left`.
    HIPLET_FN static Unit pack(const char *from, int left) {
        if (left >= HL_UNIT_BYTES && u64(from) % HL_UNIT_BYTES == 0)
            return load_fresh(reinterpret_cast<const Unit *>(from));
        u64 low = 0, high = 0;
        for (int i = lesser(left, int(HL_UNIT_BYTES)); i-- > 0;) {
            high = high << 8 | low >> 56;
            low = low << 8 | load_fresh(reinterpret_cast<const u8 *>(from) + i);
        }
        return {{low, high}};
    }

    HIPLET_FN static void unpack(Unit unit, char *to, int left) {
        if (left >= HL_UNIT_BYTES && u64(to) % HL_UNIT_BYTES == 0) {
            HIPLET_MEMCPY(__builtin_assume_aligned(to, HL_UNIT_BYTES), &unit, sizeof unit);
            return;
        }
        const int bytes = lesser(left, int(HL_UNIT_BYTES));
        int done = 0;
        const auto in_pieces = [&](auto piece) {
            constexpr int size = sizeof piece;
            const int last = bytes - size;
            HIPLET_ROLLED
            for (; done <= last; done += size) {
                piece = decltype(piece)((done < 8 ? unit.at[0] : unit.at[1]) >> done % 8 * 8);
                HIPLET_MEMCPY(__builtin_assume_aligned(to + done, size), &piece, size);
            }
        };
        if (u64(to) % sizeof(u32) == 0) in_pieces(u32());
        in_pieces(u8());
    }
};

// A port, held by some lanes of one wave, each with a slot of its own. They wait only for the
// host and for other waves, so lockstep can't deadlock them.
class Port {
  public:
    HIPLET_FN Port() : lanes(), system(), slot(), slots(), sequence() {}

    // One attempt, which leaves the port held, or `failed` if the launch is cancelled, or neither.
    // A port that is `kept` stays held while the user's code runs. It comes from the upper half,
    // so that the lower half is always sure to come free.
    HIPLET_FN Port(const hiplet_file_system_handle &system, Lanes lanes, u32 attempt,
                   bool kept = false)
        : lanes(lanes), system(system), slot(lanes.rank()), slots(lanes.count()) {
        u64 state = 0;
        if (lanes.leads()) {
            failed = load_fresh(cancelled());
            number = try_lock(attempt, kept ? system.port_count / 2 : 0, state);
        }
        failed = lanes.any(failed);
        number = lanes.broadcast(number);
        state = lanes.broadcast(state);
        sequence = u32(state >> 32);
        if (!is_held()) return;
        for (int i = slots + slot; i < int(state >> 8 & 0xff); i += slots)
            store_fresh(&port().requests[i], 0);
    }

    // For code in which the rest of the wave waits for `lanes`. Elsewhere, use with_port.
    HIPLET_FN static Port await(const hiplet_file_system_handle &system, Lanes lanes) {
        for (u32 attempt = 0;; back_off(attempt++)) {
            const Port port(system, lanes, attempt);
            if (port.is_held() || port.failed) return port;
        }
    }

    HIPLET_FN static void back_off(u32 attempt) { pause(1 << lesser(attempt, most_doublings)); }

    HIPLET_FN bool is_held() const { return number != none; }
    HIPLET_FN int slot_bytes() const { return HL_SLOT_BYTES(slots); }
    HIPLET_FN char *data() const { return port().payload + slot * slot_bytes(); }
    HIPLET_FN InterleavedSlot interleaved() const {
        return {reinterpret_cast<InterleavedSlot::Unit *>(port().payload) + slot, slots};
    }

    // Up to 8 bytes of the table, or of a file. Sets `failed` if the launch has been cancelled.
    HIPLET_FN u64 peek(i64 offset, int bytes) {
        post(u64(bytes) << HL_SIZE_SHIFT | offset);
        return wait_together();
    }

    HIPLET_FN void send(hl_command command) {
        if (!is_held() || failed) return;
        port().commands[slot] = command;
        __threadfence_system();
        post(0);
    }

    // A count or a number, or else -errno.
    HIPLET_FN i64 ask(hl_command command) {
        send(command);
        return outcome(wait_together());
    }
    HIPLET_FN i64 answer_alone() { return outcome(wait()); }

    HIPLET_FN void release() const {
        if (!is_held()) return;
        __threadfence();
        lanes.sync();
        if (lanes.leads()) store_fresh(&system.locks[number], state_for(0));
    }

    // After this, each lane leaves in its own time, and the last frees the port.
    HIPLET_FN void disband() const {
        if (lanes.leads()) store_fresh(&system.locks[number], state_for(slots));
        __threadfence();
        lanes.sync();
    }
    HIPLET_FN void leave() const {
        __threadfence();
        atomicAdd(&system.locks[number], ~0ull);
    }

    Lanes lanes;
    bool failed = false;

  private:
    static constexpr u32 none = ~0u;

    // With few ports, every lane polls, which saves a trip across the bus. With many, their polls
    // would crowd it.
    static constexpr u32 few_ports = 64, polls_per_check = 64, longest_naps = 16,
                         most_doublings = 5;

    hiplet_file_system_handle system;
    int slot, slots;
    u32 number = none, sequence;

    HIPLET_FN hl_port &port() const { return system.ports[number]; }
    HIPLET_FN u64 *cancelled() const { return &system.locks[system.port_count]; }
    HIPLET_FN u64 state_for(int holders) const {
        return u64(sequence) << 32 | slots << 8 | holders;
    }

    HIPLET_FN u32 try_lock(u32 attempt, u32 first, u64 &state) const {
        const u32 wave = u32(block_in_grid()) * divide_up(block_size(), wave_size) +
                         thread_in_block() / wave_size;
        const u32 candidate = first + (wave + attempt) % (system.port_count - first);
        u64 *const lock = &system.locks[candidate];
        state = load_fresh(lock);
        if (failed || state & 0xff || atomicCAS(lock, state, state | 1) != state) return none;
        __threadfence();
        return candidate;
    }

    HIPLET_FN void post(u64 request) {
        if (!is_held() || failed) return;
        sequence++;
        store_fresh(&port().requests[slot], u64(sequence % 255 + 1) << HL_TAG_SHIFT |
                                                u64(slots - 1) << HL_COUNT_SHIFT | request);
    }

    HIPLET_FN u64 wait() {
        failed |= !is_held();
        for (u32 polls = 1; !failed; polls++) {
            const Pack<u64, 2> reply =
                load_fresh(reinterpret_cast<const Pack<u64, 2> *>(port().replies[slot]));
            if (reply.at[0] >> 32 == sequence && reply.at[1] >> 32 == sequence)
                return reply.at[1] << 32 | u32(reply.at[0]);
            if (polls % polls_per_check == 0 && load_fresh(system.cancel)) {
                store_fresh(cancelled(), 1);
                failed = true;
            }
            if (on_host || system.port_count > few_ports) pause(lesser(polls, longest_naps));
        }
        return 0;
    }

    // Nobody posts again until all have their answers.
    HIPLET_FN u64 wait_together() {
        if (system.port_count > few_ports) {
            if (lanes.leads()) wait();
            failed = lanes.any(failed);
        }
        const u64 answer = wait();
        failed = lanes.any(failed);
        return answer;
    }

    HIPLET_FN i64 outcome(u64 answer) const {
        __threadfence(); // the payload is read only after the reply
        return failed ? -HL_ECANCELED : i64(answer);
    }
};

// Those of `here` that came with the same system as lane `first`.
HIPLET_FN Lanes sharing(const hiplet_file_system_handle &system, Lanes here, int first) {
    return here.where(u64(system.ports) == here.shuffle(u64(system.ports), first));
}

// Calls work(port) from any divergent code, along with whichever other lanes are here.
//
// Lanes with different systems take turns, so that none holds a port of one while its wave waits
// for a port of another. All the lanes go round the loop: on an H100, leaders that spin alone while
// their lanes wait at a shuffle stall a wave that has several such groups. Between attempts, groups
// that have drifted apart can join up again.
template <class Work> HIPLET_FN void with_port(const hiplet_file_system_handle &system, Work work) {
    Lanes here = Lanes::active(), left = here;
    for (u32 attempt = 0; left.mask; attempt++) {
        const Lanes same = sharing(system, here, left.leader());
        Port port = same.has_this_lane() ? Port(system, same, attempt) : Port();
        const bool served = port.is_held() || port.failed;
        if (served) work(port);
        port.release();
        if (here.any(served)) {
            left.mask &= ~same.mask;
        } else {
            Port::back_off(attempt);
            if (left.mask == here.mask) left = here = Lanes::active();
        }
    }
}

// Sends the data that `fill` writes, and lets `drain` read what comes back. One lane's request,
// made along with whichever others are here.
template <class Fill, class Drain>
HIPLET_FN i64 request(const hiplet_file_system_handle &system, hl_command command, Fill fill,
                      Drain drain) {
    i64 answer = 0;
    with_port(system, [&](Port &port) {
        if (port.is_held()) fill(port.data());
        answer = port.ask(command);
        if (answer > 0) drain(port.data(), answer);
    });
    return answer;
}

HIPLET_FN i64 request(const hiplet_file_system_handle &system, hl_command command) {
    return request(
        system, command, [](char *) {}, [](const char *, i64) {});
}

// Moves `bytes` between `memory` and a file or the table, a slot's worth at a time. Returns how
// many it moved, or -errno. All of `lanes` call this, if need be with no bytes. Copying `together`
// needs a whole wave, and `memory` to be global or shared.
HIPLET_FN i64 transfer(const hiplet_file_system_handle &system, Lanes lanes, int operation,
                       u32 file, i64 offset, char *memory, i64 bytes, bool together) {
    const bool writing = operation == HL_WRITE;
    i64 done = 0;
    for (Lanes asking = lanes.where(bytes > 0); asking.mask;
         asking = lanes.where(done >= 0 && done < bytes)) {
        const bool asks = asking.has_this_lane();
        const int piece = asks ? int(lesser(bytes - done, HL_SLOT_BYTES(asking.count()))) : 0;
        const auto copy = [&](char *slot, int count) {
            char *own = memory + greater(done, 0), *to = writing ? slot : own,
                 *from = writing ? own : slot;
            if (!together) return copy_fresh(to, from, count);
            copy_together(asking, to, from, count);
            if (writing) __threadfence_system();
            lanes.sync();
        };

        Port port = asks ? Port::await(system, asking) : Port();
        char *const slot = port.is_held() ? port.data() : nullptr;
        if (writing) copy(slot, slot ? piece : 0);
        const i64 moved = asks ? port.ask({offset + done, file, u16(operation), u16(piece)}) : 0;
        if (!writing) copy(slot, int(greater(moved, 0)));
        port.release();
        if (asks) done = moved < 0 ? moved : done + moved;
        if (asks && moved < piece) bytes = done;
    }
    return done;
}

// The same for one lane, in any divergent code.
HIPLET_FN i64 transfer(const hiplet_file_system_handle &system, int operation, u32 file, i64 offset,
                       char *memory, i64 bytes) {
    i64 done = 0;
    while (done >= 0 && done < bytes)
        with_port(system, [&](Port &port) {
            const int piece = int(lesser(bytes - done, port.slot_bytes()));
            if (operation == HL_WRITE && port.is_held())
                port.interleaved().write(memory + done, piece);
            const i64 moved =
                port.ask({offset + done, file, u16(operation | HL_INTERLEAVED), u16(piece)});
            if (operation != HL_WRITE && moved > 0)
                port.interleaved().read(memory + done, int(moved));
            done = moved < 0 ? moved : done + moved;
            if (moved < piece) bytes = done;
        });
    return done;
}

// The same for reading a file. Up to 8 bytes need no command, payload or fence across the bus.
HIPLET_FN i64 read_file(const hiplet_file_system_handle &system, u32 file, i64 offset, char *to,
                        i64 bytes) {
    u64 word = HL_ASK_AGAIN;
    if (bytes > 0 && bytes <= 8 && file < HL_PEEKED_FILES && !(offset >> HL_FILE_SHIFT))
        with_port(system, [&](Port &port) {
            const u64 answer = port.peek(i64(file) << HL_FILE_SHIFT | offset, int(bytes));
            if (!port.failed) word = answer;
        });
    if (word == HL_ASK_AGAIN) return transfer(system, HL_READ, file, offset, to, bytes);
    for (int i = 0; i < bytes; i++) to[i] = char(word >> 8 * i);
    return bytes;
}

} // namespace hiplet::ports

#endif
