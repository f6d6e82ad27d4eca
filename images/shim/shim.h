/* The sandbox's PID 1. It does what the runner asks over one connection, and decides nothing.
 *
 * A message is a 32-bit length and that many bytes. Inside it, a number is 64 bits, and a string is a number
 * followed by that many bytes; all are big-endian. A request starts with an operation's number and has exactly
 * one reply. A message of one byte is no reply, but a notice, which memory.c describes.
 * operator/evalop/runner/shim.py is the other side.
 */
#pragma once
#define _GNU_SOURCE
#include <dirent.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>
#include <time.h>

enum { PROTOCOL_VERSION = 5 };
enum {
    OP_START = 1, OP_AWAIT, OP_WRITE, OP_MAKE_FOLDER, OP_MAKE_LINK, OP_READ, OP_LIST, OP_RESOLVE,
    OP_OBSERVE, OP_WATCH, OP_COLLECT, OP_LIMIT, OP_COUNT_KILLS, OP_ROUTE, OP_DETACH, OP_READ_LOG,
};

typedef struct {
    char *data;
    size_t size, capacity, position;
} Buffer;

/* wire.c */
_Noreturn void die(const char *what);
int64_t now_ms(void);
void bring_forward(int *timeout_ms, int64_t deadline);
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
int is_idle(void);
void wait_for_request(void);
void start_command(Buffer *request, Buffer *reply);
void await_command(Buffer *request, Buffer *reply);
void detach_command(void);
void read_log(Buffer *reply);
void observe_commands(Buffer *request, Buffer *reply);
void collect_records(Buffer *request, Buffer *reply);

/* load.c */
int64_t number_after(const char *path, const char *label); /* -1 if there is none */
int is_gvisor(void);
int64_t cpu_microseconds(void);
char state_of(int tid);
int is_any_runnable(void);

/* memory.c. Here and below, a function that gives ms says how soon to call it again, or -1. */
void find_memory_limit(int replies);
void count_oom_kills(int64_t *own, int64_t *machines);
int may_die_whole(void); /* soon, as under Kubernetes with cgroup v2 */
int watch_memory(void); /* ms */
void tell_memory_risk(int is_idle);

/* limits.c */
extern int disk_overruns, process_overruns;
int next_process(DIR *processes); /* in /proc, but for the shim. After the last it closes that, and gives 0. */
void set_limits(Buffer *request);
void put_kills(Buffer *reply);
int check_limits(void); /* ms */
void check_disk_now(int64_t bytes_to_come);

/* disk.c */
void limit_disk(int64_t bytes);
int is_measuring_disk(void);
int is_past_disk_limit(int must_know);
int exceeds_disk_limit(int64_t bytes);
void allow_what_is_on_disk(void); /* so that a case's checks can still run */

/* files.c */
void write_file(Buffer *request, Buffer *reply);
void make_folder(Buffer *request, Buffer *reply);
void make_link(Buffer *request, Buffer *reply);
void resolve_path(Buffer *request, Buffer *reply);
int read_content(const char *path, size_t limit, Buffer *content);
void read_file(Buffer *request, Buffer *reply);

/* listing.c */
void list_tree(Buffer *request, Buffer *reply);

/* unchanged.c */
typedef struct {
    ino_t inode;
    int64_t changed_at;
    const char *path;
    size_t start, end; /* of what it holds, in the first listing of everything */
} ImageFolder;
int64_t nanoseconds(struct timespec at);
void note_start_time(void);
void find_own_layer(void);
int is_from_image(const struct stat *entry);
void remember_folder(const struct stat *folder, const char *path, size_t start, size_t end);
void sort_folders(void); /* before any is looked for */
const ImageFolder *find_unchanged(const struct stat *folder);

/* tunnel.c: a program of its own, which a local run starts in the sandbox's network. */
int run_tunnel(void);
