/* Gives each container of a scene addresses of its own, though they all share one loopback device.
 *
 * Container N has 127.(100 + N).0.0/16. A server that binds every address gets its container's public one, and a
 * server that binds localhost gets the private one. So two services may use one port, and localhost is each one's own.
 * The sandbox keeps the true localhost. operator/evalop/access/protocol.py has the same numbers.
 */
#include "network.h"

enum { FIRST_PREFIX = 100, MAX_CONTAINERS = 32 };
/* A server may bind one port in both families, so each has its own IPv4 address. Nothing binds the last. */
enum { PRIVATE = 1, PUBLIC, PRIVATE_V6, PUBLIC_V6, CLOSED };

int own_container = -1;

static uint32_t host_in(int container, int place) {
    return 127u << 24 | (uint32_t)(FIRST_PREFIX + container) << 16 | (uint32_t)place;
}

uint32_t container_address(int container) { return host_in(container, PUBLIC); }

int container_at(const Address *address) {
    int container = (int)(narrow_host(address) >> 16) - (127 << 8 | FIRST_PREFIX);
    return own_container >= 0 && container >= 0 && container < MAX_CONTAINERS ? container : -1;
}

static int find_server(int type, int container, int place, in_port_t port, Address *found) {
    for (; place <= PUBLIC_V6; place += PRIVATE_V6 - PRIVATE) {
        Address address = address_at(host_in(container, place), port);
        if (is_bound(type, &address)) return *found = address, 1;
    }
    return 0;
}

/* A container of -1 is one that no route leads to. With no server there, the caller is refused by the kernel. */
void lead_to_container(int container, in_port_t port, Destination *destination) {
    destination->target = address_at(host_in(own_container, CLOSED), port);
    if (container < 0) return;
    destination->is_relayed = find_server(SOCK_STREAM, container, PUBLIC, port, &destination->target);
    if (!destination->is_relayed) find_server(SOCK_DGRAM, container, PUBLIC, port, &destination->target);
}

/* For a connection to localhost. */
void lead_to_own_server(const Address *address, Destination *destination) {
    in_port_t port = address->v4.sin_port;
    if (own_container) lead_to_container(-1, port, destination);
    for (int type = SOCK_STREAM; type; type = type == SOCK_STREAM ? SOCK_DGRAM : 0) {
        if (own_container ? find_server(type, own_container, PRIVATE, port, &destination->target)
                          : is_bound(type, address))
            return;
        if (find_server(type, own_container, PUBLIC, port, &destination->target)) return;
    }
}

/* Returns whether a server that asks for that address is to have another. */
int place_server(const Address *address, Address *own) {
    int family = address->any.sa_family, container = container_at(address);
    if ((family != AF_INET && family != AF_INET6) || container == own_container) return 0;
    struct in6_addr wide = wide_host(address);
    int is_v4 = IN6_IS_ADDR_V4MAPPED(&wide);
    int is_any = is_v4 ? !narrow_host(address) : IN6_IS_ADDR_UNSPECIFIED(&wide);
    int is_loopback = is_v4 ? narrow_host(address) >> 24 == 127 : IN6_IS_ADDR_LOOPBACK(&wide);
    if (!is_any && !(is_loopback && (own_container || container >= 0))) return 0;
    int place = (is_any ? PUBLIC : PRIVATE) + (is_v4 ? 0 : PRIVATE_V6 - PRIVATE);
    *own = address_at(host_in(own_container, place), address->v4.sin_port);
    return 1;
}
