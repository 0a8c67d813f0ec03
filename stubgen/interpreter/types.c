/* Descriptors, and what follows from a type. */
#include "stubgen/interpreter/class.h"

bool stubgen_java_parse_signature(struct class_loader *loader, struct stub_method *method) {
    struct signature signature;
    const char *text = method->descriptor;
    if (stubgen_parse_signature(&text, &signature) < 0)
        return false;
    struct stub_java_type *parameters =
        stubgen_java_allocate(loader, signature.count, sizeof *parameters);
    if (!parameters)
        return false;
    memcpy(parameters, signature.parameters, signature.count * sizeof *parameters);
    method->parameters = parameters;
    method->parameter_count = signature.count;
    method->result = signature.result;
    return stubgen_java_parameter_slots(method) <= MAX_PARAMETER_SLOTS;
}

enum stub_type stubgen_java_constant_type(enum constant_tag tag) {
    static const enum stub_type types[] = {STUB_TYPE_INT, STUB_TYPE_FLOAT, STUB_TYPE_LONG,
                                           STUB_TYPE_DOUBLE};
    return tag >= TAG_INTEGER && tag <= TAG_DOUBLE ? types[tag - TAG_INTEGER] : STUB_TYPE_OBJECT;
}

enum stub_type stubgen_java_array_element(uint32_t type_code) {
    static const enum stub_type types[] = {[4] = STUB_TYPE_BOOLEAN, STUB_TYPE_CHAR, STUB_TYPE_FLOAT,
                                           STUB_TYPE_DOUBLE,        STUB_TYPE_BYTE, STUB_TYPE_SHORT,
                                           STUB_TYPE_INT,           STUB_TYPE_LONG};
    return type_code < sizeof types / sizeof *types ? types[type_code] : STUB_TYPE_VOID;
}

const char *stub_java_type_name(enum stub_type type) {
    static const char *const names[] = {"void", "boolean", "byte",  "char",   "short",
                                        "int",  "long",    "float", "double", "Object"};
    return names[type];
}

enum tos_state stubgen_java_tos_state(struct stub_java_type type) {
    static const enum tos_state states[] = {VTOS, ITOS, ITOS, ITOS, ITOS,
                                            ITOS, LTOS, FTOS, DTOS, ATOS};
    return type.is_array ? ATOS : states[type.element];
}

uint32_t stubgen_java_slots(struct stub_java_type type) {
    return tos_slots(stubgen_java_tos_state(type));
}

uint32_t stubgen_java_parameter_slots(const struct stub_method *method) {
    uint32_t slots = 0;
    for (size_t i = 0; i < method->parameter_count; i++)
        slots += stubgen_java_slots(method->parameters[i]);
    return slots;
}
