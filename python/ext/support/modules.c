/* Reading from Python modules, and adding to them. */
#include "support/ext.h"

PyObject *ext_import(PyObject **cache, const char *module, const char *attribute) {
    if (!*cache) {
        PyObject *imported = PyImport_ImportModule(module);
        if (!imported)
            return NULL;
        *cache = PyObject_GetAttrString(imported, attribute);
        Py_DECREF(imported);
    }
    return *cache;
}

int ext_add(PyObject *module, PyTypeObject *type, PyMethodDef *functions) {
    if (PyModule_AddType(module, type) < 0)
        return -1;
    return functions ? PyModule_AddFunctions(module, functions) : 0;
}
