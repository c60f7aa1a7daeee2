// From the disassembler's text to an Instruction. Whatever is not understood is refused.
#include "isa/opcodes.hpp"

#include <algorithm>
#include <cstring>
#include <map>

namespace amdsim {
namespace {

using std::string, std::string_view;

// At commas and spaces, outside brackets.
std::vector<string_view> split(string_view text) {
    std::vector<string_view> words;
    size_t start = 0;
    for (size_t at = 0, depth = 0; at <= text.size(); at++) {
        const char c = at < text.size() ? text[at] : ' ';
        depth += (c == '[' || c == '(') - (c == ']' || c == ')');
        if (depth || !strchr(", \t", c)) continue;
        if (at > start) words.push_back(text.substr(start, at - start));
        start = at + 1;
    }
    return words;
}

bool strip(string_view &text, string_view front, string_view back = "") {
    if (!text.starts_with(front) || !text.substr(front.size()).ends_with(back)) return false;
    text = text.substr(front.size(), text.size() - front.size() - back.size());
    return true;
}

bool is_one_of(string_view word, std::initializer_list<string_view> words) {
    return std::ranges::find(words, word) != words.end();
}

bool is_number(string_view text) {
    strip(text, "-");
    return !text.empty() && isdigit(text[0]);
}

u64 number(string_view text) { return strtoull(string(text).c_str(), nullptr, 0); }

std::vector<int> numbers(string_view list) {
    std::vector<int> values;
    strip(list, "[", "]");
    for (const string_view word : split(list)) values.push_back(int(number(word)));
    return values;
}

u8 flags(string_view list) {
    int bits = 0, position = 0;
    for (const int flag : numbers(list)) bits |= flag << position++;
    return u8(bits);
}

// BYTE_2, WORD_1 or DWORD.
void select_part(Operand &operand, string_view part) {
    if (part == "DWORD") return;
    operand.width = part.starts_with("WORD") ? 16 : 8;
    operand.shift = u8(operand.width * (part.back() - '0'));
}

// gpr_idx(SRC0,DST) has a bit for each of the three sources, and one for the result.
u64 indexed_operands(string_view list) {
    u64 bits = 0;
    for (const string_view word : split(list))
        bits |= word == "DST" ? 8 : 1 << number(word.substr(3));
    return bits;
}

Operand parse_operand(string_view text) {
    static const auto &named = *new std::map<string_view, Operand>{
        {"off", {}},
        {"null", {}},
        {"vcc", {.kind = Operand::SCALAR, .index = VCC}},
        {"vcc_lo", {.kind = Operand::SCALAR, .index = VCC}},
        {"vcc_hi", {.kind = Operand::SCALAR, .index = VCC + 1}},
        {"exec", {.kind = Operand::SCALAR, .index = EXEC}},
        {"exec_lo", {.kind = Operand::SCALAR, .index = EXEC}},
        {"exec_hi", {.kind = Operand::SCALAR, .index = EXEC + 1}},
        {"m0", {.kind = Operand::SCALAR, .index = M0}},
        {"flat_scratch_lo", {.kind = Operand::SCALAR, .index = FLAT_SCRATCH}},
        {"flat_scratch_hi", {.kind = Operand::SCALAR, .index = FLAT_SCRATCH + 1}},
        {"src_shared_base", {.kind = Operand::INTEGER, .value = join(0, LDS_APERTURE)}},
        {"src_private_base", {.kind = Operand::INTEGER, .value = join(0, SCRATCH_APERTURE)}}};

    const string whole(text);
    const bool negate = strip(text, "neg(", ")") || (!is_number(text) && strip(text, "-"));
    const bool absolute = strip(text, "|", "|"), sign_extend = strip(text, "sext(", ")");

    Operand operand;
    if (const auto found = named.find(text); found != named.end()) {
        operand = found->second;
    } else if (strip(text, "gpr_idx(", ")")) {
        operand = {.kind = Operand::INTEGER, .value = indexed_operands(text)};
    } else if (is_number(text) && text.find('.') != text.npos) {
        operand = {.kind = Operand::REAL, .value = to_bits(std::stod(string(text)))};
    } else if (is_number(text)) {
        operand = {.kind = text.find('x') == text.npos ? Operand::INTEGER : Operand::LITERAL,
                   .value = number(text)};
    } else {
        operand.kind = text[0] == 'v' || text[0] == 'a' ? Operand::VECTOR : Operand::SCALAR;
        const int first = strip(text, "ttmp")                    ? TTMP
                          : strip(text, "a")                     ? FIRST_AGPR
                          : strip(text, "v") || strip(text, "s") ? 0
                                                                 : -1;
        strip(text, "[", "]");
        if (strip(text, "", ".l")) select_part(operand, "WORD_0");
        if (strip(text, "", ".h")) select_part(operand, "WORD_1");
        if (first < 0 || text.find_first_not_of("0123456789:") != text.npos)
            fault("unknown operand %s", whole.c_str());
        operand.index = u16(first + number(text));
    }
    operand.negate = negate, operand.absolute = absolute, operand.sign_extend = sign_extend;
    return operand;
}

// Where each lane of a DPP instruction takes its first source from, if `key` is such a pattern.
std::function<int(int)> dpp_pattern(string_view key, string_view value) {
    constexpr int ROW = 16, NONE = -1;
    const int n = int(number(value));
    const std::vector<int> list = numbers(value);
    const auto in_row = [](int lane, int place) { return lane / ROW * ROW + place; };

    if (key == "quad_perm") return [=](int lane) { return lane / 4 * 4 + list.at(lane % 4); };
    if (key == "dpp8") return [=](int lane) { return lane / 8 * 8 + list.at(lane % 8); };
    if (key == "row_shl") return [=](int lane) { return lane % ROW + n < ROW ? lane + n : NONE; };
    if (key == "row_shr") return [=](int lane) { return lane % ROW >= n ? lane - n : NONE; };
    if (key == "row_ror") return [=](int lane) { return in_row(lane, (lane + ROW - n) % ROW); };
    if (key == "row_mirror") return [](int lane) { return lane ^ 15; };
    if (key == "row_half_mirror") return [](int lane) { return lane ^ 7; };
    if (key == "row_xmask") return [=](int lane) { return lane ^ n; };
    if (key == "row_share" || key == "row_newbcast")
        return [=](int lane) { return in_row(lane, n); };
    if (key == "row_bcast" && n == 15) return [=](int lane) { return in_row(lane, 0) - 1; };
    if (key == "row_bcast" && n == 31) return [=](int lane) { return lane >= 32 ? 31 : NONE; };
    if (key == "wave_shl") return [=](int lane) { return lane < 63 ? lane + 1 : NONE; };
    if (key == "wave_shr") return [](int lane) { return lane - 1; };
    if (key == "wave_rol") return [](int lane) { return (lane + 1) % 64; };
    if (key == "wave_ror") return [](int lane) { return (lane + 63) % 64; };
    return nullptr;
}

bool parse_dpp(Dpp &dpp, string_view key, string_view value) {
    if (key == "bound_ctrl") {
        dpp.zero_if_absent = true;
    } else if (key == "fi") {
        dpp.fetch_inactive = number(value);
    } else if (key == "row_mask" || key == "bank_mask") {
        for (int lane = 0; lane < MAX_LANES; lane++)
            if (!has_lane(number(value), key == "row_mask" ? lane / 16 : lane / 4 % 4))
                dpp.enabled &= ~(1ull << lane);
    } else if (const auto pattern = dpp_pattern(key, value)) {
        for (int lane = 0; lane < MAX_LANES; lane++) dpp.source[lane] = i8(pattern(lane));
        dpp.used = true;
        dpp.zero_if_absent |= key == "dpp8";
    } else {
        return false;
    }
    return true;
}

// Sub-dword addressing.
bool parse_sdwa(Instruction &instruction, Operand *sources, string_view key, string_view value) {
    if (key == "src0_sel" || key == "src1_sel")
        select_part(sources[key[3] - '0'], value);
    else if (key == "dst_sel")
        select_part(instruction.operands[0], value);
    else if (key == "dst_unused" && value != "UNUSED_SEXT")
        instruction.keeps_rest = value == "UNUSED_PRESERVE";
    else
        return false;
    return true;
}

bool parse_general(Instruction &instruction, string_view key, string_view value) {
    static const auto &offsets =
        *new std::map<string_view, i32 Instruction::*>{{"offset", &Instruction::offset},
                                                       {"offset0", &Instruction::offset0},
                                                       {"offset1", &Instruction::offset1}};
    static const auto &lists =
        *new std::map<string_view, u8 Instruction::*>{{"op_sel", &Instruction::op_sel},
                                                      {"op_sel_hi", &Instruction::op_sel_hi},
                                                      {"neg_lo", &Instruction::neg_lo},
                                                      {"neg_hi", &Instruction::neg_hi}};

    if (offsets.contains(key) && is_number(value))
        instruction.*offsets.at(key) = i32(number(value));
    else if (lists.contains(key))
        instruction.*lists.at(key) = flags(value);
    else if (key == "clamp")
        instruction.clamp = true;
    else // There are no caches, and `offen` shows in the operands.
        return is_one_of(key, {"glc", "slc", "dlc", "sc0", "sc1", "nt", "th", "scope", "offen"});
    return true;
}

bool is_modifier(string_view word) {
    return word.find(':') < word.find('[') || word.ends_with("mirror") ||
           is_one_of(word, {"clamp", "glc", "slc", "dlc", "sc0", "sc1", "nt", "offen"});
}

// Puts a memory instruction's operands in the order RESULT, ADDRESS, DATA, DATA2, BASE, DESCRIPTOR.
std::vector<Operand> arrange_memory(std::vector<Operand> given, const Opcode &opcode,
                                    bool returns) {
    std::vector<Operand> arranged(DESCRIPTOR + 1);
    const auto take_last = [&](int place) { arranged[place] = given.back(), given.pop_back(); };
    if (opcode.space != Space::FLAT && opcode.space != Space::LDS) take_last(BASE);
    if (opcode.space == Space::BUFFER) {
        take_last(DESCRIPTOR), take_last(ADDRESS);
        take_last(opcode.form == Form::LOAD ? RESULT : DATA);
        return arranged;
    }
    // Outside LDS, an atomic that returns has the same name as one that doesn't.
    if (opcode.form == Form::ATOMIC && opcode.space != Space::LDS) returns = given.size() == 3;
    std::ranges::copy(given, &arranged[returns || opcode.form == Form::LOAD ? RESULT : ADDRESS]);
    return arranged;
}

// On gfx9, a 16-bit result clears the register's other half, but for the opcodes that it added.
bool keeps_other_half(string_view name, int generation) {
    return generation > 9 ||
           is_one_of(name, {"v_mad_u16", "v_mad_i16", "v_fma_f16", "v_div_fixup_f16", "v_add_i16",
                            "v_sub_i16"}) ||
           name.starts_with("v_min3") || name.starts_with("v_max3") || name.starts_with("v_med3");
}

// Outside packed maths, op_sel picks the high half of each source, and then of the result.
void select_halves(Instruction &instruction, int sources) {
    for (int n = 0; n <= sources; n++)
        if (instruction.op_sel >> n & 1)
            select_part(instruction.operands[n < sources ? n + 1 : 0], "WORD_1");
}

// Both halves read their sources before either writes.
void run_dual(Wave &wave, const Instruction &pair) {
    const Instruction &x = pair.halves[0], &y = pair.halves[1];
    u32 *const result = wave.vgpr[x.operands[0].index], other[32];
    std::copy_n(result, 32, other);
    x.run(wave, x);
    std::swap_ranges(other, other + 32, result);
    y.run(wave, y);
    std::copy_n(other, 32, result);
}

// Without what says how it was encoded.
string bare_name(string_view name) {
    for (const string_view encoding : {"_dpp", "_sdwa", "_e32", "_e64"}) strip(name, "", encoding);
    return strip(name, "v_dual_") ? "v_" + string(name) : string(name);
}

} // namespace

Instruction parse_instruction(string_view text, int generation) {
    Instruction instruction{.text = string(text)};
    if (const size_t cut = text.find("::"); cut != text.npos) {
        instruction.run = run_dual;
        instruction.halves = {parse_instruction(text.substr(0, cut), generation),
                              parse_instruction(text.substr(cut + 2), generation)};
        return instruction;
    }

    const std::vector<string_view> words = split(text);
    const string name = bare_name(words.at(0));
    const Opcode *const opcode = Opcodes::find(name);
    if (!opcode) fault("unknown instruction %s", name.c_str());
    const Form form = opcode->form;
    instruction.run = opcode->run, instruction.space = opcode->space;
    if (form == Form::IGNORED) return instruction;

    const auto modifiers = std::find_if(words.begin() + 1, words.end(), is_modifier);
    std::vector<Operand> operands;
    std::transform(words.begin() + 1, modifiers, back_inserter(operands), parse_operand);
    if (form == Form::ACCUMULATES) operands.push_back(operands[0]);
    if (form == Form::COMPARE && operands.size() == 2) operands.insert(operands.begin(), Operand());
    if (form == Form::SELECT && operands.size() == 3) operands.push_back(parse_operand("vcc"));
    if (opcode->space != Space::NONE)
        operands = arrange_memory(operands, *opcode, name.find("_rtn_") != name.npos);
    std::ranges::copy(operands, instruction.operands.begin());

    Operand *const sources = &instruction.operands[form == Form::CARRY_OUT ? 2 : 1];
    instruction.keeps_rest = keeps_other_half(name, generation);
    instruction.op_sel_hi = form == Form::PACKED ? 7 : 0;
    for (const string_view word : std::span(modifiers, words.end())) {
        const string_view key = word.substr(0, word.find(':'));
        const string_view value = word.substr(std::min(key.size() + 1, word.size()));
        if (!parse_general(instruction, key, value) && !parse_dpp(instruction.dpp, key, value) &&
            !parse_sdwa(instruction, sources, key, value))
            fault("unknown modifier %s", string(word).c_str());
    }
    if (instruction.clamp && form != Form::SATURATING && !name.ends_with("f16") &&
        !name.ends_with("f32") && !name.ends_with("f64") && !name.starts_with("v_cvt_f"))
        fault("unknown modifier clamp");

    sources[0].permuted = instruction.dpp.used;
    if (form != Form::PACKED && form != Form::MIXED)
        select_halves(instruction, int(operands.size()) - 1);
    for (Operand &operand : instruction.operands)
        operand.plain = operand.kind == Operand::VECTOR && !operand.permuted && !operand.width &&
                        !operand.absolute && !operand.negate;
    return instruction;
}

} // namespace amdsim
