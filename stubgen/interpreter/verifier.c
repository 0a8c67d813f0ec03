/* Infers the types along every path of a method, until no branch target learns anything new.
 * The file's own StackMapTable is not trusted, and so not read. */
#include <errno.h>
#include <stdlib.h>

#include "stubgen/interpreter/type_state.h"

/* Slots visited in one class. It bounds the verifier's time and memory. */
enum {
    MAX_WORK = 1 << 28
};

/* One for each byte of code. */
struct place {
    bool begins_instruction;
    bool is_target;
    bool is_pending;
    uint32_t depth;
    enum slot_type *slots; /* NULL until a path has reached the target */
};

struct verifier {
    struct type_state state;
    struct place *places;
    uint32_t pending_count;
};

#define REJECT(v, ...) \
    stubgen_java_fail_at((v)->state.loader, (v)->state.method, &(v)->state.at, __VA_ARGS__)

static void decode(struct verifier *v, uint32_t offset) {
    stubgen_java_decode(v->state.method->code, v->state.method->code_size, offset, &v->state.at);
}

static bool find_targets(struct verifier *v) {
    const struct instruction *at = &v->state.at;
    uint32_t size = v->state.method->code_size;
    for (uint32_t offset = 0; offset < size; offset += at->length) {
        decode(v, offset);
        v->places[offset].begins_instruction = true;
    }
    for (uint32_t offset = 0; offset < size; offset += at->length) {
        decode(v, offset);
        for (uint32_t i = 0; i < at->target_count; i++) {
            int64_t target = stubgen_java_branch_target(at, i);
            if (target < 0 || target >= size || !v->places[target].begins_instruction)
                return REJECT(v, "no instruction begins at its target, %lld", (long long)target);
            v->places[target].is_target = true;
        }
    }
    return true;
}

static bool spend(struct verifier *v, size_t work) {
    struct class_loader *loader = v->state.loader;
    loader->work += work;
    return loader->work <= MAX_WORK ||
           stubgen_java_fail(loader, -E2BIG, "%s has too many locals and branches to verify",
                             v->state.method->public.symbol);
}

static bool flow_to(struct verifier *v, int64_t offset) {
    const struct type_state *state = &v->state;
    struct place *place = &v->places[offset];
    size_t locals = state->method->max_locals, count = locals + state->depth;
    if (!spend(v, count))
        return false;
    bool changed = !place->slots;
    if (!place->slots) {
        place->slots = malloc(count + 1);
        if (!place->slots)
            return stubgen_java_fail(state->loader, -ENOMEM, "out of memory");
        memcpy(place->slots, state->slots, count);
        place->depth = state->depth;
    }
    if (place->depth != state->depth)
        return REJECT(v, "paths reach offset %lld with stacks of %u and %u slots",
                      (long long)offset, place->depth, state->depth);
    for (size_t i = 0; i < count; i++) {
        if (place->slots[i] == state->slots[i])
            continue;
        enum slot_type merged = stubgen_java_merge_types(place->slots[i], state->slots[i]);
        if (i >= locals && merged == SLOT_UNUSABLE)
            return REJECT(v, "paths reach offset %lld with different types on the stack",
                          (long long)offset);
        changed |= merged != place->slots[i];
        place->slots[i] = merged;
    }
    if (changed && !place->is_pending) {
        place->is_pending = true;
        v->pending_count++;
    }
    return true;
}

/* Follows the code from one target to the next, or to where it cannot go on. */
static bool follow(struct verifier *v, const struct place *from) {
    enum {
        INSTRUCTION_WORK = 16
    };
    struct type_state *state = &v->state;
    state->depth = from->depth;
    memcpy(state->slots, from->slots, state->method->max_locals + state->depth);
    uint32_t offset = (uint32_t)(from - v->places);
    do {
        decode(v, offset);
        if (!spend(v, INSTRUCTION_WORK + state->at.target_count) || !stubgen_java_step_types(state))
            return false;
        for (uint32_t i = 0; i < state->at.target_count; i++) {
            if (!flow_to(v, stubgen_java_branch_target(&state->at, i)))
                return false;
        }
        enum bytecode_kind kind = state->at.bytecode->kind;
        if (kind == KIND_GOTO || kind == KIND_SWITCH || kind == KIND_RETURN)
            return true;
        offset += state->at.length;
        if (offset == state->method->code_size)
            return REJECT(v, "execution runs off the end of the code");
    } while (!v->places[offset].is_target);
    return flow_to(v, offset);
}

/* In the order of the code, so that all paths have met at a target before it is followed. */
static bool sweep(struct verifier *v) {
    uint32_t size = v->state.method->code_size;
    for (struct place *place = v->places; place < v->places + size; place++) {
        if (!place->is_pending)
            continue;
        place->is_pending = false;
        v->pending_count--;
        if (!follow(v, place))
            return false;
    }
    return spend(v, size);
}

static bool infer(struct verifier *v) {
    stubgen_java_enter_types(&v->state);
    if (!find_targets(v) || !flow_to(v, 0))
        return false;
    while (v->pending_count > 0) {
        if (!sweep(v))
            return false;
    }
    return true;
}

bool stubgen_java_verify(struct class_loader *loader, const struct java_method *method) {
    struct verifier v = {
        .state = {loader, method, .slots = calloc(method->max_locals + method->max_stack + 1U, 1)},
        .places = calloc(method->code_size, sizeof *v.places),
    };
    bool is_sound =
        v.state.slots && v.places ? infer(&v) : stubgen_java_fail(loader, -ENOMEM, "out of memory");
    for (uint32_t i = 0; v.places && i < method->code_size; i++)
        free(v.places[i].slots);
    free(v.places);
    free(v.state.slots);
    return is_sound;
}
