// What is checked of a graph before it is saved.
#include "core/builtin.hpp"
#include "sampling/save_args.h"

using namespace hiplet;

HL_KERNEL(check_labels, hl_label_args, HL_BLOCK, 1) {
    for (i64 i : grid_range(a.count)) {
        const i64 number = a.numbers[i];
        const bool in_order = a.bytes < 0 ? !i || number > a.numbers[i - 1]
                                          : (i ? number >= a.numbers[i - 1] : number == 0) &&
                                                (i < a.count - 1 || number == a.bytes);
        if (!in_order) atomicMin(a.fault, u64(i));
    }
}

HL_KERNEL(compare, hl_compare_args, HL_BLOCK, 1) {
    for (i64 i : grid_range(a.count))
        if (a.one[i] != a.other[i]) {
            atomicMin(a.difference, u64(i));
            return;
        }
}
