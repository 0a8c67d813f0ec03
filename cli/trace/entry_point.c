#include "cli/trace/entry_point.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/uio.h>

#include "jvmti/agent/receiver_check.h"
#include "profile/disassembler/disassembler.h"
#include "profile/runtimes/frame_pointers.h"
#include "profile/runtimes/names.h"

#define SEARCHED_BYTES_MAX (1 << 20)
#define SEVERAL_ENTRIES "it has other entries, which are not counted"
#define OTHER_TIERS "calls that are inlined or run in another tier are not counted"

struct rule {
    const char *pattern, *reason;
};

static const struct rule not_called[] = {
    {"\\[JIT] *", "YJIT gives each block of a method this name, and does not mark the entry"},
    {"*:*/*-CodeInfoPrologue", "it is the header of an Erlang function, which no call enters"},
    {"*::codeHeader", "no call enters the header of an Erlang module"},
    {"*::codeFooter", "no call enters the footer of an Erlang module"},
    {0},
};

static const struct rule bypassed[] = {
    {"JS:*", OTHER_TIERS},
    {"* \\[native]", OTHER_TIERS},
    /* These two jump into the middle of the other copies. */
    {"StubRoutines::generic_arraycopy", NULL},
    {"StubRoutines::unsafe_arraycopy", NULL},
    {"StubRoutines::*_arraycopy*", SEVERAL_ENTRIES},
    {"StubRoutines::atomic_entry_points", SEVERAL_ENTRIES},
    {"Adapters::*", SEVERAL_ENTRIES},
    {"InterpreterLeadIn::*", SEVERAL_ENTRIES},
    {"Interpreter::*_entry*points", SEVERAL_ENTRIES},
    {"Interpreter::error_exits", SEVERAL_ENTRIES},
    {"Interpreter::exception_handling", SEVERAL_ENTRIES},
    {"Interpreter::result_handlers_*", SEVERAL_ENTRIES},
    {"JNI::native_signature_handlers", SEVERAL_ENTRIES},
    {"SharedRuntime::DeoptimizationBlob", SEVERAL_ENTRIES},
    {"CodeBlob::*", "it may have other entries, which are not counted"},
    {0},
};

static const char *reason_by_rules(const struct rule *rule, const char *symbol) {
    while (rule->pattern && fnmatch(rule->pattern, symbol, 0) != 0)
        rule++;
    return rule->reason;
}

static bool has_journal(const struct process_code *code) {
    return code->followed_format == CODE_FORMAT_JOURNAL;
}

/* Most calls of a Java method enter behind its receiver check. */
uint64_t entry_point_of(struct process_code *code, const struct code_symbol *symbol) {
    struct source_frame frames[JOURNAL_FRAMES_MAX];
    uint64_t address = symbol->span.address, entry = address;
    while (has_journal(code) && entry - address < RECEIVER_CHECK_MAX &&
           journal_frames_at(symbol, entry, frames) > 1 &&
           strcmp(frames->name, RECEIVER_CHECK_NAME) == 0)
        entry++;
    return entry;
}

bool is_bytecode(const struct process_code *code, const struct code_symbol *symbol,
                 GArray **mappings) {
    if (parse_name(symbol->symbol).tier != TIER_INTERPRETER)
        return false;
    *mappings = *mappings ?: process_mappings(code->pid, NULL);
    const struct process_mapping *mapping = mapping_covering(*mappings, symbol->span.address);
    return !mapping || !mapping->executable;
}

const char *why_not_called(const char *symbol) {
    return parse_name(symbol).is_osr ? "an OSR version is entered in a loop, never by a call"
                                     : reason_by_rules(not_called, symbol);
}

/* In a journal, and with a tier in the name, they are versions of one function. */
const char *why_namesakes_differ(const struct process_code *code, const char *symbol) {
    if (has_journal(code) || parse_name(symbol).tier != TIER_UNKNOWN)
        return NULL;
    return "several ranges have this name, and may be parts of one function";
}

static const char *why_it_may_loop(struct process_code *code, const struct code_symbol *symbol) {
    uint64_t entry = entry_point_of(code, symbol);
    size_t size = MIN(symbol->span.address + symbol->span.size - entry, SEARCHED_BYTES_MAX);
    g_autofree uint8_t *bytes = g_malloc(size);
    struct iovec ours = {bytes, size}, theirs = {(void *)entry, size};
    ssize_t count = process_vm_readv(process_live_thread(code->pid), &ours, 1, &theirs, 1, 0);
    if (count < 0 && errno == EPERM)
        return "a loop may add hits; to rule that out, trace needs the right to read the process";
    if (count > 0 && jumps_to_start(bytes, (size_t)count))
        return "it loops back to its first instruction, and each round is a hit";
    return NULL;
}

const char *why_hits_are_added(struct process_code *code, const struct code_symbol *symbol) {
    bool is_javascript = parse_name(symbol->symbol).place;
    if (is_javascript || is_python_trampoline(symbol->symbol))
        return "a generator or an async function has a hit each time that it resumes";
    return why_it_may_loop(code, symbol);
}

const char *why_calls_are_missed(const struct process_code *code, GHashTable *inlined,
                                 const char *symbol) {
    if (parse_name(symbol).tier != TIER_UNKNOWN)
        return OTHER_TIERS;
    if (!has_journal(code))
        return "the runtime does not say where it has inlined this";
    const char *group_end = strstr(symbol, "::");
    if (g_hash_table_contains(inlined, symbol) ||
        (group_end && g_hash_table_contains(inlined, group_end + 2)))
        return "it is also inlined, and not counted there";
    return reason_by_rules(bypassed, symbol);
}

void note_inlined(GHashTable *inlined, const struct code_symbol *symbol) {
    const char *name;
    for (uint32_t i = 0; (name = journal_inlined_name(symbol, i)); i++)
        if (!g_hash_table_contains(inlined, name))
            g_hash_table_add(inlined, g_strdup(name));
}
