// The instructions in which a lane sees another's registers, or its own place in the wave.
#include "isa/opcodes.hpp"

namespace amdsim {
namespace {

// Adds the number of lower lanes that are set in one half of a mask.
template <int first_lane> void count_lower(Wave &wave, const Instruction &instruction) {
    const Source<u32> mask(wave, instruction, 1), base(wave, instruction, 2);
    write_result(wave, instruction, [&](size_t lane) {
        return base[lane] + std::popcount(mask[lane] & u32(((1ull << lane) - 1) >> first_lane));
    });
}

void read_first_lane(Wave &wave, const Instruction &instruction) {
    const int lane = wave.exec() ? std::countr_zero(wave.exec()) : 0;
    write_scalar(wave, instruction.operands[0], wave.vgpr[instruction.operands[1].index][lane]);
}

// These two ignore EXEC.
void read_lane(Wave &wave, const Instruction &instruction) {
    const u32 lane = read_scalar<u32>(wave, instruction.operands[2]) % wave.size;
    write_scalar(wave, instruction.operands[0], wave.vgpr[instruction.operands[1].index][lane]);
}

void write_lane(Wave &wave, const Instruction &instruction) {
    const u32 lane = read_scalar<u32>(wave, instruction.operands[2]) % wave.size;
    wave.vgpr[instruction.operands[0].index][lane] =
        read_scalar<u32>(wave, instruction.operands[1]);
}

// Each lane of a row of 16 names its source in four bits. With `across`, that is in the other row.
// The two bits of op_sel mean what fi and bound_ctrl do in DPP.
template <bool across> void permute_rows(Wave &wave, const Instruction &instruction) {
    const u64 places = join(read_scalar<u32>(wave, instruction.operands[2]),
                            read_scalar<u32>(wave, instruction.operands[3]));
    Instruction move{.operands = instruction.operands,
                     .dpp = {.used = true,
                             .zero_if_absent = bool(instruction.op_sel & 2),
                             .fetch_inactive = bool(instruction.op_sel & 1)}};
    for (int lane = 0; lane < wave.size; lane++)
        move.dpp.source[lane] = i8((lane / 16 ^ across) * 16 + (places >> lane % 16 * 4 & 15));
    move.operands[1].permuted = true, move.operands[1].plain = false;
    const Source<u32> source(wave, move, 1);
    write_result(wave, move, [&](size_t lane) { return source[lane]; });
}

// These two go through the LDS's crossbar and not its memory, so a lane is named by a byte address.
// What comes from an inactive lane, or from none, is zero.
void pull(Wave &wave, const Instruction &instruction) {
    const Source<u32> address(wave, instruction, 1), data(wave, instruction, 2);
    const u64 exec = wave.exec();
    write_result(wave, instruction, [&](size_t lane) {
        const u32 source = (address[lane] + instruction.offset) / 4 & (wave.size - 1);
        return has_lane(exec, source) ? data[source] : 0;
    });
}

void push(Wave &wave, const Instruction &instruction) {
    const Source<u32> address(wave, instruction, 1), data(wave, instruction, 2);
    u32 received[MAX_LANES] = {};
    each_active(wave, [&](int lane) {
        received[(address[lane] + instruction.offset) / 4 & (wave.size - 1)] = data[lane];
    });
    write_result(wave, instruction, [&](size_t lane) { return received[lane]; });
}

} // namespace

void define_cross_lane(Opcodes table) {
    table.add("v_mbcnt_lo_u32_b32", count_lower<0>);
    table.add("v_mbcnt_hi_u32_b32", count_lower<32>);
    table.add("v_readfirstlane_b32", read_first_lane);
    table.add("v_readlane_b32", read_lane);
    table.add("v_writelane_b32", write_lane);
    table.add("v_permlane16_b32", permute_rows<false>, Form::MIXED);
    table.add("v_permlanex16_b32", permute_rows<true>, Form::MIXED);
    table.add("ds_bpermute_b32", pull);
    table.add("ds_permute_b32", push);
}

} // namespace amdsim
