#include "isa/address.hpp"

#include "gpu/memory.hpp"
#include "isa/operands.hpp"

namespace amdsim {
namespace {

char *in_lds(const Wave &wave, u32 address, u32 bytes) {
    if (u64(address) + bytes > wave.lds.size())
        fault("%u bytes at %u are outside the block's %zu of LDS", bytes, address, wave.lds.size());
    return &wave.lds[address];
}

char *in_scratch(Wave &wave, int lane, u32 address, u32 bytes) {
    if (u64(address) + bytes > wave.scratch_bytes)
        fault("%u bytes at %u are outside the lane's %u of scratch", bytes, address,
              wave.scratch_bytes);
    return &wave.scratch[lane * wave.scratch_bytes + address];
}

// A buffer's scalar offset counts the bytes of all the wave's lanes.
u32 scratch_base(const Wave &wave, const Instruction &instruction) {
    const u32 base = read_scalar<u32>(wave, instruction.operands[BASE]);
    if (instruction.space == Space::SCRATCH) return base;
    if (wave.sgpr[instruction.operands[DESCRIPTOR].index + 3] != SCRATCH_DESCRIPTOR)
        fault("the only buffer that is modelled is scratch");
    return base / wave.size;
}

} // namespace

Addresses::Addresses(Wave &wave, const Instruction &instruction, i32 offset, u32 bytes) {
    const Operand &address = instruction.operands[ADDRESS], &base = instruction.operands[BASE];
    const u32 *const low = wave.vgpr[address.index];

    if (instruction.space == Space::LDS) {
        each_active(wave,
                    [&](int lane) { pointers[lane] = in_lds(wave, low[lane] + offset, bytes); });
    } else if (instruction.space == Space::SCRATCH || instruction.space == Space::BUFFER) {
        const u32 start = scratch_base(wave, instruction) + offset;
        each_active(wave, [&](int lane) {
            const u32 own = address.kind == Operand::VECTOR ? low[lane] : 0;
            pointers[lane] = in_scratch(wave, lane, start + own, bytes);
        });
    } else {
        const bool flat = instruction.space == Space::FLAT, based = base.kind == Operand::SCALAR;
        const u64 start = read_scalar<u64>(wave, base) + offset;
        Region region; // the last lane's, which is nearly always this one's
        each_active(wave, [&](int lane) {
            const u64 at = start + (based ? low[lane] : wave.vgpr_pair(address.index, lane));
            if (region.holds(at, bytes))
                pointers[lane] = region.data_at(at);
            else if (flat && at >> 32 == LDS_APERTURE)
                pointers[lane] = in_lds(wave, u32(at), bytes);
            else if (flat && at >> 32 == SCRATCH_APERTURE)
                pointers[lane] = in_scratch(wave, lane, u32(at), bytes);
            else
                pointers[lane] = (region = wave.memory->find(at, bytes)).data_at(at);
        });
    }
}

} // namespace amdsim
