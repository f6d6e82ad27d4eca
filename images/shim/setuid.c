/* Gives setuid and setgid programs, such as sudo, the rights that the kernel denies to a traced and filtered process.
 * The process that has loaded one stays stopped before its first instruction. The shim, being root, starts the same
 * program as its substitute, and the two end together. */
#include "observe.h"

#include <elf.h>
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

enum { STREAMS = 3, MAX_GROUPS = 256, MAX_TEXT_BYTES = 1 << 21 };

typedef struct {
    struct msghdr header;
    struct sockaddr_un address;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(STREAMS * sizeof(int))];
} Message;

/* Makes the process send us its standard streams, since a socket cannot be opened through /proc. */
static int take_streams(pid_t pid, int *streams) {
    Message message = {.address.sun_family = AF_UNIX};
    struct msghdr *header = &message.header;
    *header = (struct msghdr){.msg_namelen = sizeof message.address, .msg_controllen = sizeof message.control};
    struct cmsghdr *control = (void *)message.control;
    *control = (struct cmsghdr){.cmsg_len = CMSG_LEN(STREAMS * sizeof(int)), .cmsg_level = SOL_SOCKET};
    control->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(control), (int[]){STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}, STREAMS * sizeof(int));
    uint64_t place = stack_of(pid) - sizeof message;
    header->msg_name = (void *)(place + offsetof(Message, address));
    header->msg_control = (void *)(place + offsetof(Message, control));

    int own = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int has_failed = bind(own, (void *)&message.address, sizeof(sa_family_t)) ||
                     getsockname(own, (void *)&message.address, &header->msg_namelen) ||
                     write_memory(&(Tracee){.tid = pid}, place, (uint64_t *)&message, sizeof message);
    int64_t theirs = has_failed ? -1 : make_call(pid, SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    has_failed = theirs < 0 || make_call(pid, SYS_sendmsg, (uint64_t)theirs, place, MSG_DONTWAIT) < 0;
    *header = (struct msghdr){.msg_control = control, .msg_controllen = sizeof message.control};
    has_failed = has_failed || recvmsg(own, header, MSG_CMSG_CLOEXEC) < 0 || !header->msg_controllen;
    memcpy(streams, CMSG_DATA(control), STREAMS * sizeof(int));
    close(own);
    return has_failed;
}

/* The NUL-ended strings of a file in /proc/PID. */
static char **strings_of(pid_t pid, const char *name) {
    char *text = calloc(MAX_TEXT_BYTES + 1, 1);
    ssize_t size = read(open_proc(pid, name, -1, O_RDONLY), text, MAX_TEXT_BYTES);
    char **strings = calloc(size > 0 ? (size_t)size + 1 : 1, sizeof *strings), **next = strings;
    for (char *each = text; each < text + size; each += strlen(each) + 1) *next++ = each;
    return strings;
}

static _Noreturn void become_substitute(pid_t pid, int program, const int *streams) {
    char *status = *strings_of(pid, "status"), *mask = status ? strstr(status, "\nUmask:") : NULL;
    char *listed = status ? strstr(status, "\nGroups:") : NULL;
    gid_t groups[MAX_GROUPS];
    size_t count = 0;
    listed = listed ? listed + strlen("\nGroups:") : "";
    for (int length; count < MAX_GROUPS && sscanf(listed, "%u%n", &groups[count], &length) == 1; count++)
        listed += length;
    if (mask) umask((mode_t)strtol(mask + strlen("\nUmask:"), NULL, 8));
    char **arguments = strings_of(pid, "cmdline"), **settings = strings_of(pid, "environ");
    int folder = open_proc(pid, "cwd", -1, O_PATH);
    for (int stream = 0; stream < STREAMS; stream++) dup2(streams[stream], stream);
    if (!setgroups(count, groups) && !fchdir(folder)) fexecve(program, arguments, settings);
    _exit(126);
}

/* For a process that has just loaded a program. Returns its substitute, or 0 if it needs none or can have none. */
pid_t start_substitute(pid_t pid, Identity *identity) {
    char own[32];
    struct stat user, file;
    struct statvfs mount;
    snprintf(own, sizeof own, "/proc/%d", pid);
    if (stat(own, &user) || !user.st_uid) return 0;
    int program = open_proc(pid, "exe", -1, O_PATH), streams[STREAMS];
    pid_t substitute = 0;
    if (!fstat(program, &file) && !fstatvfs(program, &mount) && !(mount.f_flag & ST_NOSUID)) {
        *identity = (Identity){user.st_uid, file.st_mode & S_ISUID ? file.st_uid : user.st_uid,
                               user.st_gid, file.st_mode & S_ISGID ? file.st_gid : user.st_gid};
        int gains = identity->effective_user != user.st_uid || identity->effective_group != user.st_gid;
        if (gains && !finish_exec(pid) && !take_streams(pid, streams)) {
            if (!(substitute = fork_observed(fork))) become_substitute(pid, program, streams);
            for (int stream = 0; stream < STREAMS; stream++) close(streams[stream]);
        }
    }
    close(program);
    return substitute > 0 ? substitute : 0;
}

/* For a substitute that has just loaded its program, still as root: starting it would have reset mixed ids. */
void assume_identity(const Tracee *tracee) {
    uint64_t place = stack_of(tracee->tid), word;
    /* The stack holds a count, the arguments and the settings, each list ending in 0, and then the auxiliary vector. */
    for (int ends = 0; ends < 2 && read_memory(tracee, place += sizeof word, &word, sizeof word, 0);) ends += !word;
    for (place += sizeof word; read_memory(tracee, place, &word, sizeof word, 0) && word && word != AT_SECURE;)
        place += 2 * sizeof word;
    Identity id = tracee->identity;
    /* Without AT_SECURE, the loader would obey the user's LD_PRELOAD. */
    if (word != AT_SECURE || write_memory(tracee, place + sizeof word, &(uint64_t){1}, sizeof word) ||
        finish_exec(tracee->tid) ||
        make_call(tracee->tid, SYS_setresgid, id.group, id.effective_group, id.effective_group) ||
        make_call(tracee->tid, SYS_setresuid, id.user, id.effective_user, id.effective_user))
        kill(tracee->tid, SIGKILL);
}
