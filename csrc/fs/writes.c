#include "fs/writes.h"

#include <stdlib.h>

static bool appends(const hl_write *one) { return one->file->mode & HL_MODE_APPEND; }

static int compare(const void *left, const void *right) {
    const hl_write *a = left, *b = right;
    if (a->file != b->file) return a->file->number < b->file->number ? -1 : 1;
    if (!appends(a) && a->offset != b->offset) return a->offset < b->offset ? -1 : 1;
    return a->arrival - b->arrival;
}

void hl_sort_writes(hl_write *writes, int count) {
    int sorted = 1;
    while (sorted < count && compare(&writes[sorted - 1], &writes[sorted]) < 0) sorted++;
    if (sorted < count) qsort(writes, (size_t)count, sizeof *writes, compare);
}

int hl_write_run(hl_files *files, hl_write *writes, int count, char *buffer) {
    const hl_write *first = writes;
    int64_t bytes = 0;
    int joined = 0, error;
    for (const hl_write *one = first;
         joined < count && one->file == first->file && bytes + one->bytes <= HL_RUN_BYTES &&
         (appends(one) || one->offset - first->offset == bytes);
         one++, joined++) {
        hl_slot_get(&one->slot, buffer + bytes, one->bytes);
        bytes += one->bytes;
    }
    int64_t left = hl_files_move(files, first->file, HL_WRITE, appends(first) ? 0 : first->offset,
                                 buffer, bytes, &error);

    /* Only the write at which the run stopped has failed. Those after it have not been tried. */
    for (int i = 0; i < joined; left -= writes[i++].bytes) {
        writes[i].outcome = left >= writes[i].bytes ? writes[i].bytes : error ? error : left;
        if (left < writes[i].bytes) return i + 1;
    }
    return joined;
}
