// Distributions that make 16 bytes of values from each Philox block.
#include <hiplet/device/random.h>

#include "core/builtin.hpp"
#include "random/fill_args.h"

using namespace hiplet;

template <class T> using Values = Pack<T, 16 / sizeof(T)>;

// A block's words at T's width, each turned into a T.
template <class T, class Convert> HIPLET_FN Values<T> each_word(Words words, Convert convert) {
    const u32 *w = words.at;
    if constexpr (sizeof(T) == 4)
        return {{convert(w[0]), convert(w[1]), convert(w[2]), convert(w[3])}};
    else
        return {{convert(w[0] | u64(w[1]) << 32), convert(w[2] | u64(w[3]) << 32)}};
}

// A distribution is a standard form, and how its parameters reshape that.
struct Distribution {
    template <class T> HIPLET_FN bool leaves_standard(T, T) const { return false; }
};

template <class T> struct Bits : Distribution {
    HIPLET_FN Values<T> standard(Words words) const {
        return each_word<T>(words, [](T bits) { return bits; });
    }
    HIPLET_FN T shape(T x, T, T) const { return x; }
};

template <class T> struct Uniform : Distribution {
    HIPLET_FN Values<T> standard(Words words) const {
        return each_word<T>(words, [](auto bits) { return distribution::unit(bits); });
    }
    HIPLET_FN bool leaves_standard(T low, T high) const { return low == 0 && high == 1; }

    // Rounding could reach `high` itself.
    HIPLET_FN T shape(T x, T low, T high) const {
        const T value = exact::fma(high - low, x, low);
        return value < high ? value : low;
    }
};

template <class T> struct Exponential : Distribution {
    HIPLET_FN Values<T> standard(Words words) const {
        return each_word<T>(words, [](auto bits) { return distribution::exponential(bits); });
    }
    HIPLET_FN T shape(T x, T scale, T) const { return scale * x; }
};

template <class T> struct Normal : Distribution {
    HIPLET_FN Values<T> standard(Words words) const {
        const u32 *w = words.at;
        if constexpr (sizeof(T) == 4) {
            const auto a = distribution::normal_pair(w[0], w[1]),
                       b = distribution::normal_pair(w[2], w[3]);
            return {{a.at[0], a.at[1], b.at[0], b.at[1]}};
        } else {
            return distribution::normal_pair(w[0] | u64(w[1]) << 32, w[2] | u64(w[3]) << 32);
        }
    }
    HIPLET_FN T shape(T x, T loc, T scale) const { return exact::fma(scale, x, loc); }
};

template <class T> struct Lognormal : Normal<T> {
    HIPLET_FN T shape(T x, T mean, T sigma) const {
        return exact::exp(Normal<T>::shape(x, mean, sigma));
    }
};

// Walker's alias method: the low bits pick a column, and the rest choose within it.
struct Tabled : Bits<i64> {
    const u64 *table;
    i64 least;

    HIPLET_FN Values<i64> standard(Words words) const {
        return each_word<i64>(words, [this](u64 bits) {
            constexpr u64 low = HL_ALIAS_COLUMNS - 1;
            const u64 entry = table[bits & low];
            return least + i64(((bits | low) < entry ? bits : entry) & low);
        });
    }
};

// Value i depends on position + i alone, wherever the call happens to begin in a block.
template <class T, class Form> HIPLET_FN void fill(const hl_fill_args &a, Form d) {
    constexpr int width = 16 / sizeof(T);
    const u64 start = hl_first_position(&a);
    const i64 head = lesser(i64((0 - start) % width), a.count);
    const i64 blocks =
        a.parameters[0].array || a.parameters[1].array ? 0 : (a.count - head) / width;
    const u64 first_block = domain::bulk + (start + head) / width;
    const T first = T(a.parameters[0].value.real), second = T(a.parameters[1].value.real);
    T *const out = static_cast<T *>(a.out);
    const auto fill_blocks = [&](auto write) {
        for (i64 block : grid_range(blocks))
            write(out + head + block * width,
                  d.standard(philox(a.seed, a.stream, first_block + block)));
    };
    const auto shaped = [&](Values<T> values) {
        HIPLET_UNROLL
        for (T &value : values.at) value = d.shape(value, first, second);
        return values;
    };
    if (serial || u64(out + head) % 16)
        fill_blocks([&](T *to, Values<T> values) {
            HIPLET_UNROLL
            for (T value : shaped(values).at) *to++ = value;
        });
    else if (d.leaves_standard(first, second))
        fill_blocks([&](T *to, Values<T> values) { store_pack(to, values); });
    else
        fill_blocks([&](T *to, Values<T> values) { store_pack(to, shaped(values)); });

    for (i64 i : grid_range(a.count - blocks * width)) {
        if (i >= head) i += blocks * width;
        const u64 position = start + i;
        const Values<T> values =
            d.standard(philox(a.seed, a.stream, domain::bulk + position / width));
        T x = values.at[0];
        HIPLET_UNROLL
        for (int k = 1; k < width; k++)
            if (int(position % width) == k) x = values.at[k];
        out[i] = d.shape(x, a.parameters[0].array ? T(a.parameters[0].array[i].real) : first,
                         a.parameters[1].array ? T(a.parameters[1].array[i].real) : second);
    }
}

#define FILL(name, T, Form) \
    HL_KERNEL(name, hl_fill_args, HL_BLOCK, 1) { fill<T>(a, Form<T>()); }

FILL(bits32, u32, Bits)
FILL(bits64, u64, Bits)
FILL(uniform32, float, Uniform)
FILL(uniform64, double, Uniform)
FILL(normal32, float, Normal)
FILL(normal64, double, Normal)
FILL(lognormal32, float, Lognormal)
FILL(lognormal64, double, Lognormal)
FILL(exponential32, float, Exponential)
FILL(exponential64, double, Exponential)

HL_KERNEL(tabled, hl_fill_args, HL_BLOCK, 1) {
    u64 *table = dynamic_shared<u64>();
    for (int column : block_range<int>(HL_ALIAS_COLUMNS)) table[column] = a.alias[column];
    __syncthreads();
    fill<i64>(a, Tabled{{}, table, a.least_count});
}
