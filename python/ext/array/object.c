/* The life of an array object, its type, and the modules that hold the array functions. */
#include "array/elements.h"
#include "array/parts.h"
#include "runtime/pointer.h"
#include "support/numbers.h"

#include <stddef.h>

EXT_SHARED(PyTypeObject *) ext_array_class;
EXT_SHARED(PyTypeObject *) ext_gpuarray_class;
PyObject *ext_arrays_module, *ext_gpuarray_module;

/* Objects of the two classes that have died, for the next ones. They are untracked, and all their
 * members after `descr` are zero. Without a GIL to guard them, none are kept. */
static struct {
    int count;
    ext_array *objects[64];
} unused;

__attribute__((noinline)) static ext_array *allocate(PyTypeObject *type) {
    /* cupola.Array loads on first use, and its module sets ext_array_class. */
    static PyObject *loaded;
    if (!type)
        type = (PyTypeObject *)ext_import(&loaded, "cupola._arrays.array", "Array");
    ext_array *self = type ? PyObject_GC_New(ext_array, type) : NULL;
    if (self)
        EXT_CLEAR_FROM(self, allocator);
    return self;
}

static inline ext_array *wrap(PyTypeObject *type, cupola_array *array, PyArray_Descr *descr) {
    ext_array *self =
        EXT_HAS_GIL && type && unused.count
            ? (ext_array *)PyObject_Init((PyObject *)unused.objects[--unused.count], type)
            : allocate(type);
    if (!self) {
        cupola_array_release(array);
        return NULL;
    }
    self->array = array;
    self->descr = (PyArray_Descr *)Py_NewRef(descr);
    self->pycuda = Py_IS_TYPE(self, ext_gpuarray_class);
    PyObject_GC_Track(self);
    return self;
}

PyObject *ext_array_wrap(PyTypeObject *type, cupola_array *array, PyArray_Descr *descr) {
    return (PyObject *)wrap(type, array,
                            descr ? descr : ext_descr_from_dtype(cupola_array_dtype(array)));
}

PyObject *ext_array_wrap_view(ext_array *source, bool pycuda, cupola_array *view,
                              PyArray_Descr *descr) {
    ext_array *self =
        wrap(pycuda ? ext_gpuarray_class : ext_array_class, view, descr ? descr : source->descr);
    if (!self)
        return NULL;
    /* As in NumPy, a view of a view skips the middle one, so that `x = x[1:]` builds no chain. */
    self->base = Py_NewRef(source->is_view ? source->base : (PyObject *)source);
    self->is_view = true;
    self->allocator = Py_XNewRef(source->allocator);
    self->read_only = source->read_only;
    return (PyObject *)self;
}

cupola_array *ext_array_get_writable(PyObject *object, const char *what) {
    if (!ext_array_check(object)) {
        PyErr_Format(PyExc_TypeError,
                     "%s must be a device array, not %s; .get() copies a result to the host", what,
                     Py_TYPE(object)->tp_name);
        return NULL;
    }
    if (((ext_array *)object)->read_only) {
        PyErr_Format(PyExc_ValueError, "%s is read-only; .copy() gives an array that is not", what);
        return NULL;
    }
    return ext_array_get(object);
}

static PyObject *array_new(PyTypeObject *type, PyObject *Py_UNUSED(args),
                           PyObject *Py_UNUSED(kwargs)) {
    ext_array *self = (ext_array *)type->tp_alloc(type, 0);
    if (self)
        self->pycuda = ext_gpuarray_class && PyType_IsSubtype(type, ext_gpuarray_class);
    return (PyObject *)self;
}

static int array_traverse(PyObject *object, visitproc visit, void *arg) {
    ext_array *self = (ext_array *)object;
    Py_VISIT(self->allocator);
    Py_VISIT(self->base);
    Py_VISIT(self->gpudata);
    Py_VISIT(self->dict);
    return 0;
}

static int array_clear(PyObject *object) {
    ext_array *self = (ext_array *)object;
    if (self->watched || self->former)
        cupola_array_release(ext_element_unwatch(self));
    self->is_view = false;
    Py_CLEAR(self->allocator);
    Py_CLEAR(self->base);
    Py_CLEAR(self->gpudata);
    Py_CLEAR(self->dict);
    return 0;
}

/* Releases what few arrays have. */
__attribute__((noinline)) static void release_extras(ext_array *self) {
    if (self->weak_references)
        PyObject_ClearWeakRefs((PyObject *)self);
    ext_array_release_replaced(self);
    PyMem_Free(self->pending);
    cupola_array_release(self->array);
    self->array = NULL;
    array_clear((PyObject *)self);
}

static inline void release_members(ext_array *self) {
    PyObject_GC_UnTrack(self);
    if (self->watched || self->former)
        cupola_array_release(ext_element_unwatch(self));
    if ((uintptr_t)self->weak_references | (uintptr_t)self->replaced | (uintptr_t)self->pending |
        (uintptr_t)self->allocator | (uintptr_t)self->gpudata | (uintptr_t)self->dict)
        release_extras(self);
    cupola_array_release(self->array);
    Py_XDECREF(self->descr);
    Py_XDECREF(self->base);
}

static void array_dealloc(PyObject *object) {
    release_members((ext_array *)object);
    Py_TYPE(object)->tp_free(object);
}

PyTypeObject ext_array_base_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL)},
    .tp_name = "cupola._core.arrays.ArrayBase",
    .tp_doc = "The part of cupola.Array that is written in C.",
    .tp_basicsize = sizeof(ext_array),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
    .tp_new = array_new,
    .tp_init = ext_array_init,
    .tp_dealloc = array_dealloc,
    .tp_traverse = array_traverse,
    .tp_clear = array_clear,
    .tp_dictoffset = offsetof(ext_array, dict),
    .tp_weaklistoffset = offsetof(ext_array, weak_references),
    .tp_hash = PyObject_HashNotImplemented,
    .tp_richcompare = ext_array_compare,
    .tp_as_number = &ext_array_as_number,
    .tp_as_mapping = &ext_array_as_mapping,
    .tp_as_sequence = &ext_array_as_sequence,
    .tp_getset = ext_array_attributes,
};

/* The two classes add nothing that needs clearing, so they can skip Python's general teardown,
 * which takes as long as the rest of a temporary's. With no GIL they do not: only Python itself can
 * count a class's references without a cache line that all threads write. */
static void face_dealloc(PyObject *object) {
    PyTypeObject *type = Py_TYPE(object);
    bool is_face = type->tp_dealloc == face_dealloc, has_finalizer = type->tp_finalize;
    if (is_face && has_finalizer && PyObject_CallFinalizerFromDealloc(object) < 0)
        return;
    ext_array *self = (ext_array *)object;
    release_members(self);
    /* Python marks an object whose finalizer has run, and the next owner would inherit the mark. */
    if (is_face && !has_finalizer && unused.count < (int)EXT_COUNT(unused.objects)) {
        EXT_CLEAR_FROM(self, allocator);
        unused.objects[unused.count++] = self;
    } else {
        type->tp_free(object);
    }
    Py_DECREF(type);
}

/* A class that is replaced stays, since other threads may be making arrays of it. */
static PyObject *set_class(EXT_SHARED(PyTypeObject *) * place, PyObject *type) {
    PyTypeObject *face = (PyTypeObject *)type;
    if (!PyType_Check(type) || !PyType_IsSubtype(face, &ext_array_base_type) ||
        face->tp_basicsize != sizeof(ext_array))
        return PyErr_Format(PyExc_TypeError, "%R must derive from ArrayBase and add no slots",
                            type);
    if (place == &ext_array_class && ext_adopt_methods(face, &ext_array_base_type) < 0)
        return NULL;
    if (EXT_HAS_GIL)
        face->tp_dealloc = face_dealloc;
    *place = (PyTypeObject *)Py_NewRef(type);
    Py_RETURN_NONE;
}

static PyObject *set_array_class(PyObject *Py_UNUSED(module), PyObject *type) {
    return set_class(&ext_array_class, type);
}

static PyObject *set_gpuarray_class(PyObject *Py_UNUSED(module), PyObject *type) {
    return set_class(&ext_gpuarray_class, type);
}

static PyMethodDef class_setters[] = {
    EXT_ONE_ARGUMENT("set_array_class", set_array_class, NULL),
    EXT_ONE_ARGUMENT("set_gpuarray_class", set_gpuarray_class, NULL),
    {NULL},
};

/* Borrowed. */
static PyObject *add_submodule(PyObject *parent, const char *full_name) {
    PyObject *module = PyImport_AddModule(full_name);
    if (!module || PyModule_AddObjectRef(parent, strrchr(full_name, '.') + 1, module) < 0)
        return NULL;
    return module;
}

int ext_array_add_part(const ext_array_part *part) {
    for (PyMethodDef *method = part->methods; method && method->ml_name; method++) {
        PyObject *descriptor = PyDescr_NewMethod(&ext_array_base_type, method);
        int failed = !descriptor || PyDict_SetItemString(ext_array_base_type.tp_dict,
                                                         method->ml_name, descriptor) < 0;
        Py_XDECREF(descriptor);
        if (failed)
            return -1;
    }
    PyType_Modified(&ext_array_base_type);
    if (part->functions && PyModule_AddFunctions(ext_arrays_module, part->functions) < 0)
        return -1;
    if (!part->pycuda_functions)
        return 0;
    return PyModule_AddFunctions(ext_gpuarray_module, part->pycuda_functions);
}

int ext_array_register(PyObject *module) {
    ext_device_array = (ext_array_protocol){&ext_array_base_type, ext_array_get};
    if (!(ext_arrays_module = add_submodule(module, "cupola._core.arrays")) ||
        !(ext_gpuarray_module = add_submodule(module, "cupola._core.gpuarray")))
        return -1;
    return ext_add(ext_arrays_module, &ext_array_base_type, class_setters);
}
