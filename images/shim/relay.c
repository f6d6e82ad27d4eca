/* Carries a connection to another container of the scene, or to the runner's proxy, and reports its first bytes.
 * A server then sees the caller's container as its peer, and not localhost, which it may trust. */
#include "network.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CALLER, SERVER, ACCEPT_MS = 10000, ROUNDS = 8 };

/* What has been read from one end, and has yet to be written to the other. */
typedef struct {
    char data[MAX_SENT_BYTES];
    size_t start, end;
    int has_ended;
} Flow;

typedef struct {
    int64_t number, deadline; /* 0 once the caller has connected */
    int ends[2];              /* until then, the caller's is a listener */
    Address target;
    size_t reported;
    Flow flows[2];
} Relay;

static Relay *relays[MAX_RELAYS];
static int relay_count;

int open_relay(int64_t number, const Destination *destination, Address *own) {
    *own = address_at(INADDR_LOOPBACK, 0);
    int listener = relay_count < MAX_RELAYS ? bound_socket(SOCK_STREAM, own) : -1;
    Relay *relay = NULL;
    if (listen(listener, 1) || getsockname(listener, &own->any, &(socklen_t){sizeof own->v4}) ||
        !(relay = calloc(1, sizeof *relay))) {
        close(listener);
        return 0;
    }
    relay->number = number;
    relay->deadline = now_ms() + ACCEPT_MS;
    relay->ends[CALLER] = listener;
    relay->ends[SERVER] = -1;
    relay->target = destination->target;
    relay->flows[CALLER].end = strlen(strcpy(relay->flows[CALLER].data, destination->greeting));
    relays[relay_count++] = relay;
    return 1;
}

static void end_report(Relay *relay) {
    if (relay->reported != SIZE_MAX) report(&(Record){CLOSE_RECORD, .numbers = {relay->number}});
    relay->reported = SIZE_MAX;
}

static void report_sent(Relay *relay, const char *data, size_t size) {
    if (relay->reported == SIZE_MAX) return;
    size_t room = MAX_SENT_BYTES - relay->reported, kept = size < room ? size : room;
    if (kept) report(&(Record){SENT_RECORD, 0, {relay->number, 1}, {{data, kept}}});
    if (!size || (relay->reported += kept) == MAX_SENT_BYTES) end_report(relay);
}

/* This and the next return whether all is well. */
static int admit(Relay *relay) {
    int caller = accept4(relay->ends[CALLER], NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (caller < 0) return now_ms() < relay->deadline;
    close(relay->ends[CALLER]);
    Address source = address_at(own_container < 0 ? INADDR_LOOPBACK : container_address(own_container), 0);
    relay->ends[CALLER] = caller;
    relay->ends[SERVER] = bound_socket(SOCK_STREAM, &source);
    relay->deadline = 0;
    report(&(Record){SENT_RECORD, .numbers = {relay->number, 1}});
    for (int end = CALLER; end <= SERVER; end++)
        setsockopt(relay->ends[end], IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return !connect(relay->ends[SERVER], &relay->target.any, sizeof relay->target.v4) || errno == EINPROGRESS;
}

static int pass_on(Relay *relay, int from) {
    Flow *flow = &relay->flows[from];
    for (int round = 0; round < ROUNDS && !flow->has_ended; round++) {
        if (flow->start == flow->end) {
            ssize_t got = read(relay->ends[from], flow->data, sizeof flow->data);
            if (got < 0) return errno == EAGAIN;
            if (from == CALLER) report_sent(relay, flow->data, (size_t)got);
            flow->start = 0;
            flow->end = (size_t)got;
            if ((flow->has_ended = !got)) shutdown(relay->ends[!from], SHUT_WR);
            if (!got) break;
        }
        ssize_t written = write(relay->ends[!from], flow->data + flow->start, flow->end - flow->start);
        if (written < 0) return errno == EAGAIN;
        flow->start += (size_t)written;
    }
    return 1;
}

/* Returns whether it is still open. */
static int serve_relay(Relay *relay) {
    int is_well = !relay->deadline || admit(relay);
    /* Both ways even after a fault, since a server may answer and hang up before it has read all. */
    if (is_well && !relay->deadline) is_well = pass_on(relay, CALLER) & pass_on(relay, SERVER);
    if (is_well && !(relay->flows[CALLER].has_ended && relay->flows[SERVER].has_ended)) return 1;
    for (int end = CALLER; end <= SERVER; end++) {
        if (is_well) close(relay->ends[end]);
        else reset_connection(relay->ends[end]);
    }
    end_report(relay);
    free(relay);
    return 0;
}

/* Fills the slots, brings the timeout forward to the next deadline, and returns how many slots it took. */
int poll_relays(struct pollfd *slots, int *timeout_ms) {
    for (int index = 0; index < relay_count; index++) {
        const Relay *relay = relays[index];
        for (int end = CALLER; end <= SERVER; end++) {
            const Flow *from = &relay->flows[end], *to = &relay->flows[!end];
            int may_read = relay->deadline || (from->start == from->end && !from->has_ended);
            short events = (short)((may_read ? POLLIN : 0) | (to->start < to->end ? POLLOUT : 0));
            *slots++ = (struct pollfd){.fd = events ? relay->ends[end] : -1, .events = events};
        }
        if (relay->deadline) bring_forward(timeout_ms, relay->deadline);
    }
    return 2 * relay_count;
}

/* With no slots, it serves them all. */
void serve_relays(const struct pollfd *slots) {
    int kept = 0;
    for (int index = 0; index < relay_count; index++) {
        Relay *relay = relays[index];
        int is_due = !slots || slots[2 * index].revents || slots[2 * index + 1].revents || relay->deadline;
        if (!is_due || serve_relay(relay)) relays[kept++] = relay;
    }
    relay_count = kept;
}
