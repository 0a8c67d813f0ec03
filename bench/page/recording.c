/* Usage: page-recording SAMPLES FUNCTIONS FILE.pb.gz SOURCE...
 * A made-up recording of a server: 16 threads walk a random call graph, where each call has a
 * likely callee and three others. A function has three tiers and 16 hot instructions. Its lines
 * are in one of the sources, and its machine code is a piece of this program's. */
#include <stdio.h>
#include <stdlib.h>

#include "profile/report/report.h"

#define THREADS 16
#define CALL_SITES 4
#define INSTRUCTIONS 16
#define FRAMEWORK_DEPTH 12
#define PERIOD_NS 1000000
#define CODE_SIZE 256
#define SOURCE_LINES 100

extern const char __executable_start[], etext[];

static const char **sources;
static uint32_t source_count;

static uint32_t mix(uint32_t number) {
    return (uint32_t)(((number + 1) * 0x9e3779b97f4a7c15 ^ number) * 0xbf58476d1ce4e5b9 >> 32);
}

static location_id location_in(struct profile *profile, uint32_t function, uint32_t instruction,
                               bool is_warm) {
    enum tier tier = is_warm ? TIER_OPTIMIZING : function % 2 ? TIER_BASELINE : TIER_INTERPRETER;
    struct frame frame = {.function = 2 * function + (tier == TIER_INTERPRETER),
                          .line = 1 + (mix(function) + instruction) % SOURCE_LINES,
                          .file = sources[function % source_count]};
    struct location location = {.tier = tier, .frame_count = 1, .frames = &frame};
    if (tier != TIER_INTERPRETER) {
        location.version = 1 + 2 * function + is_warm;
        location.address = profile_version(profile, location.version)->address + 12 * instruction;
    }
    return profile_add_location(profile, &location);
}

static void add_version(struct profile *profile, function_id function, enum tier tier,
                        uint64_t since) {
    uint32_t index = profile->versions->len;
    const char *code = etext - CODE_SIZE - mix(index) % ((etext - __executable_start) / 2);
    struct code_version version = {.function = function,
                                   .pid = 100,
                                   .tier = tier,
                                   .address = (uint64_t)(index + 1) * CODE_SIZE,
                                   .size = CODE_SIZE,
                                   .since = since,
                                   .until = TIME_NEVER,
                                   .code = g_bytes_new_static(code, CODE_SIZE)};
    g_array_append_val(profile->versions, version);
}

static stack_id random_stack(struct profile *profile, GRand *random, uint32_t functions,
                             location_id thread, bool is_warm) {
    stack_id stack = profile_push(profile, EMPTY_STACK, thread);
    uint32_t function = 0;
    for (int depth = 0; depth < FRAMEWORK_DEPTH || g_rand_double(random) > 0.06; depth++) {
        bool strays = depth >= FRAMEWORK_DEPTH && g_rand_double(random) < 0.06;
        uint32_t site = strays ? (uint32_t)g_rand_int_range(random, 1, CALL_SITES) : 0;
        stack = profile_push(profile, stack, location_in(profile, function, site, is_warm));
        function =
            site ? mix(function * CALL_SITES + site) % functions : (function + 1) % functions;
    }
    uint32_t instruction = CALL_SITES + g_rand_int(random) % INSTRUCTIONS;
    return profile_push(profile, stack, location_in(profile, function, instruction, is_warm));
}

int main(int argc, char **argv) {
    if (argc < 5)
        return 2;
    uint64_t samples = strtoull(argv[1], NULL, 10);
    uint32_t functions = (uint32_t)strtoul(argv[2], NULL, 10);
    g_autoptr(Profile) profile = profile_new();
    profile->info = (struct profile_info){.title = g_strdup("server"),
                                          .sample_ns = PERIOD_NS,
                                          .duration_ns = samples * PERIOD_NS / THREADS,
                                          .has_times = true};
    sources = (const char **)argv + 4;
    source_count = (uint32_t)argc - 4;
    for (uint32_t i = 0; i < source_count; i++)
        sources[i] = profile_add_string(profile, sources[i]);
    for (uint32_t i = 0; i < functions; i++) {
        g_autofree char *name = g_strdup_printf("org.example.part%u.Class%x.method%x", i / 500,
                                                mix(i / 10) >> 8, mix(i) >> 8);
        function_id compiled = profile_add_function(profile, name, FRAME_COMPILED);
        uint64_t since = 1 + profile->info.duration_ns / 20 / functions * i;
        add_version(profile, compiled, TIER_BASELINE, since);
        add_version(profile, compiled, TIER_OPTIMIZING, 2 * since);
        profile_add_function(profile, name, FRAME_INTERPRETER);
    }
    location_id threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        g_autofree char *name = g_strdup_printf("http-exec-%d", i + 1);
        threads[i] = profile_add_named(profile, name, FRAME_THREAD);
    }
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (uint64_t i = 0; i < samples; i++) {
        int thread = g_rand_int_range(random, 0, THREADS);
        stack_id stack =
            random_stack(profile, random, functions, threads[thread], i > samples / 10);
        profile_add_sample(profile, (struct profile_sample){.time = i * PERIOD_NS / THREADS,
                                                            .weight = 1,
                                                            .stack = stack,
                                                            .pid = 100,
                                                            .tid = 101 + thread});
    }
    printf("%.0f samples, %u functions, %u call paths\n", profile->totals.samples, functions,
           profile->stacks.stacks->len);
    return !report_write(profile, NULL, argv[3], NULL);
}
