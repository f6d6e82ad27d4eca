/* Writes and reads files without any of the image's programs, which the agent may have replaced. */
#include "observe.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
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
