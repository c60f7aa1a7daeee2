#include "platform/gpu/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static char *_Atomic added[16];

hiplet_status hiplet_add_runtime_folder(const char *folder) {
    HL_REQUIRE(folder);
    char *copy = strdup(folder);
    if (!copy) return HL_NO_MEMORY();
    for (int i = 0; i < HL_COUNT(added); i++) {
        char *vacant = NULL;
        if (atomic_compare_exchange_strong(&added[i], &vacant, copy)) return HIPLET_OK;
    }
    free(copy);
    return HL_FAIL(INVALID_VALUE, "at most %d runtime folders can be added", HL_COUNT(added));
}

/* `problem` gets why a library that is there would not load, which says more than any absence. */
typedef struct search {
    const hl_library *library;
    char problem[384];
} search;

static void *open_in(search *self, const char *home, const char *folder, int flags) {
    for (const char *const *name = self->library->names; *name; name++) {
        char path[PATH_MAX];
        if (home)
            snprintf(path, sizeof path, "%s/%s/%s", home, folder, *name);
        else
            snprintf(path, sizeof path, "%s", *name);
        void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL | flags);
        if (handle &&
            (!self->library->suits || self->library->suits(handle, self->library->wanted)))
            return handle;
        if (handle) dlclose(handle);
        const char *why = handle ? NULL : dlerror();
        if (why && !*self->problem && strncmp(why, path, strlen(path)) != 0)
            snprintf(self->problem, sizeof self->problem, ": %s", why);
    }
    return NULL;
}

hiplet_status hl_open_library(const hl_library *library, void **handle) {
    const char *home = library->home_variable ? getenv(library->home_variable) : NULL;
    search self = {library};
    void *found = open_in(&self, NULL, NULL, RTLD_NOLOAD);
    for (int i = 0; !found && i < HL_COUNT(added) && added[i]; i++)
        found = open_in(&self, added[i], ".", 0);
    if (!found && home && *home) found = open_in(&self, home, library->lib_folder, 0);
    if (!found) found = open_in(&self, NULL, NULL, 0);
    if (!found && library->home) found = open_in(&self, library->home, library->lib_folder, 0);
    *handle = found;
    if (found) return HIPLET_OK;
    return HL_FAIL(UNAVAILABLE, "%s could not be loaded%s", library->names[0], self.problem);
}

static bool file_of(void *handle, char path[PATH_MAX]) {
    struct link_map *loaded;
    return !dlinfo(handle, RTLD_DI_LINKMAP, (void *)&loaded) && realpath(loaded->l_name, path);
}

void *hl_open_beside(const hl_library *library, void *other) {
    char path[PATH_MAX];
    void *found =
        dlinfo(other, RTLD_DI_ORIGIN, path) ? NULL : open_in(&(search){library}, path, ".", 0);
    if (found || !file_of(other, path)) return found;
    *strrchr(path, '/') = '\0';
    return open_in(&(search){library}, path, ".", 0);
}

uint32_t hl_stamp_library(uint32_t stamp, void *handle) {
    char path[PATH_MAX], facts[PATH_MAX + 48];
    struct stat about;
    if (!file_of(handle, path) || stat(path, &about)) return stamp;
    snprintf(facts, sizeof facts, "%s %jd %jd", path, (intmax_t)about.st_size,
             (intmax_t)about.st_mtime);
    for (const char *at = facts; *at; at++) stamp = (stamp ^ (uint8_t)*at) * 0x01000193;
    return stamp;
}

hiplet_status hl_bind(void *handle, const char *const *names, void *calls) {
    for (size_t i = 0; names[i]; i++) {
        void *symbol = dlsym(handle, names[i]);
        if (!symbol) return HL_FAIL(UNAVAILABLE, "the runtime is too old: %s", dlerror());
        memcpy((char *)calls + i * sizeof symbol, &symbol, sizeof symbol);
    }
    return HIPLET_OK;
}
