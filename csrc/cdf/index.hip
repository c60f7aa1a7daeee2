// An index over sorted keys. The model maps keys to slots, and a table says where each slot's
// keys begin. The map is monotone, so a query's answer lies within its own slot's keys, however
// poor the model is.
#include "cdf/model.hpp"

using namespace hiplet;

// `fault` gets the first index whose key comes before the one ahead of it.
HL_KERNEL(check_order, hl_index_args, HL_BLOCK, 1) {
    with_kind(a.keys, [&](auto key) {
        for (i64 i : grid_range(a.keys.count - 1))
            if (comes_before(key(i + 1), key(i))) {
                atomicMin(a.fault, u64(i + 1));
                return;
            }
    });
}

HL_KERNEL(find_starts, hl_index_args, HL_BLOCK, 1) {
    const Model model = {a.model};
    with_kind(a.keys, [&](auto key) {
        for (i64 slot : grid_range(a.slots + 1))
            a.starts[slot] = first_where(
                i64(0), a.keys.count, [&](i64 i) { return model.slot(key(i), a.slots) >= slot; });
    });
}

HL_KERNEL(widest_window, hl_index_args, HL_BLOCK, 1) {
    u64 widest = 0;
    for (i64 slot : grid_range(a.slots))
        widest = greater(widest, a.starts[slot + 1] - a.starts[slot]);
    grid_max(a.widest, widest);
}

// Starts where the model points within the slot, which is mostly a few keys off, and gallops.
template <class Reached>
HIPLET_FN i64 search_slot(const hl_index_args &a, double cdf, Reached reached) {
    const double position = cdf * double(a.slots);
    const bool inside = position < double(a.slots);
    const i64 slot = inside ? i64(position) : a.slots - 1;
    i64 first = a.starts[slot], last = a.starts[slot + 1];
    if (first == last) return first;

    const i64 guess = lesser(
        first + i64((inside ? position - double(slot) : 1) * double(last - first)), last - 1);
    if (reached(guess)) {
        last = guess;
        for (i64 step = 2; last - step >= first; last -= step, step *= 2)
            if (!reached(last - step)) {
                first = last - step + 1;
                break;
            }
    } else {
        first = guess + 1;
        for (i64 step = 2; first + step <= last; first += step, step *= 2)
            if (reached(first + step - 1)) {
                last = first + step - 1;
                break;
            }
    }
    return first_where(first, last, reached);
}

// No double lies between an integer and its rounding, so the integer falls just to one side of
// that.
HIPLET_FN bool side_of_double(double, int, bool right_side) { return right_side; }
template <class T> HIPLET_FN bool side_of_double(T x, int code, bool right_side) {
    const keys::Whole exact = keys::whole(x, code), rounded = keys::whole(double(x), code);
    return !rounded.beyond && (exact.key == rounded.key ? right_side : exact.key > rounded.key);
}

template <class T> HIPLET_FN T key_at(const hl_index_args &a, i64 i) {
    return static_cast<const T *>(a.keys.data)[i];
}

// find(cdf, x) gives the place of the query x.
template <class Find> HIPLET_FN void each_query(const hl_index_args &a, Find find) {
    with_model(a.model, a.model_fits, [&](const Model &model) {
        with_kind(a.queries, [&](auto query) {
            for (i64 i : grid_range(a.queries.count)) {
                const auto x = query(i);
                a.out[i] = find(model.cdf(x), x);
            }
        });
    });
}

HL_KERNEL(search_reals, hl_index_args, HL_MODEL_BLOCK, 4) {
    each_query(a, [&](double cdf, auto x) {
        const bool right_side = side_of_double(x, a.queries.code, a.right_side);
        return search_slot(a, cdf, [&](i64 i) {
            const double key = a.keys.bits == 64 ? key_at<double>(a, i) : key_at<float>(a, i);
            return right_side ? comes_before(double(x), key) : !comes_before(key, double(x));
        });
    });
}

HL_KERNEL(search_integers, hl_index_args, HL_MODEL_BLOCK, 4) {
    each_query(a, [&](double cdf, auto x) {
        const keys::Whole number = keys::whole(x, a.keys.code);
        const bool is_signed = a.keys.code == keys::signed_integers,
                   past = a.right_side || number.fraction > 0;
        if (number.beyond) return (number.beyond > 0) * a.keys.count;
        return search_slot(a, cdf, [&](i64 i) {
            const u64 bits = a.keys.bits == 64 ? key_at<u64>(a, i)
                             : is_signed       ? u64(key_at<i32>(a, i))
                                               : key_at<u32>(a, i);
            const u64 key = is_signed ? bits ^ keys::sign : bits;
            return past ? key > number.key : key >= number.key;
        });
    });
}
