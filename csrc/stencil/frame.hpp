// The cells round a marching block's tile that its first sub-step reads. They go from global memory
// straight to shared memory, a few to each thread, so that the first sub-step leaves no rim
// invalid.
#ifndef HL_STENCIL_FRAME_HPP
#define HL_STENCIL_FRAME_HPP

#include "stencil/block.hpp"

namespace hiplet::stencil {

template <class Plan, int C> class Frame {
    using F = Fields<Plan>;
    static constexpr int top = Plan::reach(0, C).below[HL_ROWS],
                         bottom = Plan::reach(0, C).above[HL_ROWS];
    static constexpr int left = Plan::reach(0, C).below[HL_LANES],
                         right = Plan::reach(0, C).above[HL_LANES];
    static constexpr int height = Block<Plan>::size(HL_ROWS), width = Block<Plan>::size(HL_LANES),
                         breadth = left + width + right;

    // First the bands above and below the tile, and then the two sides.
    static constexpr int in_bands = (top + bottom) * breadth,
                         count = Plan::is_framed ? in_bands + height * (left + right) : 0;

  public:
    static constexpr int share = divide_up(count, Plan::block_threads), slots = greater(share, 1);

    struct Loaded {
        typename F::template Type<C> at[slots];
    };

    template <class B> HIPLET_FN void locate(const B &block) {
        if constexpr (count > 0)
            HL_FOR (i, 0, share) {
                const Offset in_tile =
                    place_of(lesser(i * Plan::block_threads + int(threadIdx.x), count - 1));
                const Offset cell = {
                    {0, in_tile[1] - block.in_tile[1], in_tile[2] - block.in_tile[2]}};
                const auto place =
                    &block.template shared<0, C>(0, cell) - &block.template shared<0, C>(0, {});

                Crossing<Plan, C> crossing;
                const int y =
                    crossing.template cross<HL_ROWS>(block.grid[1], in_tile[1]) - block.in_tile[1];
                const int x =
                    crossing.template cross<HL_LANES>(block.grid[2], in_tile[2]) - block.in_tile[2];
                in_shared[i] = native::kept(int(place) * (1 << crossing.bits) + crossing.state);
                in_plane[i] = native::kept(int(
                    block.fields.template index<C>({{0, block.in_box(1, y), block.in_box(2, x)}})));
            }
    }

    HIPLET_FN auto *source(const typename F::template Type<C> *plane, int i) const {
        return native::offset_by(plane, in_plane[i]);
    }

    HIPLET_FN Loaded load(const typename F::template Type<C> *plane) const {
        Loaded cells = {};
        HL_FOR (i, 0, share) cells.at[i] = *source(plane, i);
        return cells;
    }

    // `planes` is how the plane that they came from crossed a face.
    template <class B>
    HIPLET_FN void publish(const B &block, int round, const Loaded &cells,
                           Crossing<Plan, C> planes) const {
        if constexpr (count > 0)
            HL_FOR (i, 0, share) {
                const int word = planes.has_constant || planes.has_odd
                                     ? native::opaque(in_shared[i])
                                     : in_shared[i];
                if (i + 1 < share || i * Plan::block_threads + threadIdx.x < count)
                    (&block.template shared<0, C>(round, {}))[word >> planes.bits] =
                        planes.then({word & ((1 << planes.bits) - 1)})
                            .correct(block.fields, cells.at[i]);
            }
    }

  private:
    int in_shared[slots]; // and below that, how the cell crosses the faces
    int in_plane[slots];

    HIPLET_FN static Offset place_of(int number) {
        constexpr int sides = greater(left + right, 1);
        const int band = number / breadth, side = (number - in_bands) % sides;
        if (number < in_bands)
            return {{0, band < top ? band - top : height + band - top, number % breadth - left}};
        return {{0, (number - in_bands) / sides, side < left ? side - left : width + side - left}};
    }
};

} // namespace hiplet::stencil

#endif
