#include "fs/guard.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static hl_region *_Atomic guarded[256];
static int guards;
static atomic_int handlers; /* that are looking through the chains now */
static uintptr_t page_bytes;
static struct sigaction previous;

static hl_region *region_of(const char *page) {
    for (int i = 0; i < HL_COUNT(guarded); i++)
        for (hl_region *one = guarded[i]; one; one = one->next)
            if (page >= one->start && page < one->start + one->length) return one;
    return NULL;
}

/* Zeros go over the rest of the region, so the read is retried and succeeds on any thread. */
static void on_bus_error(int number, siginfo_t *info, void *context) {
    char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % page_bytes;
    handlers++;
    hl_region *one = info->si_code > 0 ? region_of(page) : NULL;
    handlers--;
    if (one) {
        one->damaged = true;
        if (mmap(page, (size_t)(one->start + one->length - page), PROT_READ,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
            return;
    }
    if (previous.sa_flags & SA_SIGINFO) {
        previous.sa_sigaction(number, info, context);
    } else if (previous.sa_handler != SIG_DFL && previous.sa_handler != SIG_IGN) {
        previous.sa_handler(number);
    } else {
        sigaction(number, &previous, NULL);
        raise(number);
    }
}

/* A forked child has none of the threads that were in the handler, or held the lock. */
static void forget_other_threads(void) {
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    handlers = 0;
}
__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, forget_other_threads);
}

/* The handler is there only while it is needed, and so comes before any installed since. */
hiplet_status hl_guard(hl_region *chain) {
    pthread_mutex_lock(&lock);
    int vacant = 0;
    while (vacant < HL_COUNT(guarded) && guarded[vacant]) vacant++;
    if (vacant < HL_COUNT(guarded)) {
        guarded[vacant] = chain;
        page_bytes = (uintptr_t)getpagesize();
        if (!guards++)
            sigaction(SIGBUS,
                      &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
                      &previous);
    }
    pthread_mutex_unlock(&lock);
    HL_CHECK(vacant < HL_COUNT(guarded), "at most %d file arrays can be in use at once",
             HL_COUNT(guarded) / 2);
    return HIPLET_OK;
}

void hl_unguard(hl_region *chain) {
    pthread_mutex_lock(&lock);
    int at = 0;
    while (guarded[at] != chain) at++;
    guarded[at] = NULL;
    while (handlers) sched_yield(); /* the caller may free the chain next */
    struct sigaction current;
    if (!--guards && !sigaction(SIGBUS, NULL, &current) && current.sa_sigaction == on_bus_error)
        sigaction(SIGBUS, &previous, NULL);
    pthread_mutex_unlock(&lock);
}
