#include "profile/formats/jitdump_records.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

bool jitdump_has_magic(int fd) {
    uint32_t magic;
    return pread(fd, &magic, sizeof magic, 0) == sizeof magic &&
           (magic == JITDUMP_MAGIC || magic == GUINT32_SWAP_LE_BE(JITDUMP_MAGIC));
}

static bool file_reaches(struct jitdump_records *records, uint64_t end) {
    struct stat status;
    if (end > records->file_size && fstat(records->window->fd, &status) == 0)
        records->file_size = (uint64_t)status.st_size;
    return end <= records->file_size;
}

bool jitdump_read_header(struct jitdump_records *records, GError **error) {
    struct jitdump_header *header = &records->header;
    if (!file_window_copy(records->window, 0, header, sizeof *header)) {
        if (file_window_check(records->window, error))
            fail_with(error, ERROR_MALFORMED, "the file ends inside the 40-byte header");
    } else if (header->magic == GUINT32_SWAP_LE_BE(JITDUMP_MAGIC)) {
        fail_with(error, ERROR_UNSUPPORTED,
                  "the jitdump comes from a machine with the other byte order");
    } else if (header->magic != JITDUMP_MAGIC) {
        fail_with(error, ERROR_MALFORMED, "the magic number is 0x%08x, not 0x%08x", header->magic,
                  JITDUMP_MAGIC);
    } else if (header->size < sizeof *header || !file_reaches(records, header->size)) {
        fail_with(error, ERROR_MALFORMED, "the header gives its size as %u bytes, not 40",
                  header->size);
    } else {
        records->offset = header->size;
        return true;
    }
    return false;
}

static size_t fixed_size(enum jitdump_type type) {
    switch (type) {
    case JITDUMP_LOAD:
        return sizeof(struct jitdump_load);
    case JITDUMP_MOVE:
        return sizeof(struct jitdump_move);
    case JITDUMP_DEBUG_INFO:
        return sizeof(struct jitdump_debug_info);
    case JITDUMP_UNWINDING_INFO:
        return sizeof(struct jitdump_unwinding_info);
    default:
        return 0;
    }
}

static bool read_name(struct file_window *window, struct jitdump_record *record, uint64_t end) {
    if (record->load.size >= end - record->rest)
        return false;
    size_t room = MIN(end - record->rest - record->load.size, JITDUMP_NAME_MAX);
    record->name = (const char *)file_window_get(window, record->rest, room);
    size_t length = record->name ? strnlen(record->name, room) : room;
    record->rest += length + 1;
    return length < room;
}

enum jitdump_step jitdump_next_record(struct jitdump_records *records,
                                      struct jitdump_record *record) {
    *record = (struct jitdump_record){.offset = records->offset};
    struct file_window *window = records->window;
    if (!file_window_copy(window, record->offset, &record->prefix, sizeof record->prefix))
        return file_window_get(window, record->offset, 1) ? JITDUMP_CUT_SHORT : JITDUMP_END;
    if (record->prefix.size < sizeof record->prefix)
        return JITDUMP_BAD_SIZE;
    uint64_t end = record->offset + record->prefix.size;
    if (!file_reaches(records, end))
        return JITDUMP_CUT_SHORT;
    records->offset = end;

    uint64_t body = record->offset + sizeof record->prefix;
    size_t size = fixed_size(record->prefix.type);
    record->rest = body + size;
    /* The move is the union's largest member. */
    if (record->rest > end || !file_window_copy(window, body, &record->move, size))
        return JITDUMP_BAD_RECORD;
    if (record->prefix.type == JITDUMP_LOAD && !read_name(window, record, end))
        return JITDUMP_BAD_RECORD;
    return JITDUMP_RECORD;
}

const char *jitdump_take_line(struct cursor *record, struct jitdump_debug_entry *entry) {
    cursor_copy(record, entry, sizeof *entry);
    const char *name = cursor_string(record, strnlen((const char *)record->at, record->left) + 1);
    return record->overrun ? NULL : name;
}

bool jitdump_time_is_monotonic(uint64_t time) {
    const uint64_t thirty_years = UINT64_C(1000000000) * 3600 * 24 * 365 * 30;
    return time && time < thirty_years;
}

bool jitdump_is_shadow(const struct jitdump_record *record) {
    return record->load.size == 1 && strcmp(record->name, JITDUMP_SHADOW_NAME) == 0;
}
