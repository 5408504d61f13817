// A placeholder for the general kernel, with its entries and their parameters.
#include "cupola/op_table.h"

struct steps {
    unsigned words[1024];
};
struct few_steps {
    unsigned words[64];
};

extern "C" __global__ void cupola_steps(steps) {}
extern "C" __global__ void cupola_few_steps(few_steps) {}
