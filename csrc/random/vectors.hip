// Random vectors. Sums and splits go by a binary tree, so that one long vector fills a device as
// well as many short ones do, and every device rounds alike.
#include "random/fill.hpp"
#include "random/vector_args.h"

using namespace hiplet;

// Calls visit(row, m) for this thread's nodes of the level.
template <class Visit> HIPLET_FN void each_node(const hl_tree &tree, i64 rows, Visit visit) {
    HIPLET_ROLLED
    for (i64 i : grid_range(rows * tree.nodes)) {
        const i64 row = i / tree.nodes;
        visit(row, (2 * (i - row * tree.nodes) + 1) * tree.half);
    }
}

HL_KERNEL(fold_level, hl_tree, HL_BLOCK, 1) {
    each_node(a, a.rows, [&](i64 row, i64 m) {
        const i64 node = row * a.k + m;
        const double left = a.right[node - a.half], right = a.right[node];
        if (a.left) a.left[node] = left;
        a.right[node - a.half] = a.takes_greatest ? greater(left, right) : left + right;
    });
}

// ---- Counts ----

// The leaves are the probabilities, but for the last of each row.
HL_KERNEL(take_probabilities, hl_vector_args, HL_BLOCK, 1) {
    for (i64 i : grid_range(a.tree.rows * a.tree.k)) {
        const double p = a.given[i];
        if (!(p >= 0 && p <= 1)) atomicMin(a.first_fault, u64(i));
        a.tree.right[i] = (i + 1) % a.tree.k ? p : 0;
    }
}

// The last leaf is what the others leave, and joins each right side that holds it.
HL_KERNEL(add_last_probability, hl_vector_args, HL_BLOCK, 1) {
    for (i64 row : grid_range(a.tree.rows)) {
        double *right = a.tree.right + row * a.tree.k;
        if (right[0] > 1 + 1e-12) atomicMin(a.first_fault, u64(row));
        for (i64 m = a.tree.k - 1; m; m &= m - 1) right[m] += greater(1 - right[0], 0);
    }
}

HL_KERNEL(place_trials, hl_vector_args, HL_BLOCK, 1) {
    for (i64 row : grid_range(a.fill.count / a.tree.k)) {
        const i64 trials = a.trials[a.trials_vary ? row : 0];
        if (trials < 0) atomicMin(a.first_fault, u64(row));
        static_cast<i64 *>(a.fill.out)[row * a.tree.k] = trials;
    }
}

// A node's count waits at the start of its range. draw(stream, count, left, right) gives the right
// side's part of it.
template <class Draw> HIPLET_FN void split_level(const hl_vector_args &a, Draw draw) {
    i64 *counts = static_cast<i64 *>(a.fill.out);
    each_node(a.tree, a.fill.count / a.tree.k, [&](i64 row, i64 m) {
        const i64 i = row * a.tree.k + m, node = a.tree.rows == 1 ? m : i;
        Stream stream = own_stream(a.fill, a.fill.position + i);
        counts[i] = draw(stream, counts[i - a.tree.half], a.tree.left[node], a.tree.right[node]);
        counts[i - a.tree.half] -= counts[i];
    });
}

HL_KERNEL(split_trials, hl_vector_args, HL_BLOCK, 1) {
    split_level(a, [](Stream &stream, i64 trials, double left, double right) {
        const i64 rarer =
            distribution::lower_binomial(stream, trials, lesser(left, right) / (left + right));
        return right <= left ? rarer : trials - rarer;
    });
}

HL_KERNEL(split_sample, hl_vector_args, HL_BLOCK, 1) {
    split_level(a, [](Stream &stream, i64 sample, double left, double right) {
        return stream.hypergeometric(i64(right), i64(left), sample);
    });
}

// ---- Dirichlet: gammas over their sum. Where all could underflow, they begin as logarithms. ----

HL_KERNEL(draw_gammas, hl_vector_args, HL_BLOCK, 1) {
    for (i64 i : grid_range(a.fill.count)) {
        constexpr double lowest = -0x1p1023;
        const double shape = a.given[i % a.tree.k], scale = a.log_scale;
        Stream stream = own_stream(a.fill, a.fill.position + i);
        const auto x = distribution::factored_gamma(stream, shape);
        double value = x.large;
        if (shape == 0)
            value = scale > 0 ? lowest : 0;
        else if (scale > 0)
            value = exact::fma(scale, exact::log(x.large), -x.decay / (shape / scale));
        else if (shape < 1)
            value *= exact::exp(-x.decay / shape);
        a.values[i] = a.tree.right[i] = value;
    }
}

HL_KERNEL(leave_logarithms, hl_vector_args, HL_BLOCK, 1) {
    HIPLET_ROLLED
    for (i64 i : grid_range(a.fill.count))
        a.values[i] = exact::exp((a.values[i] - a.tree.right[i - i % a.tree.k]) / a.log_scale);
}

HL_KERNEL(normalize, hl_vector_args, HL_BLOCK, 1) {
    HIPLET_ROLLED
    for (i64 i : grid_range(a.fill.count))
        store(a.fill, i, a.values[i] > 0 ? a.values[i] / a.tree.right[i - i % a.tree.k] : 0.0);
}

// ---- Normals ----

HL_KERNEL(correlate, hl_vector_args, HL_BLOCK, 1) {
    const i64 k = a.tree.k, rows = a.tree.rows;
    for (i64 i : grid_range(divide_up(rows, HL_CORRELATED_ROWS) * k)) {
        const i64 first = i / k * HL_CORRELATED_ROWS, column = i % k;
        double sums[HL_CORRELATED_ROWS] = {};
        for (i64 j = 0; j < k; j++) {
            const double factor = a.factor[j * k + column];
            HIPLET_UNROLL
            for (int r = 0; r < HL_CORRELATED_ROWS; r++)
                sums[r] =
                    exact::fma(a.values[lesser(first + r, rows - 1) * k + j], factor, sums[r]);
        }
        HIPLET_UNROLL
        for (int r = 0; r < HL_CORRELATED_ROWS; r++)
            if (first + r < rows)
                store(a.fill, (first + r) * k + column, a.given[column] + sums[r]);
    }
}
