/* Tells the sandbox's own lack of memory from its machine's, under cgroup v2 or v1. The kernel's killer serves both. */
#include "shim.h"

enum { SAMPLE_MS = 10, LEAST_TELLING_LIMIT = 256 << 20 };

#define V2 "/sys/fs/cgroup/memory."
#define V1 "/sys/fs/cgroup/memory/memory."

static int64_t limit, sampled_at;
static int is_v2, is_ample;

static void find_limit(void) {
    if (limit) return;
    is_v2 = (limit = number_after(V2 "max", "")) > 0;
    if (!is_v2) limit = number_after(V1 "limit_in_bytes", "");
}

void count_oom_kills(int64_t *own, int64_t *machines) {
    find_limit();
    int64_t kills = number_after(is_v2 ? V2 "events" : V1 "oom_control", "oom_kill ");
    *own = *machines = 0;
    if (kills <= 0) return;
    int has_met_limit =
        is_v2 ? number_after(V2 "events", "\noom ") : number_after(V1 "max_usage_in_bytes", "") > limit - limit / 8;
    *(has_met_limit ? own : machines) = kills;
}

int may_die_whole(void) {
    static int answer = -1;
    find_limit();
    if (answer < 0) answer = is_v2 ? number_after(V2 "oom.group", "") > 0 : limit <= 0;
    return answer && !is_ample;
}

/* Whether so little is used that the limit cannot be reached before the next sample. */
static int sample(void) {
    find_limit();
    sampled_at = now_ms();
    if (limit < LEAST_TELLING_LIMIT) return 0;
    int64_t used = number_after(is_v2 ? V2 "current" : V1 "usage_in_bytes", "");
    if (used < limit / 4) return used > 0;
    const char *details = is_v2 ? V2 "stat" : V1 "stat";
    return used - number_after(details, "\ninactive_file ") - number_after(details, "\nactive_file ") < limit / 4;
}

/* A kill of the whole container leaves nobody to say why, so the runner is told beforehand. */
static void notify(int runner, int is_ample_now) {
    if (is_ample != is_ample_now) send_message(runner, &(Buffer){.data = &(char){(char)is_ample_now}, .size = 1});
    is_ample = is_ample_now;
}

int watch_memory(int runner) {
    if (is_ample && now_ms() >= sampled_at + SAMPLE_MS) notify(runner, sample());
    return is_ample ? SAMPLE_MS : -1;
}

/* Only before a reply, so that notices cannot pile up while the runner is not reading. */
void review_memory(int runner) {
    if (!is_ample && now_ms() >= sampled_at + SAMPLE_MS) notify(runner, sample());
}
