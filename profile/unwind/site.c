#include "profile/unwind/site.h"

#include "profile/unwind/cfi.h"
#include "profile/unwind/scan.h"

#define QEMU_REGION_MIN (1 << 20)
#define QEMU_PROLOGUE_MAX 128

/* NULL for generated code. */
static struct binary *native_file(const struct mapping *mapping) {
    struct binary *binary = mapping ? mapping->binary : NULL;
    return binary && !binary_has_generated_code(binary) ? binary : NULL;
}

struct code_owner code_owner_at(struct moment moment, uint64_t address) {
    struct recorded_process *process = moment.process;
    struct code_owner owner = {.mapping = recorded_process_mapping(process, address, moment.time)};
    owner.holds = recorded_process_mapping_holds(process, owner.mapping);
    if (!process || !process->generates_code)
        return owner;
    /* Runtimes also publish code in files, which then have no table for it. */
    struct unwind_rules unused;
    struct binary *file = native_file(owner.mapping);
    if (owner.mapping && file &&
        binary_find_unwind_rules(file, mapping_file_offset(owner.mapping, address), &unused,
                                 &(uint64_t){0}))
        return owner;
    owner.match = recorded_process_find(process, (struct code_query){address, .time = moment.time});
    if (owner.match.symbol || !file)
        owner.holds = time_range_common(owner.holds, owner.match.holds);
    return owner;
}

const struct interpreter_range *interpreter_at(struct moment moment, uint64_t address) {
    struct code_query query = {address, moment.time, .for_function = true};
    for (const struct recorded_process *process = moment.process; process;
         process = recorded_process_ask_parent(process, &query)) {
        const struct interpreter_range *range = process_code_interpreter_at(process->code, address);
        if (range)
            return query.time < range->ended ? range : NULL;
    }
    return NULL;
}

static bool published_row(const struct code_match *match, uint64_t address, struct row *row) {
    struct unwind_rules rules;
    if (!match->symbol || !code_match_unwind_rules(match, &rules) ||
        !cfi_row_at(&rules, address - match->symbol->span.address, row))
        return false;
    row->flags |= ROW_PUBLISHED;
    return true;
}

static bool table_row(const struct mapping *mapping, uint64_t address, struct row *row) {
    struct unwind_rules rules;
    uint64_t offset;
    if (!mapping || !mapping->binary ||
        !binary_find_unwind_rules(mapping->binary, mapping_file_offset(mapping, address), &rules,
                                  &offset) ||
        !cfi_row_at(&rules, offset, row))
        return false;
    row->flags |= native_file(mapping) ? 0 : ROW_PUBLISHED;
    return true;
}

/* The dynamic loader's has no table, and others do not all say that they have no caller. But older
 * linkers make a library's first function its entry. */
static bool is_entry_code(struct moment moment, const struct mapping *mapping, uint64_t address) {
    const struct elf_layout *layout = binary_layout(mapping->binary);
    uint64_t linked = elf_layout_address(layout, mapping_file_offset(mapping, address));
    return layout->entry && runs_straight_to(moment, address - (linked - layout->entry), address);
}

/* Fills in what a file's instructions say, which overrules its table. */
static void inspect_native(struct moment moment, const struct mapping *mapping, uint64_t pc,
                           bool interrupted, struct site *site, struct row *row) {
    struct code_around code;
    if (!read_code_around(mapping, pc, &code)) {
        site->cause = *mapping->binary->file.path == '/' ? STACK_NO_FILE : STACK_NO_TABLE;
        return;
    }
    bool is_signal_frame = site->row && site->row->flags & ROW_SIGNAL;
    if (is_signal_return(&code)) {
        *row = row_of_signal_frame();
        site->row = row;
        site->flags |= SITE_NO_CALL;
    } else if (!interrupted && is_context_start(&code)) {
        site->row = &row_of_root;
        site->flags |= SITE_NO_CALL;
    } else if (!interrupted && site->row && !is_signal_frame && !follows_call(&code) &&
               site->row->return_address.kind != RULE_UNDEFINED) {
        site->flags &= ~(uint32_t)SITE_IS_CODE;
    } else if (is_entry_code(moment, mapping, pc - !interrupted)) {
        site->flags |= SITE_AT_ENTRY;
        site->row = site->row ?: &row_of_root;
    }
    if (!interrupted && !site->row && !follows_call(&code))
        site->flags |= SITE_NOT_AFTER_CALL;
    bool is_frameless = !site->row || (!CALL_SIZE && rule_equal(site->row->cfa, row_of_entry.cfa));
    if (interrupted && is_frameless && follows_clone(&code))
        site->flags |= SITE_AFTER_CLONE;
    if (!site->row && follows_cleared_frame_pointer(&code))
        site->flags |= SITE_CLEARED_FP;
}

/* A node under another name, such as a single executable, is known by the builtins it publishes. */
static bool is_in_runtimes_file(const struct code_owner *owner) {
    struct binary *file = native_file(owner->mapping);
    return file &&
           (file->is_runtime || (owner->match.symbol && binary_layout(file)->segments->len));
}

static uint32_t promise_of_runtime(const struct recorded_process *process,
                                   const struct code_owner *owner) {
    const struct code_match *match = &owner->match;
    struct binary *file = native_file(owner->mapping);
    if (file) {
        const struct elf_layout *layout = binary_layout(file);
        /* .NET maps code that it compiled ahead of time from files that are not ELF. */
        bool is_runtimes = is_in_runtimes_file(owner) || !layout->segments->len;
        bool keeps = is_runtimes && process->frame_pointers == FRAME_POINTERS_KEPT;
        return layout->is_go || keeps ? SITE_KEEPS_FP : 0;
    }
    if (match->symbol && is_python_trampoline(match->symbol->symbol))
        return SITE_TRAMPOLINE;
    switch (process->frame_pointers) {
    case FRAME_POINTERS_KEPT:
        return SITE_KEEPS_FP;
    case FRAME_POINTERS_IF_NAMED:
        return match->symbol ? SITE_KEEPS_FP : 0;
    case FRAME_POINTERS_MISLEAD:
        return SITE_FP_MISLEADS;
    case FRAME_POINTERS_NONE_IN_ERLANG:
        return CALL_SIZE && match->symbol && is_erlang_function(match->symbol->symbol) ? SITE_ERLANG
                                                                                       : 0;
    default:
        return 0;
    }
}

/* Goes by the mapping, since QEMU buffers its names and gives none to the paths of slow accesses.
 * Another JIT's mappings are small. */
static bool is_guest_code(const struct mapping *mapping, uint64_t pc) {
    return mapping && mapping->span.size >= QEMU_REGION_MIN &&
           pc - mapping->span.address >= QEMU_PROLOGUE_MAX;
}

/* For generated code whose frame its runtime fixes; or NULL. */
static const struct row *row_of_runtime(const struct recorded_process *process,
                                        const struct code_owner *owner, uint64_t pc) {
    /* On x86-64: the return address, six registers from rbp down, and room for calls and spills. */
    static const struct row row_of_qemu = {
        .count = 6,
        .cfa = {RULE_VALUE, REGISTER_SP, .offset = 1216},
        .return_address = {RULE_SAVED, BASE_CFA, .offset = -8},
        .rules = {{RULE_SAVED, BASE_CFA, 6, .offset = -16},
                  {RULE_SAVED, BASE_CFA, 3, .offset = -24},
                  {RULE_SAVED, BASE_CFA, 12, .offset = -32},
                  {RULE_SAVED, BASE_CFA, 13, .offset = -40},
                  {RULE_SAVED, BASE_CFA, 14, .offset = -48},
                  {RULE_SAVED, BASE_CFA, 15, .offset = -56}},
    };
    const struct code_symbol *symbol = owner->match.symbol;
    if (process->frame_pointers == FRAME_POINTERS_NONE_IN_ERLANG)
        return symbol && is_erlang_root(symbol->symbol) ? &row_of_root : NULL;
    bool is_qemu = CALL_SIZE && process->frame_pointers == FRAME_POINTERS_NONE_IN_QEMU;
    return is_qemu && is_guest_code(owner->mapping, pc) ? &row_of_qemu : NULL;
}

static enum stack_end cause_of_no_row(const struct recorded_process *process,
                                      const struct code_owner *owner) {
    if (native_file(owner->mapping) && !owner->match.symbol)
        return STACK_NO_TABLE;
    bool has_agent = process_code_newest(process->code, CODE_FORMAT_JOURNAL);
    return process->is_jvm && !has_agent ? STACK_NO_AGENT : STACK_NO_RULES;
}

struct site site_describe(struct moment moment, const struct code_owner *owner, uint64_t pc,
                          bool interrupted, struct row *row) {
    const struct code_symbol *symbol = owner->match.rival ? NULL : owner->match.symbol;
    /* The event of a symbol's mapping may have been lost. */
    if (!owner->mapping && !symbol)
        return (struct site){.cause = STACK_NOT_MAPPED};
    uint64_t address = pc - !interrupted;
    struct site site = {
        .symbol = symbol ? symbol->span.address : 0,
        .flags = SITE_IS_CODE | promise_of_runtime(moment.process, owner),
        .cause = cause_of_no_row(moment.process, owner),
    };
    if (published_row(&owner->match, address, row) || table_row(owner->mapping, address, row)) {
        site.row = row;
        site.flags |= SITE_FROM_TABLE | SITE_LASTS;
    }
    const struct binary *file = native_file(owner->mapping);
    if (owner->mapping && file && !(site.row && row->flags & ROW_PUBLISHED)) {
        site.flags |= symbol ? 0 : SITE_LASTS;
        inspect_native(moment, owner->mapping, pc, interrupted, &site, row);
    }
    if (!site.row && !file)
        site.row = row_of_runtime(moment.process, owner, pc);
    bool keeps = site.flags & SITE_KEEPS_FP;
    /* Of such runtimes' callers, only V8's built-in code may be frameless. */
    bool is_framed = keeps && !interrupted && !is_in_runtimes_file(owner);
    if (site.row || is_framed || site.flags & (SITE_FP_MISLEADS | SITE_TRAMPOLINE))
        return site;
    if (scan_for_row(&(struct scan_request){moment, pc, !interrupted, keeps}, row)) {
        site.row = row;
        site.flags |= SITE_LASTS;
    }
    return site;
}
