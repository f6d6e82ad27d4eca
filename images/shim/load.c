/* What the kernel says of the container's CPU and threads, under cgroup v2 or v1. */
#include "shim.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Returns what follows the label in a small file, until the next call. */
static const char *after(const char *path, const char *label) {
    static char text[4096];
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return NULL;
    ssize_t got = read(fd, text, sizeof text - 1);
    close(fd);
    text[got > 0 ? got : 0] = '\0';
    const char *found = strstr(text, label);
    return found ? found + strlen(label) : NULL;
}

int64_t number_after(const char *path, const char *label) {
    const char *number = after(path, label);
    return number ? atoll(number) : -1;
}

int is_gvisor(void) { return after("/proc/version", "4.4.0 #1 SMP Sun Jan 10 15:06:54 PST 2016") != NULL; }

/* -1 where the kernel does not tell. */
int64_t cpu_microseconds(void) {
    int64_t used = number_after("/sys/fs/cgroup/cpu.stat", "usage_usec ");
    if (used >= 0) return used;
    return (used = number_after("/sys/fs/cgroup/cpuacct/cpuacct.usage", "")) < 0 ? -1 : used / 1000;
}

/* The letter that ps shows, or 0 for a thread that is gone. */
char state_of(int tid) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/stat", tid, tid);
    const char *line = after(path, "("), *name_end = line ? strrchr(line, ')') : NULL;
    return name_end ? name_end[2] : 0;
}

/* Whether a thread that is listed in this folder of /proc, or is of a process listed there, runs or waits for a CPU. */
static int has_runnable(const char *path, int lists_processes) {
    DIR *folder = opendir(path);
    int found = 0;
    for (struct dirent *entry; folder && !found && (entry = readdir(folder));) {
        int id = atoi(entry->d_name);
        char threads[32];
        snprintf(threads, sizeof threads, "/proc/%d/task", id);
        if (id && id != getpid()) found = lists_processes ? has_runnable(threads, 0) : state_of(id) == 'R';
    }
    if (folder) closedir(folder);
    return found;
}

int is_any_runnable(void) { return has_runnable("/proc", 1); }
