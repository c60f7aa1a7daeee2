#include "core/exit.h"

#include <hiplet/hiplet.h>

#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_rwlock_t holders = PTHREAD_RWLOCK_INITIALIZER;
static atomic_bool is_exiting;

bool hl_hold_off_exit(void) {
    pthread_rwlock_rdlock(&holders);
    if (!is_exiting) return true;
    hl_allow_exit();
    return false;
}

void hl_allow_exit(void) { pthread_rwlock_unlock(&holders); }

void hiplet_prepare_to_exit(void) {
    is_exiting = true;
    pthread_rwlock_wrlock(&holders);
    pthread_rwlock_unlock(&holders);
}

static void forget_other_threads(void) { holders = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER; }

static void end_main_thread(void *unused) {
    (void)unused;
    hiplet_prepare_to_exit();
}

/* How glibc registers the destructor of a C++ thread_local. `library` is any address in ours. */
/* NOLINTNEXTLINE(*-reserved-identifier) */
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *library);

/* atexit would be too late: NVRTC registers destructors as it compiles, and the latest run first.
 * Those of the exiting thread's own variables run before them all. */
__attribute__((constructor)) static void watch_for_exit(void) {
    pthread_atfork(NULL, NULL, forget_other_threads);
    if (syscall(SYS_gettid) == getpid()) __cxa_thread_atexit_impl(end_main_thread, NULL, &holders);
}
