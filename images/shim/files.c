/* Writes, reads and lists files without any of the image's programs, which the agent may have replaced. */
#include "observe.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static void make_parents(char *path) {
    for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0755);
        *slash = '/';
    }
}

/* Request: path, mode, content. Reply: errno. */
void write_file(Buffer *request, Buffer *reply) {
    char *path = take_string(request, NULL);
    mode_t mode = (mode_t)take_number(request);
    size_t size;
    char *content = take_string(request, &size);
    make_parents(path);
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK | O_CLOEXEC, mode);
    put_number(reply, fd < 0 || write_fully(fd, content, size) || fchmod(fd, mode) ? errno : 0);
    if (fd >= 0) close(fd);
}

/* Request: path. Reply: errno. */
void make_folder(Buffer *request, Buffer *reply) {
    char *path = take_string(request, NULL);
    make_parents(path);
    put_number(reply, mkdir(path, 0755) && errno != EEXIST ? errno : 0);
}

/* Request: path, target. Reply: errno. */
void make_link(Buffer *request, Buffer *reply) {
    char *path = take_string(request, NULL);
    make_parents(path);
    put_number(reply, symlink(take_string(request, NULL), path) ? errno : 0);
}

/* Request: path. Reply: the path with no link in it, or nothing if it does not exist. */
void resolve_path(Buffer *request, Buffer *reply) {
    char real[PATH_MAX];
    put_string(reply, real, realpath(take_string(request, NULL), real) ? strlen(real) : 0);
}

int read_content(const char *path, size_t limit, Buffer *content) {
    drain_watches(0);
    /* Non-blocking, since a file can become a pipe between the stat and the open. */
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0) return errno;
    ssize_t got = 0;
    while (content->size < limit &&
           (got = read(fd, reserve(content, limit - content->size), limit - content->size)) > 0)
        content->size += (size_t)got;
    int error = got < 0 ? errno : 0;
    struct stat status = {0};
    fstat(fd, &status);
    close(fd);
    drain_watches(status.st_ino);
    return error;
}

/* Request: path, most bytes to read, whether to follow a link.
 * Reply: errno, mode, size, and a regular file's first bytes or a link's target. */
void read_file(Buffer *request, Buffer *reply) {
    char *path = take_string(request, NULL);
    size_t limit = (size_t)take_number(request);
    struct stat status = {0};
    Buffer content = {0};
    int error = (take_number(request) ? stat : lstat)(path, &status) ? errno : 0;
    if (S_ISREG(status.st_mode)) {
        int has_size = strncmp(path, "/proc/net/", strlen("/proc/net/")) && (size_t)status.st_size < limit;
        error = read_content(path, has_size ? (size_t)status.st_size : limit, &content);
    } else if (S_ISLNK(status.st_mode)) {
        ssize_t got = readlink(path, reserve(&content, PATH_MAX), PATH_MAX);
        if (got < 0) error = errno;
        else content.size = (size_t)got;
    }
    put_number(reply, error);
    put_number(reply, status.st_mode);
    put_number(reply, status.st_size);
    put_string(reply, content.data, content.size);
    free(content.data);
}

typedef struct {
    char path[PATH_MAX];
    const char *skipped; /* paths, each ended by a NUL, and then an empty one */
    Buffer *entries;
    size_t max_bytes;
    int64_t deadline, newest_change;
    int follows_root, has_gaps, gave_up;
} Walk;

static int64_t nanoseconds(struct timespec at) { return (int64_t)((uint64_t)at.tv_sec * 1000000000 + at.tv_nsec); }

static int is_skipped(const Walk *walk) {
    for (const char *skipped = walk->skipped; *skipped; skipped += strlen(skipped) + 1)
        if (!strcmp(skipped, walk->path)) return 1;
    return 0;
}

static int follows(const Walk *walk, int parent) { return walk->follows_root && parent == AT_FDCWD; }

static void visit(Walk *walk, int parent, const char *name);

static void visit_children(Walk *walk, int parent, const char *name) {
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC | (follows(walk, parent) ? 0 : O_NOFOLLOW));
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder) {
        if (fd >= 0) close(fd);
        walk->has_gaps = 1;
        return;
    }
    size_t length = strlen(walk->path), start = length == 1 ? 1 : length + 1;
    for (struct dirent *entry; !walk->gave_up && (errno = 0, entry = readdir(folder));) {
        if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..")) continue;
        if (start + strlen(entry->d_name) >= sizeof walk->path) {
            walk->has_gaps = 1;
            continue;
        }
        walk->path[start - 1] = '/';
        strcpy(walk->path + start, entry->d_name);
        if (!is_skipped(walk)) visit(walk, fd, entry->d_name);
    }
    if (errno) walk->has_gaps = 1;
    walk->path[length] = '\0';
    closedir(folder);
}

static void visit(Walk *walk, int parent, const char *name) {
    struct stat status;
    if (walk->entries->size > walk->max_bytes || now_ms() > walk->deadline) {
        walk->has_gaps = walk->gave_up = 1;
        return;
    }
    if (fstatat(parent, name, &status, follows(walk, parent) ? 0 : AT_SYMLINK_NOFOLLOW)) {
        if (errno != ENOENT && errno != ENOTDIR) walk->has_gaps = 1;
        return;
    }
    /* A folder's own size and times only repeat what its entries show. */
    int is_folder = S_ISDIR(status.st_mode);
    int64_t size = is_folder ? 0 : status.st_size, changed = is_folder ? 0 : nanoseconds(status.st_ctim);
    if (changed > walk->newest_change) walk->newest_change = changed;
    char *entry = reserve(walk->entries, PATH_MAX + 100);
    walk->entries->size += 1 + (size_t)sprintf(entry, "%o %u:%u %llx %llx %s", status.st_mode, status.st_uid,
                                               status.st_gid, (long long)size, (long long)changed, walk->path);
    if (is_folder) visit_children(walk, parent, name);
}

/* File times come from a coarse clock. Until it ticks, a second edit could leave a file's ctime as it was. */
static void outwait(int64_t newest_change) {
    struct timespec now;
    for (int tries = 0; tries < 20; tries++) {
        clock_gettime(CLOCK_REALTIME_COARSE, &now);
        if (nanoseconds(now) > newest_change) return;
        usleep(500);
    }
}

/* Request: root, most bytes to list, timeout in ms, whether to follow a root that is a link, paths to skip.
 * Reply: whether nothing was missed, then to its end one "MODE UID:GID SIZE CTIME PATH\0" for each entry. */
void list_tree(Buffer *request, Buffer *reply) {
    char *root = take_string(request, NULL);
    Walk walk = {.entries = reply, .max_bytes = (size_t)take_number(request)};
    walk.deadline = now_ms() + take_number(request);
    walk.follows_root = (int)take_number(request);
    walk.skipped = take_string(request, NULL);
    snprintf(walk.path, sizeof walk.path, "%s", root);
    put_number(reply, 0);
    visit(&walk, AT_FDCWD, root);
    reply->data[sizeof(int64_t) - 1] = !walk.has_gaps;
    outwait(walk.newest_change);
}
