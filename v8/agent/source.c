#include "v8/agent/source.h"

#include <string.h>

#include "v8/agent/deopt_sites.h"
#include "v8/agent/layout.h"
#include "v8/agent/publisher.h"

#define NAME_SIZE 4097

/* V8's InliningPosition. */
struct inlining {
    struct position call;
    int32_t literal; /* the function's index; -1 for the compiled function itself */
};

static int32_t in_script(struct position position) {
    return position.is_external ? -1 : (int32_t)position.in_script - 1;
}

static void add_line(struct source *source, struct script *script, uint32_t offset,
                     int32_t position) {
    struct perfmap_line line = {offset, script_line(script, position), script->file ?: "?"};
    struct perfmap_line *last = &source->last_line;
    if (last->line != line.line || (line.line && last->file != line.file))
        VECTOR_APPEND(source->lines, line);
    *last = line;
}

/* Gives these bytes to the scope and to those around it. Only the innermost has no line here. */
static void add_range(struct source *source, struct scope *scope, uint32_t start, uint32_t end) {
    if (!scope->caller)
        return;
    for (uint32_t line = 0; scope; scope = scope->caller) {
        struct perfmap_inline *last =
            source->inlines.items && scope->range ? &source->inlines.items[scope->range - 1] : NULL;
        if (last && last->offset + last->size == start && (last->line == line || !line))
            last->size += end - start;
        else if (VECTOR_APPEND(source->inlines,
                               (struct perfmap_inline){start, end - start, scope->depth, line,
                                                       scope->name ?: "", scope->script.file}))
            scope->range = source->inlines.count;
        if (scope->caller)
            line = script_line(&scope->caller->script, scope->call_position);
    }
}

static void add_positions(struct source *source, struct position_table table, size_t size) {
    VECTOR_RESERVE(source->lines, table.count);
    for (size_t i = 0; i < table.count; i++) {
        struct position_entry entry = table.items[i];
        size_t end = i + 1 < table.count ? table.items[i + 1].offset : size;
        if (end > size || entry.offset > end || entry.position.inlining >= source->scopes.count) {
            source->lines.count = source->inlines.count = 0;
            break;
        }
        struct scope *scope = &source->scopes.items[entry.position.inlining];
        if (end == entry.offset)
            continue;
        add_line(source, &scope->script, entry.offset, in_script(entry.position));
        add_range(source, scope, entry.offset, (uint32_t)end);
    }
    free(table.items);
}

/* The innermost scope that holds both, with no line. */
static struct position common_position(const struct source *source, struct position one,
                                       struct position other) {
    if (one.inlining >= source->scopes.count || other.inlining >= source->scopes.count)
        return (struct position){0};
    const struct scope *a = &source->scopes.items[one.inlining];
    const struct scope *b = &source->scopes.items[other.inlining];
    while (a != b) {
        if (a->depth > b->depth)
            a = a->caller;
        else
            b = b->caller;
    }
    return (struct position){.inlining = (uint16_t)(a - source->scopes.items)};
}

/* Each site is the last byte of an instruction. The code that leads to it is given to an inlined
 * function only if the site before is that function's too. */
static struct position_table between_sites(const struct source *source,
                                           struct position_table sites) {
    struct position_table table = {0};
    struct position_entry last = {0};
    for (size_t i = 0; i < sites.count; i++) {
        struct position_entry site = sites.items[i];
        if (last.position.inlining == site.position.inlining)
            last.position = site.position;
        else
            last.position = common_position(source, last.position, site.position);
        VECTOR_APPEND(table, last);
        VECTOR_APPEND(table, site);
        last = (struct position_entry){site.offset + 1, site.position};
    }
    VECTOR_APPEND(table, (struct position_entry){.offset = last.offset});
    free(sites.items);
    return table;
}

static const char *behind_tag(const char *name) {
    const char *colon = strchr(name, ':');
    return colon ? colon + 1 : name;
}

/* The name that its bytecode was published with, but with the tag and tier of the code. */
static char *inlined_name(tagged function, const char *code_name) {
    char name[NAME_SIZE];
    tagged bytecode = heap_bytecode_of(function);
    if (!bytecode || !publisher_function_name(bytecode, name, sizeof name))
        strcpy(name, "JS:[unknown]");
    const char *own = behind_tag(name), *tier = behind_tag(code_name);
    own += *own == '~';
    size_t tag_length = (size_t)(tier - code_name);
    tier += *tier == 'o'; /* entered in a loop */
    char *inlined = malloc(tag_length + strlen(own) + 2);
    if (inlined)
        strcpy(mempcpy(mempcpy(inlined, code_name, tag_length), tier, 1), own);
    return inlined;
}

static bool add_inlined_scopes(struct source *source, tagged data, tagged function,
                               const char *name) {
    struct bytes bytes = heap_bytes(heap_element(data, (size_t)layout.inlinings_index));
    tagged literals = heap_element(data, (size_t)layout.literals_index);
    const struct inlining *inlinings = (const struct inlining *)bytes.start;
    size_t count = (size_t)(bytes.end - bytes.start) / sizeof *inlinings;
    for (size_t i = 0; i < count; i++) {
        tagged inlined = inlinings[i].literal == -1
                             ? function
                             : heap_cast(heap_element(literals, (size_t)inlinings[i].literal),
                                         layout.type.function);
        if (!inlined || inlinings[i].call.inlining > i ||
            !VECTOR_APPEND(source->scopes, (struct scope){0}))
            return false;
        struct scope *scope = &source->scopes.items[i + 1];
        scope->name = inlined_name(inlined, name);
        if (!scope->name)
            return false;
        scope->script = script_of(inlined, scope->name);
        scope->call_position = in_script(inlinings[i].call);
    }
    for (size_t i = 0; i < count; i++) {
        struct scope *scope = &source->scopes.items[i + 1];
        scope->caller = &source->scopes.items[inlinings[i].call.inlining];
        scope->depth = scope->caller->depth + 1;
    }
    return true;
}

static bool add_own_scope(struct source *source, tagged function, const char *name) {
    VECTOR_RESERVE(source->scopes, 1);
    if (!VECTOR_APPEND(source->scopes, (struct scope){0}))
        return false;
    source->scopes.items->script = script_of(function, name);
    return true;
}

struct source source_of_bytecode(const struct perfmap_symbol *symbol, tagged bytecode,
                                 tagged function) {
    struct source source = {0};
    if (add_own_scope(&source, function, symbol->name))
        add_positions(&source,
                      positions_read(heap_word(bytecode, layout.release.bytecode_positions)),
                      symbol->size);
    return source;
}

struct source source_of_code(const struct perfmap_symbol *symbol, tagged code, tagged function) {
    struct source source = {0};
    tagged bytecode = heap_field(code, layout.release.code_data, layout.type.bytecode);
    if (bytecode && add_own_scope(&source, function, symbol->name))
        add_positions(&source, positions_of_baseline(code, bytecode), symbol->size);
    tagged data = heap_field(code, layout.release.code_data, layout.type.code_data);
    if (!heap_array_length(data) || !add_own_scope(&source, function, symbol->name) ||
        !add_inlined_scopes(&source, data, function, symbol->name))
        return source;
    struct position_table table = positions_read(heap_word(code, layout.release.code_positions));
    if (!table.count && layout.release.has_deopt_sites && behind_tag(symbol->name)[0] == '+')
        table = between_sites(&source, deopt_sites_find(code, symbol->code, symbol->size));
    add_positions(&source, table, symbol->size);
    return source;
}

void source_free(struct source *source) {
    for (size_t i = 0; i < source->scopes.count; i++) {
        free(source->scopes.items[i].name);
        free(source->scopes.items[i].script.file);
    }
    free(source->scopes.items);
    free(source->steps.items);
    free(source->lines.items);
    free(source->inlines.items);
}
