/* Descriptors, and what follows from a type. */
#include "stubgen/interpreter/class.h"

static const char letters[] = "VZBCSIJFD"; /* in the order of enum stub_type */

/* Returns the end of the type, or NULL. */
static const char *read_type(const char *text, struct stub_java_type *type) {
    size_t dimensions = strspn(text, "[");
    text += dimensions;
    *type = (struct stub_java_type){STUB_TYPE_OBJECT, false};
    if (*text == 'L') {
        const char *end = strchr(text, ';');
        return end ? end + 1 : NULL;
    }
    const char *letter = *text ? strchr(letters, *text) : NULL;
    if (!letter || (*text == 'V' && dimensions > 0))
        return NULL;
    if (dimensions <= 1)
        *type = (struct stub_java_type){(enum stub_type)(letter - letters), dimensions == 1};
    return text + 1;
}

bool stubgen_java_parse_type(const char *descriptor, struct stub_java_type *type) {
    const char *end = read_type(descriptor, type);
    return end && !*end && type->element != STUB_TYPE_VOID;
}

bool stubgen_java_parse_signature(struct class_loader *loader, struct stub_method *method) {
    struct stub_java_type found[MAX_PARAMETER_SLOTS];
    size_t count = 0;
    const char *text = method->descriptor;
    if (*text++ != '(')
        return false;
    for (; *text != ')'; count++) {
        text = count < MAX_PARAMETER_SLOTS ? read_type(text, &found[count]) : NULL;
        if (!text || found[count].element == STUB_TYPE_VOID)
            return false;
    }
    text = read_type(text + 1, &method->result);
    struct stub_java_type *parameters = stubgen_java_allocate(loader, count, sizeof *parameters);
    if (!text || *text || !parameters)
        return false;
    method->parameters = memcpy(parameters, found, count * sizeof *parameters);
    method->parameter_count = count;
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
