// CUB's radix sort. With null scratch, each returns the bytes that it needs.
#include <cstdint>
#include <cub/device/device_radix_sort.cuh>

#define SORT(name, Key) \
    extern "C" int64_t name(const Key *keys, Key *out, int64_t count, void *scratch, size_t bytes) { \
        cub::DeviceRadixSort::SortKeys(scratch, bytes, keys, out, int(count)); \
        return bytes; \
    }

SORT(sort_uint64, uint64_t)
SORT(sort_float64, double)
SORT(sort_float32, float)
