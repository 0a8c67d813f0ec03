#include "jvmti/agent/tracing/tracers.h"

#include <stdio.h>
#include <string.h>
#include <sys/uio.h>

#include "jvmti/method_pattern.h"
#include "perfmap/base/vector.h"

#define EACH_PATTERN(pattern, tracer)                                     \
    for (const char *(pattern) = (tracer)->request->patterns; *(pattern); \
         (pattern) += strlen(pattern) + 1)

struct tracer tracers[METHOD_TRACERS_MAX];
tracer_set active_tracers;
uint64_t tracers_ended;
jvmtiEnv *tracing_env;
unsigned jdk_version;

struct held_lock tracers_lock(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    return (struct held_lock){&lock};
}

void tracers_unlock(const struct held_lock *lock) {
    pthread_mutex_unlock(lock->mutex);
}

tracer_set tracers_of_class(tracer_set among, const char *class_name) {
    tracer_set set = 0;
    EACH_TRACER (tracer, among & active_tracers)
        EACH_PATTERN (pattern, tracer)
            if (method_pattern_matches_class(pattern, class_name))
                set |= tracer_bit(tracer);
    return set;
}

/* A bridge only calls the method that it stands for, and may have the same parameters. An abstract
 * method is worth a refusal only to one who has named it. */
tracer_set tracers_of_method(tracer_set among, const char *method, jint access) {
    tracer_set set = 0;
    EACH_TRACER (tracer, access & ACCESS_BRIDGE ? 0 : among & active_tracers)
        EACH_PATTERN (pattern, tracer)
            if (method_pattern_matches(pattern, method) &&
                !(access & ACCESS_ABSTRACT && strpbrk(pattern, "*?")))
                set |= tracer_bit(tracer);
    return set;
}

tracer_set tracers_in_mode(enum method_mode mode) {
    tracer_set set = 0;
    EACH_TRACER (tracer, active_tracers)
        if (tracer->request->mode == mode)
            set |= tracer_bit(tracer);
    return set;
}

/* These JDKs wait for every switch of virtual threads to end before they give a stack, even to a
 * thread that is in the middle of one. */
static bool stack_could_deadlock(const char *method) {
    return jdk_version >= 19 && jdk_version < 25 &&
           (has_prefix(method, "java.lang.") || has_prefix(method, "jdk.internal."));
}

tracer_set tracers_admit(tracer_set among, const struct named_method *method, int32_t *slot) {
    EACH_TRACER (tracer, stack_could_deadlock(method->name) ? among : 0) {
        if (tracer->request->slow_ns) {
            among &= ~tracer_bit(tracer);
            tracers_report(tracer_bit(tracer), method, NO_SLOT,
                           "taking its stack could hang a JVM before JDK 25; use --latency");
        }
    }
    *slot = slot_find(method->name);
    EACH_TRACER (tracer, among & ~(*slot == NO_SLOT ? 0 : method_slots[*slot].tracers)) {
        if (tracer->method_count < METHODS_PER_TRACER) {
            tracer->method_count++;
            continue;
        }
        among &= ~tracer_bit(tracer);
        if (!tracer->is_over_limit)
            tracer_report_problem(tracer, "classes that were loaded later took the trace past its "
                                          "limit of methods, so some have no row");
        tracer->is_over_limit = true;
    }
    if (among && (*slot = slot_take(method->name)) == NO_SLOT)
        tracers_report(among, method, NO_SLOT, "this JVM has had too many methods traced");
    if (*slot == NO_SLOT)
        return 0;
    tracer_set timing = among & tracers_in_mode(METHODS_TIME);
    if (!timing || slot_map_times(*slot))
        return among;
    tracers_report(timing, method, NO_SLOT, "the JVM lacks the memory for its times");
    return among & ~timing;
}

void tracer_append(const struct tracer *tracer, struct method_record *record, const char *first,
                   const char *rest, size_t rest_size) {
    const struct iovec parts[] = {
        {record, sizeof *record}, {(char *)first, strlen(first) + 1}, {(char *)rest, rest_size}};
    record->text_size = (uint32_t)(parts[1].iov_len + rest_size);
    (void)!writev(tracer->log, parts, COUNT_OF(parts));
}

void tracer_report_problem(const struct tracer *tracer, const char *problem) {
    tracer_append(tracer, &(struct method_record){.kind = RECORD_PROBLEM}, problem, NULL, 0);
}

static void set_tracers(struct method_slot *slot, tracer_set set) {
    uint64_t slow_ns = INT64_MAX;
    EACH_TRACER (tracer, set)
        if (tracer->request->slow_ns && tracer->request->slow_ns < slow_ns)
            slow_ns = tracer->request->slow_ns;
    slot->tracers = set;
    __atomic_store_n(&slot->slow_ns, (int64_t)slow_ns, __ATOMIC_RELAXED);
}

void tracers_report(tracer_set set, const struct named_method *method, int32_t slot,
                    const char *refusal) {
    bool joins = !refusal && slot != NO_SLOT;
    set &= active_tracers & ~(joins ? method_slots[slot].tracers : 0);
    if (!set)
        return;
    SCOPED_TEXT short_name = short_name_of(method);
    char *rest;
    int rest_size = asprintf(&rest, "%s%c%s", short_name ?: method->name, '\0', refusal ?: "");
    if (rest_size < 0)
        return;
    EACH_TRACER (tracer, set) {
        struct method_record record = {refusal ? RECORD_REFUSED : RECORD_MATCHED, .slot = slot};
        if (joins) {
            bool is_timed = tracer->request->mode == METHODS_TIME;
            record.before =
                method_table_sum(method_table, is_timed ? slot_map_times(slot) : NULL, slot);
            set_tracers(&method_slots[slot], method_slots[slot].tracers | tracer_bit(tracer));
        }
        tracer_append(tracer, &record, method->name, rest, (size_t)rest_size + 1);
    }
    free(rest);
}

void tracer_deactivate(const struct tracer *tracer) {
    active_tracers &= ~tracer_bit(tracer);
    tracers_ended++;
    for (size_t i = 0; i < METHOD_SLOTS && method_slots[i].name; i++)
        set_tracers(&method_slots[i], method_slots[i].tracers & active_tracers);
}
