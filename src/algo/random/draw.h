/* What all draws share. */
#ifndef CPL_ALGO_RANDOM_DRAW_H
#define CPL_ALGO_RANDOM_DRAW_H

#include "algo/pipeline.h"

#include <cupola/random.h>

cupola_status cpl_random_check_float(cupola_dtype dtype);
cupola_status cpl_random_check_integer(cupola_dtype dtype);

/* The array for a draw's task to write. NULL if nothing can be drawn. */
const cupola_array *cpl_random_result(cpl_pipeline *pipeline, const cupola_random *random,
                                      cupola_dtype dtype, int ndim, const int64_t *shape);
/* Takes `blocks` of the stream, and gives the generator as it stood before them. This happens as a
 * draw is recorded, so later values do not depend on whether it ever runs. */
cupola_random cpl_random_advance(cupola_random *random, int64_t blocks);

#endif
