/* Tells the sandbox's own lack of memory from its machine's, under cgroup v2 or v1. The kernel's killer serves both. */
#include "shim.h"

enum { SAMPLE_MS = 10, LEAST_TELLING_LIMIT = 256 << 20 };
/* What the sandbox's own use of memory could do to it before the runner hears more. */
typedef enum { UNTOLD, NOTHING, KILL_A_PROCESS, KILL_ALL } Risk;

#define V2 "/sys/fs/cgroup/memory."
#define V1 "/sys/fs/cgroup/memory/memory."

static int64_t limit, sampled_at;
static int is_v2, runner, was_tight, is_own = -1;
static Risk worst, sampled, told;

static int64_t oom_kills(void) { return number_after(is_v2 ? V2 "events" : V1 "oom_control", "oom_kill "); }

void find_memory_limit(int replies) {
    runner = replies;
    is_v2 = (limit = number_after(V2 "max", "")) > 0;
    if (!is_v2) limit = number_after(V1 "limit_in_bytes", "");
    /* With no counter the limit is applied from outside, as under gVisor, and to more than can be seen here. */
    if (oom_kills() < 0) limit = 0;
    sampled = worst = !limit || number_after(V2 "oom.group", "") > 0 ? KILL_ALL : KILL_A_PROCESS;
}

void count_oom_kills(int64_t *own, int64_t *machines) {
    int64_t kills = oom_kills();
    *own = *machines = 0;
    if (kills > 0 && is_own < 0) {
        /* The counter is exact, but v1 lacks it, and it may go to a parent that has the same limit. The peak includes
         * the page cache, so it counts only if other use was high lately too. */
        int64_t peak = number_after(is_v2 ? V2 "peak" : V1 "max_usage_in_bytes", "");
        is_own = number_after(V2 "events", "\noom ") > 0 || (was_tight && (peak < 0 || peak > limit - limit / 8));
    }
    if (kills > 0) *(is_own ? own : machines) = kills;
    was_tight = sampled != NOTHING;
}

int may_die_whole(void) { return told == KILL_ALL; }

/* Whether so little is used that the limit cannot be reached before the next sample. */
static int is_ample(void) {
    if (limit < LEAST_TELLING_LIMIT) return 0;
    int64_t used = number_after(is_v2 ? V2 "current" : V1 "usage_in_bytes", "");
    if (used < limit / 4) return used > 0;
    const char *details = is_v2 ? V2 "stat" : V1 "stat";
    return used - number_after(details, "\ninactive_file ") - number_after(details, "\nactive_file ") < limit / 4;
}

/* A kill of the whole container leaves nobody to say why, so the runner is told beforehand. */
void tell_memory_risk(int is_idle) {
    if (!is_idle && now_ms() >= sampled_at + SAMPLE_MS) {
        sampled = is_ample() ? NOTHING : worst;
        was_tight |= sampled != NOTHING;
        sampled_at = now_ms();
    }
    Risk risk = is_idle ? NOTHING : sampled;
    if (risk != told) send_message(runner, &(Buffer){.data = &(char){(char)risk}, .size = 1});
    told = risk;
}

/* Only a rise in risk is sent here, so that notices cannot pile up while the runner is not reading. */
int watch_memory(void) {
    if (told == NOTHING) tell_memory_risk(0);
    return told == NOTHING ? SAMPLE_MS : -1;
}
