/* The module's functions. See _fast.pyi for their arguments. */
#include "fast.h"

#include <float.h>
#include <math.h>

enum { MOST_ARGUMENTS = 128 };

/* What one call has borrowed. */
typedef struct call {
    PyObject *route;
    hiplet_context *context;
    loan *loans;
    int count;
} call;

static call call_on(PyObject *route, loan *room) {
    return (call){route, PyLong_AsVoidPtr(PyTuple_GetItem(route, ROUTE_CONTEXT)), room};
}

static const hiplet_view *take_array(call *self, PyObject *source, bool is_written) {
    loan *taken = &self->loans[self->count];
    if (!borrow_on_route(self->route, source, taken)) return NULL;
    self->count++;
    return taken->writable || !is_written ? &taken->view : NULL;
}

/* Has the call run after the work that other libraries have queued on its arrays. */
static hiplet_status follow_producers(const call *self) {
    const loan *followed = NULL;
    for (const loan *one = self->loans; one < self->loans + self->count; one++) {
        if (!one->capsule || (followed && followed->stream == one->stream)) continue;
        const hiplet_status status = hiplet_context_follow(self->context, one->stream);
        if (status) return status;
        followed = one;
    }
    return HIPLET_OK;
}

/* A library reuses memory in its own stream's order, so work on another must hold on to it. */
static void end_loans(const call *self, bool was_made) {
    void *stream;
    const bool is_queued = was_made && hiplet_queue_stream(self->context, &stream);
    for (const loan *one = self->loans; one < self->loans + self->count; one++) {
        if (is_queued && one->capsule && one->stream != stream && !PyErr_Occurred())
            Py_XDECREF(PyObject_CallFunctionObjArgs(PyTuple_GetItem(self->route, ROUTE_HOLD),
                                                    one->capsule, NULL));
        Py_XDECREF(one->capsule);
    }
}

static PyObject *finish(const call *self, bool was_made, hiplet_status status) {
    end_loans(self, was_made);
    if (PyErr_Occurred()) return NULL;
    return was_made ? PyLong_FromLong(status) : Py_NewRef(Py_None);
}

static bool has_arguments(Py_ssize_t given, Py_ssize_t wanted) {
    if (given != wanted) PyErr_Format(PyExc_TypeError, "%zd arguments, not %zd", wanted, given);
    return given == wanted;
}

static bool take_integer(PyObject *number, int64_t *value) {
    *value = PyLong_AsLongLong(number);
    return *value != -1 || !PyErr_Occurred() || decline();
}

/* ---- Kernels ---- */

typedef union scalar {
    float f32;
    double f64;
    int64_t i64; /* whose first bytes are the narrower integers, on the hosts that hiplet runs on */
    hiplet_generator *generator; /* until it is advanced, and replaced by its handle */
    hiplet_generator_handle handle;
} scalar;

static bool fits(int64_t value, hiplet_dtype type) {
    if (type.code == HIPLET_BOOL) return value == 0 || value == 1;
    if (type.code == HIPLET_UINT) return value >= 0 && (type.bits == 64 || !(value >> type.bits));
    return type.code == HIPLET_INT && value >> (type.bits - 1) == value >> 63;
}

/* `own_type` is NumPy's scalar type for the parameter. */
static bool take_scalar(PyObject *number, hiplet_dtype type, PyObject *own_type, scalar *value) {
    const bool is_own = (PyObject *)Py_TYPE(number) == own_type;
    const bool is_whole = PyLong_CheckExact(number) || PyBool_Check(number);
    int64_t whole = 0;
    if (type.code != HIPLET_FLOAT)
        return (is_whole || is_own) && take_integer(number, &value->i64) && fits(value->i64, type);
    if (is_whole ? !take_integer(number, &whole) : !is_own && !PyFloat_Check(number)) return false;
    const double real = is_whole ? (double)whole : PyFloat_AsDouble(number);
    if (type.bits == 64) value->f64 = real;
    if (type.bits == 32) value->f32 = is_whole ? (float)whole : (float)real;
    return type.bits == 64 || (type.bits == 32 && (fabs(real) <= FLT_MAX || !isfinite(real)));
}

static bool take_lengths(PyObject *three, int64_t lengths[3]) {
    for (int axis = 0; axis < 3; axis++)
        if (!take_integer(PyTuple_GetItem(three, axis), &lengths[axis])) return false;
    return true;
}

static bool take_generator(PyObject *source, scalar *value) {
    PyObject *address = PyObject_GetAttrString(source, "_generator_address");
    if (!address) return decline();
    value->generator = PyLong_AsVoidPtr(address);
    Py_DECREF(address);
    return true;
}

/* Returns false if Python raised an exception. */
static bool advance_generator(PyObject *source, scalar *value, hiplet_status *status) {
    PyObject *lock = PyObject_GetAttrString(source, "_lock");
    PyObject *held = lock ? PyObject_CallMethod(lock, "acquire", NULL) : NULL;
    if (held) {
        *status = hiplet_generator_next(value->generator, &value->handle);
        Py_XDECREF(PyObject_CallMethod(lock, "release", NULL));
    }
    Py_XDECREF(held);
    Py_XDECREF(lock);
    return !PyErr_Occurred();
}

/* Arrays, plain numbers and generators. What is left for Python to pack stays null. */
static bool take_arguments(call *self, const hiplet_parameter *parameters, PyObject *own_types,
                           PyObject *given, int count, hiplet_argument *arguments,
                           scalar *scalars) {
    for (int i = 0; i < count; i++) {
        PyObject *one = PyTuple_GetItem(given, i);
        const hiplet_parameter parameter = parameters[i];
        const bool is_written = parameter.kind == HIPLET_PARAMETER_POINTER;
        arguments[i] = (hiplet_argument){.bytes = (size_t)parameter.bytes};
        if (is_written || parameter.kind == HIPLET_PARAMETER_CONST_POINTER) {
            if (!(arguments[i].array = take_array(self, one, is_written))) return false;
        } else if (parameter.kind == HIPLET_PARAMETER_GENERATOR) {
            if (take_generator(one, &scalars[i])) arguments[i].value = &scalars[i];
        } else if (parameter.kind == HIPLET_PARAMETER_SCALAR &&
                   take_scalar(one, parameter.dtype, PyTuple_GetItem(own_types, i), &scalars[i])) {
            arguments[i].value = &scalars[i];
        }
    }
    return !PyErr_Occurred();
}

/* `*packed` keeps the values alive. */
static bool pack_the_rest(const call *self, PyObject *kernel, PyObject *given, int count,
                          PyObject *block, hiplet_argument *arguments, PyObject **packed) {
    PyObject *places = NULL;
    for (int i = 0; i < count && !PyErr_Occurred(); i++) {
        if (arguments[i].array || arguments[i].value) continue;
        PyObject *place = PyLong_FromSsize_t(i);
        if (place && (places || (places = PyList_New(0)))) PyList_Append(places, place);
        Py_XDECREF(place);
    }
    if (!places) return !PyErr_Occurred();
    if (!PyErr_Occurred())
        *packed =
            PyObject_CallMethod(kernel, "_pack", "OOOO", PyTuple_GetItem(self->route, ROUTE_DEVICE),
                                given, places, block);
    const bool is_packed = *packed && *packed != Py_None;
    for (Py_ssize_t i = 0; is_packed && i < PyList_Size(places); i++) {
        hiplet_argument *argument = &arguments[PyLong_AsSsize_t(PyList_GetItem(places, i))];
        argument->value = PyBytes_AsString(PyList_GetItem(*packed, i));
        argument->bytes = (size_t)PyBytes_Size(PyList_GetItem(*packed, i));
    }
    Py_DECREF(places);
    return is_packed;
}

static PyObject *launch(PyObject *module, PyObject *const *given, Py_ssize_t given_count) {
    enum { KERNEL, SHORTCUT, GRID, BLOCK, SHARED_BYTES, ARGUMENTS, ALL };
    enum { ROUTE, HANDLE, OWN_TYPES }; /* of the shortcut */
    (void)module;
    if (!has_arguments(given_count, ALL)) return NULL;
    loan loans[MOST_ARGUMENTS];
    hiplet_argument arguments[MOST_ARGUMENTS];
    scalar scalars[MOST_ARGUMENTS];
    call self = call_on(PyTuple_GetItem(given[SHORTCUT], ROUTE), loans);
    hiplet_kernel *kernel = PyLong_AsVoidPtr(PyTuple_GetItem(given[SHORTCUT], HANDLE));
    const hiplet_parameter *parameters;
    int count;
    int64_t grid[3], block[3], shared_bytes;
    PyObject *packed = NULL;
    bool is_plain = !hiplet_kernel_parameters(kernel, &parameters, &count) &&
                    count <= MOST_ARGUMENTS && count == PyTuple_Size(given[ARGUMENTS]) &&
                    take_lengths(given[GRID], grid) && take_lengths(given[BLOCK], block) &&
                    take_integer(given[SHARED_BYTES], &shared_bytes) &&
                    take_arguments(&self, parameters, PyTuple_GetItem(given[SHORTCUT], OWN_TYPES),
                                   given[ARGUMENTS], count, arguments, scalars) &&
                    pack_the_rest(&self, given[KERNEL], given[ARGUMENTS], count, given[BLOCK],
                                  arguments, &packed);

    /* Only now is it sure that the general path won't advance them too. */
    hiplet_status status = HIPLET_OK;
    for (int i = 0; is_plain && !status && i < count; i++)
        if (parameters[i].kind == HIPLET_PARAMETER_GENERATOR && arguments[i].value == &scalars[i])
            is_plain =
                advance_generator(PyTuple_GetItem(given[ARGUMENTS], i), &scalars[i], &status);
    if (is_plain && !status) {
        PyThreadState *thread = PyEval_SaveThread();
        status = follow_producers(&self);
        if (!status)
            status = hiplet_kernel_launch(kernel, grid, block, shared_bytes, arguments, count);
        PyEval_RestoreThread(thread);
    }
    Py_XDECREF(packed);
    return finish(&self, is_plain, status);
}

/* ---- Random fills ---- */

static bool take_parameters(PyObject *pairs, hiplet_dtype out, hiplet_random_parameter taken[3]) {
    PyObject *pair;
    for (Py_ssize_t place = 0, i = 0; i < 3 && PyDict_Next(pairs, &place, NULL, &pair); i++) {
        PyObject *number = PyTuple_GetItem(pair, 0);
        if (PyFloat_Check(number)) {
            taken[i].real = PyFloat_AsDouble(number);
            continue;
        }
        if (!PyLong_CheckExact(number) || !take_integer(number, &taken[i].integer) ||
            (taken[i].integer < 0 && out.code == HIPLET_UINT))
            return false;
        taken[i].real = (double)taken[i].integer;
    }
    return true;
}

static bool has_dtype(const hiplet_view *view, PyObject *dtype) {
    return dtype == Py_None || (PyLong_AsLong(PyTuple_GetItem(dtype, 0)) == view->dtype.code &&
                                PyLong_AsLong(PyTuple_GetItem(dtype, 1)) == view->dtype.bits);
}

static PyObject *fill(PyObject *module, PyObject *const *given, Py_ssize_t given_count) {
    enum { ROUTE, GENERATOR, DISTRIBUTION, PARAMETERS, DTYPE, OUT, ALL };
    (void)module;
    if (!has_arguments(given_count, ALL)) return NULL;
    loan room;
    call self = call_on(given[ROUTE], &room);
    hiplet_generator *generator = PyLong_AsVoidPtr(given[GENERATOR]);
    const hiplet_distribution distribution =
        (hiplet_distribution)PyLong_AsLong(given[DISTRIBUTION]);
    hiplet_random_parameter parameters[3] = {{0}};
    const hiplet_view *out = take_array(&self, given[OUT], true);
    const bool is_plain = out && has_dtype(out, given[DTYPE]) &&
                          take_parameters(given[PARAMETERS], out->dtype, parameters);

    hiplet_status status = HIPLET_OK;
    if (is_plain) {
        PyThreadState *thread = PyEval_SaveThread();
        status = follow_producers(&self);
        if (!status)
            status = hiplet_random_fill(self.context, generator, distribution, parameters, out);
        PyEval_RestoreThread(thread);
    }
    return finish(&self, is_plain, status);
}

/* ---- For every other call ---- */

static PyObject *borrow_one(PyObject *module, PyObject *const *given, Py_ssize_t given_count) {
    enum { PRODUCER, SOURCE, ALL };
    (void)module;
    if (!has_arguments(given_count, ALL)) return NULL;
    loan one;
    if (!borrow(given[PRODUCER], given[SOURCE], &one))
        return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
    return Py_BuildValue("NNNN", PyByteArray_FromStringAndSize((char *)&one.view, sizeof one.view),
                         one.capsule, PyBool_FromLong(one.writable),
                         PyLong_FromVoidPtr(one.stream));
}

#define FUNCTION(name, function) \
    { name, (PyCFunction)(void (*)(void))(function), METH_FASTCALL }

PyMODINIT_FUNC PyInit__fast(void) {
    static PyMethodDef functions[] = {
        FUNCTION("launch", launch), FUNCTION("fill", fill), FUNCTION("borrow", borrow_one), {NULL}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "hiplet._fast", NULL, -1, functions};
    return prepare_loans() ? PyModule_Create(&definition) : NULL;
}
