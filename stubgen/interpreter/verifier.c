/* Infers the types along every path of a method, until they reach a fixed point.
 * The file's own StackMapTable is not trusted, and so not read. */
#include <errno.h>
#include <stdlib.h>

#include "stubgen/interpreter/type_state.h"

/* Slots visited in one class. It bounds the verifier's time and memory. */
enum {
    MAX_WORK = 1 << 28
};

/* One for each byte of code. */
struct offset_state {
    bool begins_instruction;
    bool is_target;
    bool is_pending;
    uint32_t depth;
    enum slot_type *slots; /* NULL until a path has reached the target */
};

struct verifier {
    struct type_state state;
    struct offset_state *offsets;
    uint32_t pending_count;
};

#define REJECT(v, ...) \
    stubgen_java_fail_at((v)->state.loader, (v)->state.method, &(v)->state.at, __VA_ARGS__)

static void decode(struct verifier *v, uint32_t offset) {
    classfile_decode(v->state.method->code, v->state.method->code_size, offset, &v->state.at);
}

static bool find_targets(struct verifier *v) {
    const struct instruction *at = &v->state.at;
    uint32_t size = v->state.method->code_size;
    for (uint32_t offset = 0; offset < size; offset += at->length) {
        decode(v, offset);
        v->offsets[offset].begins_instruction = true;
    }
    for (uint32_t offset = 0; offset < size; offset += at->length) {
        decode(v, offset);
        for (uint32_t i = 0; i < at->target_count; i++) {
            int64_t target = classfile_branch_target(at, i);
            if (target < 0 || target >= size || !v->offsets[target].begins_instruction)
                return REJECT(v, "no instruction begins at its target, %lld", (long long)target);
            v->offsets[target].is_target = true;
        }
    }
    return true;
}

static bool charge_work(struct verifier *v, size_t work) {
    struct class_loader *loader = v->state.loader;
    loader->work += work;
    return loader->work <= MAX_WORK ||
           stubgen_java_fail(loader, -E2BIG, "%s has too many locals and branches to verify",
                             v->state.method->public.symbol);
}

static bool merge_into_target(struct verifier *v, int64_t offset) {
    const struct type_state *state = &v->state;
    struct offset_state *target = &v->offsets[offset];
    size_t locals = state->method->max_locals, count = locals + state->depth;
    if (!charge_work(v, count))
        return false;
    bool changed = !target->slots;
    if (!target->slots) {
        target->slots = malloc(count + 1);
        if (!target->slots)
            return stubgen_java_fail(state->loader, -ENOMEM, "out of memory");
        memcpy(target->slots, state->slots, count);
        target->depth = state->depth;
    }
    if (target->depth != state->depth)
        return REJECT(v, "paths reach offset %lld with stacks of %u and %u slots",
                      (long long)offset, target->depth, state->depth);
    for (size_t i = 0; i < count; i++) {
        if (target->slots[i] == state->slots[i])
            continue;
        enum slot_type merged = stubgen_java_merge_types(target->slots[i], state->slots[i]);
        if (i >= locals && merged == SLOT_UNUSABLE)
            return REJECT(v, "paths reach offset %lld with different types on the stack",
                          (long long)offset);
        changed |= merged != target->slots[i];
        target->slots[i] = merged;
    }
    if (changed && !target->is_pending) {
        target->is_pending = true;
        v->pending_count++;
    }
    return true;
}

/* Checks the code from a branch target up to the next one, or up to a jump or a return. */
static bool verify_block(struct verifier *v, const struct offset_state *from) {
    enum {
        INSTRUCTION_WORK = 16
    };
    struct type_state *state = &v->state;
    state->depth = from->depth;
    memcpy(state->slots, from->slots, state->method->max_locals + state->depth);
    uint32_t offset = (uint32_t)(from - v->offsets);
    do {
        decode(v, offset);
        if (!charge_work(v, INSTRUCTION_WORK + state->at.target_count) ||
            !stubgen_java_check_instruction(state))
            return false;
        for (uint32_t i = 0; i < state->at.target_count; i++) {
            if (!merge_into_target(v, classfile_branch_target(&state->at, i)))
                return false;
        }
        enum bytecode_kind kind = state->at.bytecode->kind;
        if (kind == KIND_GOTO || kind == KIND_SWITCH || kind == KIND_RETURN)
            return true;
        offset += state->at.length;
        if (offset == state->method->code_size)
            return REJECT(v, "execution runs off the end of the code");
    } while (!v->offsets[offset].is_target);
    return merge_into_target(v, offset);
}

/* In the order of the code, so that all paths have met at a target before its block is checked. */
static bool verify_pending_blocks(struct verifier *v) {
    uint32_t size = v->state.method->code_size;
    for (struct offset_state *target = v->offsets; target < v->offsets + size; target++) {
        if (!target->is_pending)
            continue;
        target->is_pending = false;
        v->pending_count--;
        if (!verify_block(v, target))
            return false;
    }
    return charge_work(v, size);
}

static bool infer_types(struct verifier *v) {
    stubgen_java_init_type_state(&v->state);
    if (!find_targets(v) || !merge_into_target(v, 0))
        return false;
    while (v->pending_count > 0) {
        if (!verify_pending_blocks(v))
            return false;
    }
    return true;
}

bool stubgen_java_verify(struct class_loader *loader, const struct java_method *method) {
    struct verifier v = {
        .state = {loader, method, .slots = calloc(method->max_locals + method->max_stack + 1U, 1)},
        .offsets = calloc(method->code_size, sizeof *v.offsets),
    };
    bool is_valid = v.state.slots && v.offsets
                        ? infer_types(&v)
                        : stubgen_java_fail(loader, -ENOMEM, "out of memory");
    for (uint32_t i = 0; v.offsets && i < method->code_size; i++)
        free(v.offsets[i].slots);
    free(v.offsets);
    free(v.state.slots);
    return is_valid;
}
