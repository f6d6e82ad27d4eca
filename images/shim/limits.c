/* Enforces the sandbox's limits on disk and processes. A kubelet is slow at the first, and need not do the second. */
#include "observe.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { CHECK_MS = 100, MAX_SPARED = 64, KILL_ROUNDS = 8 };

int disk_overruns, process_overruns;
static int64_t max_processes, counted, started_when_counted, checked_at;
static pid_t spared[MAX_SPARED];
static int spared_count;

pid_t next_process(DIR *processes) {
    for (struct dirent *entry; processes && (entry = readdir(processes));)
        if (atoi(entry->d_name) > 0 && atoi(entry->d_name) != getpid()) return atoi(entry->d_name);
    if (processes) closedir(processes);
    return 0;
}

static int is_spared(pid_t pid) {
    pid_t session = getsid(pid);
    for (int index = 0; index < spared_count; index++)
        if (spared[index] == session) return 1;
    return 0;
}

/* Request: bytes of disk, processes. Sessions that exist by now are the case's own, and are killed last. */
void set_limits(Buffer *request) {
    int64_t bytes = take_number(request), count = take_number(request);
    /* Anywhere else, /proc and / would be somebody's machine. */
    if (getpid() != 1) return;
    limit_disk(bytes);
    max_processes = count;
    DIR *processes = opendir("/proc");
    for (pid_t pid; (pid = next_process(processes));)
        if (!is_spared(pid) && spared_count < MAX_SPARED) spared[spared_count++] = getsid(pid);
}

/* Returns how many were still there to kill. */
static int kill_unspared(void) {
    int count = 0;
    DIR *processes = opendir("/proc");
    for (pid_t pid; (pid = next_process(processes));)
        if (!is_spared(pid) && !kill(pid, SIGKILL)) count += state_of(pid) != 'Z';
    return count;
}

/* If the case's own server died too, a check could take that for the agent's doing. */
static void end_processes(int spares_the_case) {
    if (!spared_count || !spares_the_case) return (void)kill(-1, SIGKILL);
    for (int round = 0; round < KILL_ROUNDS && kill_unspared(); round++) {}
}

/* Threads and zombies too, since each holds one of the node's process ids. */
static int64_t count_processes(int64_t *of_the_case) {
    int64_t count = 0;
    DIR *processes = opendir("/proc");
    for (pid_t pid; (pid = next_process(processes));) {
        char path[32];
        struct stat threads;
        snprintf(path, sizeof path, "/proc/%d/task", pid);
        int64_t own = !stat(path, &threads) && threads.st_nlink > 2 ? (int64_t)threads.st_nlink - 2 : 1;
        count += own;
        *of_the_case += is_spared(pid) ? own : 0;
    }
    return count > tracee_count ? count : tracee_count;
}

static void check_processes(void) {
    int64_t of_the_case = 0;
    counted = count_processes(&of_the_case);
    started_when_counted = started_count;
    if (counted <= max_processes) return;
    process_overruns++;
    end_processes(of_the_case < max_processes / 2);
    counted = 0;
}

static void stop_writers(void) {
    end_processes(!disk_overruns++);
    allow_what_is_on_disk();
}

void check_disk_now(int64_t bytes_to_come) {
    if (exceeds_disk_limit(bytes_to_come) || is_past_disk_limit(1)) stop_writers();
}

/* Reply: the kills so far for the sandbox's memory, for the machine's, and for disk. */
void put_kills(Buffer *reply) {
    int64_t own, machines;
    count_oom_kills(&own, &machines);
    put_number(reply, own);
    put_number(reply, machines);
    put_number(reply, disk_overruns);
}

int check_limits(void) {
    if (!max_processes) return -1;
    int is_due = now_ms() >= checked_at + CHECK_MS;
    if (is_due || counted + started_count - started_when_counted > max_processes) check_processes();
    if ((is_due || is_measuring_disk()) && is_past_disk_limit(0)) stop_writers();
    if (is_due) checked_at = now_ms();
    return is_measuring_disk() ? 0 : CHECK_MS;
}
