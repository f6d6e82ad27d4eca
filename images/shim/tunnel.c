/* Carries connections from the sandbox's loopback to the runner over standard input and output, for a sandbox that
 * shares no network with its runner.
 *
 * The first message holds the port. Each later one, in either direction, holds a connection's number and a string;
 * an empty string closes the connection. operator/evalop/local/tunnel.py is the other side.
 */
#include "shim.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum { RUNNER, LISTENER, FIRST_PEER, SLOTS = FIRST_PEER + 64, SEND_SECONDS = 10 };

static struct pollfd slots[SLOTS];
static int64_t numbers[SLOTS];

static void tell_runner(int64_t number, const char *data, size_t size) {
    static Buffer message;
    message.size = 0;
    put_number(&message, number);
    put_string(&message, data, size);
    send_message(STDOUT_FILENO, &message);
}

static void hang_up(int slot) {
    close(slots[slot].fd);
    slots[slot] = (struct pollfd){.fd = -1, .events = POLLIN};
    tell_runner(numbers[slot], "", 0);
}

static void admit(void) {
    static int64_t admitted;
    int peer = accept(slots[LISTENER].fd, NULL, NULL), slot = FIRST_PEER;
    if (peer < 0) return;
    while (slot < SLOTS && slots[slot].fd >= 0) slot++;
    if (slot == SLOTS) {
        close(peer);
        return;
    }
    setsockopt(peer, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(peer, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = SEND_SECONDS}, sizeof(struct timeval));
    slots[slot].fd = peer;
    numbers[slot] = ++admitted;
}

static void pass_out(int slot) {
    static char chunk[65536];
    ssize_t got = read(slots[slot].fd, chunk, sizeof chunk);
    if (got > 0) tell_runner(numbers[slot], chunk, (size_t)got);
    else hang_up(slot);
}

static void pass_in(Buffer *message) {
    int64_t number = take_number(message);
    size_t size;
    char *data = take_string(message, &size);
    for (int slot = FIRST_PEER; slot < SLOTS; slot++)
        if (slots[slot].fd >= 0 && numbers[slot] == number && (!size || write_fully(slots[slot].fd, data, size)))
            hang_up(slot);
}

static int listen_on_loopback(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if (bind(listener, (struct sockaddr *)&address, size) || listen(listener, SLOTS) ||
        getsockname(listener, (struct sockaddr *)&address, &size))
        die("cannot listen");
    tell_runner(ntohs(address.sin_port), "", 0);
    return listener;
}

int run_tunnel(void) {
    for (int slot = 0; slot < SLOTS; slot++) slots[slot] = (struct pollfd){.fd = -1, .events = POLLIN};
    slots[RUNNER].fd = STDIN_FILENO;
    slots[LISTENER].fd = listen_on_loopback();
    for (Buffer message = {0}; poll(slots, SLOTS, -1) > 0; message.position = message.size = 0) {
        if (slots[RUNNER].revents) {
            if (receive_message(STDIN_FILENO, &message)) return 0;
            pass_in(&message);
        }
        for (int slot = FIRST_PEER; slot < SLOTS; slot++)
            if (slots[slot].revents) pass_out(slot);
        if (slots[LISTENER].revents) admit();
    }
    die("poll");
}
