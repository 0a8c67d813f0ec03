#include "profile/formats/code_reader.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "perfmap/files/descriptor.h"
#include "profile/formats/jitdump_unwinding.h"
#include "profile/runtimes/names.h"

static const struct {
    const char *name;
    format_reader *read;
} formats[CODE_FORMATS] = {
    [CODE_FORMAT_JOURNAL] = {"journal", read_journal},
    [CODE_FORMAT_JITDUMP] = {"jitdump", read_jitdump},
    [CODE_FORMAT_PERF_MAP] = {"perf map", read_perf_map},
    [CODE_FORMAT_GDB_LIST] = {"gdb's JIT list", NULL},
};

const char *code_format_name(enum code_format format) {
    return formats[format].name;
}

struct code_reader *code_reader_new(enum code_format format, int fd, struct code_table *table) {
    struct code_reader *reader = g_new(struct code_reader, 1);
    *reader = (struct code_reader){.format = format,
                                   .table = table,
                                   .files = fd >= 0,
                                   .clock_offset = CLOCK_OFFSET_UNKNOWN,
                                   .window.fd = fd};
    return reader;
}

void code_reader_free(struct code_reader *reader) {
    if (!reader)
        return;
    code_reader_close(reader);
    g_clear_pointer(&reader->journal.images, g_hash_table_unref);
    timeline_clear(&reader->journal.interpreters);
    g_clear_pointer(&reader->jitdump.unwinding, jitdump_unwinding_free);
    g_free(reader);
}

void code_reader_end_names(struct code_reader *reader) {
    uint64_t end = MAX(reader->progress.time, reader->lines) + 1;
    code_table_retire_all(reader->table, end);
    if (reader->functions)
        code_table_retire_all(reader->functions, end);
}

static void start_over(struct code_reader *reader) {
    if (reader->format != CODE_FORMAT_JOURNAL)
        code_reader_end_names(reader);
    reader->files++;
    reader->progress.offset = 0;
    reader->journal.end = JOURNAL_OPEN;
    g_clear_pointer(&reader->jitdump.unwinding, jitdump_unwinding_free);
    reader->jitdump = (struct jitdump_state){0};
}

bool code_reader_open(struct code_reader *reader, int fd) {
    struct stat old, new;
    if (fstat(reader->window.fd, &old) == 0 && fstat(fd, &new) == 0 && same_file(&old, &new)) {
        close(fd);
        return false;
    }
    code_reader_close(reader);
    reader->window.fd = fd;
    start_over(reader);
    return true;
}

void code_reader_close(struct code_reader *reader) {
    close_held_file(g_steal_fd(&reader->window.fd));
}

static struct file_tail read_tail(struct code_reader *reader) {
    struct file_tail tail = {0};
    size_t size = MIN(reader->progress.offset, sizeof tail.bytes);
    file_window_copy(&reader->window, reader->progress.offset - size, tail.bytes, size);
    return tail;
}

/* libperfmap never rewrites a journal. It voids a map's line by changing its digits in place. */
static bool was_rewritten(struct code_reader *reader) {
    if (reader->format == CODE_FORMAT_JOURNAL || !reader->progress.offset)
        return false;
    struct file_tail now = read_tail(reader);
    for (size_t i = 0; i < sizeof now.bytes; i++) {
        bool may_be_voided = now.bytes[i] == '0' || now.bytes[i] == '1';
        if (now.bytes[i] != reader->tail.bytes[i] && !may_be_voided)
            return true;
    }
    return reader->file_size < reader->progress.offset;
}

enum read_result code_reader_read(struct code_reader *reader, uint64_t budget, GError **error) {
    struct stat status;
    if (fstat(reader->window.fd, &status) < 0) {
        fail_with(error, ERROR_SYSTEM, "%s", g_strerror(errno));
        return READ_FAILED;
    }
    reader->file_size = (uint64_t)status.st_size;
    if (was_rewritten(reader))
        start_over(reader);
    uint64_t offset = reader->progress.offset;
    if (reader->file_size < offset) {
        fail_with(error, ERROR_MALFORMED,
                  "the file shrank to %" PRIu64 " bytes after %" PRIu64 " were read",
                  reader->file_size, offset);
        return READ_FAILED;
    }
    uint64_t stop = offset + MIN(budget, UINT64_MAX - offset);
    enum read_result result = formats[reader->format].read(reader, stop, error);
    reader->tail = read_tail(reader);
    if (result != READ_FAILED && !file_window_check(&reader->window, error))
        result = READ_FAILED;
    file_window_drop(&reader->window);
    return result;
}

bool code_reader_finish(struct code_reader *reader, GError **error) {
    reader->finished = true;
    return code_reader_read(reader, UINT64_MAX, error) != READ_FAILED;
}

bool code_reader_is_unlinked(const struct code_reader *reader) {
    struct stat status;
    return fstat(reader->window.fd, &status) == 0 && status.st_nlink == 0;
}

/* Undoes what pm_name_text escapes and pm_printable_text does not, so that a name is spelled as
 * from a journal. */
static void unescape(GString *name) {
    const size_t length = strlen("\\x20");
    if (g_str_has_suffix(name->str, "\\x20"))
        g_string_append_c(g_string_truncate(name, name->len - length), ' ');
    if (g_str_has_prefix(name->str, "\\x20"))
        g_string_prepend_c(g_string_erase(name, 0, (gssize)length), ' ');
    g_string_replace(name, "\\x5cx", "\\x", 0);
}

void reader_load(struct code_reader *reader, const struct code_load *load) {
    struct code_load plain = *load;
    g_autoptr(GString) name = NULL;
    if (reader->format != CODE_FORMAT_JOURNAL && strchr(load->symbol, '\\') &&
        !name_is_verbatim(load->symbol)) {
        unescape(name = g_string_new(load->symbol));
        plain.symbol = name->str;
        plain.symbol_length = name->len;
    }
    if (code_table_load(reader->table, &plain))
        reader->progress.last_load = load->address;
}

void reader_skip(struct code_reader *reader, uint64_t place) {
    if (!reader->progress.skipped++)
        reader->progress.first_skip = place;
}
