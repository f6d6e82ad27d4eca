/* Reports reads of chosen files, and the first write to a file that was opened as it is. inotify goes by the file
 * itself, whatever it is called and however it is reached, but does not say which process it was. */
#include "observe.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Files that were written lately are watched in turn, to follow what is copied through them. */
enum { RECENT = 1024, MAX_WATCHES = RECENT + 8192, MAX_SUSPECTS = 16, MAX_MAPPINGS = 16 };

typedef struct {
    int number, reported_as;
    ino_t inode;
    int64_t reported_at; /* the count of stops */
} Watch;

typedef struct {
    char path[PATH_MAX];
    int watch; /* 0 for a free one */
    struct timespec changed;
} Mapping;

static Mapping mappings[MAX_MAPPINGS];
static Watch watches[MAX_WATCHES];
static int reads = -1, writes = -1, watch_count = RECENT, next_recent;

/* The kernel allows each user 128 of these, and root is one user in all the containers of a node. */
int open_watches(void) {
    uint16_t random = 0;
    getrandom(&random, sizeof random, 0);
    uid_t own = geteuid();
    syscall(SYS_setresuid, -1, 20000 + random % 40000, -1);
    reads = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    writes = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    int error = errno;
    if (syscall(SYS_setresuid, -1, own, -1) || prctl(PR_SET_DUMPABLE, 0)) die("cannot become root again");
    errno = error;
    return reads < 0 || writes < 0;
}

static Watch *find(int number) {
    for (Watch *watch = watches + watch_count; watch-- > watches;)
        if (watch->number == number) return watch;
    return NULL;
}

/* Returns the watch's number, or -1. */
int watch_reads(const char *path, int is_lasting) {
    struct stat status;
    if (stat(path, &status) || (is_lasting && watch_count == MAX_WATCHES)) return -1;
    int number = inotify_add_watch(reads, path, IN_OPEN | IN_ACCESS);
    Watch *known = number < 0 ? NULL : find(number);
    if (number < 0 || (known && (!is_lasting || known >= watches + RECENT))) return number;
    if (known) known->number = 0;
    Watch *watch = &watches[is_lasting ? watch_count++ : next_recent++];
    next_recent %= RECENT;
    if (watch->number) inotify_rm_watch(reads, watch->number);
    *watch = (Watch){number, number, status.st_ino, -1};
    return number;
}

/* Under gVisor a watch is on a name, so a file's new name needs one of its own. */
void watch_link(const char *source, const char *path) {
    int number = is_gvisor() && source && path ? inotify_add_watch(reads, source, IN_OPEN | IN_ACCESS) : -1;
    const Watch *known = number < 0 ? NULL : find(number);
    if (!known) return (void)inotify_rm_watch(reads, number);
    int reported_as = known->reported_as, added = watch_reads(path, known >= watches + RECENT);
    if (added < 0) report_gap(0, "reads of a file by a new name could not be watched");
    else find(added)->reported_as = reported_as;
}

/* Request: a count, and that many paths. Reply: each one's watch, or -1. */
void watch_files(Buffer *request, Buffer *reply) {
    for (int64_t count = take_number(request); count > 0; count--)
        put_number(reply, watch_reads(take_string(request, NULL), 1));
}

int watch_next_write(const char *path) { return inotify_add_watch(writes, path, IN_MODIFY | IN_ONESHOT); }

void forget_next_write(const char *path) { inotify_rm_watch(writes, watch_next_write(path)); }

/* A write through a shared mapping raises no event, but does move the file's ctime. */
void check_mappings(void) {
    struct stat now;
    for (Mapping *each = mappings; each < mappings + MAX_MAPPINGS; each++) {
        if (!each->watch || (!stat(each->path, &now) && !memcmp(&now.st_ctim, &each->changed, sizeof now.st_ctim)))
            continue;
        report(&(Record){WRITE_RECORD, .numbers = {each->watch}});
        each->watch = 0;
    }
}

void note_mapping(const Tracee *tracee) {
    static int next;
    if (!(tracee->arguments[3] & PROT_WRITE) || tracee->arguments[4] & MAP_ANONYMOUS) return;
    check_mappings();
    Mapping *mapping = &mappings[next++ % MAX_MAPPINGS];
    struct stat status = {0};
    int fd = open_proc(tracee->tid, "fd", (int)tracee->arguments[5], O_PATH);
    mapping->watch = name_of(fd, mapping->path) && !fstat(fd, &status) ? watch_next_write(mapping->path) : 0;
    mapping->changed = status.st_ctim;
    close(fd);
}

static int has_open(pid_t pid, ino_t inode) {
    int fd = open_proc(pid, "fd", -1, O_RDONLY | O_DIRECTORY), found = 0;
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    struct stat status;
    for (struct dirent *entry; folder && !found && (entry = readdir(folder));)
        found = !fstatat(fd, entry->d_name, &status, 0) && status.st_ino == inode && S_ISREG(status.st_mode) &&
                !fstatat(fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) && status.st_mode & S_IRUSR;
    if (folder) closedir(folder);
    return found;
}

/* A reader cannot exit, fork or connect without stopping for us, so it is still there, and most likely awake. */
static int find_suspects(pid_t *suspects) {
    int count = 0;
    suspects[count++] = last_resumed;
    for (const Tracee *each = tracees + tracee_count; each-- > tracees && count < MAX_SUSPECTS;) {
        int is_known = 0;
        for (int index = 0; index < count; index++) is_known |= suspects[index] == each->pid;
        if (!is_known && state_of(each->tid) != 'S') suspects[count++] = each->pid;
    }
    return count;
}

/* Reports those of the suspects that have the file open, or else all of them. */
static void report_read(const Watch *watch, const pid_t *suspects, int count) {
    pid_t holders[MAX_SUSPECTS];
    int held = 0;
    for (int index = 0; index < count && count > 1; index++)
        if (has_open(suspects[index], watch->inode)) holders[held++] = suspects[index];
    for (int left = held ? held : count; left-- > 0;)
        report(&(Record){READ_RECORD, (held ? holders : suspects)[left], .numbers = {watch->reported_as, left > 0}});
}

static int is_opened_for_writing(ino_t inode) {
    for (const Tracee *each = tracees; each < tracees + tracee_count; each++)
        if (each->opened == inode) return 1;
    return 0;
}

int poll_watches(struct pollfd *slots) {
    slots[0] = (struct pollfd){.fd = reads, .events = POLLIN};
    slots[1] = (struct pollfd){.fd = writes, .events = POLLIN};
    return WATCH_SLOTS;
}

/* Passes over the file with that inode, which the shim has just read itself. */
void drain_watches(ino_t own_read) {
    /* Events of single files carry no name, so all are of one size. The queue holds 16,384 by default. */
    static struct inotify_event events[1024];
    struct pollfd slots[WATCH_SLOTS];
    pid_t suspects[MAX_SUSPECTS];
    for (int round = 0; reads >= 0 && round < 16 && poll(slots, (nfds_t)poll_watches(slots), 0) > 0; round++) {
        int fd = slots[0].revents ? reads : writes, suspect_count = 0;
        ssize_t size = read(fd, events, sizeof events);
        for (struct inotify_event *event = events; size > 0; event++, size -= (ssize_t)sizeof *event) {
            if (event->mask & IN_Q_OVERFLOW) report_gap(0, "files were read or written faster than that was noted");
            if (event->mask & IN_MODIFY) report(&(Record){WRITE_RECORD, .numbers = {event->wd}});
            Watch *watch = fd == reads && event->mask & (IN_OPEN | IN_ACCESS) ? find(event->wd) : NULL;
            if (!watch || watch->inode == own_read) continue;
            if (event->mask & IN_OPEN ? is_opened_for_writing(watch->inode) : watch->reported_at == stop_count)
                continue;
            if (!suspect_count) suspect_count = find_suspects(suspects);
            report_read(watch, suspects, suspect_count);
            watch->reported_at = stop_count;
        }
    }
}
