// Kernels for test_file_system.py and test_file_faults.py.
#include <hiplet/device/fs.h>
using namespace hiplet;

enum Action { opening, reading, writing, seeking, measuring, flushing, closing };

// One thread works through rows of (action, count, offset, whence), and notes each outcome.
__global__ void script(FileSystem fs, const u8 *path, const u8 *mode, const i64 *steps, int count,
                       u8 *data, i64 *outcomes) {
    File file = fs.open(reinterpret_cast<const char *>(path), reinterpret_cast<const char *>(mode));
    for (int i = 0; i < count; i++, steps += 4) {
        const Whence whence = Whence(steps[3]);
        switch (steps[0]) {
        case opening: outcomes[i] = -file.error(); break;
        case reading: outcomes[i] = file.read(data, steps[1], steps[2], whence); break;
        case writing: outcomes[i] = file.write(data, steps[1], steps[2], whence); break;
        case seeking: outcomes[i] = file.seek(steps[2], whence); break;
        case measuring: outcomes[i] = file.size(); break;
        case flushing: outcomes[i] = file.flush(); break;
        default: outcomes[i] = file.close();
        }
        if (steps[0] == reading || steps[0] == writing) data += steps[1];
    }
}

// Thread i writes i % 7 + 1 numbers to file i % files, and reads them back with its own delay.
__global__ void crowd(FileSystem fs, int threads, int files, int *sums) {
    const int i = int(thread_in_grid()), number = i % files, count = i % 7 + 1;
    if (i >= threads || i % 5 == 0) return;
    const char name[] = {char('0' + number / 100), char('0' + number / 10 % 10),
                         char('0' + number % 10), 0};
    File file = fs.open(name, "w+b");
    int values[7] = {i, i, i, i, i, i, i}, back[7] = {};
    file.write(values, count, i / files * 28, from_start);
    if (i % 2) {
        file.read(back, count, -4 * count);
    } else {
        PendingRead<int> pending = file.submit_read(back, count, -4 * count);
        if (i % 4) file.size();
        pending.wait();
    }
    for (int value : back) sums[i] += value;
    if (i % 3) file.close();
}

// Each block moves its piece of one file to another, through global memory.
__global__ void copy(FileSystem fs, u16 *buffer, i64 piece, i64 *moved) {
    File from = fs.open("from"), to = fs.open("to", "w");
    u16 *const own = buffer + blockIdx.x * piece;
    const i64 got = from.block_read(own, piece, 2 * piece * blockIdx.x, from_start);
    moved[blockIdx.x] = to.block_write(own, got, 2 * piece * blockIdx.x, from_start);
}

// The same through shared memory, in reverse.
__global__ void reverse(FileSystem fs) {
    __shared__ u16 forwards[1001], backwards[1001];
    fs.open("from").block_read(forwards, 1001);
    for (int i : block_range(1001)) backwards[i] = forwards[1000 - i];
    fs.open("to", "w").block_write(backwards, 1001);
}

__global__ void call(FileSystem fs, int function, int threads, i64 repeats, double *results,
                     i64 *outcomes) {
    const i64 i = i64(thread_in_grid());
    for (i64 k = 0; i < threads && k < repeats && outcomes[i] >= 0; k++)
        outcomes[i] = fs.call(function, i, &results[i]);
}

// Reads the table's last row before and after a host call.
__global__ void read_around_call(FileSystem fs, FileArray<i64> table, i64 *out) {
    out[0] = table[table.size() - 1];
    fs.call(0, out[0]);
    out[1] = table[table.size() - 1];
}

// Does by hand what the headers never would.
__global__ void forge(FileSystem fs, int operation, u32 target, i64 offset, int bytes,
                      i64 *outcome) {
    *outcome = ports::request(fs.handle, {offset, target, u16(operation), u16(bytes)});
}

// Thread i does row i of (file, offset, bytes, place in `data`) on the file named by that digit.
__global__ void pieces(FileSystem fs, const u8 *mode, const i64 *rows, int count, u8 *data,
                       i64 *outcomes) {
    const int i = int(thread_in_grid());
    if (i >= count) return;
    const i64 *row = rows + 4 * i;
    const char name[] = {char('0' + row[0]), 0};
    File file = fs.open(name, reinterpret_cast<const char *>(mode));
    outcomes[i] = mode[0] == 'r' && mode[1] != '+'
                      ? file.read(data + row[3], row[2], row[1], from_start)
                      : file.write(data + row[3], row[2], row[1], from_start);
    file.close();
}

// Reads often enough to have "f" mapped or cached, lets it be changed, and then does rows of
// (offset, bytes). The host changes it if `mode` is empty. Otherwise this writes 8 bytes of 255.
__global__ void read_after_change(FileSystem fs, const u8 *mode, const i64 *rows, int count,
                                  u8 *data, i64 *outcomes) {
    File file = fs.open("f");
    for (int i = 0; i < 40 + count; i++) {
        const i64 ones = -1;
        if (i == 40 && !*mode) fs.call(0, ones);
        if (i == 40 && *mode) fs.open("./f", reinterpret_cast<const char *>(mode)).write(&ones, 1);
        const int row = greater(i - 40, 0);
        for (int k = 0; k < 64; k++) data[64 * row + k] = 0;
        outcomes[row] = file.read(data + 64 * row, rows[2 * row + 1], rows[2 * row], from_start);
    }
}

// Each thread writes 12 bytes and reads them back, in the words of release 0.1's headers: every
// read is a command, and each slot's data is contiguous.
__global__ void as_in_0_1(FileSystem fs, int *back) {
    const int i = threadIdx.x;
    const auto no_fill = [](char *) {};
    const auto no_drain = [](const char *, i64) {};
    const auto name = [](char *to) { *to = 'f'; };
    const auto fill = [&](char *to) {
        for (int k = 0; k < 3; k++) reinterpret_cast<int *>(to)[k] = 3 * i + k;
    };
    const auto drain = [&](const char *from, i64 n) { ports::copy_fresh(back + 3 * i, from, n); };
    const u32 out = u32(ports::request(fs.handle, {0, 1, 2, 1}, name, no_drain));
    ports::request(fs.handle, {12 * i, out, 5, 12}, fill, no_drain);
    __syncthreads();
    const u32 in = u32(ports::request(fs.handle, {0, 0, 2, 1}, name, no_drain));
    ports::request(fs.handle, {12 * i, in, 4, 12}, no_fill, drain);
}
