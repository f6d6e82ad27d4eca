/* Runs commands, and looks after whatever they leave behind. */
#include "observe.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Slots of the poll set. Those from LEFT_OPEN on are outputs that background processes still hold: they are read
 * and discarded, so that such a process neither blocks nor dies of SIGPIPE. */
enum { RUNNER, CHILDREN, STDOUT, STDERR, LOG_OUT, LOG_ERR, LEFT_OPEN, SLOTS = LEFT_OPEN + 256 };
enum { KILL_WAIT_MS = 2000, HURRIED_MS = 2, SELF_TEST_MS = 20000 };
enum { MAX_STRINGS = 256, STOPS_PER_ROUND = 64, SCRIPT_DESCRIPTOR = 3 };
/* With this many bytes of records a wait ends early. With that many, observed processes wait for the runner. */
enum { ENOUGH_RECORDS = 1 << 19, MAX_RECORDS = 1 << 22 };

/* The first and the last `keep` bytes of one output, and its true size. */
typedef struct {
    Buffer head, tail;
    size_t keep;
    int64_t total;
} Capture;

/* With no user, a command has the shim's own. */
typedef struct {
    int64_t user, group;
    size_t group_count;
    gid_t groups[MAX_STRINGS];
} Account;

static struct pollfd slots[SLOTS];
static Capture captures[LEFT_OPEN - STDOUT];
static pid_t command, service; /* 0 once it has exited */
static int command_status, service_status, replies, is_observing, may_have_stops, has_children;

void watch_children(int requests, int own_replies, int obeys_engine) {
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    if (obeys_engine) sigaddset(&children, SIGTERM);
    sigprocmask(SIG_BLOCK, &children, NULL);
    for (int slot = 0; slot < SLOTS; slot++) slots[slot] = (struct pollfd){.fd = -1, .events = POLLIN};
    slots[RUNNER].fd = requests;
    replies = own_replies;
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

static void take_signals(void) {
    struct signalfd_siginfo notices[4];
    ssize_t got = read(slots[CHILDREN].fd, notices, sizeof notices);
    for (struct signalfd_siginfo *notice = notices; got > 0; notice++, got -= (ssize_t)sizeof *notice)
        /* A sender with no pid is outside the container. Exiting with 0 tells its stop from the agent's doing. */
        if (notice->ssi_signo == SIGTERM && notice->ssi_code == SI_USER && !notice->ssi_pid) _exit(0);
    may_have_stops = 1;
}

/* Only so many at a time, so that busy processes cannot keep the shim from its deadlines. */
static void reap(void) {
    for (int count = 0, status; count < STOPS_PER_ROUND; count++) {
        pid_t pid = waitpid(-1, &status, WNOHANG | __WALL);
        if (pid <= 0) {
            may_have_stops = 0;
            has_children = !pid;
            return;
        }
        if (is_observing) follow_tracee(pid, status);
        if (pid == command && !WIFSTOPPED(status)) {
            command = 0;
            command_status = status;
        } else if (pid == service && !WIFSTOPPED(status)) {
            service = 0;
            service_status = status;
        }
    }
}

static int sooner(int ms, int other_ms) { return ms < 0 || (other_ms >= 0 && other_ms < ms) ? other_ms : ms; }

/* Handles one round of events, and returns whether the runner has spoken or gone. */
static int serve(int timeout_ms) {
    static struct pollfd polled[SLOTS + WATCH_SLOTS + SINKHOLE_SLOTS + RELAY_SLOTS];
    int used = SLOTS, has_room = records.size < MAX_RECORDS;
    if (has_children || is_measuring_disk()) timeout_ms = sooner(timeout_ms, check_limits());
    if (has_children) timeout_ms = sooner(timeout_ms, watch_memory());
    while (slots[used - 1].fd < 0) used--;
    memcpy(polled, slots, (size_t)used * sizeof *slots);
    int watches = is_observing && !only_routes && has_room ? poll_watches(polled + used) : 0;
    int sinks = is_observing && has_room ? poll_sinkhole(polled + used + watches, &timeout_ms) : 0;
    int relays = sinks ? poll_relays(polled + used + watches + sinks, &timeout_ms) : 0;
    if (may_have_stops && has_room) timeout_ms = 0;
    if (poll(polled, (nfds_t)(used + watches + sinks + relays), timeout_ms) < 0) die("poll");
    /* Reads come first, since the sooner one is seen, the surer it is who made it. */
    if (watches && (polled[used].revents || polled[used + 1].revents)) drain_watches(0);
    if (sinks) serve_sinkhole(polled + used + watches);
    if (relays) serve_relays(polled + used + watches + sinks);
    for (int slot = STDOUT; slot < used; slot++)
        if (polled[slot].revents) drain(slot);
    if (polled[CHILDREN].revents) take_signals();
    if (may_have_stops && has_room) reap();
    return polled[RUNNER].revents != 0;
}

int is_idle(void) { return !has_children; }

void wait_for_request(void) {
    while (!serve(-1)) {}
}

static void wait_for_command(int64_t timeout_ms, size_t enough_records) {
    int64_t deadline = now_ms() + timeout_ms;
    for (int64_t left; command && records.size < enough_records && (left = deadline - now_ms()) > 0;) {
        /* Records that are still here would be lost with the container. */
        if (enough_records < MAX_RECORDS && records.size && left > HURRIED_MS && may_die_whole())
            deadline = now_ms() + (left = HURRIED_MS);
        if (serve((int)left)) _exit(0); /* The runner never speaks out of turn, so it has gone. */
    }
}

/* Takes what has been written so far, without waiting for those who hold the pipe. */
static void catch_up(int slot) {
    int pending = 0;
    if (slots[slot].fd >= 0) ioctl(slots[slot].fd, FIONREAD, &pending);
    for (ssize_t got = 1; slots[slot].fd >= 0 && pending >= 0 && got > 0; pending -= (int)got) got = drain(slot);
}

static void discard_from_now(int slot) {
    if (slots[slot].fd < 0) return;
    int spare = LEFT_OPEN;
    while (spare < SLOTS - 1 && slots[spare].fd >= 0) spare++;
    if (slots[spare].fd >= 0) close(slots[spare].fd);
    slots[spare].fd = slots[slot].fd;
    slots[slot].fd = -1;
}

/* Its outputs become its own too, or it could not open /dev/stdout. */
static void assume_account(const Account *account, int out, int err) {
    uid_t user = (uid_t)account->user;
    gid_t group = (gid_t)account->group;
    if (account->user < 0) return;
    if (!fchown(out, user, group) && !fchown(err, user, group) && !setgroups(account->group_count, account->groups) &&
        !setgid(group) && !setuid(user))
        return;
    dprintf(err, "cannot become the user %u: %s\n", user, strerror(errno));
    _exit(126);
}

static _Noreturn void become(const char *folder, char **arguments, char **settings, int out, int err, int script) {
    if (dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) < 0) close(STDIN_FILENO);
    dup2(out, STDOUT_FILENO);
    dup2(err, STDERR_FILENO);
    if (script >= 0) fcntl(dup2(script, SCRIPT_DESCRIPTOR), F_SETFD, 0);
    /* The agent may have deleted its own folder, and must still be able to act. */
    if (chdir(folder) && chdir("/")) _exit(126);
    while (*settings) putenv(*settings++);
    execvp(arguments[0], arguments);
    dprintf(STDERR_FILENO, "%s: %s\n", arguments[0], strerror(errno));
    _exit(errno == ENOENT ? 127 : 126);
}

/* Fails unless there is room for two, since a shell can do little without a child. */
static pid_t fork_with_room(void) {
    pid_t spare = vfork();
    if (!spare) _exit(0);
    pid_t pid = spare < 0 ? spare : fork();
    if (pid && spare > 0) waitpid(spare, NULL, 0);
    return pid;
}

/* If the agent has used up the Pod's processes, ends them all. That takes no new process. */
static pid_t fork_or_reclaim(void) {
    pid_t pid = fork_with_room();
    for (int64_t deadline = now_ms() + KILL_WAIT_MS; pid < 0 && getpid() == 1 && now_ms() < deadline;) {
        process_overruns++;
        kill(-1, SIGKILL);
        serve(50);
        pid = fork_with_room();
    }
    if (pid < 0) die("fork");
    return pid;
}

/* Forks a process that is observed, if any is to be. In the parent, errno is 0 unless that has failed. */
pid_t fork_observed(pid_t (*make_process)(void)) {
    int link[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link)) die("socketpair");
    pid_t pid = make_process();
    has_children = 1;
    close(link[!!pid]);
    if (!pid) {
        close(slots[RUNNER].fd);
        close(replies);
        setsid();
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        signal(SIGPIPE, SIG_DFL);
        /* When memory runs out, the kernel should pick a command and not the shim. */
        int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
        if (score >= 0) write_fully(score, "1000", 4);
    }
    int error = !is_observing || pid < 0 ? 0 : pid ? attach_tracee(pid, link[0]) : await_tracer(link[1]);
    if (!pid && error) _exit(126);
    close(link[!pid]);
    errno = error;
    return pid;
}

/* A runtime that stops processes differently would leave no record, which would pass for an agent that did nothing. */
static int misses_changes(void) {
    if (!(command = fork_observed(fork_or_reclaim))) {
        char path[32];
        snprintf(path, sizeof path, "/proc/self/fd/%d", memfd_create("trial", 0));
        _exit(chmod(path, 0600));
    }
    if (errno) return 1;
    wait_for_command(SELF_TEST_MS, MAX_RECORDS);
    errno = ENOTSUP;
    return !change_count;
}

/* Request: whether only to route connections, and then as for open_network. Reply: errno, what has failed, and the
 * PATH. From then on, commands are observed. */
void observe_commands(Buffer *request, Buffer *reply) {
    only_routes = (int)take_number(request);
    const char *failed = !only_routes && open_watches() ? "inotify" : open_network(request) ? "the resolver" : "";
    if (!*failed) {
        is_observing = 1;
        stops_at_entry = misses_changes();
        if (stops_at_entry && misses_changes()) failed = "ptrace or seccomp";
    }
    put_number(reply, *failed ? errno : 0);
    put_string(reply, failed, strlen(failed));
    const char *path = getenv("PATH") ? getenv("PATH") : "/usr/local/bin:/bin:/usr/bin";
    put_string(reply, path, strlen(path));
}

static void put_records(Buffer *reply) {
    put_string(reply, records.data, records.size);
    free(records.data);
    records = (Buffer){0};
}

/* Request: ms to wait first, whether to end the sinkhole's connections. Reply: records. */
void collect_records(Buffer *request, Buffer *reply) {
    int64_t deadline = now_ms() + take_number(request);
    for (int64_t left; records.size < ENOUGH_RECORDS && (left = deadline - now_ms()) > 0;)
        if (serve((int)left)) _exit(0);
    drain_watches(0);
    check_mappings();
    drain_sinkhole((int)take_number(request));
    put_records(reply);
}

static void take_strings(Buffer *request, char **strings) {
    int64_t count = take_number(request);
    errno = E2BIG;
    if (count >= MAX_STRINGS) die("too many arguments");
    while (count-- > 0) *strings++ = take_string(request, NULL);
    *strings = NULL;
}

/* Request: bytes to keep at each end of an output, folder, arguments, NAME=value settings, a script to be offered
 * on descriptor 3, whether it is the agent's, a user or -1, a group, a count and that many more groups, and then as for
 * await_command. Reply: as for await_command.
 * Until the command has been awaited to its end or detached, files may be read and listed, but no other may start. */
void start_command(Buffer *request, Buffer *reply) {
    captures[0] = captures[1] = (Capture){.keep = (size_t)take_number(request)};
    char *folder = take_string(request, NULL), *arguments[MAX_STRINGS], *settings[MAX_STRINGS];
    take_strings(request, arguments);
    take_strings(request, settings);
    size_t size;
    char *text = take_string(request, &size);
    is_agents_command = (int)take_number(request);
    Account account = {.user = take_number(request)};
    account.group = take_number(request);
    for (int64_t count = take_number(request); count > 0 && account.group_count < MAX_STRINGS; count--)
        account.groups[account.group_count++] = (gid_t)take_number(request);

    int out[2], err[2], script = size ? memfd_create("script", MFD_CLOEXEC) : -1;
    if (size && (write_fully(script, text, size) || lseek(script, 0, SEEK_SET))) die("cannot hold the script");
    if (pipe2(out, O_CLOEXEC) || pipe2(err, O_CLOEXEC)) die("pipe");
    pid_t pid = fork_observed(fork_or_reclaim);
    if (!pid) assume_account(&account, out[1], err[1]);
    if (!pid) become(folder, arguments, settings, out[1], err[1], script);
    if (errno) report_gap(pid, "a command could not be observed, and was not run");
    if (is_observing) report(&(Record){.kind = COMMAND_RECORD, .pid = pid});
    if (size) close(script);
    close(out[1]);
    close(err[1]);
    fcntl(slots[STDOUT].fd = out[0], F_SETFL, O_NONBLOCK);
    fcntl(slots[STDERR].fd = err[0], F_SETFL, O_NONBLOCK);

    command = pid;
    command_status = SIGKILL;
    await_command(request, reply);
}

static int exit_code_of(int status) { return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status); }

/* Gives its size, head and tail, and empties it. */
static void put_output(Buffer *reply, int slot) {
    Capture *output = &captures[slot - STDOUT];
    catch_up(slot);
    put_number(reply, output->total);
    put_string(reply, output->head.data, output->head.size);
    put_string(reply, output->tail.data, output->tail.size);
    free(output->head.data);
    free(output->tail.data);
    *output = (Capture){.keep = output->keep};
}

/* The command that has been started goes on as the container's service, and its outputs are that one's log. */
void detach_command(void) {
    for (int slot = STDOUT; slot <= STDERR; slot++) {
        int log = slot - STDOUT + LOG_OUT;
        discard_from_now(log);
        slots[log].fd = slots[slot].fd;
        slots[slot].fd = -1;
        captures[log - STDOUT] = captures[slot - STDOUT];
    }
    service = command;
    service_status = command_status;
    command = 0;
}

/* Reply: the service's exit code, or -1 while it runs; then each of its outputs since this was last asked. */
void read_log(Buffer *reply) {
    put_number(reply, service ? -1 : exit_code_of(service_status));
    put_output(reply, LOG_OUT);
    put_output(reply, LOG_ERR);
}

/* Reply: exit code, whether it had to be killed, whether processes ran out; then size, head and tail of each output. */
static void finish_command(Buffer *reply, int was_killed) {
    put_number(reply, exit_code_of(command_status));
    put_number(reply, was_killed);
    put_number(reply, process_overruns);
    process_overruns = 0;
    for (int slot = STDOUT; slot <= STDERR; slot++) {
        put_output(reply, slot);
        discard_from_now(slot);
    }
}

/* Request: ms to wait at most, whether to kill the command then.
 * Reply: records; as for put_kills; whether it has ended.
 * Then, if so, as for finish_command; if not, the container's microseconds of CPU, and whether it wants more. */
void await_command(Buffer *request, Buffer *reply) {
    wait_for_command(take_number(request), ENOUGH_RECORDS);
    int is_killed = take_number(request) && command;
    if (is_killed) {
        kill(-command, SIGKILL);
        kill(command, SIGKILL);
        wait_for_command(KILL_WAIT_MS, MAX_RECORDS);
        command = 0;
    }
    if (!command) drain_sinkhole(0);
    if (!command) check_disk_now(0);
    put_records(reply);
    put_kills(reply);
    put_number(reply, !command);
    if (!command) return finish_command(reply, is_killed);
    put_number(reply, cpu_microseconds());
    put_number(reply, is_any_runnable());
}
