/* Threads that poll the ports, as many as the load needs, and one that holds them to their
 * deadline. None of them calls the GPU runtime, which could wait for the kernel that waits for
 * them. */
#include "fs/batch.h"

#include <errno.h>
#include <math.h>
#include <sched.h>
#include <signal.h>

#include "fs/threads.h"

/* These depend on the host, not on the chip. The ports pin 9 MiB at most. */
enum {
    MOST_PORTS = 256,
    MOST_WORKERS = 32,
    SPARED_CORES = 2,
    IDLE_POLLS_PER_YIELD = 1024,
    MOST_NEIGHBOURS = 8 /* the waves of a usual block, which take ports in a row */
};

/* A worker that is busy a third of the time seldom keeps a wave waiting. Workers join as soon as
 * the load needs them, and leave once it has not for a while. */
static const double WORKERS_PER_LOAD = 3, MEASURING_SECONDS = 250e-6, LINGERING_SECONDS = 5e-3;

/* A worker that has had no request for a while naps, for a share of that time. So a kernel that
 * computes between its requests is slowed by no more than about that share. */
static const double SPINNING_SECONDS = 500e-6, NAP_SHARE = 0.125, LONGEST_NAP_SECONDS = 1e-3;

/* A table's threads wait for this long after a call, in case another follows. */
static const double REUSE_SECONDS = 0.02;

static const double TICK_SECONDS = 0.01, EXITING_SECONDS = 1;

typedef struct worker {
    _Alignas(HL_LINE_BYTES) hl_meter meter;
    hl_server *server;
    hl_thread *thread;
} worker;

struct hl_server { /* NOLINT(*.Padding): what threads write is kept off the lines that they poll */
    hl_session session;
    worker workers[MOST_WORKERS];
    struct {
        _Alignas(HL_LINE_BYTES) _Atomic hl_u32 sequence; /* of the last batch that was taken up */
    } taken[MOST_PORTS];

    hiplet_context *context; /* its owner's, unless the server has outlived the launch */
    hl_block *memory;
    hl_port *ports;
    _Atomic hl_u32 *cancel;
    int port_count, worker_count, started;
    atomic_int on_duty; /* the first so many workers share the ports, and the rest sleep */
    bool is_queued, has_outlived;

    _Alignas(HL_LINE_BYTES) atomic_int references; /* a stalled worker may outlive the launch */
    hl_thread *watchdog;
    pthread_mutex_t lock;
    pthread_cond_t changed;            /* `on_duty` has risen, or the session is stopping */
    double measured_at, busy_seconds;  /* of all the workers, at that time */
    double lingering_since, most_load; /* since then */
};

static void nap(hl_server *self, double seconds) {
    const struct timespec until = hl_from_now(seconds);
    pthread_mutex_lock(&self->lock);
    if (!self->session.stopping) pthread_cond_timedwait(&self->changed, &self->lock, &until);
    pthread_mutex_unlock(&self->lock);
}

static void stop_serving(hl_server *self) {
    pthread_mutex_lock(&self->lock);
    self->session.stopping = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

/* ---- Exiting ----
 * Nothing need ever wait for a queued call, so its server may still be polling when the process
 * exits. It must stop first: the GPU runtime's exit handlers, which were registered earlier and so
 * run later, may free the ports or wait for the kernel. */

static atomic_bool is_exiting;
static atomic_int queued_threads;
static int exit_generation;

static void stop_queued_servers(void) {
    const double began = hl_seconds();
    is_exiting = true;
    while (queued_threads && hl_fork_generation() == exit_generation &&
           hl_seconds() - began < EXITING_SECONDS)
        sched_yield();
}

static void watch_for_exit(void) {
    exit_generation = hl_fork_generation();
    atexit(stop_queued_servers);
}

static bool start_thread(hl_server *self, hl_thread **thread, void (*main)(void *),
                         void *argument) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (self->is_queued) pthread_once(&once, watch_for_exit);
    const double lingering_seconds = self->session.service.table ? REUSE_SECONDS : 0;
    if (!(*thread = hl_thread_start(main, argument, lingering_seconds))) return false;
    queued_threads += self->is_queued;
    return true;
}

static void release(hl_server *self) {
    if (--self->references) return;
    hl_mapping *table = self->session.service.table;
    hl_files_destroy(self->session.files);
    if (table) hl_unguard(&table->region);
    hl_unmap(table);
    hl_pool_give(self->context, &self->memory, NULL);
    if (self->has_outlived) hiplet_context_destroy(self->context);
    free(self);
}

/* ---- How many workers are on duty ---- */

/* How many have been busy since the last time, on average. Waiting for the disk counts. */
static double measure_load(hl_server *self, double now) {
    double busy_seconds = 0;
    for (int i = 0; i < self->worker_count; i++) {
        const hl_meter *meter = &self->workers[i].meter;
        const double before = meter->busy_seconds, since = meter->busy_since;
        busy_seconds += before + (since != 0 ? fmax(now - since, 0) : 0);
    }
    const double load = (busy_seconds - self->busy_seconds) / (now - self->measured_at);
    self->measured_at = now;
    self->busy_seconds = busy_seconds;
    return load;
}

static void adjust_workers(hl_server *self) {
    pthread_mutex_lock(&self->lock);
    const double now = hl_seconds();
    if (now - self->measured_at >= MEASURING_SECONDS) {
        self->most_load = fmax(self->most_load, measure_load(self, now));
        const int needed =
            (int)fmin(fmax(ceil(self->most_load * WORKERS_PER_LOAD), 1), self->worker_count);
        if (needed > self->on_duty) pthread_cond_broadcast(&self->changed);
        if (needed >= self->on_duty || now - self->lingering_since > LINGERING_SECONDS) {
            if (needed != self->on_duty) self->on_duty = needed;
            self->lingering_since = now;
            self->most_load = 0;
        }
    }
    pthread_mutex_unlock(&self->lock);
}

/* ---- Workers ---- */

typedef struct share {
    int on_duty, count; /* the workers that the ports were dealt among, and this one's ports */
    int ports[MOST_PORTS];
} share;

/* Sleeps until the worker is on duty. Where kernels may write, neighbouring ports stay together as
 * far as even shares allow, so that a block's writes can be joined. */
static void take_share(hl_server *self, int index, share *own) {
    if (index >= (own->on_duty = self->on_duty)) {
        pthread_mutex_lock(&self->lock);
        while (index >= (own->on_duty = self->on_duty) && !self->session.stopping)
            pthread_cond_wait(&self->changed, &self->lock);
        pthread_mutex_unlock(&self->lock);
    }
    const int64_t neighbours =
        self->session.service.writable
            ? hl_max(hl_min(self->port_count / (4 * own->on_duty), MOST_NEIGHBOURS), 1)
            : 1;
    own->count = 0;
    for (int i = 0; i < self->port_count; i++)
        if (i / neighbours % own->on_duty == index) own->ports[own->count++] = i;
}

/* While shares change, two workers may see one batch, and only the first to claim it answers. The
 * wave posts no other until it has all its replies. */
static bool serve(hl_server *self, hl_responder *responder, int number) {
    hl_port *port = &self->ports[number];
    hl_u32 last = self->taken[number].sequence;
    const hl_u32 sequence = last + 1;
    const uint64_t tag = sequence % 255 + 1;
    uint64_t words[HL_PORT_SLOTS];
    int count = 1;
    for (int slot = 0; slot < count; slot++) {
        words[slot] = __atomic_load_n(&port->requests[slot], __ATOMIC_ACQUIRE);
        if (words[slot] >> HL_TAG_SHIFT != tag) return false;
        count = (int)(words[0] >> HL_COUNT_SHIFT & 63) + 1;
    }
    if (!atomic_compare_exchange_strong(&self->taken[number].sequence, &last, sequence))
        return false;
    hl_answer_batch(responder, port, sequence, words, count);
    return true;
}

/* Whether any of the ports had requests. */
static bool sweep(hl_server *self, hl_responder *responder, const share *own) {
    bool served = false;
    for (int i = 0; i < own->count; i++) {
        for (int line = 0; line < 4 && i + 1 < own->count; line++)
            __builtin_prefetch(&self->ports[own->ports[i + 1]].requests[line * HL_LINE_BYTES / 8]);
        served |= serve(self, responder, own->ports[i]);
    }
    hl_finish_writes(responder);
    return served;
}

/* Returns whether it napped. */
static bool rest(hl_server *self, double idle_seconds) {
    if (idle_seconds < SPINNING_SECONDS) {
        sched_yield();
        return false;
    }
    nap(self, fmin(idle_seconds * NAP_SHARE, LONGEST_NAP_SECONDS));
    return true;
}

/* A fault in a mapping would end the process if the thread had inherited a mask that blocks it. */
static void unblock_bus_errors(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGBUS);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}

/* The first worker is always on duty, and adjusts the number of the others. */
static void work(void *argument) {
    worker *self = argument;
    hl_server *server = self->server;
    const int index = (int)(self - server->workers);
    const bool shares_cores = hl_is_host(server->context); /* with the kernel itself */
    hl_responder responder;
    responder.session = &server->session, responder.meter = &self->meter;
    responder.cold = false, responder.write_count = 0;
    share own = {0};
    hl_forbid_calls(true);
    unblock_bus_errors();

    double now = responder.finished = hl_seconds(), adjusted = now;
    for (int idle_polls = 0; !server->session.stopping;) {
        if (own.on_duty != server->on_duty) {
            take_share(server, index, &own);
            responder.finished = hl_seconds();
        }
        if (sweep(server, &responder, &own)) {
            now = responder.finished;
            idle_polls = 0;
        } else if (shares_cores || (idle_polls += own.count) >= IDLE_POLLS_PER_YIELD) {
            now = hl_seconds();
            idle_polls = rest(server, now - responder.finished) ? IDLE_POLLS_PER_YIELD : 0;
        }
        if (index || server->worker_count == 1 || now - adjusted < MEASURING_SECONDS) continue;
        adjust_workers(server);
        adjusted = now;
    }
    queued_threads -= server->is_queued;
    release(server);
}

/* ---- The watchdog ---- */

static bool is_stalled(const worker *one) {
    const double since = one->meter.busy_since;
    return since != 0 && hl_seconds() - since > one->server->session.service.timeout;
}

/* It also calls in more workers while the first is held up. */
static void watch(void *argument) {
    hl_server *self = argument;
    while (!self->session.stopping) {
        bool stalled = false;
        for (int i = 0; i < self->started; i++) stalled |= is_stalled(&self->workers[i]);
        const bool cancelled = self->context->mailbox->cancel || (self->is_queued && is_exiting);
        if (stalled)
            hl_session_fail(&self->session, HIPLET_ERROR_TIMEOUT, ETIMEDOUT, "get an answer from",
                            "the host within the timeout");
        if (cancelled)
            hl_session_fail(&self->session, HIPLET_ERROR_CANCELLED, ECANCELED, "finish",
                            "its requests");
        if (stalled || cancelled) stop_serving(self);
        adjust_workers(self);
        nap(self, TICK_SECONDS);
    }
    *self->cancel = 1;
    queued_threads -= self->is_queued;
}

/* ---- Starting and stopping ---- */

/* The host may write to the ports at once, since no queued call gives pinned memory back. */
static hiplet_status open_ports(hl_call *call, hl_server *self, hiplet_file_system_handle *handle) {
    const int64_t count = self->port_count;
    self->ports = hl_hold_bytes(call, &self->memory, HL_MAPPED_MEMORY,
                                count * (int64_t)sizeof(hl_port) + HL_LINE_BYTES);
    hl_u64 *locks = hl_hold(call, &self->memory, hl_u64, count + 1);
    hl_fill(call, locks, 0, (count + 1) * (int64_t)sizeof *locks);
    HL_TRY(hl_is_queued(call) ? call->status : hl_wait(call));
    for (int i = 0; i < count; i++) memset(&self->ports[i], 0, offsetof(hl_port, commands));
    self->cancel = (_Atomic hl_u32 *)(self->ports + count);
    *self->cancel = 0;
    *handle = (hiplet_file_system_handle){HIPLET_HANDLE_LAYOUT, (hl_u32)count, self->ports, locks,
                                          (const hl_u32 *)self->cancel};
    return HIPLET_OK;
}

static hiplet_status start_threads(hl_server *self) {
    const hl_service *service = &self->session.service;
    if (service->root >= 0 &&
        !(self->session.files = hl_files_create(service->root, service->writable, service->inodes)))
        return HL_NO_MEMORY();
    self->measured_at = self->lingering_since = hl_seconds();
    for (; self->started < self->worker_count; self->started++) {
        worker *one = &self->workers[self->started];
        one->server = self;
        self->references++;
        if (start_thread(self, &one->thread, work, one)) continue;
        self->references--;
        break;
    }
    if (self->started < self->worker_count || !start_thread(self, &self->watchdog, watch, self))
        return HL_FAIL(OUT_OF_MEMORY, "the system would not start the server's threads");
    return HIPLET_OK;
}

static hiplet_status failure_of(hl_session *session) {
    pthread_mutex_lock(&session->lock);
    const hiplet_status failure = session->failure;
    pthread_mutex_unlock(&session->lock);
    return failure;
}

static void dismiss_workers(hl_server *self, hiplet_fs_stats *stats) {
    for (worker *one = self->workers; one < self->workers + self->started; one++) {
        bool has_finished;
        do has_finished = hl_thread_has_finished(one->thread, TICK_SECONDS);
        while (!has_finished && !is_stalled(one) &&
               failure_of(&self->session) != HIPLET_ERROR_CANCELLED);
        hl_thread_release(one->thread);
        self->has_outlived |= !has_finished;
        stats->requests += one->meter.requests;
        stats->bytes += one->meter.bytes;
    }
    if (self->has_outlived) hl_retain(self->context);
}

hiplet_status hl_server_start(hl_call *call, const hl_service *service, int64_t threads,
                              hl_server **started, hiplet_file_system_handle *handle) {
    hl_server *self = aligned_alloc(HL_LINE_BYTES, sizeof *self);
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
    const int workers = (int)hl_min(
        hl_min(hl_max(hl_is_host(call->context) ? cores / 2 : cores - SPARED_CORES, 1), ports),
        MOST_WORKERS);
    *self = (hl_server){{*service, .lock = PTHREAD_MUTEX_INITIALIZER},
                        .context = call->context,
                        .port_count = ports,
                        .worker_count = workers,
                        .on_duty = workers,
                        .is_queued = hl_is_queued(call),
                        .references = 1,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .changed = PTHREAD_COND_INITIALIZER};
    if (service->table) service->table->references++;

    hiplet_status status = open_ports(call, self, handle);
    if (!status) status = start_threads(self);
    if (status) {
        stop_serving(self);
        dismiss_workers(self, &(hiplet_fs_stats){0});
        release(self);
    }
    *started = status ? NULL : self;
    return status;
}

bool hl_server_has_failed(hl_server *self) { return failure_of(&self->session); }

hiplet_status hl_server_stop(hl_server *self, hiplet_fs_stats *stats) {
    hl_session *session = &self->session;
    stop_serving(self);
    while (!hl_thread_has_finished(self->watchdog, TICK_SECONDS)) {}
    hl_thread_release(self->watchdog);
    dismiss_workers(self, stats);

    pthread_mutex_lock(&session->lock);
    const hiplet_status failure = session->failure;
    if (failure) hl_set_error(session->failure_errno, "%s", session->message);
    pthread_mutex_unlock(&session->lock);
    release(self);
    return failure;
}
