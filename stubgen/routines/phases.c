/* The list of routines, with their names, in the order of generation. */
#include <errno.h>

#include "stubgen/routines/routine_mark.h"

enum {
    NAME_SIZE = 64
};

struct stub_mark stubgen_open_routine(struct masm *a, const char *group, const char *name,
                                      struct stub_shape shape, stub_code *entry) {
    bool is_leaf = shape.call != SHAPE_NOT_CALLABLE && shape.call != SHAPE_CALL_STUB &&
                   shape.call != SHAPE_ADAPTER;
    struct stub_mark mark =
        stub_mark_open(a, group, name, is_leaf ? STUB_RETURN_PROBE_SAFE : STUB_PLAIN);
    struct queued_stub *stub = batch_open_stub(batch_of(a));
    if (stub)
        stub->shape = shape;
    if (entry)
        stub_export(a, entry);
    return mark;
}

static void generate_flush_icache(struct masm *a, struct stub_routines *routines) {
    ROUTINE_IN(a, "ICache", "flush_icache_stub", &routines->flush_icache, .call = SHAPE_FLUSH);
    stubgen_emit_flush_icache(a);
}

static void generate_cpu_info(struct masm *a, stub_code *entry) {
    ROUTINE_IN(a, "VM_Version", "get_cpu_info_stub", entry, .call = SHAPE_CPU_INFO);
    stubgen_emit_cpu_info(a);
}

static void generate_calls(struct masm *a, struct stub_routines *routines) {
    MASM_LABEL(a, return_address);
    MASM_LABEL(a, catch_exception);
    masm_export(a, return_address, &routines->call_stub_return_address);
    {
        ROUTINE(a, "call_stub", &routines->call_stub, .call = SHAPE_CALL_STUB);
        stubgen_emit_call_stub(a, return_address);
    }
    {
        ROUTINE(a, "catch_exception", &routines->catch_exception, .call = SHAPE_NOT_CALLABLE);
        masm_bind(a, catch_exception);
        stubgen_emit_catch_exception(a);
    }
    {
        ROUTINE(a, "forward_exception", &routines->forward_exception, .call = SHAPE_NOT_CALLABLE);
        stubgen_emit_forward_exception(a, return_address, catch_exception);
    }
}

static void generate_atomics(struct masm *a, struct stub_routines *routines,
                             cpu_features features) {
    const struct {
        const char *name;
        stub_code *entry;
        enum atomic_operation operation;
        enum stub_element element;
    } atomics[] = {
#define ATOMIC(name, operation, element) {#name, (stub_code *)&routines->name, operation, element}
        ATOMIC(atomic_xchg, ATOMIC_XCHG, STUB_JINT),
        ATOMIC(atomic_xchg_long, ATOMIC_XCHG, STUB_JLONG),
        ATOMIC(atomic_cmpxchg, ATOMIC_CMPXCHG, STUB_JINT),
        ATOMIC(atomic_cmpxchg_long, ATOMIC_CMPXCHG, STUB_JLONG),
        ATOMIC(atomic_add, ATOMIC_ADD, STUB_JINT),
        ATOMIC(atomic_add_long, ATOMIC_ADD, STUB_JLONG),
    };
    for (size_t i = 0; i < sizeof atomics / sizeof *atomics; i++) {
        ROUTINE(a, atomics[i].name, atomics[i].entry, SHAPE_ATOMIC, atomics[i].element);
        stubgen_emit_atomic(a, features, atomics[i].operation, atomics[i].element);
    }
    ROUTINE(a, "fence", &routines->fence, .call = SHAPE_FENCE);
    stubgen_emit_fence(a);
}

static void generate_crc(struct masm *a, const char *name, stub_crc **entry, cpu_features features,
                         crc_polynomial polynomial) {
    ROUTINE(a, name, entry, .call = SHAPE_CRC);
    stubgen_emit_crc(a, features, polynomial);
}

static const char *array_name(char name[static NAME_SIZE], struct array_kind kind,
                              const char *operation) {
    static const char *const elements[] = {"jbyte", "jshort", "jint", "jlong"};
    snprintf(name, NAME_SIZE, "%s%s_%s", kind.aligned ? "arrayof_" : "", elements[kind.element],
             operation);
    return name;
}

static void generate_array_routines(struct masm *a, struct stub_array_routines *routines,
                                    struct array_kind kind) {
    char name[NAME_SIZE];
    MASM_LABEL(a, no_overlap);
    {
        ROUTINE(a, array_name(name, kind, "disjoint_arraycopy"), &routines->disjoint_arraycopy,
                SHAPE_ARRAYCOPY, kind.element);
        stubgen_emit_disjoint_copy(a, kind, no_overlap);
    }
    {
        ROUTINE(a, array_name(name, kind, "arraycopy"), &routines->arraycopy, SHAPE_ARRAYCOPY,
                kind.element);
        stubgen_emit_conjoint_copy(a, kind, no_overlap);
    }
    {
        ROUTINE(a, array_name(name, kind, "fill"), &routines->fill, SHAPE_FILL, kind.element);
        stubgen_emit_fill(a, kind);
    }
}

/* A separate commit: later commits call this flush stub, and depend on the detected features. */
static int bootstrap(struct stubgen *generator) {
    struct masm *a = stubgen_assembler(generator);
    generate_flush_icache(a, &generator->routines);
    generate_cpu_info(a, &generator->cpu_info);
    int error = stubgen_finish(generator);
    if (error)
        return error;
    if (!generator->flush)
        stubgen_set_flush_hook(generator, generator->routines.flush_icache);
    stubgen_detect_features(generator);
    return 0;
}

static int generate_initial(struct stubgen *generator) {
    struct masm *a = stubgen_assembler(generator);
    struct stub_routines *routines = &generator->routines;
    cpu_features features = generator->features;
    generate_calls(a, routines);
    generate_atomics(a, routines, features);
    generate_crc(a, "updateBytesCRC32", &routines->updateBytesCRC32, features, CRC32_POLYNOMIAL);
    generate_crc(a, "updateBytesCRC32C", &routines->updateBytesCRC32C, features, CRC32C_POLYNOMIAL);
    return stubgen_finish(generator);
}

static int generate_all_array_routines(struct stubgen *generator) {
    struct masm *a = stubgen_assembler(generator);
    for (enum stub_element element = STUB_JBYTE; element < STUB_ELEMENTS; element++) {
        struct array_kind kind = {generator->features, element, false};
        generate_array_routines(a, &generator->routines.array[element], kind);
        kind.aligned = true;
        generate_array_routines(a, &generator->routines.arrayof[element], kind);
    }
    return stubgen_finish(generator);
}

int stubgen_generate_routines(struct stubgen *generator, enum stub_phase phase) {
    if (phase != STUB_PHASE_INITIAL && phase != STUB_PHASE_ALL)
        return stubgen_reject(generator, -EINVAL,
                              "the phase must be STUB_PHASE_INITIAL or STUB_PHASE_ALL");
    int error = stubgen_finish(generator);
    if (!error && !generator->cpu_info)
        error = bootstrap(generator);
    if (!error && !generator->routines.call_stub)
        error = generate_initial(generator);
    if (!error && phase == STUB_PHASE_ALL && !generator->routines.array[STUB_JBYTE].fill)
        error = generate_all_array_routines(generator);
    return error;
}

const struct stub_routines *stubgen_routines(const struct stubgen *generator) {
    return &generator->routines;
}
