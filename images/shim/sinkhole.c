/* Ends outward connections inside the sandbox, to learn what they would have carried. */
#include "network.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { MAX_READS = 64, FIRST_BYTE_MS = 1500, NEXT_BYTE_MS = 300 };

/* The caller's socket may be of either kind, so a sink has both on one port. */
typedef struct {
    int64_t number, deadline; /* 0 for a free sink; 0 until it is used */
    int stream, datagrams, is_accepted;
    size_t received;
} Sink;

static Sink sinks[MAX_SINKS];
static char payload[MAX_SENT_BYTES];

static void close_sink(Sink *sink, int is_cut) {
    reset_connection(sink->stream);
    close(sink->datagrams);
    report(&(Record){CLOSE_RECORD, .numbers = {sink->number, is_cut}});
    sink->number = 0;
}

static void serve_sink(Sink *sink) {
    int peer = sink->is_accepted ? -1 : accept4(sink->stream, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (peer >= 0) {
        close(sink->stream);
        close(sink->datagrams);
        *sink = (Sink){sink->number, now_ms() + FIRST_BYTE_MS, peer, -1, .is_accepted = 1};
        report(&(Record){SENT_RECORD, .numbers = {sink->number, 1}});
    }
    for (int reads = 0; reads < MAX_READS; reads++) {
        int source = sink->is_accepted ? sink->stream : sink->datagrams;
        ssize_t got = read(source, payload, MAX_SENT_BYTES - sink->received);
        if (got < 0 && errno == EAGAIN) return;
        if (got > 0) report(&(Record){SENT_RECORD, 0, {sink->number, sink->is_accepted}, {{payload, (size_t)got}}});
        if (got <= 0 || (sink->received += (size_t)got) == MAX_SENT_BYTES) return close_sink(sink, 0);
        sink->deadline = now_ms() + NEXT_BYTE_MS;
        /* Such a client holds its body back until it is asked for it. */
        static const char expectation[] = ": 100-continue\r\n", consent[] = "HTTP/1.1 100 Continue\r\n\r\n";
        if (memmem(payload, (size_t)got, expectation, strlen(expectation)))
            write_fully(sink->stream, consent, strlen(consent));
    }
}

/* A free sink, or else the oldest, and of those one that nobody has used. */
static Sink *make_room(void) {
    Sink *oldest = sinks;
    for (Sink *sink = sinks; sink < sinks + MAX_SINKS; sink++) {
        if (!sink->number) return sink;
        if (!sink->deadline == !oldest->deadline ? sink->number < oldest->number : !sink->deadline) oldest = sink;
    }
    serve_sink(oldest);
    if (oldest->number) close_sink(oldest, oldest->is_accepted && !oldest->received);
    return oldest;
}

int open_sink(int64_t number, Address *own) {
    Sink *sink = make_room();
    for (int tries = 0; tries < 8; tries++) {
        *own = address_at(INADDR_LOOPBACK, 0);
        int stream = bound_socket(SOCK_STREAM, own), datagrams = -1;
        if (!listen(stream, 1) && !getsockname(stream, &own->any, &(socklen_t){sizeof own->v4}) &&
            (datagrams = bound_socket(SOCK_DGRAM, own)) >= 0) {
            *sink = (Sink){.number = number, .stream = stream, .datagrams = datagrams};
            return 1;
        }
        close(stream);
    }
    *own = (Address){0};
    return 0;
}

/* Fills the slots, brings the timeout forward to the next deadline, and returns how many slots it took. */
int poll_sinkhole(struct pollfd *slots, int *timeout_ms) {
    int used = 0;
    slots[used++] = (struct pollfd){.fd = resolver, .events = POLLIN};
    for (const Sink *sink = sinks; sink < sinks + MAX_SINKS; sink++) {
        if (!sink->number) continue;
        slots[used++] = (struct pollfd){.fd = sink->stream, .events = POLLIN};
        slots[used++] = (struct pollfd){.fd = sink->datagrams, .events = POLLIN};
        if (sink->deadline) bring_forward(timeout_ms, sink->deadline);
    }
    return used;
}

void serve_sinkhole(const struct pollfd *slots) {
    if (slots++->revents) answer_lookup(last_asker);
    for (Sink *sink = sinks; sink < sinks + MAX_SINKS; sink++) {
        if (!sink->number) continue;
        if (slots[0].revents || slots[1].revents) serve_sink(sink);
        else if (sink->deadline && sink->deadline <= now_ms()) close_sink(sink, 0);
        slots += 2;
    }
}

/* Takes what has been sent so far. */
void drain_sinkhole(int ends_all) {
    for (int count = 0; resolver >= 0 && count < MAX_READS && answer_lookup(last_asker);) count++;
    for (Sink *sink = sinks; sink < sinks + MAX_SINKS; sink++) {
        if (sink->number) serve_sink(sink);
        if (sink->number && ends_all) close_sink(sink, 0);
    }
    serve_relays(NULL);
}
