/* jit-PID.dump, as perf inject and samply read it. It cannot say that code was retired. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "perfmap/base/clock.h"
#include "perfmap/base/machine.h"
#include "perfmap/debug/source.h"
#include "perfmap/debug/unwind.h"
#include "perfmap/files/jitdump_format.h"
#include "perfmap/files/process.h"
#include "perfmap/sinks/sink.h"

enum {
    LOADS_IN_A_WRITE = 256
};

static struct log_file dump;
static struct time_offsets offsets;

/* perf inject compares stamps with samples, which no time namespace shifts. */
static uint64_t stamp(uint64_t time_ns) {
    int64_t shifted = (int64_t)time_ns - offsets.monotonic_ns;
    return shifted > 0 ? (uint64_t)shifted : 1;
}

static size_t begin_record(struct buffer *out, enum jitdump_type type, uint64_t time_ns) {
    size_t start = out->size;
    buffer_add(out, &(struct jitdump_prefix){type, 0, time_ns}, sizeof(struct jitdump_prefix));
    return start;
}

static void end_record(struct buffer *out, size_t start) {
    buffer_pad(out, start);
    buffer_patch_u32(out, start + offsetof(struct jitdump_prefix, size), out->size - start);
}

/* perf ends the table at the last entry's address, so one more closes it. */
static void add_lines(struct buffer *out, const struct symbol *symbol, uint64_t time_ns) {
    const struct source *source = symbol_source(symbol);
    size_t start = begin_record(out, JITDUMP_DEBUG_INFO, time_ns);
    buffer_u64(out, symbol->start);
    buffer_u64(out, source->line_count + 1);
    for (size_t i = 0; i <= source->line_count; i++) {
        const struct perfmap_journal_line *line =
            &source->lines[smaller(i, source->line_count - 1)];
        const char *file = source_string(source, line->file);
        buffer_u64(out, symbol->start + (i < source->line_count ? line->offset : symbol->size));
        buffer_u32(out, line->line);
        buffer_u32(out, 0); /* discriminator */
        buffer_name(out, file, strlen(file));
    }
    end_record(out, start);
}

/* perf lays .eh_frame behind the code and .eh_frame_hdr behind that, whatever its manual says. */
static void add_unwind(struct buffer *out, const struct symbol *symbol, uint64_t time_ns) {
    const struct unwind *unwind = symbol_unwind(symbol);
    int64_t code_size = (int64_t)align_up(symbol->size, 8);
    int64_t distance = (int64_t)unwind->jitdump_distance;
    int64_t frame_size = distance + (int64_t)(unwind->file_size + sizeof(uint32_t));
    size_t start = begin_record(out, JITDUMP_UNWINDING_INFO, time_ns);
    buffer_u64(out, distance + unwind_jitdump_size(unwind));
    buffer_u64(out, EH_FRAME_HDR_SIZE + sizeof(struct eh_table_row));
    buffer_u64(out, distance + unwind_jitdump_size(unwind)); /* how much of it perf maps */
    int64_t fde = (int64_t)pm_unwind_add_relative(out, &unwind->rules, -code_size, symbol->size);
    if (distance) { /* That copy is for those who read the record from its start. */
        buffer_zeros(out, distance - unwind->file_size);
        pm_unwind_add_relative(out, &unwind->rules, -code_size - distance, symbol->size);
    }
    buffer_u32(out, 0);
    pm_unwind_add_table_header(out, -frame_size, 1);
    struct eh_table_row row = {(int32_t)(-frame_size - code_size),
                               (int32_t)(distance + fde - frame_size)};
    buffer_add(out, &row, sizeof row);
    end_record(out, start);
}

static uintptr_t unwind_start(const struct symbol *symbol) {
    return symbol->start + align_up(symbol->size, 8) + symbol_unwind(symbol)->jitdump_distance;
}

static uintptr_t unwind_end(const struct symbol *symbol) {
    return unwind_start(symbol) + unwind_jitdump_size(symbol_unwind(symbol));
}

static void count_left_out(struct sinks *sinks, struct symbol *symbol) {
    sinks->unwind_left_out += !(symbol->traits & SYMBOL_UNWIND_LEFT_OUT);
    symbol->traits |= SYMBOL_UNWIND_LEFT_OUT;
}

static void add_details(struct sinks *sinks, struct symbol *symbol, uint64_t time_ns) {
    if (symbol_source(symbol) && symbol_source(symbol)->line_count)
        add_lines(&sinks->bytes, symbol, time_ns);
    if (!symbol_unwind(symbol))
        return;
    uintptr_t from =
        symbol_unwind(symbol)->jitdump_distance ? unwind_start(symbol) : symbol_end(symbol);
    if (pm_registry_overlap(sinks->registry, from, unwind_end(symbol)))
        count_left_out(sinks, symbol);
    else
        add_unwind(&sinks->bytes, symbol, time_ns);
    /* In perf, this load cuts off the unwind information of an earlier one just before it. */
    struct symbol *before = pm_index_floor(&sinks->registry->symbols, symbol->start - 1).value;
    if (before && symbol_unwind(before) && unwind_end(before) > symbol->start &&
        unwind_start(before) < symbol_end(symbol))
        count_left_out(sinks, before);
}

static void add_load(struct sinks *sinks, struct symbol *symbol) {
    struct buffer *out = &sinks->bytes;
    /* For perf, a forked child has no code before it exists. */
    uint64_t born_ns = sinks->context->parent_id ? sinks->context->opened_ns : 0;
    uint64_t time_ns = stamp(larger(symbol->time_ns, born_ns));
    if (symbol->extras)
        add_details(sinks, symbol, time_ns);
    size_t start = begin_record(out, JITDUMP_LOAD, time_ns);
    struct jitdump_load load = {
        .pid = (uint32_t)sinks->context->pid,
        .tid = (uint32_t)sinks->context->pid,
        .vma = symbol->start,
        .address = symbol->start,
        .size = symbol->size,
        /* It names a file of perf's, so it must differ from those of other writers. */
        .index = (sinks->context->id >> 44 | 1) << 40 | symbol->sequence,
    };
    buffer_add(out, &load, sizeof load);
    buffer_name(out, symbol->name, symbol->name_length);
    buffer_patch_u32(out, start + offsetof(struct jitdump_prefix, size),
                     out->size - start + symbol->size);
}

/* The kernel's copy would wait for each function's first bytes in turn. This cannot fault. */
__attribute__((always_inline)) static inline void prefetch_code(const struct symbol *symbol) {
    for (size_t at = 0; at < smaller(symbol->size, 256); at += 64)
        __builtin_prefetch((const char *)symbol->start + at);
}

/* The kernel reads the code, because a caller's may be unreadable. */
static int write_loads(struct sinks *sinks, struct symbol *const *symbols, size_t count,
                       uint64_t now_ns) {
    struct iovec parts[2 * LOADS_IN_A_WRITE];
    struct buffer *out = &sinks->bytes;
    out->size = 0;
    for (size_t i = 0; i < count; i++) {
        size_t start = out->size;
        prefetch_code(symbols[i]);
        add_load(sinks, symbols[i]);
        parts[2 * i].iov_len = out->size - start;
        parts[2 * i + 1] = (struct iovec){(void *)symbols[i]->start, symbols[i]->size};
    }
    if (out->failed)
        return -ENOMEM;
    for (size_t i = 0, at = 0; i < count; at += parts[2 * i++].iov_len)
        parts[2 * i].iov_base = out->bytes + at;
    return pm_log_append_parts(&dump, parts, 2 * count, now_ns);
}

static int write_change(struct sinks *sinks, const struct change *change) {
    int error = 0;
    for (size_t next = 0; next < change->count && !error;) {
        struct symbol *symbols[LOADS_IN_A_WRITE];
        size_t count = 0;
        for (; next < change->count && count < LOADS_IN_A_WRITE; next++)
            if (change->events[next].type == EVENT_LOAD)
                symbols[count++] = change->events[next].symbol;
        error = write_loads(sinks, symbols, count, change->now_ns);
    }
    return error;
}

static int write_header(const struct sinks *sinks) {
    uint64_t now_ns = monotonic_ns();
    struct jitdump_header header = {
        .magic = JITDUMP_MAGIC,
        .version = JITDUMP_VERSION,
        .size = sizeof header,
        .machine = ELF_MACHINE,
        .padding = offsets.known ? PERFMAP_JITDUMP_INITIAL_CLOCK : 0,
        .pid = (uint32_t)sinks->context->pid,
        .time = stamp(now_ns),
    };
    return pm_log_append_parts(&dump, &(struct iovec){&header, sizeof header}, 1, now_ns);
}

/* Readers take the name in any folder, so beside another writer's file ours gets a subfolder. */
static int open_in_subfolder(struct sinks *sinks, struct file_name name,
                             char path[PERFMAP_PATH_SIZE]) {
    struct file_name folder = own_file(sinks->context, FILE_JITDUMP_FOLDER);
    int error = pm_folder_path(&sinks->context->folder, folder, path);
    if (error || (mkdir(path, 0700) < 0 && errno != EEXIST))
        return error ?: -errno;
    size_t length = strlen(path), room = PERFMAP_PATH_SIZE - length;
    if ((size_t)snprintf(path + length, room, "/%s", pm_file_name_format(name).text) >= room)
        return -ENAMETOOLONG;
    return pm_log_open(&dump, path);
}

static int start(struct sinks *sinks, char path[PERFMAP_PATH_SIZE]) {
    struct file_name name = own_file(sinks->context, FILE_JITDUMP);
    int error = pm_folder_path(&sinks->context->folder, name, path) ?: pm_log_open(&dump, path);
    if (error == LOG_OVERWRITTEN || error == -EEXIST ||
        (!error && pm_process_other_writer(dump.file.fd) != WRITER_NONE)) {
        pm_log_close(&dump);
        error = open_in_subfolder(sinks, name, path);
    }
    if (error)
        return error;
    offsets = pm_process_time_offsets("/proc/self");
    bool is_new = !dump.size;
    /* perf inject fails on a marker whose file has no header. */
    error = (is_new ? write_header(sinks) : 0) ?: pm_log_map_marker(&dump);
    if (error && is_new)
        unlink(path);
    return error ?: pm_sink_replay(sinks, write_change);
}

static int drop_history(struct sinks *sinks) {
    struct log_file old;
    int error = pm_log_draft(&dump, dump.file.path, &old) ?: write_header(sinks);
    error = pm_log_end_draft(&dump, &old, error ?: pm_sink_replay(sinks, write_change));
    pm_log_close(&old);
    return error ?: pm_log_map_marker(&dump);
}

const struct sink pm_jitdump_sink = {
    .bit = PERFMAP_SINK_JITDUMP,
    .name = "jitdump",
    .start = start,
    .write = write_change,
    .drop_history = drop_history,
    .log = &dump,
};
