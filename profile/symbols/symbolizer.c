#include "profile/symbols/symbolizer.h"

#include <string.h>

#include "base/hash.h"
#include "profile/code/lookup.h"
#include "profile/disassembler/disassembler.h"
#include "profile/formats/elf/demangle.h"
#include "profile/formats/frame_names.h"
#include "profile/runtimes/names.h"
#include "profile/symbols/generated_frames.h"
#include "profile/symbols/kernel_symbols.h"

#define KERNEL_MODULE "/proc/kallsyms"
#define CACHE_BITS 16

/* The location of an address in a process, a code source, a binary or the kernel; or the function
 * of an ELF symbol. An owner must last as long as the entry, which a code_symbol may not. */
struct cache_entry {
    const void *owner;
    uint64_t address;
    struct time_range holds;
    uint32_t id;
    uint32_t era; /* it is valid while this is one of the symbolizer's two */
};
#define WHOLE_FUNCTION UINT64_MAX

struct symbolizer {
    const struct process_table *processes;
    const struct recording_info *recording;
    struct profile *profile;
    struct versions *versions;
    bool samples_by_timer;
    bool may_wait;
    struct time_range holds; /* the times for which the lookup under way gets the same answer */
    bool named_by_file;      /* and whether that answer is from a file that does not grow */

    struct kernel_symbols *kernel;
    GThread *kernel_reader; /* returns them */
    int kernel_is_read;     /* atomic */
    bool modules_may_be_old;

    /* The short era ends at each begin. The long one is for what a growing file cannot change,
     * which is also the most work to find out. */
    uint32_t short_era;
    uint32_t long_era;
    uint64_t removals; /* the table's, when the long one began */
    struct cache_entry cache[1 << CACHE_BITS];
};

struct symbolizer *symbolizer_new(struct process_table *processes) {
    struct symbolizer *symbolizer = g_new0(struct symbolizer, 1);
    symbolizer->processes = processes;
    symbolizer->recording = process_table_recording(processes);
    return symbolizer;
}

static void join_kernel_reader(struct symbolizer *symbolizer) {
    if (symbolizer->kernel_reader)
        symbolizer->kernel = g_thread_join(g_steal_pointer(&symbolizer->kernel_reader));
}

void symbolizer_free(struct symbolizer *symbolizer) {
    join_kernel_reader(symbolizer);
    kernel_symbols_free(symbolizer->kernel);
    versions_free(symbolizer->versions);
    g_free(symbolizer);
}

void symbolizer_begin(struct symbolizer *symbolizer, struct profile *profile,
                      enum patience patience) {
    uint64_t removals = process_table_removals(symbolizer->processes);
    if (profile != symbolizer->profile || !symbolizer->may_wait || removals != symbolizer->removals)
        symbolizer->long_era = ++symbolizer->short_era;
    symbolizer->short_era++;
    symbolizer->removals = removals;
    if (profile != symbolizer->profile) {
        versions_free(symbolizer->versions);
        symbolizer->versions = versions_new(profile);
    }
    const char *event = profile->info.event ?: "";
    symbolizer->samples_by_timer = symbolizer->recording->clock.live ||
                                   strstr(event, "cpu-clock") || strstr(event, "task-clock");
    symbolizer->profile = profile;
    symbolizer->may_wait = patience == NAME_IF_FINAL;
    symbolizer->modules_may_be_old = symbolizer->kernel || symbolizer->kernel_reader;
}

void symbolizer_keep_compilations(struct symbolizer *symbolizer) {
    if (symbolizer->profile)
        versions_add_compilations(symbolizer->versions, symbolizer->processes, true);
}

void symbolizer_end(struct symbolizer *symbolizer) {
    versions_add_compilations(symbolizer->versions, symbolizer->processes, false);
    versions_finish(symbolizer->versions);
    symbolizer->profile = NULL;
}

static struct cache_entry *cache_slot(struct symbolizer *symbolizer, const void *owner,
                                      uint64_t address) {
    return &symbolizer->cache[hash_slot(address + (uintptr_t)owner * 31, CACHE_BITS)];
}

static bool recall(struct symbolizer *symbolizer, const void *owner, uint64_t address,
                   uint64_t time, uint32_t *id) {
    const struct cache_entry *entry = cache_slot(symbolizer, owner, address);
    *id = entry->id;
    return entry->owner == owner && entry->address == address && entry->holds.from <= time &&
           time <= entry->holds.to &&
           (entry->era == symbolizer->short_era || entry->era == symbolizer->long_era);
}

static uint32_t remember(struct symbolizer *symbolizer, const void *owner, uint64_t address,
                         struct time_range holds, bool lasts, uint32_t id) {
    *cache_slot(symbolizer, owner, address) = (struct cache_entry){
        owner, address, holds, id, lasts ? symbolizer->long_era : symbolizer->short_era};
    return id;
}

static location_id add_location(struct symbolizer *symbolizer, struct location location,
                                function_id function) {
    location.module = profile_add_string(symbolizer->profile, location.module);
    location.frame_count = 1;
    location.frames = &(struct frame){.function = function};
    return profile_add_location(symbolizer->profile, &location);
}

/* Without an address: a broken walk of frame pointers yields any number of them. */
static location_id unknown(struct symbolizer *symbolizer, const char *module, enum cause cause) {
    return add_location(
        symbolizer, (struct location){.module = module, .cause = cause},
        profile_add_function(symbolizer->profile, UNKNOWN_FRAME_NAME, FRAME_UNNAMED));
}

static location_id ambiguous(struct symbolizer *symbolizer, struct location location,
                             const char *one, const char *other) {
    bool in_order = strcmp(one, other) < 0;
    g_autofree char *name = g_strdup_printf(AMBIGUOUS_FRAME_PREFIX ": %s | %s]",
                                            in_order ? one : other, in_order ? other : one);
    return add_location(symbolizer, location,
                        profile_add_function(symbolizer->profile, name, FRAME_AMBIGUOUS));
}

static const struct function *innermost(const struct symbolizer *symbolizer, location_id location) {
    return profile_function(symbolizer->profile,
                            profile_location(symbolizer->profile, location)->frames->function);
}

/* Static functions of one name are "parse (json.c)" and "parse (yaml.c)". */
static function_id add_native_function(struct profile *profile, struct binary *binary,
                                       const char *name, const char *file, enum frame_kind kind) {
    g_autofree char *plain = g_strndup(name, length_without_clone(name));
    if (!file || !debug_info_has_namesakes(binary->debug_info, plain))
        return profile_add_function(profile, name, kind);
    g_autofree char *file_name = g_path_get_basename(file);
    g_autofree char *with_file = g_strdup_printf("%s (%s)", plain, file_name);
    return profile_add_function(profile, with_file, kind);
}

static function_id add_binary_function(struct symbolizer *symbolizer, struct binary *binary,
                                       const char *symbol, uint64_t linked) {
    if (!symbol)
        return add_unnamed_in_file(symbolizer->profile, binary->file.path);
    if (binary_has_generated_code(binary))
        return profile_add_function(symbolizer->profile, symbol, frame_kind_of_generated(symbol));
    g_autofree char *name = elf_symbols_demangle(binary->symbols, symbol);
    struct debug_frame first[DEBUG_FRAMES_MAX];
    uint64_t start = elf_symbols_start(binary->symbols, linked, &(uint64_t){0});
    size_t count = debug_info_frames(binary->debug_info, start, first);
    return add_native_function(symbolizer->profile, binary, name, first[count - 1].file,
                               frame_kind_of_native(name));
}

static location_id add_native_location(struct symbolizer *symbolizer, struct binary *binary,
                                       uint64_t offset, function_id outermost) {
    struct profile *profile = symbolizer->profile;
    uint64_t linked = elf_layout_address(binary_layout(binary), offset);
    struct span extent = {0};
    extent.address = offset - linked + elf_symbols_start(binary->symbols, linked, &extent.size);
    struct debug_frame found[DEBUG_FRAMES_MAX];
    struct frame frames[DEBUG_FRAMES_MAX];
    size_t count = debug_info_frames(binary->debug_info, linked, found);
    for (size_t i = 0; i < count; i++)
        frames[i] =
            (struct frame){i + 1 < count ? add_native_function(profile, binary, found[i].function,
                                                               found[i].file, FRAME_INLINED)
                                         : outermost,
                           found[i].line, profile_add_string(profile, found[i].file)};
    if (binary->debug_error)
        profile_note(profile, "cannot use the debug information of %s: %s", binary->file.path,
                     binary->debug_error->message);
    return profile_add_location(
        profile, &(struct location){offset, profile_add_string(profile, binary->file.path),
                                    .version = versions_add_native(symbolizer->versions, binary,
                                                                   extent, outermost),
                                    .frame_count = (uint32_t)count, .frames = frames});
}

static location_id locate_in_binary(struct symbolizer *symbolizer, struct binary *binary,
                                    uint64_t offset) {
    location_id known;
    if (recall(symbolizer, binary, offset, TIME_LATEST, &known))
        return known;
    struct elf_symbols *symbols = binary_symbols(binary);
    uint64_t linked = symbols ? elf_layout_address(binary_layout(binary), offset) : 0;
    const char *symbol = symbols ? elf_symbols_find(symbols, linked) : NULL;
    const char *owner = symbol ?: binary->file.path;
    function_id function;
    if (!recall(symbolizer, owner, WHOLE_FUNCTION, TIME_LATEST, &function))
        function = remember(symbolizer, owner, WHOLE_FUNCTION, ALL_TIME, !binary->file.is_image,
                            add_binary_function(symbolizer, binary, symbol, linked));
    struct location unnamed = {offset, binary->file.path, .cause = binary->cause};
    return remember(symbolizer, binary, offset, ALL_TIME, !binary->file.is_image,
                    symbol ? add_native_location(symbolizer, binary, offset, function)
                           : add_location(symbolizer, unnamed, function));
}

static struct code_match find_in_lineage(struct symbolizer *symbolizer,
                                         const struct recorded_process *process,
                                         struct code_query query) {
    struct code_match match = recorded_process_find(process, query);
    symbolizer->holds = time_range_common(symbolizer->holds, match.holds);
    return match;
}

static location_id location_of_match(struct symbolizer *symbolizer,
                                     const struct recorded_process *process,
                                     const struct code_match *match, uint64_t address) {
    const char *module = match->source ? match->source->path : NULL;
    if (match->pending)
        return LOCATION_PENDING;
    if (!match->source || !match->symbol || !*match->symbol->symbol)
        return unknown(symbolizer, module, match->cause ?: CAUSE_NOT_IN_PUBLISHED);
    if (match->rival)
        return ambiguous(symbolizer, (struct location){address, module, .cause = match->cause},
                         match->symbol->symbol, match->rival);
    /* Of the symbols that a source has had at an address, the time of loading picks one. */
    uint64_t loaded = match->symbol->span.since;
    location_id known;
    if (recall(symbolizer, match->source, address, loaded, &known))
        return known;
    return remember(symbolizer, match->source, address, (struct time_range){loaded, loaded},
                    match->source->format == CODE_FORMAT_JOURNAL,
                    add_generated_location(symbolizer->profile, symbolizer->versions, match,
                                           address, process->is_jvm));
}

/* Broken walks and stripped libraries give many addresses that nobody will ever publish. Where a
 * journal has the process's code, those are not worth waiting for. */
static bool may_wait_outside_memory(const struct symbolizer *symbolizer,
                                    const struct recorded_process *process) {
    return symbolizer->may_wait && process->generates_code &&
           !process_code_newest(process->code, CODE_FORMAT_JOURNAL);
}

static location_id locate_in_file(struct symbolizer *symbolizer, struct recorded_process *process,
                                  const struct mapping *mapping, uint64_t address, uint64_t time) {
    /* Only the journal has an image's inlined frames, and its names as they were given. */
    if (mapping->binary->file.is_image) {
        struct code_match match = find_in_lineage(
            symbolizer, process, (struct code_query){address, time, .without_perf_map = true});
        if (match.symbol && !match.rival)
            return location_of_match(symbolizer, process, &match, address);
        if (symbolizer->may_wait && !process->ended)
            return LOCATION_PENDING;
    }
    location_id location =
        locate_in_binary(symbolizer, mapping->binary, mapping_file_offset(mapping, address));
    bool is_named = !profile_location(symbolizer->profile, location)->cause;
    symbolizer->named_by_file = is_named && !mapping->binary->file.is_image;
    if (!process->generates_code || is_named ||
        recorded_process_other_mapping(process, address, mapping))
        return location;
    /* Runtimes also publish code in files: V8's builtins, or a code cache of their own. */
    struct code_match match = find_in_lineage(
        symbolizer, process,
        (struct code_query){address, time,
                            .may_wait = may_wait_outside_memory(symbolizer, process)});
    return match.symbol || match.pending ? location_of_match(symbolizer, process, &match, address)
                                         : location;
}

static location_id locate_in(struct symbolizer *symbolizer, struct recorded_process *process,
                             const struct mapping *mapping, uint64_t address, uint64_t time) {
    if (mapping && mapping->binary)
        return locate_in_file(symbolizer, process, mapping, address, time);
    /* An unmapped address may still be named: the event of its mapping may have been lost. */
    bool may_wait = mapping ? symbolizer->may_wait : may_wait_outside_memory(symbolizer, process);
    struct code_match match = find_in_lineage(
        symbolizer, process, (struct code_query){address, time, .may_wait = may_wait});
    if (!mapping && !match.symbol && !match.pending)
        return unknown(symbolizer, NULL, CAUSE_NOT_MAPPED);
    return location_of_match(symbolizer, process, &match, address);
}

/* Without times, every program that had the pid and every mapping that had the address counts. */
static location_id locate_timeless(struct symbolizer *symbolizer, struct recorded_process *process,
                                   uint64_t address) {
    const struct mapping *mapping = NULL;
    while (process && !(mapping = recorded_process_mapping(process, address, TIME_LATEST)))
        process = process->previous;
    if (!mapping)
        return unknown(symbolizer, NULL, CAUSE_NOT_MAPPED);
    location_id one = locate_in(symbolizer, process, mapping, address, TIME_LATEST);
    for (; process; process = process->previous) {
        const struct mapping *rival = recorded_process_other_mapping(process, address, mapping);
        location_id other =
            rival ? locate_in(symbolizer, process, rival, address, TIME_LATEST) : one;
        if (innermost(symbolizer, other) == innermost(symbolizer, one))
            continue;
        const char *module = profile_location(symbolizer->profile, one)->module;
        return ambiguous(symbolizer, (struct location){address, module, .cause = CAUSE_OTHER_CLOCK},
                         innermost(symbolizer, one)->name, innermost(symbolizer, other)->name);
    }
    return one;
}

location_id symbolizer_locate(struct symbolizer *symbolizer, struct recorded_process *process,
                              uint64_t time, uint64_t address) {
    if (!process)
        return unknown(symbolizer, NULL, CAUSE_NOT_MAPPED);
    if (symbolizer->recording->clock.kind == SAMPLE_CLOCK_NONE)
        return locate_timeless(symbolizer, process, address);
    location_id location;
    if (recall(symbolizer, process, address, time, &location))
        return location;
    const struct mapping *mapping = recorded_process_mapping(process, address, time);
    symbolizer->holds = recorded_process_mapping_holds(process, mapping);
    symbolizer->named_by_file = false;
    location = locate_in(symbolizer, process, mapping, address, time);
    if (symbolizer->holds.to)
        remember(symbolizer, process, address, symbolizer->holds, symbolizer->named_by_file,
                 location);
    return location;
}

/* `start` is where the process has the version. */
static GBytes *read_version(struct symbolizer *symbolizer, struct recorded_process *process,
                            uint64_t time, uint64_t start, const struct code_version *version) {
    const struct mapping *mapping = recorded_process_mapping(process, start, time);
    if (version->pid && !(mapping && mapping->binary && mapping->binary->file.is_image)) {
        struct code_match match = find_in_lineage(
            symbolizer, process, (struct code_query){start, time, .without_perf_map = true});
        bool is_same = match.symbol && match.symbol->span.address == start &&
                       match.symbol->span.size == version->size;
        return is_same ? code_match_instructions(&match, time) : NULL;
    }
    g_autofree uint8_t *bytes = g_malloc(version->size);
    return mapping && mapping->binary && !binary_layout(mapping->binary)->is_foreign &&
                   binary_read(mapping->binary, mapping_file_offset(mapping, start), bytes,
                               version->size) == version->size
               ? g_bytes_new_take(g_steal_pointer(&bytes), version->size)
               : NULL;
}

/* A listing then has lines and inlined callees beside the instructions without samples too. */
static void locate_instructions(struct symbolizer *symbolizer, struct recorded_process *process,
                                uint64_t time, uint64_t start, GBytes *code) {
    size_t size;
    struct stub_descriptor stub = {.begin = start, .bytes = g_bytes_get_data(code, &size)};
    stub.end = start + size;
    for (size_t at = 0; at < size; at += disassemble(&stub, at).length ?: 1)
        symbolizer_locate(symbolizer, process, time, start + at);
}

static bool have_same_lines(const struct location *a, const struct location *b) {
    bool are_same = a->frame_count == b->frame_count;
    for (uint32_t i = 0; are_same && i < a->frame_count; i++)
        are_same = a->frames[i].function == b->frames[i].function &&
                   a->frames[i].line == b->frames[i].line;
    return are_same;
}

location_id symbolizer_locate_running(struct symbolizer *symbolizer,
                                      struct recorded_process *process, uint64_t time,
                                      uint64_t address, location_id location) {
    const struct location *next = profile_location(symbolizer->profile, location);
    if (!next->version)
        return location;
    /* A window keeps no addresses, so decoding is worth its cost only where the line changes. */
    if (symbolizer->profile->info.is_windowed) {
        location_id byte_before = symbolizer_locate(symbolizer, process, time, address - 1);
        if (byte_before == LOCATION_PENDING ||
            have_same_lines(next, profile_location(symbolizer->profile, byte_before)))
            return location;
    }
    struct code_version *version = profile_version(symbolizer->profile, next->version);
    uint64_t offset = next->address - version->address;
    if (versions_ask_for_code(symbolizer->versions, next->version))
        version->code = read_version(symbolizer, process, time, address - offset, version);
    if (next->frames->line && versions_turns_hot(symbolizer->versions, next->version))
        locate_instructions(symbolizer, process, time, address - offset, version->code);
    unsigned step = symbolizer->samples_by_timer
                        ? versions_step_back(symbolizer->versions, next->version, offset)
                        : 0;
    if (!step)
        return location;
    location_id before =
        symbolizer_locate(symbolizer, process, time, address - (step & ~STEP_BACK_IN_DOUBT));
    if (before == LOCATION_PENDING)
        return location;
    const struct location *stalled = profile_location(symbolizer->profile, before);
    bool renames = stalled->frame_count != next->frame_count;
    for (uint32_t i = 0; i < next->frame_count && !renames; i++)
        renames = stalled->frames[i].function != next->frames[i].function;
    return stalled->version != next->version || (renames && step & STEP_BACK_IN_DOUBT) ? location
                                                                                       : before;
}

bool symbolizer_is_ready(struct symbolizer *symbolizer, const struct recorded_process *process,
                         uint64_t time, uint64_t address) {
    if (!process || recall(symbolizer, process, address, time, &(location_id){0}))
        return true;
    const struct mapping *mapping = recorded_process_mapping(process, address, time);
    return !mapping || !mapping->binary ||
           binary_is_ready_to_name(mapping->binary, mapping_file_offset(mapping, address));
}

static gpointer read_kernel(gpointer context) {
    struct symbolizer *symbolizer = context;
    struct kernel_symbols *kernel = kernel_symbols_read(symbolizer->recording);
    g_atomic_int_set(&symbolizer->kernel_is_read, true);
    return kernel;
}

bool symbolizer_kernel_is_ready(struct symbolizer *symbolizer) {
    if (!symbolizer->kernel && !symbolizer->kernel_reader)
        symbolizer->kernel_reader = g_thread_try_new("kallsyms", read_kernel, symbolizer, NULL);
    return !symbolizer->kernel_reader || g_atomic_int_get(&symbolizer->kernel_is_read);
}

location_id symbolizer_locate_kernel(struct symbolizer *symbolizer, uint64_t address) {
    join_kernel_reader(symbolizer);
    if (!symbolizer->kernel)
        symbolizer->kernel = kernel_symbols_read(symbolizer->recording);
    /* Modules and BPF programs may have come since the list was read. */
    bool is_fixed = kernel_symbols_are_fixed_at(symbolizer->kernel, address);
    if (!is_fixed && symbolizer->may_wait)
        return LOCATION_PENDING;
    if (!is_fixed && symbolizer->modules_may_be_old) {
        kernel_symbols_free(symbolizer->kernel);
        symbolizer->kernel = kernel_symbols_read(symbolizer->recording);
        symbolizer->modules_may_be_old = false;
    }
    location_id known;
    if (recall(symbolizer, &symbolizer->kernel, address, TIME_LATEST, &known))
        return known;
    struct location location = {.address = address, .module = KERNEL_MODULE};
    const char *name = kernel_symbols_find(symbolizer->kernel, address, &location.cause);
    function_id function = profile_add_function(symbolizer->profile, name ?: KERNEL_FRAME_NAME,
                                                name ? FRAME_KERNEL : FRAME_UNNAMED);
    return remember(symbolizer, &symbolizer->kernel, address, ALL_TIME, is_fixed,
                    add_location(symbolizer, location, function));
}
