// An index over sorted keys. The model maps keys to slots, and a table says where each slot's
// keys begin. The map is monotone, so a query's answer lies within its own slot's keys, however
// poor the model is.
#include "cdf/keys.hpp"

using namespace hiplet;

template <class T> HIPLET_FN bool comes_before(T a, T b) { return a < b || (b != b && a == a); }

// `tally` gets the first index whose key comes before the one ahead of it.
HL_KERNEL(check_order, hl_index_args, HL_BLOCK, 1) {
    with_kind(a.keys, [&](auto key) {
        for (i64 i : grid_range(a.keys.count - 1))
            if (comes_before(key(i + 1), key(i))) {
                atomicMin(a.tally, u64(i + 1));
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
    grid_max(a.tally, widest);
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

HL_KERNEL(search, hl_index_args, HL_MODEL_BLOCK, 4) {
    with_model(a.model, a.model_fits, [&](const Model &model) {
        with_kind(a.queries, [&](auto query) {
            const bool wide = a.keys.bits == 64;
            const auto at = [&](auto type, i64 i) {
                return static_cast<const decltype(type) *>(a.keys.data)[i];
            };
            for (i64 i : grid_range(a.queries.count)) {
                const auto x = query(i);
                const double cdf = model.cdf(x);
                if (a.keys.code == keys::reals) {
                    const bool right_side = side_of_double(x, a.queries.code, a.right_side);
                    a.out[i] = search_slot(a, cdf, [&](i64 j) {
                        const double key = wide ? at(double(), j) : at(float(), j);
                        return right_side ? comes_before(double(x), key)
                                          : !comes_before(key, double(x));
                    });
                    continue;
                }
                const keys::Whole number = keys::whole(x, a.keys.code);
                const bool is_signed = a.keys.code == keys::signed_integers,
                           past = a.right_side || number.fraction > 0;
                a.out[i] = number.beyond ? (number.beyond > 0) * a.keys.count
                                         : search_slot(a, cdf, [&](i64 j) {
                                               const u64 bits = wide        ? at(u64(), j)
                                                                : is_signed ? u64(at(i32(), j))
                                                                            : at(u32(), j);
                                               const u64 key = is_signed ? bits ^ keys::sign : bits;
                                               return past ? key > number.key : key >= number.key;
                                           });
            }
        });
    });
}
