// An instruction, parsed from the disassembler's text and ready to run.
#pragma once

#include "isa/fault.hpp"
#include "isa/wave.hpp"

#include <array>
#include <string>
#include <string_view>

namespace amdsim {

struct Operand {
    enum Kind : u8 {
        NONE, // `off` or `null`: it reads as zero, and takes no writes
        VECTOR,
        SCALAR,
        INTEGER, // an inline constant
        REAL,    // an inline constant, in whichever precision the instruction has
        LITERAL  // 32 bits that follow the instruction
    };

    Kind kind = NONE;
    bool plain = false; // a vector register with none of the modifiers below
    u16 index = 0;      // of the first register
    u64 value = 0;      // a constant; for REAL, the bits of a double

    // Modifiers, in the order in which they apply to a source.
    bool permuted = false;   // by DPP
    u8 shift = 0, width = 0; // a byte or half that SDWA or op_sel picks; a width of 0 is the whole
    bool sign_extend = false, absolute = false, negate = false;
};

// Data-parallel primitives: the first source comes from another lane.
struct Dpp {
    bool used = false;
    bool zero_if_absent = false; // bound_ctrl; without it, a lane with no source is disabled
    bool fetch_inactive = false;
    u64 enabled = ~0ull;                // by row_mask and bank_mask
    std::array<i8, MAX_LANES> source{}; // -1 for none
};

enum class Space : u8 { NONE, GLOBAL, FLAT, SCRATCH, BUFFER, LDS };

// Where a vector memory instruction has its operands, whatever their order in its text.
enum { RESULT, ADDRESS, DATA, DATA2, BASE, DESCRIPTOR };

struct Instruction;
using Handler = void (*)(Wave &, const Instruction &);

struct Instruction {
    Handler run = nullptr;
    u8 bytes = 0;
    Space space = Space::NONE;
    bool clamp = false;
    bool keeps_rest = false; // of a register, when it writes only a part
    std::array<Operand, 6> operands;

    i32 offset = 0, offset0 = 0, offset1 = 0;
    u8 op_sel = 0, op_sel_hi = 0, neg_lo = 0, neg_hi = 0; // a bit for each source
    Dpp dpp;
    std::vector<Instruction> halves; // of a dual-issue pair
    std::string text;
};

// `generation` is 9 for gfx90a and gfx942, 11 for gfx1100, and so on. What is unknown is a Fault.
Instruction parse_instruction(std::string_view text, int generation);

// Runs an instruction while the wave indexes its vector registers by M0.
void run_indexed(Wave &, const Instruction &);

} // namespace amdsim
