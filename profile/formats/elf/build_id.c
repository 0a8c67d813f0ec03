#include "profile/formats/elf/build_id.h"

#include <elfutils/libdwelf.h>
#include <glib.h>
#include <string.h>

#define NOTE_ALIGN(size) (((size_t)(size) + 3) & ~(size_t)3)

struct build_id build_id_from_bytes(const void *bytes, size_t size) {
    struct build_id id = {.size = (uint8_t)MIN(size, BUILD_ID_MAX)};
    memcpy(id.bytes, bytes, id.size);
    return id;
}

struct build_id build_id_of_file(int fd) {
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    const void *bytes;
    ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;
    struct build_id id = size > 0 ? build_id_from_bytes(bytes, (size_t)size) : (struct build_id){0};
    elf_end(elf);
    return id;
}

struct build_id build_id_of_running_kernel(void) {
    g_autofree char *notes = NULL;
    size_t size = 0;
    g_file_get_contents("/sys/kernel/notes", &notes, &size, NULL);
    Elf64_Nhdr note;
    for (size_t at = 0; at + sizeof note <= size;) {
        memcpy(&note, notes + at, sizeof note);
        size_t name = at + sizeof note;
        size_t value = name + NOTE_ALIGN(note.n_namesz);
        at = value + NOTE_ALIGN(note.n_descsz);
        if (at <= size && note.n_type == NT_GNU_BUILD_ID && strcmp(notes + name, "GNU") == 0)
            return build_id_from_bytes(notes + value, note.n_descsz);
    }
    return (struct build_id){0};
}

bool build_id_equal(const struct build_id *a, const struct build_id *b) {
    for (size_t i = 0; i < BUILD_ID_MAX; i++)
        if ((i < a->size ? a->bytes[i] : 0) != (i < b->size ? b->bytes[i] : 0))
            return false;
    return true;
}

char *build_id_path(const struct build_id *id, const char *folder, const char *suffix) {
    GString *path = g_string_new(folder);
    g_string_append(path, "/.build-id/");
    for (size_t i = 0; i < MIN(id->size, BUILD_ID_MAX); i++)
        g_string_append_printf(path, "%02x%s", id->bytes[i], i ? "" : "/");
    return g_string_free(g_string_append(path, suffix), FALSE);
}

char *build_id_cache_path(const struct build_id *id, const char *file) {
    const char *chosen = g_getenv("PERF_BUILDID_DIR");
    g_autofree char *folder =
        chosen ? g_strdup(chosen) : g_build_filename(g_get_home_dir(), ".debug", NULL);
    g_autofree char *entry = build_id_path(id, folder, "");
    return g_build_filename(entry, file, NULL);
}
