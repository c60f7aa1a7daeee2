#include "fs/threads.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Waking a core that has gone to sleep costs as much as a small call, so each side first polls for
 * the other. This covers the Python between two calls. */
static const double POLLING_SECONDS = 500e-6;

struct hl_thread {
    hl_thread *next; /* among the idle */
    pthread_cond_t changed;
    void (*_Atomic work)(void *); /* null once it has returned */
    void *argument;
    double lingering_seconds;
    bool is_held, is_leaving;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for all but `work` */
static hl_thread *idle;

struct timespec hl_from_now(double seconds) {
    struct timespec when;
    clock_gettime(CLOCK_REALTIME, &when);
    when.tv_nsec += (long)(seconds * 1e9);
    when.tv_sec += when.tv_nsec / 1000000000;
    when.tv_nsec %= 1000000000;
    return when;
}

static void forget_threads(void) {
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    idle = NULL;
}

static void watch_for_forks(void) { pthread_atfork(NULL, NULL, forget_threads); }

/* Whether the thread soon has work, or soon has none. */
static bool poll_until(const hl_thread *self, bool has_work) {
    for (const double began = hl_seconds(); (self->work != NULL) != has_work; sched_yield())
        if (hl_seconds() - began > POLLING_SECONDS) return false;
    return true;
}

/* With the lock held, so that nobody gives it work meanwhile. */
static void leave(hl_thread *self) {
    self->is_leaving = true;
    while (self->is_held) pthread_cond_wait(&self->changed, &lock);
    hl_thread **link = &idle;
    while (*link && *link != self) link = &(*link)->next;
    if (*link) *link = self->next;
}

/* Ends one piece of work. False if no other comes in time. */
static bool wait_for_work(hl_thread *self) {
    const double seconds = self->lingering_seconds;
    self->work = NULL;
    if (seconds > 0 && poll_until(self, true)) return true;
    const struct timespec until = hl_from_now(seconds);
    pthread_mutex_lock(&lock);
    pthread_cond_broadcast(&self->changed);
    while (!self->work && pthread_cond_timedwait(&self->changed, &lock, &until) != ETIMEDOUT) {}
    const bool has_work = self->work;
    if (!has_work) leave(self);
    pthread_mutex_unlock(&lock);
    return has_work;
}

static void *run(void *argument) {
    hl_thread *self = argument;
    do self->work(self->argument);
    while (wait_for_work(self));
    free(self);
    return NULL;
}

static hl_thread *create(hl_thread wanted) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_forks);
    hl_thread *self = malloc(sizeof *self);
    if (!self) return NULL;
    *self = wanted;
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, self)) {
        free(self);
        return NULL;
    }
    pthread_detach(thread);
    return self;
}

hl_thread *hl_thread_start(void (*work)(void *), void *argument, double lingering_seconds) {
    pthread_mutex_lock(&lock);
    hl_thread *self = lingering_seconds > 0 ? idle : NULL;
    if (self) {
        idle = self->next;
        self->argument = argument, self->lingering_seconds = lingering_seconds;
        self->is_held = true;
        self->work = work;
    }
    pthread_mutex_unlock(&lock);
    if (!self)
        return create(
            (hl_thread){NULL, PTHREAD_COND_INITIALIZER, work, argument, lingering_seconds, true});
    pthread_cond_broadcast(&self->changed);
    return self;
}

bool hl_thread_has_finished(hl_thread *self, double seconds) {
    if (poll_until(self, false)) return true;
    const struct timespec until = hl_from_now(seconds);
    pthread_mutex_lock(&lock);
    while (self->work && pthread_cond_timedwait(&self->changed, &lock, &until) != ETIMEDOUT) {}
    const bool has_finished = !self->work;
    pthread_mutex_unlock(&lock);
    return has_finished;
}

void hl_thread_release(hl_thread *self) {
    pthread_mutex_lock(&lock);
    self->is_held = false;
    if (self->is_leaving) {
        pthread_cond_broadcast(&self->changed);
    } else if (!self->work && self->lingering_seconds > 0) {
        self->next = idle;
        idle = self;
    }
    pthread_mutex_unlock(&lock);
}
