/* From source to code for a target, by way of the disk cache. */
#ifndef HL_CORE_COMPILE_H
#define HL_CORE_COMPILE_H

#include <hiplet/kernel.h>

#include <limits.h>

#include "platform/platform.h"

typedef struct hl_source {
    const char *text;
    /* Null unless the text is a user's module. Then the names whose symbols are wanted, one on each
     * line: `step<float>` for a kernel, and `&weights` for a variable. */
    const char *kernel;
    bool fma;
    bool if_cached;      /* give no code rather than compile */
    const char *only;    /* the one HL_KERNEL to compile, or null for all */
    bool fits_any_block; /* use no more registers than the largest block allows, as AMD's do anyway
                          */
} hl_source;

/* The kernels and headers that the library carries as text. The list ends with nulls. */
typedef struct hl_embedded_file {
    const char *name, *text;
} hl_embedded_file;

extern const hl_embedded_file hl_embedded_files[];

const char *hl_embedded(const char *name);
bool hl_is_embedded(const char *text);

/* `source` as one text, with the embedded headers that it needs laid in front of it. */
hiplet_status hl_flatten(const char *source, hl_bytes *flat);

/* The binary must be freed after a failure too. */
hiplet_status hl_compile(const char *target, const hl_source *, hl_binary *);

/* Compiles, and with `path` writes the code there. */
hiplet_status hl_compile_to_file(const char *target, const hl_source *, const char *path);

typedef __uint128_t hl_digest;

/* Continues `digest`, which starts at 0. */
hl_digest hl_digest_of(hl_digest digest, const void *data, size_t size);

/* The folder is chosen once, since the environment may change during a compilation. */
typedef struct hl_cache_entry {
    hl_digest key;
    char path[PATH_MAX]; /* empty if there is no cache */
} hl_cache_entry;

/* None fails: a cache that can't be read or written only costs time. */
void hl_cache_locate(hl_digest key, hl_cache_entry *);
bool hl_cache_load(const hl_cache_entry *, hl_binary *);
void hl_cache_store(const hl_cache_entry *, const hl_binary *);

#endif
