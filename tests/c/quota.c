/* Reads CPU quotas from imitations of /proc and /sys, which it makes in the current folder. */
#include "platform/platform.h"

#include <limits.h>
#include <sys/stat.h>

typedef struct example {
    const char *name;
    int cores;
    const char *groups, *files[3][2];
} example;

static const example examples[] = {
    {"nothing", INT_MAX},
    {"unlimited", INT_MAX, "0::/\n", {{"cpu.max", "max 100000\n"}}},
    {"container", 3, "0::/\n", {{"cpu.max", "250000 100000\n"}}},
    {"sliver", 1, "0::/\n", {{"cpu.max", "1000 100000\n"}}},
    {"ancestor",
     4,
     "0::/pod/a:b\n",
     {{"pod/a:b/cpu.max", "8000 1000\n"}, {"pod/cpu.max", "400 100\n"}}},
    {"own", 2, "0::/pod/a:b\n", {{"pod/a:b/cpu.max", "2000 1000\n"}, {"pod/cpu.max", "400 100\n"}}},
    {"version 1",
     6,
     "3:cpuset:/other\n2:cpuacct,cpu:/docker/hidden\n0::/\n",
     {{"cpu/cpu.cfs_quota_us", "300000\n"}, {"cpu/cpu.cfs_period_us", "50000\n"}}},
    {"version 1, unlimited",
     INT_MAX,
     "2:cpu:/\n",
     {{"cpu/cpu.cfs_quota_us", "-1\n"}, {"cpu/cpu.cfs_period_us", "100000\n"}}},
    {"nonsense", INT_MAX, "\n:\n0::\n", {{"cpu.max", "5 0\n"}}}};

static void put(const char *root, const char *folder, const char *name, const char *text) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s/%s", root, folder, name);
    for (char *slash = path; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = 0;
        mkdir(path, 0777);
    }
    FILE *file = fopen(path, "w");
    if (!file || fputs(text, file) < 0 || fclose(file)) abort();
}

int main(void) {
    int failures = 0;
    for (const example *one = examples; one < examples + HL_COUNT(examples); one++) {
        if (one->groups) put(one->name, "proc/self", "cgroup", one->groups);
        for (int i = 0; one->files[i][0]; i++)
            put(one->name, "sys/fs/cgroup", one->files[i][0], one->files[i][1]);
        const int cores = hl_cpu_quota(one->name);
        if (cores != one->cores) printf("%s: %d cores, not %d\n", one->name, cores, one->cores);
        failures += cores != one->cores;
    }
    return failures;
}
