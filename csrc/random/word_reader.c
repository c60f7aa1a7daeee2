/* A generator's words one at a time, for libraries that have their own distributions. */
#include <hiplet/random.h>

/* device/philox.h's function, for the subsequence of HIPLET_BITS, which is 0. */
static void philox(uint64_t seed, uint64_t block, uint32_t words[4]) {
    uint32_t c0 = (uint32_t)block, c1 = (uint32_t)(block >> 32), c2 = 0, c3 = 0;
    uint32_t k0 = (uint32_t)seed, k1 = (uint32_t)(seed >> 32);
    for (int round = 0; round < 10; round++, k0 += 0x9E3779B9, k1 += 0xBB67AE85) {
        const uint64_t even = (uint64_t)c0 * 0xD2511F53, odd = (uint64_t)c2 * 0xCD9E8D57;
        c0 = (uint32_t)(odd >> 32) ^ c1 ^ k0;
        c2 = (uint32_t)(even >> 32) ^ c3 ^ k1;
        c1 = (uint32_t)odd;
        c3 = (uint32_t)even;
    }
    words[0] = c0, words[1] = c1, words[2] = c2, words[3] = c3;
}

/* The generator may have been moved, or given another state, since the last word. */
static inline uint32_t next_word(hiplet_word_reader *reader) {
    const uint64_t seed = reader->generator->seed, position = reader->generator->position++;
    if (reader->blocks != position / 4 + 1 || reader->seed != seed) {
        philox(seed, position / 4, reader->words);
        reader->seed = seed;
        reader->blocks = position / 4 + 1;
    }
    return reader->words[position % 4];
}

static inline uint64_t next_pair(hiplet_word_reader *reader) {
    const uint64_t low = next_word(reader);
    return low | (uint64_t)next_word(reader) << 32;
}

uint32_t hiplet_read_uint32(void *reader) { return next_word(reader); }
uint64_t hiplet_read_uint64(void *reader) { return next_pair(reader); }
double hiplet_read_double(void *reader) { return (double)(next_pair(reader) >> 11) * 0x1p-53; }
