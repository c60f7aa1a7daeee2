#include "stencil/schedule.h"

#include <math.h>

#include "core/status.h"

/* More would save next to nothing. */
enum { MOST_CHECKPOINTS = 1024 };

/* The most stretches that can be retraced if none is passed over more than `passes` times. That is
 * (checkpoints + passes) choose either. */
static double span(int checkpoints, int64_t passes) {
    double ways = passes >= 0;
    for (int64_t i = 1; i <= hl_min(checkpoints, passes); i++)
        ways = ways * (double)(hl_max(checkpoints, passes) + i) / (double)i;
    return ways;
}

static int64_t passes_for(int64_t stretches, int checkpoints) {
    if (checkpoints == 1) return stretches - 1;
    int64_t passes = 0;
    while (span(checkpoints, passes) < (double)stretches) passes++;
    return passes;
}

int64_t hl_next_checkpoint(int64_t stretches, int checkpoints) {
    const int64_t passes = passes_for(stretches, checkpoints);
    const double rest = span(checkpoints - 1, passes);
    return (int64_t)fmax(fmax(span(checkpoints, passes - 2), (double)stretches - rest), 1);
}

/* The first stretch, which may be short, is passed over as often as any. */
static double repeats(const hl_schedule *schedule) {
    if (schedule->stretches <= 1) return 0;
    const int64_t passes = passes_for(schedule->stretches, schedule->checkpoints);
    const double passed =
        (double)passes * (double)schedule->stretches - span(schedule->checkpoints + 1, passes - 1);
    return passed * (double)schedule->stretch -
           (double)passes * (double)(schedule->stretches * schedule->stretch - schedule->steps);
}

int64_t hl_repeated_steps(const hl_schedule *schedule) {
    return (int64_t)fmin(repeats(schedule), 0x1p62);
}

int64_t hl_least_schedule_bytes(int64_t steps, int64_t state_bytes, int64_t taped_bytes) {
    const double all = (double)steps * (double)taped_bytes;
    return (int64_t)fmin(all, (double)(state_bytes + taped_bytes));
}

hl_schedule hl_schedule_for(int64_t steps, int64_t state_bytes, int64_t taped_bytes,
                            int64_t bytes) {
    hl_schedule best = {steps, steps, steps > 0, 0};
    if (!taped_bytes || bytes / taped_bytes >= steps) return best;
    for (int checkpoints = 1; checkpoints <= MOST_CHECKPOINTS; checkpoints++) {
        const int64_t stretch = (bytes - checkpoints * state_bytes) / taped_bytes;
        if (stretch < 1) break;
        const hl_schedule one = {steps, stretch, hl_divide_up(steps, stretch), checkpoints};
        if (!best.checkpoints || repeats(&one) < repeats(&best)) best = one;
    }
    return best;
}
