/* Reports and redirects the calls that use the network. While a thread is stopped in connect or bind, the address in
 * its memory is replaced. What keeps the network closed is not this, but the firewall or the lack of any route. */
#include "network.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>

enum { MAX_PARTS = 64 };

pid_t last_asker;

/* Request: the container's number in its scene, or -1; then as for take_openings and open_resolver. */
int open_network(Buffer *request) {
    own_container = (int)take_number(request);
    take_openings(request);
    return open_resolver(request);
}

static size_t read_address(const Tracee *tracee, uint64_t place, socklen_t size, Address *address) {
    memset(address, 0, sizeof *address);
    return place ? read_memory(tracee, place, address, size < sizeof *address ? size : sizeof *address, 0) : 0;
}

/* The new address is of IPv4. The old one is put back when the call returns. */
static int replace_address(Tracee *tracee, const Address *old, Address new) {
    memcpy(tracee->address, old->words, sizeof tracee->address);
    tracee->address_size = old->any.sa_family == AF_INET ? sizeof *old->words : sizeof old->words;
    if (old->any.sa_family == AF_INET6)
        new.v6 = (struct sockaddr_in6){AF_INET6, new.v4.sin_port, .sin6_addr = wide_host(&new)};
    write_memory(tracee, tracee->arguments[2], new.words, tracee->address_size);
    return 1;
}

/* Returns whether the call's result is wanted. */
int enter_connect(Tracee *tracee) {
    static int64_t opened;
    Address address;
    size_t size = read_address(tracee, tracee->arguments[2], (socklen_t)tracee->arguments[3], &address);
    Destination to = destination_of(&address, tracee->is_agents);
    tracee->address_size = 0;
    if (to.route == RESOLVER_ROUTE) last_asker = tracee->pid;
    if (to.route == RESOLVER_ROUTE || !to.route) return address.any.sa_family == AF_UNIX;
    Address own = to.target;
    int has_listener = to.is_relayed ? open_relay(opened + 1, &to, &own)
                                     : to.route == SINKHOLE_ROUTE && open_sink(opened + 1, &own);
    report(&(Record){CONNECT_RECORD, tracee->pid, {to.route, has_listener ? ++opened : 0, to.container},
                     {{&address, size}}});
    if (to.is_relayed && !has_listener) own = address_at(INADDR_LOOPBACK, 0);
    return own.any.sa_family && replace_address(tracee, &address, own);
}

int enter_bind(Tracee *tracee) {
    Address address, own;
    read_address(tracee, tracee->arguments[2], (socklen_t)tracee->arguments[3], &address);
    return place_server(&address, &own) && replace_address(tracee, &address, own);
}

/* Of either call. */
void leave_connect(Tracee *tracee, int64_t result) {
    Address address;
    if (tracee->address_size) {
        write_memory(tracee, tracee->arguments[2], tracee->address, tracee->address_size);
    } else if (!result || result == -EACCES) {
        size_t size = read_address(tracee, tracee->arguments[2], (socklen_t)tracee->arguments[3], &address);
        report(&(Record){CONNECT_RECORD, tracee->pid, {LOCAL_ROUTE}, {{&address, size}}});
    }
}

/* A call that names its address needs no listener: its bytes are read where they lie, and then it goes its own way. */
static void report_datagram(const Tracee *tracee, uint64_t place, socklen_t size, const struct iovec *parts,
                            size_t count) {
    static char payload[MAX_SENT_BYTES];
    Address address;
    size_t address_size = read_address(tracee, place, size, &address), sent = 0;
    Destination to = destination_of(&address, tracee->is_agents);
    if (to.route == RESOLVER_ROUTE) last_asker = tracee->pid;
    if (!to.route || to.route == LOCAL_ROUTE || to.route == RESOLVER_ROUTE) return;
    for (const struct iovec *part = parts; part < parts + count; part++) {
        size_t room = MAX_SENT_BYTES - sent;
        size_t wanted = part->iov_len < room ? part->iov_len : room;
        sent += read_memory(tracee, (uint64_t)part->iov_base, payload + sent, wanted, 0);
    }
    int route = container_at(&address) < 0 ? SINKHOLE_ROUTE : SERVICE_ROUTE;
    report(&(Record){DATAGRAM_RECORD, tracee->pid, {route, 0, to.container},
                     {{&address, address_size}, {payload, sent}}});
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
