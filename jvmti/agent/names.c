#include "jvmti/agent/names.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define REPLACEMENT 0xfffd
#define HIGH_SURROGATE 0xd800
#define LOW_SURROGATE 0xdc00
#define SURROGATE_MASK 0xfc00

struct writer {
    char *next;
    char *last; /* kept for the NUL */
};

static struct writer begin(char *out, size_t size) {
    *out = '\0';
    return (struct writer){out, out + size - 1};
}

static void put(struct writer *writer, uint32_t point) {
    static const uint8_t first_bits[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    if (writer->last - writer->next <= more) {
        writer->last = writer->next;
        return;
    }
    *writer->next++ = (char)(first_bits[more] | point >> 6 * more);
    while (more-- > 0)
        *writer->next++ = (char)(0x80 | (point >> 6 * more & 0x3f));
    *writer->next = '\0';
}

/* Java's modified UTF-8 encodes each UTF-16 unit by itself, and NUL in two bytes. */
static uint32_t read_utf16_unit(const char **text, const char *end) {
    uint8_t first = (uint8_t) * (*text)++;
    if (first < 0x80)
        return first;
    if (first < 0xc0 || first >= 0xf0)
        return REPLACEMENT;
    int more = first < 0xe0 ? 1 : 2;
    uint32_t unit = first & (0x3fU >> more);
    for (; more > 0; more--) {
        if (*text == end || (**text & 0xc0) != 0x80)
            return REPLACEMENT;
        unit = unit << 6 | (*(*text)++ & 0x3f);
    }
    return unit ? unit : REPLACEMENT;
}

static uint32_t read_code_point(const char **text, const char *end) {
    uint32_t unit = read_utf16_unit(text, end);
    if ((unit & SURROGATE_MASK) == HIGH_SURROGATE && *text < end) {
        const char *behind = *text;
        uint32_t low = read_utf16_unit(&behind, end);
        if ((low & SURROGATE_MASK) == LOW_SURROGATE) {
            *text = behind;
            return 0x10000 + ((unit - HIGH_SURROGATE) << 10) + (low - LOW_SURROGATE);
        }
    }
    bool alone =
        (unit & SURROGATE_MASK) == HIGH_SURROGATE || (unit & SURROGATE_MASK) == LOW_SURROGATE;
    return alone ? REPLACEMENT : unit;
}

static void put_text(struct writer *writer, const char *text, const char *end) {
    while (text < end)
        put(writer, read_code_point(&text, end));
}

static void put_string(struct writer *writer, const char *text) {
    put_text(writer, text, text + strlen(text));
}

void format_name(char *out, size_t size, const char *name) {
    struct writer writer = begin(out, size);
    put_string(&writer, name);
}

static const char *class_name_in(const char *signature) {
    return signature + (*signature == 'L');
}

/* As Class.getName has it: a hidden class's "A.0x1f" is "A/0x1f". */
static void put_class(struct writer *writer, const char *name) {
    for (const char *end = strchrnul(name, ';'); name < end;) {
        uint32_t point = read_code_point(&name, end);
        put(writer, point == '/' ? '.' : point == '.' ? '/' : point);
    }
}

void format_class(char *out, size_t size, const char *name) {
    struct writer writer = begin(out, size);
    put_class(&writer, name);
}

void format_method(char *out, size_t size, const char *class_signature, const char *method) {
    struct writer writer = begin(out, size);
    put_class(&writer, class_name_in(class_signature));
    put(&writer, '.');
    put_string(&writer, method);
}

/* Returns the last character of the type. */
static const char *put_element_type(struct writer *writer, const char *type,
                                    enum parameter_style style) {
    static const char letters[] = "BCDFIJSZ";
    static const char *const words[] = {"byte", "char", "double", "float",
                                        "int",  "long", "short",  "boolean"};
    const char *letter = *type ? strchr(letters, *type) : NULL;
    if (letter) {
        put_string(writer, words[letter - letters]);
        return type;
    }
    const char *end = strchrnul(type, ';');
    const char *slash =
        style == PARAMETERS_SIMPLE ? memrchr(type, '/', (size_t)(end - type)) : NULL;
    put_class(writer, slash ? slash + 1 : class_name_in(type));
    return end;
}

void append_parameters(char *out, size_t size, const char *descriptor, enum parameter_style style) {
    if (style == PARAMETERS_NONE || *descriptor++ != '(')
        return;
    size_t length = strlen(out);
    struct writer writer = begin(out + length, size - length);
    put(&writer, '(');
    for (const char *type = descriptor; *type && *type != ')'; type += *type != '\0') {
        if (type > descriptor)
            put_string(&writer, ", ");
        size_t dimensions = strspn(type, "[");
        type = put_element_type(&writer, type + dimensions, style);
        while (dimensions-- > 0)
            put_string(&writer, "[]");
    }
    put(&writer, ')');
}

void format_source_file(char *out, size_t size, const char *class_signature, const char *file) {
    struct writer writer = begin(out, size);
    const char *name = class_name_in(class_signature);
    const char *last_slash = strrchr(name, '/');
    if (last_slash)
        put_text(&writer, name, last_slash + 1);
    put_string(&writer, file);
}

/* isalnum would follow the JVM's locale. */
static bool is_word_character(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

void format_identifier(char *out, size_t size, const char *text) {
    static const char filler[] = "(kind =";
    struct writer writer = begin(out, size);
    bool gap = false;
    for (size_t i = 0; text[i]; i++) {
        if (strncmp(text + i, filler, strlen(filler)) == 0)
            i += strlen(filler) - 1;
        if (is_word_character(text[i])) {
            if (gap && *out)
                put(&writer, '_');
            put(&writer, (uint8_t)text[i]);
        }
        gap = !is_word_character(text[i]);
    }
}

/* FNV-1a */
uint64_t hash_name(const char *name) {
    uint64_t hash = 0xcbf29ce484222325;
    while (*name)
        hash = (hash ^ (uint8_t)*name++) * 0x100000001b3;
    return hash;
}
