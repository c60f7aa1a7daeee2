// A model, applied to arrays.
#include "cdf/model.hpp"

using namespace hiplet;

// Calls visit(i, model, x[i]), with several loads in flight before the first search.
template <class Visit> HIPLET_FN void each_key(const hl_evaluate_args &a, Visit visit) {
    constexpr int batch = serial ? 1 : 4;
    with_model(a.model, a.model_fits, [&](const Model &model) {
        with_kind(a.x, [&](auto read) {
            const Range<i64> own = grid_range(a.x.count);
            for (i64 first = own.first; first < own.last; first += batch * own.step) {
                decltype(read(0)) x[batch];
                HIPLET_UNROLL
                for (int k = 0; k < batch; k++)
                    x[k] = read(lesser(first + k * own.step, own.last - 1));
                HIPLET_UNROLL
                for (int k = 0; k < batch; k++)
                    if (first + k * own.step < own.last) visit(first + k * own.step, model, x[k]);
            }
        });
    });
}

HL_KERNEL(cdf, hl_evaluate_args, HL_MODEL_BLOCK, 3) {
    each_key(a, [&](i64 i, const Model &model, auto x) {
        static_cast<double *>(a.out)[i] = model.cdf(x);
    });
}

HL_KERNEL(slots, hl_evaluate_args, HL_MODEL_BLOCK, 3) {
    each_key(a, [&](i64 i, const Model &model, auto x) {
        static_cast<i64 *>(a.out)[i] = model.slot(x, a.slots);
    });
}

HL_KERNEL(occupy, hl_evaluate_args, HL_MODEL_BLOCK, 3) {
    each_key(a, [&](i64, const Model &model, auto x) {
        store_fresh(static_cast<u8 *>(a.out) + model.slot(x, a.slots), 1);
    });
}

HL_KERNEL(count_taken, hl_evaluate_args, HL_BLOCK, 1) {
    u64 taken = 0;
    for (i64 i : grid_range(a.slots)) taken += static_cast<const u8 *>(a.out)[i];
    grid_sum(a.count, taken);
}

// `fault` gets the first index whose probability is out of range.
HL_KERNEL(quantiles, hl_evaluate_args, HL_BLOCK, 1) {
    const Model model = {a.model};
    for (i64 i : grid_range(a.x.count)) {
        const double p = static_cast<const double *>(a.x.data)[i];
        if (!(p >= 0 && p <= 1))
            atomicMin(a.fault, u64(i));
        else if (a.model.code == keys::reals)
            static_cast<double *>(a.out)[i] = model.quantile<double>(p);
        else
            static_cast<u64 *>(a.out)[i] = model.quantile<u64>(p);
    }
}
