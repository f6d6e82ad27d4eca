/* Reaches the registers, the memory and the open files of a stopped thread. */
#include "observe.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct user_regs_struct Registers;

/* Of the stack below its pointer. Go's stacks leave little more room than this. */
enum { RED_ZONE = 128, TOLD_BYTES = 512 };

#if defined(__x86_64__)
#define ARGUMENTS(r) r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9
#define NUMBER orig_rax
#define FIRST rdi
#define SECOND rsi
#define THIRD rdx
#define FOURTH r10
#define RESULT rax
#define NEXT_NUMBER rax
#define STACK rsp
#define COUNTER rip
#define CALL_INSTRUCTION 0x050f
#define REPEAT_CALL(r) ((r)->rip -= 2, (r)->rax = (r)->orig_rax)
#else
#define ARGUMENTS(r) r.regs[0], r.regs[1], r.regs[2], r.regs[3], r.regs[4], r.regs[5]
#define NUMBER regs[8]
#define FIRST regs[0]
#define SECOND regs[1]
#define THIRD regs[2]
#define FOURTH regs[3]
#define RESULT regs[0]
#define NEXT_NUMBER regs[8]
#define STACK sp
#define COUNTER pc
#define CALL_INSTRUCTION 0xd4000001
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

/* Has it make another call first. `resume_call` then has it repeat its own. */
static int replace_call(Tracee *tracee, Registers registers, int number, const uint64_t arguments[4]) {
    if (!(tracee->interrupted = malloc(sizeof registers))) return 0;
    memcpy(tracee->interrupted, &registers, sizeof registers);
    registers.NUMBER = (uint64_t)number;
    registers.FIRST = arguments[0];
    registers.SECOND = arguments[1];
    registers.THIRD = arguments[2];
    registers.FOURTH = arguments[3];
    transfer(PTRACE_SETREGSET, tracee->tid, NT_PRSTATUS, &registers, sizeof registers);
#if defined(__aarch64__)
    transfer(PTRACE_SETREGSET, tracee->tid, NT_ARM_SYSTEM_CALL, &number, sizeof number);
#endif
    return 1;
}

/* It gets ENOSYS, since no call has this number. */
void fail_call(const Tracee *tracee) {
    int number = 1023;
#if defined(__aarch64__)
    transfer(PTRACE_SETREGSET, tracee->tid, NT_ARM_SYSTEM_CALL, &number, sizeof number);
#else
    Registers registers;
    if (transfer(PTRACE_GETREGSET, tracee->tid, NT_PRSTATUS, &registers, sizeof registers)) return;
    registers.NUMBER = (uint64_t)number;
    transfer(PTRACE_SETREGSET, tracee->tid, NT_PRSTATUS, &registers, sizeof registers);
#endif
}

/* A process that has changed its user, or asked for it, is not dumpable, and then not even its tracer may read it.
 * Such a thread is made to call prctl first, to undo that. Returns whether it will. */
int put_off_call(Tracee *tracee) {
    Registers registers;
    if (transfer(PTRACE_GETREGSET, tracee->tid, NT_PRSTATUS, &registers, sizeof registers)) return 0;
    errno = 0;
    ptrace(PTRACE_PEEKDATA, tracee->tid, (void *)(registers.COUNTER & ~7ULL), NULL);
    return errno && replace_call(tracee, registers, SYS_prctl, (uint64_t[4]){PR_SET_DUMPABLE, 1});
}

/* Opens one of its descriptors, or with AT_FDCWD its folder. /proc shows those of a process with mixed ids to that
 * process alone. Then this fails for now, and puts its call off until it has named the path itself. */
int open_descriptor(Tracee *tracee, int number) {
    int fd = open_proc(tracee->tid, number == AT_FDCWD ? "cwd" : "fd", number, O_PATH);
    if (fd >= 0 || errno != EACCES || tracee->interrupted) return fd;
    for (int index = 0; index < tracee->told_count; index++)
        if (tracee->told[index].number == number) return open(tracee->told[index].path, O_PATH | O_CLOEXEC);
    Registers registers;
    uint64_t link[4] = {0};
    snprintf((char *)link, sizeof link, number == AT_FDCWD ? "/proc/self/cwd" : "/proc/self/fd/%d", number);
    if (tracee->told_count == 2 || transfer(PTRACE_GETREGSET, tracee->tid, NT_PRSTATUS, &registers, sizeof registers))
        return -1;
    uint64_t place = registers.STACK - RED_ZONE - TOLD_BYTES;
    if (!write_memory(tracee, place, link, sizeof link) &&
        replace_call(tracee, registers, SYS_readlinkat, (uint64_t[]){(uint64_t)AT_FDCWD, place, place, TOLD_BYTES}))
        tracee->told[tracee->told_count++].number = number;
    return -1;
}

void forget_descriptors(Tracee *tracee) {
    while (tracee->told_count) free(tracee->told[--tracee->told_count].path);
    memset(tracee->told, 0, sizeof tracee->told);
}

void resume_call(Tracee *tracee, int64_t result) {
    Registers *registers = tracee->interrupted;
    if (tracee->told_count && !tracee->told[tracee->told_count - 1].path) {
        char *path = tracee->told[tracee->told_count - 1].path = calloc(TOLD_BYTES, 1);
        if (result > 0 && result < TOLD_BYTES)
            read_memory(tracee, registers->STACK - RED_ZONE - TOLD_BYTES, path, (size_t)result, 0);
    }
    REPEAT_CALL(registers);
    transfer(PTRACE_SETREGSET, tracee->tid, NT_PRSTATUS, registers, sizeof *registers);
    free(registers);
    tracee->interrupted = NULL;
}

uint64_t stack_of(pid_t tid) {
    Registers registers = {0};
    transfer(PTRACE_GETREGSET, tid, NT_PRSTATUS, &registers, sizeof registers);
    return registers.STACK;
}

/* Lets it go on to where a call begins or ends. If it dies instead, that is left for the main loop to learn. */
static int step(pid_t pid) {
    for (int status = 0; WSTOPSIG(status) != CALL_EXIT;) {
        siginfo_t state;
        if (ptrace(PTRACE_SYSCALL, pid, NULL, NULL) || waitid(P_PID, (id_t)pid, &state, WEXITED | WNOWAIT | __WALL) ||
            state.si_code != CLD_TRAPPED || waitpid(pid, &status, __WALL) != pid)
            return -1;
    }
    return 0;
}

int finish_exec(pid_t pid) { return step(pid); }

/* Has a process that has only just loaded its program make a call, and puts it back as it was. Gives the result. */
int64_t make_call(pid_t pid, int number, uint64_t first, uint64_t second, uint64_t third) {
    Registers saved, registers;
    if (transfer(PTRACE_GETREGSET, pid, NT_PRSTATUS, &saved, sizeof saved)) return -1;
    registers = saved;
    registers.NEXT_NUMBER = (uint64_t)number;
    registers.FIRST = first;
    registers.SECOND = second;
    registers.THIRD = third;
    long code = ptrace(PTRACE_PEEKTEXT, pid, (void *)saved.COUNTER, NULL);
    if (ptrace(PTRACE_POKETEXT, pid, (void *)saved.COUNTER, (void *)CALL_INSTRUCTION) ||
        transfer(PTRACE_SETREGSET, pid, NT_PRSTATUS, &registers, sizeof registers) || step(pid) || step(pid))
        return -1;
    int64_t result = read_result(&(Tracee){.tid = pid});
    /* A change of ids closes its memory to us. */
    registers.NEXT_NUMBER = SYS_prctl;
    registers.FIRST = PR_SET_DUMPABLE;
    registers.SECOND = 1;
    if (transfer(PTRACE_SETREGSET, pid, NT_PRSTATUS, &registers, sizeof registers) || step(pid) || step(pid) ||
        ptrace(PTRACE_POKETEXT, pid, (void *)saved.COUNTER, (void *)code))
        return -1;
    return transfer(PTRACE_SETREGSET, pid, NT_PRSTATUS, &saved, sizeof saved) ? -1 : result;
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
