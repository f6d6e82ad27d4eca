/* Carries connections from the sandbox's loopback to the runner over standard input and output, for a sandbox that
 * shares no network with its runner.
 *
 * Each message holds a kind, a connection's number and a string. The first has the port in place of the number.
 * A side sends no more data for a connection until the other has passed on the last, so a slow reader holds up only its
 * own. operator/evalop/local/tunnel.py is the other side.
 */
#include "network.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

enum { RUNNER, LISTENER, FIRST_PEER, SLOTS = FIRST_PEER + MAX_RELAYS, CHUNK_BYTES = 1 << 18 };
enum { OPENED = 1, DATA /* from this side, an empty one is the end of them */, PASSED_ON, CLOSED };

typedef struct {
    int64_t number; /* 0 for a free slot */
    int fd, may_send;
    Buffer pending;
} Peer;

static Peer peers[SLOTS];

static void tell_runner(int kind, int64_t number, const char *data, size_t size) {
    static Buffer message;
    message.size = 0;
    put_number(&message, kind);
    put_number(&message, number);
    put_string(&message, data, size);
    send_message(STDOUT_FILENO, &message);
}

static void hang_up(Peer *peer) {
    close(peer->fd);
    free(peer->pending.data);
    tell_runner(CLOSED, peer->number, "", 0);
    *peer = (Peer){0};
}

static void admit(int listener, Peer *peer) {
    static int64_t admitted;
    int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK);
    if (fd < 0) return;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    *peer = (Peer){.number = ++admitted, .fd = fd, .may_send = 1};
    tell_runner(OPENED, peer->number, "", 0);
}

static void pass_out(Peer *peer) {
    static char chunk[CHUNK_BYTES];
    ssize_t got = read(peer->fd, chunk, sizeof chunk);
    if (got < 0 && errno != EAGAIN) hang_up(peer);
    if (got < 0) return;
    peer->may_send = 0;
    tell_runner(DATA, peer->number, chunk, (size_t)got);
}

static void pass_in(Peer *peer) {
    Buffer *pending = &peer->pending;
    ssize_t written = write(peer->fd, pending->data + pending->position, pending->size - pending->position);
    if (written < 0 && errno != EAGAIN) hang_up(peer);
    if (written < 0 || (pending->position += (size_t)written) < pending->size) return;
    pending->position = pending->size = 0;
    tell_runner(PASSED_ON, peer->number, "", 0);
}

static void take_message(Buffer *message) {
    int64_t kind = take_number(message), number = take_number(message);
    size_t size;
    char *data = take_string(message, &size);
    for (Peer *peer = peers + FIRST_PEER; peer < peers + SLOTS; peer++) {
        if (peer->number != number) continue;
        if (kind == PASSED_ON) peer->may_send = 1;
        else if (kind == CLOSED) hang_up(peer);
        else append(&peer->pending, data, size);
    }
}

static int listen_on_loopback(void) {
    Address address = address_at(INADDR_LOOPBACK, 0);
    int listener = bound_socket(SOCK_STREAM, &address);
    if (listen(listener, SLOTS) || getsockname(listener, &address.any, &(socklen_t){sizeof address.v4}))
        die("cannot listen");
    tell_runner(OPENED, ntohs(address.v4.sin_port), "", 0);
    return listener;
}

int run_tunnel(void) {
    int listener = listen_on_loopback();
    for (Buffer message = {0};; message.position = message.size = 0) {
        struct pollfd slots[SLOTS] = {{STDIN_FILENO, POLLIN, 0}};
        Peer *free_peer = NULL;
        for (int slot = FIRST_PEER; slot < SLOTS; slot++) {
            short events = (short)((peers[slot].may_send ? POLLIN : 0) | (peers[slot].pending.size ? POLLOUT : 0));
            slots[slot] = (struct pollfd){events ? peers[slot].fd : -1, events, 0};
            if (!peers[slot].number) free_peer = &peers[slot];
        }
        slots[LISTENER] = (struct pollfd){free_peer ? listener : -1, POLLIN, 0};
        if (poll(slots, SLOTS, -1) < 0) die("poll");
        for (int slot = FIRST_PEER; slot < SLOTS; slot++) {
            if (slots[slot].revents && peers[slot].pending.size) pass_in(&peers[slot]);
            if (slots[slot].revents && peers[slot].may_send) pass_out(&peers[slot]);
        }
        if (slots[LISTENER].revents) admit(listener, free_peer);
        if (slots[RUNNER].revents && receive_message(STDIN_FILENO, &message)) return 0;
        if (message.size) take_message(&message);
    }
}
