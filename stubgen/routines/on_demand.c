/* The routines that are generated on demand: copy_N, and adapters. */
#include <errno.h>

#include "stubgen/routines/routine_mark.h"

#define SYMBOL_PREFIX ROUTINES_GROUP "::"

static const char *name_in(const char *symbol) {
    return symbol + strlen(SYMBOL_PREFIX);
}

static int finish_request(struct stubgen *generator, const char *symbol,
                          const struct stub_descriptor **out) {
    int error = stubgen_finish(generator);
    if (!error)
        *out = stubgen_find_symbol(generator, symbol);
    return error;
}

int stubgen_generate_copy(struct stubgen *generator, size_t bytes,
                          const struct stub_descriptor **out) {
    if (bytes < 1 || bytes > STUB_COPY_MAX_BYTES)
        return stubgen_reject(generator, -ERANGE, "a copy must have 1 to %d bytes, not %zu",
                              STUB_COPY_MAX_BYTES, bytes);
    int error = stubgen_generate_routines(generator, STUB_PHASE_INITIAL);
    if (error)
        return error;
    char symbol[sizeof SYMBOL_PREFIX + 32];
    snprintf(symbol, sizeof symbol, SYMBOL_PREFIX "copy_%zu", bytes);
    if (!stubgen_find_symbol(generator, symbol)) {
        struct masm *a = stubgen_assembler(generator);
        ROUTINE(a, name_in(symbol), NULL, .call = SHAPE_FIXED_COPY);
        stubgen_emit_fixed_copy(a, generator->features, bytes);
    }
    return finish_request(generator, symbol, out);
}

/* Without parentheses, at which flame graph tools cut a name. */
static void format_adapter_symbol(char *symbol, const struct signature *signature) {
    symbol = stpcpy(symbol, SYMBOL_PREFIX "adapter_");
    for (size_t i = 0; i < signature->count; i++)
        *symbol++ = TYPE_LETTERS[value_type(signature->parameters[i])];
    sprintf(symbol, "_%c", TYPE_LETTERS[value_type(signature->result)]);
}

int stubgen_generate_adapter(struct stubgen *generator, const char *text,
                             const struct stub_descriptor **out) {
    struct signature signature;
    const char *end = text;
    int error = text ? stubgen_parse_signature(&end, &signature) : -EINVAL;
    if (error == -E2BIG)
        return stubgen_reject(generator, error, "a signature may have at most %d parameters",
                              STUB_ADAPTER_MAX_PARAMETERS);
    if (error)
        return stubgen_reject(
            generator, error,
            "the signature is malformed at character %td; write a JVM descriptor such as (IJD)D",
            end - text + 1);
    error = stubgen_generate_routines(generator, STUB_PHASE_INITIAL);
    if (error)
        return error;
    char symbol[sizeof SYMBOL_PREFIX "adapter__V" + STUB_ADAPTER_MAX_PARAMETERS];
    format_adapter_symbol(symbol, &signature);
    if (!stubgen_find_symbol(generator, symbol)) {
        struct masm *a = stubgen_assembler(generator);
        ROUTINE(a, name_in(symbol), NULL, .call = SHAPE_ADAPTER);
        stubgen_emit_adapter(a, &signature);
    }
    return finish_request(generator, symbol, out);
}
