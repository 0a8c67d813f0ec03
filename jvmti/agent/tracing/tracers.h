/*
 * The clients that trace methods now, and what each is told.
 *
 * One lock guards them, the slots and the attach points. Nothing calls the JVM under it, since the
 * JVM may stop the caller there, or run a traced method.
 */
#pragma once

#include <jvmti.h>
#include <pthread.h>

#include "jvmti/agent/tracing/method_names.h"
#include "jvmti/agent/tracing/slots.h"

/* A bit for each tracer. */
typedef uint32_t tracer_set;

#define EACH_TRACER(tracer, set)                                                                  \
    for (struct tracer * (tracer) = tracers; (tracer) < tracers + METHOD_TRACERS_MAX; (tracer)++) \
        if ((set)&tracer_bit(tracer))

struct tracer {
    struct method_request *request; /* NULL if the entry is free */
    int socket, log;
    uint32_t method_count;
    bool is_over_limit;
    uint64_t second; /* in which it was given `stacks` */
    uint32_t stacks;
};

extern struct tracer tracers[METHOD_TRACERS_MAX];
/* Those whose patterns apply. One that is restoring its classes is not among them. */
extern tracer_set active_tracers;
/* Grows when one stops, and when the attach points go. */
extern uint64_t tracers_ended;

/* Tracing has an environment of its own, as only it needs the capability to retransform. */
extern jvmtiEnv *tracing_env;
extern unsigned jdk_version;

struct held_lock {
    pthread_mutex_t *mutex;
};

struct held_lock tracers_lock(void);
void tracers_unlock(const struct held_lock *lock);
#define SCOPED_TRACERS_LOCK \
    __attribute__((cleanup(tracers_unlock), unused)) struct held_lock lock_ = tracers_lock()

static inline tracer_set tracer_bit(const struct tracer *tracer) {
    return 1U << (tracer - tracers);
}

/* The rest needs the lock. These two give the active tracers, of those given, that match. */
tracer_set tracers_of_class(tracer_set among, const char *class_name);
tracer_set tracers_of_method(tracer_set among, const char *method, jint access);
tracer_set tracers_in_mode(enum method_mode mode);

/* Those of the tracers that are within their limit. Gives the method a slot if there is one. */
tracer_set tracers_admit(tracer_set among, const struct named_method *method, int32_t *slot);

/* `refusal` is NULL for a traced method, and `slot` is NO_SLOT for one that is only listed. */
void tracers_report(tracer_set set, const struct named_method *method, int32_t slot,
                    const char *refusal);
void tracer_report_problem(const struct tracer *tracer, const char *problem);
void tracer_append(const struct tracer *tracer, struct method_record *record, const char *first,
                   const char *rest, size_t rest_size);

/* Its patterns stop applying, and it leaves its slots. */
void tracer_deactivate(const struct tracer *tracer);
