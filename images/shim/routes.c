/* Tells from an address where a connection is to lead: by the run's openings, and by the routes that names have. */
#include "network.h"

#include <arpa/inet.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OUTSIDE = -1, KEPT_NAMES = 256 };
/* 198.18.0.0/15 is set aside for tests. */
static const uint32_t UNROUTED = 0xc6120000, UNROUTED_MASK = 0x1ffff;

/* An IPv4 address is held as IPv6 maps it. */
typedef struct {
    struct in6_addr host;
    int bits, port;
} Opening;

typedef struct {
    char *pattern;
    int port; /* 0 for any */
    int container, looks_outside;
} Route;

static Opening *openings;
static Route *routes;
static int64_t opening_count, route_count;
static int proxy_port, is_agents_turn;
static char token[64];
static struct {
    uint32_t address;
    char *name;
} looked_up[KEPT_NAMES];

/* Request: a count, and that many openings, each 16 bytes, a prefix and a port. */
void take_openings(Buffer *request) {
    opening_count = take_number(request);
    if (!(openings = calloc((size_t)opening_count + 1, sizeof *openings))) die("out of memory");
    for (Opening *each = openings; each < openings + opening_count; each++) {
        memcpy(&each->host, take_string(request, NULL), sizeof each->host);
        each->bits = (int)take_number(request);
        each->port = (int)take_number(request);
    }
}

/* Request: the proxy's port and token; whether the agent's processes may use it; a count, and that many routes, each
 * a pattern, a port, a container or -1 for the proxy, and whether it looks like an outside host. The first that fits
 * is taken. */
void set_routes(Buffer *request) {
    proxy_port = (int)take_number(request);
    snprintf(token, sizeof token, "%s", take_string(request, NULL));
    is_agents_turn = (int)take_number(request);
    while (route_count) free(routes[--route_count].pattern);
    route_count = take_number(request);
    if (!(routes = realloc(routes, ((size_t)route_count + 1) * sizeof *routes))) die("out of memory");
    for (Route *each = routes; each < routes + route_count; each++) {
        each->pattern = strdup(take_string(request, NULL));
        each->port = (int)take_number(request);
        each->container = (int)take_number(request);
        each->looks_outside = (int)take_number(request);
    }
}

/* A port of 0 fits any route. */
static const Route *route_for(const char *name, int port) {
    for (const Route *each = routes; each < routes + route_count; each++)
        if ((!port || !each->port || each->port == port) && !fnmatch(each->pattern, name, 0)) return each;
    return NULL;
}

/* An outside name gets an address that leads nowhere, by which the connection that follows can be told. */
uint32_t address_for_name(const char *name) {
    static int next;
    const Route *route = route_for(name, 0);
    if (route && !route->looks_outside) return container_address(route->container);
    uint32_t hash = 0x811c9dc5;
    for (const char *each = name; *each; each++) hash = (hash ^ (uint8_t)*each) * 0x01000193;
    uint32_t address = UNROUTED | ((hash ^ hash >> 17) & UNROUTED_MASK);
    if (!route || name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.")]) return address;
    int slot = 0;
    while (slot < KEPT_NAMES && looked_up[slot].address != address) slot++;
    if (slot == KEPT_NAMES) slot = next++ % KEPT_NAMES;
    free(looked_up[slot].name);
    looked_up[slot].name = strdup(name);
    return looked_up[slot].address = address;
}

/* The name that led to it, or else its digits. */
static const char *name_of_host(uint32_t host) {
    static char digits[INET_ADDRSTRLEN];
    for (int slot = 0; slot < KEPT_NAMES; slot++)
        if (looked_up[slot].name && looked_up[slot].address == host) return looked_up[slot].name;
    if (!host || (host & ~UNROUTED_MASK) == UNROUTED) return NULL;
    return inet_ntop(AF_INET, &(struct in_addr){htonl(host)}, digits, sizeof digits);
}

static int is_opened(const Address *address) {
    struct in6_addr host = wide_host(address);
    for (const Opening *each = openings; each < openings + opening_count; each++) {
        int bit = 0;
        while (bit < each->bits && !((host.s6_addr[bit / 8] ^ each->host.s6_addr[bit / 8]) & 0x80 >> bit % 8)) bit++;
        if (bit == each->bits && each->port == ntohs(address->v4.sin_port)) return 1;
    }
    return 0;
}

static int is_local(const Address *address) {
    struct in6_addr host = wide_host(address);
    if (narrow_host(address) >> 24 == 127 || IN6_IS_ADDR_LOOPBACK(&host) || IN6_IS_ADDR_UNSPECIFIED(&host)) return 1;
    /* Only an address of this machine can be bound. Where no interface has one, the kernel may let any pass. */
    Address any_port = *address;
    any_port.v4.sin_port = 0;
    int fd = bound_socket(SOCK_DGRAM, &any_port);
    int is_own = fd >= 0 && !connect(fd, &address->any, sizeof address->v6) && narrow_host(address) >> 24 < 224;
    close(fd);
    return is_own;
}

static int has_route_to(int container) {
    for (const Route *each = routes; each < routes + route_count; each++)
        if (each->container == container) return 1;
    return 0;
}

/* Its route is 0 for an address that is not of the internet. */
Destination destination_of(const Address *address, int is_agents) {
    if (address->any.sa_family != AF_INET && address->any.sa_family != AF_INET6) return (Destination){0};
    if (is_resolver(address)) return (Destination){.route = RESOLVER_ROUTE};
    in_port_t port = address->v4.sin_port;
    Destination found = {.route = LOCAL_ROUTE, .container = container_at(address)};
    if (found.container >= 0 && found.container != own_container) {
        found.route = SERVICE_ROUTE;
        lead_to_container(has_route_to(found.container) ? found.container : -1, port, &found);
        return found;
    }
    if (is_local(address)) {
        if (own_container >= 0) lead_to_own_server(address, &found);
        return found;
    }
    const char *name = name_of_host(narrow_host(address));
    const Route *route = name && port ? route_for(name, ntohs(port)) : NULL;
    if (route && route->container != OUTSIDE) {
        found = (Destination){.route = SERVICE_ROUTE, .container = route->container};
        lead_to_container(route->container, port, &found);
    } else if (is_opened(address)) {
        found.route = OPEN_ROUTE;
    } else if (route && (is_agents_turn || !is_agents)) {
        found = (Destination){HOST_ROUTE, OUTSIDE, 1, address_at(INADDR_LOOPBACK, htons((uint16_t)proxy_port)), ""};
        snprintf(found.greeting, sizeof found.greeting, "%s %s %d\n", token, name, ntohs(port));
    } else {
        found.route = SINKHOLE_ROUTE;
    }
    return found;
}
