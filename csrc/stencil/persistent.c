/* The method "persistent", whose kernel is in persistent.hpp. */
#include <math.h>

#include "stencil/block.h"
#include "stencil/halo.h"
#include "stencil/submit.h"
#include "stencil/tapes.h"

enum {
    LAUNCH_STEPS = 2048, /* over which loading the tiles and finding the routes is spread */
    FEWEST_STEPS = 4,    /* that are worth the time that weighing all the cuts takes */
    BANK_WORDS = 32,
    ROUTE_BYTES = 8,
    MOST_FETCHERS = 512,
    WORDS_IN_FLIGHT = 12, /* to one thread */
    SPARE_REGISTERS = 24,
    SMALL_OUTBOX_BYTES = 16 << 20
};

/* A launch can't be interrupted. */
static const double LONGEST_LAUNCH_NS = 5e7;

/* Of what a row of a thread's cells reads, the share that stays in registers. */
static const double KEPT_SHARE = 0.8;

/* The share of a block's wait that a second block on its processor fills with work. */
static const double OVERLAP = 0.15;

typedef struct layout {
    int size[3], tiles[3]; /* of a tile, and of a member */
    int threads, pack, pitch[3], first_cell, tile_cells;
    int words_in_flight;
    bool is_alone, has_routes, is_padded;
    int64_t bytes;
} layout;

static int64_t cell_bytes_of(const hl_job *job, const layout *self, const hl_halo *one, int c) {
    return one->cells ? hl_round_up((int64_t)self->tile_cells * 4 * hl_cell_words(job, c), 16) : 0;
}

static int64_t route_bytes_of(const layout *self, const hl_halo *one) {
    return self->has_routes && one->exchanges ? hl_round_up((int64_t)one->cells * ROUTE_BYTES, 16)
                                              : 0;
}

/* The least pitch with which a thread `cells` further on carries on in the banks where `run`
 * cells of the threads before it left off. */
static int padded(int least, int pack, int cells, int run, int banks) {
    for (int pitch = least; pitch < least + banks && run % banks; pitch += pack)
        if ((pitch * cells - run) % banks == 0) return pitch;
    return least;
}

static void place_tiles(const hl_job *job, const hl_plan *plan, const int depth[3], int banks,
                        layout *self) {
    const int *size = self->size, margin = (int)hl_round_up(depth[2], self->pack);
    const int row = padded(size[2] + 2 * margin, self->pack, plan->cells[1], size[2],
                           plan->threads[1] > 1 ? banks : 1);
    const int plane = padded(row * (size[1] + 2 * depth[1]), self->pack, plan->cells[0],
                             size[2] * plan->threads[1], plan->threads[0] > 1 ? banks : 1);
    self->pitch[0] = plane, self->pitch[1] = row, self->pitch[2] = 1;
    self->first_cell = depth[0] * plane + depth[1] * row + margin;
    self->tile_cells = (size[0] + 2 * depth[0]) * plane;
    self->is_padded = banks > 1;
    self->bytes = 0;
    for (int c = 0; c < job->stencil->components; c++) {
        const hl_halo one = hl_halo_of(job, self->size, c);
        self->bytes += cell_bytes_of(job, self, &one, c) + route_bytes_of(self, &one);
    }
}

/* A component in shared memory takes registers only from its update to the next barrier. Cells are
 * updated one after another, so what a row of them has read is kept for the next. */
static double registers_for(const hl_job *job, const hl_plan *plan, const layout *self) {
    const int own = hl_product(plan->cells), row[] = {1, 1, plan->cells[HL_LANES]};
    double held = 0, busiest = 0;
    for (int stage = 0; stage < job->stencil->stages; stage++) {
        double results = 0, neighbours = 0;
        for (int c = 0; c < job->stencil->components; c++) {
            const int words = hl_cell_words(job, c);
            const bool is_shared = hl_halo_of(job, self->size, c).cells;
            held += stage || is_shared ? 0 : own * words;
            results += is_shared && hl_may_change(job, stage, c) ? own * words : 0;
            neighbours += hl_neighbours(job, stage, c, row, 0) * words;
        }
        busiest = fmax(busiest, results + (own > 1 ? KEPT_SHARE * neighbours : 0));
    }
    return held + busiest + 2 * own * hl_used_tapes(job) + SPARE_REGISTERS;
}

static int resident_for(const hl_job *job, const hl_plan *plan, const layout *self) {
    hl_plan block = *plan;
    block.threads[0] = block.threads[1] = 1, block.threads[2] = self->threads;
    return hl_resident_for(job, &block, registers_for(job, plan, self), (int)self->bytes);
}

/* Threads with no cells of their own help to fetch a large halo, if there are registers to spare.
 */
static int64_t fetchers_for(const hl_job *job, const hl_plan *plan, const layout *self,
                            int halo_cells) {
    if (self->is_alone) return 0;
    const int unit = 4 * job->machine.wave_size; /* a wave for each bank of registers */
    const int room =
        (int)(job->machine.chip.registers / (registers_for(job, plan, self) + SPARE_REGISTERS)) /
        unit * unit;
    return hl_min(halo_cells / 2, hl_min(room, MOST_FETCHERS) / hl_max(plan->resident, 1));
}

static layout lay_out(const hl_job *job, const hl_plan *plan) {
    layout self = {.pack = hl_widest_pack(plan)};
    for (int axis = 0; axis < 3; axis++) {
        self.size[axis] = plan->cells[axis] * plan->threads[axis];
        self.tiles[axis] = (int)hl_divide_up(job->a.head.extent[axis], self.size[axis]);
    }
    self.is_alone = self.tiles[0] == 1 && self.tiles[1] == 1 && self.tiles[2] == 1;
    int depth[3] = {0}, narrowest = 2, cells = 0;
    for (int c = 0; c < job->stencil->components; c++) {
        const hl_halo one = hl_halo_of(job, self.size, c);
        if (!one.cells) continue;
        for (int axis = 0; axis < 3; axis++)
            depth[axis] = (int)hl_max(depth[axis], one.depth[axis]);
        self.pack = (int)hl_min(self.pack, 4 / hl_cell_words(job, c));
        narrowest = (int)hl_min(narrowest, hl_cell_words(job, c));
        self.has_routes |=
            one.exchanges && !(self.is_alone && hl_has_only_constant_faces(job, &one, c));
        cells += one.cells * (one.exchanges > 0);
    }

    self.threads =
        (int)hl_round_up(hl_max(hl_product(plan->threads), fetchers_for(job, plan, &self, cells)),
                         job->machine.wave_size);
    self.words_in_flight = self.threads > MOST_FETCHERS ? WORDS_IN_FLIGHT / 2 : WORDS_IN_FLIGHT;
    place_tiles(job, plan, depth, BANK_WORDS / narrowest, &self);
    if (self.bytes * hl_max(plan->resident, 1) > job->machine.block_shared_bytes)
        place_tiles(job, plan, depth, 1, &self);
    return self;
}

/* One block then computes while another waits. A simulator's processor runs one at a time. */
static bool can_share_processor(const hl_job *job, const hl_plan *plan, const layout *self) {
    hl_plan unbound = *plan;
    unbound.resident = 0;
    return strncmp(job->machine.target, "sim", 3) != 0 &&
           plan->resident <= resident_for(job, &unbound, self);
}

/* Members in a launch. Blocks that wait for each other must all be resident. */
static int64_t group_of(const hl_job *job, const hl_plan *plan, const layout *self) {
    const int64_t tiles = (int64_t)self->tiles[0] * self->tiles[1] * self->tiles[2];
    const int64_t most = job->machine.processors * hl_max(plan->resident, 1) / tiles;
    return self->is_alone || !most ? job->members * self->is_alone
                                   : hl_divide_up(job->members, hl_divide_up(job->members, most));
}

/* Room for a cell of each thread that sends a component, in whole lines of the cache. */
static int outbox_pitch(const hl_job *job, const hl_plan *plan, const layout *self, int c) {
    const hl_halo one = hl_halo_of(job, self->size, c);
    return one.exchanges && !self->is_alone ? (int)hl_round_up(hl_senders(job, plan, &one), 16) : 0;
}

/* In words for each block, up to a component's two halves. */
static int outbox_start(const hl_job *job, const hl_plan *plan, const layout *self, int last) {
    int words = 0;
    for (int c = 0; c < last; c++)
        words += 2 * hl_cell_words(job, c) * outbox_pitch(job, plan, self, c);
    return words * hl_product(plan->cells);
}

static int64_t outbox_bytes(const hl_job *job, const hl_plan *plan, const layout *self) {
    return (int64_t)sizeof(hl_u64) * group_of(job, plan, self) * hl_product(self->tiles) *
           outbox_start(job, plan, self, job->stencil->components);
}

static bool fits_on_chip(const hl_job *job, const hl_plan *plan) {
    if (!hl_can_step_blocks(job, plan) || job->setting->is_slab || job->setting->is_huge ||
        (job->setting->ndim < 3 && plan->cells[1] * plan->threads[1] > 1) ||
        (job->setting->ndim < 2 && plan->cells[0] * plan->threads[0] > 1))
        return false;
    const layout self = lay_out(job, plan);
    return (!plan->resident || can_share_processor(job, plan, &self)) &&
           self.bytes <= job->machine.block_shared_bytes && group_of(job, plan, &self) &&
           (self.is_alone || (job->machine.cooperates && !job->has_memory_limit)) &&
           resident_for(job, plan, &self);
}

/* The kernel works in place, so its outbox can have the memory of the fields' second copy. */
static bool applies(const hl_job *job, const hl_plan *plan) {
    if (!fits_on_chip(job, plan)) return false;
    const layout self = lay_out(job, plan);
    double read, written;
    hl_step_bytes(job, 2, &read, &written);
    return outbox_bytes(job, plan, &self) <= hl_max((int64_t)written, SMALL_OUTBOX_BYTES);
}

/* What one block does in a sub-step. */
typedef struct effort {
    double instructions, shared_words; /* of a thread with cells */
    double halo_cells, received_words, sent_sectors;
} effort;

static effort effort_of(const hl_job *job, const hl_plan *plan, const layout *self, int stage) {
    const double own = hl_product(plan->cells);
    const bool collides = !self->is_padded && self->size[2] % BANK_WORDS;
    effort sum = {own * hl_stage_instructions(job, stage) + 48};
    for (int c = 0; c < job->stencil->components; c++) {
        const hl_halo one = hl_halo_of(job, self->size, c);
        if (!one.cells) continue;
        const hl_reach *reach = &job->analysis->stages[stage].reach[c];
        const int words = hl_cell_words(job, c);
        const double sides = (double)(hl_round_up(reach->below[2], self->pack) +
                                      hl_round_up(reach->above[2], self->pack)) -
                             reach->below[2] - reach->above[2];
        const double reads =
            job->analysis->stages[stage].usage[c].reads
                ? own + hl_neighbours(job, stage, c, plan->cells, 0) + sides * own / plan->cells[2]
                : 0;
        const double moved = reads + own * hl_may_change(job, stage, c);
        sum.instructions += moved / self->pack;
        sum.shared_words += moved * words * (collides ? 1.5 : 1);
        if (!hl_may_change(job, stage, c) || !self->has_routes) continue;
        sum.halo_cells += one.cells;
        sum.received_words += one.cells * words;
        sum.sent_sectors += hl_sectors_sent(&one, self->size, words);
        sum.instructions += self->is_alone ? 0 : 2 * own;
    }
    return sum;
}

/* Between blocks, the stores cost far more than the loads do. */
static double exchange_ns_of(const hl_chip *chip, const layout *self, const effort *one,
                             double together) {
    if (self->is_alone || !one->halo_cells)
        return together * one->halo_cells * 14 / HL_TUNED(chip, instructions_per_ns);
    const double each = one->received_words / self->threads,
                 batches = ceil(each / self->words_in_flight);
    return HL_TUNED(chip, l2_trip_ns) * (0.3 + 1.65 * batches + each / 8) +
           together * 2.6 * HL_SECTOR_BYTES * one->sent_sectors / HL_TUNED(chip, l2_bytes_per_ns);
}

/* Of a whole step. As hl_add_tapes has it, sectors are written in parts, and loads are waited for.
 */
static double tapes_ns_of(const hl_job *job, const hl_plan *plan, double rounds) {
    const hl_chip *chip = &job->machine.chip;
    const double ns =
        (double)hl_taped_bytes(job) / job->machine.processors / hl_memory_bytes_per_ns(job);
    return job->stencil->forward && ns ? ns + rounds * HL_TUNED(chip, memory_trip_ns)
                                       : ns * plan->cells[HL_LANES];
}

/* Its factors were fitted to the times of 80 plans of 24 stencils on Hopper. */
static hl_estimate estimate(const hl_job *job, const hl_plan *plan) {
    const hl_chip *chip = &job->machine.chip;
    const layout self = lay_out(job, plan);
    const double threads = (double)hl_round_up(hl_product(plan->threads), job->machine.wave_size);
    const double each = ceil((double)job->members / job->machine.processors);
    const double together =
        self.is_alone ? fmin(each, resident_for(job, plan, &self)) : fmax(plan->resident, 1);
    const double rounds = self.is_alone
                              ? each / together
                              : (double)hl_divide_up(job->members, group_of(job, plan, &self));
    double step_ns = 0, code = 150.0 * job->stencil->components;
    for (int stage = 0; stage < job->stencil->stages; stage++) {
        const effort one = effort_of(job, plan, &self, stage);
        const double times[] = {
            together * threads * one.instructions / HL_TUNED(chip, instructions_per_ns),
            together * threads * one.shared_words / HL_TUNED(chip, shared_words_per_ns),
            1.6 * one.instructions * HL_TUNED(chip, ten_instructions_ns) / 10};
        const double update_ns =
            hypot(hypot(0.9 * times[0], times[1]), times[2]) + 0.6 * HL_TUNED(chip, barrier_ns);
        const double exchange_ns = exchange_ns_of(chip, &self, &one, together);
        step_ns +=
            update_ns + exchange_ns - (plan->resident > 1) * OVERLAP * fmin(update_ns, exchange_ns);
        code += one.instructions;
    }
    const double start_ns = rounds * (self.is_alone ? 8 : 20) * HL_TUNED(chip, launch_ns);
    step_ns = 0.92 * rounds * step_ns + tapes_ns_of(job, plan, rounds);
    return (hl_estimate){start_ns + plan->steps * step_ns, code, start_ns};
}

/* The best way to cut each member into at most `most` tiles, for one box of cells. */
static void propose_cut(const hl_job *job, const int cells[3], int most, int resident,
                        hl_consider *consider, void *chooser) {
    const hl_i64 *extent = job->a.head.extent;
    const int steps = (int)hl_min(LAUNCH_STEPS, job->most_fused ? job->most_fused : INT32_MAX);
    hl_plan best = {0};
    double least = INFINITY;
    for (int planes = 1; planes <= hl_min(most, extent[0]); planes++)
        for (int rows = 1; rows <= hl_min(most / planes, extent[1]); rows++) {
            const int tiles[] = {planes, rows, most / planes / rows};
            hl_plan plan = {
                &hl_persistent_method, steps, {cells[0], cells[1], cells[2]}, .resident = resident};
            int64_t threads = 1;
            bool is_new = true; /* fewer tiles along an axis would be larger */
            for (int axis = 0; axis < 3; axis++) {
                const int64_t along =
                    hl_divide_up(extent[axis], (int64_t)tiles[axis] * cells[axis]);
                is_new &= axis == HL_LANES ||
                          hl_divide_up(extent[axis], along * cells[axis]) == tiles[axis];
                plan.threads[axis] = (int)hl_min(along, HL_MAX_BLOCK_THREADS + 1);
                threads *= plan.threads[axis];
            }
            if (!is_new || threads > HL_MAX_BLOCK_THREADS || !fits_on_chip(job, &plan)) continue;
            const double ns = estimate(job, &plan).launch_ns;
            if (ns < least) best = plan, least = ns;
        }
    if (!best.method) return;
    for (; least > LONGEST_LAUNCH_NS && best.steps > 64; least /= 2) best.steps /= 2;
    consider(chooser, best);
}

static void propose(const hl_job *job, hl_consider *consider, void *chooser) {
    /* clang-format off */
    static const int cells[3][12][3] = {
        {{1, 1, 1}, {1, 1, 2}, {1, 1, 4}, {1, 1, 8}},
        {{1, 1, 1}, {2, 1, 1}, {1, 1, 2}, {4, 1, 1}, {2, 1, 2}, {3, 1, 2}, {4, 1, 2}, {2, 1, 4},
         {8, 1, 2}, {4, 1, 4}, {16, 1, 2}, {8, 1, 4}},
        {{1, 1, 1}, {2, 1, 1}, {1, 1, 2}, {2, 2, 1}, {2, 1, 2}, {3, 1, 2}, {2, 2, 2}, {3, 2, 2},
         {4, 2, 2}, {2, 2, 4}, {4, 3, 2}, {4, 2, 4}}};
    /* clang-format on */
    if (job->steps < FEWEST_STEPS && !job->pinned) return;
    const int(*own)[3] = cells[job->setting->ndim - 1], processors = job->machine.processors;
    for (int i = 0; i < HL_COUNT(*cells) && *own[i]; i++) {
        propose_cut(job, own[i], 1, 0, consider, chooser);
        for (int64_t group = hl_min(job->members, processors / 2); group > 0; group /= 2)
            for (int each = 1; each <= (group == 1 ? 2 : 1); each++)
                propose_cut(job, own[i], (int)(each * processors / group), each > 1 ? each : 0,
                            consider, chooser);
    }
}

static void emit(FILE *out, const hl_job *job, const hl_plan *plan, hl_bounds *bounds) {
    const layout self = lay_out(job, plan);
    const int count = job->stencil->components;
    *bounds =
        (hl_bounds){self.threads,
                    self.is_alone ? resident_for(job, plan, &self) : (int)hl_max(plan->resident, 1),
                    (int)self.bytes};
    fprintf(out,
            "static constexpr int block_threads = %d, shared_bytes = %d, words_in_flight = %d;\n"
            "static constexpr int vector = %d, shared_pack = %d, first_cell = %d;\n"
            "static constexpr bool is_alone = %d, has_routes = %d;\n",
            self.threads, (int)self.bytes, self.words_in_flight,
            (int)hl_min(job->vector, self.pack), self.pack, self.first_cell, self.is_alone,
            self.has_routes);
    hl_write_by_axis(out, "cells", plan->cells);
    hl_write_by_axis(out, "threads", plan->threads);
    hl_write_by_axis(out, "pitch", self.pitch);

    int64_t end = 0, depths[3 * HL_COMPONENTS] = {0}, corners[3 * HL_COMPONENTS] = {0};
    int64_t rims[3 * HL_COMPONENTS] = {0}, pitches[HL_COMPONENTS];
    int64_t cells[HL_COMPONENTS], words[HL_COMPONENTS], starts[3][HL_COMPONENTS];
    for (int c = 0; c < count; c++) {
        const hl_halo one = hl_halo_of(job, self.size, c);
        for (int axis = 0; axis < 3; axis++) {
            depths[3 * c + axis] = one.depth[axis];
            corners[3 * c + axis] = one.has_corners[axis];
            rims[3 * c + axis] = one.rim[axis];
        }
        cells[c] = one.cells;
        words[c] = hl_cell_words(job, c);
        starts[0][c] = end;
        end += cell_bytes_of(job, &self, &one, c);
        starts[1][c] = route_bytes_of(&self, &one) ? end : 0;
        end += route_bytes_of(&self, &one);
        starts[2][c] = outbox_start(job, plan, &self, c);
        pitches[c] = outbox_pitch(job, plan, &self, c);
    }
    hl_write_table(out, "halo_depth", depths, 3 * count);
    hl_write_table(out, "has_corners", corners, 3 * count);
    hl_write_table(out, "halo_cells", cells, count);
    hl_write_table(out, "words", words, count);
    hl_write_table(out, "shared_start", starts[0], count);
    hl_write_table(out, "routes_start", starts[1], count);
    hl_write_table(out, "outbox_start", starts[2], count);
    hl_write_table(out, "outbox_pitch", pitches, count);
    hl_write_table(out, "rim", rims, 3 * count);
}

/* Each launch's tags begin at 1, in an outbox that is cleared for it. */
static void launch(hl_job *job, const hl_plan *plan, const hl_code *code, int stage) {
    const layout self = lay_out(job, plan);
    const int64_t tiles = hl_product(self.tiles), group = group_of(job, plan, &self);
    hl_step_args *a = &job->a.head;
    a->whole = (hl_extent){.blocks = {self.tiles[0], self.tiles[1], self.tiles[2]}};
    if (self.is_alone) {
        hl_submit(job, code->step[stage], job->members, self.threads, (int)self.bytes);
        return;
    }
    const hl_block *mark = job->call->scratch;
    const int64_t bytes = outbox_bytes(job, plan, &self);
    a->scratch = hl_scratch_bytes(job->call, bytes);
    for (int64_t done = 0; done < job->members; done += group) {
        hl_fill(job->call, a->scratch, 0, bytes);
        hl_submit_together(job, code->step[stage], done * tiles,
                           hl_min(group, job->members - done) * tiles, self.threads,
                           (int)self.bytes);
    }
    a->scratch = NULL;
    hl_release_scratch(job->call, mark);
}

const hl_method hl_persistent_method = {"persistent",
                                        "persistent",
                                        false,
                                        true,
                                        propose,
                                        applies,
                                        estimate,
                                        emit,
                                        launch,
                                        .cannot_be_recorded = true,
                                        .works_in_place = true};
