#include "runtime/module/pointee.h"

#include "layout/dtype.h"

static bool may_be_bits(cupola_dtype dtype) {
    return cupola_dtype_kind(dtype) < CUPOLA_KIND_FLOAT || cpl_dtype_is_ml_float(dtype);
}

bool cpl_elements_suit(cupola_dtype given, cupola_dtype pointee) {
    if (given == pointee)
        return true;
    cupola_kind kind = cupola_dtype_kind(given);
    if (kind == CUPOLA_KIND_COMPLEX)
        return cpl_dtype_real(given) == pointee;
    bool has_integers = kind < CUPOLA_KIND_FLOAT || cupola_dtype_kind(pointee) < CUPOLA_KIND_FLOAT;
    return cupola_dtype_size(given) == cupola_dtype_size(pointee) &&
           (kind == CUPOLA_KIND_OPAQUE ||
            (has_integers && may_be_bits(given) && may_be_bits(pointee)));
}

bool cpl_elements_fill(cupola_dtype given, const cupola_parameter *parameter) {
    cupola_dtype component = parameter->component_dtype;
    if (given == component)
        return true;
    int64_t size = cupola_dtype_size(given), whole = parameter->pointee_bytes;
    if (size <= 1 && !(cpl_dtype_is_float(given) && cpl_dtype_is_float(component)))
        return true;
    if (!component)
        return size == whole || (cpl_dtype_is_numeric(given) && whole % size == 0);
    if (!cpl_dtype_is_numeric(given))
        return whole % size == 0;
    if (cpl_dtype_is_ml_float(given) && cpl_dtype_is_integer(component))
        return whole % size == 0;
    return cpl_elements_suit(given, component) ||
           (size == whole && cpl_dtype_is_integer(given) && cpl_itemsize(component) < 4);
}
