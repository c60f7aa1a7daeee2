/* The destructor of a DLPack capsule. It is C because it may run after Python has shut down its
 * callbacks. A consumer renames the capsule, and then calls the deleter itself. */
#include <Python.h>
#include <hiplet/hiplet.h>

static void hiplet_py_destroy_capsule(void *capsule) {
    const char *const names[] = {"dltensor", "dltensor_versioned"};
    for (int versioned = 0; versioned < 2; versioned++)
        if (PyCapsule_IsValid(capsule, names[versioned]))
            hiplet_dlpack_delete(PyCapsule_GetPointer(capsule, names[versioned]), versioned);
}
