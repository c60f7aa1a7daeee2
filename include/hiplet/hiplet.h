/* hiplet's core: statuses, devices, contexts, views and arrays.
 *
 * Conventions for every header:
 * - A fallible function returns a status and, on failure, leaves a message for hiplet_last_error.
 *   Any of them can return INVALID_VALUE, INVALID_TYPE, OUT_OF_MEMORY, COMPILE or DEVICE; each
 *   names the others that it can return.
 * - Pointers and views are borrowed until the function returns, unless it says otherwise.
 * - A call runs after the earlier work of its context's stream, and returns with its result
 *   complete, unless the thread has asked to queue it: see "Queued calls" below. Calls on one
 *   context may come from several threads, and take turns.
 * - An options struct begins with its own size: fill it with its defaults function, then change
 *   what you need. A null pointer means the defaults. Structs only ever grow at their end.
 * - An object keeps its context alive, so they can be destroyed in any order. Destroying null
 *   does nothing. */
#ifndef HIPLET_HIPLET_H
#define HIPLET_HIPLET_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A number is never reused. */
typedef enum hiplet_status {
    HIPLET_OK = 0,
    HIPLET_ERROR_INVALID_VALUE = 1,
    HIPLET_ERROR_INVALID_TYPE = 2,
    HIPLET_ERROR_OUT_OF_MEMORY = 3,
    HIPLET_ERROR_IO = 4,            /* see hiplet_last_errno */
    HIPLET_ERROR_UNAVAILABLE = 5,   /* no such device, runtime or compiler here */
    HIPLET_ERROR_COMPILE = 6,       /* the message holds the compiler's */
    HIPLET_ERROR_DEVICE = 7,        /* the runtime failed, or a kernel faulted */
    HIPLET_ERROR_CANCELLED = 8,     /* by the progress callback */
    HIPLET_ERROR_NOT_CONVERGED = 9, /* the outputs hold the partial result */
    HIPLET_ERROR_TIMEOUT = 10,
    HIPLET_ERROR_CALLBACK = 11, /* a function that a kernel called on the host failed */
    HIPLET_ERROR_INDEX = 12     /* an index in an array is out of range */
} hiplet_status;

const char *hiplet_version(void);

/* The cause of this thread's latest failure. Valid until its next one. */
const char *hiplet_last_error(void);
int hiplet_last_errno(void);

/* Called on the calling thread, about every 50 ms of a long call. `fraction` runs from 0 to 1.
 * Return non-zero to cancel the call. */
typedef int (*hiplet_progress)(void *user, double fraction);

/* Sets the callback for every later call that this thread makes. Null removes it. */
void hiplet_set_progress(hiplet_progress callback, void *user);

/* ---- Views ---- */

enum { HIPLET_MAX_DIMS = 8 };

/* DLPack's numbers. */
enum { HIPLET_HOST = 1, HIPLET_CUDA = 2, HIPLET_ROCM = 10 };
enum {
    HIPLET_INT = 0,
    HIPLET_UINT = 1,
    HIPLET_FLOAT = 2,
    HIPLET_OPAQUE = 3, /* `lanes` bytes that are moved but not interpreted */
    HIPLET_BFLOAT = 4,
    HIPLET_COMPLEX = 5,
    HIPLET_BOOL = 6
};

typedef struct hiplet_location {
    int32_t type; /* HIPLET_HOST, HIPLET_CUDA or HIPLET_ROCM */
    int32_t id;
} hiplet_location;

typedef struct hiplet_dtype {
    uint8_t code;
    uint8_t bits;
    uint16_t lanes;
} hiplet_dtype;

/* DLTensor's fields, with shape and strides held inline. Owns nothing. A view given to a call
 * lies in host memory or on the call's device; what is not dense and on the device is staged. */
typedef struct hiplet_view {
    void *data;
    hiplet_location device;
    int32_t ndim;
    hiplet_dtype dtype;
    int64_t shape[HIPLET_MAX_DIMS];
    int64_t strides[HIPLET_MAX_DIMS]; /* in elements; may be negative, or zero in an input */
    uint64_t byte_offset;
} hiplet_view;

/* `count` consecutive elements in host memory. For device memory, set `device` afterwards. */
hiplet_view hiplet_view_of(const void *data, int code, int bits, int64_t count);

/* Gives a dense view another shape, in row-major order, with as many elements. */
hiplet_status hiplet_view_reshape(hiplet_view *view, int ndim, const int64_t *shape);

/* ---- Devices and contexts ---- */

typedef struct hiplet_device_info {
    char name[16];        /* "rocm:0", "cuda:0", "cpu", "sim32" or "sim64" */
    char description[96]; /* the product's name */
    char target[48];      /* what kernels are compiled for: "gfx90a", "sm_90", "cpu", "sim32" */
    hiplet_location location;
    int32_t wave_size;
    int32_t processors; /* compute units, multiprocessors or host threads */
    int64_t memory_bytes;
} hiplet_device_info;

/* The number of devices of a platform: "rocm", "cuda" or "cpu". UNAVAILABLE says why there are
 * none; `*present` (optional) is then non-zero if the machine has such a GPU all the same. */
hiplet_status hiplet_device_count(const char *platform, int *count, int *present);

/* Adds a folder to those searched for the vendors' libraries, ahead of the system's. */
hiplet_status hiplet_add_runtime_folder(const char *folder);

/* Describes a device by name without opening it. `size` is sizeof *info. UNAVAILABLE. */
hiplet_status hiplet_device_describe(const char *name, hiplet_device_info *info, size_t size);

typedef struct hiplet_context hiplet_context;

typedef struct hiplet_context_options {
    size_t size;
    void *stream;         /* a hipStream_t or CUstream that outlives the context */
    int32_t use_stream;   /* non-zero: a null `stream` is the default stream, not "make one" */
    int32_t threads;      /* host threads; 0: HIPLET_THREADS, or the cores this process may use */
    int64_t pool_bytes;   /* most idle scratch kept for reuse; -1: a quarter of the memory */
    int64_t memory_limit; /* most bytes in use at once, beyond which calls fail; -1: no limit */
} hiplet_context_options;

void hiplet_context_defaults(hiplet_context_options *options, size_t size);

/* `device` is a name. Null means HIPLET_DEVICE or else "auto": the first usable GPU, or "cpu".
 * A named device never falls back. UNAVAILABLE. */
hiplet_status hiplet_context_create(const char *device, const hiplet_context_options *options,
                                    hiplet_context **context);
void hiplet_context_destroy(hiplet_context *context);

/* Waits for the kernels that are compiling in the background. Later ones compile in the call that
 * needs them. A program must call this before it exits, or the compiler may crash, unless it has
 * destroyed all its objects, or its main thread both loaded the library and exits. */
void hiplet_prepare_to_exit(void);

/* Valid as long as the context. Null for a null context. */
const hiplet_device_info *hiplet_context_device(const hiplet_context *context);

/* The stream that the context works on; null on the CPU. */
void *hiplet_context_stream(const hiplet_context *context);

/* Gives the idle scratch memory back to the system. */
hiplet_status hiplet_context_trim(hiplet_context *context);

/* Bytes that the context holds now for arrays, objects and scratch, and the most that it has
 * held since this function was last called. Idle scratch is not counted. */
hiplet_status hiplet_context_memory(hiplet_context *context, int64_t *used, int64_t *peak);

/* ---- Queued calls ----
 *
 * Between hiplet_queue_begin and hiplet_queue_end, a thread's launches, random fills, stencil runs
 * and copies on a GPU return once they are queued, and can be captured in a graph. Any other call
 * runs on the same stream, and waits. docs/queued.md has the details.
 * - Arguments are checked at once. A failure on the device is returned by the context's next call
 *   that waits, whatever its status, with a message that names the queued call.
 * - Host memory is borrowed only until the call returns. The caller's own device memory must last
 *   until the work has run, but hiplet's arrays and objects can be destroyed at once.
 * - A context's calls run in the order in which they were made, whichever streams they are on. */

typedef struct hiplet_queue_options {
    size_t size;
    void *stream;       /* a hipStream_t or CUstream that lasts until hiplet_queue_end */
    int32_t use_stream; /* non-zero: null is the default stream, not each context's own */
    int32_t gpu;        /* the stream's GPU, so that calls on others wait as usual; -1: any */
} hiplet_queue_options;

void hiplet_queue_defaults(hiplet_queue_options *options, size_t size);

/* Pairs of these nest. Neither waits, and the pair has ended even if the second fails. */
hiplet_status hiplet_queue_begin(const hiplet_queue_options *options);
hiplet_status hiplet_queue_end(void);

/* Non-zero if this thread's calls on the context are queued. `stream` (optional) gets the stream
 * that they run on, whether they are or not. */
int hiplet_queue_stream(const hiplet_context *context, void **stream);

/* Waits for the context's queued calls, and for the replays of graphs that have captured any. */
hiplet_status hiplet_context_synchronize(hiplet_context *context);

/* How many calls the context has queued, and how many of those it knows to have finished. It never
 * waits, so the second count lags: each poll asks about the calls before the last poll. Both
 * pointers are optional. */
hiplet_status hiplet_context_poll(hiplet_context *context, int64_t *queued, int64_t *finished);

/* The two halves of DLPack's handshake, neither of which makes the host wait. The first has this
 * thread's next calls on the context run after what `stream` holds now. The second has what is put
 * on `stream` from now on run after the context's queued calls. */
hiplet_status hiplet_context_follow(hiplet_context *context, void *stream);
hiplet_status hiplet_context_precede(hiplet_context *context, void *stream);

/* Before a call on `context` that uses the memory of another context on the same GPU. The call then
 * runs after all that the lender's next call would, and before the lender's later calls. */
hiplet_status hiplet_context_borrow(hiplet_context *context, hiplet_context *lender);

/* ---- Arrays ---- */

/* Dense memory on a context's device. */
typedef struct hiplet_array hiplet_array;

/* The contents are unspecified. */
hiplet_status hiplet_array_create(hiplet_context *context, hiplet_dtype dtype, int ndim,
                                  const int64_t *shape, hiplet_array **array);

/* Never waits for the device, so it is safe in any thread and in callbacks. */
void hiplet_array_destroy(hiplet_array *array);

/* Valid as long as the array. Null for a null array. */
const hiplet_view *hiplet_array_view(const hiplet_array *array);

/* Copies between views of one shape and dtype, which may overlap. */
hiplet_status hiplet_copy(hiplet_context *context, const hiplet_view *from, const hiplet_view *to);

/* to[i] = from[indices[i]], along the first axis. `indices` has any shape and integer type, and a
 * negative one counts from the end. `to` has that shape, followed by a row's. INDEX. */
hiplet_status hiplet_gather(hiplet_context *context, const hiplet_view *from,
                            const hiplet_view *indices, const hiplet_view *to);

/* Makes a DLManagedTensorVersioned, or with `versioned` 0 a DLManagedTensor, that keeps the
 * memory alive until its deleter runs. The memory is reused only after all work that was queued
 * on the device by then. After queued calls, call hiplet_context_precede for the consumer. */
hiplet_status hiplet_array_to_dlpack(hiplet_array *array, int versioned, void **managed);

/* The same for an array that was made as a copy for this consumer alone, which a versioned tensor
 * says with DLPACK_FLAG_BITMASK_IS_COPIED. */
hiplet_status hiplet_array_to_dlpack_as_copy(hiplet_array *array, int versioned, void **managed);

/* Makes a managed tensor that shows `part` of another's memory, and that takes the other over if it
 * succeeds. */
hiplet_status hiplet_dlpack_narrow(void *managed, int versioned, const hiplet_view *part,
                                   void **narrowed);

/* Calls a managed tensor's deleter, for programs that don't include dlpack.h. */
void hiplet_dlpack_delete(void *managed, int versioned);

/* Views a managed tensor without taking it over. `read_only` is optional. */
hiplet_status hiplet_view_from_dlpack(const void *managed, int versioned, hiplet_view *view,
                                      int *read_only);

#ifdef __cplusplus
}
#endif
#endif
