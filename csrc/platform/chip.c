#include "platform/chip.h"

#include <stdlib.h>
#include <string.h>

/* Such as 90, or 0 for any other vendor's chip. */
static long nvidia_version(const char *target) {
    return strncmp(target, "sm_", 3) ? 0 : strtol(target + 3, NULL, 10);
}

static hl_chip_class class_of(const char *target) {
    const long version = nvidia_version(target);
    if (version)
        return version == 80 || version / 10 == 9 || version / 10 == 10 ? HL_LARGE_NVIDIA
                                                                        : HL_SMALL_NVIDIA;
    if (!strncmp(target, "gfx", 3)) return target[3] == '1' ? HL_RDNA : HL_CDNA;
    if (!strcmp(target, "sim32")) return HL_LARGE_NVIDIA;
    return strcmp(target, "sim64") ? HL_CPU : HL_CDNA;
}

hl_chip hl_chip_of(const char *target) {
    const hl_chip *chip = &(hl_chip){class_of(target)};
    return (hl_chip){chip->family,
                     HL_TUNED(chip, l2_kib) << 10,
                     HL_TUNED(chip, shared_kib) << 10,
                     HL_TUNED(chip, registers),
                     HL_TUNED(chip, float64_ratio),
                     chip->family == HL_LARGE_NVIDIA || nvidia_version(target) >= 80};
}
