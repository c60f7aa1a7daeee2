/* The GPU platform, written once for both vendors. */
#include "platform/gpu/relay.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A wait spins for this long, for the sake of short calls, and then naps. */
static const double SPIN_SECONDS = 0.05;
enum { NAP_MICROSECONDS = 100 };

/* The relay loses to the driver with one thread, and ties with two. */
enum { RELAY_GRAIN = 512 << 10, RELAY_LEAST_THREADS = 4 };

typedef struct gpu {
    hl_device device;
    hl_vendor *vendor;
    int index;
    void *context, *side_stream;
    bool owns_stream;
    hl_relay relay;
} gpu;

hiplet_status hl_gpu_status(const hl_vendor *vendor, int error, const char *doing) {
    if (!error) return HIPLET_OK;
    hl_set_error(0, "%s: %s failed: %s (%d)", vendor->platform->name, doing,
                 vendor->error_text(error), error);
    return error == vendor->constant.out_of_memory ? HIPLET_ERROR_OUT_OF_MEMORY
                                                   : HIPLET_ERROR_DEVICE;
}

const hl_vendor *hl_vendor_of(const hl_device *device) { return ((const gpu *)device)->vendor; }

static hiplet_status start(hl_vendor *vendor) {
    HL_TRY(vendor->bind(&vendor->call));
    HL_TRY(HL_CALL(vendor, init, 0));
    HL_TRY(HL_CALL(vendor, device_count, &vendor->devices));
    return vendor->devices ? HIPLET_OK : HL_FAIL(UNAVAILABLE, "the runtime sees no GPU");
}

static hiplet_status check_not_forked(const hl_vendor *vendor) {
    if (vendor->generation == hl_fork_generation()) return HIPLET_OK;
    return HL_FAIL(UNAVAILABLE,
                   "%s was started before this process was forked, and does not "
                   "survive that: use device \"cpu\", or spawn processes instead",
                   vendor->platform->name);
}

/* WSL has one device file for GPUs of every make, so there the vendor's library is the sign. */
static bool is_present(const hl_vendor *vendor) {
    return vendor->devices || !access(vendor->device_file, F_OK) ||
           (vendor->call.init && !access("/dev/dxg", F_OK));
}

hiplet_status hl_gpu_count(hl_vendor *vendor, int *count, bool *present) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (!vendor->bound) {
        vendor->bound = true;
        vendor->generation = hl_fork_generation();
        if (start(vendor))
            snprintf(vendor->problem, sizeof vendor->problem, "%s", hiplet_last_error());
    }
    pthread_mutex_unlock(&lock);
    *present = is_present(vendor);
    if (*vendor->problem)
        return HL_FAIL(UNAVAILABLE, "%s%s", *present ? "" : "no such GPU was found; ",
                       vendor->problem);
    HL_TRY(check_not_forked(vendor));
    *count = vendor->devices;
    return HIPLET_OK;
}

hiplet_status hl_gpu_describe(hl_vendor *vendor, int index, hiplet_device_info *info) {
    size_t memory = 0;
    snprintf(info->name, sizeof info->name, "%s:%d", vendor->platform->name, index);
    info->location = (hiplet_location){vendor->location, index};
    HL_TRY(HL_CALL(vendor, device_name, info->description, sizeof info->description, index));
    HL_TRY(HL_CALL(vendor, device_attribute, &info->wave_size, vendor->constant.wave_size, index));
    HL_TRY(
        HL_CALL(vendor, device_attribute, &info->processors, vendor->constant.processors, index));
    HL_TRY(HL_CALL(vendor, device_memory, &memory, index));
    info->memory_bytes = (int64_t)memory;
    return hl_gpu_status(vendor, vendor->target(index, info->target, sizeof info->target),
                         "naming the chip");
}

/* Some releases of ROCm report 0 for what they don't know, which leaves the class's typical value.
 */
static hiplet_status describe_chip(gpu *self) {
    const hl_vendor *vendor = self->vendor;
    hl_chip *chip = &self->device.chip;
    *chip = hl_chip_of(self->device.info.target);
    int cooperates = 0, memory_khz = 0, bus_bits = 0;
    const struct {
        int attribute, *value;
    } facts[] = {{vendor->constant.l2_bytes, &chip->l2_bytes},
                 {vendor->constant.processor_shared_bytes, &chip->shared_bytes},
                 {vendor->constant.registers, &chip->registers},
                 {vendor->float64_ratio_attribute, &chip->float64_ratio},
                 {vendor->memory_khz_attribute, &memory_khz},
                 {vendor->bus_bits_attribute, &bus_bits},
                 {vendor->cooperation_attribute, &cooperates}};
    for (int i = 0; i < HL_COUNT(facts); i++) {
        int reported = 0;
        if (facts[i].attribute)
            HL_TRY(HL_CALL(vendor, device_attribute, &reported, facts[i].attribute, self->index));
        if (reported > 0) *facts[i].value = reported;
    }
    self->device.cooperates = cooperates;

    /* Memory moves data at both edges of its clock. */
    chip->memory_bytes_per_ns = (int)(2e-6 * memory_khz * bus_bits / 8);
    return HIPLET_OK;
}

static hiplet_status connect(gpu *self, const hiplet_context_options *options) {
    hl_vendor *vendor = self->vendor;
    HL_TRY(hl_gpu_describe(vendor, self->index, &self->device.info));
    HL_TRY(HL_CALL(vendor, device_attribute, &self->device.shared_bytes,
                   vendor->constant.shared_bytes, self->index));
    HL_TRY(describe_chip(self));
    HL_TRY(
        hl_gpu_status(vendor, vendor->retain(self->index, &self->context), "opening the device"));
    self->device.stream = options->stream;
    if (options->stream || options->use_stream) return HIPLET_OK;
    int previous;
    HL_TRY(hl_gpu_enter(&self->device, &previous));
    const hiplet_status status =
        HL_CALL(vendor, stream_create, &self->device.stream, vendor->constant.non_blocking);
    self->owns_stream = !status;
    hl_gpu_leave(&self->device, previous);
    return status;
}

hiplet_status hl_gpu_open(hl_vendor *vendor, int index, const hiplet_context_options *options,
                          hl_device **device) {
    gpu *self = calloc(1, sizeof *self);
    if (!self) return HL_NO_MEMORY();
    *self = (gpu){{vendor->platform, .host_threads = options->threads}, vendor, index};
    const hiplet_status status = connect(self, options);
    if (status)
        hl_gpu_close(&self->device);
    else
        *device = &self->device;
    return status;
}

void hl_gpu_close(hl_device *device) {
    gpu *self = (gpu *)device;
    int previous;
    if (self->context && !hl_gpu_enter(device, &previous)) {
        if (self->owns_stream) self->vendor->call.stream_destroy(device->stream);
        if (self->side_stream) self->vendor->call.stream_destroy(self->side_stream);
        for (int i = 0; i < HL_COUNT(self->relay.pinned); i++)
            if (self->relay.pinned[i]) self->vendor->call.host_free(self->relay.pinned[i]);
        hl_team_destroy(self->relay.team);
        hl_gpu_leave(device, previous);
        self->vendor->release(self->index);
    }
    free(self);
}

hiplet_status hl_gpu_enter(hl_device *device, int *previous) {
    const gpu *self = (gpu *)device;
    HL_TRY(check_not_forked(self->vendor));
    return hl_gpu_status(self->vendor, self->vendor->enter(self->index, self->context, previous),
                         "selecting the device");
}

void hl_gpu_leave(hl_device *device, int previous) { hl_vendor_of(device)->leave(previous); }

hiplet_status hl_gpu_allocate(hl_device *device, hl_memory kind, size_t bytes, void **memory) {
    const hl_vendor *vendor = hl_vendor_of(device);
    return kind == HL_DEVICE_MEMORY
               ? HL_CALL(vendor, malloc, memory, bytes)
               : HL_CALL(vendor, host_malloc, memory, bytes, vendor->constant.mapped);
}

void hl_gpu_release(hl_device *device, hl_memory kind, void *memory, size_t bytes) {
    (void)bytes;
    const hl_runtime_calls *call = &hl_vendor_of(device)->call;
    (kind == HL_DEVICE_MEMORY ? call->free : call->host_free)(memory);
}

int64_t hl_gpu_free_bytes(hl_device *device) {
    size_t available = 0, total = 0;
    hl_vendor_of(device)->call.memory_info(&available, &total);
    return (int64_t)available;
}

hiplet_status hl_gpu_load(hl_device *device, const char *name, const hl_bytes *code,
                          void **module) {
    (void)name;
    return HL_CALL(hl_vendor_of(device), module_load, module, code->data);
}

void hl_gpu_unload(hl_device *device, void *module) {
    hl_vendor_of(device)->call.module_unload(module);
}

hiplet_status hl_gpu_find(hl_device *device, void *module, const char *name, void **function) {
    return HL_CALL(hl_vendor_of(device), module_function, function, module, name);
}

hiplet_status hl_gpu_variable(hl_device *device, void *module, const char *symbol,
                              hl_variable_span *span) {
    return HL_CALL(hl_vendor_of(device), module_variable, &span->address, &span->bytes, module,
                   symbol);
}

hiplet_status hl_gpu_limits(hl_device *device, void *function, hl_function_limits *limits) {
    const hl_vendor *vendor = hl_vendor_of(device);
    HL_TRY(HL_CALL(vendor, function_limit, &limits->threads, vendor->constant.block_threads,
                   function));
    return HL_CALL(vendor, function_limit, &limits->shared_bytes,
                   vendor->constant.static_shared_bytes, function);
}

/* Static shared memory counts towards the default limit too, so any amount may pass it. */
static int allow_shared(const hl_vendor *vendor, void *function, size_t bytes) {
    return bytes ? vendor->allow_shared(function, (int)bytes) : 0;
}

int hl_gpu_resident_blocks(hl_device *device, void *function, int threads, size_t shared_bytes) {
    int each = 1;
    allow_shared(hl_vendor_of(device), function, shared_bytes);
    hl_vendor_of(device)->call.occupancy(&each, function, threads, shared_bytes);
    return (int)hl_max(each, 1) * device->info.processors;
}

static size_t relay_piece_bytes(const hl_device *device) {
    return (size_t)HL_TUNED(&device->chip, relay_piece_kib) << 10;
}

static hiplet_status open_side_stream(gpu *self) {
    const hl_vendor *vendor = self->vendor;
    if (self->side_stream) return HIPLET_OK;
    return HL_CALL(vendor, stream_create, &self->side_stream, vendor->constant.non_blocking);
}

static hiplet_status copy_by_relay(gpu *self, char *memory, hl_relay_leg down, hl_relay_leg up) {
    hl_relay *relay = &self->relay;
    if (!relay->team)
        *relay = (hl_relay){&self->vendor->call, hl_team_create(self->device.host_threads),
                            .piece_bytes = relay_piece_bytes(&self->device), RELAY_GRAIN};
    if (!relay->team) return HL_NO_MEMORY();
    for (int i = 0; i <= (down.host.count && up.host.count); i++)
        if (!relay->pinned[i])
            HL_TRY(hl_gpu_allocate(&self->device, HL_MAPPED_MEMORY, 2 * relay->piece_bytes,
                                   (void **)&relay->pinned[i]));
    return hl_gpu_status(self->vendor, hl_relay_copy(relay, memory, down, up), "a kernel or copy");
}

hiplet_status hl_gpu_swap(hl_device *device, void *memory, hl_spans out, hl_spans in) {
    gpu *self = (gpu *)device;
    HL_TRY(open_side_stream(self));
    return copy_by_relay(self, memory, (hl_relay_leg){out, self->side_stream},
                         (hl_relay_leg){in, device->stream});
}

hiplet_status hl_gpu_copy(hl_device *device, void *to, const void *from, size_t bytes,
                          hl_direction direction, bool aside) {
    gpu *self = (gpu *)device;
    const hl_vendor *vendor = self->vendor;
    if (aside) HL_TRY(open_side_stream(self));
    void *stream = aside ? self->side_stream : device->stream;
    const hl_span host = {direction == HL_TO_HOST ? to : (char *)from, 0, bytes};
    if (direction != HL_ON_DEVICE && bytes >= relay_piece_bytes(device) &&
        device->host_threads >= RELAY_LEAST_THREADS && vendor->wants_relay &&
        vendor->wants_relay(host.memory)) {
        const hl_relay_leg leg = {{&host, 1}, stream}, none = {0};
        return direction == HL_TO_HOST ? copy_by_relay(self, (char *)from, leg, none)
                                       : copy_by_relay(self, to, none, leg);
    }
    if (direction == HL_TO_DEVICE) HL_TRY(HL_CALL(vendor, to_device, to, from, bytes, stream));
    if (direction == HL_TO_HOST) HL_TRY(HL_CALL(vendor, to_host, to, from, bytes, stream));
    if (direction == HL_ON_DEVICE) HL_TRY(HL_CALL(vendor, on_device, to, from, bytes, stream));
    return aside ? HL_CALL(vendor, stream_synchronize, stream) : HIPLET_OK;
}

hiplet_status hl_gpu_fill(hl_device *device, void *to, uint8_t byte, size_t bytes) {
    return HL_CALL(hl_vendor_of(device), memset, to, byte, bytes, device->stream);
}

hiplet_status hl_gpu_launch(hl_device *device, void *function, const hl_shape *shape,
                            void **arguments, const hl_interrupt *interrupt) {
    (void)interrupt;
    const hl_vendor *vendor = hl_vendor_of(device);
    HL_TRY(hl_gpu_status(vendor, allow_shared(vendor, function, shape->shared_bytes),
                         "reserving shared memory"));
    if ((shape->overlaps || shape->cooperates) && vendor->launch_configured)
        return hl_gpu_status(
            vendor, vendor->launch_configured(device, function, shape, device->stream, arguments),
            "launch");
    return HL_CALL(vendor, launch, function, shape->grid[0], shape->grid[1], shape->grid[2],
                   shape->block[0], shape->block[1], shape->block[2], shape->shared_bytes,
                   device->stream, arguments, NULL);
}

/* A running kernel can't be stopped, so an interrupt only gets the chance to tell it. */
hiplet_status hl_gpu_finish(hl_device *device, const hl_interrupt *interrupt) {
    const hl_vendor *vendor = hl_vendor_of(device);
    const double began = hl_seconds();
    int state;
    while ((state = vendor->call.stream_query(device->stream)) == vendor->constant.not_ready) {
        if (hl_seconds() - began < SPIN_SECONDS) continue;
        interrupt->asked(interrupt->user, 0);
        usleep(NAP_MICROSECONDS);
    }
    return hl_gpu_status(vendor, state, "a kernel or copy");
}

hiplet_status hl_gpu_drain(hl_device *device) {
    return HL_CALL(hl_vendor_of(device), device_synchronize, );
}
