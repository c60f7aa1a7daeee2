/* An alias table for one Poisson distribution (Walker 1977, built in Vose's way). It takes only
 * + - * and /, so every machine makes the same table. */
#include "random/random.h"

enum { COLUMNS = HL_ALIAS_COLUMNS };

/* The probabilities, scaled so that a column's fair share is 1. */
static void weigh(double mean, int64_t least, double weight[COLUMNS]) {
    const int mode = (int)((int64_t)mean - least);
    weight[mode] = 1;
    for (int i = mode + 1; i < COLUMNS; i++) weight[i] = weight[i - 1] * mean / (double)(least + i);
    for (int i = mode; i > 0; i--) weight[i - 1] = weight[i] * (double)(least + i) / mean;
    double total = 0;
    for (int i = 0; i < COLUMNS; i++) total += weight[i];
    for (int i = 0; i < COLUMNS; i++) weight[i] *= COLUMNS / total;
}

int64_t hl_poisson_table(double mean, hl_u64 table[COLUMNS]) {
    const int64_t least = hl_max(0, (int64_t)mean - COLUMNS / 2);
    double weight[COLUMNS];
    int light[COLUMNS], heavy[COLUMNS], lights = 0, heavies = 0;
    weigh(mean, least, weight);
    for (int i = 0; i < COLUMNS; i++) {
        table[i] = (hl_u64)i;
        *(weight[i] < 1 ? &light[lights++] : &heavy[heavies++]) = i;
    }
    while (lights && heavies) {
        const int column = light[--lights], donor = heavy[heavies - 1];
        table[column] =
            ((hl_u64)(weight[column] * 0x1p64) & ~(hl_u64)(COLUMNS - 1)) | (hl_u64)donor;
        weight[donor] = (weight[donor] + weight[column]) - 1;
        if (weight[donor] < 1) light[lights++] = heavy[--heavies];
    }
    return least;
}
