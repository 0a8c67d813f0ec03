#include "profile/formats/elf/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <malloc.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/temporary.h"
#include "perfmap/files/descriptor.h"
#include "profile/formats/elf/debug_file.h"
#include "profile/formats/elf/debug_names.h"
#include "profile/formats/elf/demangle.h"
#include "profile/formats/elf/symbol_table.h"

/* libdw keeps 48 bytes for each line that it has read, so its session ends after this many. */
#define SESSION_LINES_MAX 150000
/* A name brings in the pages around a few entries and strings. */
#define NAMES_PER_PAGE_OUT 16
/* Units past this size go to a temporary file, and as much of that may be paged in. */
#define UNITS_IN_MEMORY_MAX ((size_t)6 << 20)
#define STRING_CHUNK_SIZE 4096

struct debug_info {
    struct debug_unit_context context;
    struct debug_sections *shared_sections; /* what dwz moved to a file of its own; or NULL */
    struct elf_symbols *symbols;
    char *folder; /* of the file with the sections */

    Dwarf *session;
    Dwarf *shared_session;
    size_t session_lines;
    bool is_unreadable; /* since its file has changed */

    struct address_ranges unit_ranges;
    GArray *unit_offsets;  /* Dwarf_Off */
    GPtrArray *units;      /* NULL until read */
    GHashTable *names;     /* by a unit's index and a scope's entry */
    GHashTable *namesakes; /* NULL until asked for */
    size_t units_size;
    int units_file;       /* or -1 */
    GHashTable *paged_in; /* those of its units that were used since the last page-out */
    size_t paged_in_size;
};

static void page_out(const struct debug_info *info) {
    debug_sections_page_out(info->context.sections);
    debug_sections_page_out(info->shared_sections);
}

static void end_session(struct debug_info *info) {
    dwarf_end(g_steal_pointer(&info->session));
    dwarf_end(g_steal_pointer(&info->shared_session));
    info->session_lines = 0;
}

/* libdw finds a unit by reading the headers of all before it, which would bring in most pages. */
static Dwarf *begin_with_headers(const struct debug_sections *sections) {
    Dwarf *session = dwarf_begin_elf(sections->elf, DWARF_C_READ, NULL);
    Dwarf_Die root;
    Dwarf_Off paged_out = 0;
    for (Dwarf_CU *unit = NULL; !dwarf_get_units(session, unit, &unit, NULL, NULL, &root, NULL);)
        if (root.addr)
            debug_sections_pass(sections, dwarf_dieoffset(&root), &paged_out);
    return session;
}

static void begin_shared_session(struct debug_info *info) {
    info->shared_session = begin_with_headers(info->shared_sections);
    dwarf_setalt(info->session, info->shared_session);
}

/* False if the files can no longer be read. */
static bool resume_session(struct debug_info *info) {
    if (debug_sections_changed(info->context.sections) ||
        debug_sections_changed(info->shared_sections))
        return false;
    if (info->session_lines > SESSION_LINES_MAX) {
        end_session(info);
        malloc_trim(0); /* what was allocated meanwhile would keep the heap from shrinking */
    }
    if (info->session)
        return true;
    info->session = begin_with_headers(info->context.sections);
    if (info->session && info->shared_sections)
        begin_shared_session(info);
    return info->session;
}

static bool open_shared_file(struct debug_info *info, const struct debug_search *search,
                             GError **error) {
    const char *name;
    const void *id;
    ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(info->session, &name, &id);
    if (id_size <= 0)
        return true;
    g_autofree char *path = g_canonicalize_filename(name, info->folder);
    int fd = shared_debug_file_open(search, build_id_from_bytes(id, (size_t)id_size), path);
    if (fd < 0)
        return fail_with(error, ERROR_MALFORMED, "its part %s is missing", path);
    info->shared_sections = debug_sections_map(fd, error);
    close(fd);
    if (info->shared_sections)
        begin_shared_session(info);
    return info->shared_sections;
}

/* Returns each one's index plus 1, by its offset. */
static GHashTable *list_units(struct debug_info *info) {
    GHashTable *numbers = g_hash_table_new(NULL, NULL);
    Dwarf_Die root;
    uint8_t type;
    for (Dwarf_CU *unit = NULL;
         !dwarf_get_units(info->session, unit, &unit, NULL, &type, &root, NULL);) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        Dwarf_Off offset = dwarf_dieoffset(&root);
        g_array_append_val(info->unit_offsets, offset);
        g_hash_table_insert(numbers, GSIZE_TO_POINTER(offset),
                            GUINT_TO_POINTER(info->unit_offsets->len));
    }
    g_ptr_array_set_size(info->units, (gint)info->unit_offsets->len);
    return numbers;
}

/* .debug_aranges has them without a look into each unit. */
static void add_listed_ranges(struct debug_info *info, GHashTable *numbers, GArray *ranges,
                              bool *is_listed) {
    Dwarf_Aranges *listed;
    size_t count;
    if (dwarf_getaranges(info->session, &listed, &count) != 0)
        return;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Addr start;
        Dwarf_Word size;
        Dwarf_Off offset;
        dwarf_getarangeinfo(dwarf_onearange(listed, i), &start, &size, &offset);
        guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, GSIZE_TO_POINTER(offset)));
        if (!number)
            continue;
        is_listed[number - 1] = true;
        address_ranges_add(ranges, info->context.base, start, start + size, number - 1);
    }
}

static void index_units(struct debug_info *info) {
    g_autoptr(GHashTable) numbers = list_units(info);
    GArray *ranges = g_array_new(FALSE, FALSE, sizeof(struct address_range));
    g_autofree bool *is_listed = g_new0(bool, info->units->len);
    add_listed_ranges(info, numbers, ranges, is_listed);
    /* clang lists none. */
    Dwarf_Off paged_out = 0;
    for (guint i = 0; i < info->units->len; i++) {
        Dwarf_Off offset = g_array_index(info->unit_offsets, Dwarf_Off, i);
        Dwarf_Die root;
        if (is_listed[i] || !dwarf_offdie(info->session, offset, &root))
            continue;
        add_ranges_of_entry(ranges, info->context.base, &root, i);
        debug_sections_pass(info->context.sections, offset, &paged_out);
    }
    info->unit_ranges = address_ranges_sort(ranges);
    page_out(info);
}

static bool read_index(struct debug_info *info, int fd, const struct debug_search *search,
                       GError **error) {
    g_autofree char *path = g_file_read_link(descriptor_path(fd).text, NULL);
    info->folder = g_path_get_dirname(path && *path == '/' ? path : "/");
    info->context.sections = debug_sections_map(fd, error);
    if (!info->context.sections)
        return false;
    if (!resume_session(info))
        return fail_with(error, ERROR_MALFORMED, "%s", dwarf_errmsg(-1));
    if (!open_shared_file(info, search, error))
        return false;
    index_units(info);
    return true;
}

static uint64_t first_loaded_address(Elf *elf) {
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD)
            return segment.p_vaddr;
    return 0;
}

/* A descriptor for the file itself or its debug file, whichever has the sections; or -1. */
static int open_with_sections(int fd, const struct debug_search *search, uint64_t *base) {
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    *base = first_loaded_address(elf);
    struct debug_link wanted = {.id = build_id_of_file(fd)};
    wanted.link = dwelf_elf_gnu_debuglink(elf, &wanted.checksum);
    int found =
        has_debug_sections(elf) ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : debug_file_open(search, &wanted);
    elf_end(elf);
    elf = elf_begin(found, ELF_C_READ, NULL);
    if (!has_debug_sections(elf))
        close_if_open(g_steal_fd(&found));
    elf_end(elf);
    return found;
}

struct debug_info *debug_info_open(int fd, const struct debug_search *search,
                                   struct elf_symbols *symbols, GError **error) {
    uint64_t base;
    int found = open_with_sections(fd, search, &base);
    if (found < 0)
        return NULL;
    struct debug_info *info = g_new(struct debug_info, 1);
    *info = (struct debug_info){
        .context = {base, .strings = g_string_chunk_new(STRING_CHUNK_SIZE)},
        .symbols = symbols,
        .unit_offsets = g_array_new(FALSE, FALSE, sizeof(Dwarf_Off)),
        .units = g_ptr_array_new_with_free_func((GDestroyNotify)debug_unit_free),
        .units_file = -1,
        .paged_in = g_hash_table_new(NULL, NULL),
        .names = g_hash_table_new(NULL, NULL),
    };
    if (!read_index(info, found, search, error))
        g_clear_pointer(&info, debug_info_free);
    close(found);
    return info;
}

void debug_info_free(struct debug_info *info) {
    if (!info)
        return;
    end_session(info);
    debug_sections_free(info->context.sections);
    debug_sections_free(info->shared_sections);
    g_string_chunk_free(info->context.strings);
    g_free(info->folder);
    g_free(info->unit_ranges.sorted);
    g_array_unref(info->unit_offsets);
    g_ptr_array_unref(info->units);
    g_hash_table_unref(info->names);
    g_clear_pointer(&info->namesakes, g_hash_table_unref);
    g_hash_table_unref(info->paged_in);
    close_if_open(info->units_file);
    g_free(info);
}

static bool is_special_file(const char *folder, const char *name) {
    g_autofree char *path = *name == '/' ? g_strdup(name) : g_build_filename(folder, name, NULL);
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

/* libdw opens whatever a skeleton names, and would wait for ever at a pipe. */
static bool may_open_split_unit(const struct debug_info *info, Dwarf_Die *skeleton) {
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr(skeleton, DW_AT_dwo_name, &attribute)
                             ?: dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &attribute));
    if (!name)
        return false;
    const char *folder = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &attribute)) ?: "";
    g_autofree char *built_in = g_canonicalize_filename(folder, info->folder);
    return !is_special_file(info->folder, name) && !is_special_file(built_in, name);
}

static bool find_roots(struct debug_info *info, uint32_t unit, Dwarf_Die *skeleton,
                       Dwarf_Die *root) {
    if (!resume_session(info) ||
        !dwarf_offdie(info->session, g_array_index(info->unit_offsets, Dwarf_Off, unit), skeleton))
        return false;
    if (!may_open_split_unit(info, skeleton) ||
        dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, root, NULL, NULL, NULL) || !root->addr)
        *root = *skeleton;
    return true;
}

static struct debug_unit *read_unit(struct debug_info *info, uint32_t index) {
    Dwarf_Die skeleton, root;
    info->is_unreadable = !find_roots(info, index, &skeleton, &root);
    if (info->is_unreadable)
        return NULL;
    struct debug_unit *unit = debug_unit_read(&skeleton, &root, &info->context);
    info->session_lines += unit->lines_in_libdw;
    page_out(info);
    info->units_size += debug_unit_size(unit);
    if (info->units_size > UNITS_IN_MEMORY_MAX && info->units_file < 0)
        info->units_file = open_temporary_file(NULL);
    if (info->units_file >= 0)
        debug_unit_move_to_file(unit, info->units_file);
    return unit;
}

static gboolean page_out_unit(gpointer unit, G_GNUC_UNUSED gpointer same,
                              G_GNUC_UNUSED gpointer context) {
    debug_unit_page_out(unit);
    return TRUE;
}

static const struct debug_unit *unit_at(struct debug_info *info, uint32_t index) {
    if (info->paged_in_size > UNITS_IN_MEMORY_MAX) {
        g_hash_table_foreach_remove(info->paged_in, page_out_unit, NULL);
        info->paged_in_size = 0;
    }
    struct debug_unit *unit = info->units->pdata[index] ?: read_unit(info, index);
    info->units->pdata[index] = unit;
    if (unit && unit->mapping && g_hash_table_add(info->paged_in, unit))
        info->paged_in_size += debug_unit_size(unit);
    return unit;
}

static const char *name_of(struct debug_info *info, uint32_t unit, const struct scope *scope) {
    gpointer key = GSIZE_TO_POINTER((uint64_t)unit << 32 | scope->entry), kept = NULL;
    Dwarf_Die skeleton, root;
    if (g_hash_table_lookup_extended(info->names, key, NULL, &kept) ||
        !find_roots(info, unit, &skeleton, &root))
        return kept;
    g_autofree char *name = name_of_scope(info->units->pdata[unit], &root, scope, info->symbols);
    kept = name ? g_string_chunk_insert_const(info->context.strings, name) : NULL;
    g_hash_table_insert(info->names, key, kept);
    if (g_hash_table_size(info->names) % NAMES_PER_PAGE_OUT == 0)
        page_out(info);
    return kept;
}

static struct debug_frame frame_at(const struct debug_unit *unit, struct source_place place) {
    return (struct debug_frame){.file = place.line ? unit->files[place.file] : NULL,
                                .line = place.line};
}

static uint32_t unit_index_at(const struct debug_info *info, uint64_t address) {
    if (!info || info->is_unreadable || address - info->context.base > UINT32_MAX)
        return NO_RANGE;
    return address_ranges_find(&info->unit_ranges, (uint32_t)(address - info->context.base));
}

bool debug_info_is_ready(const struct debug_info *info, uint64_t address) {
    uint32_t index = unit_index_at(info, address);
    return index == NO_RANGE || info->units->pdata[index];
}

static GHashTable *find_namesakes(const struct debug_info *info) {
    GHashTable *namesakes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) units = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct symbol_table *table = elf_symbols_table(info->symbols);
    for (unsigned i = 0, count = symbol_table_count(table); i < count; i++) {
        uint32_t unit = unit_index_at(info, symbol_table_address(table, i, &(uint64_t){0}));
        if (unit == NO_RANGE)
            continue;
        const char *symbol = symbol_table_name(table, i);
        g_autofree char *name = g_strndup(symbol, length_without_clone(symbol));
        gpointer first;
        if (!g_hash_table_lookup_extended(units, name, NULL, &first))
            g_hash_table_insert(units, g_steal_pointer(&name), GUINT_TO_POINTER(unit));
        else if (GPOINTER_TO_UINT(first) != unit)
            g_hash_table_add(namesakes, elf_symbols_demangle(info->symbols, name));
    }
    return namesakes;
}

bool debug_info_has_namesakes(struct debug_info *info, const char *function) {
    if (!info)
        return false;
    info->namesakes = info->namesakes ?: find_namesakes(info);
    return g_hash_table_contains(info->namesakes, function);
}

size_t debug_info_frames(struct debug_info *info, uint64_t address,
                         struct debug_frame frames[DEBUG_FRAMES_MAX]) {
    frames[0] = (struct debug_frame){0};
    uint32_t index = unit_index_at(info, address);
    const struct debug_unit *unit = index == NO_RANGE ? NULL : unit_at(info, index);
    if (!unit)
        return 1;
    uint32_t offset = (uint32_t)(address - info->context.base);
    size_t count = 0;
    frames[0] = frame_at(unit, debug_unit_place(unit, offset));
    for (uint32_t next = address_ranges_find(&unit->ranges, offset); next != NO_RANGE;) {
        const struct scope *scope = &unit->scopes[next];
        next = scope->caller;
        if (next == NO_RANGE)
            break;
        frames[count].function = name_of(info, index, scope);
        if (!frames[count].function) /* then its lines count as the caller's */
            continue;
        count += count + 1 < DEBUG_FRAMES_MAX;
        frames[count] = frame_at(unit, scope->call);
    }
    return count + 1;
}
