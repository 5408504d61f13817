/* Follows the device memory that a plan takes and gives back. */
#ifndef CPL_LAZY_PLAN_FOOTPRINT_H
#define CPL_LAZY_PLAN_FOOTPRINT_H

#include "lazy/plan/planner.h"

/* The bytes of the buffers that a node is the first to write. */
int64_t cpl_footprint_of_results(const cpl_window *window, int index);
/* The most that running `nodes` one by one would add, if each buffer went after its last use. With
 * `alone`, they are all the nodes that are left, and otherwise the rest have been done. */
int64_t cpl_footprint_one_by_one(const cpl_window *window, const int16_t *nodes, int count,
                                 bool alone);
/* Completes the planner's record: lists the nodes that are done, and the memory that changes hands.
 */
void cpl_footprint_settle(cpl_planner *planner);
/* The same for an inlined node that was stored after all. */
void cpl_footprint_store(cpl_planner *planner, int index);

#endif
