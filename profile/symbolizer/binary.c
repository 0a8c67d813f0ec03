#include "profile/symbolizer/binary.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "profile/symbolizer/call_frames.h"
#include "profile/symbolizer/elf_symbols.h"
#include "profile/symbolizer/kernel_symbols.h"

struct binary *binary_new(struct session *session, const struct mapping_event *event,
                          enum file_role role, int root) {
    struct binary *binary = g_new0(struct binary, 1);
    mapped_file_init(&binary->file, session, event, role, root);
    return binary;
}

void binary_free(struct binary *binary) {
    elf_symbols_free(binary->symbols);
    call_frames_free(binary->frames);
    elf_layout_free(binary->layout);
    g_free(binary);
}

static int copy_own_vdso(void) {
    const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return -1;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    int fd = memfd_create("vdso", MFD_CLOEXEC);
    if (fd < 0 || write(fd, header, size) == (ssize_t)size)
        return fd;
    close(fd);
    return -1;
}

static int open_vdso(const struct mapped_file *file, const struct session *session,
                     enum doubt *doubt) {
    *doubt = DOUBT_KERNEL_CHANGED;
    int fd = copy_own_vdso();
    struct build_id own = build_id_of_file(fd);
    if (file->build_id.size ? build_id_equal(&own, &file->build_id)
                            : recorded_on_running_kernel(&session->options))
        return fd;
    if (fd >= 0)
        close(fd);
    g_autofree char *cached = build_id_cache_path(&file->build_id, "vdso");
    return file->build_id.size ? open(cached, O_RDONLY | O_CLOEXEC) : -1;
}

static int open_binary(const struct binary *binary, const struct session *session,
                       enum doubt *doubt) {
    if (strcmp(binary->file.path, VDSO_PATH) == 0)
        return open_vdso(&binary->file, session, doubt);
    *doubt = DOUBT_NO_SYMBOL;
    return *binary->file.path == '/' ? mapped_file_open(&binary->file, session, doubt) : -1;
}

static void load(struct binary *binary, const struct session *session) {
    binary->loaded = true;
    int fd = open_binary(binary, session, &binary->doubt);
    if (fd < 0)
        return;
    const char *symfs = session->options.symfs;
    int tree = symfs ? open(symfs, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    int roots[3] = {binary->file.root};
    unsigned count = 1;
    if (binary->file.root != AT_FDCWD)
        roots[count++] = AT_FDCWD;
    if (tree >= 0)
        roots[count++] = tree;
    binary->symbols = elf_symbols_read(fd, &(struct debug_search){binary->file.path, roots, count});
    binary->doubt = DOUBT_NO_SYMBOL;
    if (tree >= 0)
        close(tree);
    close(fd);
}

const struct elf_layout *binary_layout(struct binary *binary, const struct session *session) {
    enum doubt unused;
    if (!binary->layout)
        binary->layout = elf_layout_read(open_binary(binary, session, &unused));
    return binary->layout;
}

static const struct location *unnamed(const struct binary *binary, struct locations *locations) {
    const char *path = binary->file.path;
    g_autofree char *base = g_path_get_basename(path);
    g_autofree char *name = *path == '[' ? g_strdup(path) : g_strdup_printf("[%s]", base);
    return location_unnamed(locations, path, binary->doubt, locations_keep(locations, name));
}

static const struct location *named(const struct binary *binary, struct locations *locations,
                                    const char *symbol) {
    bool generated = binary->file.role == FILE_IMAGE ||
                     g_pattern_match_simple("*/jitted-*-*.so", binary->file.path);
    g_autofree char *name =
        generated ? g_strdup(symbol) : elf_symbols_demangle(binary->symbols, symbol);
    struct frame frame = {
        .name = strcmp(name, symbol) == 0 ? symbol : locations_keep(locations, name),
        .kind = generated ? frame_kind_of_generated(name) : FRAME_NATIVE,
    };
    /* V8 embeds its interpreter and stubs in the program. */
    if (g_str_has_prefix(name, "Builtins_"))
        frame.kind = frame_kind_from_name(name, frame.kind);
    return location_named(locations, binary->file.path, &frame, 1);
}

const struct location *binary_locate(struct binary *binary, struct session *session,
                                     uint64_t offset) {
    struct locations *locations = session->locations;
    const struct location *known = locations_recall(locations, binary, offset);
    if (known)
        return known;
    if (!binary->loaded)
        load(binary, session);
    const char *symbol = binary->symbols ? elf_symbols_find(binary->symbols, offset) : NULL;
    const void *owner = symbol ? (const void *)symbol : &binary->doubt;
    known = locations_recall(locations, owner, 0);
    if (!known)
        known = symbol ? named(binary, locations, symbol) : unnamed(binary, locations);
    locations_remember(locations, owner, 0, known);
    return locations_remember(locations, binary, offset, known);
}

bool binary_frameless(struct binary *binary, struct session *session, uint64_t offset,
                      uint64_t *return_offset) {
    if (!binary->loaded)
        load(binary, session);
    if (!binary->symbols)
        return false;
    enum doubt doubt;
    if (!binary->frames_loaded) {
        binary->frames_loaded = true;
        int fd = open_binary(binary, session, &doubt);
        binary->frames = fd < 0 ? NULL : call_frames_read(fd);
        if (fd >= 0)
            close(fd);
    }
    enum frame_state state = call_frames_state(
        binary->frames, elf_symbols_address(binary->symbols, offset), return_offset);
    if (state == FRAME_STATE_UNKNOWN && binary->file.held >= 0)
        state = frame_state_from_code(binary->file.held, offset, return_offset);
    return state == FRAME_STATE_MISSING;
}
