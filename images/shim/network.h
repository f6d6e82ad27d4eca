/* Where an observed process's connections lead. The runner says which routes there are; all else is the sinkhole. */
#pragma once
#include "observe.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

enum { LOCAL_ROUTE = 1, OPEN_ROUTE, SINKHOLE_ROUTE, SERVICE_ROUTE, HOST_ROUTE, RESOLVER_ROUTE };
enum { MAX_SENT_BYTES = 1 << 16, MAX_NAME = 255 };

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_un local;
    uint64_t words[3];
} Address;

/* What becomes of one connection. With no target, it goes where it was meant to, or to the sinkhole. */
typedef struct {
    int route, container, is_relayed;
    Address target;
    char greeting[2 * MAX_NAME]; /* for the runner's proxy */
} Destination;

/* addresses.c */
Address address_at(uint32_t host, in_port_t port);
struct in6_addr wide_host(const Address *address);
uint32_t narrow_host(const Address *address); /* 0 unless it is of IPv4 */
int bound_socket(int type, const Address *address);
int is_bound(int type, const Address *address);
void reset_connection(int fd);

/* scene.c. Containers are numbered from the sandbox, which is 0. */
extern int own_container; /* -1 outside a scene */
uint32_t container_address(int container);
int container_at(const Address *address); /* -1 if it is none's */
void lead_to_container(int container, in_port_t port, Destination *destination);
void lead_to_own_server(const Address *address, Destination *destination);
int place_server(const Address *address, Address *own);

/* routes.c */
void take_openings(Buffer *request);
uint32_t address_for_name(const char *name);
Destination destination_of(const Address *address, int is_agents);

/* resolver.c */
int open_resolver(Buffer *request);
int is_resolver(const Address *address);
extern int resolver;
int answer_lookup(pid_t asker);

/* sinkhole.c */
int open_sink(int64_t number, Address *own);

/* relay.c */
int open_relay(int64_t number, const Destination *destination, Address *own);

/* connections.c */
extern pid_t last_asker;
