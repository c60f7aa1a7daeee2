/* The methods "march" and "pipeline", whose kernel is in march.hpp. */
#include <math.h>

#include "stencil/inbox.h"
#include "stencil/levels.h"
#include "stencil/submit.h"
#include "stencil/tapes.h"

enum { MOST_LEVELS = 12, MOST_AHEAD = 4, MOST_ROUNDS = 8 };
enum { DEEP_WINDOW = 8 /* planes */, MOST_DOUBLED_CODE = 1600 /* instructions */ };

/* A block takes as long as so many would to find its places and fill its windows. */
enum { PRIMING_INSTRUCTIONS = 2500 };

/* The last waves of a launch leave the device idle for about this share of a segment's time. */
static const double TAIL = 0.5;

/* If blocks take more of a processor's shared memory than this, an H100 is left with 28 KiB of L1.
 */
static const double CROWDING_SHARE = 0.85;

/* The planes that a block has on their way to registers. */
static int loads_ahead(const hl_plan *plan) { return plan->ahead - hl_inbox_depth(plan); }

/* What a thread carries from one turn to the next, in registers. */
typedef struct carried {
    double windows, loads, frames;
    double delayed; /* and the words that it passes through rings */
} carried;

static carried count_carried(const hl_job *job, const hl_plan *plan, const hl_layout *layout) {
    const int levels = plan->steps * job->stencil->stages, own = hl_product(plan->cells);
    const int tile[] = {1, plan->cells[1] * plan->threads[1], plan->cells[2] * plan->threads[2]};
    carried sum = {0};
    for (int c = 0; c < job->stencil->components; c++) {
        const int words = hl_cell_words(job, c);
        const bool leads = hl_is_leader(job, c);
        for (int level = 0; level < levels; level++) {
            const hl_stage *stage = hl_stage_at(job, level);
            const hl_reach *r = &stage->reach[c];
            const bool is_near = !level || hl_leader_of(job, c) >= 0;
            const int below =
                (int)hl_max(r->below[0], leads && level + 1 < levels ? stage->above[0] : 0);
            const int delay = level ? hl_delay_of(job, level % job->stencil->stages, c) : 0;
            const int planes = below + (is_near ? r->above[0] : stage->above[0] - delay);
            sum.delayed += (delay > 0) * words * own;
            sum.windows +=
                words * (planes * own + (r->sideways + r->sideways_below) *
                                            hl_neighbours(job, level % job->stencil->stages, c,
                                                          plan->cells, HL_ROWS));
        }
        sum.loads += words * own;
        if (layout->is_framed)
            sum.frames +=
                words * ceil(hl_neighbours(job, 0, c, tile, HL_ROWS) / hl_product(plan->threads));
    }
    return sum;
}

static double registers_for(const hl_job *job, const hl_plan *plan, const hl_layout *layout) {
    const carried sum = count_carried(job, plan, layout);
    double plane = 0, neighbours = 0;
    for (int c = 0; c < job->stencil->components; c++) {
        plane += hl_product(plan->cells) * hl_cell_words(job, c);
        neighbours += hl_neighbours(job, 0, c, plan->cells, HL_ROWS) * hl_cell_words(job, c);
    }
    const double accesses = (double)hl_product(plan->cells) / layout->vector;
    const double tape_addresses = 2.0 * hl_used_tapes(job) * hl_product(plan->cells) * plan->steps;
    return plane + tape_addresses +
           (layout->shuffles ? 1.14 * sum.windows +
                                   (loads_ahead(plan) + 1) * (sum.loads + accesses) + accesses + 22
                             : 1.12 * sum.windows + 1.5 * loads_ahead(plan) * sum.loads +
                                   (job->setting->ndim == 2 ? 3 : 5) * sum.frames + 4 * accesses +
                                   fmin(neighbours / 4, 12) + 26);
}

static int resident_for(const hl_job *job, const hl_plan *plan, const hl_layout *layout) {
    return hl_resident_for(job, plan, registers_for(job, plan, layout),
                           hl_bytes_with_inboxes(job, plan, layout));
}

/* How many times as long a block takes for the registers that it is likely to spill. Where
 * there are many components, their addresses are what doesn't fit. */
static double spilling_of(const hl_job *job, const hl_plan *plan, const hl_layout *layout,
                          int resident) {
    const double accesses = (double)hl_product(plan->cells) / layout->vector;
    const double wanted =
        registers_for(job, plan, layout) + 10 * accesses * fmax(job->stencil->components - 3, 0);
    const double room =
        fmin((double)job->machine.chip.registers / resident / hl_product(plan->threads),
             HL_MOST_THREAD_REGISTERS);
    return 1 + 1.25 * fmax(wanted / room - 1.2, 0);
}

static int span_of_first_window(const hl_job *job) {
    const hl_stage *first = hl_stage_at(job, 0);
    return first->below[0] + first->above[0];
}

/* Rules of radius 2 to 4 fuse steps with few registers to spare. With sources or probes too,
 * inboxes lose as often as they gain, so such a run finds them by tuning. */
static bool is_cramped_by_points(const hl_job *job) {
    const int span = span_of_first_window(job);
    return job->setting->has_points && span > 2 && span <= DEEP_WINDOW;
}

/* How many times as long a block takes for having inboxes. They pay where a plane's rows lie far
 * apart in memory, though less if one level has only one plane on its way. Narrow copies pass
 * through L1, which has only the room that shared memory leaves it. */
static double inbox_factor(const hl_job *job, const hl_plan *plan, const hl_layout *layout,
                           int resident) {
    const hl_chip *chip = &job->machine.chip;
    if (!hl_inbox_depth(plan)) return 1;
    const double most_gain = plan->ahead * plan->steps * job->stencil->stages > 1 ? 0.17 : 0.14;
    const double gain = most_gain * hl_inbox_share(job, plan) * hl_missed_share(job);
    const bool crowds_l1 = hl_has_narrow_copies(job, plan, layout) &&
                           (double)resident * hl_bytes_with_inboxes(job, plan, layout) >
                               CROWDING_SHARE * chip->shared_bytes;
    const bool pays =
        job->setting->ndim == 3 && chip->has_async_copies && !is_cramped_by_points(job);
    return (pays ? 1 - gain : 1.04) * (crowds_l1 ? 1.3 : 1);
}

/* A wave's first and last segments are short, because they need boundary logic throughout. The
 * others balance the planes spent priming each against the launch's tail. */
static void cut_for_waves(const hl_job *job, const hl_plan *plan, double columns, double resident,
                          hl_step_args *a) {
    a->margin = (int)hl_max(hl_reach_of_levels(job, plan, HL_PLANES, false, false) +
                                hl_remembered_planes(job),
                            hl_max(hl_reach_of_levels(job, plan, HL_PLANES, true, false), 1));
    const int64_t inner = job->a.head.extent[0] - 2 * a->margin;
    if (inner <= 0) {
        a->whole.blocks[0] = 1;
        return;
    }
    const double planes_each = (double)inner * columns / resident;
    const int64_t segments =
        hl_divide_up(inner, (int64_t)sqrt(planes_each * 2 * a->margin / TAIL) + 1);
    a->segment = (int)hl_divide_up(inner, segments);
    a->whole.blocks[0] = (hl_u32)hl_divide_up(inner, a->segment) + 2;
}

/* Larger blocks are few, so their number should come close to filling the device some times over.
 */
static void cut_for_blocks(const hl_job *job, const hl_plan *plan, double columns, double resident,
                           hl_step_args *a) {
    const int64_t planes = job->a.head.extent[0];
    const int priming = hl_idle_planes(job, plan) + 2 + span_of_first_window(job) / 3;
    double least = INFINITY;
    for (int tries = 0, rounds = (int)ceil(columns / resident); tries < MOST_ROUNDS;
         tries++, rounds++) {
        const int64_t segment =
            hl_divide_up(planes, hl_min((int64_t)(rounds * resident / columns), planes));
        const int64_t segments = hl_divide_up(planes, segment);
        const double turns =
            (ceil((double)segments * columns / resident) + TAIL / 4) * (double)(segment + priming);
        if (turns >= least) continue;
        least = turns;
        a->segment = (int)segment;
        a->whole.blocks[0] = (hl_u32)segments;
    }
}

static int64_t share_out(const hl_job *job, const hl_plan *plan, const hl_layout *layout,
                         int resident, hl_step_args *a) {
    a->whole = (hl_extent){0};
    a->margin = a->segment = 0;
    int64_t columns = job->members;
    for (int axis = HL_ROWS; axis < 3; axis++)
        columns *= a->whole.blocks[axis] =
            (hl_u32)hl_divide_up(job->a.head.extent[axis], hl_kept_cells(job, plan, layout, axis));
    (layout->shuffles ? cut_for_waves : cut_for_blocks)(job, plan, (double)columns, resident, a);
    const int64_t outer =
        layout->shuffles ? hl_min(a->whole.blocks[HL_LANES], HL_OUTER_COLUMNS) : 0;
    return (columns + job->members * outer * (HL_OUTER_PIECES - 1)) * a->whole.blocks[0];
}

/* A wave has no time to wait for a load. Nothing goes to L2 ahead of an inbox, so one that holds
 * the small planes of a 2-D grid has to be deep. */
static int fewest_ahead(const hl_job *job, const hl_method *method, int lanes) {
    const bool is_flat = job->setting->ndim == 2;
    if (method->has_inboxes) return is_flat ? 3 : 1;
    return is_flat && lanes == job->machine.wave_size;
}

static void propose(const hl_job *job, const hl_method *method, hl_consider *consider,
                    void *chooser) {
    static const int cells[2][8][2] = {
        {{1, 1}, {1, 2}, {1, 4}, {1, 8}},
        {{1, 1}, {2, 1}, {4, 1}, {1, 2}, {2, 2}, {4, 2}, {1, 4}, {2, 4}}};
    const int threads[2][10][2] = {{{1, job->machine.wave_size}, {1, 128}, {1, 256}},
                                   {{8, 16},
                                    {16, 16},
                                    {32, 16},
                                    {4, 32},
                                    {8, 32},
                                    {12, 32},
                                    {16, 32},
                                    {32, 32},
                                    {4, 64},
                                    {8, 64}}};
    const int kind = job->setting->ndim - 2,
              deepest = (int)hl_min(hl_max(MOST_LEVELS / job->stencil->stages, 1), job->steps);
    for (int i = 0; kind >= 0 && i < HL_COUNT(*cells) && *cells[kind][i]; i++)
        for (int j = 0; j < HL_COUNT(*threads) && *threads[kind][j]; j++)
            for (int steps = 1; steps <= (kind ? hl_min(deepest, 4) : deepest); steps++)
                for (int ahead = fewest_ahead(job, method, threads[kind][j][1]); ahead <= 3;
                     ahead++)
                    consider(chooser, (hl_plan){method,
                                                steps,
                                                {1, cells[kind][i][0], cells[kind][i][1]},
                                                {1, threads[kind][j][0], threads[kind][j][1]},
                                                ahead});
}

static void propose_march(const hl_job *job, hl_consider *consider, void *chooser) {
    propose(job, &hl_march_method, consider, chooser);
}

static void propose_pipeline(const hl_job *job, hl_consider *consider, void *chooser) {
    propose(job, &hl_pipeline_method, consider, chooser);
}

/* A ghost plane gets its value or its sign as a whole, and its own ghosts are filled as any plane's
 * are. The corners between them are then wrong if they depend on both faces, and are read. */
static bool reads_uneven_corners(const hl_job *job) {
    for (int c = 0; c < job->stencil->components; c++) {
        const hl_component *about = &job->analysis->components[c];
        bool is_uneven = false;
        for (int side = 0; side < 2; side++)
            for (int face = 2; face < 6; face++) {
                const int first = about->boundary[HL_PLANES][side],
                          later = about->boundary[face / 2][face % 2];
                if (!hl_axis_exists(job, face / 2)) continue;
                is_uneven |= first == HL_ODD && later == HL_CONSTANT;
                is_uneven |=
                    first == HL_CONSTANT &&
                    (later == HL_ODD || (later == HL_CONSTANT && job->setting->has_face_values));
            }
        for (int stage = 0; stage < job->stencil->stages && is_uneven; stage++) {
            const hl_reach *reach = &job->analysis->stages[stage].reach[c];
            if (reach->sideways > 0 || reach->sideways_below > 0) return true;
        }
    }
    return false;
}

static bool applies(const hl_job *job, const hl_plan *plan) {
    const hl_i64 *extent = job->a.head.extent;
    if (job->setting->ndim == 1 || !hl_suits_blocks(job, plan) ||
        plan->cells[0] * plan->threads[0] != 1 ||
        plan->steps * job->stencil->stages > hl_max(MOST_LEVELS, job->stencil->stages) ||
        plan->ahead > MOST_AHEAD || (plan->method->has_inboxes && !hl_inbox_share(job, plan)) ||
        reads_uneven_corners(job))
        return false;

    /* Planes are numbered with 32 bits, and go round the box at most once. */
    if (extent[0] > 1 << 28 || extent[1] * extent[2] > INT32_MAX ||
        extent[0] < hl_max(hl_reach_of_levels(job, plan, HL_PLANES, false, false),
                           hl_reach_of_levels(job, plan, HL_PLANES, true, false)))
        return false;
    const hl_layout layout = hl_lay_out_levels(job, plan);
    return hl_kept_cells(job, plan, &layout, HL_ROWS) > 0 &&
           hl_kept_cells(job, plan, &layout, HL_LANES) > 0 && resident_for(job, plan, &layout);
}

static bool is_deep(const hl_job *job, const hl_layout *layout) {
    return layout->is_framed && span_of_first_window(job) >= DEEP_WINDOW;
}

/* Sliding a window moves its registers, unless the loop is unrolled as often as it carries planes.
 */
static hl_work work_of_a_turn(const hl_job *job, const hl_plan *plan, const hl_layout *layout,
                              double near_face) {
    const carried sum = count_carried(job, plan, layout);
    const int height = plan->cells[1] * plan->threads[1], stages = job->stencil->stages;
    const double inbox_frames = hl_inbox_depth(plan) ? 6 * sum.frames : 0;
    hl_work turn = {.instructions = 14 + 4 * sum.frames + inbox_frames + sum.delayed,
                    .shared_words = 3 * sum.frames + inbox_frames + 2 * sum.delayed};
    int64_t deepest = 0, invalid_rows = 0;
    for (int level = 0; level < plan->steps * stages; level++) {
        const hl_stage *stage = hl_stage_at(job, level);
        if (level) invalid_rows += stage->unturned[0][HL_ROWS] + stage->unturned[1][HL_ROWS];
        turn.instructions += hl_product(plan->cells) * hl_stage_instructions(job, level % stages) *
                                 (1 - 0.7 * (double)invalid_rows / height) +
                             12 * layout->is_framed;
        hl_add_exchange(job, plan, layout, level % stages, near_face, &turn);
        deepest = hl_max(deepest, stage->below[0] + stage->above[0]);
    }
    const int ahead = loads_ahead(plan),
              unrolled = (int)hl_max(ahead, 1) * (ahead == 3 && is_deep(job, layout) ? 2 : 1);
    turn.instructions += ahead >= deepest ? 0 : 1.2 * sum.windows / unrolled;
    return turn;
}

/* A load has `ahead` turns in which to arrive. With none, it is waited for, but comes from L2. */
static double waits_in_a_turn(const hl_job *job, const hl_plan *plan, const hl_work *turn,
                              int crowd) {
    const hl_chip *chip = &job->machine.chip;
    const double from_l2 = 0.16 * (1 + crowd), share = hl_inbox_share(job, plan);
    if (!plan->ahead) return from_l2;
    if (hl_inbox_depth(plan) && !chip->has_async_copies) return 1;
    const double turn_ns = turn->instructions * HL_TUNED(chip, ten_instructions_ns) / 10;
    const double waits = fmax(1.0 / plan->ahead - turn_ns / HL_TUNED(chip, memory_trip_ns), 0);
    return hl_inbox_depth(plan) ? share * waits + (1 - share) * from_l2 : waits;
}

/* Turns in a round of the loop, before a deep march doubles it. A 2-D pipeline's turns are short,
 * and go in pairs. */
static int turns_in_a_round(const hl_job *job, const hl_plan *plan) {
    return hl_inbox_depth(plan) ? 1 + (job->setting->ndim == 2) : (int)hl_max(plan->ahead, 1);
}

static hl_estimate estimate(const hl_job *job, const hl_plan *plan) {
    const hl_layout layout = hl_lay_out_levels(job, plan);
    const int resident = resident_for(job, plan, &layout);
    hl_step_args a;
    const double blocks =
        (double)share_out(job, plan, &layout, resident * job->machine.processors, &a);
    const hl_work turn = work_of_a_turn(job, plan, &layout,
                                        hl_share_near_faces(job, &layout, a.whole.blocks, blocks));
    const double planes = (double)job->a.head.extent[0] / a.whole.blocks[0],
                 turns = planes + hl_idle_planes(job, plan);
    const double primed = span_of_first_window(job);

    const int crowd = job->setting->ndim == 3 ? job->stencil->components : 0;
    const double pace = job->setting->ndim == 2 ? (layout.shuffles || resident > 1 ? 0.8 : 0.88)
                                                : (resident > 1 ? 1.12 : 1.25);
    hl_work work = {blocks,
                    hl_product(plan->threads),
                    resident,
                    PRIMING_INSTRUCTIONS + turns * turn.instructions * pace,
                    turns * turn.shared_words,
                    turns * turn.barriers * (0.75 + 0.25 / layout.together),
                    2 + turns * waits_in_a_turn(job, plan, &turn, crowd)};
    hl_add_transfers(job, plan, &layout, (planes + turns + primed) / 2, &work);
    hl_add_tapes(job, plan, turns * plan->steps, &work);
    double read, written;
    hl_step_bytes(job, plan->steps, &read, &written);
    const double loaded =
        blocks * (turns + primed / 2) * work.threads * hl_product(plan->cells) / hl_all_cells(job);
    const double again = (turns + primed / 2) / planes; /* which L2 has long forgotten */
    const double missed = 0.06 + 0.02 * crowd;          /* of what the neighbours load too */
    work.memory_bytes =
        1.1 * hl_scatter(job, plan) * (read * (again + missed * (loaded - again)) + written);
    return (hl_estimate){
        hl_launch_ns(job, &work) * spilling_of(job, plan, &layout, resident) *
            inbox_factor(job, plan, &layout, resident),
        (turn.instructions + 15.0 * job->stencil->components * job->stencil->stages * plan->steps) *
            (double)(turns_in_a_round(job, plan) + layout.shuffles)};
}

/* Doubling the loop halves the moves that slide the windows, which matter if those are deep. With
 * few planes ahead it gains as often as it loses, unless there are points: in a loop of one turn
 * with their branches, the compiler moves a plane that it has just asked for, and so waits for it.
 */
static int unrolling_of(const hl_job *job, const hl_plan *plan, const hl_layout *layout) {
    if (hl_inbox_depth(plan)) return turns_in_a_round(job, plan);
    const bool pays = plan->ahead == 3 || (plan->ahead == 1 && job->setting->has_points);
    const double code = work_of_a_turn(job, plan, layout, 1).instructions * plan->ahead;
    return pays && is_deep(job, layout) && code <= MOST_DOUBLED_CODE ? 2 : 1;
}

static void emit(FILE *out, const hl_job *job, const hl_plan *plan, hl_bounds *bounds) {
    const hl_layout layout = hl_lay_out_levels(job, plan);
    *bounds = (hl_bounds){hl_product(plan->threads), resident_for(job, plan, &layout),
                          hl_bytes_with_inboxes(job, plan, &layout)};
    hl_write_inboxes(out, job, plan, &layout);
    hl_write_layout(out, job, plan, &layout);
    hl_write_levels(out, job, plan, &layout);
    fprintf(out, "static constexpr int ahead = %d, unroll = %d;\n", loads_ahead(plan),
            unrolling_of(job, plan, &layout));
}

static void launch(hl_job *job, const hl_plan *plan, const hl_code *code, int stage) {
    const hl_layout layout = hl_lay_out_levels(job, plan);
    hl_submit(job, code->step[stage],
              share_out(job, plan, &layout, code->resident_blocks, &job->a.head),
              hl_product(plan->threads), hl_bytes_with_inboxes(job, plan, &layout));
}

const hl_method hl_march_method = {"march", "march",  false, false, propose_march,
                                   applies, estimate, emit,  launch};
const hl_method hl_pipeline_method = {"pipeline", "march",  false, false,  propose_pipeline,
                                      applies,    estimate, emit,  launch, .has_inboxes = true};
