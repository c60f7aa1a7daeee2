#include "gpu/chip.hpp"

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace amdsim {
namespace {

constexpr Chip CHIPS[] = {
    {"gfx90a", ":sramecc+:xnack-", 9, 64, 8 << 20, 512}, // MI210 and MI250
    {"gfx942", ":sramecc+:xnack-", 9, 64, 4 << 20, 512}, // MI300
    {"gfx1100", "", 11, 32, 6 << 20, 1536},              // RX 7900
    {"gfx1201", "", 12, 32, 8 << 20, 1536},              // RX 9070
};

const Chip &choose(const char *name) {
    for (const Chip &chip : CHIPS)
        if (name && !strcmp(name, chip.name)) return chip;
    fprintf(stderr, "amdsim: the chip is \"%s\", and must be one of:", name ? name : "");
    for (const Chip &chip : CHIPS) fprintf(stderr, " %s", chip.name);
    fprintf(stderr, "\n");
    exit(2);
}

} // namespace

const Chip &chip() {
    static const Chip &chosen = choose(getenv("AMDSIM_CHIP"));
    return chosen;
}

} // namespace amdsim
