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

HL_KERNEL(copy_fences, hl_index_args, HL_BLOCK, 1) {
    with_word(a.keys.bits / 8, [&](auto word) {
        using Word = decltype(word);
        for (i64 i : grid_range(divide_up(a.keys.count, HL_FENCE_KEYS)))
            static_cast<Word *>(a.fences)[i] =
                static_cast<const Word *>(a.keys.data)[i * HL_FENCE_KEYS];
    });
}

// The answer lies in [first, last], about `share` of the way along.
struct Window {
    i64 first, last;
    double share;
};

// Starts where the window points, which is mostly a few keys off, and gallops.
template <class Query>
HIPLET_FN i64 gallop(const hl_index_args &a, const Query &query, Window window) {
    i64 first = window.first, last = window.last;
    if (first == last) return first;
    const auto reached = [&](i64 i) { return query.is_reached_by(query.read(a.keys.data, i)); };
    const i64 guess = lesser(first + i64(window.share * double(last - first)), last - 1);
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

// The model says little within a crowded slot. The fences are few enough to stay in a cache, and
// the CDF between two of them is nearly straight. Often the crowd is one key, which its ends
// settle.
template <class Query>
HIPLET_FN Window refined(const hl_index_args &a, const Query &query, Window slot) {
    const auto fence = [&](i64 i) { return query.read(a.fences, i); };
    const i64 first = divide_up(slot.first, HL_FENCE_KEYS), last = (slot.last - 1) / HL_FENCE_KEYS;
    if (query.is_reached_by(fence(first))) return {slot.first, first * HL_FENCE_KEYS, 0};
    if (!query.is_reached_by(fence(last))) return {last * HL_FENCE_KEYS + 1, slot.last, 1};
    const i64 above =
        first_where(first + 1, last, [&](i64 i) { return query.is_reached_by(fence(i)); });
    const auto low = fence(above - 1);
    const float share =
        float(keys::distance(low, query.key)) / float(keys::distance(low, fence(above)));
    return {(above - 1) * HL_FENCE_KEYS + 1, above * HL_FENCE_KEYS,
            share >= 0 && share <= 1 ? share : 0};
}

template <class Query>
HIPLET_FN i64 search_slot(const hl_index_args &a, const Query &query, double cdf) {
    const double position = cdf * double(a.slots);
    const bool inside = position < double(a.slots);
    const i64 slot = inside ? i64(position) : a.slots - 1;
    const Window window = {a.starts[slot], a.starts[slot + 1],
                           inside ? position - double(slot) : 1};
    const bool is_crowded = a.fences && window.last - window.first > HL_CROWDED_KEYS;
    return gallop(a, query, is_crowded ? refined(a, query, window) : window);
}

// No double lies between an integer and its rounding, so the integer falls just to one side of
// that.
HIPLET_FN bool side_of_double(double, int, bool right_side) { return right_side; }
template <class T> HIPLET_FN bool side_of_double(T x, int code, bool right_side) {
    const keys::Whole exact = keys::whole(x, code), rounded = keys::whole(double(x), code);
    return !rounded.beyond && (exact.key == rounded.key ? right_side : exact.key > rounded.key);
}

template <class T> HIPLET_FN T key_at(const void *keys, i64 i) {
    return static_cast<const T *>(keys)[i];
}

// A query of any type, as it compares with floating keys.
struct RealQuery {
    double key;
    bool right_side, is_wide;
    static constexpr int beyond = 0;

    template <class T>
    HIPLET_FN RealQuery(const hl_index_args &a, T x)
        : key(double(x)), right_side(side_of_double(x, a.queries.code, a.right_side)),
          is_wide(a.keys.bits == 64) {}

    HIPLET_FN double read(const void *keys, i64 i) const {
        return is_wide ? key_at<double>(keys, i) : key_at<float>(keys, i);
    }
    HIPLET_FN bool is_reached_by(double other) const {
        return right_side ? comes_before(key, other) : !comes_before(other, key);
    }
};

// The same with integer keys, all of which it may lie `beyond`.
struct WholeQuery : keys::Whole {
    bool right_side, is_wide, is_signed;

    template <class T>
    HIPLET_FN WholeQuery(const hl_index_args &a, T x)
        : Whole(keys::whole(x, a.keys.code)), right_side(a.right_side || fraction > 0),
          is_wide(a.keys.bits == 64), is_signed(a.keys.code == HL_SIGNED) {}

    HIPLET_FN u64 read(const void *keys, i64 i) const {
        const u64 bits = is_wide     ? key_at<u64>(keys, i)
                         : is_signed ? u64(key_at<i32>(keys, i))
                                     : key_at<u32>(keys, i);
        return is_signed ? bits ^ keys::sign : bits;
    }
    HIPLET_FN bool is_reached_by(u64 other) const {
        return right_side ? other > key : other >= key;
    }
};

// find(query, x) gives the place of a query that is not beyond all keys.
template <class Query, class Find> HIPLET_FN void each_query(const hl_index_args &a, Find find) {
    with_kind(a.queries, [&](auto read) {
        for (i64 i : grid_range(a.queries.count)) {
            const auto x = read(i);
            const Query query(a, x);
            a.out[i] = query.beyond ? (query.beyond > 0) * a.keys.count : find(query, x);
        }
    });
}

template <class Query> HIPLET_FN void search(const hl_index_args &a) {
    with_model(a.model, a.model_fits, [&](const Model &model) {
        each_query<Query>(
            a, [&](const Query &query, auto x) { return search_slot(a, query, model.cdf(x)); });
    });
}

HL_KERNEL(search_reals, hl_index_args, HL_MODEL_BLOCK, 4) { search<RealQuery>(a); }
HL_KERNEL(search_integers, hl_index_args, HL_MODEL_BLOCK, 4) { search<WholeQuery>(a); }

// For keys with no index.
HL_KERNEL(bisect, hl_index_args, HL_BLOCK, 1) {
    const auto find = [&](const auto &query, auto) {
        return first_where(i64(0), a.keys.count,
                           [&](i64 i) { return query.is_reached_by(query.read(a.keys.data, i)); });
    };
    if (a.keys.code == HL_REAL)
        each_query<RealQuery>(a, find);
    else
        each_query<WholeQuery>(a, find);
}
