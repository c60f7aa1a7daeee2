/* The host's view of one lane's share of a port: its data, and its reply. */
#ifndef HL_FS_SLOT_H
#define HL_FS_SLOT_H

#include <hiplet/device/protocol.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct hl_slot {
    char *data;
    int stride; /* from one unit of the data to the next */
    hl_u32 sequence;
    hl_u64 *reply;
} hl_slot;

static inline bool hl_slot_is_contiguous(const hl_slot *self) {
    return self->stride == HL_UNIT_BYTES;
}

static inline void hl_slot_put(const hl_slot *self, const char *from, int64_t bytes) {
    char *to = self->data;
    const int stride = self->stride;
    for (; stride != HL_UNIT_BYTES && bytes >= HL_UNIT_BYTES; bytes -= HL_UNIT_BYTES) {
        memcpy(to, from, HL_UNIT_BYTES);
        to += stride, from += HL_UNIT_BYTES;
    }
    if (bytes) memcpy(to, from, (size_t)bytes);
}

static inline void hl_slot_get(const hl_slot *self, char *to, int64_t bytes) {
    const char *from = self->data;
    const int stride = self->stride;
    for (; stride != HL_UNIT_BYTES && bytes >= HL_UNIT_BYTES; bytes -= HL_UNIT_BYTES) {
        memcpy(to, from, HL_UNIT_BYTES);
        to += HL_UNIT_BYTES, from += stride;
    }
    if (bytes) memcpy(to, from, (size_t)bytes);
}

/* After this, the slot is the device's again. */
static inline void hl_slot_reply(const hl_slot *self, uint64_t answer) {
    const uint64_t stamp = (uint64_t)self->sequence << 32;
    __atomic_store_n(&self->reply[0], stamp | (hl_u32)answer, __ATOMIC_RELEASE);
    __atomic_store_n(&self->reply[1], stamp | answer >> 32, __ATOMIC_RELEASE);
}

#endif
