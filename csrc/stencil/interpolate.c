#include "stencil/interpolate.h"

#include <hiplet/stencil.h>
#include <math.h>
#include <stdbool.h>

/* Hicks (Geophysics 67, 2002) finds this window best, at this width, for waves of four cells or
 * more. */
static const double KAISER_SHAPE = 6.31;

static double bessel_i0(double x) {
    double sum = 1, term = 1;
    for (int k = 1; k < 30; k++) sum += term *= x * x / (4.0 * k * k);
    return sum;
}

static double windowed_sinc(double distance) {
    const double share = distance / (HL_MOST_TAPS / 2.0);
    return bessel_i0(KAISER_SHAPE * sqrt(1 - share * share)) / bessel_i0(KAISER_SHAPE) *
           sin(M_PI * distance) / (M_PI * distance);
}

static void add_tap(hl_taps *taps, int64_t cell, double weight, int64_t length,
                    const uint8_t boundary[2]) {
    const int mode = boundary[cell >= length];
    while (cell < 0 || cell >= length) {
        const bool is_high = cell >= length;
        const int64_t past = is_high ? cell - length : -1 - cell;
        const int64_t inward =
            mode == HIPLET_NEAREST || length == 1 ? 0 : past + (mode == HIPLET_MIRROR);
        if (mode == HIPLET_CONSTANT) return;
        if (mode == HIPLET_ODD && (length > 1 || past % 2 == 0)) weight = -weight;
        cell = is_high != (mode == HIPLET_WRAP) ? length - 1 - inward : inward;
    }
    taps->cells[taps->count] = cell;
    taps->weights[taps->count++] = weight;
}

hl_taps hl_taps_at(double place, int interpolation, int64_t length, const uint8_t boundary[2]) {
    hl_taps taps = {0};
    const int64_t before = (int64_t)floor(place);
    const int width = place == (double)before ? 1 : interpolation == HIPLET_SINC ? HL_MOST_TAPS : 2;
    for (int64_t cell = before - (width - 1) / 2; cell <= before + width / 2; cell++) {
        const double distance = fabs((double)cell - place);
        add_tap(&taps, cell, width > 2 ? windowed_sinc(distance) : 1 - distance, length, boundary);
    }
    return taps;
}
