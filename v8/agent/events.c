#include "v8/agent/events.h"

#include <errno.h>
#include <string.h>

#include "perfmap/base/clock.h"
#include "v8/agent/interpreter.h"
#include "v8/agent/layout.h"
#include "v8/agent/publisher.h"
#include "v8/agent/regexp.h"

/* While an isolate reports its existing code: since when that has been there. Otherwise 0. */
static _Thread_local uint64_t starting_ns;

static bool has_prefix(const char *name, const char *prefix) {
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

/* A frame holds a tagged pointer to its bytecode, and its position is an offset from that. */
static uint32_t bytecode_header(void) {
    return (uint32_t)layout.bytecode_start - OBJECT_TAG;
}

/* Each of these says whether it has taken the name. */

static bool add_bytecode(struct perfmap_symbol symbol, tagged function) {
    tagged bytecode = function ? heap_bytecode_at(symbol.code) : 0;
    if (!bytecode)
        return false;
    struct perfmap_function published = {
        .name = symbol.name,
        .id = bytecode,
        .id_count = bytecode_header() + (uint32_t)symbol.size,
        .first_position = bytecode_header(),
        .time_ns = symbol.time_ns,
    };
    publisher_add_function(published, source_of_bytecode(&symbol, bytecode, function));
    return true;
}

/* A function that runs a builtin is reported with the builtin's address, which has no header. */
static bool add_compiled(struct perfmap_symbol symbol, tagged function) {
    tagged code = heap_code_at(symbol.code, function);
    if (code)
        publisher_add_symbol(symbol, source_of_code(&symbol, code, function));
    return code;
}

static bool add_other(struct perfmap_symbol symbol) {
    if (has_prefix(symbol.name, "BytecodeHandler:") ||
        has_prefix(symbol.name, "Builtin:Interpreter"))
        symbol.kind = PERFMAP_KIND_INTERPRETER;
    else if (has_prefix(symbol.name, "Builtin:") || has_prefix(symbol.name, "Stub:"))
        symbol.kind = PERFMAP_KIND_STUB;
    /* Isolates may share their builtins. */
    if (starting_ns && symbol.kind != PERFMAP_KIND_COMPILED &&
        publisher_has_symbol(symbol.code, symbol.size))
        return false;
    interpreter_describe(&symbol);
    struct source source = {0};
    if (has_prefix(symbol.name, "RegExp")) {
        symbol.flags = PERFMAP_UNWIND_FOR_TOOLS;
        regexp_add_frame(&source, symbol.code, symbol.size);
    }
    publisher_add_symbol(symbol, source);
    return true;
}

static void add(const struct code_event *event) {
    char *name = strndup(event->name, event->name_length);
    if (!name)
        return;
    tagged function = event->function ? heap_cast(*event->function, layout.type.function) : 0;
    struct perfmap_symbol symbol = {
        .name = name,
        .code = event->start,
        .size = event->size,
        .time_ns = starting_ns ?: monotonic_ns(),
    };
    bool taken = event->code_type == BYTE_CODE ? add_bytecode(symbol, function)
                 : function                    ? add_compiled(symbol, function)
                                               : add_other(symbol);
    if (!taken)
        free(name);
}

/* On any of the collector's threads. */
static void move(const struct code_event *event) {
    uint32_t header = bytecode_header();
    if (event->code_type == BYTE_CODE)
        publisher_move_function((uintptr_t)event->start - header,
                                (uintptr_t)event->new_start - header, header + event->size);
    else
        publisher_move_symbol(event->start, event->new_start, event->size);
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

void events_start(struct isolate *isolate, uint64_t since_ns) {
    starting_ns = since_ns;
    v8_set_code_event_handler(isolate, REPORT_EXISTING_CODE, on_code_event);
    starting_ns = 0;
}
