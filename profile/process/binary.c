#include "profile/process/binary.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/file.h"
#include "base/process.h"
#include "perfmap/files/file_name.h"
#include "profile/formats/elf/jit_descriptor.h"

struct binary *binary_new(const struct recording_info *recording, const struct task_event *event,
                          int root) {
    struct binary *binary = g_new(struct binary, 1);
    *binary = (struct binary){.recording = recording, .last_used = event->time, .code = -1};
    mapped_file_init(&binary->file, &recording->clock, event, root);
    return binary;
}

static void join_reader(struct binary *binary) {
    if (binary->reader)
        g_thread_join(g_steal_pointer(&binary->reader));
}

static void drop_tables(struct binary *binary) {
    join_reader(binary);
    g_clear_pointer(&binary->layout, elf_layout_free);
    g_clear_pointer(&binary->debug_info, debug_info_free);
    g_clear_error(&binary->debug_error);
    g_clear_pointer(&binary->symbols, elf_symbols_free);
    g_clear_pointer(&binary->eh_frame, call_frames_free);
    g_clear_pointer(&binary->debug_frame, call_frames_free);
    close_if_open(g_steal_fd(&binary->code));
    binary->symbols_read = binary->eh_frame_read = binary->debug_frame_read = false;
    binary->code_opened = false;
}

void binary_free(struct binary *binary) {
    drop_tables(binary);
    mapped_file_clear(&binary->file);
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

static int open_vdso(const struct binary *binary) {
    const struct build_id *recorded = &binary->file.build_id;
    int fd = copy_own_vdso();
    struct build_id own = build_id_of_file(fd);
    if (recorded->size ? build_id_equal(&own, recorded)
                       : recorded_on_running_kernel(binary->recording))
        return fd;
    close_if_open(fd);
    g_autofree char *cached = build_id_cache_path(recorded, "vdso");
    return recorded->size ? open(cached, O_RDONLY | O_CLOEXEC) : -1;
}

/* Sets the cause for the addresses that will have no symbol. */
static int open_binary(const struct binary *binary, enum cause *cause) {
    int fd = -1;
    if (strcmp(binary->file.path, VDSO_PATH) == 0) {
        *cause = CAUSE_KERNEL_CHANGED;
        fd = open_vdso(binary);
    } else if (*binary->file.path == '/') {
        fd = mapped_file_open(&binary->file, cause);
    } else {
        *cause = CAUSE_NO_SYMBOL;
    }
    if (fd >= 0)
        *cause = CAUSE_NO_SYMBOL;
    return fd;
}

const struct elf_layout *binary_layout(struct binary *binary) {
    enum cause unused;
    if (!binary->layout)
        binary->layout = elf_layout_read(open_binary(binary, &unused));
    return binary->layout;
}

uint64_t binary_jit_descriptor(struct binary *binary) {
    if (!binary->descriptor_sought && !binary_has_generated_code(binary)) {
        enum cause unused;
        int fd = open_binary(binary, &unused);
        binary->jit_descriptor = jit_descriptor_find(fd);
        close_if_open(fd);
    }
    binary->descriptor_sought = true;
    return binary->jit_descriptor;
}

bool binary_has_generated_code(const struct binary *binary) {
    return binary->file.is_image || pm_file_name_parse(binary->file.path).kind == FILE_INJECTED;
}

static gpointer read_symbols(gpointer context) {
    struct binary *binary = context;
    int fd = open_binary(binary, &binary->cause);
    const struct debug_search search = {binary->file.path, binary->file.root};
    if (fd >= 0)
        binary->symbols = elf_symbols_read(fd, &search);
    /* An image has its lines in the journal. Of `perf inject`'s files there may be 100,000. */
    if (binary->symbols && !binary_has_generated_code(binary))
        binary->debug_info = debug_info_open(fd, &search, binary->symbols, &binary->debug_error);
    close_if_open(fd);
    binary->symbols_read = true;
    g_atomic_int_set(&binary->reader_is_done, true);
    return NULL;
}

struct elf_symbols *binary_symbols(struct binary *binary) {
    join_reader(binary);
    if (!binary->symbols_read)
        read_symbols(binary);
    return binary->symbols;
}

static gpointer read_unit(gpointer context) {
    struct binary *binary = context;
    struct debug_frame unused[DEBUG_FRAMES_MAX];
    debug_info_frames(binary->debug_info, binary->wanted_address, unused);
    g_atomic_int_set(&binary->reader_is_done, true);
    return NULL;
}

static void start_reader(struct binary *binary, GThreadFunc read) {
    g_atomic_int_set(&binary->reader_is_done, false);
    binary->reader = g_thread_try_new("symbols", read, binary, NULL);
}

bool binary_is_ready_to_name(struct binary *binary, uint64_t offset) {
    if (binary->reader && !g_atomic_int_get(&binary->reader_is_done))
        return false;
    join_reader(binary);
    /* An image's journal has the same names, and perf's files are tiny. */
    if (!binary->symbols_read && !binary_has_generated_code(binary)) {
        start_reader(binary, read_symbols);
    } else if (binary->debug_info) {
        binary->wanted_address = elf_layout_address(binary_layout(binary), offset);
        if (!debug_info_is_ready(binary->debug_info, binary->wanted_address))
            start_reader(binary, read_unit);
    }
    return !binary->reader;
}

static const struct call_frames *eh_frame_of(struct binary *binary) {
    if (!binary->eh_frame_read) {
        int fd = open_binary(binary, &(enum cause){0});
        binary->eh_frame = call_frames_read_eh_frame(fd);
        close_if_open(fd);
    }
    binary->eh_frame_read = true;
    return binary->eh_frame;
}

/* Go's says nothing of the frame pointer, nor of switching stacks. */
static const struct call_frames *debug_frame_of(struct binary *binary) {
    if (!binary->debug_frame_read && !binary->file.is_image && !binary_layout(binary)->is_go) {
        int fd = open_binary(binary, &(enum cause){0});
        binary->debug_frame = call_frames_read_debug_frame(
            fd, &(struct debug_search){binary->file.path, binary->file.root});
        close_if_open(fd);
    }
    binary->debug_frame_read = true;
    return binary->debug_frame;
}

bool binary_find_unwind_rules(struct binary *binary, uint64_t file_offset,
                              struct unwind_rules *rules, uint64_t *offset) {
    uint64_t address = elf_layout_address(binary_layout(binary), file_offset);
    return call_frames_find(eh_frame_of(binary), address, rules, offset) ||
           call_frames_find(debug_frame_of(binary), address, rules, offset);
}

size_t binary_read(struct binary *binary, uint64_t offset, uint8_t *bytes, size_t size) {
    int fd = binary->file.held >= 0 ? binary->file.held : binary->code;
    bool opens = fd < 0 && !binary->code_opened;
    if (opens)
        fd = open_binary(binary, &(enum cause){0});
    ssize_t count = pread(fd, bytes, size, (off_t)offset);
    if (opens) {
        binary->code = hold_descriptor(fd, HOLD_IF_ROOMY);
        binary->code_opened = fd < 0 || binary->code >= 0;
    }
    return (size_t)MAX(count, 0);
}

void binary_refresh(struct binary *binary) {
    if (binary->file.is_image && !binary->released)
        drop_tables(binary);
}

static bool is_mapped(pid_t pid, uint64_t inode) {
    g_autoptr(GArray) mappings = process_mappings(pid, NULL);
    for (guint i = 0; mappings && i < mappings->len; i++)
        if (g_array_index(mappings, struct process_mapping, i).inode == inode)
            return true;
    return false;
}

void binary_release_if_removed(struct binary *binary, bool keep_symbols) {
    struct stat status;
    if (fstat(binary->file.held, &status) != 0 || status.st_nlink > 0 ||
        is_mapped(binary->file.pid, status.st_ino))
        return;
    drop_tables(binary);
    binary_layout(binary);
    eh_frame_of(binary);
    if (keep_symbols)
        binary_symbols(binary);
    close_held_file(g_steal_fd(&binary->file.held));
    binary->released = true;
}
