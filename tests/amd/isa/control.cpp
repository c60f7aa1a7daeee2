// Branches, calls, barriers and the other instructions that steer a wave.
#include "isa/opcodes.hpp"

namespace amdsim {
namespace {

template <auto taken> void branch(Wave &wave, const Instruction &instruction) {
    if (taken(wave)) wave.pc += 4 * i16(instruction.operands[0].value);
}

template <Wave::State state> void become(Wave &wave, const Instruction &) { wave.state = state; }

void call(Wave &wave, const Instruction &instruction) {
    const u64 target = read_scalar<u64>(wave, instruction.operands[1]);
    write_scalar(wave, instruction.operands[0], wave.pc);
    wave.pc = target;
}

// M0 has the index in its low byte. Then four bits say which it is added to, of the three sources
// and the result.
constexpr int FIRST_INDEXED_BIT = 12;

void begin_indexing(Wave &wave, const Instruction &instruction) {
    wave.indexing = true;
    wave.sgpr[M0] = (wave.sgpr[M0] & 0xffff0f00) |
                    (read_scalar<u32>(wave, instruction.operands[0]) & 0xff) |
                    u32(instruction.operands[1].value) << FIRST_INDEXED_BIT;
}

} // namespace

void run_indexed(Wave &wave, const Instruction &instruction) {
    Instruction moved = instruction;
    for (int n = 0; n < 4; n++) {
        Operand &operand = moved.operands[(n + 1) % 4];
        if (operand.kind == Operand::VECTOR && wave.sgpr[M0] >> (FIRST_INDEXED_BIT + n) & 1)
            operand.index = u8(operand.index + wave.sgpr[M0]);
    }
    moved.run(wave, moved);
}

void define_control(Opcodes table) {
    table.add("s_branch", branch<[](const Wave &) { return true; }>);
    table.add("s_cbranch_scc0", branch<[](const Wave &wave) { return !wave.scc; }>);
    table.add("s_cbranch_scc1", branch<[](const Wave &wave) { return wave.scc; }>);
    table.add("s_cbranch_vccz", branch<[](const Wave &wave) { return !wave.mask(VCC); }>);
    table.add("s_cbranch_vccnz", branch<[](const Wave &wave) { return wave.mask(VCC); }>);
    table.add("s_cbranch_execz", branch<[](const Wave &wave) { return !wave.exec(); }>);
    table.add("s_cbranch_execnz", branch<[](const Wave &wave) { return wave.exec(); }>);

    table.add("s_swappc_b64", call);
    table.add("s_getpc_b64", [](Wave &wave, const Instruction &instruction) {
        write_scalar(wave, instruction.operands[0], wave.pc);
    });
    table.add("s_setpc_b64", [](Wave &wave, const Instruction &instruction) {
        wave.pc = read_scalar<u64>(wave, instruction.operands[0]);
    });

    table.add("s_endpgm", become<Wave::ENDED>);
    table.add("s_sleep", become<Wave::ASLEEP>);
    table.add("s_trap", [](Wave &, const Instruction &) { fault("the kernel trapped"); });

    // RDNA 4 splits a barrier in two. Here a wave arrives at the second half.
    table.add("s_barrier s_barrier_wait", become<Wave::AT_BARRIER>);

    table.add("s_set_gpr_idx_on", begin_indexing);
    table.add("s_set_gpr_idx_off", [](Wave &wave, const Instruction &) { wave.indexing = false; });

    // Each instruction completes before the next begins, and there are no caches. The messages free
    // a wave's registers early, and wake the host, which the scheduler does without.
    table.add(
        "s_nop v_nop s_barrier_signal s_clause s_delay_alu s_setprio s_sendmsg s_inst_prefetch "
        "s_set_inst_prefetch_distance s_waitcnt s_waitcnt_vscnt s_waitcnt_vmcnt s_waitcnt_lgkmcnt "
        "s_waitcnt_depctr s_wait_alu s_wait_loadcnt s_wait_storecnt s_wait_dscnt s_wait_kmcnt "
        "s_wait_expcnt s_wait_samplecnt s_wait_bvhcnt s_wait_loadcnt_dscnt s_wait_storecnt_dscnt "
        "buffer_inv buffer_invl2 buffer_wbl2 buffer_wbinvl1 buffer_wbinvl1_vol buffer_gl0_inv "
        "buffer_gl1_inv global_inv global_wb global_wbinv s_dcache_inv s_dcache_wb s_gl1_inv",
        [](Wave &, const Instruction &) {}, Form::IGNORED);
}

} // namespace amdsim
