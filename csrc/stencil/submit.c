#include "stencil/submit.h"

#include "core/replay.h"

/* A graph is used again only if its arguments are the same to the byte, so they hold no step. */
static void record(hl_job *job, void *function, const hl_shape *shape) {
    hl_recorder *recorder = job->recorder;
    const size_t bytes = hl_argument_bytes(job->stencil);
    hl_step_args *kept =
        memcpy(recorder->arguments + (size_t)recorder->count * bytes, &job->a, bytes);
    kept->step = 0;
    kept->tick = recorder->count % 2;
    if (!job->analysis->counts_steps) kept->first_step = kept->run_steps = (hl_i64)(kept->seed = 0);
    recorder->nodes[recorder->count++] = (hl_node){function, *shape, kept};
}

void hl_submit_grid(hl_job *job, void *function, const uint32_t grid[3], int threads,
                    int shared_bytes) {
    const hl_shape shape = {{grid[0], grid[1], grid[2]},
                            {hl_is_serial(job) ? 1 : (uint32_t)threads, 1, 1},
                            (uint32_t)shared_bytes,
                            .overlaps = true};
    if (job->call->status) return;
    if (job->recorder)
        record(job, function, &shape);
    else
        hl_launch_shaped(job->call, function, &shape, (void *[]){&job->a});
}

void hl_submit(hl_job *job, void *function, int64_t blocks, int threads, int shared_bytes) {
    hl_call *call = job->call;
    const int64_t most = hl_most_blocks(threads);
    if (blocks > UINT32_MAX && !call->status)
        hl_note(call, HL_FAIL(INVALID_VALUE,
                              "this grid needs %" PRId64 " blocks, and a kernel can number 2^32",
                              blocks));
    for (int64_t done = 0; done < blocks && !call->status; done += most) {
        job->a.head.first_block = (hl_u32)done;
        hl_submit_grid(job, function,
                       (const uint32_t[]){(uint32_t)hl_min(blocks - done, most), 1, 1}, threads,
                       shared_bytes);
    }
    job->a.head.first_block = 0;
}

void hl_submit_together(hl_job *job, void *function, int64_t first_block, int64_t blocks,
                        int threads, int shared_bytes) {
    const hl_shape shape = {{(uint32_t)blocks, 1, 1},
                            {(uint32_t)threads, 1, 1},
                            (uint32_t)shared_bytes,
                            .cooperates = true};
    job->a.head.first_block = (hl_u32)first_block;
    hl_launch_shaped(job->call, function, &shape, (void *[]){&job->a});
    job->a.head.first_block = 0;
}

void hl_begin_recording(hl_job *job, hl_recorder *recorder, int most) {
    hl_call *call = job->call;
    *recorder =
        (hl_recorder){hl_host_scratch(call, most * (int64_t)sizeof(hl_node)),
                      hl_host_scratch(call, most * (int64_t)hl_argument_bytes(job->stencil))};
    job->recorder = recorder;
    job->a.head.clock = job->clock;
}

void hl_end_recording(hl_job *job, int64_t first_step, int64_t times) {
    const hl_recorder *recorder = job->recorder;
    if (job->a.head.clock) hl_send(job->call, job->a.head.clock, &first_step, sizeof first_step);
    const double began = hl_seconds();
    hl_replay(job->call, recorder->nodes, recorder->count, hl_argument_bytes(job->stencil), 0);
    job->recording_seconds += hl_seconds() - began;
    hl_replay(job->call, recorder->nodes, recorder->count, hl_argument_bytes(job->stencil), times);
    job->recorder = NULL;
    job->a.head.clock = NULL;
}
