// Boundaries, for a thread of a strip that comes near a face of the grid.
//
// Loads wrap round the box, which is all that a wrapping face needs. Beyond a constant face, each
// level overwrites its results with the halo value. A read across any other face chooses among
// registers: one for each distance that the cell could be from it.
#ifndef HL_STENCIL_FACES_HPP
#define HL_STENCIL_FACES_HPP

#include "stencil/rule.hpp"

namespace hiplet::stencil {

// How a cell lies along one axis. Bit n is set if there are n cells between it and that face.
struct FaceDistance {
    u32 below, above;
    bool in_halo;
};

template <class Plan> class Faces {
    using R = Rules<Plan>;

  public:
    // Walks along an axis, and remembers in three words where among its last 32 cells the faces
    // were.
    template <int Axis> class FaceTracker {
      public:
        HIPLET_FN FaceTracker(const hl_step_args &a, i64 first)
            : at(a.origin[Axis] + first - 1), position(R::in_grid(a, Axis, first - 1)) {}

        HIPLET_FN void advance(const hl_step_args &a) {
            at++;
            position = position + 1 == a.shape[Axis] ? 0 : position + 1;
            lows = lows << 1 | (position == 0);
            highs = highs >> 1 | u32(position == a.shape[Axis] - 1) << 31;
            halos = halos << 1 | ((overwrites(Axis, 0) && at < 0) ||
                                  (overwrites(Axis, 1) && at >= a.shape[Axis]));
        }

        HIPLET_FN FaceDistance distance(int behind) const {
            return {lows >> behind, highs >> (31 - behind), bool(halos >> behind & 1)};
        }

        i64 at, position; // of the last cell: as it is, and brought into the grid

      private:
        u32 lows = 0, highs = 0, halos = 0;
    };

    // The grid is longer than the radius, so one fold is enough.
    template <int F, int Axis = 0, class Read>
    HIPLET_FN static auto read(const hl_step_args &a, const Triple<FaceDistance> &distances,
                               Offset d, const Read &plain) {
        if constexpr (Axis == 3) {
            return plain(d);
        } else if constexpr (!chooses(Axis, 0) && !chooses(Axis, 1)) {
            return read<F, Axis + 1>(a, distances, d, plain);
        } else {
            auto value = read<F, Axis + 1>(a, distances, d, plain);
            const bool up = d[Axis] > 0;
            const int mode = Plan::boundary(Axis, up), length = up ? d[Axis] : -d[Axis];
            HIPLET_UNROLL
            for (int cells = 0; cells < Plan::radius; cells++) {
                if (cells >= length || !chooses(Axis, up)) continue;
                const int folded =
                    mode == HL_NEAREST ? cells : 2 * cells - length + (mode == HL_REFLECT);
                d[Axis] = up ? folded : -folded;
                const auto instead = mode == HL_CONSTANT
                                         ? R::template halo<F>(a)
                                         : read<F, Axis + 1>(a, distances, d, plain);
                value = (up ? distances[Axis].above : distances[Axis].below) >> cells & 1 ? instead
                                                                                          : value;
            }
            return value;
        }
    }

  private:
    HIPLET_FN static constexpr bool exists(int axis) {
        return axis == HL_LANES || axis < Plan::ndim - 1;
    }

    // Opposite a wrapping face, the cells beyond this one are images that the other side needs.
    HIPLET_FN static constexpr bool overwrites(int axis, int side) {
        return exists(axis) && Plan::boundary(axis, side) == HL_CONSTANT &&
               Plan::boundary(axis, !side) != HL_WRAP;
    }
    HIPLET_FN static constexpr bool chooses(int axis, int side) {
        return exists(axis) && Plan::boundary(axis, side) != HL_WRAP && !overwrites(axis, side);
    }
};

} // namespace hiplet::stencil

#endif
