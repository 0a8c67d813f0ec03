/* What the consumers of perf maps and jitdumps need of a file, and what happens otherwise. */
#pragma once

enum consumer {
    CONSUMER_PERF = 1 << 0,
    CONSUMER_BCC = 1 << 1, /* and so bpftrace */
    CONSUMER_BLAZESYM = 1 << 2,
    CONSUMER_SAMPLY = 1 << 3,
    CONSUMER_FLAMEGRAPH = 1 << 4,
};
#define CONSUMERS 5

enum severity {
    SEVERITY_PROBLEM, /* a consumer loses or misreads what the file says */
    SEVERITY_NOTE,    /* matters in some uses only, or only alters a name */
};

enum rule_id {
#define RULE(id, ...) RULE_##id,
#include "profile/check/rule_list.h"
#undef RULE
    RULE_COUNT,
};

struct rule {
    const char *name;
    enum severity severity;
    unsigned consumers;
    const char *effect;
};

const struct rule *rule_of(enum rule_id id);

/* By the number of its bit. */
const char *consumer_name(unsigned bit);
