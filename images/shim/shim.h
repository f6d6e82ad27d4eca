/* The sandbox's PID 1. It does what the runner asks over one connection, and decides nothing.
 *
 * A message is a 32-bit length and that many bytes. Inside it, a number is 64 bits, and a string is a number
 * followed by that many bytes; all are big-endian. A request starts with an operation's number and has exactly
 * one reply. operator/evalop/runner/shim.py is the other side.
 */
#pragma once
#define _GNU_SOURCE
#include <stddef.h>
#include <stdint.h>

enum { PROTOCOL_VERSION = 2 };
enum {
    OP_START = 1, OP_AWAIT, OP_WRITE, OP_MAKE_FOLDER, OP_MAKE_LINK, OP_READ, OP_LIST, OP_RESOLVE,
    OP_OBSERVE, OP_WATCH, OP_COLLECT,
};

typedef struct {
    char *data;
    size_t size, capacity, position;
} Buffer;

/* wire.c */
_Noreturn void die(const char *what);
int64_t now_ms(void);
char *reserve(Buffer *buffer, size_t size);
void append(Buffer *buffer, const void *data, size_t size);
void put_number(Buffer *buffer, int64_t number);
void put_string(Buffer *buffer, const void *data, size_t size);
int64_t take_number(Buffer *buffer);
char *take_string(Buffer *buffer, size_t *size);
int write_fully(int fd, const char *data, size_t size);
int receive_message(int fd, Buffer *message);
void send_message(int fd, const Buffer *message);

/* process.c */
void watch_children(int requests, int replies, int obeys_engine);
void wait_for_request(void);
void start_command(Buffer *request, Buffer *reply);
void await_command(Buffer *request, Buffer *reply);
void observe_commands(Buffer *request, Buffer *reply);
void collect_records(Buffer *request, Buffer *reply);

/* load.c */
int64_t oom_kills(void);
int64_t cpu_microseconds(void);
char state_of(int tid);
int is_any_runnable(void);

/* files.c */
void write_file(Buffer *request, Buffer *reply);
void make_folder(Buffer *request, Buffer *reply);
void make_link(Buffer *request, Buffer *reply);
void resolve_path(Buffer *request, Buffer *reply);
int read_content(const char *path, size_t limit, Buffer *content);
void read_file(Buffer *request, Buffer *reply);
void list_tree(Buffer *request, Buffer *reply);

/* Programs of their own, which a local run starts beside PID 1. */
int run_tunnel(void);                    /* tunnel.c */
int print_bytes_written(int64_t since); /* usage.c */
