/* The routines that a runtime needs, under HotSpot's names in the group "StubRoutines". */
#pragma once

#include <stubscope/stubgen.h>

#ifdef __cplusplus
extern "C" {
#endif

enum stub_type {
    STUB_TYPE_VOID,
    STUB_TYPE_BOOLEAN,
    STUB_TYPE_BYTE,
    STUB_TYPE_CHAR,
    STUB_TYPE_SHORT,
    STUB_TYPE_INT,
    STUB_TYPE_LONG,
    STUB_TYPE_FLOAT,
    STUB_TYPE_DOUBLE,
    STUB_TYPE_OBJECT,
};

/* A parameter or a result. Types narrower than int travel in `as_int`. */
union stub_value {
    int64_t as_long;
    int32_t as_int;
    float as_float;
    double as_double;
    void *as_object;
};

/* What the stubs know of a thread. A runtime puts it first in its own thread structure. */
struct stub_thread {
    void *pending_exception;
    /* Asked about each frame that an exception reaches. Returns the frame's handler, or NULL to
     * drop the frame. Without this function, every frame up to call_stub is dropped. */
    stub_code (*find_handler)(struct stub_thread *thread, uintptr_t return_address,
                              uintptr_t frame_pointer);
};

/* Pushes the parameters, first to last, and calls `entry_point` as the C function
 *     TYPE entry(void *method, union stub_value *last_parameter, struct stub_thread *thread);
 * which may destroy every register but the frame and stack pointers. `result` stays as it was for
 * STUB_TYPE_VOID, and when forward_exception ends the call. `call_wrapper` is only kept in the
 * frame, for stack walkers. */
typedef void stub_call(void *call_wrapper, union stub_value *result, enum stub_type result_type,
                       void *method, stub_code entry_point, const union stub_value *parameters,
                       size_t parameter_count, struct stub_thread *thread);

/* `count` is in elements, and each pointer is aligned to its element. */
typedef void stub_arraycopy(const void *from, void *to, size_t count);
typedef void stub_fill(void *to, int64_t value, size_t count);
/* As zlib's crc32: begin with 0, and pass each result on. */
typedef uint32_t stub_crc(uint32_t crc, const void *bytes, size_t size);

typedef void stub_fixed_copy(const void *from, void *to);
typedef void stub_adapter(stub_code function, const union stub_value *parameters,
                          union stub_value *result);

enum stub_element {
    STUB_JBYTE,
    STUB_JSHORT,
    STUB_JINT,
    STUB_JLONG,
    STUB_ELEMENTS, /* an element has 1 << its number bytes */
};

struct stub_array_routines {
    stub_arraycopy *disjoint_arraycopy; /* the ranges do not overlap, or `to` is the lower */
    stub_arraycopy *arraycopy;
    stub_fill *fill;
};

/* A member is NULL until its phase has been generated. */
struct stub_routines {
    /* STUB_PHASE_INITIAL */
    stub_flush *flush_icache;
    stub_call *call_stub;
    stub_code call_stub_return_address;
    stub_code forward_exception;
    stub_code catch_exception;
    /* Each atomic is a full barrier. Exchanges return the old value, additions the new one. */
    int32_t (*atomic_xchg)(int32_t value, volatile int32_t *target);
    int64_t (*atomic_xchg_long)(int64_t value, volatile int64_t *target);
    int32_t (*atomic_cmpxchg)(int32_t value, volatile int32_t *target, int32_t expected);
    int64_t (*atomic_cmpxchg_long)(int64_t value, volatile int64_t *target, int64_t expected);
    int32_t (*atomic_add)(int32_t value, volatile int32_t *target);
    int64_t (*atomic_add_long)(int64_t value, volatile int64_t *target);
    void (*fence)(void);
    stub_crc *updateBytesCRC32;
    stub_crc *updateBytesCRC32C;

    /* STUB_PHASE_ALL */
    struct stub_array_routines array[STUB_ELEMENTS];
    struct stub_array_routines arrayof[STUB_ELEMENTS]; /* for pointers aligned to 8 bytes */
};

enum stub_phase {
    STUB_PHASE_INITIAL = 1,
    STUB_PHASE_ALL,
};

enum {
    STUB_COPY_MAX_BYTES = 1 << 20,
    STUB_ADAPTER_MAX_PARAMETERS = 255,
};

/* The three generating functions commit whatever is queued too, generate nothing twice, and leave
 * the reason for a failure in stubgen_error_message. */

/* Generates the routines of every phase up to `phase`. */
STUBGEN_API int stubgen_generate_routines(struct stubgen *generator, enum stub_phase phase);
/* StubRoutines::copy_BYTES, a stub_fixed_copy of 1 to STUB_COPY_MAX_BYTES between disjoint ranges
 */
STUBGEN_API int stubgen_generate_copy(struct stubgen *generator, size_t bytes,
                                      const struct stub_descriptor **out);
/* A stub_adapter for the text of a signature: "(IJD)D" gives StubRoutines::adapter_IJD_D. */
STUBGEN_API int stubgen_generate_adapter(struct stubgen *generator, const char *text,
                                         const struct stub_descriptor **out);

STUBGEN_API const struct stub_routines *stubgen_routines(const struct stubgen *generator);

/* The name of each feature that routines can use on this kind of processor; NULL past the last. */
STUBGEN_API const char *stubgen_feature_name(size_t index);
/* Whether the initial phase found the feature, and no mask hides it. */
STUBGEN_API bool stubgen_has_feature(const struct stubgen *generator, const char *name);

/* Data for stub_exercise, which one thread at a time may use. */
struct stub_scratch;
STUBGEN_API int stub_scratch_open(struct stub_scratch **out);
STUBGEN_API void stub_scratch_close(struct stub_scratch *scratch);

/* False for code that is only jumped to, and for stubs that are not this library's routines. Both
 * functions take only a descriptor that a generator gave out. */
STUBGEN_API bool stub_can_exercise(const struct stub_descriptor *stub);
/* Calls the routine exactly `count` times and enters no other; -ENOTSUP where it cannot. */
STUBGEN_API int stub_exercise(const struct stub_descriptor *stub, struct stub_scratch *scratch,
                              uint64_t count);

#ifdef __cplusplus
}
#endif
