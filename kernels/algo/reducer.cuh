// Makes a built-in reduction the Operator of a scan. Settings: Out, reduction (a cupola_reduction).
#pragma once

#include "cupola/reducers.cuh"

namespace cupola::algo {

using Running = Accumulator<Out>;
using Operator =
    choose < reduction<2, choose<reduction == 0, reducer::sum<Running>, reducer::prod<Running>>,
                       choose<reduction == 2, reducer::min<Running>, reducer::max<Running>>>;

} // namespace cupola::algo
