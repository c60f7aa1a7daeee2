#include "primitives/scan.h"
#include "primitives/scan_args.h"

static const char SCAN[] = "primitives/scan.hip";

void hl_expect_scan(hl_call *call) {
    hl_compile_ahead(call, SCAN, (const char *[]){"scan_tiles"}, 1);
}

/* Up to so many, each tile adds up the sums of those before it, which spares a launch. */
enum { FEW_TILES = 512 };

/* No block waits for another: the tiles' sums are found by a launch of their own. */
void hl_scan_columns(hl_call *call, hl_u64 *values, int64_t rows, int64_t columns, int64_t pitch,
                     hl_u64 *total) {
    hl_scan_args a = {values, rows * columns, rows, pitch};
    const int64_t tiles = hl_max(hl_divide_up(a.count, HL_SCAN_TILE), 1);
    const hl_block *mark = call->scratch;
    a.total = total;
    a.sums_are_scanned = tiles > FEW_TILES;
    if (tiles > 1) {
        a.tile_sums = hl_scratch(call, hl_u64, tiles);
        hl_launch(call, hl_builtin(call, SCAN, "sum_tiles"), tiles, HL_BLOCK, 0, &a);
        if (a.sums_are_scanned) hl_scan(call, a.tile_sums, tiles, NULL);
    }
    hl_launch(call, hl_builtin(call, SCAN, "scan_tiles"), tiles, HL_BLOCK, 0, &a);
    hl_release_scratch(call, mark);
}

void hl_scan(hl_call *call, hl_u64 *values, int64_t count, hl_u64 *total) {
    hl_scan_columns(call, values, 1, count, count, total);
}
