// What a run reports of its cells: reductions, and probes between cells.
#include "core/builtin.hpp"
#include "stencil/summary_args.h"

using namespace hiplet;

template <class Real> HIPLET_FN void blend(const hl_blend_args &a) {
    const i64 taps = a.starts[a.points];
    for (i64 i : grid_range(a.steps * a.points)) {
        const Real *row = static_cast<const Real *>(a.columns) + i / a.points * taps;
        Real sum = 0;
        for (int k = a.starts[i % a.points]; k < a.starts[i % a.points + 1]; k++)
            sum += Real(a.weights[k]) * row[k];
        static_cast<Real *>(a.trace)[i] = sum;
    }
}

HL_KERNEL(blend_taps, hl_blend_args, HL_BLOCK, 1) {
    a.bytes == 4 ? blend<float>(a) : blend<double>(a);
}

// Calls visit(T()) with the type. A bool counts as an unsigned byte.
template <class Visit> HIPLET_FN void with_type(hl_number_type type, Visit visit) {
    if (type.code == HL_REAL) return type.bytes == 4 ? visit(float()) : visit(double());
    if (type.code == HL_UNSIGNED) return with_word(type.bytes, visit);
    switch (type.bytes) {
    case 8: return visit(i64());
    case 4: return visit(i32());
    case 2: return visit(short());
    default: return visit(static_cast<signed char>(0));
    }
}

template <class T> constexpr bool is_real = T(0.5) != 0;

// Every device combines in the same order, as if it had HL_BLOCK threads, so sums have one result.
template <class Wide> struct Reducer {
    int kind;

    // A NaN wins.
    HIPLET_FN Wide operator()(Wide a, Wide b) const {
        if constexpr (!is_real<Wide>)
            if (kind == HL_SUM) return Wide(u64(a) + u64(b));
        return kind == HL_SUM ? a + b : (kind == HL_MAX ? b > a : b < a) || b != b ? b : a;
    }

    // Each of `parts` has items 0 .. count - 1, which item(part, i) gives.
    template <class Item> HIPLET_FN Wide over(int parts, i64 count, Item item, Wide *shared) const {
        const Wide neutral = kind == HL_SUM ? 0 : item(0, 0);
        if constexpr (serial) {
            for (int t = 0; t < HL_BLOCK; t++) shared[t] = neutral;
            for (int part = 0; part < parts; part++)
                for (i64 first = 0; first < count; first += HL_BLOCK)
                    for (int t = 0; t < lesser(count - first, HL_BLOCK); t++)
                        shared[t] = (*this)(shared[t], item(part, first + t));
        } else {
            Wide own = neutral;
            for (int part = 0; part < parts; part++)
                _Pragma("unroll 8") for (i64 i = threadIdx.x; i < count; i += HL_BLOCK) own =
                    (*this)(own, item(part, i));
            shared[threadIdx.x] = own;
        }
        __syncthreads();
        for (int half = HL_BLOCK / 2; half > 1; half /= 2) {
            for (int t : block_range(half)) shared[t] = (*this)(shared[t], shared[t + half]);
            __syncthreads();
        }
        return (*this)(shared[0], shared[1]);
    }
};

template <class T> HIPLET_FN void reduce(const hl_reduce_args &a, u64 *shared) {
    using Wide = Choose<is_real<T>, double, Choose<(T(-1) > 0 && sizeof(T) == 8), u64, i64>>;
    const Reducer<Wide> reducer = {a.reducer};
    const i64 member = blockIdx.x / a.chunks, first = blockIdx.x % a.chunks * a.chunk;
    const Wide own = reducer.over(
        a.count, lesser(a.cells - first, a.chunk),
        [&](int c, i64 i) {
            return Wide(
                static_cast<const T *>(a.components[c])[member * a.count * a.cells + first + i]);
        },
        reinterpret_cast<Wide *>(shared));

    // The member's last block to get here combines the chunks.
    bool is_last = false;
    if (threadIdx.x == 0) {
        a.partial[blockIdx.x] = bit_cast<u64>(own);
        __threadfence();
        is_last = atomicInc(&a.arrivals[member], a.chunks - 1) == u32(a.chunks - 1);
        __threadfence();
    }
    if (!__syncthreads_or(is_last)) return;
    const volatile u64 *partial = a.partial + member * a.chunks;
    const Wide result = reducer.over(
        1, a.chunks, [&](int, i64 i) { return bit_cast<Wide>(u64(partial[i])); },
        reinterpret_cast<Wide *>(shared));
    if (threadIdx.x) return;
    a.results[member] = bit_cast<u64>(result);
    if (a.fed)
        with_type(a.fed_type, [&](auto fed) {
            static_cast<decltype(fed) *>(a.fed)[member] = decltype(fed)(result);
        });
}

HL_KERNEL(reduce_field, hl_reduce_args, HL_BLOCK, 4) {
    HL_SHARED u64 shared[HL_BLOCK];
    with_type(a.type, [&](auto cell) { reduce<decltype(cell)>(a, shared); });
}
