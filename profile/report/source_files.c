#include "profile/report/source_files.h"

#include "base/text.h"
#include "profile/report/source_search.h"

#define LINE_SHOWN_MAX 200
#define TEXT_HELD_MAX (256 << 20)

struct source_file {
    char *text;
    GPtrArray *lines; /* into the text */
    bool changed;
};

struct source_files {
    struct source_search *search; /* NULL if nothing may be quoted */
    GHashTable *by_name;
    size_t text_held;
};

static void source_file_free(gpointer pointer) {
    struct source_file *file = pointer;
    g_free(file->text);
    g_ptr_array_unref(file->lines);
    g_free(file);
}

struct source_files *source_files_new(const struct profile *profile) {
    struct source_files *files = g_new(struct source_files, 1);
    *files = (struct source_files){
        .search = profile->info.without_source ? NULL : source_search_new(profile),
        .by_name = g_hash_table_new_full(NULL, NULL, NULL, source_file_free),
    };
    return files;
}

void source_files_free(struct source_files *files) {
    g_clear_pointer(&files->search, source_search_free);
    g_hash_table_unref(files->by_name);
    g_free(files);
}

static void split_lines(char *text, GPtrArray *lines) {
    text += g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    while (*text) {
        g_ptr_array_add(lines, text);
        char *end = text + strcspn(text, "\r\n");
        text = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
    }
}

static const struct source_file *file_of(struct source_files *files,
                                         const struct location *location, const char *name) {
    struct source_file *file = g_hash_table_lookup(files->by_name, name);
    if (file)
        return file;
    struct found_source found = {0};
    if (name && files->search && files->text_held < TEXT_HELD_MAX)
        found = source_search_read(files->search, location, name);
    files->text_held += found.size;
    file = g_new(struct source_file, 1);
    *file = (struct source_file){found.text, g_ptr_array_new(), found.changed};
    if (found.text && !memchr(found.text, '\0', found.size))
        split_lines(found.text, file->lines);
    g_hash_table_insert(files->by_name, (gpointer)name, file);
    return file;
}

char *source_files_line(struct source_files *files, const struct location *location,
                        const struct frame *frame) {
    const GPtrArray *lines = file_of(files, location, frame->file)->lines;
    if (frame->line - 1 >= lines->len)
        return NULL;
    const char *line = lines->pdata[frame->line - 1];
    size_t length = strnlen(line, LINE_SHOWN_MAX);
    while (length > 0 && (line[length] & 0xc0) == 0x80)
        length--;
    g_autoptr(GString) shown = g_string_new_len(line, (gssize)length);
    g_string_replace(shown, "\t", "    ", 0);
    return printable(g_string_append(shown, line[length] ? "…" : "")->str);
}

bool source_files_changed(struct source_files *files, const struct location *location,
                          const struct frame *frame) {
    return file_of(files, location, frame->file)->changed;
}
