#include "array/elements.h"

#include "array/shapes.h"

#include <cupola/elementwise.h>
#include <cupola/transfer.h>

static void drop_former(ext_array *element) {
    cupola_array *former = element->former;
    element->former = NULL;
    cupola_array_release(former);
}

static void remove_at(ext_elements *elements, int place) {
    elements->watched[place]->watched = false;
    for (elements->count--; place < elements->count; place++)
        elements->watched[place] = elements->watched[place + 1];
}

void ext_element_watch(ext_array *element) {
    ext_array *owner = ext_array_owner(element);
    ext_elements *elements = owner->elements;
    if (!elements) {
        if (!(elements = owner->elements = PyMem_Malloc(sizeof *elements)))
            return;
        elements->count = 0;
        elements->warned = false;
    }
    if (elements->warned)
        return;
    if (elements->count == EXT_MAX_WATCHED)
        remove_at(elements, EXT_MAX_WATCHED - EXT_NEWEST_KEPT);
    elements->watched[elements->count++] = element;
    element->watched = true;
}

void ext_element_forget(ext_array *element) {
    if (element->watched) {
        ext_elements *elements = ext_array_owner(element)->elements;
        int place = elements->count - 1;
        while (elements->watched[place] != element)
            place--;
        remove_at(elements, place);
    }
    element->overwritten = false;
    if (element->former)
        drop_former(element);
}

/* Whether an element of `array` has the byte at `offset` of its buffer. Where axes interleave it
 * may miss one, but it never finds one that is not there. */
static bool has_byte(const cupola_array *array, int64_t offset) {
    int ndim = cupola_array_ndim(array), axes[CUPOLA_MAX_DIMS];
    const int64_t *shape = cupola_array_shape(array), *strides = cupola_array_strides(array);
    offset -= cupola_array_offset(array);
    for (int axis = 0; axis < ndim; axis++)
        offset -= strides[axis] < 0 ? strides[axis] * (shape[axis] - 1) : 0;
    if (offset < 0)
        return false;
    ext_axes_by_stride(array, axes);
    for (int i = 0; i < ndim; i++) {
        int64_t stride = llabs(strides[axes[i]]);
        offset -= stride ? stride * Py_MIN(offset / stride, shape[axes[i]] - 1) : 0;
    }
    return offset < cupola_dtype_size(cupola_array_dtype(array));
}

static bool covers(const cupola_array *written, const ext_array *element) {
    const cupola_array *one = element->array;
    if (!one || cupola_array_buffer(one) != cupola_array_buffer(written) ||
        cupola_array_size(written) == 0)
        return false;
    int64_t first = cupola_array_offset(one), size = cupola_dtype_size(cupola_array_dtype(one));
    /* The last byte finds a write to the imaginary part. */
    return has_byte(written, first) || has_byte(written, first + size - 1);
}

void ext_elements_mark(ext_array *writer, const cupola_array *written, PyObject *source) {
    const ext_elements *elements = ext_array_owner(writer)->elements;
    for (int i = 0; i < elements->count; i++) {
        ext_array *element = elements->watched[i];
        if (!element->overwritten && (PyObject *)element != source)
            element->overwritten = covers(written, element);
    }
    writer->overwritten = false;
    if (writer->former)
        drop_former(writer);
}

int ext_elements_may_be_overwritten(PyObject *through, const cupola_array *written) {
    const ext_elements *elements = ext_array_owner((ext_array *)through)->elements;
    /* A copy may wait, and the list change meanwhile. At worst an element is missed. */
    for (int i = 0; elements && i < elements->count; i++) {
        ext_array *element = elements->watched[i];
        if (element->overwritten || element->former || (PyObject *)element == through ||
            Py_REFCNT(element) == 0 || !covers(written, element))
            continue;
        Py_INCREF(element);
        cupola_array *one = cupola_array_retain(element->array), *former = NULL;
        cupola_status status = cupola_array_unary(CUPOLA_OP_COPY, one, &former);
        if (element->former || element->array != one)
            cupola_array_release(former);
        else
            element->former = former;
        cupola_array_release(one);
        Py_DECREF(element);
        EXT_TRY(status);
    }
    return 0;
}

int ext_element_warn(ext_array *element) {
    ext_elements *elements = ext_array_owner(element)->elements;
    element->overwritten = false;
    if (!elements || elements->warned)
        return 0;
    elements->warned = true;
    while (elements->count > 0)
        remove_at(elements, elements->count - 1);
    return ext_warn(
        "this element was overwritten after it was taken from its array, and has the new "
        "value: x[i] is a view here, not a number as in NumPy. Write x[i].copy() to keep "
        "the value, or x[i, ...] if a view is meant");
}

static int read_bytes(const cupola_array *one, uint64_t bytes[2]) {
    bytes[0] = bytes[1] = 0;
    EXT_TRY(cupola_array_download(one, bytes, NULL, NULL));
    if (cupola_array_dtype(one) == CUPOLA_BOOL)
        bytes[0] = bytes[0] != 0;
    return 0;
}

int ext_element_compare(ext_array *element) {
    cupola_array *former = element->former, *one = cupola_array_retain(element->array);
    element->former = NULL;
    uint64_t then[2], now[2];
    bool failed = read_bytes(former, then) < 0 || read_bytes(one, now) < 0;
    element->overwritten |= !failed && memcmp(then, now, sizeof now) != 0;
    cupola_array_release(former);
    cupola_array_release(one);
    return failed ? -1 : 0;
}
