/* A copy to the host on a thread of its own, while the call goes on to upload and to launch. */
#ifndef HL_CORE_WRITER_H
#define HL_CORE_WRITER_H

#include <pthread.h>

#include "core/stage.h"

/* Starts as zeros. */
typedef struct hl_writer {
    hl_device *device; /* null unless a copy is under way */
    const void *from;
    hiplet_view to;
    pthread_t thread;
    hiplet_status status;
    char message[256];
} hl_writer;

/* Fills a view in host memory from dense device memory. It first waits for the stream's work and
 * the writer's last copy. If the view is strided, or the device is the host, it is written before
 * this returns. */
hiplet_status hl_start_writing(hl_call *, hl_writer *, const void *from, const hiplet_view *to);

/* Must be called before the call ends, after a failure too. */
hiplet_status hl_finish_writing(hl_call *, hl_writer *);

#endif
