/* A container's share of the CPU, which its affinity doesn't show. Threads beyond it would use up
 * each period's time early, and then the whole process would be held until the next. */
#include "platform/platform.h"

#include <limits.h>

/* A number from a small file, the first or a later one. 0 if there is none, as for "max". */
static long long number_in(const char *folder, const char *name, int index) {
    char path[2 * PATH_MAX], text[64] = "", *at = text;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file) return 0;
    if (!fgets(text, sizeof text, file)) *text = 0;
    fclose(file);
    long long number = 0;
    for (int i = 0; i <= index; i++) number = strtoll(at, &at, 10);
    return number;
}

/* A group is bound by its ancestors' quotas too. In a container, only the last few may be visible.
 */
static int least_quota(const char *root, const char *group, bool unified) {
    char folder[PATH_MAX];
    const int top =
        snprintf(folder, sizeof folder, "%s/sys/fs/cgroup%s", root, unified ? "" : "/cpu");
    if (top >= PATH_MAX) return INT_MAX;
    snprintf(folder + top, sizeof folder - (size_t)top, "%.*s", hl_line_length(group), group);
    int64_t cores = INT_MAX;
    for (char *end = folder + strlen(folder); end; end = strrchr(folder + top, '/')) {
        *end = 0;
        const long long quota = number_in(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
        if (quota <= 0) continue;
        const long long period =
            unified ? number_in(folder, "cpu.max", 1) : number_in(folder, "cpu.cfs_period_us", 0);
        if (period > 0) cores = hl_min(cores, (quota - 1) / period + 1);
    }
    return (int)cores;
}

/* Each line is "number:controllers:group". Version 2 of cgroups names no controllers. */
int hl_cpu_quota(const char *root) {
    char line[PATH_MAX];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *file = fopen(line, "re");
    int64_t cores = INT_MAX;
    while (file && fgets(line, sizeof line, file)) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        while (rest && controllers) {
            const char *name = strsep(&controllers, ",");
            if (!*name || !strcmp(name, "cpu"))
                cores = hl_min(cores, least_quota(root, rest, !*name));
        }
    }
    if (file) fclose(file);
    return (int)cores;
}
