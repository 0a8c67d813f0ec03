#include "stubgen/signature.h"

#include <errno.h>

bool stubgen_parse_type(const char **text, bool may_be_void, struct stub_java_type *type) {
    static const char letters[] = TYPE_LETTERS;
    size_t dimensions = strspn(*text, "[");
    *text += dimensions;
    const char *letter = **text ? strchr(letters, **text) : NULL;
    if (!letter || (*letter == 'V' && (dimensions > 0 || !may_be_void)))
        return false;
    if (*letter == 'L') {
        size_t name_length = strcspn(++*text, ";[");
        *text += name_length;
        if (name_length == 0 || **text != ';')
            return false;
    }
    ++*text;
    if (*letter == 'L' || dimensions > 1)
        *type = (struct stub_java_type){STUB_TYPE_OBJECT, false};
    else
        *type = (struct stub_java_type){(enum stub_type)(letter - letters), dimensions == 1};
    return true;
}

int stubgen_parse_signature(const char **text, struct signature *signature) {
    if (**text != '(')
        return -EINVAL;
    ++*text;
    for (signature->count = 0; **text != ')'; signature->count++) {
        struct stub_java_type type;
        if (!stubgen_parse_type(text, false, &type))
            return -EINVAL;
        if (signature->count == STUB_ADAPTER_MAX_PARAMETERS)
            return -E2BIG;
        signature->parameters[signature->count] = type;
    }
    ++*text;
    return stubgen_parse_type(text, true, &signature->result) && **text == '\0' ? 0 : -EINVAL;
}
