/* The constants of the public headers that Python code passes back to the extension. Each is an
 * attribute of cupola._core, without the prefix CUPOLA_. */
#include "support/ext.h"

#include <cupola/cuda_array.h>
#include <cupola/curand.h>
#include <cupola/event.h>
#include <cupola/foreign.h>
#include <cupola/indexing.h>
#include <cupola/reduce.h>
#include <cupola/texture.h>

#define CONSTANT(name) {#name, CUPOLA_##name}

static const struct {
    const char *name;
    long value;
} constants[] = {
    CONSTANT(BOUNDS_RAISE_LATER),
    CONSTANT(BOUNDS_RAISE),
    CONSTANT(BOUNDS_WRAP),
    CONSTANT(BOUNDS_CLIP),

    CONSTANT(REDUCE_SUM),
    CONSTANT(REDUCE_PROD),
    CONSTANT(REDUCE_MIN),
    CONSTANT(REDUCE_MAX),

    CONSTANT(EVENT_BLOCKING_SYNC),
    CONSTANT(EVENT_DISABLE_TIMING),

    CONSTANT(CUDA_ARRAY_LAYERED),
    CONSTANT(CUDA_ARRAY_SURFACE),

    CONSTANT(ADDRESS_WRAP),
    CONSTANT(ADDRESS_CLAMP),
    CONSTANT(ADDRESS_MIRROR),
    CONSTANT(ADDRESS_BORDER),

    CONSTANT(FILTER_POINT),
    CONSTANT(FILTER_LINEAR),

    CONSTANT(DLPACK_READ_ONLY),
    CONSTANT(DLPACK_IS_COPIED),

    CONSTANT(CURAND_XORWOW),
    CONSTANT(CURAND_MRG32K3A),
    CONSTANT(CURAND_SOBOL32),
    CONSTANT(CURAND_SCRAMBLED_SOBOL32),
    CONSTANT(CURAND_SOBOL64),
    CONSTANT(CURAND_SCRAMBLED_SOBOL64),

    CONSTANT(CURAND_UNIFORM),
    CONSTANT(CURAND_NORMAL),
    CONSTANT(CURAND_LOG_NORMAL),
    CONSTANT(CURAND_POISSON),
    CONSTANT(CURAND_POISSON_IN_PLACE),

    CONSTANT(CURAND_VALUES),
    CONSTANT(CURAND_SEQUENCES),
    CONSTANT(CURAND_SUBSEQUENCES),

    CONSTANT(CURAND_DIMENSIONS),
};

int ext_constants_register(PyObject *module) {
    for (size_t i = 0; i < EXT_COUNT(constants); i++)
        if (PyModule_AddIntConstant(module, constants[i].name, constants[i].value) < 0)
            return -1;
    return 0;
}
