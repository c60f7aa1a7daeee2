// A table in a file, indexed inside a kernel. From C, wrap the handle:
// hiplet::FileArray<T>{handle}.
#ifndef HIPLET_DEVICE_FILE_ARRAY_H
#define HIPLET_DEVICE_FILE_ARRAY_H

#include <hiplet/device/cache.h>

namespace hiplet {
namespace ports {

HIPLET_FN bool check_index(const hiplet_file_array_handle &table, i64 row, i64 column = 0,
                           i64 width = 1) {
    if (u64(row) < u64(table.rows) && u64(column) < u64(width)) return true;
    if (!atomicExch(&table.state->faulted, 1ull))
        table.state->bad_index = row, table.state->bad_column = column;
    return false;
}

// Whether the kernel can read any row for itself, and if so where one is.
HIPLET_FN bool is_at_hand(const hiplet_file_array_handle &table) {
    return serial || table.resident || (on_host && !table.system.ports);
}

HIPLET_FN const char *address_of(const hiplet_file_array_handle &table, i64 row) {
    const u64 offset = u64(row) * table.row_bytes;
    if (!on_host || table.resident)
        return reinterpret_cast<const char *>(u64(table.resident) + offset);
    const hl_shard *shard = table.state->shards;
    for (i64 left = table.state->shard_count; left > 1; left -= left / 2)
        shard += u64(shard[left / 2].start) <= offset ? left / 2 : 0;
    return reinterpret_cast<const char *>(u64(shard->rows) + offset - shard->start);
}

HIPLET_FN bool fetch(const hiplet_file_array_handle &table, i64 offset, i64 bytes, void *to) {
    char *const raw = static_cast<char *>(to);
    if (bytes > 8) return transfer(table.system, HL_READ_TABLE, 0, offset, raw, bytes) == bytes;
    bool done = false;
    with_port(table.system, [&](Port &port) {
        const u64 word = port.peek(offset, int(bytes));
        for (int i = 0; i < bytes; i++) raw[i] = char(word >> 8 * i);
        done = !port.failed;
    });
    return done;
}

// Out of line, a function that uses a port makes hipRTC give its kernel a hostcall buffer, which
// needs atomics across PCIe.
#ifdef __HIP__
#define HIPLET_PORT_FN HIPLET_FN
#else
#define HIPLET_PORT_FN HIPLET_COLD
#endif

// Part of a row that is not resident, from the cache if it is there. Lanes that hit wait for those
// that miss, which keeps the wave whole for its next read.
HIPLET_PORT_FN static bool read_part(const hiplet_file_array_handle table, i64 row, i64 skip,
                                     i64 bytes, void *to) {
    if (on_host && is_at_hand(table)) {
        HIPLET_MEMCPY(to, address_of(table, row) + skip, bytes);
        return true;
    }
    const i64 start = row * table.row_bytes;
    if (!table.line_count) return fetch(table, start + skip, bytes, to);
    const Lanes lanes = Lanes::active();
    const Line line(table, row);
    bool done = line.read(to, skip, bytes);
    atomicAdd(done ? &table.state->hits : &table.state->misses, 1ull);
    const bool locked = !done && line.try_lock();
    lanes.sync();
    if (!done)
        done = fetch(table, locked ? start : start + skip, locked ? table.row_bytes : bytes,
                     locked ? line.data : to);
    if (locked) {
        copy_fresh(to, line.data + skip, bytes);
        line.unlock(done);
    }
    lanes.sync();
    return done;
}

} // namespace ports

// An index out of range gives zeros here, and an error on the host after the launch.
template <class T> struct FileArray {
    static constexpr int parameter_kind = 7;
    using Element = T;

    hiplet_file_array_handle handle;

    HIPLET_FN i64 size() const { return handle.rows; }
    HIPLET_FN i64 width() const { return handle.row_bytes / i64(sizeof(T)); }

    HIPLET_FN T operator[](i64 row) const { return (*this)(row, 0); }

    HIPLET_FN T operator()(i64 row, i64 column) const {
        if (!ports::check_index(handle, row, column, width())) return {};
        const i64 skip = column * i64(sizeof(T));
        T value = {};
        if (!ports::is_at_hand(handle))
            ports::read_part(handle, row, skip, sizeof(T), &value);
        else if (on_host) // the file's own pages, where its offset may leave a T unaligned
            HIPLET_MEMCPY(&value, ports::address_of(handle, row) + skip, sizeof value);
        else
            value = *reinterpret_cast<const T *>(ports::address_of(handle, row) + skip);
        return value;
    }

    // A whole row. False if it is out of range, or the launch has been cancelled.
    HIPLET_FN bool read(i64 row, T *to) const {
        if (!ports::check_index(handle, row)) return false;
        if (!handle.resident) return ports::read_part(handle, row, 0, handle.row_bytes, to);
        for (i64 column = 0; column < width(); column++) to[column] = (*this)(row, column);
        return true;
    }
};

} // namespace hiplet

#endif
