// Makes a built-in reduction the Operator of a scan. Settings: Out, reduction (a cupola_reduction).
#pragma once

#include "cupola/reducers.cuh"

namespace cupola::algo {

enum { sums, multiplies, takes_least }; // as cupola_reduction

using Running = Accumulator<Out>;
using Operator =
    choose<reduction == sums, reducer::sum<Running>,
           choose<reduction == multiplies, reducer::prod<Running>,
                  choose<reduction == takes_least, reducer::min<Running>, reducer::max<Running>>>>;

} // namespace cupola::algo
