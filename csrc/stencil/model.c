#include "stencil/model.h"

#include <math.h>

#include "stencil/tapes.h"

enum {
    SQUEEZED_REGISTERS = 12, /* that a compiler can do without, if it must */
    MOST_RESIDENT_BLOCKS = 32,
    RESERVED_SHARED_BYTES = 1024
};

/* Fields that take less than this share of L2 stay there from one launch to the next. */
static const double L2_SHARE = 0.5;

/* Of the bandwidth that a device reports, a stencil gets about this much. */
static const double BANDWIDTH_SHARE = 0.87;

static double cachefuls_of(const hl_job *job) {
    double bytes = 0;
    for (int f = 0; f < job->stencil->field_count; f++)
        bytes += (double)hl_field_bytes(job, f) *
                 (1 + hl_is_assigned(job->stencil, &job->stencil->fields[f]));
    return bytes / (L2_SHARE * job->machine.chip.l2_bytes);
}

double hl_missed_share(const hl_job *job) { return fmin(fmax(cachefuls_of(job) - 1, 0), 1); }
double hl_l2_share(const hl_job *job) { return 1 / fmax(cachefuls_of(job), 1); }

double hl_memory_bytes_per_ns(const hl_job *job) {
    const hl_chip *chip = &job->machine.chip;
    return chip->memory_bytes_per_ns
               ? BANDWIDTH_SHARE * chip->memory_bytes_per_ns / job->machine.processors
               : HL_TUNED(chip, memory_bytes_per_ns);
}

/* Memory serves a 3-D block's short pieces of rows badly, and worse if they end inside sectors. */
double hl_scatter(const hl_job *job, const hl_plan *plan) {
    const int bytes = hl_cell_bytes(job, 0),
              lanes = plan->cells[HL_LANES] * plan->threads[HL_LANES];
    const double wasted = job->a.head.extent[HL_LANES] * bytes % HL_SECTOR_BYTES ? 48 : 16;
    return 0.92 * (1 + (job->setting->ndim == 3 ? wasted / (lanes * bytes) : 0));
}

/* Each resource would take some time if it were the only one. They overlap well but not wholly. */
double hl_launch_ns(const hl_job *job, const hl_work *work) {
    const hl_chip *chip = &job->machine.chip;
    const double processors = job->machine.processors, missed = hl_missed_share(job);
    const double threads = ceil(work->blocks / processors) * work->threads;
    const double trip_ns =
        missed * HL_TUNED(chip, memory_trip_ns) + (1 - missed) * HL_TUNED(chip, l2_trip_ns);
    const double block_ns = work->instructions * HL_TUNED(chip, ten_instructions_ns) / 10 +
                            work->barriers * HL_TUNED(chip, barrier_ns) + work->trips * trip_ns;
    const double times[] = {threads * work->instructions / HL_TUNED(chip, instructions_per_ns),
                            threads * work->shared_words / HL_TUNED(chip, shared_words_per_ns),
                            work->l2_bytes / processors / HL_TUNED(chip, l2_bytes_per_ns),
                            missed * work->memory_bytes / processors / hl_memory_bytes_per_ns(job),
                            ceil(work->blocks / processors / work->resident) * block_ns};
    double squares = 0;
    for (int i = 0; i < HL_COUNT(times); i++) squares += times[i] * times[i];
    return HL_TUNED(chip, launch_ns) + sqrt(squares);
}

int hl_resident_for(const hl_job *job, const hl_plan *plan, double wanted, int shared_bytes) {
    const hl_chip *chip = &job->machine.chip;
    const int threads = hl_product(plan->threads),
              registers = (int)fmin(wanted, HL_MOST_THREAD_REGISTERS);
    if (shared_bytes > job->machine.block_shared_bytes) return 0;
    if (plan->resident || wanted > HL_MOST_THREAD_REGISTERS + SQUEEZED_REGISTERS)
        return plan->resident;

    /* A processor's registers are in four banks, each with its own waves. */
    const int waves = (int)hl_divide_up(threads, job->machine.wave_size);
    const int64_t waves_that_fit =
        4 * (chip->registers / 4 / job->machine.wave_size / hl_round_up(registers, 8));
    const int64_t by_threads =
        hl_min(HL_TUNED(chip, processor_threads) / threads, MOST_RESIDENT_BLOCKS);
    const int64_t by_memory =
        hl_max(chip->shared_bytes / (shared_bytes + RESERVED_SHARED_BYTES), 1);
    return (int)hl_min(hl_min(waves_that_fit / waves, by_threads), by_memory);
}

double hl_stage_instructions(const hl_job *job, int number) {
    const hl_stage *stage = &job->analysis->stages[number];
    int slowdown = 1;
    for (int c = 0; c < job->stencil->components; c++)
        if (stage->reach[c].assigned && hl_cell_words(job, c) == 2)
            slowdown = hl_field_of(job->stencil, c)->dtype.code == HIPLET_FLOAT
                           ? job->machine.chip.float64_ratio
                           : 2;
    return (double)slowdown * (double)hl_max(stage->operations, 1);
}

double hl_neighbours(const hl_job *job, int stage, int component, const int cells[3],
                     int first_axis) {
    const hl_reach *reach = &job->analysis->stages[stage].reach[component];
    const hl_usage *usage = &job->analysis->stages[stage].usage[component];
    const double own = hl_product(cells);
    double arms = 0, box = own;
    for (int axis = first_axis; axis < 3; axis++) {
        const double more = (double)(reach->below[axis] + reach->above[axis]) / cells[axis];
        arms += own * more;
        box *= 1 + more;
    }
    return fmin(usage->is_diagonal ? box - own : arms, usage->reads * own);
}

void hl_step_bytes(const hl_job *job, int steps, double *read, double *written) {
    const hiplet_stencil *stencil = job->stencil;
    *read = *written = 0;
    *(stencil->forward ? read : written) = (double)steps * (double)hl_taped_bytes(job);
    for (int c = 0; c < stencil->components; c++) {
        const hl_variable *field = hl_field_of(stencil, c);
        const bool swaps =
            steps * stencil->stages == 1 && job->analysis->stages->reach[c].leader >= 0;
        const double bytes = field->is_scratch
                                 ? 0
                                 : (double)hl_field_bytes(job, stencil->field_of[c]) / field->count;
        *read += bytes;
        if (job->analysis->changes[c] && !swaps) *written += bytes;
    }
}
