#define EXT_IMPORTS_NUMPY
#include "support/ext.h"

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "cupola._core",
    .m_doc = "The types and functions that the cupola and pycuda packages share.",
    .m_size = -1,
};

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

static int register_parts(PyObject *module) {
#define EXT_PART_FUNCTION(part) ext_##part##_register,
    int (*const parts[])(PyObject *) = {EXT_PARTS(EXT_PART_FUNCTION)};
    for (size_t i = 0; i < EXT_COUNT(parts); i++)
        if (parts[i](module) < 0)
            return -1;
    return PyModule_AddStringConstant(module, "version", cupola_version());
}

PyMODINIT_FUNC PyInit__core(void) {
    import_array();
    PyObject *module = PyModule_Create(&definition);
    if (module && register_parts(module) < 0)
        Py_CLEAR(module);
    return module;
}
