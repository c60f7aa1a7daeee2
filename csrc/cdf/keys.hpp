// Keys whose type is known only at run time.
#ifndef HL_CDF_KEYS_HPP
#define HL_CDF_KEYS_HPP

#include <hiplet/device/cdf.h>

#include "cdf/model_args.h"
#include "core/builtin.hpp"

namespace hiplet {

// Calls visit(read), where read(i) is key i as the 64-bit type of its kind.
template <class Visit> HIPLET_FN void with_kind(const hl_keys &of, Visit visit) {
    const auto reader = [&](auto wide, auto narrow) {
        return [=](i64 i) {
            return of.bits == 64
                       ? static_cast<const decltype(wide) *>(of.data)[i]
                       : decltype(wide)(static_cast<const decltype(narrow) *>(of.data)[i]);
        };
    };
    if (of.code == keys::reals)
        visit(reader(double(), float()));
    else if (of.code == keys::signed_integers)
        visit(reader(i64(), i32()));
    else
        visit(reader(u64(), u32()));
}

// Calls visit(model), with the model's tables in dynamic shared memory if they fit there.
template <class Visit>
HIPLET_FN void with_model(hiplet_model_handle handle, bool fits, Visit visit) {
    if (serial || !fits) return visit(Model{handle});
    hiplet_knot *knots = dynamic_shared<hiplet_knot>();
    u32 *cells = reinterpret_cast<u32 *>(knots + handle.knot_count);
    for (int i : block_range(handle.knot_count)) knots[i] = handle.knots[i];
    for (int i : block_range(handle.cell_count + 1)) cells[i] = handle.cells[i];
    __syncthreads();
    handle.knots = knots;
    handle.cells = cells;
    visit(Model{handle});
}

} // namespace hiplet

#endif
