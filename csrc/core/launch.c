#include "core/launch.h"

/* On the CPU, a block is also how often the progress callback gets a chance. A simulator gets few
 * blocks, so that small tests go round a kernel's loop over grid_range. */
enum { SERIAL_BLOCK_ITEMS = 1 << 15, SIMULATED_BLOCKS = 5 };

void hl_launch_shaped(hl_call *call, void *function, const hl_shape *shape, void **arguments) {
    if (call->status) return;
    call->busy = true;
    hl_note(call, call->device->platform->launch(call->device, function, shape, arguments,
                                                 &call->interrupt));
}

static void launch(hl_call *call, void *function, int64_t blocks, int threads, int shared_bytes,
                   const void *arguments, bool overlaps) {
    if (call->device->serial) threads = 1;
    if (!call->status && blocks > hl_most_blocks(threads))
        hl_note(call,
                HL_FAIL(INVALID_VALUE,
                        "this input needs a launch of %" PRId64 " blocks of %d threads, and a "
                        "grid holds at most %" PRId64,
                        blocks, threads, hl_most_blocks(threads)));
    const hl_shape shape = {
        {(uint32_t)blocks, 1, 1}, {(uint32_t)threads, 1, 1}, (uint32_t)shared_bytes, overlaps};
    if (blocks > 0) hl_launch_shaped(call, function, &shape, (void *[]){(void *)arguments});
}

void hl_launch(hl_call *call, void *function, int64_t blocks, int threads, int shared_bytes,
               const void *arguments) {
    launch(call, function, blocks, threads, shared_bytes, arguments, false);
}

void hl_launch_overlapping(hl_call *call, void *function, int64_t blocks, int threads,
                           int shared_bytes, const void *arguments) {
    launch(call, function, blocks, threads, shared_bytes, arguments, true);
}

int64_t hl_blocks_for(const hl_call *call, int64_t count) {
    if (call->device->serial) return hl_divide_up(count, SERIAL_BLOCK_ITEMS);
    const int most =
        hl_is_host(call->context)
            ? SIMULATED_BLOCKS
            : HL_TUNED(&call->device->chip, blocks_per_processor) * call->device->info.processors;
    return hl_min(hl_divide_up(count, HL_BLOCK), most);
}

void hl_launch_over(hl_call *call, const char *file, const char *name, int64_t count,
                    const void *arguments) {
    if (count)
        hl_launch(call, hl_builtin(call, file, name), hl_blocks_for(call, count), HL_BLOCK, 0,
                  arguments);
}

hl_u64 *hl_fault_word(hl_call *call) {
    hl_u64 *word = hl_scratch(call, hl_u64, 1);
    hl_fill(call, word, (uint8_t)HL_NO_FAULT, sizeof *word);
    return word;
}

uint64_t hl_find_fault(hl_call *call, const char *file, const char *name, int64_t count,
                       hl_u64 **fault, const void *arguments) {
    uint64_t first = HL_NO_FAULT;
    *fault = hl_fault_word(call);
    hl_launch_over(call, file, name, count, arguments);
    return hl_download(call, &first, *fault, sizeof first) ? HL_NO_FAULT : first;
}

int hl_resident_blocks(hl_call *call, void *function, int threads, int shared_bytes) {
    if (call->status) return 1;
    return call->device->platform->resident_blocks(call->device, function, threads,
                                                   (size_t)shared_bytes);
}
