// The cache in device memory of a table's rows, or of a file system's files. Kernels use it through
// fs.h. A `Cache` is a hiplet_file_array_handle or an hl_file_cache.
#ifndef HIPLET_DEVICE_CACHE_H
#define HIPLET_DEVICE_CACHE_H

#include <hiplet/device/port.h>

namespace hiplet::ports {

// A row's one possible place in the cache. Its tag holds a lock bit, a version, a count of uses,
// and which of the rows that share it is there. Readers check the tag before and after; nobody ever
// waits for it.
class Line {
  public:
    template <class Cache> HIPLET_FN Line(const Cache &cache, i64 row) {
        const i64 lap = row / cache.line_count, line = row - lap * cache.line_count;
        tag = cache.tags + line;
        data = cache.lines + line * cache.row_bytes;
        name = u64(lap + 1) << 32;
        seen = load_fresh(tag);
        __threadfence();
    }

    HIPLET_FN bool holds_row() const { return (seen & ~(versions | uses)) == name; }

    // Whether what has been read from `data` since is good.
    HIPLET_FN bool is_unchanged() const {
        __threadfence();
        return (load_fresh(tag) | uses) == (seen | uses);
    }

    HIPLET_FN bool read(void *to, i64 skip, i64 bytes) const {
        if (holds_row()) copy_fresh(to, data + skip, bytes);
        return holds_row() && is_unchanged();
    }

    HIPLET_FN bool try_lock() const {
        const bool locked = !(seen & lock) && atomicCAS(tag, seen, seen | lock) == seen;
        __threadfence();
        return locked;
    }

    // Each use, up to three, turns away one of the rows that would replace this one. So a popular
    // row outlasts the many that are seen once.
    HIPLET_FN void count_use() const {
        if ((seen & uses) != uses) atomicCAS(tag, seen, seen + one_use);
    }
    HIPLET_FN bool try_evict() const {
        if (!(seen & uses)) return try_lock();
        if (!(seen & lock)) atomicCAS(tag, seen, seen - one_use);
        return false;
    }

    HIPLET_FN void unlock(bool filled) const {
        __threadfence();
        store_fresh(tag, (filled ? name : 0) | ((seen + 2) & versions));
    }

    char *data;

  private:
    static constexpr u64 lock = 1, one_use = 1 << 30, versions = one_use - 2, uses = 3 * one_use;
    u64 *tag, name, seen;
};

// Has the host send a row of a file, and keeps it unless another thread is filling its line. The
// line is found only once the row has come, so that the wait holds neither its lock nor its
// registers.
HIPLET_FN void fill_line(const hiplet_file_system_handle &system, u32 file,
                         const hl_cached_file &cached, i64 row) {
    with_port(system, [&](Port &port) {
        const i64 start = row * HL_FILE_ROW_BYTES;
        const int bytes = int(lesser(cached.bytes - start, HL_FILE_ROW_BYTES));
        if (port.ask({start, file, HL_READ | HL_INTERLEAVED, u16(bytes)}) != bytes) return;
        const Line line(*cached.cache, cached.first_row + row);
        if (line.holds_row() || !line.try_lock()) return;
        void *const data = __builtin_assume_aligned(line.data, HL_UNIT_BYTES);
        port.interleaved().read(static_cast<char *>(data), HL_FILE_ROW_BYTES);
        line.unlock(true);
    });
}

// False if the host must be asked after all: the file has become shorter, or a line is contended.
// Lanes that hit wait for those that miss, which keeps the wave whole for its next read.
HIPLET_FN bool read_cached(const hiplet_file_system_handle &system, u32 file,
                           const hl_cached_file &cached, i64 offset, char *to, int bytes) {
    if (load_fresh(&cached.cache->is_bypassed)) return false;
    bool has_missed = false;
    for (int done = 0; done < bytes;) {
        const Lanes lanes = Lanes::active();
        const i64 row = i64(u64(offset + done) / HL_FILE_ROW_BYTES);
        const int skip = int(u64(offset + done) % HL_FILE_ROW_BYTES),
                  piece = lesser(bytes - done, HL_FILE_ROW_BYTES - skip);
        const bool hit = Line(*cached.cache, cached.first_row + row).read(to + done, skip, piece),
                   fills = !hit && !has_missed;
        hl_table_state *const counts = cached.cache->state;
        if (!has_missed) atomicAdd(hit ? &counts->hits : &counts->misses, 1ull);
        lanes.sync();
        if (fills) fill_line(system, file, cached, row);
        lanes.sync();
        if (!hit && !fills) return false;
        has_missed = fills;
        done += hit ? piece : 0;
    }
    return true;
}

} // namespace hiplet::ports

#endif
