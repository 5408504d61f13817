/* Turns a job into a launch. */
#ifndef CPL_LAZY_ISSUE_H
#define CPL_LAZY_ISSUE_H

#include "lazy/expression.h"

/* Needs the lock of the context's queue. `reduction` is NULL for elementwise work. If the job is
 * `fused` from several operations and its kernel is not worth compiling yet, this launches nothing
 * and sets `*declined`. */
cupola_status cpl_job_launch(cpl_job *job, const cpl_reduction *reduction, cupola_stream *stream,
                             bool fused, bool *declined);

#endif
