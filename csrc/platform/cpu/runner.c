/* Runs a block's threads on one host thread.
 *
 * A fiber runs thread after thread until one of them has to wait; only then does another fiber
 * start. So a kernel that never synchronises pays for one switch a block. */
#include "platform/cpu/cpu.h"
#include "platform/cpu/fiber.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { STACK_BYTES = 512 << 10, MAX_WAVE = 64, MAX_WAVES = HL_CPU_MAX_THREADS / 32 };

typedef enum state { READY, PAUSED, AT_BARRIER, EXCHANGING, CONVERGING, FINISHED } state;

typedef struct thread {
    state state;
    uint64_t lanes;   /* those it waits for, then those it met */
    const void *site; /* where it converges */
    uint32_t word;
    hl_fiber *fiber;
} thread;

typedef struct wave {
    uint64_t alive, exchanging, converging;
} wave;

struct hl_runner {      /* NOLINT(*.Padding): the order matters more than 64 bytes */
    hl_cpu_block block; /* first, so that a kernel's pointer to it leads here */
    const hl_block_job *job;
    int size, started, alive, waiting, votes, tally, running, fibers_used;
    bool progressed;
    hl_fiber scheduler, *current;
    char *stacks;
    int guarded;
    uint16_t order[HL_CPU_MAX_THREADS];
    wave waves[MAX_WAVES];
    thread threads[HL_CPU_MAX_THREADS];
    hl_fiber fibers[HL_CPU_MAX_THREADS];
    uint32_t exchanged[HL_CPU_MAX_THREADS][MAX_WAVE]; /* indexed by a group's first thread */
    _Alignas(64) char shared[HL_CPU_SHARED_BYTES];
};

static _Thread_local hl_runner *starting;

#define EACH_LANE(lane, mask) \
    for (uint64_t left_ = (mask), (lane); left_ && ((lane) = __builtin_ctzll(left_), 1); \
         left_ &= left_ - 1)

static void select_thread(hl_runner *self, int number) {
    const hl_dim3 size = self->block.size;
    const uint32_t n = (uint32_t)number;
    self->running = number;
    self->block.lane = number & (self->job->wave_size - 1);
    self->block.thread = n < size.x
                             ? (hl_dim3){n, 0, 0}
                             : (hl_dim3){n % size.x, n / size.x % size.y, n / size.x / size.y};
}

static int wave_number(const hl_runner *self, int number) {
    return number >> __builtin_ctz((unsigned)self->job->wave_size);
}
static wave *own_wave(hl_runner *self) { return &self->waves[wave_number(self, self->running)]; }
static uint64_t own_bit(const hl_runner *self) { return 1ULL << self->block.lane; }

static thread *suspend(hl_runner *self, state until) {
    thread *waiting = &self->threads[self->running];
    waiting->state = until;
    waiting->fiber = self->current;
    hl_fiber_switch(self->current, &self->scheduler);
    return waiting;
}

static void finish_thread(hl_runner *self) {
    self->threads[self->running].state = FINISHED;
    own_wave(self)->alive &= ~own_bit(self);
    self->alive--;
}

/* The fiber is never resumed. */
static void exit_thread(hl_cpu_block *block) {
    hl_runner *self = (hl_runner *)block;
    finish_thread(self);
    hl_fiber_switch(self->current, &self->scheduler);
}

static int next_thread(hl_cpu_block *block) {
    hl_runner *self = (hl_runner *)block;
    if (self->running >= 0) finish_thread(self);
    if (self->started == self->size) return 0;
    select_thread(self, self->order[self->started++]);
    return 1;
}

static int barrier(hl_cpu_block *block, int vote) {
    hl_runner *self = (hl_runner *)block;
    self->votes += vote;
    self->waiting++;
    suspend(self, AT_BARRIER);
    return self->tally;
}

static const hl_u32 *exchange(hl_cpu_block *block, hl_u64 *lanes, hl_u32 word) {
    hl_runner *self = (hl_runner *)block;
    self->threads[self->running].lanes = *lanes;
    self->threads[self->running].word = word;
    own_wave(self)->exchanging |= own_bit(self);
    *lanes = suspend(self, EXCHANGING)->lanes;
    return self->exchanged[self->running - block->lane + __builtin_ctzll(*lanes)];
}

static hl_u64 converge(hl_cpu_block *block, const void *site) {
    hl_runner *self = (hl_runner *)block;
    self->threads[self->running].site = site;
    own_wave(self)->converging |= own_bit(self);
    return suspend(self, CONVERGING)->lanes;
}

static void pause_thread(hl_cpu_block *block) {
    hl_runner *self = (hl_runner *)block;
    if (self->job->wave_size == 1)
        sched_yield();
    else
        suspend(self, PAUSED);
}

static void release(thread *first, uint64_t lanes) {
    EACH_LANE (lane, lanes) {
        first[lane].state = READY;
        first[lane].lanes = lanes;
    }
}

/* Lets go each group of lanes that is complete. Lanes that have returned are not waited for. */
static bool settle_wave(hl_runner *self, int number) {
    wave *one = &self->waves[number];
    const int base = number * self->job->wave_size;
    thread *first = &self->threads[base];
    const uint64_t held = one->exchanging | one->converging;

    for (uint64_t unseen = one->exchanging; unseen;) {
        const int leader = __builtin_ctzll(unseen);
        const uint64_t wanted = first[leader].lanes & one->alive;
        uint64_t group = 0;
        EACH_LANE (lane, unseen)
            group |= (uint64_t)((first[lane].lanes & one->alive) == wanted) << lane;
        unseen &= ~group;
        if (group != wanted) continue;
        EACH_LANE (lane, group) self->exchanged[base + leader][lane] = first[lane].word;
        one->exchanging &= ~group;
        release(first, group);
    }
    while (one->converging) {
        const void *site = first[__builtin_ctzll(one->converging)].site;
        uint64_t group = 0;
        EACH_LANE (lane, one->converging) group |= (uint64_t)(first[lane].site == site) << lane;
        one->converging &= ~group;
        release(first, group);
    }
    return held != one->exchanging;
}

static bool settle_barrier(hl_runner *self) {
    if (!self->waiting || self->waiting < self->alive) return false;
    for (int i = 0; i < self->size; i++)
        if (self->threads[i].state == AT_BARRIER) self->threads[i].state = READY;
    self->tally = self->votes;
    self->votes = self->waiting = 0;
    return true;
}

static void fiber_main(void) {
    hl_runner *self = starting;
    self->job->entry(&self->block);
    hl_fiber_switch(self->current, &self->scheduler);
}

static void start_fiber(hl_runner *self) {
    const int number = self->fibers_used++;
    char *stack = self->stacks + (size_t)number * STACK_BYTES;
    if (number == self->guarded) {
        mprotect(stack, (size_t)getpagesize(), PROT_NONE);
        self->guarded++;
    }
    /* Staggered, or the tops of all the stacks would share a few cache sets. */
    self->current = &self->fibers[number];
    hl_fiber_prepare(self->current, stack, STACK_BYTES - (size_t)(number % 64) * 320, fiber_main);
    self->running = -1;
    starting = self;
    hl_fiber_switch(&self->scheduler, self->current);
}

/* Gives each thread that can run one turn. Returns whether any of them is only waiting. */
static bool run_round(hl_runner *self) {
    bool paused = false;
    for (int i = 0; i < self->size; i++) {
        const thread *next = &self->threads[self->order[i]];
        if (next->state > PAUSED) continue;
        select_thread(self, self->order[i]);
        self->current = next->fiber;
        hl_fiber_switch(&self->scheduler, self->current);
        self->progressed = true;
        paused |= next->state == PAUSED;
    }
    return paused;
}

static void deal_threads(hl_runner *self, uint64_t seed) {
    memset(self->waves, 0, sizeof self->waves);
    for (int i = 0; i < self->size; i++) {
        self->waves[wave_number(self, i)].alive |= 1ULL << (i & (self->job->wave_size - 1));
        self->order[i] = (uint16_t)i;
        if (!seed) continue;
        seed = seed * 6364136223846793005ULL + 1442695040888963407ULL;
        const int other = (int)((seed >> 32) * (uint64_t)(i + 1) >> 32);
        self->order[i] = self->order[other];
        self->order[other] = (uint16_t)i;
    }
    self->alive = self->size;
    self->started = self->waiting = self->votes = self->fibers_used = 0;
}

hl_outcome hl_run_block(hl_runner *self, const hl_block_job *job, uint64_t index,
                        const hl_interrupt *interrupt) {
    const uint32_t *grid = job->shape->grid, *size = job->shape->block;
    self->job = job;
    self->block =
        (hl_cpu_block){.grid = {grid[0], grid[1], grid[2]},
                       .size = {size[0], size[1], size[2]},
                       .index = {(uint32_t)(index % grid[0]), (uint32_t)(index / grid[0] % grid[1]),
                                 (uint32_t)(index / grid[0] / grid[1])},
                       .arguments = job->arguments,
                       .shared = self->shared,
                       next_thread,
                       barrier,
                       exchange,
                       converge,
                       pause_thread,
                       exit_thread};
    if (job->wave_size == 1) {
        job->entry(&self->block);
        return HL_BLOCK_DONE;
    }

    if (!self->stacks) {
        void *stacks = mmap(NULL, (size_t)HL_CPU_MAX_THREADS * STACK_BYTES, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
        if (stacks == MAP_FAILED) return HL_BLOCK_NO_STACKS;
        self->stacks = stacks;
    }
    self->size = (int)(size[0] * size[1] * size[2]);
    deal_threads(self, job->shuffle_seed ? job->shuffle_seed + index * 0x9E3779B97F4A7C15ULL : 0);
    while (self->started < self->size) start_fiber(self);

    while (self->alive) {
        self->progressed = settle_barrier(self);
        for (int i = 0; i <= wave_number(self, self->size - 1); i++)
            self->progressed |= settle_wave(self, i);
        if (run_round(self)) {
            if (interrupt) interrupt->asked(interrupt->user, 0);
            sched_yield();
        }
        if (!self->progressed) return HL_BLOCK_DEADLOCK;
    }
    return HL_BLOCK_DONE;
}

hl_runner *hl_runner_create(void) {
    void *memory =
        mmap(NULL, sizeof(hl_runner), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

void hl_runner_destroy(hl_runner *self) {
    if (!self) return;
    if (self->stacks) munmap(self->stacks, (size_t)HL_CPU_MAX_THREADS * STACK_BYTES);
    munmap(self, sizeof *self);
}
