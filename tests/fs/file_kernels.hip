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
