#include "stubgen/interpreter/type_state.h"

#define REJECT(state, ...) \
    stubgen_java_fail_at((state)->loader, (state)->method, &(state)->at, __VA_ARGS__)

static const char array_letters[] = "-zbcsijfd"; /* in the order of enum stub_type */

/* The only objects that get this far are the arrays that System.arraycopy takes. */
static enum slot_type slot_type_of(struct stub_java_type type) {
    return (enum slot_type)(type.is_array ? array_letters : "-IIIIIJFDA")[type.element];
}

static bool is_reference(enum slot_type type) {
    return type == SLOT_NULL || type == SLOT_ANY_ARRAY || type >= SLOT_BYTE_ARRAY;
}

static uint32_t width(enum slot_type type) {
    return type == SLOT_LONG || type == SLOT_DOUBLE ? 2 : 1;
}

static const char *describe(enum slot_type type) {
    static const char *const names[] = {
        [SLOT_UNUSABLE] = "no usable value",
        [SLOT_INT] = "int",
        [SLOT_LONG] = "long",
        [SLOT_FLOAT] = "float",
        [SLOT_DOUBLE] = "double",
        [SLOT_SECOND_HALF] = "half of a long or double",
        [SLOT_NULL] = "null",
        [SLOT_ANY_ARRAY] = "an array of any type",
        ['z'] = "boolean[]",
        ['b'] = "byte[]",
        ['c'] = "char[]",
        ['s'] = "short[]",
        ['i'] = "int[]",
        ['j'] = "long[]",
        ['f'] = "float[]",
        ['d'] = "double[]",
    };
    return names[type];
}

enum slot_type stubgen_java_merge_types(enum slot_type left, enum slot_type right) {
    if (left == right)
        return left;
    if (!is_reference(left) || !is_reference(right))
        return SLOT_UNUSABLE;
    return left == SLOT_NULL ? right : right == SLOT_NULL ? left : SLOT_ANY_ARRAY;
}

static bool is_assignable(enum slot_type found, enum slot_type wanted) {
    return stubgen_java_merge_types(found, wanted) == wanted;
}

static enum slot_type *stack_end(const struct type_state *state) {
    return state->slots + state->method->max_locals + state->depth;
}

static bool push_slot(struct type_state *state, enum slot_type type) {
    if (state->depth == state->method->max_stack)
        return REJECT(state, "the stack grows past max_stack, %u", state->depth);
    *stack_end(state) = type;
    state->depth++;
    return true;
}

static bool push(struct type_state *state, enum slot_type type) {
    return push_slot(state, type) && (width(type) == 1 || push_slot(state, SLOT_SECOND_HALF));
}

/* Leaves the type that it found at the stack's end. */
static bool pop(struct type_state *state, enum slot_type wanted) {
    if (state->depth == 0)
        return REJECT(state, "it needs %s, but the stack is empty", describe(wanted));
    state->depth -= stack_end(state)[-1] == SLOT_SECOND_HALF ? 2 : 1;
    enum slot_type found = *stack_end(state);
    bool takes_booleans = state->at.opcode == BC_baload || state->at.opcode == BC_bastore;
    if (takes_booleans && wanted == SLOT_BYTE_ARRAY && found == SLOT_BOOLEAN_ARRAY)
        return true;
    return is_assignable(found, wanted) ||
           REJECT(state, "it needs %s, but the stack has %s", describe(wanted), describe(found));
}

static bool apply_effect(struct type_state *state) {
    const char *effect = state->at.bytecode->effect, *colon = strchr(effect, ':');
    for (const char *popped = colon; popped > effect; popped--) {
        if (!pop(state, (enum slot_type)popped[-1]))
            return false;
    }
    return !colon[1] || push(state, (enum slot_type)colon[1]);
}

static bool shuffle(struct type_state *state) {
    const char *effect = state->at.bytecode->effect;
    enum slot_type taken[MAX_SHUFFLED_SLOTS];
    uint32_t count = (uint32_t)strcspn(effect, ":");
    if (state->depth < count)
        return REJECT(state, "it needs %u slots, but the stack has %u", count, state->depth);
    state->depth -= count;
    memcpy(taken, stack_end(state), count * sizeof *taken);
    for (uint32_t i = 0; i < count; i++) {
        if (effect[i] < 'a' && taken[i] == SLOT_SECOND_HALF)
            return REJECT(state, "it splits a long or a double");
    }
    for (const char *letter = effect + count + 1; *letter; letter++) {
        if (!push_slot(state, taken[shuffled_slot(*letter)]))
            return false;
    }
    return true;
}

static bool has_local(struct type_state *state, enum slot_type type) {
    return state->at.index + width(type) <= state->method->max_locals ||
           REJECT(state, "local %u is out of range: max_locals is %u",
                  state->at.index + width(type) - 1, state->method->max_locals);
}

static bool read_local(struct type_state *state, enum slot_type wanted) {
    if (!has_local(state, wanted))
        return false;
    enum slot_type found = state->slots[state->at.index];
    return is_assignable(found, wanted) ||
           REJECT(state, "it needs %s, but local %u has %s", describe(wanted), state->at.index,
                  describe(found));
}

static void set_local(struct type_state *state, uint32_t index, enum slot_type type) {
    if (index > 0 && width(state->slots[index - 1]) == 2)
        state->slots[index - 1] = SLOT_UNUSABLE;
    state->slots[index] = type;
    if (width(type) == 2)
        state->slots[index + 1] = SLOT_SECOND_HALF;
}

static bool store_local(struct type_state *state, enum slot_type wanted) {
    if (!has_local(state, wanted) || !pop(state, wanted))
        return false;
    set_local(state, state->at.index, *stack_end(state));
    return true;
}

static bool call(struct type_state *state, const struct stub_method *callee) {
    for (size_t i = callee->parameter_count; i > 0; i--) {
        if (!pop(state, slot_type_of(callee->parameters[i - 1])))
            return false;
    }
    return callee->result.element == STUB_TYPE_VOID || push(state, slot_type_of(callee->result));
}

static bool return_result(struct type_state *state) {
    struct stub_java_type result = state->method->public.result;
    if (stubgen_java_tos_state(result) != state->at.bytecode->in)
        return REJECT(state, "the method returns %s%s", stub_java_type_name(result.element),
                      result.is_array ? "[]" : "");
    return result.element == STUB_TYPE_VOID || pop(state, slot_type_of(result));
}

static bool new_array(struct type_state *state) {
    struct stub_java_type type = {stubgen_java_array_element(state->at.index), true};
    if (type.element == STUB_TYPE_VOID)
        return REJECT(state, "unknown array type code %u", state->at.index);
    return apply_effect(state) && push(state, slot_type_of(type));
}

void stubgen_java_init_type_state(struct type_state *state) {
    const struct stub_method *method = &state->method->public;
    uint32_t local = 0;
    for (size_t i = 0; i < method->parameter_count; i++) {
        set_local(state, local, slot_type_of(method->parameters[i]));
        local += stubgen_java_slots(method->parameters[i]);
    }
}

bool stubgen_java_check_instruction(struct type_state *state) {
    const char *effect = state->at.bytecode->effect;
    const struct java_constant *constant = java_constant(state->loader->loaded, state->at.index);
    switch (state->at.bytecode->kind) {
    case KIND_CONSTANT:
        return push(state, slot_type_of((struct stub_java_type){
                               stubgen_java_constant_type(constant->tag), false}));
    case KIND_LOAD:
        return read_local(state, (enum slot_type)effect[1]) &&
               push(state, state->slots[state->at.index]);
    case KIND_STORE:
        return store_local(state, (enum slot_type)effect[0]);
    case KIND_INCREMENT:
        return read_local(state, SLOT_INT);
    case KIND_SHUFFLE:
        return shuffle(state);
    case KIND_RETURN:
        return return_result(state);
    case KIND_GET:
        return push(state, slot_type_of(constant->field->type));
    case KIND_PUT:
        return pop(state, slot_type_of(constant->field->type));
    case KIND_CALL:
        return call(state, constant->signature);
    case KIND_NEW_ARRAY:
        return new_array(state);
    default:
        return apply_effect(state);
    }
}
