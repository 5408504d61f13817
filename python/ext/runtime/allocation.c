#include "runtime/allocation.h"

#include "runtime/pointer.h"
#include "support/keywords.h"
#include "support/numbers.h"

PyObject *ext_mem_alloc;

PyObject *ext_allocation_adopt(PyTypeObject *type, cupola_buffer *buffer) {
    ext_allocation *self = (ext_allocation *)type->tp_alloc(type, 0);
    if (self)
        self->pointer.buffer = buffer;
    else
        cupola_buffer_release(buffer);
    return (PyObject *)self;
}

static PyObject *point_to(cupola_pointer pointer) {
    PyObject *self = ext_allocation_adopt(
        &ext_allocation_type, pointer.buffer ? cupola_buffer_retain(pointer.buffer) : NULL);
    if (self)
        ((ext_allocation *)self)->pointer.offset = pointer.offset;
    return self;
}

PyObject *ext_allocation_new(cupola_buffer *buffer, int64_t offset) {
    return point_to((cupola_pointer){buffer, buffer ? (uint64_t)offset : 0});
}

static int traverse(ext_allocation *self, visitproc visit, void *arg) {
    Py_VISIT(self->dict);
    return 0;
}

static void dealloc(ext_allocation *self) {
    PyObject_GC_UnTrack(self);
    if (self->weak_references)
        PyObject_ClearWeakRefs((PyObject *)self);
    Py_CLEAR(self->dict);
    cupola_buffer_release(self->pointer.buffer);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *to_int(ext_allocation *self) {
    uint64_t address;
    if (ext_pointer_address(self->pointer, &address) < 0)
        return NULL;
    return PyLong_FromUnsignedLongLong(address);
}

static int to_bool(ext_allocation *self) {
    return self->pointer.buffer || self->pointer.offset;
}

/* In PyCUDA the gpudata of a view is an int, so programs do arithmetic on it. */
static PyObject *on_addresses(PyObject *left, PyObject *right, binaryfunc operation) {
    if (!PyIndex_Check(left) || !PyIndex_Check(right))
        Py_RETURN_NOTIMPLEMENTED;
    PyObject *first = PyNumber_Index(left);
    PyObject *second = first ? PyNumber_Index(right) : NULL;
    PyObject *result = second ? operation(first, second) : NULL;
    Py_XDECREF(first);
    Py_XDECREF(second);
    return result;
}

static PyObject *add(PyObject *left, PyObject *right) {
    return on_addresses(left, right, PyNumber_Add);
}

static PyObject *subtract(PyObject *left, PyObject *right) {
    return on_addresses(left, right, PyNumber_Subtract);
}

static PyObject *modulo(PyObject *left, PyObject *right) {
    return on_addresses(left, right, PyNumber_Remainder);
}

/* GPUArray.gpudata may make a new object each time, so equality is by place. */
static PyObject *compare(ext_allocation *self, PyObject *other, int operation) {
    if (operation != Py_EQ && operation != Py_NE)
        Py_RETURN_NOTIMPLEMENTED;
    if (ext_allocation_check(other)) {
        cupola_pointer theirs = ((ext_allocation *)other)->pointer;
        bool same = self->pointer.buffer == theirs.buffer && self->pointer.offset == theirs.offset;
        return PyBool_FromLong(same == (operation == Py_EQ));
    }
    if (!PyLong_Check(other))
        Py_RETURN_NOTIMPLEMENTED;
    PyObject *address = to_int(self);
    PyObject *result = address ? PyObject_RichCompare(address, other, operation) : NULL;
    Py_XDECREF(address);
    return result;
}

static Py_hash_t hash(ext_allocation *self) {
    return (Py_hash_t)(((uintptr_t)self->pointer.buffer + self->pointer.offset) >> 1);
}

static Py_ssize_t length(ext_allocation *self) {
    cupola_pointer pointer = self->pointer;
    return pointer.buffer ? (Py_ssize_t)(cupola_buffer_size(pointer.buffer) - pointer.offset) : 0;
}

static PyObject *represent(ext_allocation *self) {
    bool freed = self->pointer.buffer && cupola_buffer_is_freed(self->pointer.buffer);
    return PyUnicode_FromFormat("<%s of %zd bytes%s>", Py_TYPE(self)->tp_name, length(self),
                                freed ? ", freed" : "");
}

static PyObject *free_now(ext_allocation *self, PyObject *Py_UNUSED(nothing)) {
    cupola_buffer *buffer = self->pointer.buffer;
    return ext_none_or_raise(buffer ? cupola_buffer_free(buffer) : CUPOLA_OK);
}

static PyObject *as_buffer(PyObject *self, PyObject *const *args, Py_ssize_t nargs,
                           PyObject *kwnames) {
    static ext_signature signature = {"as_buffer", {"size", "offset"}, .required = 1};
    PyObject *given[2];
    if (ext_parse(&signature, args, nargs, kwnames, given) < 0)
        return NULL;
    return ext_memory_view(self, given[0], given[1], false);
}

static PyObject *get_ctypes_parameter(ext_allocation *self, void *Py_UNUSED(closure)) {
    static PyObject *void_pointer;
    if (!ext_import(&void_pointer, "ctypes", "c_void_p"))
        return NULL;
    return PyObject_CallFunction(void_pointer, "N", to_int(self));
}

static PyObject *get_bytes(ext_allocation *self, void *Py_UNUSED(closure)) {
    return PyLong_FromSsize_t(length(self));
}

PyTypeObject ext_allocation_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "cupola._core.DeviceAllocation",
    .tp_doc = "A place in device memory, which it keeps alive. int() gives its address.",
    .tp_basicsize = sizeof(ext_allocation),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
    .tp_dictoffset = offsetof(ext_allocation, dict),
    .tp_weaklistoffset = offsetof(ext_allocation, weak_references),
    .tp_traverse = (traverseproc)traverse,
    .tp_dealloc = (destructor)dealloc,
    .tp_repr = (reprfunc)represent,
    .tp_richcompare = (richcmpfunc)compare,
    .tp_hash = (hashfunc)hash,
    .tp_as_number = &(PyNumberMethods){.nb_int = (unaryfunc)to_int,
                                       .nb_index = (unaryfunc)to_int,
                                       .nb_bool = (inquiry)to_bool,
                                       .nb_add = add,
                                       .nb_subtract = subtract,
                                       .nb_remainder = modulo},
    .tp_methods =
        (PyMethodDef[]){
            EXT_NO_ARGUMENTS("free", free_now, "Give the memory up now. Any later use raises."),
            EXT_KEYWORDS("as_buffer", as_buffer,
                         "as_buffer($self, size, offset=0)\n--\n\n"
                         "Return a memoryview of the device address, for libraries such as mpi4py. "
                         "The host must not read it."),
            {0},
        },
    .tp_getset =
        (PyGetSetDef[]){
            {"_as_parameter_", (getter)get_ctypes_parameter},
            {"nbytes", (getter)get_bytes, NULL, "The bytes from here to the end of the memory."},
            {0},
        },
};

PyTypeObject ext_pooled_allocation_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "cupola._core.PooledDeviceAllocation",
    .tp_doc = "Device memory that returns to a DeviceMemoryPool.",
    .tp_base = &ext_allocation_type,
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_as_sequence = &(PySequenceMethods){.sq_length = (lenfunc)length},
};

static PyObject *mem_alloc(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t nargs,
                           PyObject *kwnames) {
    static ext_signature signature = {"mem_alloc", {"bytes"}, .required = 1};
    PyObject *given;
    int64_t bytes;
    if (ext_parse(&signature, args, nargs, kwnames, &given) < 0 ||
        ext_to_size(given, "the size", &bytes) < 0)
        return NULL;
    cupola_buffer *buffer;
    EXT_TRY_OBJECT(cupola_buffer_allocate_direct((uint64_t)bytes, &buffer));
    return ext_allocation_adopt(&ext_allocation_type, buffer);
}

static PyObject *mem_alloc_pitch(PyObject *Py_UNUSED(module), PyObject *const *args,
                                 Py_ssize_t nargs, PyObject *kwnames) {
    static ext_signature signature = {
        "mem_alloc_pitch", {"width", "height", "access_size"}, .required = 3};
    PyObject *given[3];
    int64_t width, height;
    unsigned access;
    if (ext_parse(&signature, args, nargs, kwnames, given) < 0 ||
        ext_to_size(given[0], "width", &width) < 0 ||
        ext_to_size(given[1], "height", &height) < 0 ||
        ext_to_unsigned(given[2], "access_size", &access) < 0)
        return NULL;
    uint64_t pitch;
    cupola_buffer *buffer;
    EXT_TRY_OBJECT(
        cupola_buffer_allocate_pitched((uint64_t)width, (uint64_t)height, access, &pitch, &buffer));
    return Py_BuildValue("NK", ext_allocation_adopt(&ext_allocation_type, buffer),
                         (unsigned long long)pitch);
}

static PyObject *pointer_to(PyObject *Py_UNUSED(module), PyObject *object) {
    cupola_pointer pointer;
    if (ext_to_pointer(object, "the memory", &pointer) < 0)
        return NULL;
    PyObject *self = point_to(pointer);
    if (self && !pointer.buffer && PyObject_SetAttrString(self, "_owner", object) < 0)
        Py_CLEAR(self);
    return self;
}

int ext_allocation_register(PyObject *module) {
    static PyMethodDef functions[] = {
        EXT_KEYWORDS("mem_alloc", mem_alloc,
                     "mem_alloc(bytes)\n--\n\nReturn a DeviceAllocation straight from the driver."),
        EXT_KEYWORDS("mem_alloc_pitch", mem_alloc_pitch,
                     "mem_alloc_pitch(width, height, access_size)\n--\n\n"
                     "Return memory for rows of `width` bytes, and the bytes from row to row."),
        EXT_ONE_ARGUMENT("pointer", pointer_to,
                         "pointer(array, /)\n--\n\n"
                         "Return the place of an array's first element as an untyped pointer.\n\n"
                         "A kernel takes it for any pointer, whatever the dtype and the strides."),
        {0},
    };
    if (ext_add(module, &ext_allocation_type, functions) < 0 ||
        ext_add(module, &ext_pooled_allocation_type, NULL) < 0)
        return -1;
    ext_mem_alloc = PyObject_GetAttrString(module, "mem_alloc");
    return ext_mem_alloc ? 0 : -1;
}
