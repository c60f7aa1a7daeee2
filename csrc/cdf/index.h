/* Searching, for other drivers. */
#ifndef HL_CDF_INDEX_H
#define HL_CDF_INDEX_H

#include "primitives/order.h"

/* numpy.searchsorted among wide keys, of which there is at least one for any query. Many queries
 * get an index of their own, which waits. */
hiplet_status hl_find_places(hl_call *, hl_column keys, hl_column queries, hl_i64 *places);

#endif
