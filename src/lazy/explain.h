/* Writes down how work was launched, between cupola_fusion_explain_begin and _end. */
#ifndef CPL_LAZY_EXPLAIN_H
#define CPL_LAZY_EXPLAIN_H

#include "lazy/plan/planner.h"

#include <stdatomic.h>

extern atomic_bool cpl_explaining;

static inline bool cpl_is_explaining(void) {
    return atomic_load_explicit(&cpl_explaining, memory_order_relaxed);
}

/* A number for the line that the calling program is at, or 0 if that is unknown. */
uint32_t cpl_explain_locate(void);
/* The planner's latest record, before its nodes are done. `unfused` says that its kernel was not
 * there. */
void cpl_explain_record(const cpl_planner *planner, bool unfused);
void cpl_explain_step(const cpl_node *node);
void cpl_explain_task(const cpl_node *node);
/* The steps so far have left in one launch. */
void cpl_explain_end_of_list(void);

#endif
