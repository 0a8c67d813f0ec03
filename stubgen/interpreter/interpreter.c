/* Opens an interpreter on a class, and calls into it. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "stubgen/generator.h"
#include "stubgen/interpreter/generator.h"

/* Below the deepest Java frame: for the runtime's C functions and for signal handlers. */
enum {
    STACK_RESERVE = 64 << 10
};

static struct cp_cache_entry value_entry(const struct stub_interpreter *interpreter,
                                         struct stub_java_type type, uint64_t bits) {
    static const struct cp_cache_entry narrowing[STUB_TYPE_INT] = {
        [STUB_TYPE_BOOLEAN] = {.mask = 1},
        [STUB_TYPE_BYTE] = {.mask = 0xff, .sign = 0x80},
        [STUB_TYPE_CHAR] = {.mask = 0xffff},
        [STUB_TYPE_SHORT] = {.mask = 0xffff, .sign = 0x8000},
    };
    bool is_narrow = !type.is_array && type.element < STUB_TYPE_INT;
    struct cp_cache_entry cached =
        is_narrow ? narrowing[type.element] : (struct cp_cache_entry){.mask = UINT64_MAX};
    cached.bits = ((bits & cached.mask) ^ cached.sign) - cached.sign;
    cached.dispatch = interpreter->dispatch[stubgen_java_tos_state(type)];
    cached.stack_bytes = stubgen_java_slots(type) * SLOT;
    return cached;
}

static void fill_cp_cache(struct stub_interpreter *interpreter) {
    const struct stub_class *loaded = interpreter->loaded;
    for (size_t i = 0; i < loaded->constant_count; i++) {
        const struct java_constant *constant = &loaded->constants[i];
        struct stub_java_type type = {stubgen_java_constant_type(constant->tag), false};
        struct cp_cache_entry *cached = &interpreter->cp_cache[i];
        if (constant->method)
            cached->entry = interpreter->method_entries[constant->method - loaded->methods];
        else if (constant->field)
            *cached =
                value_entry(interpreter, constant->field->type, constant->field->initial_bits);
        else if (type.element != STUB_TYPE_OBJECT)
            *cached = value_entry(interpreter, type, constant->bits);
    }
}

static int reserve_heap(struct stub_interpreter *interpreter, size_t size,
                        struct stub_problem *problem) {
    uint8_t *heap = mmap(NULL, size, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (heap == MAP_FAILED)
        return stubgen_java_error(problem, -ENOMEM, "cannot reserve %zu bytes for the heap", size);
    /* Only advice: large arrays take far fewer page faults and TLB misses. */
    madvise(heap, size, MADV_HUGEPAGE);
    interpreter->heap = heap;
    interpreter->heap_size = size;
    return 0;
}

static int generate(struct stub_interpreter *interpreter, struct stubgen *generator,
                    struct frame_ranges *frames, struct stub_problem *problem) {
    interpreter->routines = stubgen_routines(generator);
    int error = stubgen_generate_routines(generator, STUB_PHASE_ALL);
    if (!error) {
        stubgen_java_generate(stubgen_assembler(generator), interpreter, frames);
        error = stubgen_finish(generator);
    }
    if (error)
        return stubgen_java_error(problem, error, "%s", stubgen_error_message(generator));
    error = stubgen_java_frames_publish(frames, interpreter->method_entry, generator->perfmap,
                                        interpreter);
    return error ? stubgen_java_error(problem, error, "cannot publish the methods: %s",
                                      strerror(-error))
                 : 0;
}

static int prepare(struct stub_interpreter *interpreter, struct stubgen *generator,
                   const struct stub_interpreter_options *options, struct stub_problem *problem) {
    const struct stub_class *loaded = interpreter->loaded;
    interpreter->counts_bytecodes = options->count_bytecodes;
    interpreter->cp_cache = calloc(loaded->constant_count + 1, sizeof *interpreter->cp_cache);
    interpreter->method_entries = calloc(loaded->method_count + 1, sizeof(stub_code));
    if (!interpreter->cp_cache || !interpreter->method_entries)
        return stubgen_java_error(problem, -ENOMEM, "out of memory");
    int error = reserve_heap(interpreter, options->heap_bytes ?: STUB_DEFAULT_HEAP_BYTES, problem);
    if (error)
        return error;

    struct frame_ranges frames;
    if (!stubgen_java_frames_init(&frames, loaded))
        return stubgen_java_error(problem, -ENOMEM, "out of memory");
    error = generate(interpreter, generator, &frames, problem);
    free(frames.ranges);
    if (!error)
        fill_cp_cache(interpreter);
    return error;
}

int stub_interpreter_open(struct stubgen *generator, const struct stub_class *loaded,
                          const struct stub_interpreter_options *options,
                          struct stub_interpreter **out, struct stub_problem *problem) {
    static const struct stub_interpreter_options defaults = {.size = sizeof defaults};
    options = options ?: &defaults;
    if (options->size != sizeof defaults)
        return stubgen_java_error(problem, -EINVAL,
                                  "options->size must be sizeof(struct stub_interpreter_options)");
    if (!stubgen_java_templates)
        return stubgen_java_error(
            problem, -ENOSYS,
            "the interpreter has no templates for this processor, only for x86-64");
    struct stub_interpreter *interpreter = calloc(1, sizeof *interpreter);
    if (!interpreter)
        return stubgen_java_error(problem, -ENOMEM, "out of memory");
    static const struct stub_class no_class;
    interpreter->loaded = loaded ?: &no_class;
    int error = prepare(interpreter, generator, options, problem);
    if (error)
        stub_interpreter_close(interpreter);
    else
        *out = interpreter;
    return error;
}

void stub_interpreter_close(struct stub_interpreter *interpreter) {
    if (!interpreter)
        return;
    if (interpreter->heap)
        munmap(interpreter->heap, interpreter->heap_size);
    free(interpreter->cp_cache);
    free(interpreter->method_entries);
    free(interpreter);
}

static int find_lowest_stack_address(void **lowest) {
    pthread_attr_t attributes;
    size_t size;
    int error = pthread_getattr_np(pthread_self(), &attributes);
    if (error)
        return -error;
    pthread_attr_getstack(&attributes, lowest, &size);
    pthread_attr_destroy(&attributes);
    return 0;
}

static int set_stack_limit(struct stub_interpreter *interpreter) {
    /* Cached, because for the main thread glibc reads all of /proc/self/maps. */
    static _Thread_local void *lowest;
    int error = lowest ? 0 : find_lowest_stack_address(&lowest);
    if (error)
        return error;
    uintptr_t of_thread = (uintptr_t)lowest + STACK_RESERVE;
    uintptr_t of_call = (uintptr_t)__builtin_frame_address(0) - STUB_MAX_STACK_BYTES;
    interpreter->stack_limit = of_thread > of_call ? of_thread : of_call;
    return 0;
}

static int enter(struct stub_interpreter *interpreter, const struct java_method *method,
                 const union stub_value *slots, union stub_value *result) {
    struct outermost_call call = {
        interpreter->method_entries[method - interpreter->loaded->methods],
        method->parameter_slots};
    interpreter->thread.pending_exception = NULL;
    interpreter->routines->call_stub(NULL, result, value_type(method->public.result), &call,
                                     interpreter->call_entry, slots, call.slots,
                                     &interpreter->thread);
    return interpreter->thread.pending_exception ? -ECANCELED : 0;
}

static int initialize_class(struct stub_interpreter *interpreter) {
    const struct java_method *initializer = interpreter->loaded->initializer;
    if (interpreter->class_state == CLASS_LOADED) {
        bool failed =
            initializer && !initializer->blocked_by && enter(interpreter, initializer, NULL, NULL);
        interpreter->class_state = failed ? CLASS_FAILED : CLASS_INITIALIZED;
        interpreter->exception.fails_initializer =
            failed && strstr(interpreter->exception.name, "Exception");
    }
    return interpreter->class_state == CLASS_FAILED ? -ECANCELED : 0;
}

int stub_interpreter_call(struct stub_interpreter *interpreter, const struct stub_method *method,
                          const union stub_value *arguments, union stub_value *result) {
    const struct stub_class *loaded = interpreter->loaded;
    if ((uintptr_t)method - (uintptr_t)loaded->methods >=
        loaded->method_count * sizeof *loaded->methods)
        return -EINVAL;
    if (java_method_of(method)->blocked_by)
        return -ENOTSUP;
    union stub_value slots[MAX_PARAMETER_SLOTS], *next = slots;
    for (size_t i = 0; i < method->parameter_count; i++) {
        struct stub_java_type type = method->parameters[i];
        const struct stub_array *array = type.is_array ? arguments[i].as_object : NULL;
        if (array && array->element != type.element)
            return -EINVAL;
        for (uint32_t half = 0; half < stubgen_java_slots(type); half++)
            *next++ = arguments[i];
    }
    int error = set_stack_limit(interpreter) ?: initialize_class(interpreter);
    if (error || java_method_of(method) == loaded->initializer)
        return error;
    return enter(interpreter, java_method_of(method), slots, result);
}

const struct stub_exception *
stub_interpreter_exception(const struct stub_interpreter *interpreter) {
    return &interpreter->exception;
}

bool stub_interpreter_count(const struct stub_interpreter *interpreter, size_t index,
                            struct stub_bytecode_count *out) {
    for (size_t i = 0; i < 2 * OPCODE_COUNT; i++) {
        bool is_wide = i >= OPCODE_COUNT;
        const struct bytecode *bytecode = &classfile_bytecodes[i % OPCODE_COUNT];
        if ((is_wide ? has_wide_form(bytecode) : bytecode->kind != KIND_UNSUPPORTED) &&
            index-- == 0) {
            out->name = is_wide ? bytecode->wide_name : bytecode->name;
            out->count = interpreter->counts[is_wide][i % OPCODE_COUNT];
            return true;
        }
    }
    return false;
}
