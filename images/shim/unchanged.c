/* Remembers the folders that are wholly the image's, so that later walks can pass over those that still are.
 * On overlayfs a change copies every folder above it into the container's own layer, where each gets a new ctime.
 * Nothing is remembered on any other file system. */
#include "shim.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { OVERLAY_MAGIC = 0x794c7630, WANT_BIRTH = 0x800 };

/* The kernel's struct statx, which musl lacks. */
typedef struct {
    uint32_t mask;
    char before[76];
    int64_t birth_seconds;
    uint32_t birth_nanoseconds;
    char after[164];
} Birth;

static Buffer folders;
static dev_t device;
static int64_t started_ms;
static int64_t layer_made_at; /* an older ctime is the image's; 0 if there is no such time */

int64_t nanoseconds(struct timespec at) { return (int64_t)((uint64_t)at.tv_sec * 1000000000 + at.tv_nsec); }

void note_start_time(void) { started_ms = now_ms(); }

void find_own_layer(void) {
    struct statfs kind;
    struct stat root;
    Birth birth;
    /* gVisor's overlay is its own, and need not keep the rule. */
    if (statfs("/", &kind) || kind.f_type != OVERLAY_MAGIC || is_gvisor() || stat("/", &root) ||
        syscall(SYS_statx, AT_FDCWD, "/", 0, WANT_BIRTH, &birth) || !(birth.mask & WANT_BIRTH))
        return;
    device = root.st_dev;
    layer_made_at = nanoseconds((struct timespec){birth.birth_seconds, birth.birth_nanoseconds});
    /* If the clock has been set back since, what set-up wrote would look older than the layer. */
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    int64_t started_at = nanoseconds(now) - (now_ms() - started_ms) * 1000000;
    if (started_at < layer_made_at) layer_made_at = started_at;
}

/* What is mounted changes with no copy, and a file with two names may change under the other. */
int is_from_image(const struct stat *entry) {
    return layer_made_at && entry->st_dev == device && nanoseconds(entry->st_ctim) < layer_made_at &&
           (S_ISDIR(entry->st_mode) || entry->st_nlink == 1);
}

static int by_inode(const void *one, const void *other) {
    ino_t first = ((const ImageFolder *)one)->inode, second = ((const ImageFolder *)other)->inode;
    return (first > second) - (first < second);
}

void remember_folder(const struct stat *folder, const char *path, size_t start, size_t end) {
    ImageFolder known = {folder->st_ino, nanoseconds(folder->st_ctim), strdup(path), start, end};
    if (known.path) append(&folders, &known, sizeof known);
}

void sort_folders(void) { qsort(folders.data, folders.size / sizeof(ImageFolder), sizeof(ImageFolder), by_inode); }

const ImageFolder *find_unchanged(const struct stat *folder) {
    const ImageFolder *found = bsearch(&(ImageFolder){.inode = folder->st_ino}, folders.data,
                                       folders.size / sizeof *found, sizeof *found, by_inode);
    return found && folder->st_dev == device && found->changed_at == nanoseconds(folder->st_ctim) ? found : NULL;
}
