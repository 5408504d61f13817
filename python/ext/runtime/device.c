/* Devices, by ordinal. The Device classes of both faces are Python over these functions. */
#include "support/numbers.h"

#include <cupola/device.h>

static PyObject *init(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return ext_none_or_raise(cupola_init());
}

static PyObject *ask(cupola_status (*question)(int *)) {
    int answer;
    EXT_TRY_OBJECT(question(&answer));
    return PyLong_FromLong(answer);
}

static PyObject *driver_version(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return ask(cupola_driver_version);
}

static PyObject *device_count(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return ask(cupola_device_count);
}

static PyObject *default_device(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return ask(cupola_device_default);
}

static PyObject *set_default_device(PyObject *Py_UNUSED(module), PyObject *ordinal) {
    int device;
    if (ext_to_int(ordinal, "the device", &device) < 0)
        return NULL;
    return ext_none_or_raise(cupola_device_set_default(device));
}

static PyObject *describe_device(PyObject *Py_UNUSED(module), PyObject *ordinal) {
    int device;
    if (ext_to_int(ordinal, "the device", &device) < 0)
        return NULL;
    cupola_device_info info = {.size = sizeof info};
    EXT_TRY_OBJECT(cupola_device_describe(device, &info));
    return Py_BuildValue("{sN ss sK s(ii) si sN}", "name", ext_decode(info.name), "pci_bus_id",
                         info.pci_bus_id, "total_memory", (unsigned long long)info.memory_bytes,
                         "compute_capability", info.capability_major, info.capability_minor,
                         "multiprocessors", info.multiprocessors, "is_cpu",
                         PyBool_FromLong(info.is_cpu));
}

static PyObject *device_attribute(PyObject *Py_UNUSED(module), PyObject *args) {
    int device, attribute, value;
    if (!PyArg_ParseTuple(args, "ii", &device, &attribute))
        return NULL;
    EXT_TRY_OBJECT(cupola_device_attribute(device, attribute, &value));
    return PyLong_FromLong(value);
}

static PyObject *find_device(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *pci_bus_id;
    int device;
    if (!PyArg_ParseTuple(args, "s", &pci_bus_id))
        return NULL;
    EXT_TRY_OBJECT(cupola_device_find(pci_bus_id, &device));
    return PyLong_FromLong(device);
}

static PyObject *can_access_peer(PyObject *Py_UNUSED(module), PyObject *args) {
    int device, peer;
    bool can;
    if (!PyArg_ParseTuple(args, "ii", &device, &peer))
        return NULL;
    EXT_TRY_OBJECT(cupola_device_can_access_peer(device, peer, &can));
    return PyBool_FromLong(can);
}

int ext_device_register(PyObject *module) {
    static PyMethodDef functions[] = {
        EXT_NO_ARGUMENTS("init", init, "Start the driver."),
        EXT_NO_ARGUMENTS("driver_version", driver_version,
                         "Return the driver's CUDA version as 1000 * major + 10 * minor."),
        EXT_NO_ARGUMENTS("device_count", device_count, "Return the number of devices."),
        EXT_NO_ARGUMENTS("default_device", default_device, NULL),
        EXT_ONE_ARGUMENT("set_default_device", set_default_device, NULL),
        EXT_ONE_ARGUMENT("describe_device", describe_device, NULL),
        EXT_TUPLE("device_attribute", device_attribute, NULL),
        EXT_TUPLE("find_device", find_device, NULL),
        EXT_TUPLE("can_access_peer", can_access_peer, NULL),
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
