// A model in hiplet's own kernels.
#ifndef HL_CDF_MODEL_HPP
#define HL_CDF_MODEL_HPP

#include <hiplet/device/cdf.h>

#include "cdf/model_args.h"
#include "primitives/order.hpp"

namespace hiplet {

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
