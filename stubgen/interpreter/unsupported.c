/* Finds the methods that can reach an unsupported feature. The other methods can still run. */
#include "stubgen/interpreter/class.h"

#define NOT_AVAILABLE ", which the interpreter does not have"

static bool mark_unsupported(struct java_method *method, const char *reason) {
    method->blocked_by = method;
    method->unsupported_reason = reason;
    return reason != NULL;
}

static bool mark_unsupported_at(struct class_loader *loader, struct java_method *method,
                                const char *what, uint32_t offset, const char *needs) {
    char line[sizeof " (line 65535)"] = "";
    uint16_t number = (uint16_t)stubgen_java_line_of(method, offset);
    if (number)
        snprintf(line, sizeof line, " (line %u)", number);
    return needs && mark_unsupported(method, stubgen_java_format(
                                                 loader, "%s at offset %u%s needs %s" NOT_AVAILABLE,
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

static bool check_constant(struct class_loader *loader, struct java_method *method,
                           const struct instruction *at) {
    enum constant_tag tag = java_constant(loader->loaded, at->index)->tag;
    if (tag == TAG_STRING)
        return mark_unsupported_at(loader, method, at->bytecode->name, at->offset, "strings");
    if (tag == TAG_CLASS || (tag >= TAG_METHOD_HANDLE && tag <= TAG_DYNAMIC))
        return mark_unsupported_at(loader, method, at->bytecode->name, at->offset, "objects");
    struct stub_java_type type = {stubgen_java_constant_type(tag), false};
    if (type.element == STUB_TYPE_OBJECT ||
        (stubgen_java_slots(type) == 2) != (at->opcode == BC_ldc2_w))
        return stubgen_java_fail_at(
            loader, method, at, "constant %u has the wrong type for this instruction", at->index);
    return true;
}

static bool check_reference(struct class_loader *loader, struct java_method *method,
                            const struct instruction *at) {
    const struct java_constant *constant = java_constant(loader->loaded, at->index);
    bool is_call = at->bytecode->kind == KIND_CALL;
    if (is_call ? constant->tag != TAG_METHOD && constant->tag != TAG_INTERFACE_METHOD
                : constant->tag != TAG_FIELD)
        return stubgen_java_fail_at(loader, method, at, "constant %u is not a %s reference",
                                    at->index, is_call ? "method" : "field");
    if (constant->field && constant->field->type.element == STUB_TYPE_OBJECT)
        return mark_unsupported_at(loader, method, at->bytecode->name, at->offset, "objects");
    const char *supertype = loader->loaded->non_jdk_supertype;
    if (supertype && at->opcode == BC_getstatic && constant->field && !constant->field->is_final)
        return mark_unsupported_at(
            loader, method, at->bytecode->name, at->offset,
            stubgen_java_format(loader, "whatever the initializer of %s stores in %s", supertype,
                                constant->field->name));
    if (constant->field)
        return add_caller(loader, loader->loaded->initializer, method);
    if (constant->signature)
        return add_caller(loader, constant->method, method);
    struct java_reference missing = stubgen_java_reference_of(loader->loaded, constant);
    return mark_unsupported_at(
        loader, method, at->bytecode->name, at->offset,
        stubgen_java_format(loader, "%s.%s", missing.class_name, missing.name));
}

static bool check_instruction(struct class_loader *loader, struct java_method *method,
                              const struct instruction *at) {
    switch (at->bytecode->kind) {
    case KIND_UNSUPPORTED:
        return mark_unsupported_at(loader, method, at->bytecode->name, at->offset,
                                   at->bytecode->needs);
    case KIND_CONSTANT:
        return check_constant(loader, method, at);
    case KIND_GET:
    case KIND_PUT:
    case KIND_CALL:
        return check_reference(loader, method, at);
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

bool stubgen_java_find_unsupported(struct class_loader *loader, struct java_method *method) {
    if (!(method->access & ACCESS_STATIC))
        return mark_unsupported(method, "it is not static");
    if (method->access & (ACCESS_NATIVE | ACCESS_ABSTRACT))
        return mark_unsupported(method, "it is native or abstract");
    struct instruction at;
    for (uint32_t offset = 0; offset < method->code_size; offset += at.length) {
        const char *fault = classfile_decode(method->code, method->code_size, offset, &at);
        if (fault)
            return stubgen_java_fail_at(loader, method, &at, "%s", fault);
        if ((int32_t)offset == method->first_handler)
            return mark_unsupported_at(loader, method, at.bytecode->name, offset,
                                       "exception handlers");
        if (!check_instruction(loader, method, &at) || method->blocked_by)
            return !loader->error;
    }
    if (method->first_handler >= 0)
        return stubgen_java_fail_at(loader, method,
                                    &(struct instruction){.offset = method->first_handler},
                                    "an exception handler does not begin at an instruction");
    if (method->access & ACCESS_SYNCHRONIZED)
        return mark_unsupported(method, "it is synchronized, and so needs threads" NOT_AVAILABLE);
    if (has_object_in_signature(&method->public))
        return mark_unsupported(method, "its parameters or its result need objects" NOT_AVAILABLE);
    return true;
}

void stubgen_java_propagate_unsupported(struct stub_class *loaded) {
    struct java_method *worklist = NULL;
    for (size_t i = 0; i < loaded->method_count; i++) {
        if (loaded->methods[i].blocked_by) {
            loaded->methods[i].next_in_worklist = worklist;
            worklist = &loaded->methods[i];
        }
    }
    while (worklist) {
        const struct java_method *callee = worklist;
        worklist = callee->next_in_worklist;
        for (const struct java_caller *caller = callee->callers; caller; caller = caller->next) {
            if (caller->method->blocked_by)
                continue;
            caller->method->blocked_by = callee->blocked_by;
            caller->method->next_in_worklist = worklist;
            worklist = caller->method;
        }
    }
}
