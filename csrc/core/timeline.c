#include "core/timeline.h"

/* hipStreamPerThread and CU_STREAM_PER_THREAD are another stream in each thread. */
static bool is_per_thread(const void *stream) { return (uintptr_t)stream == 2; }

/* Leaves the timeline open if its stream has begun a capture, which would swallow the event. */
static hiplet_status try_to_close(hl_timeline *self, hl_device *device) {
    const hl_streams *streams = device->platform->streams;
    uint64_t capture;
    HL_TRY(streams->capture_of(device, self->stream, &capture));
    if (capture) return HIPLET_OK;
    HL_TRY(streams->mark(device, self->stream, &self->end));
    self->state = HL_TIMELINE_CLOSED;
    return HIPLET_OK;
}

hiplet_status hl_timeline_precede(hl_timeline *self, hl_device *device, void *stream) {
    if (self->state == HL_TIMELINE_SETTLED ||
        (self->state == HL_TIMELINE_OPEN && self->stream == stream))
        return HIPLET_OK;
    if (self->state == HL_TIMELINE_LOST) return device->platform->drain(device);
    if (self->state == HL_TIMELINE_OPEN) HL_TRY(try_to_close(self, device));
    HL_CHECK(self->state == HL_TIMELINE_CLOSED,
             "this call must follow calls that were queued on another stream, which is now being "
             "captured: synchronize %s before the capture begins",
             device->info.name);
    return device->platform->streams->await(device, stream, self->end);
}

static void remember_name(hl_timeline *self, const char *name) {
    for (int i = 0; i < self->name_count; i++)
        if (!strncmp(self->names[i], name, HL_NAME_BYTES - 1)) return;
    if (self->name_count == HL_TIMELINE_NAMES)
        self->has_more_names = true;
    else
        snprintf(self->names[self->name_count++], HL_NAME_BYTES, "%s", name);
}

hiplet_status hl_timeline_extend(hl_timeline *self, hl_device *device, void *stream,
                                 const char *name) {
    self->stream = stream;
    self->state = HL_TIMELINE_OPEN;
    self->queued++;
    if (*name) remember_name(self, name);
    return is_per_thread(stream) ? hl_timeline_close(self, device, stream) : HIPLET_OK;
}

hiplet_status hl_timeline_close(hl_timeline *self, hl_device *device, void *stream) {
    if (self->state != HL_TIMELINE_OPEN || self->stream != stream) return HIPLET_OK;
    const hiplet_status status = try_to_close(self, device);
    if (self->state == HL_TIMELINE_OPEN) self->state = HL_TIMELINE_LOST;
    return status;
}

void hl_timeline_settle(hl_timeline *self) {
    self->state = HL_TIMELINE_SETTLED;
    self->finished = self->checkpointed = self->queued;
    self->name_count = 0;
    self->has_more_names = false;
}

/* One checkpoint is under way at a time. `stream` follows the timeline, and takes the next. */
hiplet_status hl_timeline_poll(hl_timeline *self, hl_device *device, void *stream) {
    const hl_streams *streams = device->platform->streams;
    if (self->finished < self->checkpointed && streams->has_happened(device, self->checkpoint))
        self->finished = self->checkpointed;
    if (self->finished < self->checkpointed || self->finished == self->queued) return HIPLET_OK;
    HL_TRY(hl_timeline_precede(self, device, stream));
    HL_TRY(streams->mark(device, stream, &self->checkpoint));
    self->checkpointed = self->queued;
    return HIPLET_OK;
}

/* A runtime doesn't say which launch has faulted. */
hiplet_status hl_timeline_blame(const hl_timeline *self, hiplet_status status) {
    if (status != HIPLET_ERROR_DEVICE || !self->name_count) return status;
    char list[sizeof self->names + HL_TIMELINE_NAMES * sizeof ", "], *end = list;
    for (int i = 0; i < self->name_count; i++)
        end += sprintf(end, "%s%s", i ? ", " : "", self->names[i]);
    return HL_FAIL(DEVICE, "%s. Queued since the last wait: %s%s", hiplet_last_error(), list,
                   self->has_more_names ? " and more" : "");
}

void hl_timeline_destroy(hl_timeline *self, hl_device *device) {
    if (!device->platform->streams) return;
    if (self->state != HL_TIMELINE_SETTLED) device->platform->drain(device);
    hl_timeline_settle(self);
    device->platform->streams->destroy_event(device, self->end);
    device->platform->streams->destroy_event(device, self->checkpoint);
}
