/* Measures the disk that the sandbox has used: the blocks of every file changed since it began, and of deleted files
 * that are still open. That takes a walk, so the file system's free space, which others share, says when one is due. */
#include "observe.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

enum { MAX_DEPTH = 512, INODE_BYTES = 256, KNOWN_INODES = 4096, LEAST_GROWTH = 1 << 20, SPARE_BYTES = 16 << 20 };
enum { SLICE_MS = 20, OPEN_FILES_MS = 250, LEAST_INTERVAL_MS = 1000, IDLE_FACTOR = 50, MOST_REST_MS = 500 };

typedef struct {
    int64_t named, deleted;
} OpenBytes;

static struct timespec began;
static int64_t limit, measured, grown, last_free, measured_at, last_duration;
static int is_recounting, was_full;

/* The walk goes on in slices, so that the runner is answered meanwhile. */
static struct {
    DIR *folders[MAX_DEPTH];
    int depth, is_urgent, is_unmeasurable, is_second, slices;
    int64_t bytes, deleted, spent_ms, open_files_at;
} walk;

static int64_t free_bytes(void) {
    struct statvfs disk;
    return statvfs("/", &disk) ? 0 : (int64_t)(disk.f_bfree * disk.f_frsize + disk.f_ffree * INODE_BYTES);
}

void limit_disk(int64_t bytes) {
    if (limit) return;
    clock_gettime(CLOCK_REALTIME_COARSE, &began);
    limit = bytes;
    last_free = free_bytes();
    measured_at = now_ms();
}

static int64_t bytes_of(const struct stat *file) {
    struct timespec changed = file->st_ctim;
    if (changed.tv_sec == began.tv_sec ? changed.tv_nsec < began.tv_nsec : changed.tv_sec < began.tv_sec) return 0;
    return (int64_t)file->st_blocks * 512 + INODE_BYTES;
}

/* gVisor gives a sparse file's holes as blocks. No file takes more than its file system has in use. */
static int64_t real_bytes_of(int folder, const char *name, int flags, const struct stat *file) {
    int64_t bytes = bytes_of(file);
    int fd = bytes > LEAST_GROWTH && is_gvisor() ? openat(folder, name, O_PATH | O_CLOEXEC | flags) : -1;
    struct statvfs disk;
    int64_t used = fd < 0 || fstatvfs(fd, &disk) ? bytes : (int64_t)((disk.f_blocks - disk.f_bfree) * disk.f_frsize);
    if (fd >= 0) close(fd);
    return used < bytes ? used : bytes;
}

static int is_in_memory(int folder, const char *descriptor) {
    char target[8] = "";
    return readlinkat(folder, descriptor, target, 7) > 0 && (!strcmp(target, "/memfd:") || !strcmp(target, "/dev/sh"));
}

static int is_first_sight(ino_t *known, ino_t inode) {
    for (size_t tries = 0; tries < 64; tries++) {
        ino_t *slot = &known[(inode + tries) % KNOWN_INODES];
        if (*slot == inode) return 0;
        if (!*slot) return (*slot = inode) != 0;
    }
    return 1;
}

static void add_open_files(pid_t pid, ino_t *known, OpenBytes *total) {
    int fd = open_proc(pid, "fd", -1, O_RDONLY | O_DIRECTORY);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        struct stat status;
        int file = *entry->d_name == '.' ? -1 : open_as(pid, fd, entry->d_name, O_PATH);
        if (file < 0) continue;
        if (!fstat(file, &status) && S_ISREG(status.st_mode) && !is_in_memory(fd, entry->d_name) &&
            is_first_sight(known, status.st_ino))
            *(status.st_nlink ? &total->named : &total->deleted) += real_bytes_of(fd, entry->d_name, 0, &status);
        close(file);
    }
    if (folder) closedir(folder);
}

static OpenBytes open_bytes(void) {
    ino_t known[KNOWN_INODES] = {0};
    OpenBytes total = {0};
    DIR *processes = opendir("/proc");
    for (pid_t pid; (pid = next_process(processes));) add_open_files(pid, known, &total);
    walk.open_files_at = now_ms();
    return total;
}

static void enter(int parent, const char *name) {
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0 && walk.depth < MAX_DEPTH && (walk.folders[walk.depth] = fdopendir(fd))) walk.depth++;
    else if (fd >= 0) walk.is_unmeasurable = !close(fd);
}

static void begin_walk(int is_urgent) {
    while (walk.depth) closedir(walk.folders[--walk.depth]);
    memset(&walk, 0, sizeof walk);
    walk.is_urgent = is_urgent;
    walk.deleted = INT64_MAX;
    grown = 0;
    /* Kubernetes keeps this one file of /dev on the node's disk. */
    struct stat status;
    if (!stat("/dev/termination-log", &status)) walk.bytes = bytes_of(&status);
    enter(AT_FDCWD, "/");
}

static void step(void) {
    DIR *folder = walk.folders[walk.depth - 1];
    struct dirent *entry = readdir(folder);
    if (!entry) return (void)closedir(walk.folders[--walk.depth]);
    const char *name = entry->d_name;
    int is_mounted = walk.depth == 1 && (!strcmp(name, "proc") || !strcmp(name, "sys") || !strcmp(name, "dev"));
    struct stat status;
    if (is_mounted || !strcmp(name, ".") || !strcmp(name, "..") ||
        fstatat(dirfd(folder), name, &status, AT_SYMLINK_NOFOLLOW))
        return;
    int is_folder = S_ISDIR(status.st_mode);
    int64_t names = is_folder || !status.st_nlink ? 1 : (int64_t)status.st_nlink;
    walk.bytes += real_bytes_of(dirfd(folder), name, O_NOFOLLOW, &status) / names;
    if (is_folder && !find_unchanged(&status)) enter(dirfd(folder), name);
}

/* Returns whether the limit is known to be passed. */
static int walk_on(void) {
    int64_t started = now_ms();
    for (int count = 1; walk.depth && (count % 64 || now_ms() < started + SLICE_MS); count++) step();
    int is_over = 0;
    if (!walk.depth || now_ms() >= walk.open_files_at + OPEN_FILES_MS) {
        OpenBytes open = open_bytes();
        is_over = open.named + open.deleted > limit;
        /* The least, since a file that was deleted meanwhile may have been counted under its name. */
        if (open.deleted < walk.deleted) walk.deleted = open.deleted;
    }
    walk.spent_ms += now_ms() - started;
    if (!walk.depth) {
        measured = walk.bytes + walk.deleted;
        measured_at = now_ms();
        last_duration = walk.spent_ms;
    }
    int64_t total = walk.bytes + walk.deleted;
    /* Between slices a folder can move ahead of the walk, and be counted twice. */
    if (walk.slices++ && !(is_recounting || is_over || walk.is_second) && total > limit && total < 2 * limit) {
        begin_walk(1);
        walk.is_second = 1;
        return 0;
    }
    if (!is_recounting) return is_over || total > limit || (walk.is_unmeasurable && !was_full);
    if (!walk.depth && measured + SPARE_BYTES > limit) limit = measured + SPARE_BYTES;
    is_recounting = walk.depth > 0;
    return 0;
}

int is_measuring_disk(void) { return walk.depth > 0; }

int is_past_disk_limit(int must_know) {
    if (!limit) return 0;
    int64_t free_now = free_bytes(), rested = now_ms() - measured_at;
    if (free_now < last_free) grown += last_free - free_now;
    last_free = free_now;
    int may_be_over = measured + grown > limit && grown >= LEAST_GROWTH;
    int has_rested = must_know || rested >= last_duration || rested >= MOST_REST_MS;
    /* Others' deletions can hide growth, and some file systems do not tell of it. */
    int is_routine = rested >= LEAST_INTERVAL_MS && rested >= IDLE_FACTOR * last_duration && !must_know;
    if (may_be_over && has_rested && !(walk.depth && walk.is_urgent)) begin_walk(1);
    else if (is_routine && !walk.depth) begin_walk(0);
    while (walk.depth) {
        if (walk_on()) return 1;
        watch_memory();
        /* A command's end is held back only briefly, since an image may be huge. */
        if (!must_know || !walk.is_urgent || walk.spent_ms >= LEAST_INTERVAL_MS) break;
    }
    return 0;
}

int exceeds_disk_limit(int64_t bytes) { return limit && bytes > limit; }

void allow_what_is_on_disk(void) {
    was_full = is_recounting = 1;
    begin_walk(1);
}
