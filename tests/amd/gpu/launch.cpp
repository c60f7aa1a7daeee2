#include "gpu/launch.hpp"

#include "gpu/chip.hpp"

#include <algorithm>
#include <cstring>

namespace amdsim {
namespace {

// Round to nearest, and keep subnormals, in every precision.
constexpr u32 DEFAULT_FLOAT_MODE = 0xf0;

// For each lane of a kernel that recurses, or calls through pointers. It is HIP's default limit.
constexpr u32 DYNAMIC_STACK_BYTES = 1024;

// HSA's kernel dispatch packet, from which a kernel may read its shape.
struct DispatchPacket {
    u16 header, dimensions, block[3], : 16;
    u32 threads_in_grid[3], scratch_bytes, lds_bytes;
    u64 descriptor, kernarg, reserved, completion_signal;
};

int wave_size(const Kernel &kernel) { return kernel.descriptor.wave32 ? 32 : 64; }
int allocated_vgprs(const KernelDescriptor &descriptor) {
    return 8 * (descriptor.vgpr_granules + 1);
}
u32 round_up(u32 n, u32 unit) { return (n + unit - 1) / unit * unit; }

} // namespace

int blocks_per_processor(const Kernel &kernel, int threads, size_t dynamic_lds_bytes) {
    const int lanes = round_up(threads, wave_size(kernel));
    const int waves_per_simd = chip().vgprs_per_simd / allocated_vgprs(kernel.descriptor);
    const size_t lds_bytes = std::max<size_t>(kernel.descriptor.lds_bytes + dynamic_lds_bytes, 1);
    return std::min({MAX_BLOCKS_PER_PROCESSOR, THREADS_PER_PROCESSOR / lanes,
                     SIMDS_PER_PROCESSOR * waves_per_simd * wave_size(kernel) / lanes,
                     int(LDS_BYTES / lds_bytes)});
}

// Compilers count on a kernarg segment being padded to 16 bytes.
Launch::Launch(std::shared_ptr<const Module> loaded, const Kernel &kernel, const Shape &shape,
               void **arguments)
    : module(std::move(loaded)), kernel(kernel), shape(shape),
      packet(sizeof(DispatchPacket), device()),
      kernarg(round_up(kernel.descriptor.kernarg_bytes + 1, 16), device()) {
    for (const Argument &argument : kernel.arguments) {
        const bool hidden = argument.kind.starts_with("hidden_");
        const u64 value = hidden ? hidden_argument(argument.kind) : 0;
        memcpy(kernarg->data + argument.offset, hidden ? &value : *arguments++, argument.bytes);
    }

    DispatchPacket fields{.dimensions = 3,
                          .scratch_bytes = kernel.descriptor.scratch_bytes,
                          .lds_bytes = lds_bytes(),
                          .kernarg = kernarg->address};
    for (int axis = 0; axis < 3; axis++) {
        fields.block[axis] = u16(shape.block[axis]);
        fields.threads_in_grid[axis] = shape.grid[axis] * shape.block[axis];
    }
    memcpy(packet->data, &fields, sizeof fields);
}

// The rest are zero: offsets and remainders of the grid, and null pointers to what isn't modelled.
u64 Launch::hidden_argument(std::string_view kind) {
    if (kind.starts_with("hidden_block_count_")) return shape.grid[kind.back() - 'x'];
    if (kind.starts_with("hidden_group_size_")) return shape.block[kind.back() - 'x'];
    if (kind == "hidden_grid_dims") return 3;
    if (kind == "hidden_dynamic_lds_size") return shape.dynamic_lds_bytes;
    if (kind == "hidden_hostcall_buffer") return hostcalls.emplace(device()).address();
    return 0;
}

Dim3 Launch::block_id(u64 block) const {
    const Dim3 &grid = shape.grid;
    return {u32(block % grid[0]), u32(block / grid[0] % grid[1]), u32(block / grid[0] / grid[1])};
}

int Launch::waves_per_block() const {
    return round_up(shape.threads(), wave_size(kernel)) / wave_size(kernel);
}

void Launch::set_scalars(Wave &wave, u64 block, int wave_in_block) const {
    const KernelDescriptor &descriptor = kernel.descriptor;
    u32 *next = wave.sgpr;
    const auto give_pair = [&](u64 value) { *next++ = u32(value), *next++ = u32(value >> 32); };
    if (descriptor.wants_scratch_descriptor) give_pair(0), give_pair(join(0, SCRATCH_DESCRIPTOR));
    if (descriptor.wants_packet) give_pair(packet->address);
    if (descriptor.wants_queue) give_pair(0);
    if (descriptor.wants_kernarg) give_pair(kernarg->address);
    if (descriptor.wants_dispatch_id) give_pair(0);
    if (descriptor.wants_flat_scratch) give_pair(0);
    if (descriptor.wants_scratch_bytes) *next++ = wave.scratch_bytes;

    const Dim3 id = block_id(block);
    next = wave.sgpr + descriptor.user_sgprs;
    if (chip().generation >= 12) {
        wave.sgpr[TTMP + 7] = pack(id[1], id[2]);
        wave.sgpr[TTMP + 8] = wave_in_block << 25;
        wave.sgpr[TTMP + 9] = id[0];
    } else {
        for (int axis = 0; axis < 3; axis++)
            if (descriptor.block_ids >> axis & 1) *next++ = id[axis];
    }
    if (descriptor.wants_scratch_descriptor && descriptor.wants_scratch_offset) *next++ = 0;
}

void Launch::start(Wave &wave, u64 block, int wave_in_block) const {
    const KernelDescriptor &descriptor = kernel.descriptor;
    if (descriptor.float_mode != DEFAULT_FLOAT_MODE)
        fault("the float mode %#x is not modelled", descriptor.float_mode);
    if (descriptor.preloaded_arguments || descriptor.wants_block_info)
        fault("preloaded arguments and the workgroup's info register are not modelled");

    wave.size = wave_size(kernel);
    wave.state = Wave::RUNNING;
    wave.pc = (*module->image)->address + kernel.entry;
    wave.scc = RUBBISH & 1;
    wave.indexing = false;
    wave.scratch_bytes =
        round_up(descriptor.scratch_bytes + descriptor.dynamic_stack * DYNAMIC_STACK_BYTES, 16);
    wave.scratch.assign(wave.size * wave.scratch_bytes, RUBBISH);

    const int vgprs = allocated_vgprs(descriptor);
    const int agprs = chip().generation == 9 ? vgprs - 4 * (descriptor.accum_offset + 1) : 0;
    memset(wave.vgpr, RUBBISH, (vgprs - agprs) * sizeof *wave.vgpr);
    memset(wave.vgpr + FIRST_AGPR, RUBBISH, agprs * sizeof *wave.vgpr);
    memset(wave.sgpr, RUBBISH, sizeof wave.sgpr); // with exec_hi, at a wave of 32
    set_scalars(wave, block, wave_in_block);

    // v0 has a thread's three coordinates, in ten bits each.
    const u32 first = wave_in_block * wave.size, width = shape.block[0], height = shape.block[1];
    const int lanes = std::min<int>(wave.size, shape.threads() - first);
    wave.set_mask(EXEC, ~0ull >> (64 - lanes));
    for (int lane = 0; lane < lanes; lane++) {
        const u32 thread = first + lane, row = thread / width;
        wave.vgpr[0][lane] = thread % width | (descriptor.thread_ids > 0 ? row % height << 10 : 0) |
                             (descriptor.thread_ids > 1 ? row / height << 20 : 0);
    }
}

} // namespace amdsim
