/* Reports the calls that change files, each with the file's real path and its state before and after. */
#include "observe.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_DIGESTED_BYTES = 1 << 20, MAX_NAME_BYTES = 2 * PATH_MAX + 8, MAX_DEPTH = 4096 };

int64_t change_count;
static struct stat own_files[4];

/* Linux guards these itself. gVisor lets a process open the shim's descriptors, and empty a read-only file. */
void guard_own_files(int requests, int replies) {
    fstat(requests, &own_files[0]);
    fstat(replies, &own_files[1]);
    fstat(STDERR_FILENO, &own_files[2]);
    stat("/proc/self/exe", &own_files[3]);
}

static int is_own(const struct stat *file) {
    for (struct stat *own = own_files; own < own_files + sizeof own_files / sizeof *own; own++)
        if (file->st_ino && file->st_ino == own->st_ino && file->st_dev == own->st_dev) return !S_ISCHR(own->st_mode);
    return 0;
}

/* Opens where a path starts, and moves past that part. To us, /proc/self would be our own. */
static int open_start(Tracee *tracee, int folder, char **path) {
    static const char *const aliases[][2] = {{"/proc/self/", "."}, {"/proc/thread-self/", "."}, {"/dev/fd/", "fd"}};
    for (size_t index = 0; index < sizeof aliases / sizeof *aliases; index++)
        if (!strncmp(*path, aliases[index][0], strlen(aliases[index][0]))) {
            *path += strlen(aliases[index][0]);
            return open_proc(tracee->pid, aliases[index][1], -1, O_PATH);
        }
    if (**path != '/') return open_descriptor(tracee, folder);
    *path += strspn(*path, "/");
    int root = open_proc(tracee->tid, "root", -1, O_PATH);
    return root < 0 ? open("/", O_PATH | O_CLOEXEC) : root;
}

/* The kernel names no path over PATH_MAX. Then the folders that are too deep become one that is called "...". */
static int name_folder(int folder, char *name) {
    int depth = 0, above = dup(folder);
    for (; above >= 0 && !name_of(above, name) && depth < MAX_DEPTH; depth++) {
        int next = openat(above, "..", O_PATH | O_CLOEXEC);
        close(above);
        above = next;
    }
    close(above);
    if (above < 0 || !*name) return 0;
    strcat(name, depth ? "/.../" : name[1] ? "/" : "");
    return 1;
}

/* Gives the real path that the arguments name, and its state, which is all 0 if there is nothing there yet. */
static Text locate(Tracee *tracee, PathArguments given, int follows, struct stat *status) {
    char written[PATH_MAX] = "", name[MAX_NAME_BYTES], *path = written;
    *status = (struct stat){0};
    if (given.name && !read_memory(tracee, tracee->arguments[given.name], written, sizeof written, 1)) return (Text){0};
    int start = open_start(tracee, given.folder ? (int)tracee->arguments[given.folder] : AT_FDCWD, &path);
    if (start < 0) return (Text){0};
    int fd = *path ? open_as(tracee->tid, start, path, O_PATH | (follows ? 0 : O_NOFOLLOW)) : dup(start);
    if (fd >= 0) fstat(fd, status);
    int is_named = name_of(fd, name);
    close(fd);
    if (!is_named) {
        for (char *end = path + strlen(path); end > path && *--end == '/';) *end = '\0';
        char *slash = strrchr(path, '/');
        if (slash) *slash = '\0';
        fd = slash ? open_as(tracee->tid, start, path, O_PATH) : dup(start);
        if ((is_named = fd >= 0 && name_folder(fd, name))) strcat(name, slash ? slash + 1 : path);
        close(fd);
    }
    close(start);
    return is_named ? (Text){strdup(name), strlen(name)} : (Text){0};
}

/* FNV-1a. It tells a file that was rewritten as it was from one that was changed and put back. */
static int64_t digest_of(const char *path, const struct stat *status) {
    if (!S_ISREG(status->st_mode) || status->st_size > MAX_DIGESTED_BYTES) return 0;
    Buffer content = {0};
    uint64_t digest = 0xcbf29ce484222325;
    int error = read_content(path, (size_t)status->st_size, &content);
    for (size_t at = 0; at < content.size; at++) digest = (digest ^ (uint8_t)content.data[at]) * 0x100000001b3;
    free(content.data);
    return error ? 0 : (int64_t)digest;
}

static int64_t owner_of(const struct stat *file) { return (int64_t)((uint64_t)file->st_uid << 32 | file->st_gid); }

static int follows_link(const Call *call, int64_t flags) {
    if (call->action == OPEN) return !(flags & O_NOFOLLOW);
#ifdef SYS_lchown
    if (call->number == SYS_lchown) return 0;
#endif
    if (call->action == PERMIT) return call->number != SYS_lsetxattr && !(flags & AT_SYMLINK_NOFOLLOW);
    return call->action == TRUNCATE;
}

/* Returns whether the call's result is wanted. */
int enter_change(Tracee *tracee) {
    const Call *call = tracee->call;
    int action = call->action;
    int64_t flags = call->detail ? (int)tracee->arguments[call->detail] : action == OPEN ? O_CREAT | O_TRUNC : 0;
    char text[64];
    /* Scripts open this so often that the second stop would show. */
    if (action == OPEN && read_memory(tracee, tracee->arguments[call->path.name], text, sizeof "/dev/null" + 1, 1) &&
        !strcmp(text, "/dev/null"))
        return 0;
    struct stat old, source;
    Record *record = &tracee->pending;
    *record = (Record){FILE_RECORD, tracee->pid, .numbers = {[ACTION] = action, [DETAIL] = flags}};
    const char *path = (record->texts[0] = locate(tracee, call->path, follows_link(call, flags), &old)).data;
    if (action == RENAME || action == LINK) {
        record->texts[1] = locate(tracee, call->source, action == LINK && flags & AT_SYMLINK_FOLLOW, &source);
    } else if (call->source.name) {
        read_memory(tracee, tracee->arguments[call->source.name], text, sizeof text, 1);
        record->texts[1] = (Text){strdup(text), strlen(text)};
    }
    int is_refused = !tracee->interrupted && (action == OPEN || action == TRUNCATE) && is_own(&old);
    if (is_refused) fail_call(tracee);
    if (!tracee->interrupted) forget_descriptors(tracee);
    if (tracee->interrupted || is_refused) {
        for (int index = 0; index < 2; index++) free((void *)record->texts[index].data);
        return !is_refused;
    }
    record->numbers[OLD_MODE] = old.st_mode;
    record->numbers[OLD_OWNER] = owner_of(&old);
    record->numbers[OLD_SIZE] = old.st_size;
    int replaces = action == TRUNCATE || action == RENAME || (action == OPEN && flags & O_TRUNC);
    if (path && S_ISREG(old.st_mode) && replaces) {
        record->numbers[OLD_DIGEST] = digest_of(path, &old);
        if (action != RENAME) forget_next_write(path);
    }
    tracee->opened = action == OPEN ? old.st_ino : 0;
    return 1;
}

/* Takes the path from the descriptor that came of the call, which cannot mislead. Returns whether it is a file. */
static int take_opened(const Tracee *tracee, int number, Record *record, struct stat *status) {
    char name[PATH_MAX], own[32];
    int fd = open_proc(tracee->tid, "fd", number, O_PATH);
    if (fd < 0 && record->texts[0].data) fd = open(record->texts[0].data, O_PATH | O_CLOEXEC);
    if (fd < 0 || fstat(fd, status)) return 1;
    if (is_own(status) && !kill(tracee->pid, SIGKILL)) report_gap(tracee->pid, "a file of the observer's was opened");
    int is_file = S_ISREG(status->st_mode) && status->st_nlink;
    if (is_file && name_of(fd, name)) {
        free((void *)record->texts[0].data);
        record->texts[0] = (Text){strdup(name), strlen(name)};
    }
    snprintf(own, sizeof own, "/proc/self/fd/%d", fd);
    if (is_file) record->numbers[READ_WATCH] = watch_reads(own, 0);
    /* To open a file for writing is not yet to change it: a database is opened so for any query. */
    if (is_file && record->numbers[OLD_MODE] && !(record->numbers[DETAIL] & O_TRUNC))
        record->numbers[WRITE_WATCH] = watch_next_write(own);
    close(fd);
    return is_file;
}

/* The result is -EINPROGRESS for a thread that was killed before it was known. */
void leave_change(Tracee *tracee, int64_t result) {
    Record *record = &tracee->pending;
    int action = tracee->call->action;
    int is_wanted = result >= 0 || result == -EACCES || result == -EPERM || result == -EROFS;
    struct stat now = {0};
    if (result >= 0 && action == OPEN) {
        is_wanted = take_opened(tracee, (int)result, record, &now);
    } else if (record->texts[0].data) {
        lstat(record->texts[0].data, &now);
    }
    if (result == -EINPROGRESS)
        is_wanted = now.st_mode != record->numbers[OLD_MODE] || now.st_size != record->numbers[OLD_SIZE];
    else if (result < 0)
        record->numbers[ERROR] = -result;
    record->numbers[NEW_MODE] = now.st_mode;
    record->numbers[NEW_OWNER] = owner_of(&now);
    int has_source = action == RENAME || action == LINK, existed = record->numbers[OLD_MODE] != 0;
    int is_located = record->texts[0].data && (!has_source || record->texts[1].data) &&
                     (existed || (action != DELETE && action != TRUNCATE && action != PERMIT));
    if (action == LINK && result >= 0) watch_link(record->texts[1].data, record->texts[0].data);
    change_count += is_wanted && is_located;
    if (is_wanted && is_located) report(record);
    else if (is_wanted && result >= 0) report_gap(tracee->pid, "a file was changed whose path could not be told");
    for (int index = 0; index < 2; index++) free((void *)record->texts[index].data);
    tracee->opened = 0;
}
