// Cooperative groups: the block, its tiles, and the lanes that are together in divergent code.
// The grid has ranks, but no barrier.
#include "dialect/vectors.hpp"
#include "dialect/waves.hpp"

#ifdef HL_ON_AMD
#define cooperative_groups hl_cooperative_groups
#endif

namespace cooperative_groups {

// Any group within a block, for a function that takes them all. With no lanes, it is the block.
class thread_group {
  public:
    HIPLET_FN explicit thread_group(hiplet::Lanes lanes) : lanes(lanes) {}

    HIPLET_FN unsigned size() const { return lanes.mask ? lanes.count() : hiplet::block_size(); }
    HIPLET_FN unsigned num_threads() const { return size(); }
    HIPLET_FN unsigned thread_rank() const {
        return lanes.mask ? lanes.rank() : hiplet::thread_in_block();
    }
    HIPLET_FN bool is_valid() const { return true; }
    HIPLET_FN void sync() const { lanes.mask ? lanes.sync() : __syncthreads(); }

    hiplet::Lanes lanes;
};

class thread_block : public thread_group {
  public:
    HIPLET_FN thread_block() : thread_group({0}) {}

    HIPLET_FN static unsigned size() { return hiplet::block_size(); }
    HIPLET_FN static unsigned num_threads() { return size(); }
    HIPLET_FN static unsigned thread_rank() { return hiplet::thread_in_block(); }
    HIPLET_FN static void sync() { __syncthreads(); }
    HIPLET_FN static dim3 group_index() { return {blockIdx.x, blockIdx.y, blockIdx.z}; }
    HIPLET_FN static dim3 thread_index() { return {threadIdx.x, threadIdx.y, threadIdx.z}; }
    HIPLET_FN static dim3 dim_threads() { return {blockDim.x, blockDim.y, blockDim.z}; }
    HIPLET_FN static dim3 group_dim() { return dim_threads(); }
};

// Some lanes of one wave. Group::lane_of gives the lane that has a rank.
template <class Group> class wave_group : public thread_group {
  public:
    HIPLET_FN explicit wave_group(hiplet::Lanes lanes) : thread_group(lanes) {}

    HIPLET_FN void sync() const { lanes.sync(); }
    HIPLET_FN int any(int vote) const { return lanes.any(vote); }
    HIPLET_FN int all(int vote) const { return !lanes.any(!vote); }
    HIPLET_FN auto ballot(int vote) const { return self().by_rank(lanes.where(vote).mask); }
    template <class T> HIPLET_FN auto match_any(T value) const {
        return self().by_rank(hiplet::dialect::matching(lanes, +value));
    }

    template <class T> HIPLET_FN auto shfl(T value, unsigned rank) const {
        return hiplet::dialect::shuffle(lanes, hiplet::dialect::Promoted<T>(value),
                                        self().lane_of(rank % self().size()));
    }
    template <class T> HIPLET_FN auto shfl_up(T value, unsigned delta) const {
        const unsigned rank = self().thread_rank();
        return shfl(value, rank < delta ? rank : rank - delta);
    }
    template <class T> HIPLET_FN auto shfl_down(T value, unsigned delta) const {
        const unsigned rank = self().thread_rank();
        return shfl(value, delta < self().size() - rank ? rank + delta : rank);
    }

  private:
    HIPLET_FN const Group &self() const { return static_cast<const Group &>(*this); }
};

template <unsigned Size, class Parent = void> class thread_block_tile;

template <unsigned Size>
class thread_block_tile<Size, void> : public wave_group<thread_block_tile<Size, void>> {
    static_assert(Size && !(Size & (Size - 1)), "a tile's size must be a power of two");
    static_assert(Size <= hiplet::wave_size, "a tile can't be larger than the wave");

  public:
    HIPLET_FN thread_block_tile(unsigned parent_rank, unsigned parent_size)
        : wave_group<thread_block_tile>({~0ull >> (64 - Size) << lane_of(0)}),
          number(parent_rank / Size), count(hiplet::divide_up(parent_size, Size)) {}

    HIPLET_FN static constexpr unsigned size() { return Size; }
    HIPLET_FN static constexpr unsigned num_threads() { return Size; }
    HIPLET_FN static unsigned thread_rank() { return hiplet::lane() % Size; }
    HIPLET_FN unsigned meta_group_rank() const { return number; }
    HIPLET_FN unsigned meta_group_size() const { return count; }
    template <class T> HIPLET_FN auto shfl_xor(T value, unsigned bits) const {
        return this->shfl(value, thread_rank() ^ bits);
    }

    HIPLET_FN static int lane_of(unsigned rank) { return hiplet::dialect::lane_at(rank, Size); }
    HIPLET_FN static hiplet::Choose<Size == 64, hl_u64, hl_u32> by_rank(hl_u64 by_lane) {
        return by_lane >> lane_of(0);
    }

  private:
    unsigned number, count;
};

template <unsigned Size, class Parent> class thread_block_tile : public thread_block_tile<Size> {
  public:
    HIPLET_FN thread_block_tile(thread_block_tile<Size> tile) : thread_block_tile<Size>(tile) {}
};

class coalesced_group : public wave_group<coalesced_group> {
  public:
    HIPLET_FN explicit coalesced_group(hiplet::Lanes lanes) : wave_group(lanes) {}

    HIPLET_FN int lane_of(unsigned rank) const {
        hiplet::Lanes rest = lanes;
        while (rank--) rest.mask &= rest.mask - 1;
        return rest.leader();
    }
    HIPLET_FN hiplet::dialect::WaveMask by_rank(hl_u64 by_lane) const {
        hl_u64 result = 0, bit = 1;
        for (hl_u64 rest = lanes.mask; rest; rest &= rest - 1, bit <<= 1)
            if (by_lane & rest & -rest) result |= bit;
        return result;
    }
};

struct grid_group {
    HIPLET_FN static hl_u64 num_blocks() { return hl_u64(gridDim.x) * gridDim.y * gridDim.z; }
    HIPLET_FN static hl_u64 block_rank() { return hiplet::block_in_grid(); }
    HIPLET_FN static hl_u64 size() { return num_blocks() * hiplet::block_size(); }
    HIPLET_FN static hl_u64 num_threads() { return size(); }
    HIPLET_FN static hl_u64 thread_rank() { return hiplet::thread_in_grid(); }
};

HIPLET_FN thread_block this_thread_block() { return {}; }
HIPLET_FN grid_group this_grid() { return {}; }
HIPLET_FN coalesced_group coalesced_threads() { return coalesced_group(hiplet::Lanes::active()); }

template <unsigned Size, class Parent>
HIPLET_FN thread_block_tile<Size, Parent> tiled_partition(const Parent &parent) {
    static_assert(!hiplet::dialect::is_same<Parent, coalesced_group>, "tiles need whole waves");
    return thread_block_tile<Size>(parent.thread_rank(), parent.size());
}

// `size` is a power of two, up to the wave's.
HIPLET_FN thread_group tiled_partition(const thread_group &parent, unsigned size) {
    if (!parent.lanes.mask)
        return thread_group({~0ull >> (64 - size) << hiplet::dialect::lane_at(0, int(size))});
    hl_u64 tile = 0, rest = parent.lanes.mask;
    for (unsigned rank = 0; rest; rank++, rest &= rest - 1)
        if (rank / size == parent.thread_rank() / size) tile |= rest & -rest;
    return thread_group({tile});
}

// The threads of a tile or a coalesced group that have the same label as this one.
template <class Group, class Label>
HIPLET_FN coalesced_group labeled_partition(const wave_group<Group> &parent, Label label) {
    return coalesced_group({hiplet::dialect::matching(parent.lanes, +label)});
}
template <class Group>
HIPLET_FN coalesced_group binary_partition(const wave_group<Group> &parent, bool side) {
    return labeled_partition(parent, side);
}

template <class Group> HIPLET_FN void sync(const Group &group) { group.sync(); }
template <class Group> HIPLET_FN auto thread_rank(const Group &group) {
    return group.thread_rank();
}
template <class Group> HIPLET_FN auto group_size(const Group &group) { return group.size(); }

#define HL_GROUP_OPERATOR(name, result) \
    template <class T> struct name { \
        HIPLET_FN T operator()(T a, T b) const { return result; } \
    };
HL_GROUP_OPERATOR(plus, a + b)
HL_GROUP_OPERATOR(less, b < a ? b : a)
HL_GROUP_OPERATOR(greater, a < b ? b : a)
HL_GROUP_OPERATOR(bit_and, (a & b))
HL_GROUP_OPERATOR(bit_or, a | b)
HL_GROUP_OPERATOR(bit_xor, a ^ b)

// For a tile or a coalesced group.
template <class Group, class T, class Op = plus<T>>
HIPLET_FN T inclusive_scan(const Group &group, T value, Op op = {}) {
    for (unsigned step = 1; step < group.size(); step *= 2) {
        const T below = group.shfl_up(value, step);
        if (group.thread_rank() >= step) value = op(below, value);
    }
    return value;
}

template <class Group, class T, class Op = plus<T>>
HIPLET_FN T exclusive_scan(const Group &group, T value, Op op = {}) {
    const T below = group.shfl_up(inclusive_scan(group, value, op), 1);
    return group.thread_rank() ? below : T();
}

template <class Group, class T, class Op> HIPLET_FN T reduce(const Group &group, T value, Op op) {
    return group.shfl(inclusive_scan(group, value, op), group.size() - 1);
}

} // namespace cooperative_groups
