/* Reaches the registers, the memory and the open files of a stopped thread. */
#include "observe.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <unistd.h>

typedef struct user_regs_struct Registers;

#if defined(__x86_64__)
#define ARGUMENTS(r) r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9
#define NUMBER orig_rax
#define FIRST rdi
#define SECOND rsi
#define RESULT rax
#define REPEAT_CALL(r) ((r)->rip -= 2, (r)->rax = (r)->orig_rax)
#else
#define ARGUMENTS(r) r.regs[0], r.regs[1], r.regs[2], r.regs[3], r.regs[4], r.regs[5]
#define NUMBER regs[8]
#define FIRST regs[0]
#define SECOND regs[1]
#define RESULT regs[0]
#define REPEAT_CALL(r) ((r)->pc -= 4)
#endif

static long transfer(int request, pid_t tid, long set, void *data, size_t size) {
    return ptrace(request, tid, (void *)set, &(struct iovec){data, size});
}

/* Takes its arguments, and returns its number. */
int64_t read_call(Tracee *tracee) {
    Registers registers;
    if (transfer(PTRACE_GETREGSET, tracee->tid, NT_PRSTATUS, &registers, sizeof registers)) return -1;
    memcpy(tracee->arguments, (uint64_t[]){0, ARGUMENTS(registers)}, sizeof tracee->arguments);
    return (int)registers.NUMBER;
}

/* A thread that was killed meanwhile may have succeeded, so that counts as 0. */
int64_t read_result(const Tracee *tracee) {
    Registers registers = {0};
    transfer(PTRACE_GETREGSET, tracee->tid, NT_PRSTATUS, &registers, sizeof registers);
    return (int64_t)registers.RESULT;
}

/* A process that has changed its user, or asked for it, is not dumpable, and then not even its tracer may read it.
 * Such a thread is made to call prctl first, to undo that. Returns whether it will. */
int put_off_call(Tracee *tracee) {
    Registers registers;
    if (transfer(PTRACE_GETREGSET, tracee->tid, NT_PRSTATUS, &registers, sizeof registers)) return 0;
    errno = 0;
#if defined(__x86_64__)
    ptrace(PTRACE_PEEKDATA, tracee->tid, (void *)(registers.rip & ~7ULL), NULL);
#else
    ptrace(PTRACE_PEEKDATA, tracee->tid, (void *)(registers.pc & ~7ULL), NULL);
#endif
    if (!errno || !(tracee->interrupted = malloc(sizeof registers))) return 0;
    memcpy(tracee->interrupted, &registers, sizeof registers);
    registers.NUMBER = SYS_prctl;
    registers.FIRST = PR_SET_DUMPABLE;
    registers.SECOND = 1;
    transfer(PTRACE_SETREGSET, tracee->tid, NT_PRSTATUS, &registers, sizeof registers);
#if defined(__aarch64__)
    transfer(PTRACE_SETREGSET, tracee->tid, NT_ARM_SYSTEM_CALL, &(int){SYS_prctl}, sizeof(int));
#endif
    return 1;
}

void resume_call(Tracee *tracee) {
    Registers *registers = tracee->interrupted;
    REPEAT_CALL(registers);
    transfer(PTRACE_SETREGSET, tracee->tid, NT_PRSTATUS, registers, sizeof *registers);
    free(registers);
    tracee->interrupted = NULL;
}

/* Returns how many bytes it got. A string is ended with a NUL, which is counted only if it was there. */
size_t read_memory(const Tracee *tracee, uint64_t address, void *data, size_t size, int is_string) {
    char *bytes = data;
    size_t got = 0, room = size - (size_t)is_string;
    while (got < room) {
        /* Whole, aligned words never cross into a page that is missing. */
        size_t offset = (address + got) % sizeof(long);
        errno = 0;
        long word = ptrace(PTRACE_PEEKDATA, tracee->tid, (void *)(address + got - offset), NULL);
        if (errno) break;
        for (; offset < sizeof word && got < room; offset++)
            if (!(bytes[got++] = ((char *)&word)[offset]) && is_string) return got;
    }
    if (is_string) bytes[got] = '\0';
    return got;
}

int write_memory(const Tracee *tracee, uint64_t address, const uint64_t *words, size_t size) {
    for (size_t done = 0; done < size; done += sizeof *words)
        if (ptrace(PTRACE_POKEDATA, tracee->tid, (void *)(address + done), (void *)*words++)) return -1;
    return 0;
}

/* Without CAP_SYS_PTRACE, the links of /proc are followed only for the process's own user. */
int open_as(pid_t tid, int folder, const char *path, int flags) {
    int fd = openat(folder, path, flags | O_CLOEXEC);
    if (fd >= 0 || errno != EACCES) return fd;
    char own[32];
    struct stat owner;
    snprintf(own, sizeof own, "/proc/%d", tid);
    if (stat(own, &owner)) return -1;
    int group = setfsgid(owner.st_gid), user = setfsuid(owner.st_uid);
    fd = openat(folder, path, flags | O_CLOEXEC);
    setfsuid((uid_t)user);
    setfsgid((gid_t)group);
    /* A change of user sets this to the machine's default. */
    prctl(PR_SET_DUMPABLE, 0);
    return fd;
}

/* Opens /proc/TID/NAME, or with a number that is not negative, /proc/TID/NAME/NUMBER. */
int open_proc(pid_t tid, const char *name, int number, int flags) {
    char path[64];
    int length = snprintf(path, sizeof path, "/proc/%d/%s", tid, name);
    if (number >= 0) snprintf(path + length, sizeof path - (size_t)length, "/%d", number);
    return open_as(tid, AT_FDCWD, path, flags);
}

/* The number that follows the label in such a file, or 0. */
int64_t proc_number(pid_t tid, const char *name, int number, const char *label) {
    char text[512] = {0};
    int fd = open_proc(tid, name, number, O_RDONLY);
    if (fd < 0) return 0;
    const char *found = read(fd, text, sizeof text - 1) > 0 ? strstr(text, label) : NULL;
    close(fd);
    return found ? atoll(found + strlen(label)) : 0;
}

/* Gives the path, of at most PATH_MAX bytes, that a descriptor of ours stands for. Returns whether it has one. */
int name_of(int fd, char *name) {
    static int own = -1;
    if (own < 0) own = open("/proc/self/fd", O_PATH | O_CLOEXEC);
    char number[16];
    snprintf(number, sizeof number, "%d", fd);
    ssize_t length = fd < 0 ? -1 : readlinkat(own, number, name, PATH_MAX - 1);
    name[length > 0 ? length : 0] = '\0';
    return length > 0;
}
