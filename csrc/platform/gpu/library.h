/* Finding the vendors' shared libraries. */
#ifndef HL_GPU_LIBRARY_H
#define HL_GPU_LIBRARY_H

#include "platform/platform.h"

typedef struct hl_library {
    const char *names[6];
    const char *home_variable, *home, *lib_folder;
    bool (*suits)(void *handle, void *wanted); /* if there is one, the search passes over others */
    void *wanted;
} hl_library;

/* Opens the first of `names` that the process has loaded already, or else the first found in the
 * added folders, `$home_variable/lib_folder`, the system's folders or `home/lib_folder`. */
hiplet_status hl_open_library(const hl_library *library, void **handle);

/* The library from the folder that `other` was loaded from, or null. */
void *hl_open_beside(const hl_library *library, void *other);

/* Mixes the place, size and time of a library's file into `stamp`. */
uint32_t hl_stamp_library(uint32_t stamp, void *handle);

/* Fills a struct of function pointers from a null-terminated list of their names. */
hiplet_status hl_bind(void *handle, const char *const *names, void *calls);

#endif
