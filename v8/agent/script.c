#include "v8/agent/script.h"

#include <ctype.h>
#include <string.h>

#include "v8/agent/layout.h"

static const char *before_number(const char *name, const char *end) {
    const char *digits = end;
    while (digits > name && isdigit((uint8_t)digits[-1]))
        digits--;
    return digits < end && digits > name && digits[-1] == ':' ? digits - 1 : NULL;
}

/* The name ends in " FILE:LINE:COLUMN", or in node 18 at times " FILE:LINE". Function and file may
 * both have spaces, so the length of the script's name says where it begins. */
static char *file_in(const char *name, size_t utf16_length) {
    const char *end = name + strlen(name);
    for (int numbers = 0; numbers < 2 && (end = before_number(name, end)); numbers++) {
        const char *start = end;
        for (size_t units = 0; units < utf16_length && start > name;) {
            uint8_t byte = (uint8_t) * --start;
            units += ((byte & 0xc0) != 0x80) + (byte >= 0xf0);
        }
        if (start > name && start[-1] == ' ' && (numbers == 1 || !before_number(name, end)))
            return strndup(start, (size_t)(end - start));
    }
    return NULL;
}

struct script script_of(tagged function, const char *name) {
    tagged script = heap_field(function, layout.function_script, layout.type.script);
    tagged line_ends = heap_field(script, SCRIPT_LINE_ENDS, layout.type.array);
    size_t name_length = heap_string_length(script, SCRIPT_NAME);
    if (!line_ends || !name_length)
        return (struct script){0};
    return (struct script){
        .file = file_in(name, name_length),
        .line_ends = heap_array_start(line_ends),
        .line_count = heap_array_length(line_ends),
        .line_offset = heap_integer(script, SCRIPT_LINE_OFFSET),
    };
}

static bool ends_before(const struct script *script, size_t line, int32_t position) {
    return (int32_t)(script->line_ends[line] >> SMI_SHIFT) < position;
}

uint32_t script_line(struct script *script, int32_t position) {
    if (!script->file || position < 0)
        return 0;
    /* Positions mostly stay within a few lines of the last. */
    size_t low = script->latest > 4 ? script->latest - 4 : 0, high = script->latest + 4;
    if (low && !ends_before(script, low - 1, position))
        low = 0;
    if (high >= script->line_count || ends_before(script, high, position))
        high = script->line_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (ends_before(script, middle, position))
            low = middle + 1;
        else
            high = middle;
    }
    if (low == script->line_count)
        return 0;
    script->latest = low;
    int64_t line = (int64_t)low + 1 + script->line_offset;
    return line > 0 ? (uint32_t)line : 0;
}
