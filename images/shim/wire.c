#include "shim.h"

#include <arpa/inet.h>
#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

void die(const char *what) {
    fprintf(stderr, "evalop-shim: %s: %s\n", what, strerror(errno));
    _exit(70);
}

int64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* A timeout of -1 is none. */
void bring_forward(int *timeout_ms, int64_t deadline) {
    int64_t left = deadline - now_ms();
    if (*timeout_ms < 0 || left < *timeout_ms) *timeout_ms = left > 0 ? (int)left : 0;
}

/* Makes room for `size` more bytes and returns where they go. */
char *reserve(Buffer *buffer, size_t size) {
    if (!buffer->data || buffer->capacity - buffer->size < size) {
        buffer->capacity = buffer->size * 2 + size + 4096;
        if (!(buffer->data = realloc(buffer->data, buffer->capacity))) die("out of memory");
    }
    return buffer->data + buffer->size;
}

void append(Buffer *buffer, const void *data, size_t size) {
    if (size) memcpy(reserve(buffer, size), data, size);
    buffer->size += size;
}

void put_number(Buffer *buffer, int64_t number) {
    uint64_t encoded = htobe64((uint64_t)number);
    append(buffer, &encoded, sizeof encoded);
}

void put_string(Buffer *buffer, const void *data, size_t size) {
    put_number(buffer, (int64_t)size);
    append(buffer, data, size);
}

static char *take(Buffer *buffer, size_t size) {
    if (size > buffer->size - buffer->position) {
        errno = EPROTO;
        die("short request");
    }
    buffer->position += size;
    return buffer->data + buffer->position - size;
}

int64_t take_number(Buffer *buffer) {
    uint64_t encoded;
    memcpy(&encoded, take(buffer, sizeof encoded), sizeof encoded);
    return (int64_t)be64toh(encoded);
}

/* Moves the bytes back by one, over their spent length, to end them with a NUL without a copy. */
char *take_string(Buffer *buffer, size_t *size) {
    size_t length = (size_t)take_number(buffer);
    char *text = take(buffer, length) - 1;
    memmove(text, text + 1, length);
    text[length] = '\0';
    if (size) *size = length;
    return text;
}

int write_fully(int fd, const char *data, size_t size) {
    while (size) {
        ssize_t written = write(fd, data, size);
        if (written < 0) return -1;
        data += written;
        size -= (size_t)written;
    }
    return 0;
}

static int read_fully(int fd, char *data, size_t size) {
    while (size) {
        ssize_t got = read(fd, data, size);
        if (got <= 0) return -1;
        data += got;
        size -= (size_t)got;
    }
    return 0;
}

int receive_message(int fd, Buffer *message) {
    uint32_t header;
    if (read_fully(fd, (char *)&header, sizeof header)) return -1;
    size_t size = ntohl(header);
    if (read_fully(fd, reserve(message, size), size)) return -1;
    message->size = size;
    return 0;
}

void send_message(int fd, const Buffer *message) {
    uint32_t header = htonl((uint32_t)message->size);
    if (write_fully(fd, (char *)&header, sizeof header) || write_fully(fd, message->data, message->size)) _exit(0);
}
