#include "sampling/reading.h"
#include "sampling/manifest.h"

/* Lanes that hit in a cache ask for no port, but waves far beyond the ports only fight for them. */
enum { WAVES_PER_PORT = 2, SERIAL_BLOCK_ITEMS = 1024 };

hiplet_status hl_check_files(const hiplet_adjacency *adjacency,
                             const hiplet_file_array_handle *files) {
    HL_REQUIRE(adjacency);
    if (!adjacency->folder) {
        HL_CHECK(!files, "an adjacency in memory takes no files");
        return HIPLET_OK;
    }
    HL_CHECK(files, "an adjacency in a folder needs the handles of its files");
    for (int i = 0; i < adjacency->file_count; i++) {
        const hiplet_adjacency_file_info *file = &adjacency->files[i];
        HL_CHECK(files[i].system.layout == HIPLET_HANDLE_LAYOUT &&
                     files[i].rows == file->layout.rows &&
                     files[i].row_bytes == hl_dtype_bytes(file->layout.dtype),
                 "files[%d] is not a handle of %s", i, file->path);
    }
    hl_manifest manifest;
    HL_TRY(hl_read_manifest(adjacency->folder, &manifest));
    HL_CHECK(hl_folder_info(&manifest).checksum == adjacency->checksum,
             "%s holds another graph than when it was opened", adjacency->folder);
    return HIPLET_OK;
}

hiplet_status hl_check_sampling(const hiplet_adjacency *adjacency,
                                const hiplet_file_array_handle *files, const hiplet_view *vertices,
                                const char *name, const hiplet_generator_handle *generator) {
    HL_TRY(hl_check_files(adjacency, files));
    HL_TRY(hl_check_keys(adjacency->context, vertices, name));
    HL_CHECK_TYPE(vertices->dtype.code != HIPLET_FLOAT, "%s must be integers, not %s", name,
                  hl_dtype_name(vertices->dtype).text);
    HL_CHECK(vertices->ndim == 1, "%s must have one dimension, not shape %s", name,
             hl_shape_name(vertices->ndim, vertices->shape).text);
    HL_CHECK(hl_count(vertices) <= INT32_MAX, "a call takes at most 2^31 - 1 %s, not %" PRId64,
             name, hl_count(vertices));
    HL_REQUIRE(generator);
    HL_CHECK(generator->layout == HIPLET_HANDLE_LAYOUT,
             "generator is not a handle from hiplet_generator_next");
    return HIPLET_OK;
}

hl_adjacency hl_adjacency_with(const hiplet_adjacency *adjacency,
                               const hiplet_file_array_handle *files, hl_u64 *fault) {
    hl_adjacency g = adjacency->on_device;
    for (int i = 0; i < adjacency->file_count; i++) g.files[i] = files[i];
    g.fault = fault;
    return g;
}

void hl_launch_over_rows(hl_call *call, const hl_row_kernel *kernel, const hl_adjacency *g,
                         int64_t count, const void *arguments) {
    if (!count) return;
    int64_t ports = 0;
    for (int i = 0; i < HL_ROW_ARRAYS; i++)
        if (!g->files[i].resident) ports += g->files[i].system.port_count;
    /* On the CPU each item costs cache misses, so even a few are worth sharing among the cores. */
    int64_t blocks =
        call->device->serial ? hl_divide_up(count, SERIAL_BLOCK_ITEMS) : hl_blocks_for(call, count);
    if (ports && !call->device->serial)
        blocks = hl_min(
            blocks, hl_divide_up(ports * WAVES_PER_PORT * call->device->info.wave_size, HL_BLOCK));
    const char *name = g->offsets ? kernel->in_memory : kernel->in_files;
    hl_launch(call, hl_builtin(call, kernel->file, name), blocks, HL_BLOCK, 0, arguments);
}

hiplet_status hl_report_row_fault(hl_call *call, const hiplet_adjacency *adjacency, uint64_t fault,
                                  hl_column vertices, const char *name) {
    static const char *const findings[HL_ROW_ARRAYS] = {
        [HL_OFFSETS] = "the offsets don't rise within the arcs, at vertex",
        [HL_ENDS] = "no vertex is at the end of arc",
        [HL_CUMULATIVE] = "the weights don't rise in the row that begins at arc"};
    if (call->status || fault == HL_NO_FAULT) return call->status;
    const int kind = (int)(fault % HL_ROW_FAULTS);
    const int64_t index = (int64_t)(fault / HL_ROW_FAULTS);
    HL_CHECK(kind >= HL_ROW_ARRAYS, "%s is damaged: %s %" PRId64, adjacency->files[kind].path,
             findings[kind], index);

    uint64_t word = 0;
    const int bytes = vertices.bits / 8;
    HL_TRY(hl_download(call, &word, (const char *)vertices.data + index * bytes, bytes));
    const bool negative = vertices.code == HL_SIGNED && word >> (vertices.bits - 1);
    const uint64_t magnitude = !negative ? word : bytes == 4 ? -(uint32_t)word : -word;
    return HL_FAIL(INVALID_VALUE,
                   "%s[%" PRId64 "] is %s%" PRIu64 ", but the graph has %lld vertices", name, index,
                   negative ? "-" : "", magnitude, adjacency->on_device.vertices);
}
