/* The stub generator. Marks name what an assembler emits; stubgen_finish commits and publishes it.
 *
 * Functions return 0 or a negative errno. One thread at a time may use a generator. A descriptor
 * never moves or changes, so any thread may use one until stubgen_close. */
#pragma once

#include <stdio.h>

#include <stubscope/assembler.h>

#ifdef __cplusplus
extern "C" {
#endif

struct perfmap;
struct stubgen;

enum stub_note_kind {
    STUB_NOTE_LABEL,
    STUB_NOTE_COMMENT,
};

struct stub_note {
    uint32_t offset;
    enum stub_note_kind kind;
    const char *text;
};

struct stub_descriptor {
    const char *symbol; /* "group::name", or the name alone */
    const char *group;  /* empty for none */
    const char *name;
    size_t index; /* from 1, in the order of generation */
    uintptr_t begin;
    uintptr_t end;
    const uint8_t *bytes;          /* as generated: the running code may hold breakpoints */
    const struct stub_note *notes; /* by ascending offset */
    size_t note_count;
};

/* Emits code just outside a stub: before its begin, or after its end. */
typedef void stub_hook(struct masm *a, const char *symbol, void *context);

struct stubgen_options {
    size_t size; /* sizeof(struct stubgen_options) */
    /* Processor features to leave unused, such as "avx512,avx2", or "all". NULL means the value of
     * STUBSCOPE_CPU_MASK. */
    const char *masked_features;
    stub_hook *prolog;
    stub_hook *epilog;
    void *hook_context;
};

/* `options` may be NULL. The code lives in the cache of `perfmap`, which must outlive the
 * generator; closing the generator frees the descriptors and leaves the code. */
STUBGEN_API int stubgen_open(struct perfmap *perfmap, const struct stubgen_options *options,
                             struct stubgen **out);
STUBGEN_API void stubgen_close(struct stubgen *generator);

STUBGEN_API struct masm *stubgen_assembler(struct stubgen *generator);

/* Checks, relocates, flushes and publishes every stub queued since the last call, and only then
 * hands out descriptors and entry points. After an error none of them exists, and the generator is
 * ready for the next batch. */
STUBGEN_API int stubgen_finish(struct stubgen *generator);
/* Forgets the batch. */
STUBGEN_API void stubgen_discard(struct stubgen *generator);
/* One line on why the latest call failed, with the stub and the generator's line where known. */
STUBGEN_API const char *stubgen_error_message(const struct stubgen *generator);

/* Each commit calls the hook on its new code. The initial routines install a generated one. */
typedef void stub_flush(const void *begin, size_t size);
STUBGEN_API void stubgen_set_flush_hook(struct stubgen *generator, stub_flush *hook);

/* Each finder returns NULL where there is no such stub. Of two with one symbol, the later wins. */
STUBGEN_API size_t stubgen_count(const struct stubgen *generator);
STUBGEN_API const struct stub_descriptor *stubgen_find_index(const struct stubgen *generator,
                                                             size_t index);
STUBGEN_API const struct stub_descriptor *stubgen_find_symbol(const struct stubgen *generator,
                                                              const char *symbol);
STUBGEN_API const struct stub_descriptor *stubgen_find_address(const struct stubgen *generator,
                                                               uintptr_t address);

enum stub_flags {
    STUB_PLAIN = 0,
    /* A leaf that is called, never throws and never reads its return address. */
    STUB_RETURN_PROBE_SAFE = 1,
    /* Runs on into the next stub, so no padding, epilog or prolog comes between them. */
    STUB_FALLS_THROUGH = 2,
    /* Reports colour it as part of an interpreter. */
    STUB_INTERPRETER = 4,
};

struct stub_mark {
    struct masm *assembler;
};

STUBGEN_API struct stub_mark stub_mark_open(struct masm *a, const char *group, const char *name,
                                            enum stub_flags flags);
STUBGEN_API void stub_mark_close(struct stub_mark *mark);

/* Names all that is emitted from here to the end of the scope. Marks do not nest. `group` may be
 * NULL. */
#define STUB_MARK_WITH(a, group, name, flags)                                       \
    __attribute__((cleanup(stub_mark_close), unused)) struct stub_mark stub_mark_ = \
        stub_mark_open((a), (group), (name), (flags))
#define STUB_MARK(a, group, name) STUB_MARK_WITH(a, group, name, STUB_PLAIN)

/* Stores the begin of the open stub in *entry once the commit has published it. */
STUBGEN_API void stub_export(struct masm *a, stub_code *entry);

struct stub_instruction {
    size_t length; /* 0 if the bytes cannot be decoded */
    char text[160];
};

/* Decodes the instruction at `offset` in the stub's bytes. */
typedef struct stub_instruction stub_decoder(const struct stub_descriptor *stub, size_t offset);

/* Prints the stub's name and range and, given a decoder, its listing. A caller may fill in a
 * descriptor of its own for this: `group` and `name` are not read. */
STUBGEN_API int stub_print(const struct stub_descriptor *stub, stub_decoder *decoder, FILE *stream);

#ifdef __cplusplus
}
#endif
