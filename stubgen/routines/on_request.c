/* The routines that are generated one at a time: copy_N, and adapters. */
#include <errno.h>

#include "stubgen/routines/routine_mark.h"

#define SYMBOL_PREFIX ROUTINES_GROUP "::"

/* In the order of enum stub_type. */
static const char type_letters[] = "VZBCSIJFDL";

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
        return stubgen_refuse(generator, -ERANGE, "a copy has 1 to %d bytes, not %zu",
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

/* Reads one type of a method descriptor. On failure, *text is at the byte that is wrong. */
static bool read_type(const char **text, bool may_be_void, enum stub_type *type) {
    size_t dimensions = strspn(*text, "[");
    *text += dimensions;
    const char *letter = **text ? strchr(type_letters, **text) : NULL;
    if (!letter || (*letter == 'V' && (dimensions > 0 || !may_be_void)))
        return false;
    if (*letter == 'L') {
        size_t name_length = strcspn(++*text, ";()[");
        *text += name_length;
        if (name_length == 0 || **text != ';')
            return false;
    }
    ++*text;
    *type = dimensions > 0 ? STUB_TYPE_OBJECT : (enum stub_type)(letter - type_letters);
    return true;
}

static int read_signature(const char **text, struct signature *signature) {
    if (**text != '(')
        return -EINVAL;
    for (++*text; **text != ')'; signature->count++) {
        enum stub_type type;
        if (!read_type(text, false, &type))
            return -EINVAL;
        if (signature->count == STUB_ADAPTER_MAX_PARAMETERS)
            return -E2BIG;
        signature->parameters[signature->count] = type;
    }
    ++*text;
    return read_type(text, true, &signature->result) && **text == '\0' ? 0 : -EINVAL;
}

/* Without parentheses, at which flame graph tools cut a name. */
static void spell_adapter(char *symbol, const struct signature *signature) {
    symbol = stpcpy(symbol, SYMBOL_PREFIX "adapter_");
    for (size_t i = 0; i < signature->count; i++)
        *symbol++ = type_letters[signature->parameters[i]];
    sprintf(symbol, "_%c", type_letters[signature->result]);
}

int stubgen_generate_adapter(struct stubgen *generator, const char *text,
                             const struct stub_descriptor **out) {
    struct signature signature = {0};
    const char *end = text;
    int error = text ? read_signature(&end, &signature) : -EINVAL;
    if (error == -E2BIG)
        return stubgen_refuse(generator, error, "a signature has at most %d parameters",
                              STUB_ADAPTER_MAX_PARAMETERS);
    if (error)
        return stubgen_refuse(generator, error,
                              "the signature is malformed at character %td; one looks like (IJD)D",
                              end - text + 1);
    error = stubgen_generate_routines(generator, STUB_PHASE_INITIAL);
    if (error)
        return error;
    char symbol[sizeof SYMBOL_PREFIX "adapter__V" + STUB_ADAPTER_MAX_PARAMETERS];
    spell_adapter(symbol, &signature);
    if (!stubgen_find_symbol(generator, symbol)) {
        struct masm *a = stubgen_assembler(generator);
        ROUTINE(a, name_in(symbol), NULL, .call = SHAPE_ADAPTER);
        stubgen_emit_adapter(a, &signature);
    }
    return finish_request(generator, symbol, out);
}
