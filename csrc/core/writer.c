#include "core/writer.h"

static void *run(void *argument) {
    hl_writer *writer = argument;
    hl_device *device = writer->device;
    int previous;
    writer->status = device->platform->enter(device, &previous);
    if (!writer->status) {
        writer->status = device->platform->copy(device, hl_data(&writer->to), writer->from,
                                                (size_t)hl_bytes_of(&writer->to), HL_TO_HOST, true);
        device->platform->leave(device, previous);
    }
    snprintf(writer->message, sizeof writer->message, "%s", hiplet_last_error());
    return NULL;
}

hiplet_status hl_start_writing(hl_call *call, hl_writer *writer, const void *from,
                               const hiplet_view *to) {
    hl_wait(call);
    HL_TRY(hl_finish_writing(call, writer));
    *writer = (hl_writer){call->device, from, *to};
    if (!hl_is_host(call->context) && hl_is_dense(to) &&
        !pthread_create(&writer->thread, NULL, run, writer))
        return HIPLET_OK;
    writer->device = NULL;
    hl_write_view(call, from, to, false);
    return hl_wait(call);
}

hiplet_status hl_finish_writing(hl_call *call, hl_writer *writer) {
    if (!writer->device) return call->status;
    pthread_join(writer->thread, NULL);
    writer->device = NULL;
    if (writer->status && !call->status) hl_set_error(0, "%s", writer->message);
    return hl_note(call, writer->status);
}
