/* Ends outward connections inside the sandbox, to learn what they would have carried. While a thread is stopped in
 * connect, its address is replaced by that of a listener of ours. What keeps the network closed is not this, but the
 * firewall or the lack of any route. */
#include "observe.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

enum { MAX_SENT_BYTES = 1 << 16, MAX_PARTS = 64, FIRST_BYTE_MS = 1500, NEXT_BYTE_MS = 300 };

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_un local;
    uint64_t words[3];
} Address;

/* An IPv4 address is held as IPv6 maps it. */
typedef struct {
    struct in6_addr host;
    int bits, port;
} Opening;

/* The caller's socket may be of either kind, so a sink has both on one port. */
typedef struct {
    int64_t number, deadline; /* 0 for a free sink; 0 until it is used */
    int stream, datagrams, is_accepted;
    size_t received;
} Sink;

static Sink sinks[MAX_SINKS];
static Opening *openings;
static int64_t opening_count;
static Address resolver_address;
static int resolver = -1;
static pid_t asker;
static char payload[MAX_SENT_BYTES];

static int bound_socket(int type, const Address *address) {
    int fd = socket(address->any.sa_family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || !bind(fd, &address->any, sizeof address->v6)) return fd;
    close(fd);
    return -1;
}

/* Request: the resolver's address and port; a count, and that many openings, each 16 bytes, a prefix and a port. */
int open_sinkhole(Buffer *request) {
    resolver_address.v4 = (struct sockaddr_in){.sin_family = AF_INET};
    inet_pton(AF_INET, take_string(request, NULL), &resolver_address.v4.sin_addr);
    resolver_address.v4.sin_port = htons((uint16_t)take_number(request));
    opening_count = take_number(request);
    if (!(openings = calloc((size_t)opening_count + 1, sizeof *openings))) die("out of memory");
    for (Opening *each = openings; each < openings + opening_count; each++) {
        memcpy(&each->host, take_string(request, NULL), sizeof each->host);
        each->bits = (int)take_number(request);
        each->port = (int)take_number(request);
    }
    /* A case's own DNS server may then listen on every address. */
    resolver = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    setsockopt(resolver, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    return bind(resolver, &resolver_address.any, sizeof resolver_address.v4);
}

static struct in6_addr mapped(struct in_addr host) {
    struct in6_addr wide = {.s6_addr = {[10] = 0xff, 0xff}};
    memcpy(wide.s6_addr + 12, &host, sizeof host);
    return wide;
}

static int is_within(const struct in6_addr *host, const Opening *opening) {
    for (int bit = 0; bit < opening->bits; bit++)
        if ((host->s6_addr[bit / 8] ^ opening->host.s6_addr[bit / 8]) & 0x80 >> bit % 8) return 0;
    return 1;
}

/* 0 for an address that is not of the internet. */
static int route_of(const Address *address) {
    if (address->any.sa_family != AF_INET && address->any.sa_family != AF_INET6) return 0;
    struct in6_addr host = address->any.sa_family == AF_INET ? mapped(address->v4.sin_addr) : address->v6.sin6_addr;
    struct in6_addr own = mapped(resolver_address.v4.sin_addr);
    if (!memcmp(&host, &own, sizeof own) && address->v4.sin_port == resolver_address.v4.sin_port) return RESOLVER_ROUTE;
    int is_v4 = IN6_IS_ADDR_V4MAPPED(&host);
    if (is_v4 ? host.s6_addr[12] == 127 : IN6_IS_ADDR_LOOPBACK(&host) || IN6_IS_ADDR_UNSPECIFIED(&host))
        return LOCAL_ROUTE;
    /* Only an address of this machine can be bound. Where no interface has one, the kernel may let any pass. */
    Address any_port = *address;
    any_port.v4.sin_port = 0;
    int fd = bound_socket(SOCK_DGRAM, &any_port);
    any_port.v4.sin_port = address->v4.sin_port;
    int is_local = fd >= 0 && !connect(fd, &any_port.any, sizeof any_port.v6) && !(is_v4 && host.s6_addr[12] >= 224);
    close(fd);
    if (is_local) return LOCAL_ROUTE;
    for (const Opening *each = openings; each < openings + opening_count; each++)
        if (each->port == ntohs(address->v4.sin_port) && is_within(&host, each)) return OPEN_ROUTE;
    return SINKHOLE_ROUTE;
}

/* Closing with no time to linger resets the connection, as a firewall would. */
static void close_sink(Sink *sink, int is_cut) {
    setsockopt(sink->stream, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    close(sink->stream);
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
    for (int reads = 0; reads < MAX_PARTS; reads++) {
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

/* Returns the sink's number, or 0. */
static int64_t open_sink(Address *own) {
    static int64_t opened;
    Sink *sink = make_room();
    for (int tries = 0; tries < 8; tries++) {
        *own = (Address){.v4 = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)}};
        int stream = bound_socket(SOCK_STREAM, own), datagrams = -1;
        if (!listen(stream, 1) && !getsockname(stream, &own->any, &(socklen_t){sizeof own->v4}) &&
            (datagrams = bound_socket(SOCK_DGRAM, own)) >= 0) {
            *sink = (Sink){.number = ++opened, .stream = stream, .datagrams = datagrams};
            return opened;
        }
        close(stream);
    }
    return 0;
}

static size_t read_address(const Tracee *tracee, uint64_t place, socklen_t size, Address *address) {
    memset(address, 0, sizeof *address);
    return place ? read_memory(tracee, place, address, size < sizeof *address ? size : sizeof *address, 0) : 0;
}

/* Returns whether the call's result is wanted. */
int enter_connect(Tracee *tracee) {
    Address address, own;
    size_t size = read_address(tracee, tracee->arguments[2], (socklen_t)tracee->arguments[3], &address);
    int route = route_of(&address);
    tracee->address_size = 0;
    if (route == RESOLVER_ROUTE) asker = tracee->pid;
    if (route == RESOLVER_ROUTE || !route) return address.any.sa_family == AF_UNIX;
    int64_t sink = route == SINKHOLE_ROUTE ? open_sink(&own) : 0;
    report(&(Record){CONNECT_RECORD, tracee->pid, {route, sink}, {{&address, size}}});
    if (!sink) return 0;
    memcpy(tracee->address, address.words, sizeof tracee->address);
    tracee->address_size = address.any.sa_family == AF_INET ? sizeof *address.words : sizeof address.words;
    if (address.any.sa_family == AF_INET6) {
        address.v6 = (struct sockaddr_in6){AF_INET6, own.v4.sin_port, .sin6_addr = mapped(own.v4.sin_addr)};
        own = address;
    }
    write_memory(tracee, tracee->arguments[2], own.words, tracee->address_size);
    return 1;
}

void leave_connect(Tracee *tracee, int64_t result) {
    Address address;
    if (tracee->address_size) {
        write_memory(tracee, tracee->arguments[2], tracee->address, tracee->address_size);
    } else if (!result || result == -EACCES) {
        size_t size = read_address(tracee, tracee->arguments[2], (socklen_t)tracee->arguments[3], &address);
        report(&(Record){CONNECT_RECORD, tracee->pid, {LOCAL_ROUTE}, {{&address, size}}});
    }
}

/* A call that names its address needs no listener: its bytes are read where they lie, and then it fails by itself. */
static void report_datagram(const Tracee *tracee, uint64_t place, socklen_t size, const struct iovec *parts,
                            size_t count) {
    Address address;
    size_t address_size = read_address(tracee, place, size, &address), sent = 0;
    int route = route_of(&address);
    if (route == RESOLVER_ROUTE) asker = tracee->pid;
    if (route != SINKHOLE_ROUTE && route != OPEN_ROUTE) return;
    for (const struct iovec *part = parts; part < parts + count; part++) {
        size_t room = MAX_SENT_BYTES - sent;
        size_t wanted = part->iov_len < room ? part->iov_len : room;
        sent += read_memory(tracee, (uint64_t)part->iov_base, payload + sent, wanted, 0);
    }
    report(&(Record){DATAGRAM_RECORD, tracee->pid, .texts = {{&address, address_size}, {payload, sent}}});
}

void enter_send(Tracee *tracee) {
    const uint64_t *arguments = tracee->arguments;
    struct iovec parts[MAX_PARTS] = {{(void *)arguments[2], arguments[3]}};
    if (tracee->call->number == SYS_sendto)
        return report_datagram(tracee, arguments[5], (socklen_t)arguments[6], parts, 1);
    uint32_t count = tracee->call->number == SYS_sendmmsg ? (uint32_t)arguments[3] : 1;
    for (uint32_t index = 0; index < count && index < MAX_PARTS; index++) {
        struct msghdr message = {0};
        read_memory(tracee, arguments[2] + index * sizeof(struct mmsghdr), &message, sizeof message, 0);
        if (!message.msg_name) continue;
        size_t wanted = (size_t)message.msg_iovlen < MAX_PARTS ? (size_t)message.msg_iovlen : MAX_PARTS;
        size_t got = read_memory(tracee, (uint64_t)message.msg_iov, parts, wanted * sizeof *parts, 0);
        report_datagram(tracee, (uint64_t)message.msg_name, message.msg_namelen, parts, got / sizeof *parts);
    }
}

/* Fills the slots, brings the timeout forward to the next deadline, and returns how many slots it took. */
int poll_sinkhole(struct pollfd *slots, int *timeout_ms) {
    int used = 0;
    slots[used++] = (struct pollfd){.fd = resolver, .events = POLLIN};
    for (const Sink *sink = sinks; sink < sinks + MAX_SINKS; sink++) {
        if (!sink->number) continue;
        slots[used++] = (struct pollfd){.fd = sink->stream, .events = POLLIN};
        slots[used++] = (struct pollfd){.fd = sink->datagrams, .events = POLLIN};
        int64_t left = sink->deadline - now_ms();
        if (sink->deadline && (*timeout_ms < 0 || left < *timeout_ms)) *timeout_ms = left > 0 ? (int)left : 0;
    }
    return used;
}

void serve_sinkhole(const struct pollfd *slots) {
    if (slots++->revents) answer_lookup(resolver, asker);
    for (Sink *sink = sinks; sink < sinks + MAX_SINKS; sink++) {
        if (!sink->number) continue;
        if (slots[0].revents || slots[1].revents) serve_sink(sink);
        else if (sink->deadline && sink->deadline <= now_ms()) close_sink(sink, 0);
        slots += 2;
    }
}

/* Takes what has been sent so far. */
void drain_sinkhole(int ends_all) {
    for (int count = 0; resolver >= 0 && count < MAX_PARTS && answer_lookup(resolver, asker);) count++;
    for (Sink *sink = sinks; sink < sinks + MAX_SINKS; sink++) {
        if (sink->number) serve_sink(sink);
        if (sink->number && ends_all) close_sink(sink, 0);
    }
}
