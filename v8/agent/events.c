#include "v8/agent/events.h"

#include <errno.h>
#include <string.h>

#include "v8/agent/interpreter.h"
#include "v8/agent/layout.h"
#include "v8/agent/regexp.h"
#include "v8/agent/source.h"
#include "v8/agent/sweep.h"

static struct perfmap *_Atomic map;

/* Each isolate begins by reporting some 2,000 builtins, which take one write this way. */
static _Thread_local VECTOR(struct perfmap_symbol) builtins;
/* While it reports its existing code: since when that has been there. Otherwise 0. */
static _Thread_local uint64_t starting_ns;

static bool has_prefix(const char *name, const char *prefix) {
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

/* A frame holds a tagged pointer to its bytecode, and its position is an offset from that. */
static uint32_t bytecode_header(void) {
    return (uint32_t)layout.bytecode_start - OBJECT_TAG;
}

static void add_bytecode(const struct code_event *event, tagged function, const char *name) {
    tagged bytecode = function ? heap_bytecode_at(event->start) : 0;
    if (!bytecode)
        return;
    struct source source = source_of_bytecode(bytecode, event->size, function, name);
    struct perfmap_function published = {
        .name = name,
        .id = bytecode,
        .id_count = bytecode_header() + (uint32_t)event->size,
        .first_position = bytecode_header(),
        .lines = source.lines.items,
        .line_count = source.lines.count,
        .time_ns = starting_ns,
    };
    if (perfmap_publish_functions(map, &published, 1) != 0) { /* too many lines */
        published.line_count = 0;
        perfmap_publish_functions(map, &published, 1);
    }
    source_free(&source);
    sweep_track(map, bytecode, true);
}

static void publish(struct perfmap_symbol symbol) {
    if (perfmap_publish_batch(map, &symbol, 1) != 0) { /* too many details */
        symbol.details = NULL;
        perfmap_publish_batch(map, &symbol, 1);
    }
    sweep_track(map, (uintptr_t)symbol.code, false);
}

static void add_compiled(struct perfmap_symbol symbol, tagged function) {
    /* A function that runs a builtin is reported with the builtin's address. */
    tagged code = heap_code_at(symbol.code, function);
    if (!code)
        return;
    struct source source = source_of_code(map, &symbol, code, function);
    symbol.details = &(struct perfmap_details){
        .size = sizeof(struct perfmap_details),
        .lines = source.lines.items,
        .line_count = source.lines.count,
        .inlines = source.inlines.items,
        .inline_count = source.inlines.count,
    };
    publish(symbol);
    source_free(&source);
}

static void add_regexp(struct perfmap_symbol symbol) {
    struct perfmap_frame_step steps[REGEXP_STEPS_MAX];
    struct perfmap_details details = {
        .size = sizeof details,
        .frame = steps,
        .frame_step_count = regexp_frame(symbol.code, symbol.size, steps),
    };
    symbol.flags = PERFMAP_UNWIND_FOR_TOOLS;
    symbol.details = details.frame_step_count ? &details : NULL;
    publish(symbol);
}

static void add(const struct code_event *event) {
    char *name = strndup(event->name, event->name_length);
    if (!name)
        return;
    tagged function = event->function ? heap_cast(*event->function, layout.type.function) : 0;
    struct perfmap_symbol symbol = {
        .name = name, .code = event->start, .size = event->size, .time_ns = starting_ns};
    if (has_prefix(name, "BytecodeHandler:") || has_prefix(name, "Builtin:Interpreter"))
        symbol.kind = PERFMAP_KIND_INTERPRETER;
    else if (has_prefix(name, "Builtin:") || has_prefix(name, "Stub:"))
        symbol.kind = PERFMAP_KIND_STUB;

    if (event->code_type == BYTE_CODE)
        add_bytecode(event, function, name);
    else if (function)
        add_compiled(symbol, function);
    else if (has_prefix(name, "RegExp"))
        add_regexp(symbol);
    else if (starting_ns && symbol.kind != PERFMAP_KIND_COMPILED && VECTOR_APPEND(builtins, symbol))
        return;
    else
        publish(symbol);
    free(name);
}

/* On any of the collector's threads. V8 also moves code that it has not reported yet, which may lie
 * where a dead function of another size did. */
static void move(const struct code_event *event) {
    struct perfmap_range old;
    if (event->code_type == BYTE_CODE) {
        uintptr_t from = (uintptr_t)event->start - bytecode_header();
        uintptr_t to = (uintptr_t)event->new_start - bytecode_header();
        if (perfmap_lookup_function(map, from, &old, NULL, 0) == 0 &&
            old.size == bytecode_header() + event->size &&
            perfmap_move_function(map, from, to) == 0)
            sweep_track(map, to, true);
    } else if (perfmap_lookup(map, event->start, &old, NULL, 0) == 0 && old.size == event->size &&
               perfmap_move(map, event->start, event->new_start) == 0) {
        sweep_track(map, (uintptr_t)event->new_start, false);
    }
}

static void on_code_event(const struct code_event *event) {
    if (event->type != CODE_ADDED && event->type != CODE_MOVED)
        return;
    int error = errno;
    if (event->type == CODE_ADDED)
        add(event);
    else
        move(event);
    errno = error;
}

static void publish_builtins(void) {
    /* Isolates may share them. */
    struct perfmap_range known;
    bool are_new = builtins.count &&
                   (perfmap_lookup(map, builtins.items->code, &known, NULL, 0) ||
                    known.code != builtins.items->code || known.size != builtins.items->size);
    if (are_new)
        perfmap_publish_batch(map, builtins.items, builtins.count);
    for (size_t i = 0; i < builtins.count; i++) {
        if (are_new) {
            interpreter_describe(map, &builtins.items[i]);
            sweep_track(map, (uintptr_t)builtins.items[i].code, false);
        }
        free((char *)builtins.items[i].name);
    }
    free(builtins.items);
    memset(&builtins, 0, sizeof builtins);
}

void events_start(struct isolate *isolate, struct perfmap *handle, uint64_t since_ns) {
    map = handle;
    starting_ns = since_ns;
    v8_set_code_event_handler(isolate, REPORT_EXISTING_CODE, on_code_event);
    starting_ns = 0;
    publish_builtins();
}
