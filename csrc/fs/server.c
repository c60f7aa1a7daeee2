/* Threads that poll the ports and answer them, and one that holds them to their deadline.
 * None of them calls the GPU runtime, which could wait for the kernel that waits for them. */
#include "fs/fs.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* These depend on the host, not on the chip, and were tuned on 16 cores. The ports pin 9 MiB at
 * most. */
enum {
    MOST_PORTS = 256,
    MOST_WORKERS = 32,
    SPARED_CORES = 2,
    IDLE_POLLS_PER_YIELD = 256,
    LINE_BYTES = 64,
    ROWS_AHEAD = 4,
    FETCHED_BYTES = 8 * LINE_BYTES
};

/* A batch that took this long went to the disk. The next asks for all its pages at once. */
static const double COLD_SECONDS = 500e-6;
static const long TICK_NANOSECONDS = 10 * 1000 * 1000;

typedef struct worker {
    _Alignas(LINE_BYTES) hl_server *server;
    pthread_t thread;
    _Atomic double busy_since; /* 0 when idle */
    _Atomic int64_t requests, bytes;
    bool cold;
} worker;

struct hl_server {
    worker workers[MOST_WORKERS];
    hl_service service;
    hiplet_context *context;
    hl_block *memory;
    hl_files *files;
    hl_port *ports;
    _Atomic hl_u32 *cancel;
    int port_count, worker_count, started;
    atomic_bool stopping;
    _Alignas(LINE_BYTES) atomic_int references; /* a stalled worker may outlive the launch */

    pthread_t watchdog;
    pthread_mutex_t lock;
    pthread_cond_t stopped;
    hiplet_status failure;
    int failure_errno;
    char message[HL_LEAST_SLOT_BYTES + 128];
};

static void note_failure(hl_server *self, hiplet_status status, int number, const char *doing,
                         const char *what) {
    pthread_mutex_lock(&self->lock);
    if (!self->failure || (status == HIPLET_ERROR_TIMEOUT && self->failure == HIPLET_ERROR_IO)) {
        self->failure = status;
        self->failure_errno = number;
        snprintf(self->message, sizeof self->message, "a kernel could not %s %s: %s", doing, what,
                 strerror(number));
    }
    pthread_mutex_unlock(&self->lock);
}

static const char *row_of(const hl_server *self, const hl_command *command) {
    return command->operation == HL_READ_TABLE && self->service.table
               ? hl_mapping_find(self->service.table, command->offset, command->bytes)
               : NULL;
}

/* Through buffers of our own, which stay good however long the function takes. */
static int64_t call_function(hl_server *self, const hl_command *command, char *data) {
    _Alignas(16) char argument[HIPLET_HOST_CALL_BYTES], result[HIPLET_HOST_CALL_BYTES];
    size_t written = 0;
    if (command->target >= (hl_u32)self->service.function_count) return -ENOSYS;
    if (command->bytes > sizeof argument || (uint64_t)command->offset > sizeof result)
        return -EINVAL;
    memcpy(argument, data, command->bytes);
    const hl_host_function *function = &self->service.functions[command->target];
    const int error = function->call(function->user, argument, command->bytes, result,
                                     (size_t)command->offset, &written);
    if (error || written > (size_t)command->offset) return error > 0 ? -error : -EOVERFLOW;
    memcpy(data, result, written);
    return (int64_t)written;
}

static int64_t obey(worker *self, const hl_command *command, char *data, int room) {
    static const char *const verbs[] = {"use",   "read",    "open",  "close", "read",
                                        "write", "measure", "flush", "call"};
    hl_server *server = self->server;
    char name[HL_LEAST_SLOT_BYTES + 1];
    const char *what = "the file array";
    int64_t outcome = -EINVAL;
    if (command->bytes > room || command->operation > HL_CALL) {
        what = "its port";
    } else if (row_of(server, command)) {
        memcpy(data, row_of(server, command), command->bytes);
        outcome = command->bytes;
    } else if (command->operation == HL_CALL) {
        outcome = call_function(server, command, data);
        snprintf(name, sizeof name, "host function %u", command->target);
        what = name;
    } else if (command->operation == HL_OPEN && server->files) {
        snprintf(name, sizeof name, "%.*s", (int)command->bytes, data);
        outcome = hl_files_open(server->files, what = name, command->target);
    } else if (server->files) {
        outcome = hl_files_act(server->files, command, data);
        if (outcome < 0) what = hl_files_name(server->files, command->target);
    }
    if (outcome < 0)
        note_failure(server,
                     command->operation == HL_CALL ? HIPLET_ERROR_CALLBACK : HIPLET_ERROR_IO,
                     (int)-outcome,
                     verbs[command->operation > HL_CALL ? HL_IDLE : command->operation], what);
    return outcome;
}

/* A core is bound by the misses that it keeps in flight. Touching all of a batch's rows first
 * overlaps their page walks, or on a cold file their reads from the disk. */
static void touch_row(const worker *self, const hl_command *command) {
    const char *row = row_of(self->server, command);
    if (!row) return;
    __builtin_prefetch(row, 0, 2);
    if (!self->cold) return;
    const size_t lead = (uintptr_t)row % (size_t)getpagesize();
    madvise((void *)(row - lead), lead + command->bytes, MADV_WILLNEED);
}

/* The rest of a row, and the slot that it will go to, arrive while earlier rows are copied.
 * GCC drops calls to a function that only prefetches, unless it is inlined first. */
__attribute__((always_inline)) static inline void fetch_row(const hl_server *self,
                                                            const hl_command *command, char *slot) {
    const char *row = command->bytes > sizeof(uint64_t) ? row_of(self, command) : NULL;
    for (int at = 0; row && at < hl_min(command->bytes, FETCHED_BYTES); at += LINE_BYTES) {
        __builtin_prefetch(row + at, 0, 2);
        __builtin_prefetch(slot + at, 1);
    }
}

/* Requests and commands are copied before they are checked: a wild kernel could change them. */
static bool serve(worker *self, hl_port *port, hl_u32 sequence) {
    const hl_server *server = self->server;
    const uint64_t tag = sequence % 255 + 1;
    uint64_t requests[HL_PORT_SLOTS], answers[HL_PORT_SLOTS];
    hl_command commands[HL_PORT_SLOTS];
    int count = 1;
    for (int slot = 0; slot < count; slot++) {
        requests[slot] = __atomic_load_n(&port->requests[slot], __ATOMIC_ACQUIRE);
        if (requests[slot] >> HL_TAG_SHIFT != tag) return false;
        count = (int)(requests[0] >> HL_COUNT_SHIFT & 63) + 1;
    }

    const double began = hl_seconds();
    atomic_store_explicit(&self->busy_since, began, memory_order_relaxed);
    for (int slot = 0; slot < count; slot++) {
        const hl_u16 size = requests[slot] >> HL_SIZE_SHIFT & 15;
        const hl_i64 offset = (hl_i64)(requests[slot] & ((UINT64_C(1) << HL_SIZE_SHIFT) - 1));
        commands[slot] = size ? (hl_command){offset, 0, HL_READ_TABLE, size} : port->commands[slot];
        touch_row(self, &commands[slot]);
    }
    int64_t bytes = 0;
    const int room = HL_SLOT_BYTES(count);
    for (int slot = 0, ahead = 0; slot < count && !server->stopping; slot++) {
        for (; ahead < hl_min(slot + ROWS_AHEAD + 1, count); ahead++)
            fetch_row(server, &commands[ahead], port->payload + (ptrdiff_t)ahead * room);
        const hl_command *command = &commands[slot];
        const bool peek = requests[slot] >> HL_SIZE_SHIFT & 15;
        int64_t outcome = 8;
        answers[slot] = 0;
        if (peek && command->bytes == 8 && row_of(server, command))
            memcpy(&answers[slot], row_of(server, command), 8);
        else if (peek)
            outcome = obey(self, command, (char *)&answers[slot], sizeof *answers);
        else
            answers[slot] =
                (uint64_t)(outcome =
                               obey(self, command, port->payload + (ptrdiff_t)slot * room, room));
        if (command->bytes && command->operation != HL_OPEN) bytes += hl_max(outcome, 0);
        if (command->operation > HL_READ_TABLE) self->busy_since = hl_seconds();
    }
    for (int slot = 0; slot < count && !server->stopping; slot++) {
        __atomic_store_n(&port->replies[slot][0], (uint64_t)sequence << 32 | (hl_u32)answers[slot],
                         __ATOMIC_RELEASE);
        __atomic_store_n(&port->replies[slot][1], (uint64_t)sequence << 32 | answers[slot] >> 32,
                         __ATOMIC_RELEASE);
    }
    self->cold = hl_seconds() - began > COLD_SECONDS;
    atomic_store_explicit(&self->requests, self->requests + count, memory_order_relaxed);
    atomic_store_explicit(&self->bytes, self->bytes + bytes, memory_order_relaxed);
    atomic_store_explicit(&self->busy_since, 0, memory_order_relaxed);
    return true;
}

static void release(hl_server *self) {
    if (--self->references) return;
    hl_files_destroy(self->files);
    if (self->service.table) {
        hl_unguard(&self->service.table->region);
        hl_unmap(self->service.table);
    }
    hl_pool_give(self->context, &self->memory, NULL);
    hiplet_context_destroy(self->context);
    free(self);
}

static void *work(void *argument) {
    worker *self = argument;
    hl_server *server = self->server;
    const int first = (int)(self - server->workers), step = server->worker_count;
    const bool shares_cores = hl_is_host(server->context); /* with the kernel itself */
    hl_u32 served[MOST_PORTS] = {0};
    hl_forbid_calls(true);
    for (unsigned idle = 0; !server->stopping;) {
        const int64_t before = self->requests;
        for (int i = first; i < server->port_count; i += step) {
            if (i + step < server->port_count)
                for (int line = 0; line < 4; line++)
                    __builtin_prefetch(&server->ports[i + step].requests[line * LINE_BYTES / 8]);
            served[i] += serve(self, &server->ports[i], served[i] + 1);
        }
        if (self->requests == before && (shares_cores || ++idle % IDLE_POLLS_PER_YIELD == 0))
            sched_yield();
    }
    release(server);
    return NULL;
}

static struct timespec next_tick(void) {
    struct timespec when;
    clock_gettime(CLOCK_REALTIME, &when);
    when.tv_nsec += TICK_NANOSECONDS;
    when.tv_sec += when.tv_nsec / 1000000000;
    when.tv_nsec %= 1000000000;
    return when;
}

static bool is_stalled(const worker *one) {
    const double since = one->busy_since;
    return since != 0 && hl_seconds() - since > one->server->service.timeout;
}

static void *watch(void *argument) {
    hl_server *self = argument;
    while (!self->stopping) {
        bool stalled = false;
        for (int i = 0; i < self->started; i++) stalled |= is_stalled(&self->workers[i]);
        if (stalled)
            note_failure(self, HIPLET_ERROR_TIMEOUT, ETIMEDOUT, "get an answer from",
                         "the host within the timeout");
        if (self->context->mailbox->cancel)
            note_failure(self, HIPLET_ERROR_CANCELLED, ECANCELED, "finish", "its requests");

        const struct timespec until = next_tick();
        pthread_mutex_lock(&self->lock);
        if (stalled || self->context->mailbox->cancel) self->stopping = true;
        if (!self->stopping) pthread_cond_timedwait(&self->stopped, &self->lock, &until);
        pthread_mutex_unlock(&self->lock);
    }
    *self->cancel = 1;
    return NULL;
}

static hiplet_status open_ports(hl_call *call, hl_server *self, hiplet_file_system_handle *handle) {
    const int64_t count = self->port_count;
    self->ports = hl_hold_bytes(call, &self->memory, HL_MAPPED_MEMORY,
                                count * (int64_t)sizeof(hl_port) + LINE_BYTES);
    hl_u64 *locks = hl_hold(call, &self->memory, hl_u64, count + 1);
    hl_fill(call, locks, 0, (count + 1) * (int64_t)sizeof *locks);
    HL_TRY(hl_wait(call));
    for (int i = 0; i < count; i++) memset(&self->ports[i], 0, offsetof(hl_port, commands));
    self->cancel = (_Atomic hl_u32 *)(self->ports + count);
    *self->cancel = 0;
    *handle = (hiplet_file_system_handle){HIPLET_HANDLE_LAYOUT, (hl_u32)count, self->ports, locks,
                                          (const hl_u32 *)self->cancel};
    if (self->service.root >= 0 &&
        !(self->files = hl_files_create(self->service.root, self->service.writable)))
        return HL_NO_MEMORY();

    for (; self->started < self->worker_count; self->started++) {
        worker *one = &self->workers[self->started];
        one->server = self;
        self->references++;
        if (!pthread_create(&one->thread, NULL, work, one)) continue;
        self->references--;
        break;
    }
    if (self->started < self->worker_count || pthread_create(&self->watchdog, NULL, watch, self))
        return HL_FAIL(OUT_OF_MEMORY, "the system would not start the server's threads");
    return HIPLET_OK;
}

static void dismiss_workers(hl_server *self, hiplet_fs_stats *stats) {
    for (worker *one = self->workers; one < self->workers + self->started; one++) {
        struct timespec until;
        int error;
        do until = next_tick();
        while ((error = pthread_timedjoin_np(one->thread, NULL, &until)) && !is_stalled(one) &&
               self->failure != HIPLET_ERROR_CANCELLED);
        if (error) pthread_detach(one->thread);
        stats->requests += one->requests;
        stats->bytes += one->bytes;
    }
}

hiplet_status hl_server_start(hl_call *call, const hl_service *service, int64_t threads,
                              hl_server **started, hiplet_file_system_handle *handle) {
    hl_server *self = aligned_alloc(LINE_BYTES, sizeof *self);
    if (!self) return HL_NO_MEMORY();
    if (service->table && hl_guard(&service->table->region)) {
        free(self);
        return HIPLET_ERROR_INVALID_VALUE;
    }
    /* A power of two, so that the pool has the same few sizes of pinned memory to offer. */
    const int64_t waves = (hl_max(threads, 1) - 1) / 32 + 1, cores = call->device->host_threads;
    int ports = 2;
    while (ports < hl_min(waves, hl_is_host(call->context) ? 16 * cores : MOST_PORTS) &&
           ports < MOST_PORTS)
        ports *= 2;
    const int64_t workers = hl_min(
        hl_min(hl_max(hl_is_host(call->context) ? cores / 2 : cores - SPARED_CORES, 1), ports),
        MOST_WORKERS);
    *self = (hl_server){.service = *service,
                        hl_retain(call->context),
                        .port_count = ports,
                        .worker_count = (int)workers,
                        .references = 1,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .stopped = PTHREAD_COND_INITIALIZER};
    if (service->table) service->table->references++;

    const hiplet_status status = open_ports(call, self, handle);
    if (status) {
        self->stopping = true;
        dismiss_workers(self, &(hiplet_fs_stats){0});
        release(self);
    }
    *started = status ? NULL : self;
    return status;
}

hiplet_status hl_server_stop(hl_server *self, hiplet_fs_stats *stats) {
    pthread_mutex_lock(&self->lock);
    self->stopping = true;
    pthread_cond_signal(&self->stopped);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->watchdog, NULL);
    dismiss_workers(self, stats);

    pthread_mutex_lock(&self->lock);
    const hiplet_status failure = self->failure;
    if (failure) hl_set_error(self->failure_errno, "%s", self->message);
    pthread_mutex_unlock(&self->lock);
    release(self);
    return failure;
}
