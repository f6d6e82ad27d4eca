/* Follows every thread of the commands, from one stop to the next. */
#include "observe.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_ARGUMENT_BYTES = 1 << 17, STOP_EVENT = 128, FREEING = 0x2a /* modes of fallocate */ };
static const long OPTIONS = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC |
                            PTRACE_O_TRACESECCOMP | PTRACE_O_TRACESYSGOOD;

Buffer records;
Tracee *tracees;
int tracee_count;
pid_t last_resumed;
int stops_at_entry, only_routes, is_agents_command;
int64_t stop_count, started_count;

void report(const Record *record) {
    if (only_routes) return;
    put_number(&records, record->kind);
    put_number(&records, record->pid);
    for (int index = 0; index < RECORD_NUMBERS; index++) put_number(&records, record->numbers[index]);
    for (int index = 0; index < 2; index++) put_number(&records, (int64_t)record->texts[index].size);
    for (int index = 0; index < 2; index++) append(&records, record->texts[index].data, record->texts[index].size);
}

void report_gap(pid_t pid, const char *what) {
    report(&(Record){GAP_RECORD, pid, .texts = {{what, strlen(what)}}});
}

static Tracee *find(pid_t tid) {
    for (int index = tracee_count; index-- > 0;)
        if (tracees[index].tid == tid) return &tracees[index];
    return NULL;
}

/* This and `forget` move the others. */
static Tracee *remember(pid_t tid, pid_t pid, int is_agents) {
    static int capacity;
    if (tracee_count == capacity && !(tracees = realloc(tracees, (size_t)(capacity += 64) * sizeof *tracees)))
        die("out of memory");
    started_count++;
    tracees[tracee_count] = (Tracee){.tid = tid, .pid = pid, .is_agents = is_agents};
    return &tracees[tracee_count++];
}

static void leave_call(Tracee *tracee, int64_t result) {
    if (tracee->interrupted) resume_call(tracee, result);
    else if (!tracee->call) return;
    else if (tracee->call->action == CONNECT || tracee->call->action == BIND) leave_connect(tracee, result);
    else if (tracee->call->action != MOUNT) leave_change(tracee, result);
    else if (!result) report_gap(tracee->pid, "a file system was mounted, which gives files other paths");
    tracee->call = NULL;
}

static void forget(pid_t tid) {
    Tracee *tracee = find(tid);
    if (!tracee) return;
    /* It was killed in the middle of a call, which may have taken effect. */
    leave_call(tracee, -EINPROGRESS);
    forget_descriptors(tracee);
    *tracee = tracees[--tracee_count];
}

/* The child's side. It can be traced only once it is dumpable, and is filtered before anyone could alter it. */
int await_tracer(int link) {
    int error = install_filter() || prctl(PR_SET_DUMPABLE, 1) ? errno : 0;
    if (write_fully(link, (char *)&error, sizeof error) || read(link, &error, sizeof error) != sizeof error) return EIO;
    return error;
}

int attach_tracee(pid_t pid, int link) {
    int error = ESRCH;
    /* A process that another has stopped would never answer. */
    while (poll(&(struct pollfd){link, POLLIN, 0}, 1, 100) == 0) kill(pid, SIGCONT);
    if (read(link, &error, sizeof error) == sizeof error && !error)
        error = ptrace(PTRACE_SEIZE, pid, NULL, (void *)OPTIONS) ? errno : 0;
    write_fully(link, (char *)&error, sizeof error);
    if (!error) remember(pid, pid, is_agents_command);
    return error;
}

static Tracee *adopt(pid_t tid, pid_t pid, pid_t parent) {
    if (tid == pid) report(&(Record){FORK_RECORD, pid, .numbers = {parent}});
    const Tracee *maker = find(tid == pid ? parent : pid);
    int is_agents = maker ? maker->is_agents : is_agents_command;
    /* One whose parent has gone may be of any of those that are left. */
    for (int index = 0; !maker && index < tracee_count; index++) is_agents |= tracees[index].is_agents;
    return remember(tid, pid, is_agents);
}

static void note_child(pid_t parent, pid_t tid, int may_be_thread) {
    /* It may have stopped first, and even have ended by now. */
    if (find(tid) || waitid(P_PID, (id_t)tid, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT | __WALL)) return;
    int is_thread = may_be_thread && (!syscall(SYS_tgkill, parent, tid, 0) || errno != ESRCH);
    adopt(tid, is_thread ? parent : tid, parent);
}

static void append_link(Buffer *links, pid_t pid, const char *name, int number) {
    char path[64], *target = reserve(links, PATH_MAX);
    snprintf(path, sizeof path, number < 0 ? "/proc/%d/%s" : "/proc/%d/%s/%d", pid, name, number);
    ssize_t length = readlink(path, target, PATH_MAX - 1);
    if (length < 0 && errno == EACCES) {
        int fd = open_proc(pid, name, number, O_PATH);
        length = name_of(fd, target) ? (ssize_t)strlen(target) : 0;
        close(fd);
    }
    links->size += length > 0 ? (size_t)length : 0;
    append(links, "", 1);
}

/* The new program has not run yet, so this is what the kernel started, whatever another thread did to the request. */
static void report_exec(pid_t pid) {
    static char arguments[MAX_ARGUMENT_BYTES];
    static Buffer links;
    if (only_routes) return;
    int fd = open_proc(pid, "cmdline", -1, O_RDONLY);
    ssize_t size = fd < 0 ? 0 : read(fd, arguments, sizeof arguments);
    close(fd);
    links.size = 0;
    append_link(&links, pid, "exe", -1);
    append_link(&links, pid, "cwd", -1);
    append_link(&links, pid, "fd", STDIN_FILENO);
    append_link(&links, pid, "fd", STDOUT_FILENO);
    Text given = {arguments, size > 0 ? (size_t)size : 0};
    report(&(Record){EXEC_RECORD, pid, {size == sizeof arguments}, {given, {links.data, links.size}}});
}

static void report_signal(const Tracee *sender) {
    const Call *call = sender->call;
    pid_t target = (pid_t)sender->arguments[1];
    if (call->path.folder && (target = (pid_t)proc_number(sender->tid, "fdinfo", target, "Pid:")) <= 0) {
        if (!target) report_gap(sender->pid, "the target of a signal could not be told");
        return;
    }
    Record record = {SIGNAL_RECORD, sender->pid, .numbers = {getpid(), (int)sender->arguments[call->detail]}};
    if (target == getpid()) report(&record);
    /* Linux keeps such a signal from a container's first process. */
    if (target == getpid() && is_gvisor()) fail_call(sender);
    pid_t group = target < -1 ? -target : target ? 0 : getpgid(sender->pid);
    for (const Tracee *each = tracees; each < tracees + tracee_count; each++) {
        int is_in_group = each->tid == each->pid && (target == -1 || (group && getpgid(each->pid) == group));
        record.numbers[0] = each->pid;
        if (each->pid == sender->pid || !(each->tid == target || is_in_group)) continue;
        report(&record);
        if (each->substitute) kill(each->substitute, (int)record.numbers[1]);
    }
}

static int64_t disk_to_come(const Tracee *tracee) {
    char name[PATH_MAX];
    int fd = open_proc(tracee->tid, "fd", (int)tracee->arguments[1], O_PATH);
    int is_memory = name_of(fd, name) && (!strncmp(name, "/memfd:", 7) || !strncmp(name, "/dev/shm/", 9));
    close(fd);
    return is_memory || tracee->arguments[2] & FREEING ? 0 : (int64_t)tracee->arguments[4];
}

/* Returns whether the thread is to stop again when the call returns. */
static int enter_call(Tracee *tracee, int is_foreign) {
    static int has_met_foreign;
    if (is_foreign && !has_met_foreign++) report_gap(tracee->pid, "a 32-bit program ran, whose calls are not read");
    const Call *call = is_foreign ? NULL : find_call(read_call(tracee));
    if (!call || call->action == REFUSE) return 0;
    if ((tracee->was_interrupted = !tracee->was_interrupted && put_off_call(tracee))) return 1;
    tracee->call = call;
    int awaits_result = call->action == MOUNT;
    if (call->action == SIGNAL) report_signal(tracee);
    else if (call->action == MAP) note_mapping(tracee);
    else if (call->action == ALLOCATE) check_disk_now(disk_to_come(tracee));
    else if (call->action == SEND) enter_send(tracee);
    else if (call->action == CONNECT) awaits_result = enter_connect(tracee);
    else if (call->action == BIND) awaits_result = enter_bind(tracee);
    else if (call->action != MOUNT) awaits_result = enter_change(tracee);
    if (!awaits_result) tracee->call = NULL;
    return awaits_result;
}

/* Returns whether the process is to go on. */
static int follow_exec(pid_t pid) {
    Identity identity;
    Tracee *tracee = find(pid);
    if (tracee->identity.user) {
        report_exec(pid);
        assume_identity(tracee);
        tracee->identity.user = 0;
        return 1;
    }
    pid_t substitute = start_substitute(pid, &identity);
    if (!substitute || !(tracee = find(substitute))) {
        report_exec(pid);
        return 1;
    }
    tracee->identity = identity;
    tracee->stands_for = pid;
    tracee->is_agents = find(pid)->is_agents;
    find(pid)->substitute = substitute;
    report(&(Record){FORK_RECORD, substitute, .numbers = {pid}});
    return 0;
}

static void follow_exit(pid_t tid, int code) {
    Tracee *tracee = find(tid), ended = tracee ? *tracee : (Tracee){0};
    forget(tid);
    check_mappings();
    if (ended.pid == tid) report(&(Record){EXIT_RECORD, tid, .numbers = {code}});
    if (ended.substitute) kill(-ended.substitute, SIGKILL);
    if ((tracee = find(ended.stands_for)) && tracee->substitute == tid) {
        tracee->substitute = 0;
        make_call(tracee->tid, SYS_exit_group, (uint64_t)code, 0, 0);
    }
}

/* Takes what waitpid has said of a thread, and lets it go on. */
void follow_tracee(pid_t tid, int status) {
    /* So that whatever it has read is reported before what it does next. */
    drain_watches(0);
    stop_count++;
    if (!WIFSTOPPED(status)) return follow_exit(tid, WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    Tracee *tracee = find(tid);
    if (!tracee) {
        pid_t pid = (pid_t)proc_number(tid, "status", -1, "\nTgid:");
        tracee = adopt(tid, pid ? pid : tid, (pid_t)proc_number(tid, "status", -1, "\nPPid:"));
    }
    int event = status >> 16, signal = WSTOPSIG(status), request = PTRACE_CONT;
    unsigned long message = 0;
    if (event && event != STOP_EVENT) ptrace(PTRACE_GETEVENTMSG, tid, NULL, &message);
    last_resumed = tracee->pid;
    if (signal == CALL_EXIT && tracee->awaits_entry) {
        tracee->awaits_entry = 0;
        request = PTRACE_SYSCALL;
    } else if (signal == CALL_EXIT) {
        leave_call(tracee, read_result(tracee));
    } else if (event == PTRACE_EVENT_SECCOMP) {
        if (enter_call(tracee, message == FOREIGN_CALL)) request = PTRACE_SYSCALL;
        tracee->awaits_entry = stops_at_entry && request == PTRACE_SYSCALL;
    } else if (event == PTRACE_EVENT_EXEC) {
        leave_call(tracee, -EINPROGRESS);
        if ((pid_t)message != tid) forget((pid_t)message);
        if (!follow_exec(tid)) return;
    } else if (event == STOP_EVENT) {
        if (signal != SIGTRAP) request = PTRACE_LISTEN;
    } else if (event && message) {
        note_child(tracee->pid, (pid_t)message, event == PTRACE_EVENT_CLONE);
    }
    ptrace(request, tid, NULL, (void *)(long)(event || signal == CALL_EXIT ? 0 : signal));
}
