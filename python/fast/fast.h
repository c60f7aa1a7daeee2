/* hiplet._fast: the calls that a loop makes, for which Python's own overhead would be most of the
 * cost. Each takes only the plain cases, and returns None for the rest, having changed nothing. The
 * general path in Python then makes the call, or says what is wrong with it. */
#ifndef HL_FAST_H
#define HL_FAST_H

#include <Python.h>
#include <hiplet/kernel.h>
#include <hiplet/random.h>
#include <stdbool.h>

/* The fields of hiplet._dlpack.Producer. */
enum { PRODUCER_EXCHANGE, PRODUCER_EXPORT, PRODUCER_STREAM, PRODUCER_REFUSES };

/* The fields of hiplet._array.Route. */
enum { ROUTE_CONTEXT, ROUTE_DEVICE, ROUTE_ADOPTS, ROUTE_ARRAY_TYPE, ROUTE_PRODUCERS, ROUTE_HOLD };

/* An array that a call is using. */
typedef struct loan {
    hiplet_view view;
    bool writable;
    PyObject *capsule; /* which keeps another library's array valid; null for hiplet's own */
    void *stream;      /* that library's current stream */
} loan;

bool prepare_loans(void);

/* These two return false to decline. An exception is then set only if it must not be swallowed, as
 * Ctrl-C must not. On success the caller releases the capsule. */
bool borrow(PyObject *producer, PyObject *source, loan *);
bool borrow_on_route(PyObject *route, PyObject *source, loan *);

/* Clears an ordinary exception, and returns false. */
bool decline(void);

#endif
