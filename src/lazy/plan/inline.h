/* Turns a node, and the inlined nodes behind it, into values of a group's job. */
#ifndef CPL_LAZY_PLAN_INLINE_H
#define CPL_LAZY_PLAN_INLINE_H

#include "lazy/plan/group.h"

/* The node's result in its target's dtype, or CPL_NO_ROOM. For a long reduction, the job has its
 * reduced axes already. */
int cpl_inline_root(cpl_group *group, int index, const cpl_index_map *map);

#endif
