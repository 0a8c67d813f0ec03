#include "perfmap/object/functions.h"

enum {
    DEPTH_MAX = 128 /* of inlined calls; each takes stack here */
};

static int by_start(const void *a, const void *b) {
    const struct object_function *first = a, *second = b;
    return (first->start > second->start) - (first->start < second->start);
}

/* Of the aliases at one address, the longest and then the most visible comes first. */
static int by_start_and_rank(const void *a, const void *b) {
    const struct object_function *first = a, *second = b;
    return by_start(a, b) ?: (first->size < second->size) - (first->size > second->size)
           ?: (second->binding != STB_LOCAL) - (first->binding != STB_LOCAL)
           ?: strcmp(first->name, second->name);
}

static int read_symbols(struct object_functions *out) {
    bool lacks_address = false;
    for (size_t i = 0; i < out->elf.symbol_count; i++) {
        struct elf_symbol symbol;
        if (!pm_elf_symbol(&out->elf, i, &symbol))
            return -ENOEXEC;
        uint8_t type = ELF64_ST_TYPE(symbol.entry.st_info);
        if ((type != STT_FUNC && type != STT_GNU_IFUNC) || !symbol.section ||
            !is_code(symbol.section) || !symbol.entry.st_size || !symbol.name[0])
            continue;
        const Elf64_Shdr *section = &symbol.section->header;
        if (symbol.offset > section->sh_size ||
            symbol.entry.st_size > section->sh_size - symbol.offset ||
            section->sh_size > UINT64_MAX - section->sh_addr)
            return -ENOEXEC;
        struct object_function function = {.start = section->sh_addr + symbol.offset,
                                           .size = symbol.entry.st_size,
                                           .name = symbol.name,
                                           .binding = ELF64_ST_BIND(symbol.entry.st_info)};
        lacks_address |= !section->sh_addr;
        if (function.size > PERFMAP_CODE_MAX)
            return -E2BIG;
        if (section->sh_addr && !VECTOR_APPEND(out->all, function))
            return -ENOMEM;
    }
    VECTOR_SORT(out->all, by_start_and_rank);
    struct object_function *all = out->all.items;
    size_t kept = 0;
    for (size_t i = 0; i < out->all.count; i++)
        if (!kept || all[i].start >= all[kept - 1].start + all[kept - 1].size)
            all[kept++] = all[i];
    out->all.count = kept;
    return !kept && lacks_address ? -ENOENT : 0;
}

/* A function that cannot throw may have its rules in .debug_frame instead. */
static int read_frames(struct object_functions *out, bool is_debug_frame, uint32_t *flags) {
    struct elf_section *section =
        pm_elf_section(&out->elf, is_debug_frame ? ".debug_frame" : ".eh_frame");
    if (!section || section->header.sh_flags & SHF_COMPRESSED)
        return 0;
    /* Any address will do from which its relative pointers reach the code. */
    if (!section->header.sh_addr && !is_debug_frame)
        section->header.sh_addr = out->all.items[0].start - section->bytes.left;
    int error = pm_elf_relocate(&out->elf, section);
    /* An exception would skip the handlers and destructors that we cannot point to. */
    *flags |= section->lacks_data && !is_debug_frame ? PERFMAP_UNWIND_FOR_TOOLS : 0;
    struct eh_frame_walk walk = {.bytes = section->bytes.at,
                                 .size = section->bytes.left,
                                 .address = section->header.sh_addr,
                                 .is_debug_frame = is_debug_frame};
    uint64_t copied = 0; /* each function gets a copy of its CIE */
    for (struct eh_function frame; !error && pm_eh_frame_next(&walk, &frame);) {
        if ((copied += frame.rules.initial_size) > 16 * (uint64_t)walk.size)
            return -ENOEXEC;
        frame.start += is_debug_frame ? out->elf.bias : 0;
        struct object_function *function =
            bsearch(&(struct object_function){.start = frame.start}, out->all.items, out->all.count,
                    sizeof *function, by_start);
        /* Rules for a part of it would be stretched over the whole. */
        if (function && !function->unwind && frame.size >= function->size)
            error = pm_unwind_from_rules(&frame.rules, &function->unwind);
    }
    return error ?: walk.is_damaged ? -ENOEXEC : 0;
}

/* Each function gets its own copy of the strings. */
static bool spend_on(struct dwarf *dwarf, const char *text) {
    return dwarf_spend(dwarf, text ? strlen(text) / 4 : 0);
}

static bool add_line(struct object_functions *out, struct object_function *function,
                     uint64_t address, uint32_t line, const char *file) {
    const struct perfmap_line *last =
        function->details.line_count ? &out->lines.items[out->lines.count - 1] : NULL;
    bool is_same_file = last && last->file == file;
    if (is_same_file && last->line == line)
        return true;
    if (!is_same_file && !spend_on(&out->dwarf, file))
        return false;
    function->details.line_count++;
    return VECTOR_APPEND(out->lines,
                         (struct perfmap_line){(uint32_t)(address - function->start), line, file});
}

/* `next` passes over the ranges once, for all functions. */
static bool add_lines(struct object_functions *out, struct object_function *function,
                      size_t *next) {
    const source_ranges *lines = &out->dwarf.lines;
    uint64_t done = function->start, end = done + function->size;
    const char *file = NULL;
    for (; *next < lines->count && lines->items[*next].start < end; ++*next) {
        const struct source_range *range = &lines->items[*next];
        if (range->end <= done)
            continue;
        file = range->file;
        if ((range->start > done && !add_line(out, function, done, 0, file)) ||
            !add_line(out, function, larger(range->start, done), range->line, file))
            return false;
        if ((done = range->end) > end)
            break;
    }
    return !file || done >= end || add_line(out, function, done, 0, file);
}

/* Names a part of `owner`, in which it makes the inlined `call`, or with NULL none. */
static bool add_part(struct object_functions *out, struct object_function *function,
                     const struct source_range *owner, uint64_t start, uint64_t end,
                     const struct source_range *call) {
    if (start == end || (!owner->depth && !call))
        return true;
    if (!spend_on(&out->dwarf, owner->callee) || (call && !spend_on(&out->dwarf, call->file)))
        return false;
    function->details.inline_count++;
    return VECTOR_APPEND(out->inlines,
                         (struct perfmap_inline){(uint32_t)(start - function->start),
                                                 (uint32_t)(end - start), owner->depth,
                                                 call ? call->line : 0, owner->callee,
                                                 call ? call->file : NULL});
}

/* DWARF gives the line of a call with the callee, and we give it with the caller. So a function's
 * range is cut where the calls inlined into it begin and end. */
static bool add_inlines(struct object_functions *out, struct object_function *function,
                        const struct source_range *owner, size_t *next) {
    const source_ranges *calls = &out->dwarf.calls;
    uint64_t done = owner->start;
    while (*next < calls->count && calls->items[*next].start < owner->end) {
        struct source_range call = calls->items[(*next)++];
        call.end = smaller(call.end, owner->end);
        if (call.depth != owner->depth + 1 || call.start < done || call.start >= call.end ||
            !call.callee || call.depth > DEPTH_MAX)
            continue;
        if (!add_part(out, function, owner, done, call.start, NULL) ||
            !add_part(out, function, owner, call.start, call.end, &call) ||
            !add_inlines(out, function, &call, next))
            return false;
        done = call.end;
    }
    return add_part(out, function, owner, done, owner->end, NULL);
}

static int make_symbols(struct object_functions *out, struct perfmap_symbol common) {
    size_t line = 0, call = 0;
    size_t room =
        PERFMAP_NAME_MAX - (common.group ? strnlen(common.group, PERFMAP_NAME_MAX / 2) + 2 : 0);
    for (size_t i = 0; i < out->all.count; i++) {
        struct object_function *function = &out->all.items[i];
        /* Templates make names of any length, and one must not cost the others theirs. */
        if (strlen(function->name) > room &&
            !(function->name = function->cut_name = strndup(function->name, room)))
            return -ENOMEM;
        struct source_range whole = {.start = function->start,
                                     .end = function->start + function->size,
                                     .callee = function->name};
        if (!add_lines(out, function, &line) || !add_inlines(out, function, &whole, &call))
            return out->dwarf.error ?: -ENOMEM;
    }
    if (!(out->symbols = calloc(out->all.count, sizeof *out->symbols)))
        return -ENOMEM;
    line = call = 0;
    for (size_t i = 0; i < out->all.count; i++) {
        struct object_function *function = &out->all.items[i];
        struct perfmap_details *details = &function->details;
        details->size = sizeof *details;
        details->lines = details->line_count ? &out->lines.items[line] : NULL;
        details->inlines = details->inline_count ? &out->inlines.items[call] : NULL;
        line += details->line_count;
        call += details->inline_count;
        details->eh_frame = function->unwind ? function->unwind->loaded : NULL;
        details->eh_frame_size = function->unwind ? function->unwind->loaded_size : 0;
        common.name = function->name;
        common.code = (const void *)function->start;
        common.size = function->size;
        common.details = details;
        out->symbols[i] = common;
    }
    return 0;
}

int pm_object_functions_read(struct object_functions *out, const struct perfmap_object *object) {
    *out = (struct object_functions){0};
    int error = pm_elf_open(&out->elf, object) ?: read_symbols(out);
    if (error || !out->all.count)
        return error;
    struct perfmap_symbol common = {
        .group = object->group, .kind = object->kind, .flags = object->flags};
    error = read_frames(out, false, &common.flags) ?: read_frames(out, true, &common.flags);
    return error ?: pm_dwarf_read(&out->dwarf, &out->elf) ?: make_symbols(out, common);
}

void pm_object_functions_free(struct object_functions *functions) {
    for (size_t i = 0; i < functions->all.count; i++) {
        pm_unwind_free(functions->all.items[i].unwind);
        free(functions->all.items[i].cut_name);
    }
    free(functions->symbols);
    VECTOR_FREE(functions->all);
    VECTOR_FREE(functions->lines);
    VECTOR_FREE(functions->inlines);
    pm_dwarf_free(&functions->dwarf);
    pm_elf_close(&functions->elf);
}
