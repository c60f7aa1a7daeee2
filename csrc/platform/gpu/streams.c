/* Events and stream capture, written once for both vendors. */
#include "platform/gpu/vendor.h"

static hiplet_status mark(hl_device *device, void *stream, void **event) {
    const hl_vendor *vendor = hl_vendor_of(device);
    if (!*event) HL_TRY(HL_CALL(vendor, event_create, event, vendor->constant.untimed));
    return HL_CALL(vendor, event_record, *event, stream);
}

static hiplet_status await(hl_device *device, void *stream, void *event) {
    return HL_CALL(hl_vendor_of(device), stream_wait, stream, event, 0);
}

static bool has_happened(hl_device *device, void *event) {
    return !hl_vendor_of(device)->call.event_query(event);
}

static bool is_idle(hl_device *device, void *stream) {
    return !hl_vendor_of(device)->call.stream_query(stream);
}

static void destroy_event(hl_device *device, void *event) {
    if (event) hl_vendor_of(device)->call.event_destroy(event);
}

/* The default stream can't be captured, and to ask about it during a capture is an error. */
static hiplet_status capture_of(hl_device *device, void *stream, uint64_t *id) {
    const hl_vendor *vendor = hl_vendor_of(device);
    int capturing = 0;
    unsigned long long number = 0;
    if (stream) HL_TRY(HL_CALL(vendor, stream_is_capturing, stream, &capturing));
    if (capturing)
        HL_TRY(hl_gpu_status(vendor, vendor->capture_id(stream, &number), "asking for a capture"));
    *id = capturing ? number + 1 : 0;
    return HIPLET_OK;
}

static int relax_capture(hl_device *device) {
    const hl_vendor *vendor = hl_vendor_of(device);
    int mode = vendor->constant.relaxed_capture;
    vendor->call.exchange_capture_mode(&mode);
    return mode;
}

static void restore_capture(hl_device *device, int mode) {
    hl_vendor_of(device)->call.exchange_capture_mode(&mode);
}

static bool watch_graph(hl_device *device, void *stream, void (*ended)(void *), void *user) {
    const hl_vendor *vendor = hl_vendor_of(device);
    return vendor->watch_graph && vendor->watch_graph(stream, ended, user);
}

const hl_streams hl_gpu_streams = {mark,          await,           has_happened,
                                   is_idle,       destroy_event,   capture_of,
                                   relax_capture, restore_capture, watch_graph};
