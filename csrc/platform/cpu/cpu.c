/* The devices "cpu", "sim32" and "sim64". */
#include "platform/cpu/cpu.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20, ALIGNMENT = 256, PARALLEL_BYTES = 4 << 20 };

static const struct {
    const char *name, *description;
    int wave_size;
} kinds[] = {{"cpu", "host processor", 1},
             {"sim32", "simulated GPU with waves of 32", 32},
             {"sim64", "simulated GPU with waves of 64", 64}};

typedef struct cpu {
    hl_device device;
    hl_team *team;
    int generation;
    uint64_t shuffle_seed;
    hl_runner *runners[];
} cpu;

const bool hl_cpu_uses_rocrand = HIPLET_ROCRAND;

static hiplet_status count(int *n, bool *present) {
    *n = HL_COUNT(kinds);
    *present = true;
    return HIPLET_OK;
}

static hiplet_status describe(int index, hiplet_device_info *info) {
    snprintf(info->name, sizeof info->name, "%s", kinds[index].name);
    snprintf(info->target, sizeof info->target, "%s", kinds[index].name);
    snprintf(info->description, sizeof info->description, "%s", kinds[index].description);
    info->location = (hiplet_location){HIPLET_HOST, 0};
    info->wave_size = kinds[index].wave_size;
    info->memory_bytes = (int64_t)sysconf(_SC_PHYS_PAGES) * getpagesize();
    return HIPLET_OK;
}

static int l3_share_bytes(void) {
#ifdef _SC_LEVEL3_CACHE_SIZE
    const long bytes = sysconf(_SC_LEVEL3_CACHE_SIZE), threads = sysconf(_SC_NPROCESSORS_ONLN);
    if (bytes > 0 && threads > 0) return (int)hl_min(bytes / threads, INT32_MAX);
#endif
    return 0;
}

static hiplet_status open_cpu(int index, const hiplet_context_options *options,
                              hl_device **device) {
    cpu *self = calloc(1, sizeof *self + (size_t)options->threads * sizeof(hl_runner *));
    if (!self) return HL_NO_MEMORY();
    self->device =
        (hl_device){&hl_cpu_platform, .host_threads = options->threads,
                    .shared_bytes = HL_CPU_SHARED_BYTES, .serial = index == 0, .cooperates = true};
    describe(index, &self->device.info);
    self->device.info.processors = options->threads;
    self->device.chip = hl_chip_of(self->device.info.target);
    if (!index) self->device.chip.l3_share_bytes = l3_share_bytes();
    const char *seed = getenv("HIPLET_SIM_SEED");
    if (index) self->shuffle_seed = seed ? strtoull(seed, NULL, 0) : 1;
    *device = &self->device;
    return HIPLET_OK;
}

static void close_cpu(hl_device *device) {
    cpu *self = (cpu *)device;
    if (self->generation == hl_fork_generation()) hl_team_destroy(self->team);
    for (int i = 0; i < device->host_threads; i++) hl_runner_destroy(self->runners[i]);
    free(self);
}

/* A forked child has none of its parent's threads, and abandons their team. */
static hiplet_status enter(hl_device *device, int *previous) {
    cpu *self = (cpu *)device;
    *previous = 0;
    if (!self->team || self->generation != hl_fork_generation())
        self->team = hl_team_create(device->host_threads);
    self->generation = hl_fork_generation();
    return self->team ? HIPLET_OK : HL_NO_MEMORY();
}

static void leave(hl_device *device, int previous) { (void)device, (void)previous; }

static hiplet_status allocate(hl_device *device, hl_memory kind, size_t bytes, void **memory) {
    (void)kind;
    if (bytes > (size_t)device->info.memory_bytes ||
        posix_memalign(memory, bytes < HUGE_PAGE ? ALIGNMENT : HUGE_PAGE, bytes))
        return HL_NO_MEMORY();
    if (bytes >= HUGE_PAGE) madvise(*memory, bytes, MADV_HUGEPAGE);
    return HIPLET_OK;
}

static void release(hl_device *device, hl_memory kind, void *memory, size_t bytes) {
    (void)device, (void)kind, (void)bytes;
    free(memory);
}

/* The kernel doesn't say how much of the page cache it would give up. */
static int64_t free_bytes(hl_device *device) { return device->info.memory_bytes / 2; }

static int resident_blocks(hl_device *device, void *entry, int threads, size_t shared_bytes) {
    (void)entry, (void)threads, (void)shared_bytes;
    return device->host_threads;
}

static hiplet_status copy(hl_device *device, void *to, const void *from, size_t bytes,
                          hl_direction direction, bool aside) {
    (void)direction, (void)aside;
    hl_team_copy(((cpu *)device)->team, to, from, bytes, PARALLEL_BYTES);
    return HIPLET_OK;
}

static hiplet_status fill(hl_device *device, void *to, uint8_t byte, size_t bytes) {
    hl_team_fill(((cpu *)device)->team, to, byte, bytes, PARALLEL_BYTES);
    return HIPLET_OK;
}

typedef struct grid_job {
    cpu *self;
    hl_block_job block;
    const hl_interrupt *interrupt;
    uint64_t blocks;
    atomic_uint_fast64_t next;
    _Atomic hl_outcome outcome;
} grid_job;

/* Only the calling thread may ask the interrupt. */
static void run_blocks(void *argument, int member) {
    grid_job *job = argument;
    const hl_interrupt *interrupt = member ? NULL : job->interrupt;
    for (uint64_t index; (index = job->next++) < job->blocks;) {
        const hl_outcome outcome =
            hl_run_block(job->self->runners[member], &job->block, index, interrupt);
        if (outcome) job->outcome = outcome;
        if (job->block.shape->cooperates) continue; /* others may be waiting for the rest */
        if (outcome ||
            (interrupt && interrupt->asked(interrupt->user, (double)index / (double)job->blocks)))
            job->next = job->blocks;
    }
}

static hiplet_status launch(hl_device *device, void *found, const hl_shape *shape, void **arguments,
                            const hl_interrupt *interrupt) {
    cpu *self = (cpu *)device;
    const hl_cpu_function *kernel = found;
    grid_job job = {self,
                    {kernel->entry, shape, arguments, kernel->wave_size, self->shuffle_seed},
                    interrupt,
                    (uint64_t)shape->grid[0] * shape->grid[1] * shape->grid[2]};
    const int members = (int)hl_min((int64_t)job.blocks, device->host_threads);
    for (int i = 0; i < members; i++)
        if (!self->runners[i] && !(self->runners[i] = hl_runner_create())) return HL_NO_MEMORY();
    if (shape->cooperates && (uint64_t)hl_team_recruit(self->team, members) < job.blocks)
        return HL_FAIL(DEVICE, "%" PRIu64 " blocks that wait for each other need as many threads",
                       job.blocks);

    hl_team_run(self->team, members, run_blocks, &job);
    if (job.outcome == HL_BLOCK_NO_STACKS) return HL_NO_MEMORY();
    if (job.outcome == HL_BLOCK_DEADLOCK)
        return HL_FAIL(DEVICE,
                       "the kernel deadlocked: some threads of a block wait at a barrier or "
                       "wave operation that the others never reach");
    return HIPLET_OK;
}

static hiplet_status drain(hl_device *device) {
    (void)device;
    return HIPLET_OK;
}

static hiplet_status finish(hl_device *device, const hl_interrupt *interrupt) {
    (void)interrupt;
    return drain(device);
}

const hl_platform hl_cpu_platform = {
    "cpu",       count,           describe,      open_cpu,        close_cpu,   enter,
    leave,       allocate,        release,       free_bytes,      hl_cpu_load, hl_cpu_unload,
    hl_cpu_find, hl_cpu_variable, hl_cpu_limits, resident_blocks, copy,        fill,
    launch,      finish,          drain};
