#include "isa/opcodes.hpp"

#include <sstream>

namespace amdsim {

void Opcodes::add(std::string_view names, Handler run, Form form, Space space) {
    std::istringstream words{std::string(names)};
    for (std::string name; words >> name;) {
        if (const size_t star = name.find('*'); star != name.npos) name.replace(star, 1, suffix);
        if (!entries->emplace(name, Opcode{run, form, space}).second)
            throw std::logic_error(name + " is defined twice");
    }
}

const Opcode *Opcodes::find(const std::string &name) {
    static const Entries *const all = [] {
        Entries *const entries = new Entries;
        for (const auto define :
             {define_control, define_scalar, define_integer, define_float, define_approximate,
              define_packed, define_compare, define_cross_lane, define_load_store, define_atomic})
            define(Opcodes(*entries, ""));
        return entries;
    }();
    const auto found = all->find(name);
    return found == all->end() ? nullptr : &found->second;
}

} // namespace amdsim
