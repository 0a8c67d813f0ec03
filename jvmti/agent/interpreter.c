#include "jvmti/agent/interpreter.h"

#include "jvmti/agent/codelet_frames.h"
#include "jvmti/agent/messages.h"
#include "jvmti/agent/publisher.h"
#include "jvmti/agent/stub_names.h"
#include "perfmap/base/vector.h"

#define BYTECODES 256
#define METHOD_ENTRY "method_entry_point_"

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

struct description {
    struct convention convention;
    bool is_known;
    struct steps steps;
    range_list ranges;
};

static bool begins_with(const char *name, const char *prefix) {
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

/* Deoptimization makes frames that return into its entries. */
static bool holds_return_addresses(const char *name) {
    return begins_with(name, "return_entry") || begins_with(name, "invoke_return_entry") ||
           begins_with(name, "deoptimization_entry");
}

/* An abstract method gets no frame: its entry throws from the caller's. */
static struct codelet_role role_of(const char *name) {
    return (struct codelet_role){
        .enters_method = begins_with(name, METHOD_ENTRY) && !strstr(name, "abstract"),
        .is_call_site = holds_return_addresses(name) || begins_with(name, METHOD_ENTRY "native"),
    };
}

static void publish_part(const char *group, const char *name, struct span code, uint32_t flags,
                         struct description *description) {
    struct perfmap_details details = {.size = sizeof details};
    description->steps.failed |= !description->is_known;
    steps_attach(&description->steps, &details);
    struct perfmap_symbol symbol = {.group = group,
                                    .name = name,
                                    .code = (const void *)code.start,
                                    .size = code.end - code.start,
                                    .kind = PERFMAP_KIND_INTERPRETER,
                                    .flags = flags | PERFMAP_UNWIND_FOR_TOOLS,
                                    .details = &details};
    publish(&symbol, 1);
}

static void publish_code(const char *group, const char *name, struct span code,
                         struct description *description) {
    if (code.start >= code.end)
        return;
    codelet_describe(code, role_of(name), &description->convention, &description->steps,
                     &description->ranges);
    publish_part(group, name, code, 0, description);
}

static void publish_codelet(const struct codelet *codelet, struct description *description) {
    /* Tools look up the byte before a return address. For the first entry, that is in the header.
     */
    if (holds_return_addresses(codelet->name)) {
        struct span before = {codelet->code - processor.alignment, codelet->code};
        codelet_describe_call_site(before, &description->convention, &description->steps,
                                   &description->ranges);
        publish_part(LEAD_IN_GROUP, codelet->name, before, PERFMAP_NO_ADOPTED_PROBE, description);
    }
    publish_code(LEAD_IN_GROUP, codelet->name, (struct span){codelet->code, codelet->body},
                 description);
    publish_code(INTERPRETER_GROUP, codelet->name, (struct span){codelet->body, codelet->whole.end},
                 description);
}

static void publish_codelets(const codelet_list *codelets) {
    struct description description = {0};
    const struct codelet *end = codelets->items + codelets->count;
    for (const struct codelet *codelet = codelets->items; codelet < end; codelet++)
        if (strcmp(codelet->name, METHOD_ENTRY "zerolocals_synchronized") == 0)
            description.is_known = codelet_find_convention(
                (struct span){codelet->code, codelet->whole.end}, &description.convention);
    for (const struct codelet *codelet = codelets->items; codelet < end; codelet++)
        publish_codelet(codelet, &description);
    if (description.is_known)
        perfmap_describe_interpreter(publisher_map(), description.ranges.items,
                                     description.ranges.count);
    else
        log_message(
            "this JVM's interpreter builds frames of an unknown layout, so stacks end there");
    free(description.steps.list.items);
    free(description.ranges.items);
}

bool interpreter_publish_codelets(struct span blob) {
    struct layout layout;
    codelet_list codelets = {0};
    bool done = find_layout(&layout) && list_codelets(&layout, blob, &codelets);
    if (done) {
        find_code(&layout, &codelets);
        done = find_bodies(&codelets);
    }
    if (done)
        publish_codelets(&codelets);
    free(codelets.items);
    return done;
}
