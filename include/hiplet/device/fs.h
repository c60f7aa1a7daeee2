// Files inside kernels.
//
//     __global__ void first_word(hiplet::FileSystem fs, int *out) {
//         hiplet::File file = fs.open("numbers.bin", "rb");
//         if (file) file.read(out, 1);
//         file.close();
//     }
//
// Any thread may call anything, in divergent code too, except the functions named block_, which
// the whole block calls. A failure is a negative errno value.
#ifndef HIPLET_DEVICE_FS_H
#define HIPLET_DEVICE_FS_H

#include <hiplet/device/file_array.h>
#include <hiplet/device/port.h>

namespace hiplet {

enum Whence { from_start, from_current, from_end };

// A read that has been asked for. It must be waited for, once.
template <class T> class PendingRead {
  public:
    // The number of elements read.
    HIPLET_FN i64 wait() {
        i64 moved = command.offset < 0 ? command.offset : 0;
        if (port.is_held()) {
            moved = port.answer_alone();
            ports::copy_fresh(to, port.data(), greater(moved, 0));
            port.leave();
        }
        // What had no port, or didn't fit in its slot, is read now.
        if (moved == (port.is_held() ? command.bytes : 0) && moved < bytes) {
            const i64 more =
                ports::transfer(system, HL_READ, command.target, command.offset + moved,
                                reinterpret_cast<char *>(to) + moved, bytes - moved);
            moved = more < 0 ? more : moved + more;
        }
        return moved < 0 ? moved : moved / i64(sizeof(T));
    }

  private:
    friend class File;

    HIPLET_FN PendingRead(const hiplet_file_system_handle &system, u32 file, i64 offset, T *to,
                          i64 bytes)
        : system(system), command{offset, file, HL_READ, 0}, to(to), bytes(bytes) {
        if (offset < 0) return;
        const Lanes here = Lanes::active(), same = ports::sharing(system, here, here.leader());
        for (u32 attempt = 0; attempt < 4 && same.has_this_lane() && !port.is_held(); attempt++)
            port = ports::Port(system, same, attempt, true);
        if (!port.is_held()) return;
        command.bytes = u16(lesser(bytes, port.slot_bytes()));
        port.send(command);
        port.disband();
    }

    hiplet_file_system_handle system;
    ports::Port port;
    hl_command command;
    T *to;
    i64 bytes;
};

// An open file and this thread's position in it. Counts are in elements, and offsets in bytes.
class File {
  public:
    HIPLET_FN explicit operator bool() const { return number >= 0; }
    HIPLET_FN int error() const { return number < 0 ? int(-number) : 0; } // why it is not open

    HIPLET_FN i64 tell() const { return position; }
    HIPLET_FN i64 size() const { return simple(HL_SIZE); }

    // Returns the new position.
    HIPLET_FN i64 seek(i64 offset, Whence whence = from_start) {
        const i64 base = number < 0               ? number
                         : whence == from_end     ? size()
                         : whence == from_current ? position
                                                  : 0;
        if (base < 0) return base;
        return i64(u64(base) + u64(offset)) < 0 ? -HL_EINVAL : position = base + offset;
    }

    // Both seek, and then move on. They return the elements moved, which is fewer at the end.
    template <class T>
    HIPLET_FN i64 read(T *to, i64 count, i64 offset = 0, Whence whence = from_current) {
        return move<false>(HL_READ, to, count, offset, whence);
    }
    template <class T>
    HIPLET_FN i64 write(const T *from, i64 count, i64 offset = 0, Whence whence = from_current) {
        return move<false>(HL_WRITE, const_cast<T *>(from), count, offset, whence);
    }

    // The same for global or shared memory, by a one-dimensional block of whole waves, whose
    // threads all have the file open and pass the same arguments. Not for appending.
    template <class T>
    HIPLET_FN i64 block_read(T *to, i64 count, i64 offset = 0, Whence whence = from_current) {
        return move<true>(HL_READ, to, count, offset, whence);
    }
    template <class T>
    HIPLET_FN i64 block_write(const T *from, i64 count, i64 offset = 0,
                              Whence whence = from_current) {
        return move<true>(HL_WRITE, const_cast<T *>(from), count, offset, whence);
    }

    // Starts a read, and moves on as if it will be whole. `to` is filled by wait().
    template <class T>
    HIPLET_FN PendingRead<T> submit_read(T *to, i64 count, i64 offset = 0,
                                         Whence whence = from_current) {
        const i64 start = count < 0 ? -HL_EINVAL : seek(offset, whence),
                  bytes = count * i64(sizeof(T));
        if (start >= 0) position += bytes;
        return {system, u32(number), start, to, bytes};
    }

    // A write is in the file when it returns. This also waits for the disk.
    HIPLET_FN int flush() const { return int(simple(HL_FLUSH)); }

    HIPLET_FN int close() {
        const i64 outcome = simple(HL_CLOSE);
        number = -HL_EBADF;
        return int(outcome);
    }

  private:
    friend struct FileSystem;

    // A longer read would take a trip to the host for each row that it misses.
    static constexpr i64 most_cached_bytes = 8 * HL_FILE_ROW_BYTES;

    HIPLET_FN File(const hiplet_file_system_handle &system, i64 number, hl_cached_file cached,
                   bool appends)
        : system(system), number(number), cached(cached), appends(appends) {}

    HIPLET_FN i64 move_alone(int operation, char *memory, i64 bytes) const {
        if (operation == HL_WRITE)
            return ports::transfer(system, HL_WRITE, u32(number), position, memory, bytes);
        if (cached.cache && bytes <= most_cached_bytes && position <= cached.bytes - bytes &&
            ports::read_cached(system, u32(number), cached, position, memory, int(bytes)))
            return bytes;
        return ports::read_file(system, u32(number), position, memory, bytes);
    }

    HIPLET_FN i64 simple(u16 operation) const {
        return number < 0 ? number : ports::request(system, {0, u32(number), operation, 0});
    }

    // Each wave takes every so many payloads. The transfer ends where the first one falls short.
    HIPLET_FN i64 move_as_block(int operation, char *memory, i64 bytes) const {
        i64 reached = bytes;
        __syncthreads();
        for (i64 at = threadIdx.x / wave_size * i64(HL_PAYLOAD_BYTES); at < reached;
             at += blockDim.x / wave_size * i64(HL_PAYLOAD_BYTES)) {
            const i64 piece = lesser(bytes - at, HL_PAYLOAD_BYTES);
            const i64 moved = Lanes::all().broadcast(
                ports::transfer(system, Lanes::all(), operation, u32(number), position + at,
                                memory + at, lane() ? 0 : piece, true));
            if (moved < piece) reached = moved < 0 ? moved : at + moved;
        }
        return block_reduce(reached, Least());
    }

    template <bool AsBlock, class T>
    HIPLET_FN i64 move(int operation, T *memory, i64 count, i64 offset, Whence whence) {
        const bool appending = appends && operation == HL_WRITE;
        const i64 start = count < 0 || (AsBlock && appending) ? -HL_EINVAL : seek(offset, whence),
                  bytes = count * i64(sizeof(T));
        if (start < 0) return start;
        char *const raw = reinterpret_cast<char *>(memory);
        const i64 moved =
            AsBlock ? move_as_block(operation, raw, bytes) : move_alone(operation, raw, bytes);
        if (moved < 0) return moved;
        position += moved;
        return moved / i64(sizeof(T));
    }

    hiplet_file_system_handle system;
    i64 number, position = 0;
    hl_cached_file cached;
    bool appends;
};

// From C, wrap the handle: hiplet::FileSystem{handle}.
struct FileSystem {
    static constexpr int parameter_kind = 6;
    using Element = void;

    hiplet_file_system_handle handle;

    // `mode` is fopen's: r, w or a, with or without + and b. Any number of threads may open one
    // file; "w" empties it only for the first of them in a launch.
    HIPLET_FN File open(const char *path, const char *mode = "r") const {
        u32 how = *mode == 'w'   ? HL_MODE_WRITE
                  : *mode == 'a' ? HL_MODE_APPEND
                  : *mode == 'r' ? HL_MODE_READ
                                 : ~0u;
        for (const char *more = mode + (*mode != 0); *more; more++)
            how |= *more == '+' ? HL_MODE_UPDATE : *more == 'b' ? 0 : ~0u;
        u16 length = 0;
        while (length < HL_LEAST_SLOT_BYTES && path[length]) length++;
        const auto fill = [&](char *to) {
            for (int at = 0; at < length; at += 8) { // each store crosses the bus
                u64 word = 0;
                for (int i = lesser(length - at, 8); i-- > 0;) word = word << 8 | u8(path[at + i]);
                *reinterpret_cast<u64 *>(to + at) = word;
            }
        };
        hl_cached_file cached = {};
        const auto drain = [&](const char *from, i64 answer) {
            if (!(answer & HL_CONCERNS_CACHE)) return;
            const i64 *const words = reinterpret_cast<const i64 *>(from);
            cached = {reinterpret_cast<hl_file_cache *>(load_fresh(words)), load_fresh(words + 1),
                      load_fresh(words + 2)};
            if (!cached.bytes) store_fresh(&cached.cache->is_bypassed, 1); // the release fences it
        };
        const i64 answer = ports::request(handle, {0, how, HL_OPEN, length}, fill, drain);
        return {handle, answer < 0 ? answer : u32(answer), cached, (how & HL_MODE_APPEND) != 0};
    }

    // Calls a function that the host registered. Returns the bytes of its result.
    template <class Argument, class Result>
    HIPLET_FN i64 call(int function, const Argument &argument, Result *result) const {
        static_assert(sizeof argument <= HL_LEAST_SLOT_BYTES &&
                          sizeof *result <= HL_LEAST_SLOT_BYTES,
                      "a host call passes at most 512 bytes each way");
        return ports::request(
            handle, {result ? i64(sizeof *result) : 0, u32(function), HL_CALL, sizeof argument},
            [&](char *to) { *reinterpret_cast<Argument *>(to) = argument; },
            [&](const char *from, i64 bytes) { ports::copy_fresh(result, from, bytes); });
    }
    template <class Argument> HIPLET_FN i64 call(int function, const Argument &argument) const {
        return call(function, argument, static_cast<char *>(nullptr));
    }
};

} // namespace hiplet

#endif
