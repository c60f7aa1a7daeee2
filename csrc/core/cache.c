/* Compiled kernels on disk. An entry appears whole, by rename, and carries its own checksum, so
 * that neither a race nor damage can do more than cause a recompilation. */
#include "core/compile.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

typedef struct header {
    hl_digest checksum; /* of the key and both parts */
    uint64_t code_bytes, symbol_bytes;
} header;

/* FNV-1a, 128 bits. */
hl_digest hl_digest_of(hl_digest digest, const void *data, size_t size) {
    const hl_digest basis = (hl_digest)0x6c62272e07bb0142 << 64 | 0x62b821756295c58d;
    const hl_digest prime = (hl_digest)1 << 88 | 0x13b;
    digest ^= basis;
    for (size_t i = 0; i < size; i++) digest = (digest ^ ((const uint8_t *)data)[i]) * prime;
    return digest;
}

static bool entry_path(hl_digest key, char path[PATH_MAX]) {
    static const char *const places[][2] = {
        {"HIPLET_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/hiplet"}, {"HOME", "/.cache/hiplet"}};
    for (int i = 0; i < HL_COUNT(places); i++) {
        const char *folder = getenv(places[i][0]);
        if (folder && *folder)
            return snprintf(path, PATH_MAX, "%s%s/%016" PRIx64 "%016" PRIx64, folder, places[i][1],
                            (uint64_t)(key >> 64), (uint64_t)key) < PATH_MAX;
    }
    return false;
}

void hl_cache_locate(hl_digest key, hl_cache_entry *entry) {
    entry->key = key;
    if (!entry_path(key, entry->path)) *entry->path = '\0';
}

static hl_digest checksum(hl_digest key, const hl_binary *binary) {
    return hl_digest_of(hl_digest_of(key, binary->code.data, binary->code.size),
                        binary->symbol.data, binary->symbol.size);
}

static bool read_part(FILE *file, uint64_t size, hl_bytes *part) {
    enum { LARGEST = 1 << 28 };
    *part = (hl_bytes){size < LARGEST ? calloc(size + 1, 1) : NULL, size};
    return part->data && fread(part->data, 1, size, file) == size;
}

bool hl_cache_load(const hl_cache_entry *entry, hl_binary *binary) {
    FILE *file = fopen(entry->path, "rbe");
    if (!file) return false;
    header head;
    const bool whole = fread(&head, sizeof head, 1, file) == 1 &&
                       read_part(file, head.code_bytes, &binary->code) &&
                       read_part(file, head.symbol_bytes, &binary->symbol) &&
                       head.checksum == checksum(entry->key, binary);
    fclose(file);
    if (!whole) hl_binary_free(binary);
    return whole;
}

static void make_parents(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
}

void hl_cache_store(const hl_cache_entry *entry, const hl_binary *binary) {
    char draft[PATH_MAX + 8];
    if (!*entry->path) return;
    snprintf(draft, sizeof draft, "%s.XXXXXX", entry->path);
    make_parents(draft);
    const int file = mkstemp(draft);
    if (file < 0) return;
    const header head = {checksum(entry->key, binary), binary->code.size, binary->symbol.size};
    const struct iovec parts[] = {{(void *)&head, sizeof head},
                                  {binary->code.data, binary->code.size},
                                  {binary->symbol.data, binary->symbol.size}};
    const bool whole = writev(file, parts, HL_COUNT(parts)) ==
                       (ssize_t)(sizeof head + head.code_bytes + head.symbol_bytes);
    if (close(file) || !whole || rename(draft, entry->path)) unlink(draft);
}
