/* The usual launch. The driver's work between two launches pushes ours out of the processor's
 * caches, so what counts is how little code runs. Whatever is declined here takes kernel_call.c. */
#include "kernel/kernel_call.h"
#include "runtime/allocation.h"
#include "runtime/pointer.h"
#include "runtime/stream.h"

static inline bool read_argument(PyObject *object, const cupola_parameter *parameter, bool pycuda,
                                 cupola_argument *argument) {
    if (parameter->type_class == CUPOLA_PARAMETER_SCALAR) {
        argument->type_class = CUPOLA_ARGUMENT_SCALAR;
        argument->dtype = CUPOLA_NO_DTYPE;
        return ext_read_plain_scalar(object, &argument->value.scalar);
    }
    argument->type_class = CUPOLA_ARGUMENT_POINTER;
    if (Py_IS_TYPE(object, &ext_allocation_type)) {
        argument->dtype = CUPOLA_NO_DTYPE;
        argument->value.pointer = ((ext_allocation *)object)->pointer;
    } else {
        const cupola_array *array = ext_plain_array(object);
        if (!array || (!pycuda && !cupola_array_is_contiguous(array, CUPOLA_ORDER_KEEP)))
            return false;
        argument->dtype = cupola_array_dtype(array);
        argument->value.pointer = ext_pointer_of_array(array);
    }
    ext_prefetch(argument->value.pointer.buffer);
    return true;
}

__attribute__((noinline)) static bool learn_extents(ext_known_extents *known, PyObject *object) {
    int64_t extents[3];
    if (!ext_read_plain_extents(object, 1, extents))
        return false;
    memcpy(known->extents, extents, sizeof extents);
    Py_XSETREF(known->object, Py_NewRef(object));
    return true;
}

PyObject *ext_launch_plainly(ext_kernel *kernel, PyObject *grid, PyObject *block, PyObject *stream,
                             PyObject *const *args, Py_ssize_t count, bool pycuda) {
    const cupola_signature *signature = kernel->signature;
    if (!signature || count != signature->parameter_count || count > EXT_INLINE_ARGUMENTS)
        return Py_NotImplemented;
    cupola_argument arguments[EXT_INLINE_ARGUMENTS];
    for (Py_ssize_t i = 0; i < count; i++)
        if (!read_argument(args[i], &signature->parameters[i], pycuda, &arguments[i]))
            return Py_NotImplemented;
    if ((grid != kernel->grid.object && !learn_extents(&kernel->grid, grid)) ||
        (block != kernel->block.object && !learn_extents(&kernel->block, block)))
        return Py_NotImplemented;
    cupola_launch_options options = {sizeof options, .lenient = pycuda};
    memcpy(options.grid, kernel->grid.extents, sizeof options.grid);
    memcpy(options.block, kernel->block.extents, sizeof options.block);
    if (stream && ext_to_stream(stream, &options.stream) < 0)
        return NULL;
    return ext_none_or_raise(cupola_kernel_launch(kernel->kernel, &options, arguments, (int)count));
}

/* Python interns the keywords that a program spells out. */
static PyObject *grid_name, *block_name, *stream_name;

PyObject *ext_call_plainly(ext_kernel *kernel, PyObject *const *args, Py_ssize_t count,
                           PyObject *kwnames, bool pycuda) {
    if (!kwnames)
        return Py_NotImplemented;
    PyObject *grid = NULL, *block = NULL, *stream = NULL;
    for (Py_ssize_t i = PyTuple_GET_SIZE(kwnames) - 1; i >= 0; i--) {
        const PyObject *name = PyTuple_GET_ITEM(kwnames, i);
        if (name == grid_name)
            grid = args[count + i];
        else if (name == block_name)
            block = args[count + i];
        else if (name == stream_name)
            stream = args[count + i];
        else
            return Py_NotImplemented;
    }
    return grid && block ? ext_launch_plainly(kernel, grid, block, stream, args, count, pycuda)
                         : Py_NotImplemented;
}

int ext_plain_launch_register(PyObject *Py_UNUSED(module)) {
    grid_name = PyUnicode_InternFromString("grid");
    block_name = PyUnicode_InternFromString("block");
    stream_name = PyUnicode_InternFromString("stream");
    return grid_name && block_name && stream_name ? 0 : -1;
}
