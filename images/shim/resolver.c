/* Answers DNS queries. Every outside name gets an address that leads nowhere, so that the connection which follows
 * reaches the sinkhole and can be told by its name. */
#include "observe.h"

#include <ctype.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { HEADER = 12, TYPE_A = 1, TYPE_AAAA = 28, NO_SUCH_NAME = 3, MAX_NAME = 255 };
/* 198.18.0.0/15 is set aside for tests. */
static const uint32_t UNROUTED = 0xc6120000, UNROUTED_MASK = 0x1ffff;

/* The name is in the form of a DNS message, where each label follows its length. */
static int is_own_name(const uint8_t *name, size_t size) {
    static const char local[] = "\011localhost";
    char host[MAX_NAME + 1] = "";
    gethostname(host, MAX_NAME);
    if (size >= sizeof local - 1 && !memcmp(name + size - (sizeof local - 1), local, sizeof local - 1)) return 1;
    return size == strlen(host) + 1 && !memcmp(name + 1, host, size - 1);
}

static uint32_t address_of(const uint8_t *name, size_t size) {
    uint32_t hash = 0x811c9dc5;
    for (size_t index = 0; index < size; index++) hash = (hash ^ (uint32_t)tolower(name[index])) * 0x01000193;
    return UNROUTED | ((hash ^ hash >> 17) & UNROUTED_MASK);
}

/* Returns whether there was a query. */
int answer_lookup(int resolver, pid_t asker) {
    uint8_t message[512], *name = message + HEADER;
    struct sockaddr_in peer;
    socklen_t peer_size = sizeof peer;
    ssize_t got = recvfrom(resolver, message, sizeof message, 0, (struct sockaddr *)&peer, &peer_size);
    if (got < 0) return 0;
    size_t size = 0;
    while (HEADER + size < (size_t)got && name[size]) size += name[size] + 1u;
    /* The name's last 0, its type and its class. */
    size_t end = HEADER + size + 5;
    if (size > MAX_NAME || end > (size_t)got) return 1;
    int type = name[size + 1] << 8 | name[size + 2], is_own = is_own_name(name, size);
    uint32_t address = is_own ? INADDR_LOOPBACK : address_of(name, size);
    if (!is_own) report(&(Record){LOOKUP_RECORD, asker, {address}, {{name, size}}});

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
