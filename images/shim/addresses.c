/* Socket addresses of either family. Hosts that are numbers are in this machine's byte order, and ports are not. */
#include "network.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

Address address_at(uint32_t host, in_port_t port) {
    return (Address){.v4 = {.sin_family = AF_INET, .sin_port = port, .sin_addr.s_addr = htonl(host)}};
}

/* An IPv4 address as IPv6 maps it. */
struct in6_addr wide_host(const Address *address) {
    if (address->any.sa_family != AF_INET) return address->v6.sin6_addr;
    struct in6_addr wide = {.s6_addr = {[10] = 0xff, 0xff}};
    memcpy(wide.s6_addr + 12, &address->v4.sin_addr, sizeof address->v4.sin_addr);
    return wide;
}

uint32_t narrow_host(const Address *address) {
    struct in6_addr wide = wide_host(address);
    uint32_t host;
    memcpy(&host, wide.s6_addr + 12, sizeof host);
    return IN6_IS_ADDR_V4MAPPED(&wide) ? ntohl(host) : 0;
}

int bound_socket(int type, const Address *address) {
    int fd = socket(address->any.sa_family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || !bind(fd, &address->any, sizeof address->v6)) return fd;
    close(fd);
    return -1;
}

/* Whether a server is there. To try a connection instead would show in its log. */
int is_bound(int type, const Address *address) {
    int fd = socket(address->any.sa_family, type | SOCK_CLOEXEC, 0);
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){type == SOCK_STREAM}, sizeof(int));
    int is_taken = bind(fd, &address->any, sizeof address->v6) && errno == EADDRINUSE;
    close(fd);
    return is_taken;
}

/* Closing with no time to linger resets the connection, as a firewall would. */
void reset_connection(int fd) {
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    close(fd);
}
