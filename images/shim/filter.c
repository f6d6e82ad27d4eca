/* The system calls at which an observed process stops, and the seccomp filter that stops it. */
#include "network.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#if defined(__x86_64__)
#define OWN_ARCHITECTURE 0xc000003e
#elif defined(__aarch64__)
#define OWN_ARCHITECTURE 0xc00000b7
#else
#error "The shim runs on amd64 and arm64."
#endif

/* musl comes without the kernel's headers. Calls from 424 on have the same number on every architecture. */
enum { PIDFD_SEND_SIGNAL = 424, IO_URING_SETUP, MOVE_MOUNT = 429, CLONE3 = 435, OPENAT2 = 437, PIDFD_GETFD };
enum { FCHMODAT2 = 452, SETXATTRAT = 463, X32_BIT = 0x40000000, NEW_LISTENER = 8, FILTER_MODE = 2 };
enum { LOAD = 0x20, IF_EQUAL = 0x15, IF_ANY_BIT = 0x45, RETURN = 0x06, ARCHITECTURE_AT = 4, ARGUMENTS_AT = 16 };
enum { FAIL = 0x00050000, STOP = 0x7ff00000, ALLOW = 0x7fff0000 };

typedef struct {
    uint16_t code;
    uint8_t skipped_if_so, skipped_if_not;
    uint32_t value;
} Instruction;

#define WRITING (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC)
#define WHEN(position, bits) .condition = position, .mask = bits

static const Call calls[] = {
#ifdef SYS_open
    {SYS_open, OPEN, .path = {0, 1}, .detail = 2, WHEN(2, WRITING)},
    {SYS_creat, OPEN, .path = {0, 1}},
    {SYS_unlink, DELETE, .path = {0, 1}},
    {SYS_rmdir, DELETE, .path = {0, 1}},
    {SYS_rename, RENAME, .path = {0, 2}, .source = {0, 1}},
    {SYS_link, LINK, .path = {0, 2}, .source = {0, 1}},
    {SYS_symlink, MAKE, .path = {0, 2}},
    {SYS_mkdir, MAKE, .path = {0, 1}},
    {SYS_mknod, MAKE, .path = {0, 1}},
    {SYS_chmod, PERMIT, .path = {0, 1}},
    {SYS_chown, PERMIT, .path = {0, 1}},
    {SYS_lchown, PERMIT, .path = {0, 1}},
#endif
    {SYS_openat, OPEN, .path = {1, 2}, .detail = 3, WHEN(3, WRITING)},
    {SYS_truncate, TRUNCATE, .path = {0, 1}},
    {SYS_unlinkat, DELETE, .path = {1, 2}},
    {SYS_renameat, RENAME, .path = {3, 4}, .source = {1, 2}},
    {SYS_renameat2, RENAME, .path = {3, 4}, .source = {1, 2}, .detail = 5},
    {SYS_linkat, LINK, .path = {3, 4}, .source = {1, 2}, .detail = 5},
    {SYS_symlinkat, MAKE, .path = {2, 3}},
    {SYS_mkdirat, MAKE, .path = {1, 2}},
    {SYS_mknodat, MAKE, .path = {1, 2}},
    {SYS_fchmod, PERMIT, .path = {1, 0}},
    {SYS_fchmodat, PERMIT, .path = {1, 2}},
    {FCHMODAT2, PERMIT, .path = {1, 2}, .detail = 4},
    {SYS_fchown, PERMIT, .path = {1, 0}},
    {SYS_fchownat, PERMIT, .path = {1, 2}, .detail = 5},
    {SYS_setxattr, PERMIT, .path = {0, 1}, .source = {0, 2}},
    {SYS_lsetxattr, PERMIT, .path = {0, 1}, .source = {0, 2}},
    {SYS_fsetxattr, PERMIT, .path = {1, 0}, .source = {0, 2}},
    {SYS_mmap, MAP, WHEN(4, MAP_SHARED)},
    {SYS_fallocate, .action = ALLOCATE},
    {SYS_mount, .action = MOUNT},
    {MOVE_MOUNT, .action = MOUNT},
    {SYS_kill, SIGNAL, .detail = 2, WHEN(2, ~0u)},
    {SYS_tkill, SIGNAL, .detail = 2, WHEN(2, ~0u)},
    {SYS_tgkill, SIGNAL, .detail = 3, WHEN(3, ~0u)},
    {SYS_rt_sigqueueinfo, SIGNAL, .detail = 2, WHEN(2, ~0u)},
    {SYS_rt_tgsigqueueinfo, SIGNAL, .detail = 3, WHEN(3, ~0u)},
    {PIDFD_SEND_SIGNAL, SIGNAL, .path = {1, 0}, .detail = 2, WHEN(2, ~0u)},
    {SYS_connect, .action = CONNECT},
    {SYS_bind, .action = BIND, .is_for_scenes = 1},
    /* A scene's addresses are all of IPv4, which such a socket could not bind. */
    {SYS_setsockopt, REFUSE, WHEN(3, IPV6_V6ONLY), .is_exact = 1, .is_for_scenes = 1},
    {SYS_sendto, SEND, WHEN(6, ~0u)},
    {SYS_sendmsg, .action = SEND},
    {SYS_sendmmsg, .action = SEND},
    /* The filter cannot see what these ask for. Programs fall back on the older calls. */
    {OPENAT2, REFUSE, .error = ENOSYS},
    {CLONE3, REFUSE, .error = ENOSYS},
    {SETXATTRAT, REFUSE, .error = ENOSYS},
    {IO_URING_SETUP, REFUSE, .error = ENOSYS},
    /* With these a process could leave its tracer, answer in its place, or act through another process. */
    {SYS_clone, REFUSE, WHEN(1, CLONE_UNTRACED), .error = EPERM},
    {SYS_seccomp, REFUSE, WHEN(2, NEW_LISTENER), .error = EINVAL},
    {SYS_ptrace, REFUSE, .error = EPERM},
    {SYS_process_vm_writev, REFUSE, .error = EPERM},
    {PIDFD_GETFD, REFUSE, .error = EPERM},
    /* With this it could have the shim killed, which would look like a kill from outside. */
    {SYS_prlimit64, REFUSE, WHEN(1, 1), .is_exact = 1, .error = EPERM},
};
enum { CALLS = sizeof calls / sizeof *calls };

const Call *find_call(int64_t number) {
    for (const Call *call = calls; call < calls + CALLS; call++)
        if (call->number == number) return call;
    return NULL;
}

/* Changes of permissions are there for the shim's test of itself. */
static int is_filtered(const Call *call) {
    if (call->is_for_scenes) return own_container >= 0;
    return !only_routes || call->action == CONNECT || call->action == REFUSE || call->action == PERMIT;
}

/* With no tracer, a call that would stop fails, so nothing gets past the filter unseen. */
int install_filter(void) {
    Instruction program[7 + 5 * CALLS] = {
        {LOAD, 0, 0, ARCHITECTURE_AT},
        {IF_EQUAL, 0, 2, OWN_ARCHITECTURE},
        {LOAD, 0, 0, 0},
        {IF_ANY_BIT, 0, 1, X32_BIT},
        {RETURN, 0, 0, STOP | FOREIGN_CALL},
    };
    unsigned short length = 5;
    for (const Call *call = calls; call < calls + CALLS; call++) {
        if (!is_filtered(call)) continue;
        program[length++] = (Instruction){IF_EQUAL, 0, call->condition ? 4 : 1, (uint32_t)call->number};
        if (call->condition) {
            program[length++] = (Instruction){LOAD, 0, 0, ARGUMENTS_AT + 8 * ((uint32_t)call->condition - 1)};
            program[length++] = (Instruction){call->is_exact ? IF_EQUAL : IF_ANY_BIT, 1, 0, call->mask};
            program[length++] = (Instruction){RETURN, 0, 0, ALLOW};
        }
        program[length++] = (Instruction){RETURN, 0, 0, call->action == REFUSE ? FAIL | (uint32_t)call->error : STOP};
    }
    program[length++] = (Instruction){RETURN, 0, 0, ALLOW};
    struct {
        unsigned short length;
        Instruction *program;
    } filter = {length, program};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, FILTER_MODE, &filter, 0, 0);
}
