#include "jvmti/attach/method_log.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/descriptors.h"

#define TEXT_MAX (16 << 20)

static void free_row(void *item) {
    struct method_row *row = item;
    g_free(row->name);
    g_free(row->full_name);
    g_free(row->refusal);
    g_free(row);
}

static void free_slow_call(void *item) {
    struct slow_call *call = item;
    g_free(call->thread);
    g_strfreev(call->frames);
    g_free(call);
}

void method_log_init(struct method_log *log) {
    *log = (struct method_log){
        .fd = -1,
        .rows = g_ptr_array_new_with_free_func(free_row),
        .slow_calls = g_ptr_array_new_with_free_func(free_slow_call),
        .by_full_name = g_hash_table_new(g_str_hash, g_str_equal),
        .by_short_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
}

void method_log_done(struct method_log *log) {
    close_if_open(log->fd);
    g_hash_table_unref(log->by_short_name);
    g_hash_table_unref(log->by_full_name);
    g_ptr_array_unref(log->slow_calls);
    g_ptr_array_unref(log->rows);
    g_free(log->problem);
}

static const char *next_string(const char *text) {
    return text + strlen(text) + 1;
}

/* Two loaders' classes of one name may give two methods the same short name. */
static struct logged_row *row_named(struct method_log *log, const char *full_name) {
    struct logged_row *logged = g_hash_table_lookup(log->by_full_name, full_name);
    if (logged)
        return logged;
    logged = g_new0(struct logged_row, 1);
    logged->slot = -1;
    logged->row.full_name = g_strdup(full_name);
    char *short_name = g_strdup(next_string(full_name));
    struct method_row *namesake = g_hash_table_lookup(log->by_short_name, short_name);
    if (namesake) {
        g_free(namesake->name);
        namesake->name = g_strdup(namesake->full_name);
    }
    logged->row.name = g_strdup(namesake ? full_name : short_name);
    g_hash_table_insert(log->by_short_name, short_name, logged);
    g_hash_table_insert(log->by_full_name, logged->row.full_name, logged);
    g_ptr_array_add(log->rows, logged);
    return logged;
}

static void add_slow_call(struct method_log *log, const struct method_record *record,
                          const char *text) {
    const char *thread = next_string(text);
    GPtrArray *frames = g_ptr_array_new();
    for (const char *frame = thread; (frame = next_string(frame)) < text + record->text_size;)
        g_ptr_array_add(frames, g_strdup(frame));
    g_ptr_array_add(frames, NULL);
    const struct slow_call call = {&row_named(log, text)->row, record->duration_ns,
                                   g_strdup(thread), (char **)g_ptr_array_free(frames, FALSE)};
    g_ptr_array_add(log->slow_calls, g_memdup2(&call, sizeof call));
}

/* Three NULs follow the text. */
static void apply(struct method_log *log, const struct method_record *record, const char *text) {
    if (record->kind == RECORD_SLOW_CALL) {
        add_slow_call(log, record, text);
    } else if (record->kind == RECORD_PROBLEM) {
        g_free(log->problem);
        log->problem = g_strdup(text);
    } else if (record->kind == RECORD_REFUSED) {
        struct method_row *row = &row_named(log, text)->row;
        row->refusal = row->refusal ?: g_strdup(next_string(next_string(text)));
    } else if (record->slot < METHOD_SLOTS) {
        struct logged_row *logged = row_named(log, text);
        logged->slot = record->slot;
        logged->before = record->before;
    }
}

void method_log_read(struct method_log *log) {
    struct method_record record;
    while (pread(log->fd, &record, sizeof record, log->offset) == sizeof record &&
           record.text_size <= TEXT_MAX) {
        off_t start = log->offset + (off_t)sizeof record;
        g_autofree char *text = g_malloc0(record.text_size + 3);
        if (pread(log->fd, text, record.text_size, start) != record.text_size)
            break;
        if (!log->is_closed || record.kind == RECORD_PROBLEM)
            apply(log, &record, text);
        log->offset = start + record.text_size;
    }
    fallocate(log->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, log->offset);
}
