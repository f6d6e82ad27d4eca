/* Answers DNS queries by itself. No query leaves the container. */
#include "network.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <string.h>
#include <unistd.h>

enum { HEADER = 12, TYPE_A = 1, TYPE_AAAA = 28, NO_SUCH_NAME = 3 };

int resolver = -1;
static Address own_address;

/* Request: an address and a port. */
int open_resolver(Buffer *request) {
    own_address.v4 = (struct sockaddr_in){.sin_family = AF_INET};
    inet_pton(AF_INET, take_string(request, NULL), &own_address.v4.sin_addr);
    own_address.v4.sin_port = htons((uint16_t)take_number(request));
    /* A case's own DNS server may then listen on every address. */
    resolver = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    setsockopt(resolver, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    return bind(resolver, &own_address.any, sizeof own_address.v4);
}

int is_resolver(const Address *address) {
    return narrow_host(address) == narrow_host(&own_address) && address->v4.sin_port == own_address.v4.sin_port;
}

/* 0 for a name that is not this container's. */
static uint32_t own_host(const char *name) {
    char host[MAX_NAME + 1] = "";
    gethostname(host, MAX_NAME);
    if (!strcmp(strrchr(name, '.') ? strrchr(name, '.') + 1 : name, "localhost")) return INADDR_LOOPBACK;
    return strcmp(name, host) ? 0 : own_container > 0 ? container_address(own_container) : INADDR_LOOPBACK;
}

/* In a DNS message, each label follows its length. */
static void write_dotted(const uint8_t *labels, size_t size, char *name) {
    for (size_t index = 1, next = labels[0] + 1u; index < size; index++) {
        *name++ = index == next ? '.' : labels[index] ? (char)tolower(labels[index]) : '?';
        if (index == next) next += labels[index] + 1u;
    }
    *name = '\0';
}

/* Returns whether there was a query. */
int answer_lookup(pid_t asker) {
    uint8_t message[512], *labels = message + HEADER;
    struct sockaddr_in peer;
    socklen_t peer_size = sizeof peer;
    ssize_t got = recvfrom(resolver, message, sizeof message, 0, (struct sockaddr *)&peer, &peer_size);
    if (got < 0) return 0;
    size_t size = 0;
    while (HEADER + size < (size_t)got && labels[size]) size += labels[size] + 1u;
    /* The name's last 0, its type and its class. */
    size_t end = HEADER + size + 5;
    if (size > MAX_NAME || end > (size_t)got) return 1;
    char name[MAX_NAME + 1];
    write_dotted(labels, size, name);
    int type = labels[size + 1] << 8 | labels[size + 2];
    uint32_t address = own_host(name);
    if (!address) report(&(Record){LOOKUP_RECORD, asker, {address = address_for_name(name)}, {{labels, size}}});

    const uint8_t flags_and_counts[] = {0x81, type == TYPE_A || type == TYPE_AAAA ? 0x80 : 0x80 | NO_SUCH_NAME,
                                        0, 1, 0, type == TYPE_A, 0, 0, 0, 0};
    const uint8_t answer[] = {0xc0, HEADER, 0, TYPE_A, 0, 1, 0, 0, 0, 60, 0, 4,
                              (uint8_t)(address >> 24), (uint8_t)(address >> 16), (uint8_t)(address >> 8),
                              (uint8_t)address};
    memcpy(message + 2, flags_and_counts, sizeof flags_and_counts);
    memcpy(message + end, answer, sizeof answer);
    sendto(resolver, message, end + (type == TYPE_A ? sizeof answer : 0), 0, (struct sockaddr *)&peer, peer_size);
    return 1;
}
