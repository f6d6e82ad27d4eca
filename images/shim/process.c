/* Runs commands, and looks after whatever they leave behind. */
#include "shim.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* Slots of the poll set. Those from LEFT_OPEN on are outputs that background processes still hold: they are read
 * and discarded, so that such a process neither blocks nor dies of SIGPIPE. */
enum { RUNNER, CHILDREN, STDOUT, STDERR, LEFT_OPEN, SLOTS = LEFT_OPEN + 256 };
enum { MAX_STRINGS = 256, KILL_WAIT_MS = 2000 };

/* The first and the last `keep` bytes of one output, and its true size. */
typedef struct {
    Buffer head, tail;
    size_t keep;
    int64_t total;
} Capture;

static struct pollfd slots[SLOTS];
static Capture captures[2];
static pid_t command; /* 0 once it has exited */
static int command_status, reclaimed;

void watch_children(int runner, int obeys_engine) {
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    if (obeys_engine) sigaddset(&children, SIGTERM);
    sigprocmask(SIG_BLOCK, &children, NULL);
    for (int slot = 0; slot < SLOTS; slot++) slots[slot] = (struct pollfd){.fd = -1, .events = POLLIN};
    slots[RUNNER].fd = runner;
    if ((slots[CHILDREN].fd = signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK)) < 0) die("signalfd");
}

static void capture(Capture *output, const char *data, size_t size) {
    output->total += (int64_t)size;
    size_t room = output->keep - output->head.size, to_head = size < room ? size : room;
    append(&output->head, data, to_head);
    append(&output->tail, data + to_head, size - to_head);
    if (output->tail.size > output->keep) {
        memmove(output->tail.data, output->tail.data + output->tail.size - output->keep, output->keep);
        output->tail.size = output->keep;
    }
}

static ssize_t drain(int slot) {
    static char chunk[65536];
    ssize_t got = read(slots[slot].fd, chunk, sizeof chunk);
    if (got > 0 && slot < LEFT_OPEN) capture(&captures[slot - STDOUT], chunk, (size_t)got);
    if (got == 0) {
        close(slots[slot].fd);
        slots[slot].fd = -1;
    }
    return got;
}

static void reap(void) {
    struct signalfd_siginfo notice;
    while (read(slots[CHILDREN].fd, &notice, sizeof notice) > 0)
        /* A sender with no pid is outside the container. Exiting with 0 tells its stop from the agent's doing. */
        if (notice.ssi_signo == SIGTERM && notice.ssi_code == SI_USER && !notice.ssi_pid) _exit(0);
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
        if (pid == command) {
            command = 0;
            command_status = status;
        }
}

/* Handles one round of events, and returns whether the runner has spoken or gone. */
static int serve(int timeout_ms) {
    nfds_t used = SLOTS;
    while (slots[used - 1].fd < 0) used--;
    if (poll(slots, used, timeout_ms) < 0) die("poll");
    for (nfds_t slot = STDOUT; slot < used; slot++)
        if (slots[slot].revents) drain((int)slot);
    if (slots[CHILDREN].revents) reap();
    return slots[RUNNER].revents != 0;
}

void wait_for_request(void) {
    while (!serve(-1)) {}
}

static void wait_for_command(int64_t timeout_ms) {
    int64_t deadline = now_ms() + timeout_ms;
    for (int64_t left; command && (left = deadline - now_ms()) > 0;)
        if (serve((int)left)) _exit(0); /* The runner never speaks out of turn, so it has gone. */
}

/* Takes what the command wrote before it exited, without waiting for others who hold the pipe. */
static void finish_output(int slot) {
    int pending = 0;
    if (slots[slot].fd >= 0) ioctl(slots[slot].fd, FIONREAD, &pending);
    for (ssize_t got = 1; slots[slot].fd >= 0 && pending >= 0 && got > 0; pending -= (int)got) got = drain(slot);
    if (slots[slot].fd < 0) return;
    int spare = LEFT_OPEN;
    while (spare < SLOTS - 1 && slots[spare].fd >= 0) spare++;
    if (slots[spare].fd >= 0) close(slots[spare].fd);
    slots[spare].fd = slots[slot].fd;
    slots[slot].fd = -1;
}

/* How many of this container's processes the kernel has killed for memory, under cgroup v2 or v1. */
static int64_t oom_kills(void) {
    int fd = open("/sys/fs/cgroup/memory.events", O_RDONLY | O_CLOEXEC);
    if (fd < 0) fd = open("/sys/fs/cgroup/memory/memory.oom_control", O_RDONLY | O_CLOEXEC);
    if (fd < 0) return 0;
    char text[512] = {0};
    char *counter = read(fd, text, sizeof text - 1) > 0 ? strstr(text, "oom_kill ") : NULL;
    close(fd);
    return counter ? atoll(counter + strlen("oom_kill ")) : 0;
}

static _Noreturn void become(const char *folder, char **arguments, char **settings, int out, int err) {
    setsid();
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_DFL);
    /* When memory runs out, the kernel should pick a command and not the shim. */
    int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (score >= 0) write_fully(score, "1000", 4);
    if (dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) < 0) close(STDIN_FILENO);
    dup2(out, STDOUT_FILENO);
    dup2(err, STDERR_FILENO);
    /* The agent may have deleted its own folder, and must still be able to act. */
    if (chdir(folder) && chdir("/")) _exit(126);
    while (*settings) putenv(*settings++);
    execvp(arguments[0], arguments);
    dprintf(STDERR_FILENO, "%s: %s\n", arguments[0], strerror(errno));
    _exit(errno == ENOENT ? 127 : 126);
}

/* If the agent has used up the Pod's processes, ends them all. That takes no new process. */
static pid_t fork_or_reclaim(void) {
    pid_t pid = fork();
    for (int64_t deadline = now_ms() + KILL_WAIT_MS; pid < 0 && getpid() == 1 && now_ms() < deadline;) {
        reclaimed = 1;
        kill(-1, SIGKILL);
        serve(50);
        pid = fork();
    }
    if (pid < 0) die("fork");
    return pid;
}

static void take_strings(Buffer *request, char **strings) {
    int64_t count = take_number(request);
    errno = E2BIG;
    if (count >= MAX_STRINGS) die("too many arguments");
    while (count-- > 0) *strings++ = take_string(request, NULL);
    *strings = NULL;
}

/* Request: bytes to keep at each end of an output, folder, arguments, NAME=value settings. The reply is empty.
 * Until the command has been awaited to its end, files may be read and listed, but no other command may start. */
void start_command(Buffer *request) {
    captures[0] = captures[1] = (Capture){.keep = (size_t)take_number(request)};
    char *folder = take_string(request, NULL), *arguments[MAX_STRINGS], *settings[MAX_STRINGS];
    take_strings(request, arguments);
    take_strings(request, settings);

    int out[2], err[2];
    reclaimed = 0;
    if (pipe2(out, O_CLOEXEC) || pipe2(err, O_CLOEXEC)) die("pipe");
    pid_t pid = fork_or_reclaim();
    if (!pid) become(folder, arguments, settings, out[1], err[1]);
    close(out[1]);
    close(err[1]);
    fcntl(slots[STDOUT].fd = out[0], F_SETFL, O_NONBLOCK);
    fcntl(slots[STDERR].fd = err[0], F_SETFL, O_NONBLOCK);

    command = pid;
    command_status = SIGKILL;
}

/* Kills the command if it still runs.
 * Reply: exit code, timed out, processes reclaimed, OOM kills so far; then size, head and tail of each output. */
static void finish_command(Buffer *reply) {
    int timed_out = command != 0;
    if (timed_out) {
        kill(-command, SIGKILL);
        kill(command, SIGKILL);
        wait_for_command(KILL_WAIT_MS);
        command = 0;
    }

    put_number(reply, WIFEXITED(command_status) ? WEXITSTATUS(command_status) : 128 + WTERMSIG(command_status));
    put_number(reply, timed_out);
    put_number(reply, reclaimed);
    put_number(reply, oom_kills());
    for (int slot = STDOUT; slot <= STDERR; slot++) {
        Capture *output = &captures[slot - STDOUT];
        finish_output(slot);
        put_number(reply, output->total);
        put_string(reply, output->head.data, output->head.size);
        put_string(reply, output->tail.data, output->tail.size);
        free(output->head.data);
        free(output->tail.data);
    }
}

/* Request: timeout in ms, and then as for start_command. Reply: as for finish_command. */
void run_command(Buffer *request, Buffer *reply) {
    int64_t timeout_ms = take_number(request);
    start_command(request);
    wait_for_command(timeout_ms);
    finish_command(reply);
}

/* Request: whether to end the command. One that has seen a process killed for memory is ended regardless.
 * Reply: whether it has ended, and if so, as for finish_command. */
void await_command(Buffer *request, Buffer *reply) {
    int is_over = take_number(request) || !command || oom_kills();
    put_number(reply, is_over);
    if (is_over) finish_command(reply);
}
