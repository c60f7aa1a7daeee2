#include "core/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

/* Long enough for a compiler's first few errors. */
static _Thread_local char message[8192];
static _Thread_local int message_errno;

void hl_set_error(int error_number, const char *format, ...) {
    char text[sizeof message]; /* an argument may be the previous message */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(message, text, strlen(text) + 1);
    message_errno = error_number;
}

const char *hiplet_last_error(void) { return message; }
int hiplet_last_errno(void) { return message_errno; }
const char *hiplet_version(void) { return HL_VERSION; }

hiplet_status hl_take_options(void *defaults, size_t size, const void *given) {
    if (!given) return HIPLET_OK;
    const size_t their_size = *(const size_t *)given;
    HL_CHECK(their_size >= sizeof(size_t) && their_size <= size,
             "options.size is %zu, but this release knows %zu: fill options with its defaults "
             "function",
             their_size, size);
    memcpy(defaults, given, their_size);
    return HIPLET_OK;
}

void hl_give_struct(void *to, size_t their_size, const void *from, size_t size) {
    if (!to) return;
    memset(to, 0, their_size);
    memcpy(to, from, their_size < size ? their_size : size);
}

void hl_give_defaults(void *to, size_t their_size, const void *from, size_t size) {
    hl_give_struct(to, their_size, from, size);
    if (to && their_size >= sizeof(size_t)) *(size_t *)to = their_size;
}

double hl_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
