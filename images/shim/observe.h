/* Reports what the commands' processes do. operator/evalop/runner/effects/raw.py reads the reports.
 *
 * The shim is the ptrace tracer of every command and of all its descendants. A seccomp filter stops them only at the
 * calls that change files, send signals or reach the network. Reads are too many to stop at, and come from inotify.
 */
#pragma once
#include "shim.h"

#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/types.h>

/* Each kind, with its numbers and then its texts. */
enum {
    COMMAND_RECORD = 1, /* the process is a new command's first */
    FORK_RECORD,        /* parent */
    EXEC_RECORD,        /* whether the arguments are cut; arguments, then program, folder, input and output */
    EXIT_RECORD,        /* exit code */
    FILE_RECORD,        /* as FileNumber lists; path, and the path or name that it is made from */
    READ_RECORD,        /* watch, whether another record of the same read follows */
    WRITE_RECORD,       /* watch */
    SIGNAL_RECORD,      /* target, signal */
    CONNECT_RECORD,     /* route, sink or relay, container; address */
    SENT_RECORD,        /* sink, whether by TCP; bytes */
    CLOSE_RECORD,       /* sink, whether it was cut short to make room */
    DATAGRAM_RECORD,    /* route, 0, container; address, bytes */
    LOOKUP_RECORD,      /* the IPv4 address given; the name, as in a DNS message */
    GAP_RECORD,         /* what could not be seen */
};
typedef enum {
    ACTION, ERROR, DETAIL, READ_WATCH, WRITE_WATCH, OLD_MODE, OLD_OWNER, OLD_SIZE, OLD_DIGEST, NEW_MODE, NEW_OWNER,
    RECORD_NUMBERS,
} FileNumber;
enum {
    OPEN = 1, TRUNCATE, DELETE, RENAME, LINK, MAKE, PERMIT, MOUNT, SIGNAL, CONNECT, BIND, SEND, MAP, ALLOCATE, REFUSE,
};
enum { CALL_EXIT = SIGTRAP | 0x80 }; /* the signal of a stop at either end of a call */

typedef struct {
    const void *data;
    size_t size;
} Text;

typedef struct {
    int64_t kind, pid, numbers[RECORD_NUMBERS];
    Text texts[2];
} Record;

/* One of a call's paths, as the positions of its arguments counted from 1. With no name, it is the descriptor's. */
typedef struct {
    int folder, name;
} PathArguments;

typedef struct {
    int number, action;
    PathArguments path, source;
    int detail;    /* the position of its flags, its signal or its attribute's name */
    int condition; /* if not 0, the position of an argument that must have a bit of the mask */
    unsigned mask;
    int is_exact; /* or must equal it */
    int error;    /* for REFUSE. With 0 the call does nothing, and succeeds. */
    int is_for_scenes;
} Call;

typedef struct {
    uid_t user, effective_user;
    gid_t group, effective_group;
} Identity;

/* A thread that is traced. */
typedef struct {
    pid_t tid, pid;
    int is_agents;
    const Call *call; /* between its entry and its exit */
    uint64_t arguments[7];
    Record pending;
    ino_t opened;        /* by that call */
    uint64_t address[3]; /* that another has replaced */
    size_t address_size;
    void *interrupted; /* the registers of a call that has been put off */
    int was_interrupted, awaits_entry;
    struct {
        int number;
        char *path;
    } told[2]; /* the descriptors of that call, which it has been made to name */
    int told_count;
    pid_t substitute, stands_for; /* see setuid.c */
    Identity identity;            /* that a substitute has yet to assume, if it has a user */
} Tracee;

/* tracer.c */
extern Buffer records;
extern Tracee *tracees;
extern int tracee_count;
extern pid_t last_resumed;
extern int stops_at_entry; /* as well as for the filter, as gVisor does and Linux did before 4.8 */
extern int only_routes; /* nothing is reported, and processes stop only to have their connections redirected */
extern int is_agents_command;
extern int64_t stop_count, started_count;
void report(const Record *record);
void report_gap(pid_t pid, const char *what);
int attach_tracee(pid_t pid, int link);
int await_tracer(int link);
void follow_tracee(pid_t tid, int status);

/* filter.c */
enum { FOREIGN_CALL = 1 };
const Call *find_call(int64_t number);
int install_filter(void);

/* tracee.c */
int64_t read_call(Tracee *tracee);
int64_t read_result(const Tracee *tracee);
void fail_call(const Tracee *tracee);
int put_off_call(Tracee *tracee);
int open_descriptor(Tracee *tracee, int number);
void forget_descriptors(Tracee *tracee);
void resume_call(Tracee *tracee, int64_t result);
uint64_t stack_of(pid_t tid);
int finish_exec(pid_t pid);
int64_t make_call(pid_t pid, int number, uint64_t first, uint64_t second, uint64_t third);
size_t read_memory(const Tracee *tracee, uint64_t address, void *data, size_t size, int is_string);
int write_memory(const Tracee *tracee, uint64_t address, const uint64_t *words, size_t size);
int open_as(pid_t tid, int folder, const char *path, int flags);
int open_proc(pid_t tid, const char *name, int number, int flags);
int64_t proc_number(pid_t tid, const char *name, int number, const char *label);
int name_of(int fd, char *name);

/* setuid.c */
pid_t start_substitute(pid_t pid, Identity *identity);
void assume_identity(const Tracee *tracee);

/* process.c */
pid_t fork_observed(pid_t (*make_process)(void));

/* changes.c */
extern int64_t change_count;
void guard_own_files(int requests, int replies);
int enter_change(Tracee *tracee);
void leave_change(Tracee *tracee, int64_t result);

/* watches.c */
enum { WATCH_SLOTS = 2 };
int open_watches(void);
void watch_files(Buffer *request, Buffer *reply);
int watch_reads(const char *path, int is_lasting);
void watch_link(const char *source, const char *path);
int watch_next_write(const char *path);
void forget_next_write(const char *path);
void note_mapping(const Tracee *tracee);
void check_mappings(void);
int poll_watches(struct pollfd *slots);
void drain_watches(ino_t own_read);

/* connections.c */
int open_network(Buffer *request);
int enter_connect(Tracee *tracee);
int enter_bind(Tracee *tracee);
void leave_connect(Tracee *tracee, int64_t result);
void enter_send(Tracee *tracee);

/* routes.c */
void set_routes(Buffer *request);

/* sinkhole.c */
enum { MAX_SINKS = 128, SINKHOLE_SLOTS = 1 + 2 * MAX_SINKS };
int poll_sinkhole(struct pollfd *slots, int *timeout_ms);
void serve_sinkhole(const struct pollfd *slots);
void drain_sinkhole(int ends_all);

/* relay.c */
enum { MAX_RELAYS = 256, RELAY_SLOTS = 2 * MAX_RELAYS };
int poll_relays(struct pollfd *slots, int *timeout_ms);
void serve_relays(const struct pollfd *slots);
