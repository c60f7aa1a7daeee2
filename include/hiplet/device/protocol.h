/* What kernels and the host's server say to each other. Not for users.
 *
 * Nothing is atomic across the bus, so each word has one writer and carries its own sequence
 * number. A small read then needs no fence, and costs one posted write and one read. */
#ifndef HIPLET_DEVICE_PROTOCOL_H
#define HIPLET_DEVICE_PROTOCOL_H

#include <hiplet/device/types.h>

enum {
    HL_PORT_SLOTS = 64,
    HL_PAYLOAD_BYTES = 32 << 10,
    HL_LEAST_SLOT_BYTES = HL_PAYLOAD_BYTES / HL_PORT_SLOTS
};

/* A request word: an offset into the table; how many bytes to read there, or 0 to see the slot's
 * command; the number of slots in use, less one; and the sequence number % 255 + 1. */
enum { HL_SIZE_SHIFT = 46, HL_COUNT_SHIFT = 50, HL_TAG_SHIFT = 56 };

/* A file system has no table, so there the offset has a file's number in its upper bits. The answer
 * has no room for a status: for anything but a whole read it is HL_ASK_AGAIN, and the lane sends a
 * command instead. If the file really holds those bytes, the command finds them too. */
enum { HL_FILE_SHIFT = 36, HL_PEEKED_FILES = 1 << (HL_SIZE_SHIFT - HL_FILE_SHIFT) };
#define HL_ASK_AGAIN 0x9e3779b97f4a7c15ull

enum { HL_IDLE, HL_READ_TABLE, HL_OPEN, HL_CLOSE, HL_READ, HL_WRITE, HL_SIZE, HL_FLUSH, HL_CALL };

/* Added to the operation of all of a batch's reads or writes: the slots' data takes turns in the
 * payload, a unit at a time. Lanes that each copy their own then coalesce on the bus. */
enum { HL_INTERLEAVED = 1 << 8, HL_UNIT_BYTES = 16 };

/* fopen's modes, as an open command's `target`. */
enum { HL_MODE_READ = 0, HL_MODE_WRITE = 1, HL_MODE_APPEND = 2, HL_MODE_UPDATE = 4 };

/* Linux's numbers, for kernels that have no <errno.h>. */
enum { HL_EBADF = 9, HL_EINVAL = 22, HL_ENAMETOOLONG = 36, HL_ECANCELED = 125 };

typedef struct hl_command {
    hl_i64 offset;    /* of a call: the room for its result */
    hl_u32 target;    /* a file, a mode or a function */
    hl_u16 operation; /* The slot's share of the payload is its data. */
    hl_u16 bytes;
} hl_command;

typedef struct hl_port {
    hl_u64 requests[HL_PORT_SLOTS];   /* unused ones are 0, so that no old tag comes round again */
    hl_u64 replies[HL_PORT_SLOTS][2]; /* each half of the answer below the sequence number */
    hl_command commands[HL_PORT_SLOTS];
    char payload[HL_PAYLOAD_BYTES];
} hl_port;

#define HL_SLOT_BYTES(count) (HL_PAYLOAD_BYTES / (count) / 128 * 128)

/* A file's share of a table, from byte `start` of the table to the next shard's. */
typedef struct hl_shard {
    hl_i64 start;
    const char *rows;
} hl_shard;

typedef struct hl_table_state {
    hl_u64 hits, misses;
    hl_i64 bad_index, bad_column;
    hl_u64 faulted;
    hl_u64 listed,
        claimed; /* rows that a take needs from the host, and that its waves have begun */
    const hl_shard *shards; /* on `cpu`, whose kernels read the files' own pages */
    hl_i64 shard_count;
} hl_table_state;

/* A file system's cache, in device memory. It takes the files for one table, in which each version
 * of each file has rows of its own. A slot always has room for a row. */
enum { HL_FILE_ROW_BYTES = HL_LEAST_SLOT_BYTES };

typedef struct hl_file_cache {
    char *lines;
    hl_u64 *tags;
    hl_i64 line_count, row_bytes;
    hl_table_state *state;
    hl_u64 is_bypassed; /* for the rest of the launch, which has opened a cached file to write */
} hl_file_cache;

/* An open's answer is the file's number. With this bit, its slot holds an hl_cached_file too. */
#define HL_CONCERNS_CACHE (1ll << 32)

typedef struct hl_cached_file {
    hl_file_cache *cache;
    hl_i64 first_row, bytes; /* no bytes: it is open to write, and others have it in the cache */
} hl_cached_file;

#endif
