/* Writes timed.pb.gz: one second of `record --wall`, with round numbers for page.test.js. */
#include "profile/report/report.h"

#define MS 1000000
#define START (5000 * (uint64_t)MS)

struct phase {
    pid_t pid, tid;
    const char *thread, *function;
    enum frame_kind kind;
    enum tier tier;
    uint64_t from, to; /* milliseconds */
    bool is_waiting;
};

static const struct phase phases[] = {
    {10, 11, "pool-1-thread-1", "hot", FRAME_INTERPRETER, TIER_INTERPRETER, 0, 200, false},
    {10, 11, "pool-1-thread-1", "hot", FRAME_COMPILED, TIER_BASELINE, 200, 400, false},
    {10, 11, "pool-1-thread-1", "hot", FRAME_COMPILED, TIER_OPTIMIZING, 400, 1000, false},
    {10, 12, "pool-1-thread-2", "lock", FRAME_NATIVE, TIER_UNKNOWN, 0, 1000, true},
    {10, 13, "GC Thread#0", "evacuate", FRAME_NATIVE, TIER_UNKNOWN, 500, 750, false},
    {20, 20, "helper", "work", FRAME_NATIVE, TIER_UNKNOWN, 0, 250, false},
};

static void add_phase(struct profile *profile, const struct phase *phase) {
    struct frame frame = {profile_add_function(profile, phase->function, phase->kind), 7,
                          profile_add_string(profile, "absent.c")};
    struct location location = {.tier = phase->tier, .frame_count = 1, .frames = &frame};
    if (phase->kind == FRAME_COMPILED) {
        struct code_version version = {
            .function = frame.function,
            .pid = phase->pid,
            .tier = phase->tier,
            .since = START + phase->from * MS,
            .until = phase->tier == TIER_OPTIMIZING ? TIME_NEVER : START + phase->to * MS,
        };
        g_array_append_val(profile->versions, version);
        location.version = profile->versions->len;
    }
    stack_id stack =
        profile_push(profile, EMPTY_STACK, profile_add_named(profile, phase->thread, FRAME_THREAD));
    stack = profile_push(profile, stack, profile_add_location(profile, &location));
    uint64_t step = phase->is_waiting ? phase->to - phase->from : 1;
    for (uint64_t time = phase->from; time < phase->to; time += step)
        profile_add_sample(profile, (struct profile_sample){.time = START + time * MS,
                                                            .weight = (double)(step * MS),
                                                            .stack = stack,
                                                            .pid = phase->pid,
                                                            .tid = phase->tid,
                                                            .is_waiting = phase->is_waiting});
}

int main(void) {
    g_autoptr(Profile) profile = profile_new();
    profile->info = (struct profile_info){.unit = WEIGHT_NANOSECONDS,
                                          .start_time = START,
                                          .duration_ns = 1000 * (uint64_t)MS,
                                          .has_times = true,
                                          .wall = true};
    for (size_t i = 0; i < G_N_ELEMENTS(phases); i++)
        add_phase(profile, &phases[i]);
    return !report_write(profile, NULL, "timed.pb.gz", NULL);
}
