// The CPU's kernel: many steps on a tile and its halo, copied to scratch memory that stays in a
// core's cache. Each level covers a little less than the last.
#ifndef HL_STENCIL_SCRATCH_HPP
#define HL_STENCIL_SCRATCH_HPP

#include "stencil/points.hpp"
#include "stencil/rule.hpp"
#include "stencil/scratch_memory.hpp"

namespace hiplet::stencil {

// One sub-step of a tile.
template <class Plan, int Stage> class Level {
    using F = Fields<Plan>;
    using Index = IndexOf<Plan>;
    using Place = PlaceOf<Plan>;
    using Memory = ScratchMemory<Plan>;

  public:
    HIPLET_FN explicit Level(Memory tile) : fields(tile.fields), tile(tile) {}

    HIPLET_FN void run() const {
        HL_EACH(c, Plan::components, tile.template fill_ghosts<c, Stage>(););
        update_apart(tile);
        if constexpr (Plan::has_points && Stage + 1 == Plan::stages) apply_points();
    }

  private:
    static constexpr int line = Memory::line;
    const F &fields;
    const Memory tile;

    // Out of line, the row loop has the registers to itself. No store can alias a copy of the
    // arguments, so what depends on them alone leaves the loop.
    HIPLET_COLD static void update_apart(const Memory &tile) {
        const Arguments<Plan> arguments = tile.fields.a;
        const F fields = {arguments, tile.fields.member, tile.fields.step};
        Level({fields, tile.memory, tile.first, tile.step}).update_all();
    }

    HIPLET_FN Place position_of(Place at) const {
        return {{fields.in_grid(0, at[0]), fields.in_grid(1, at[1]), fields.in_grid(2, at[2])}};
    }

    HIPLET_FN void update_all() const {
        tile.template needed<Stage + 1>().each_run([&](Place at, int most) {
            const Place position = position_of(at);
            const int count = clear_run<HL_LANES>(position[2], most);
            if constexpr (Memory::redirects(0) || Memory::redirects(1) || Memory::redirects(2))
                if (!count || !clear_run<HL_PLANES>(position[0], 1) ||
                    !clear_run<HL_ROWS>(position[1], 1)) {
                    update_cell<true>(at, position, 0);
                    return 1;
                }
            update_run(at, position, count);
            return count;
        });
    }

    // How many of `most` cells from `position` on need no read redirected, and cross at most one
    // seam. With tapes they cross none, so that their entries lie side by side.
    template <int Axis> HIPLET_FN int clear_run(Index position, int most) const {
        constexpr int down = Plan::stage_reach(Stage, false, Axis),
                      up = Plan::stage_reach(Stage, true, Axis);
        const Index left = fields.shape(Axis) - position;
        if (Memory::redirects(Axis)) return position < down ? 0 : int(clamp(left - up, 0, most));
        if (Plan::uses_tapes) return int(lesser(left, most));
        return Plan::wraps(Axis, 0) ? int(lesser(left + fields.shape(Axis), most)) : most;
    }

    // A vector that straddles two cache lines costs double, and a tail of single cells far more.
    // So a run goes line by line, and its two ends overlap their neighbours.
    HIPLET_FN void update_run(Place at, Place position, int count) const {
        if (count < line) {
            HIPLET_ROLLED
            for (int x = 0; x < count; x++) update_cell<false>(at, position, x);
            return;
        }
        const auto update_line = [&](i64 from) HL_INLINE {
            HIPLET_INDEPENDENT
            HIPLET_ROLLED
            for (int x = 0; x < line; x++) update_cell<false>(at, position, from + x);
        };
        const int second = line - int(at[2] & (line - 1));
        if constexpr (Plan::is_heavy) { // one copy of the rule, for the sake of the time to compile
                                        // it
            for (int x = second - line; x < count; x += line)
                update_line(clamp(x, 0, count - line));
        } else {
            update_line(0);
            for (i64 x = second; x < count - line; x += line) update_line(x);
            update_line(count - line);
        }
    }

    template <bool NearFace> HIPLET_FN void update_cell(Place at, Place position, i64 x) const {
        position[2] += Index(x);
        if (Plan::wraps(HL_LANES, 0) && !Plan::uses_tapes && position[2] >= fields.shape(2))
            position[2] -= fields.shape(2);
        const auto read = [&](auto component, Offset d) HL_INLINE {
            constexpr int c = decltype(component)::value;
            Crossing<Plan, c> crossing;
            HL_EACH(axis, 3, {
                // Ghosts are passed over too, since all the faces of a corner decide its value.
                if constexpr (NearFace && (Memory::redirects(axis) || Memory::has_ghosts(axis)))
                    d[axis] = redirect<axis>(
                        crossing, Span::around(position[axis], fields.shape(axis)), d[axis]);
            });
            const auto found = +tile.template cell<c, Stage>(
                at)[d[0] * Memory::plane + d[1] * Memory::row + d[2] + x];
            return NearFace ? crossing.correct(fields, found) : found;
        };
        const auto next = update<Stage>(fields, tile.step, position, true, read);
        HL_EACH(c, Plan::components, {
            if constexpr (Plan::reach(Stage, c).assigned)
                tile.template cell<c, Stage + 1>(at)[x] = Plan::template of<c>(next);
        });
    }

    HIPLET_FN void apply_points() const {
        const Points<Plan> points = {fields};
        tile.template needed<Stage + 1>().each_run([&](Place at, int count) {
            points.each_in_row(position_of(at), count, [&](const hl_point &point, int x) {
                const Place cell = {{at[0], at[1], at[2] + x}};
                points.with_component(point, [&](auto component) {
                    constexpr int c = decltype(component)::value;
                    auto &value = *tile.template cell<c, Stage + 1>(cell);
                    value = points.template apply<c>(
                        point, tile.step, value, tile.own().holds(cell) && points.is_owned(cell));
                });
            });
            return count;
        });
    }
};

template <class Plan> HIPLET_FN void scratch(const Arguments<Plan> &a) {
    Fields<Plan> fields = {a};
    fields.begin();
    const i64 tiles = i64(a.whole.blocks[0]) * a.whole.blocks[1] * a.whole.blocks[2];
    for (i64 number : each_block(tiles * a.members)) {
        Digits digits = {u32(number % tiles)};
        fields.member = u32(number / tiles);
        ScratchMemory<Plan> tile = {fields, a.scratch + blockIdx.x * a.scratch_bytes};
        for (int axis = 2; axis >= 0; axis--)
            tile.first[axis] = IndexOf<Plan>(digits.next(a.whole.blocks[axis])) * Plan::cells(axis);

        HL_EACH(c, Plan::components, tile.template load<c>(););
        for (; tile.step < a.steps; tile.step++)
            HL_EACH(stage, Plan::stages, Level<Plan, stage>(tile).run(););
        HL_EACH(c, Plan::components, {
            if constexpr (Fields<Plan>::assignments(c) > 0) tile.template store<c>();
        });
    }
}

} // namespace hiplet::stencil

#endif
