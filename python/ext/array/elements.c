#include "array/elements.h"

#include "array/shapes.h"

#include <cupola/elementwise.h>
#include <cupola/transfer.h>

static void drop_former(ext_array *element) {
    cupola_array *former = element->former;
    element->former = NULL;
    cupola_array_release(former);
}

/* The link to the element that has `newer` ones before it, or to the end of a shorter list. */
static ext_array **link_after(ext_array *owner, int newer) {
    ext_array **link = &owner->newest_element;
    for (; newer > 0 && *link; newer--)
        link = &(*link)->older_element;
    return link;
}

static void unlist(ext_array *owner, ext_array **link) {
    ext_array *element = *link;
    *link = element->older_element;
    element->watched = false;
    owner->element_count--;
}

void ext_element_watch(ext_array *element) {
    ext_array *owner = ext_array_owner(element);
    if (owner->warned)
        return;
    if (owner->element_count == EXT_MAX_WATCHED)
        unlist(owner, link_after(owner, EXT_NEWEST_KEPT - 1));
    element->older_element = owner->newest_element;
    element->watched = true;
    owner->newest_element = element;
    owner->element_count++;
}

void ext_element_forget(ext_array *element) {
    if (element->watched) {
        ext_array *owner = ext_array_owner(element), **link = &owner->newest_element;
        while (*link != element)
            link = &(*link)->older_element;
        unlist(owner, link);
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

/* The bytes of its buffer from the lowest element of an array to the end of the highest. */
typedef struct byte_range {
    int64_t first, end;
} byte_range;

static inline byte_range range_of(const cupola_array *array) {
    const int64_t *shape = cupola_array_shape(array), *strides = cupola_array_strides(array);
    if (cupola_array_size(array) == 0)
        return (byte_range){0, 0};
    int64_t offset = cupola_array_offset(array);
    byte_range range = {offset, offset + cupola_dtype_size(cupola_array_dtype(array))};
    for (int axis = 0; axis < cupola_array_ndim(array); axis++) {
        int64_t reach = strides[axis] * (shape[axis] - 1);
        range.first += Py_MIN(reach, 0);
        range.end += Py_MAX(reach, 0);
    }
    return range;
}

/* `range` is that of `written`, and rules most elements out with no division. */
static inline bool covers(const cupola_array *written, byte_range range, const ext_array *element) {
    const cupola_array *one = element->array;
    if (!one || cupola_array_buffer(one) != cupola_array_buffer(written))
        return false;
    int64_t first = cupola_array_offset(one);
    int64_t last = first + cupola_dtype_size(cupola_array_dtype(one)) - 1;
    if (last < range.first || first >= range.end)
        return false;
    /* The last byte finds a write to the imaginary part. */
    return first == range.first || has_byte(written, first) || has_byte(written, last);
}

void ext_elements_mark(ext_array *writer, const cupola_array *written, PyObject *source) {
    byte_range range = range_of(written);
    for (ext_array *element = ext_array_owner(writer)->newest_element; element;
         element = element->older_element)
        if (!element->overwritten && (PyObject *)element != source && element != writer)
            element->overwritten = covers(written, range, element);
    writer->overwritten = false;
    if (writer->former)
        drop_former(writer);
}

int ext_elements_may_be_overwritten(PyObject *through, const cupola_array *written) {
    /* A copy may wait, and the list change meanwhile. At worst an element is missed. */
    ext_array *element;
    for (int i = 0; (element = *link_after(ext_array_owner((ext_array *)through), i)); i++) {
        if (element->overwritten || element->former || (PyObject *)element == through ||
            Py_REFCNT(element) == 0 || !covers(written, range_of(written), element))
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
    ext_array *owner = ext_array_owner(element);
    element->overwritten = false;
    if (owner->warned)
        return 0;
    owner->warned = true;
    while (owner->newest_element)
        unlist(owner, &owner->newest_element);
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
