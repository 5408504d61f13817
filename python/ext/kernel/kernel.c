/* The call of a cupola.Kernel. */
#include "kernel/kernel_call.h"
#include "support/keywords.h"

enum { GRID, BLOCK, THREADS, SHARED, STREAM, COOPERATIVE, KEYWORD_COUNT };

/* Makes the grid cover `threads`, with blocks of 256 threads unless a block was given. */
static int cover_threads(PyObject *threads, bool has_block, cupola_launch_options *options) {
    static const int64_t usual_blocks[3][3] = {{256, 1, 1}, {32, 8, 1}, {32, 4, 2}};
    int dimensions = ext_read_extents(threads, "number of threads", 0, options->grid);
    if (dimensions < 0)
        return -1;
    if (!has_block)
        memcpy(options->block, usual_blocks[dimensions - 1], sizeof options->block);
    for (int i = 0; i < 3; i++)
        if (options->grid[i])
            options->grid[i] = (options->grid[i] - 1) / options->block[i] + 1;
    return 0;
}

static int read_shape(const ext_kernel *self, PyObject **given, cupola_launch_options *options) {
    bool has_block = !ext_absent(given[BLOCK]), has_grid = !ext_absent(given[GRID]);
    bool has_threads = !ext_absent(given[THREADS]);
    if (has_threads ? has_grid : !has_block) {
        PyErr_Format(PyExc_TypeError,
                     "kernel '%s' needs either grid= and block=, or threads= and perhaps block=",
                     self->name);
        return -1;
    }
    if ((has_block && ext_read_extents(given[BLOCK], "block", 1, options->block) < 0) ||
        (has_grid && ext_read_extents(given[GRID], "grid", 0, options->grid) < 0))
        return -1;
    return has_threads ? cover_threads(given[THREADS], has_block, options) : 0;
}

static int run(const ext_kernel *self, ext_launch *launch, PyObject *const *args,
               PyObject **given) {
    int cooperative = given[COOPERATIVE] ? PyObject_IsTrue(given[COOPERATIVE]) : 0;
    if (cooperative < 0 || read_shape(self, given, &launch->options) < 0 ||
        ext_launch_read(launch, args) < 0)
        return -1;
    launch->options.cooperative = cooperative;
    const int64_t *grid = launch->options.grid;
    return grid[0] && grid[1] && grid[2] ? ext_launch_queue(launch) : 0;
}

__attribute__((noinline)) static PyObject *any_call(PyObject *object, PyObject *const *args,
                                                    size_t flags, PyObject *kwnames) {
    static ext_signature signature = {
        "Kernel", {"grid", "block", "threads", "shared", "stream", "cooperative"}};
    ext_kernel *self = (ext_kernel *)object;
    Py_ssize_t count = PyVectorcall_NARGS(flags);
    PyObject *given[KEYWORD_COUNT];
    ext_launch launch;
    if (ext_kernel_ready(self) < 0 || ext_parse(&signature, args + count, 0, kwnames, given) < 0 ||
        ext_launch_begin(&launch, self, args, count, given[STREAM], given[SHARED], false) < 0)
        return NULL;
    int result = run(self, &launch, args, given);
    ext_launch_end(&launch);
    return result < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *call(PyObject *self, PyObject *const *args, size_t flags, PyObject *kwnames) {
    PyObject *result =
        ext_call_plainly((ext_kernel *)self, args, PyVectorcall_NARGS(flags), kwnames, false);
    return result == Py_NotImplemented ? any_call(self, args, flags, kwnames) : result;
}

static PyObject *create(PyTypeObject *type, PyObject *Py_UNUSED(args),
                        PyObject *Py_UNUSED(kwargs)) {
    return ext_kernel_new(type, call);
}

static PyTypeObject kernel_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "cupola._core.Kernel",
    .tp_base = &ext_kernel_base_type,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = create,
};

int ext_kernel_register(PyObject *module) {
    return ext_add(module, &kernel_type, NULL);
}
