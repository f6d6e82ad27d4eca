/* Adds up the disk blocks of what was changed since a moment. A container engine counts a sparse file's holes too. */
#include "shim.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static int is_mounted(const char *name) {
    return !strcmp(name, "proc") || !strcmp(name, "sys") || !strcmp(name, "dev");
}

static int64_t bytes_under(int parent, const char *name, int64_t since) {
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    if (fd < 0 && errno == ENOENT) return 0;
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder) die(name);
    int64_t bytes = 0;
    for (struct dirent *entry; (entry = readdir(folder));) {
        struct stat status;
        if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..")) continue;
        if (parent == AT_FDCWD && is_mounted(entry->d_name)) continue;
        if (fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW)) continue;
        if (status.st_ctime >= since) bytes += (int64_t)status.st_blocks * 512;
        if (S_ISDIR(status.st_mode)) bytes += bytes_under(dirfd(folder), entry->d_name, since);
    }
    closedir(folder);
    return bytes;
}

int print_bytes_written(int64_t since) {
    return printf("%lld\n", (long long)bytes_under(AT_FDCWD, "/", since)) < 0;
}
