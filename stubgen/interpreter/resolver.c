/* Binds the references in the constant pool to fields, methods and intrinsics. */
#include <errno.h>
#include <stdlib.h>

#include "stubgen/interpreter/class.h"

/* A field or a method. The descriptor tells which. */
struct member {
    const char *name;
    const char *descriptor;
    struct java_field *field;
    struct java_method *method;
};

struct member_index {
    struct member *sorted;
    size_t count;
};

static int compare_members(const void *left_member, const void *right_member) {
    const struct member *left = left_member, *right = right_member;
    int order = strcmp(left->name, right->name);
    return order ? order : strcmp(left->descriptor, right->descriptor);
}

static bool index_members(struct class_loader *loader, struct member_index *index) {
    const struct stub_class *loaded = loader->loaded;
    index->count = loaded->field_count + loaded->method_count;
    struct member *next = index->sorted = stubgen_java_allocate(loader, index->count, sizeof *next);
    if (!next)
        return false;
    for (size_t i = 0; i < loaded->field_count; i++) {
        struct java_field *field = &loaded->fields[i];
        *next++ = (struct member){field->name, field->descriptor, field, NULL};
    }
    for (size_t i = 0; i < loaded->method_count; i++) {
        struct java_method *method = &loaded->methods[i];
        *next++ = (struct member){method->public.name, method->public.descriptor, NULL, method};
    }
    qsort(index->sorted, index->count, sizeof *next, compare_members);
    for (size_t i = 1; i < index->count; i++) {
        if (compare_members(&index->sorted[i - 1], &index->sorted[i]) == 0)
            return stubgen_java_fail(loader, -EBADMSG, "the class defines %s %s twice",
                                     index->sorted[i].name, index->sorted[i].descriptor);
    }
    return true;
}

static bool is_method_named(const struct member_index *index, size_t at, const char *name) {
    return at < index->count && index->sorted[at].method && !strcmp(index->sorted[at].name, name);
}

static void name_methods(struct class_loader *loader, const struct member_index *index) {
    char *dotted = stubgen_java_format(loader, "%s", loader->loaded->name);
    for (char *slash = dotted; slash && (slash = strchr(slash, '/'));)
        *slash = '.';
    for (size_t i = 0; i < index->count && !loader->error; i++) {
        if (!index->sorted[i].method)
            continue;
        struct stub_method *method = &index->sorted[i].method->public;
        method->symbol = method->full_name =
            stubgen_java_format(loader, "%s.%s", dotted, method->name);
        if (is_method_named(index, i - 1, method->name) ||
            is_method_named(index, i + 1, method->name))
            method->symbol =
                stubgen_java_format(loader, "%s.%s%s", dotted, method->name, method->descriptor);
    }
}

static const struct member *find_member(const struct member_index *index, struct member wanted) {
    static const struct member none;
    const struct member *found =
        bsearch(&wanted, index->sorted, index->count, sizeof wanted, compare_members);
    return found ? found : &none;
}

static void bind_intrinsic(struct class_loader *loader, struct java_constant *constant,
                           struct java_reference reference) {
    for (size_t i = 0; i < INTRINSIC_COUNT; i++) {
        const struct java_intrinsic *intrinsic = &stubgen_java_intrinsics[i];
        if (strcmp(intrinsic->class_name, reference.class_name) != 0 ||
            strcmp(intrinsic->name, reference.name) != 0 ||
            strcmp(intrinsic->descriptor, reference.descriptor) != 0)
            continue;
        struct stub_method *signature = stubgen_java_allocate(loader, 1, sizeof *signature);
        if (!signature)
            return;
        signature->descriptor = intrinsic->descriptor;
        stubgen_java_parse_signature(loader, signature);
        constant->intrinsic = intrinsic;
        constant->signature = signature;
    }
}

struct java_reference stubgen_java_reference_of(const struct stub_class *loaded,
                                                const struct java_constant *constant) {
    const struct java_constant *pool = loaded->constants, *member = &pool[constant->second];
    return (struct java_reference){pool[pool[constant->first].first].text, pool[member->first].text,
                                   pool[member->second].text};
}

static void bind_reference(struct class_loader *loader, const struct member_index *index,
                           uint16_t number) {
    struct java_constant *constant = &loader->loaded->constants[number];
    struct java_reference reference = stubgen_java_reference_of(loader->loaded, constant);
    if (strcmp(reference.class_name, loader->loaded->name) != 0) {
        if (constant->tag == TAG_METHOD)
            bind_intrinsic(loader, constant, reference);
        return;
    }
    const struct member *member =
        find_member(index, (struct member){.name = reference.name, reference.descriptor});
    if (constant->tag == TAG_FIELD && member->field && member->field->is_static) {
        constant->field = member->field;
        if (!member->field->cache_index)
            member->field->cache_index = number;
    } else if (constant->tag != TAG_FIELD && member->method) {
        constant->method = member->method;
        constant->signature = &member->method->public;
    }
}

bool stubgen_java_resolve(struct class_loader *loader) {
    struct stub_class *loaded = loader->loaded;
    struct member_index index;
    if (!index_members(loader, &index))
        return false;
    name_methods(loader, &index);
    loaded->initializer = find_member(&index, (struct member){.name = "<clinit>", "()V"})->method;
    for (size_t i = 1; i < loaded->constant_count; i++) {
        enum constant_tag tag = loaded->constants[i].tag;
        if (tag >= TAG_FIELD && tag <= TAG_INTERFACE_METHOD)
            bind_reference(loader, &index, (uint16_t)i);
    }
    return !loader->error;
}
