#include "jvmti/agent/interpreter.h"

#include "jvmti/agent/publisher.h"
#include "jvmti/agent/stub_names.h"
#include "jvmti/agent/vector.h"

#define BYTECODES 256

struct codelet {
    struct span whole; /* with its header */
    uintptr_t code;
    uintptr_t body; /* where a bytecode's entries meet; otherwise the same as `code` */
    int32_t bytecode;
    char name[STUB_NAME_SIZE];
};

typedef VECTOR(struct codelet) codelet_list;

struct layout {
    struct vm_field queue, buffer, begin, end, size, description, bytecode;
    size_t header_size;
};

static bool find_layout(struct layout *layout) {
    return vm_find_field("AbstractInterpreter", "_code", &layout->queue) &&
           vm_find_field("StubQueue", "_stub_buffer", &layout->buffer) &&
           vm_find_field("StubQueue", "_queue_begin", &layout->begin) &&
           vm_find_field("StubQueue", "_queue_end", &layout->end) &&
           vm_find_field("InterpreterCodelet", "_size", &layout->size) &&
           vm_find_field("InterpreterCodelet", "_description", &layout->description) &&
           vm_find_field("InterpreterCodelet", "_bytecode", &layout->bytecode) &&
           vm_find_size("InterpreterCodelet", &layout->header_size) && vm_read(0, layout->queue);
}

static bool list_codelets(const struct layout *layout, struct span blob, codelet_list *codelets) {
    uintptr_t queue = vm_read(0, layout->queue);
    uintptr_t next = vm_read(queue, layout->buffer) + vm_read(queue, layout->begin);
    uintptr_t end = vm_read(queue, layout->buffer) + vm_read(queue, layout->end);
    if (next < blob.start || end > blob.end)
        return false;
    while (next + layout->header_size <= end) {
        uint64_t size = vm_read(next, layout->size);
        const char *description = vm_constant_string(vm_read(next, layout->description));
        if (size < layout->header_size || size > end - next || !description)
            return false;
        struct codelet codelet = {.whole = {next, next + size},
                                  .bytecode = (int32_t)vm_read(next, layout->bytecode)};
        format_stub(codelet.name, description);
        if (!VECTOR_APPEND(*codelets, codelet))
            return false;
        next += size;
    }
    return codelets->count > 0;
}

/* Code follows the header at the next multiple of CodeEntryAlignment. A JVM that does not show that
 * flag aligns its codelets to it too, so it can be derived from their addresses. */
static void find_code(const struct layout *layout, codelet_list *codelets) {
    uintptr_t alignment = vm_flag_number("CodeEntryAlignment");
    if (alignment == 0) {
        for (size_t i = 0; i < codelets->count; i++)
            alignment |= codelets->items[i].whole.start;
        alignment &= -alignment;
    }
    for (size_t i = 0; i < codelets->count; i++) {
        struct codelet *codelet = &codelets->items[i];
        codelet->body = codelet->code =
            (codelet->whole.start + layout->header_size + alignment - 1) & -alignment;
    }
}

/*
 * A bytecode has an entry for each state of the top of the stack, and all fall through to the last.
 * The dispatch table has a row of entries for each state. It is not exported, but a row can be
 * recognized among the JVM's variables: it starts with pointers into the codelets of bytecodes 0
 * and 1.
 */
static bool find_bodies(codelet_list *codelets) {
    struct codelet *by_bytecode[BYTECODES] = {0};
    for (size_t i = 0; i < codelets->count; i++)
        if (codelets->items[i].bytecode >= 0 && codelets->items[i].bytecode < BYTECODES)
            by_bytecode[codelets->items[i].bytecode] = &codelets->items[i];
    if (!by_bytecode[0] || !by_bytecode[1])
        return false;
    bool found = false;
    struct span variables = vm_variables();
    const volatile uintptr_t *row = (const uintptr_t *)(variables.start & -sizeof(uintptr_t));
    for (; (uintptr_t)(row + BYTECODES) <= variables.end; row++) {
        if (!span_holds(by_bytecode[0]->whole, row[0]) ||
            !span_holds(by_bytecode[1]->whole, row[1]))
            continue;
        found = true;
        for (size_t i = 0; i < BYTECODES; i++) {
            struct codelet *codelet = by_bytecode[i];
            uintptr_t entry = row[i];
            if (codelet && span_holds(codelet->whole, entry) && entry > codelet->body)
                codelet->body = entry;
        }
    }
    return found;
}

static struct perfmap_symbol symbol_for(const char *group, const char *name, uintptr_t start,
                                        uintptr_t end) {
    return (struct perfmap_symbol){.group = group,
                                   .name = name,
                                   .code = (const void *)start,
                                   .size = end - start,
                                   .kind = PERFMAP_KIND_INTERPRETER};
}

static bool publish_codelets(const codelet_list *codelets) {
    struct perfmap_symbol *symbols = calloc(codelets->count, 2 * sizeof *symbols);
    if (!symbols)
        return false;
    size_t count = 0;
    for (size_t i = 0; i < codelets->count; i++) {
        const struct codelet *codelet = &codelets->items[i];
        if (codelet->code < codelet->body)
            symbols[count++] =
                symbol_for(LEAD_IN_GROUP, codelet->name, codelet->code, codelet->body);
        if (codelet->body < codelet->whole.end)
            symbols[count++] =
                symbol_for(INTERPRETER_GROUP, codelet->name, codelet->body, codelet->whole.end);
    }
    publish(symbols, count);
    free(symbols);
    return true;
}

bool interpreter_publish_codelets(struct span blob) {
    struct layout layout;
    codelet_list codelets = {0};
    bool done = find_layout(&layout) && list_codelets(&layout, blob, &codelets);
    if (done) {
        find_code(&layout, &codelets);
        done = find_bodies(&codelets) && publish_codelets(&codelets);
    }
    free(codelets.items);
    return done;
}
