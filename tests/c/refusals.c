/* The linker sends the library's requests for memory and threads here, with --wrap. */
#include "trial.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>

static _Thread_local int countdown;
static _Thread_local bool refused;

void refuse_allocation(int nth) {
    countdown = nth;
    refused = false;
}

bool allocation_was_refused(void) { return refused; }

static bool refuse(void) {
    if (!countdown || --countdown) return false;
    errno = ENOMEM;
    return refused = true;
}

#define WRAP(Result, name, refusal, parameters, arguments) \
    Result __real_##name parameters; \
    Result __wrap_##name parameters { return refuse() ? refusal : __real_##name arguments; }

WRAP(void *, malloc, NULL, (size_t n), (n))
WRAP(void *, calloc, NULL, (size_t n, size_t size), (n, size))
WRAP(void *, realloc, NULL, (void *old, size_t n), (old, n))
WRAP(void *, aligned_alloc, NULL, (size_t alignment, size_t n), (alignment, n))
WRAP(int, posix_memalign, ENOMEM, (void **to, size_t alignment, size_t n), (to, alignment, n))
WRAP(char *, strdup, NULL, (const char *text), (text))
WRAP(FILE *, open_memstream, NULL, (char **text, size_t *n), (text, n))
WRAP(void *, mmap, MAP_FAILED, (void *at, size_t n, int access, int flags, int file, off_t offset),
     (at, n, access, flags, file, offset))
WRAP(int, pthread_create, EAGAIN,
     (pthread_t * id, const pthread_attr_t *how, void *(*main)(void *), void *argument),
     (id, how, main, argument))

int __wrap_asprintf(char **text, const char *format, ...) {
    if (refuse()) {
        *text = (char *)format; /* glibc leaves it undefined */
        return -1;
    }
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(text, format, arguments);
    va_end(arguments);
    return length;
}
