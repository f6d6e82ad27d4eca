/* Lists a tree of files, with all that tells whether each has changed. */
#include "shim.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A smaller folder is listed again as quickly as it is looked up. */
enum { LEAST_REMEMBERED_BYTES = 512 };

typedef struct {
    char path[PATH_MAX];
    const char *skipped; /* paths, each ended by a NUL, and then an empty one */
    Buffer *entries;
    size_t max_bytes;
    int64_t deadline, newest_change;
    int follows_root, remembers, refers, gave_up;
    int64_t gaps, may_change; /* counts of entries */
} Walk;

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
        walk->gaps++;
        return;
    }
    size_t length = strlen(walk->path), start = length == 1 ? 1 : length + 1;
    for (struct dirent *entry; !walk->gave_up && (errno = 0, entry = readdir(folder));) {
        if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..")) continue;
        if (start + strlen(entry->d_name) >= sizeof walk->path) {
            walk->gaps++;
            continue;
        }
        walk->path[start - 1] = '/';
        strcpy(walk->path + start, entry->d_name);
        if (is_skipped(walk)) walk->may_change++;
        else visit(walk, fd, entry->d_name);
    }
    if (errno) walk->gaps++;
    walk->path[length] = '\0';
    closedir(folder);
}

/* Returns whether a reference to the first listing now stands for the folder's entries. Those count in full towards
 * the limit, or a large image's files that the first listing had no room for would pass for new ones. */
static int refer_to(Walk *walk, const ImageFolder *known) {
    Buffer *entries = walk->entries;
    /* It has another path if a folder above it was renamed. */
    if (!known || strcmp(known->path, walk->path) || entries->size + known->end - known->start > walk->max_bytes)
        return 0;
    size_t written = 1 + (size_t)sprintf(reserve(entries, 50), "@%zu %zu", known->start, known->end);
    entries->size += written;
    walk->max_bytes -= known->end - known->start - written;
    return 1;
}

static void visit_folder(Walk *walk, int parent, const char *name, const struct stat *status) {
    Buffer *entries = walk->entries;
    if (walk->refers && refer_to(walk, find_unchanged(status))) return;
    size_t start = entries->size;
    int64_t doubts = walk->gaps + walk->may_change;
    visit_children(walk, parent, name);
    int is_all_from_image = is_from_image(status) && doubts == walk->gaps + walk->may_change;
    if (walk->remembers && is_all_from_image && entries->size - start >= LEAST_REMEMBERED_BYTES)
        remember_folder(status, walk->path, start, entries->size);
}

static void visit(Walk *walk, int parent, const char *name) {
    struct stat status;
    if (walk->entries->size > walk->max_bytes || now_ms() > walk->deadline) {
        walk->gaps += walk->gave_up = 1;
        return;
    }
    if (fstatat(parent, name, &status, follows(walk, parent) ? 0 : AT_SYMLINK_NOFOLLOW)) {
        if (errno != ENOENT && errno != ENOTDIR) walk->gaps++;
        return;
    }
    /* A folder's own size and times only repeat what its entries show. */
    int is_folder = S_ISDIR(status.st_mode);
    int64_t size = is_folder ? 0 : status.st_size, changed = is_folder ? 0 : nanoseconds(status.st_ctim);
    if (changed > walk->newest_change) walk->newest_change = changed;
    char *entry = reserve(walk->entries, PATH_MAX + 100);
    walk->entries->size += 1 + (size_t)sprintf(entry, "%o %u:%u %llx %llx %s", status.st_mode, status.st_uid,
                                               status.st_gid, (long long)size, (long long)changed, walk->path);
    walk->may_change += !is_from_image(&status);
    if (is_folder) visit_folder(walk, parent, name, &status);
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

/* Request: root, most bytes to list, timeout in ms, whether to follow a root that is a link, paths to skip, and
 * whether it is of everything, which must be the same request each time.
 * Reply: whether nothing was missed, then to its end one "MODE UID:GID SIZE CTIME PATH\0" for each entry. In a later
 * listing of everything, "@START END\0" stands for those bytes of the first one's reply. */
void list_tree(Buffer *request, Buffer *reply) {
    static int has_listed_everything;
    char *root = take_string(request, NULL);
    Walk walk = {.entries = reply, .max_bytes = (size_t)take_number(request)};
    walk.deadline = now_ms() + take_number(request);
    walk.follows_root = (int)take_number(request);
    walk.skipped = take_string(request, NULL);
    if (take_number(request)) {
        walk.refers = has_listed_everything;
        walk.remembers = !has_listed_everything;
        has_listed_everything = 1;
    }
    if (walk.remembers) find_own_layer();
    snprintf(walk.path, sizeof walk.path, "%s", root);
    put_number(reply, 0);
    visit(&walk, AT_FDCWD, root);
    if (walk.remembers) sort_folders();
    reply->data[sizeof(int64_t) - 1] = !walk.gaps;
    outwait(walk.newest_change);
}
