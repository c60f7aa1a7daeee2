// Cells that a marching thread has asked for, and will need some turns later. They go from global
// memory straight to rings in shared memory, and so take no registers however many are on their
// way. A thread reads only what it asked for itself, so the rings need no barrier.
#ifndef HL_STENCIL_INBOX_HPP
#define HL_STENCIL_INBOX_HPP

#include "stencil/frame.hpp"

namespace hiplet::stencil {

// Holds `Count` items of each thread for each of `Depth` turns, from byte `Start` on.
template <class Plan, class Item, int Count, int Depth, int Start> class Ring {
    using Piece = Pack<u32, clamp(int(sizeof(Item)) / 4, 1, 4)>;
    static constexpr int pieces = sizeof(Item) / sizeof(Piece);

    HIPLET_FN static Piece *place(u32 turn, int item, int piece) {
        auto *slot = reinterpret_cast<Piece *>(dynamic_shared<char>() + Start) + threadIdx.x +
                     turn % Depth * (Count * pieces * Plan::block_threads);
        return slot + (item * pieces + piece) * Plan::block_threads;
    }

  public:
    static constexpr int end = Start + Depth * Count * int(sizeof(Item)) * Plan::block_threads;

    // source(i) is the address of item i.
    template <class Source> HIPLET_FN static void request(u32 turn, Source source) {
        HL_FOR (item, 0, Count)
            HL_FOR (i, 0, pieces)
                native::begin_copy(place(turn, item, i),
                                   reinterpret_cast<const Piece *>(source(item)) + i);
    }

    HIPLET_FN static Item take(u32 turn, int item) {
        Pack<Piece, pieces> all;
        HL_FOR (i, 0, pieces) all.at[i] = *place(turn, item, i);
        return bit_cast<Item>(all);
    }
};

// inbox.c gives each component its room, or none if it is loaded to registers.
template <class Plan, int C> struct Inbox {
    using F = Fields<Plan>;
    static constexpr int start = Plan::inbox_start(C), end = Plan::inbox_start(C + 1);
    static constexpr bool exists = end > start;

    // A plane's frame is asked for with its own cells, when the neighbouring blocks ask for the
    // same memory, because L2 would not keep it for long. It then waits for `frame_lead` more turns
    // than they do.
    static constexpr int frame_lead =
        Plan::reach(0, C).above[HL_PLANES] - Plan::reach(0, C).sideways;

    using OwnRing =
        Ring<Plan, typename F::template Packed<C>,
             Plan::cells(HL_ROWS) * Plan::cells(HL_LANES) / Plan::vector, Plan::inbox_depth, start>;
    using FrameRing = Ring<Plan, typename F::template Type<C>, Frame<Plan, C>::share,
                           Plan::inbox_depth + frame_lead, OwnRing::end>;
    static_assert(!exists || FrameRing::end == end);
};

} // namespace hiplet::stencil

#endif
