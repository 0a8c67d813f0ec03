/* Finds the methods that can reach what the interpreter lacks. The class is sound all the same. */
#include "stubgen/interpreter/class.h"

#define UNSUPPORTED ", which the interpreter does not have"

static bool refuse(struct java_method *method, const char *reason) {
    method->culprit = method;
    method->refusal = reason;
    return reason != NULL;
}

static bool refuse_at(struct class_loader *loader, struct java_method *method, const char *what,
                      uint32_t offset, const char *needs) {
    char line[sizeof " (line 65535)"] = "";
    uint16_t number = (uint16_t)stubgen_java_line_of(method, offset);
    if (number)
        snprintf(line, sizeof line, " (line %u)", number);
    return needs &&
           refuse(method, stubgen_java_format(loader, "%s at offset %u%s needs %s" UNSUPPORTED,
                                              what, offset, line, needs));
}

static bool add_caller(struct class_loader *loader, struct java_method *callee,
                       struct java_method *caller) {
    if (!callee || (callee->callers && callee->callers->method == caller))
        return true;
    struct java_caller *link = stubgen_java_allocate(loader, 1, sizeof *link);
    if (!link)
        return false;
    *link = (struct java_caller){caller, callee->callers};
    callee->callers = link;
    return true;
}

static bool screen_constant(struct class_loader *loader, struct java_method *method,
                            const struct instruction *at) {
    enum constant_tag tag = java_constant(loader->loaded, at->index)->tag;
    if (tag == TAG_STRING)
        return refuse_at(loader, method, at->bytecode->name, at->offset, "strings");
    if (tag == TAG_CLASS || (tag >= TAG_METHOD_HANDLE && tag <= TAG_DYNAMIC))
        return refuse_at(loader, method, at->bytecode->name, at->offset, "objects");
    struct stub_java_type type = {stubgen_java_constant_type(tag), false};
    if (type.element == STUB_TYPE_OBJECT ||
        (stubgen_java_slots(type) == 2) != (at->opcode == BC_ldc2_w))
        return stubgen_java_fail_at(loader, method, at, "constant %u is not one that it loads",
                                    at->index);
    return true;
}

static bool screen_reference(struct class_loader *loader, struct java_method *method,
                             const struct instruction *at) {
    const struct java_constant *constant = java_constant(loader->loaded, at->index);
    bool is_call = at->bytecode->kind == KIND_CALL;
    if (is_call ? constant->tag != TAG_METHOD && constant->tag != TAG_INTERFACE_METHOD
                : constant->tag != TAG_FIELD)
        return stubgen_java_fail_at(loader, method, at, "constant %u is no %s", at->index,
                                    is_call ? "method" : "field");
    if (constant->field && constant->field->type.element == STUB_TYPE_OBJECT)
        return refuse_at(loader, method, at->bytecode->name, at->offset, "objects");
    const char *supertype = loader->loaded->foreign_supertype;
    if (supertype && at->opcode == BC_getstatic && constant->field && !constant->field->is_final)
        return refuse_at(loader, method, at->bytecode->name, at->offset,
                         stubgen_java_format(loader, "whatever the initializer of %s stores in %s",
                                             supertype, constant->field->name));
    if (constant->field)
        return add_caller(loader, loader->loaded->initializer, method);
    if (constant->signature)
        return add_caller(loader, constant->method, method);
    struct java_reference missing = stubgen_java_reference_of(loader->loaded, constant);
    return refuse_at(loader, method, at->bytecode->name, at->offset,
                     stubgen_java_format(loader, "%s.%s", missing.class_name, missing.name));
}

static bool screen_instruction(struct class_loader *loader, struct java_method *method,
                               const struct instruction *at) {
    switch (at->bytecode->kind) {
    case KIND_LACKING:
        return refuse_at(loader, method, at->bytecode->name, at->offset, at->bytecode->needs);
    case KIND_CONSTANT:
        return screen_constant(loader, method, at);
    case KIND_GET:
    case KIND_PUT:
    case KIND_CALL:
        return screen_reference(loader, method, at);
    default:
        return true;
    }
}

static bool has_object_in_signature(const struct stub_method *method) {
    bool found = method->result.element == STUB_TYPE_OBJECT;
    for (size_t i = 0; i < method->parameter_count; i++)
        found |= method->parameters[i].element == STUB_TYPE_OBJECT;
    return found;
}

bool stubgen_java_screen(struct class_loader *loader, struct java_method *method) {
    if (!(method->access & ACCESS_STATIC))
        return refuse(method, "it is not static");
    if (method->access & (ACCESS_NATIVE | ACCESS_ABSTRACT))
        return refuse(method, "it is native or abstract");
    struct instruction at;
    for (uint32_t offset = 0; offset < method->code_size; offset += at.length) {
        const char *fault = stubgen_java_decode(method->code, method->code_size, offset, &at);
        if (fault)
            return stubgen_java_fail_at(loader, method, &at, "%s", fault);
        if ((int32_t)offset == method->first_handler)
            return refuse_at(loader, method, at.bytecode->name, offset, "exception handlers");
        if (!screen_instruction(loader, method, &at) || method->culprit)
            return !loader->error;
    }
    if (method->first_handler >= 0)
        return stubgen_java_fail_at(loader, method,
                                    &(struct instruction){.offset = method->first_handler},
                                    "a handler begins where no instruction does");
    if (method->access & ACCESS_SYNCHRONIZED)
        return refuse(method, "it is synchronized, and so needs threads" UNSUPPORTED);
    if (has_object_in_signature(&method->public))
        return refuse(method, "its parameters or its result need objects" UNSUPPORTED);
    return true;
}

void stubgen_java_spread_refusals(struct stub_class *loaded) {
    struct java_method *pending = NULL;
    for (size_t i = 0; i < loaded->method_count; i++) {
        if (loaded->methods[i].culprit) {
            loaded->methods[i].next_refused = pending;
            pending = &loaded->methods[i];
        }
    }
    while (pending) {
        const struct java_method *refused = pending;
        pending = refused->next_refused;
        for (const struct java_caller *caller = refused->callers; caller; caller = caller->next) {
            if (caller->method->culprit)
                continue;
            caller->method->culprit = refused->culprit;
            caller->method->next_refused = pending;
            pending = caller->method;
        }
    }
}
