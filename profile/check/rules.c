#include "profile/check/rules.h"

#define MAP_READERS (CONSUMER_PERF | CONSUMER_BCC | CONSUMER_BLAZESYM | CONSUMER_SAMPLY)
#define DUMP_READERS (CONSUMER_PERF | CONSUMER_SAMPLY)

static const struct rule rules[RULE_COUNT] = {
#define RULE(id, name, severity, consumers, effect) {name, SEVERITY_##severity, consumers, effect},
#include "profile/check/rule_list.h"
};

const struct rule *rule_of(enum rule_id id) {
    return &rules[id];
}

const char *consumer_name(unsigned bit) {
    static const char *const names[CONSUMERS] = {"perf", "bcc", "blazesym", "samply", "FlameGraph"};
    return names[bit];
}
