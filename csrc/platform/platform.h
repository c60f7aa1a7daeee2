/* All that the core asks of a kind of device, and of a compiler. */
#ifndef HL_PLATFORM_H
#define HL_PLATFORM_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/status.h"
#include "platform/chip.h"

typedef enum hl_memory {
    HL_DEVICE_MEMORY,
    HL_MAPPED_MEMORY /* host memory that kernels reach at the same address, coherently */
} hl_memory;

typedef enum hl_direction { HL_TO_DEVICE, HL_TO_HOST, HL_ON_DEVICE } hl_direction;

/* Host memory that corresponds to the bytes from `at` on of some device memory. */
typedef struct hl_span {
    char *memory;
    size_t at, bytes;
} hl_span;

/* They lie end to end there, from its start. */
typedef struct hl_spans {
    const hl_span *first;
    int64_t count;
} hl_spans;

static inline size_t hl_span_bytes(hl_spans spans) {
    return spans.count ? spans.first[spans.count - 1].at + spans.first[spans.count - 1].bytes : 0;
}

enum { HL_MAX_BLOCK_THREADS = 1024 };

typedef struct hl_shape {
    uint32_t grid[3], block[3];
    uint32_t shared_bytes;
    /* Non-zero if the kernel calls follow_previous_launch() before it touches memory. It may then
     * start while the launch before it is still running. */
    uint32_t overlaps;
    /* Non-zero if the blocks wait for each other. The launch fails unless they can all run at once.
     */
    uint32_t cooperates;
} hl_shape;

/* A launch of a kernel that has one argument. */
typedef struct hl_node {
    void *function;
    hl_shape shape;
    void *argument;
} hl_node;

/* Asked now and then while the host works or waits. True means stop. */
typedef struct hl_interrupt {
    bool (*asked)(void *user, double fraction_of_launch);
    void *user;
} hl_interrupt;

typedef struct hl_bytes {
    char *data; /* from malloc, with a zero after the end */
    size_t size;
} hl_bytes;

/* The most threads that a kernel's block can have, and its static shared memory. */
typedef struct hl_function_limits {
    int threads, shared_bytes;
} hl_function_limits;

typedef struct hl_variable_span {
    void *address;
    size_t bytes;
} hl_variable_span;

typedef struct hl_platform hl_platform;

/* A platform's own struct begins with this one. */
typedef struct hl_device {
    const hl_platform *platform;
    hiplet_device_info info;
    hl_chip chip;
    void *stream; /* during a call, that call's */
    int host_threads;
    int shared_bytes; /* the most that a block can have */
    bool serial;      /* built-in kernels get one thread a block */
    bool cooperates;  /* it can launch a shape that does */
} hl_device;

/* What a platform has whose work runs behind the host's back. The device must be current. */
typedef struct hl_streams {
    /* Records an event at the end of a stream. Creates the event if it is null. */
    hiplet_status (*mark)(hl_device *, void *stream, void **event);
    hiplet_status (*await)(hl_device *, void *stream, void *event);
    bool (*has_happened)(hl_device *, void *event);
    bool (*is_idle)(hl_device *, void *stream);
    void (*destroy_event)(hl_device *, void *event);

    /* Zero unless the stream is being captured in a graph. No two captures have one number. */
    hiplet_status (*capture_of)(hl_device *, void *stream, uint64_t *id);

    /* Between these, the thread may allocate memory and load code in spite of a capture. */
    int (*relax_capture)(hl_device *);
    void (*restore_capture)(hl_device *, int mode);

    /* Has `ended` called, on any thread, once the graph that the stream is being captured in can no
     * longer run. False if the runtime can't tell. */
    bool (*watch_graph)(hl_device *, void *stream, void (*ended)(void *), void *user);
} hl_streams;

struct hl_platform {
    const char *name;
    hiplet_status (*count)(int *count, bool *present);
    hiplet_status (*describe)(int index, hiplet_device_info *info);
    hiplet_status (*open)(int index, const hiplet_context_options *options, hl_device **device);
    void (*close)(hl_device *);

    /* The rest are called between these two, which put the thread's current device back. */
    hiplet_status (*enter)(hl_device *, int *previous);
    void (*leave)(hl_device *, int previous);

    hiplet_status (*allocate)(hl_device *, hl_memory, size_t bytes, void **memory);
    void (*release)(hl_device *, hl_memory, void *memory, size_t bytes);
    int64_t (*free_bytes)(hl_device *);

    /* A null `code` asks for the copy of built-in file `name` that is part of the library. */
    hiplet_status (*load)(hl_device *, const char *name, const hl_bytes *code, void **module);
    void (*unload)(hl_device *, void *module);
    hiplet_status (*find)(hl_device *, void *module, const char *name, void **function);
    hiplet_status (*variable)(hl_device *, void *module, const char *symbol, hl_variable_span *);
    hiplet_status (*limits)(hl_device *, void *function, hl_function_limits *);
    int (*resident_blocks)(hl_device *, void *function, int threads, size_t shared_bytes);

    /* Queued on the stream. A copy `aside` instead runs beside the stream, and is waited for. */
    hiplet_status (*copy)(hl_device *, void *to, const void *from, size_t, hl_direction,
                          bool aside);
    hiplet_status (*fill)(hl_device *, void *to, uint8_t byte, size_t bytes);
    hiplet_status (*launch)(hl_device *, void *function, const hl_shape *, void **arguments,
                            const hl_interrupt *);

    hiplet_status (*finish)(hl_device *, const hl_interrupt *); /* the stream's work */
    hiplet_status (*drain)(hl_device *);                        /* everyone's work */

    const hl_streams *streams; /* null where work has finished by the time it is queued */

    /* With the stream idle, copies device memory to `out` and fills it anew from `in`, both at
     * once, and waits. Null where that would be no faster than one after the other. */
    hiplet_status (*swap)(hl_device *, void *memory, hl_spans out, hl_spans in);

    /* A chain of launches as a graph. Null where a graph would be no faster than its launches. */
    hiplet_status (*record)(hl_device *, const hl_node *, int count, void **graph);
    hiplet_status (*replay)(hl_device *, void *graph);
    void (*forget)(void *graph);
};

extern const hl_platform hl_rocm_platform, hl_cuda_platform, hl_cpu_platform;

typedef struct hl_compile_job {
    const char *target, *source;
    const char *kernel;  /* see hl_source */
    const char *include; /* a folder, or null */
    bool fma, if_cached;
    const char *only;    /* see hl_source */
    bool fits_any_block; /* likewise */
} hl_compile_job;

typedef struct hl_binary {
    hl_bytes code, symbol /* one on each line */, log;
} hl_binary;

static inline void hl_binary_free(hl_binary *binary) {
    free(binary->code.data);
    free(binary->symbol.data);
    free(binary->log.data);
    *binary = (hl_binary){0};
}

typedef struct hl_compiler {
    /* Tells this compiler from every other that could give another result. */
    hiplet_status (*identify)(const char *target, char *text, size_t size);
    hiplet_status (*compile)(const hl_compile_job *, hl_binary *);
} hl_compiler;

extern const hl_compiler hl_hiprtc_compiler, hl_nvrtc_compiler, hl_cpu_compiler;

/* Whether the kernels that are part of the library took their Philox from rocRAND. */
extern const bool hl_cpu_uses_rocrand;

/* Goes up by one in the child of a fork. */
int hl_fork_generation(void);

/* The cores that the process's cgroup pays for, rounded up, or INT_MAX. `root` goes before /proc
 * and /sys, and so is usually empty. */
int hl_cpu_quota(const char *root);

hiplet_status hl_read_file(const char *path, hl_bytes *bytes);
hiplet_status hl_write_file(const char *path, const void *data, size_t size);

/* Closes a stream from open_memstream, whose writer ended with `status`. */
hiplet_status hl_close_text(FILE *, hiplet_status status);

static inline int hl_line_length(const char *line) { return (int)strcspn(line, "\n"); }
static inline const char *hl_next_line(const char *line) {
    line += hl_line_length(line);
    return *line ? line + 1 : line;
}

#endif
