/* What to do when a job's generated kernel is not there yet.
 *
 * The general kernel gives the same bits, so this is only about time and memory. A compile takes
 * 50-300 ms, and runs in the background once the general kernel has lost enough time for want of
 * it. Waiting for it is right where the operations would not fit one by one, and in two cases where
 * a program would rather have its full speed at once: a large expression at first sight, for as
 * long as such kernels get used again, and work that repeats straight after the program has waited
 * for its results, as it does once it has warmed up. */
#ifndef CPL_LAZY_ISSUE_PRICING_H
#define CPL_LAZY_ISSUE_PRICING_H

#include "lazy/issue/launcher.h"

typedef enum cpl_remedy {
    CPL_REMEDY_GENERAL, /* run the operations one by one */
    CPL_REMEDY_COMPILE, /* the same, and compile meanwhile */
    CPL_REMEDY_WAIT,
} cpl_remedy;

/* Changes nothing, so that it can serve for looking ahead. `is_own` says that the calling thread
 * recorded the work. */
cpl_remedy cpl_price_missing(const cpl_launcher *launcher, const cpl_planner *planner,
                             const cpl_unfused *unfused, const cpl_kernel_history *history,
                             bool is_own);
/* These keep the history. */
void cpl_price_note_missing(cupola_context *context, const cpl_planner *planner,
                            const cpl_unfused *unfused, cpl_kernel_history *history,
                            cpl_remedy remedy);
void cpl_price_note_use(cupola_context *context, cpl_kernel_history *history);

#endif
