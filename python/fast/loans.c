/* Views of hiplet's arrays, and of other libraries', with no stream synchronised. */
#include "fast.h"

/* DLPackExchangeAPI, of DLPack 1.2 and later. */
typedef struct exchange {
    uint32_t major, minor;
    const struct exchange *older;
    void *allocate;
    int (*export_managed)(void *object, void **managed);
    void *import_managed, *export_unmanaged;
    int (*current_stream)(int device_type, int32_t device_id, void **stream);
} exchange;

static const char *const CAPSULE_NAMES[] = {"dltensor", "dltensor_versioned"};

static PyObject *address_name, *device_name;

bool prepare_loans(void) {
    return (address_name = PyUnicode_InternFromString("_address")) &&
           (device_name = PyUnicode_InternFromString("device"));
}

bool decline(void) {
    if (PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_Exception)) PyErr_Clear();
    return false;
}

/* Calls a function of the producer's, if it has that one. */
static PyObject *ask(PyObject *producer, int field, PyObject *argument) {
    PyObject *function = PyTuple_GetItem(producer, field);
    if (!function || function == Py_None) return NULL;
    return PyObject_CallFunctionObjArgs(function, argument, NULL);
}

static const exchange *exchange_of(PyObject *producer) {
    PyObject *capsule = PyTuple_GetItem(producer, PRODUCER_EXCHANGE);
    if (!PyCapsule_IsValid(capsule, "dlpack_exchange_api")) return NULL;
    const exchange *table = PyCapsule_GetPointer(capsule, "dlpack_exchange_api");
    while (table && table->major != 1) table = table->older;
    return table;
}

static void delete_managed(PyObject *capsule) {
    hiplet_dlpack_delete(PyCapsule_GetPointer(capsule, CAPSULE_NAMES[1]), true);
}

/* A managed tensor, since a bare DLTensor is valid only while the GIL is held. */
static PyObject *capsule_from(const exchange *table, PyObject *source) {
    void *managed = NULL;
    if (table->export_managed(source, &managed)) return NULL;
    PyObject *capsule = PyCapsule_New(managed, CAPSULE_NAMES[1], delete_managed);
    if (!capsule) hiplet_dlpack_delete(managed, true);
    return capsule;
}

static bool is_refused(PyObject *producer, PyObject *source) {
    PyObject *answer = ask(producer, PRODUCER_REFUSES, source);
    const bool refused = answer ? answer != Py_False : PyErr_Occurred() != NULL;
    Py_XDECREF(answer);
    return refused;
}

static bool open_capsule(loan *self) {
    const bool versioned = PyCapsule_IsValid(self->capsule, CAPSULE_NAMES[1]);
    const void *managed = PyCapsule_GetPointer(self->capsule, CAPSULE_NAMES[versioned]);
    int read_only;
    if (!managed || hiplet_view_from_dlpack(managed, versioned, &self->view, &read_only))
        return false;
    self->writable = !read_only;
    return true;
}

static bool find_stream(PyObject *producer, const exchange *table, loan *self) {
    const hiplet_location place = self->view.device;
    self->stream = NULL;
    if (place.type == HIPLET_HOST) return true;
    if (table) return !table->current_stream(place.type, place.id, &self->stream);
    PyObject *index = PyLong_FromLong(place.id);
    PyObject *handle = index ? ask(producer, PRODUCER_STREAM, index) : NULL;
    if (handle) self->stream = PyLong_AsVoidPtr(handle);
    const bool found = handle && !PyErr_Occurred();
    Py_XDECREF(handle);
    Py_XDECREF(index);
    return found;
}

bool borrow(PyObject *producer, PyObject *source, loan *self) {
    if (producer == Py_None || is_refused(producer, source)) return decline();
    const exchange *table = exchange_of(producer);
    self->capsule = table ? capsule_from(table, source) : ask(producer, PRODUCER_EXPORT, source);
    if (self->capsule && open_capsule(self) && find_stream(producer, table, self)) return true;
    Py_CLEAR(self->capsule);
    return decline();
}

static bool view_own(PyObject *route, PyObject *array, loan *self) {
    PyObject *device = PyObject_GetAttr(array, device_name);
    PyObject *address = device ? PyObject_GetAttr(array, address_name) : NULL;
    const hiplet_view *view = address && device == PyTuple_GetItem(route, ROUTE_DEVICE)
                                  ? PyLong_AsVoidPtr(address)
                                  : NULL;
    Py_XDECREF(address);
    Py_XDECREF(device);
    if (!view) return decline();
    *self = (loan){*view, .writable = true};
    return true;
}

bool borrow_on_route(PyObject *route, PyObject *source, loan *self) {
    if (PyObject_TypeCheck(source, (PyTypeObject *)PyTuple_GetItem(route, ROUTE_ARRAY_TYPE)))
        return view_own(route, source, self);
    if (PyTuple_GetItem(route, ROUTE_ADOPTS) != Py_True) return false;

    PyObject *producer =
        PyObject_GetItem(PyTuple_GetItem(route, ROUTE_PRODUCERS), (PyObject *)Py_TYPE(source));
    const bool borrowed = producer ? borrow(producer, source, self) : decline();
    Py_XDECREF(producer);
    if (!borrowed) return false;
    const hiplet_location home =
        hiplet_context_device(PyLong_AsVoidPtr(PyTuple_GetItem(route, ROUTE_CONTEXT)))->location;
    if (self->view.device.type == home.type && self->view.device.id == home.id) return true;
    Py_CLEAR(self->capsule);
    return false;
}
