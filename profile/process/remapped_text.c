#include "profile/process/remapped_text.h"

#include <string.h>

#include "base/file.h"

static const struct process_mapping *mapping_at(const GArray *mappings, guint index) {
    return &g_array_index(mappings, struct process_mapping, index);
}

static const struct elf_segment *segment_at(const struct elf_layout *layout, guint index) {
    return &g_array_index(layout->segments, struct elf_segment, index);
}

/* A file's data comes last and is not copied, so it says where the file is loaded. */
static void add_copies_below(GArray *copies, pid_t pid, const GArray *mappings, guint data_index) {
    const struct process_mapping *data = mapping_at(mappings, data_index);
    g_autoptr(ElfLayout) layout = elf_layout_read(process_open_mapped(pid, data, NULL));
    const struct elf_segment *last =
        layout->segments->len ? segment_at(layout, layout->segments->len - 1) : NULL;
    if (!last || data->offset - last->offset >= last->size)
        return;
    uint64_t bias = data->start - (data->offset - last->offset) - last->address;
    for (guint i = 0; i < layout->segments->len; i++) {
        const struct elf_segment *text = segment_at(layout, i);
        uint64_t start = bias + text->address;
        for (guint below = data_index;
             text->executable && below-- > 0 && mapping_at(mappings, below)->end > start;) {
            const struct process_mapping *memory = mapping_at(mappings, below);
            struct process_mapping copy = *data;
            copy.start = MAX(memory->start, start);
            copy.end = MIN(memory->end, start + text->size);
            copy.offset = text->offset + (copy.start - start);
            if (memory->executable && mapping_holds_no_file(memory->path) && copy.start < copy.end)
                g_array_append_val(copies, copy);
        }
    }
}

GArray *remapped_text_in(pid_t pid, const GArray *mappings) {
    GArray *copies = g_array_new(FALSE, FALSE, sizeof(struct process_mapping));
    bool behind_anonymous_code = false;
    for (guint i = 0; mappings && i < mappings->len; i++) {
        const struct process_mapping *mapping = mapping_at(mappings, i);
        const struct process_mapping *next = i + 1 < mappings->len ? mapping + 1 : NULL;
        if (mapping_holds_no_file(mapping->path)) {
            behind_anonymous_code |= mapping->executable;
        } else if (behind_anonymous_code && !(next && next->inode == mapping->inode)) {
            add_copies_below(copies, pid, mappings, i);
            behind_anonymous_code = false;
        }
    }
    return copies;
}

static bool proc_shows_copy(const struct recorded_process *process, const struct mapping *text) {
    g_autoptr(GArray) mappings =
        process->code->identified ? process_mappings(process->code->pid, NULL) : NULL;
    g_autoptr(GArray) copies = remapped_text_in(process->code->pid, mappings);
    for (guint i = 0; i < copies->len; i++) {
        const struct process_mapping *copy = mapping_at(copies, i);
        if (strcmp(copy->path, text->binary->file.path) == 0 &&
            copy->start - copy->offset == text->span.address - text->offset &&
            text->span.address - copy->start < copy->end - copy->start)
            return true;
    }
    return false;
}

static bool is_elf_text(const struct mapping *mapping) {
    return mapping && mapping->binary && !mapping->binary->file.is_image;
}

static GPtrArray *binaries_of(const struct recorded_process *process) {
    GPtrArray *binaries = g_ptr_array_new();
    for (; process; process = process->parent) {
        struct span_cursor cursor = {.set = &process->mappings.live};
        for (const struct mapping *each;
             (each = (const struct mapping *)span_cursor_next(&cursor));)
            if (is_elf_text(each))
                g_ptr_array_add(binaries, each->binary);
    }
    return binaries;
}

/* Whether the binary is the program, or a library that the program needs. Clears the entries of
 * `others` that it visits, since libraries may need each other. */
static bool cannot_be_unloaded(struct binary *binary, GPtrArray *others) {
    const struct elf_layout *layout = binary_layout(binary);
    if (layout->stays)
        return true;
    g_autofree char *name = g_path_get_basename(layout->soname ?: binary->file.path);
    for (guint i = 0; i < others->len; i++) {
        struct binary *other = others->pdata[i];
        if (!other || !g_ptr_array_find_with_equal_func(binary_layout(other)->needed, name,
                                                        g_str_equal, NULL))
            continue;
        others->pdata[i] = NULL;
        if (cannot_be_unloaded(other, others))
            return true;
    }
    return false;
}

static bool is_still_loaded(const struct recorded_process *process, const struct mapping *text) {
    g_autoptr(GPtrArray) others = binaries_of(process);
    return cannot_be_unloaded(text->binary, others) || proc_shows_copy(process, text);
}

/* The part of a range that lies in the same executable segment as a mapping of the file does. */
static bool text_within(const struct mapping *mapped, struct span range, struct mapping *text) {
    const struct elf_layout *layout = binary_layout(mapped->binary);
    for (guint i = 0; i < layout->segments->len; i++) {
        const struct elf_segment *segment = segment_at(layout, i);
        if (!segment->executable || mapped->offset - segment->offset >= segment->size)
            continue;
        uint64_t first = mapped->span.address - (mapped->offset - segment->offset);
        uint64_t start = MAX(range.address, first);
        uint64_t end = MIN(range.address + range.size, first + segment->size);
        *text = (struct mapping){{.address = start, .size = end - start},
                                 segment->offset + start - first,
                                 mapped->binary};
        return start < end;
    }
    return false;
}

static void add_covered_text(GArray *texts, const struct recorded_process *process,
                             const struct span *range) {
    uint64_t end = range->address + range->size;
    for (const struct recorded_process *owner = process; owner; owner = owner->parent) {
        const struct span *span;
        for (uint64_t at = range->address;
             at < end && (span = timeline_overlap(&owner->mappings, at, end - at));
             at = span->address + span->size) {
            uint64_t start = MAX(at, span->address);
            struct span covered = {.address = start,
                                   .size = MIN(end, span->address + span->size) - start};
            const struct mapping *old = recorded_process_mapping(process, start, range->since);
            struct mapping text;
            if (old == (const struct mapping *)span && is_elf_text(old) &&
                text_within(old, covered, &text) && is_still_loaded(process, &text))
                g_array_append_val(texts, text);
        }
    }
}

/* What was there when the recording began is listed by address, and all was mapped at once. So
 * anonymous memory beside a part of a segment, and within the rest of it, is a copy. */
static void add_adjacent_text(GArray *texts, const struct recorded_process *process,
                              const struct mapping *mapping) {
    const struct mapping *below = recorded_process_mapping(process, mapping->span.address - 1, 0);
    struct mapping text;
    if (below &&
        ((is_elf_text(below) && !mapping->binary && text_within(below, mapping->span, &text)) ||
         (is_elf_text(mapping) && !below->binary && text_within(mapping, below->span, &text))))
        g_array_append_val(texts, text);
}

void remapped_text_map(struct recorded_process *process, const struct mapping *mapping) {
    g_autoptr(GArray) texts = g_array_new(FALSE, FALSE, sizeof(struct mapping));
    if (!mapping->span.since)
        add_adjacent_text(texts, process, mapping);
    else if (!mapping->binary)
        add_covered_text(texts, process, &mapping->span);
    recorded_process_map(process, mapping);
    for (guint i = 0; i < texts->len; i++) {
        struct mapping *text = &g_array_index(texts, struct mapping, i);
        text->span.since = mapping->span.since;
        recorded_process_map(process, text);
    }
}
