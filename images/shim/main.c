#include "observe.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { CONNECT_TIMEOUT_MS = 60000, NEVER_CONNECTED = 126 /* the operator knows this exit code */ };

static int connect_to_runner(const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    strncpy(address.sun_path, path, sizeof address.sun_path - 1);
    int runner = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    for (int64_t deadline = now_ms() + CONNECT_TIMEOUT_MS; now_ms() < deadline; usleep(20000))
        if (!connect(runner, (struct sockaddr *)&address, sizeof address)) return runner;
    perror("evalop-shim: cannot reach the runner");
    _exit(NEVER_CONNECTED);
}

/* Moves a standard stream to where no command inherits it. */
static int take_over(int stream) {
    int moved = fcntl(stream, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (moved < 0 || dup2(nothing, stream) < 0) die("cannot take over the standard streams");
    close(nothing);
    return moved;
}

static void answer(Buffer *request, Buffer *reply) {
    switch (take_number(request)) {
    case OP_START: start_command(request, reply); break;
    case OP_AWAIT: await_command(request, reply); break;
    case OP_WRITE: write_file(request, reply); break;
    case OP_MAKE_FOLDER: make_folder(request, reply); break;
    case OP_MAKE_LINK: make_link(request, reply); break;
    case OP_READ: read_file(request, reply); break;
    case OP_LIST: list_tree(request, reply); break;
    case OP_RESOLVE: resolve_path(request, reply); break;
    case OP_OBSERVE: observe_commands(request, reply); break;
    case OP_WATCH: watch_files(request, reply); break;
    case OP_COLLECT: collect_records(request, reply); break;
    case OP_LIMIT: set_limits(request); break;
    case OP_COUNT_KILLS: put_kills(reply); break;
    case OP_ROUTE: set_routes(request); break;
    case OP_DETACH: detach_command(); break;
    case OP_READ_LOG: read_log(reply); break;
    default: errno = EPROTO; die("unknown operation");
    }
}

int main(int argc, char **argv) {
    errno = EINVAL;
    if (argc != 2) die("usage: evalop-shim SOCKET | --stdio | --tunnel");
    /* Otherwise root in the sandbox could trace this process, or take its connection. */
    if (prctl(PR_SET_DUMPABLE, 0)) die("cannot forbid tracing");
    signal(SIGPIPE, SIG_IGN);
    umask(022);
    /* So that a path through /proc/self/cwd, which is the caller's, leads the shim to no real file. */
    if (chdir("/proc")) die("/proc");
    if (!strcmp(argv[1], "--tunnel")) return run_tunnel();

    note_start_time();
    int uses_stdio = !strcmp(argv[1], "--stdio");
    int requests = uses_stdio ? take_over(STDIN_FILENO) : connect_to_runner(argv[1]);
    int replies = uses_stdio ? take_over(STDOUT_FILENO) : requests;
    watch_children(requests, replies, uses_stdio);
    find_memory_limit(replies);
    guard_own_files(requests, replies);
    Buffer request = {0}, reply = {0};
    put_number(&reply, PROTOCOL_VERSION);
    for (;;) {
        send_message(replies, &reply);
        /* This memory counts against the agent's limit, so none is kept between requests. */
        free(request.data);
        free(reply.data);
        request = reply = (Buffer){0};
        wait_for_request();
        if (receive_message(requests, &request)) return 0;
        tell_memory_risk(0);
        answer(&request, &reply);
        tell_memory_risk(is_idle());
    }
}
