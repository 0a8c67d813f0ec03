#include "stubgen/interpreter/successors.h"

#include <errno.h>
#include <stdlib.h>

enum {
    LOOP_WEIGHT_BITS = 3, /* a loop is taken to run eight times */
    MAX_LOOP_DEPTH = 8,
    MIN_SHARE = 16, /* a successor with under 1/16 of the weight is not worth a test */
};

/* Sets the change in loop depth at each offset. A backward branch closes a loop. */
static void find_loops(const struct java_method *method, int32_t *depth_changes) {
    struct instruction at;
    for (uint32_t offset = 0; offset < method->code_size; offset += at.length) {
        classfile_decode(method->code, method->code_size, offset, &at);
        int64_t target = at.target_count == 1 ? classfile_branch_target(&at, 0) : INT64_MAX;
        if (target <= offset) {
            depth_changes[target]++;
            depth_changes[offset + at.length]--;
        }
    }
}

static void add_weights(struct java_successors *successors, const struct java_method *method,
                        const int32_t *depth_changes) {
    struct instruction at;
    int32_t depth = 0;
    for (uint32_t offset = 0; offset < method->code_size; offset += at.length) {
        classfile_decode(method->code, method->code_size, offset, &at);
        depth += depth_changes[offset];
        uint64_t weight =
            1ULL << LOOP_WEIGHT_BITS * (depth < MAX_LOOP_DEPTH ? depth : MAX_LOOP_DEPTH);
        if (at.is_wide)
            continue;
        if (offset + at.length < method->code_size)
            successors->weights[EDGE_NEXT][at.opcode][method->code[offset + at.length]] += weight;
        for (uint32_t i = 0; i < at.target_count; i++)
            successors
                ->weights[EDGE_TAKEN][at.opcode][method->code[classfile_branch_target(&at, i)]] +=
                weight;
    }
}

bool stubgen_java_count_successors(struct class_loader *loader, const struct java_method *method) {
    struct stub_class *loaded = loader->loaded;
    if (!loaded->successors)
        loaded->successors = stubgen_java_allocate(loader, 1, sizeof *loaded->successors);
    int32_t *depth_changes =
        loaded->successors ? calloc(method->code_size + 1, sizeof *depth_changes) : NULL;
    if (!depth_changes)
        return stubgen_java_fail(loader, -ENOMEM, "out of memory");
    find_loops(method, depth_changes);
    add_weights(loaded->successors, method, depth_changes);
    free(depth_changes);
    return true;
}

struct likely_successors stubgen_java_likely_successors(const struct stub_class *loaded,
                                                        enum opcode opcode, enum edge edge) {
    struct likely_successors likely = {0};
    if (!loaded->successors)
        return likely;
    uint64_t weights[OPCODE_COUNT], total = 0;
    memcpy(weights, loaded->successors->weights[edge][opcode], sizeof weights);
    for (size_t i = 0; i < OPCODE_COUNT; i++)
        total += weights[i];
    while (likely.count < MAX_LIKELY_SUCCESSORS) {
        enum opcode best = 0;
        for (enum opcode next = 1; next < OPCODE_COUNT; next++)
            best = weights[next] > weights[best] ? next : best;
        if (weights[best] <= total / MIN_SHARE)
            break;
        weights[best] = 0;
        likely.opcodes[likely.count++] = best;
    }
    return likely;
}
