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

/* Above compressed heaps, and below where Linux puts programs and libraries. */
#define SHADOWS_START (UINT64_C(32) << 32)
#define SHADOWS_END (SHADOWS_START + (UINT64_C(1) << 32))
#define SIGN_BIT (UINT32_C(1) << 31)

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

/*
 * perf maps a function's tables behind its code, where a compiler has put the next function. But
 * libdw reads them from the file that perf makes, and libunwind from the lowest mapping of that
 * file. So the load maps the code alone, and a second one, its shadow, maps the whole file at a low
 * address, which exists only in perf.
 */
static bool has_shadow(const struct symbol *symbol) {
    return symbol->traits & SYMBOL_FROM_ELF && symbol_unwind(symbol) &&
           symbol->start >= SHADOWS_END;
}

/* It goes before the load, whose file then replaces its own, as they have one index. A move would
 * be shorter, but crashes perf 7.2. */
static void add_shadow(struct sinks *sinks, const struct symbol *symbol, struct jitdump_load load,
                       uint64_t time_ns) {
    static uint32_t used;
    uint64_t size = align_up(symbol->size + 2 * unwind_gap(symbol_unwind(symbol)), 16);
    /* The id keeps the writers in one process apart. */
    uint64_t address = SHADOWS_START + (sinks->context->id * 16 + used) % SIGN_BIT;
    used += (uint32_t)size + 16;
    /* libunwind cuts the distance from the tables to the code to 32 bits, with a sign. */
    load.vma = load.address = address ^ ((symbol->start - address - size) & SIGN_BIT);
    load.size = 1;

    struct buffer *out = &sinks->bytes;
    struct jitdump_unwinding_info info = {EH_FRAME_HDR_SIZE, EH_FRAME_HDR_SIZE, size};
    size_t start = begin_record(out, JITDUMP_UNWINDING_INFO, time_ns);
    buffer_add(out, &info, sizeof info);
    pm_unwind_add_table_header(out, 0, 0);
    end_record(out, start);
    start = begin_record(out, JITDUMP_LOAD, time_ns);
    buffer_add(out, &load, sizeof load);
    buffer_string(out, JITDUMP_SHADOW_NAME);
    buffer_u8(out, 0); /* its code */
    buffer_patch_u32(out, start + offsetof(struct jitdump_prefix, size), out->size - start);
}

/* perf lays .eh_frame behind the code and .eh_frame_hdr behind that, whatever its manual says. */
static void add_unwind(struct buffer *out, const struct symbol *symbol, uint64_t time_ns) {
    const struct unwind_rules *rules = &symbol_unwind(symbol)->rules;
    int64_t code_size = (int64_t)align_up(symbol->size, 8);
    uint32_t row_count = has_shadow(symbol) ? 2 : 1;
    size_t start = begin_record(out, JITDUMP_UNWINDING_INFO, time_ns), info_at = out->size;
    buffer_zeros(out, sizeof(struct jitdump_unwinding_info));
    size_t frames = out->size;
    size_t fde = frames + pm_unwind_add_relative(out, rules, -code_size, symbol->size);
    size_t absolute_fde = out->size;
    if (has_shadow(symbol))
        absolute_fde += pm_unwind_add_absolute(out, rules, symbol->start, symbol->size);
    buffer_u32(out, 0);
    size_t header = out->size;
    pm_unwind_add_table_header(out, (int64_t)(frames - header), row_count);
    /* Seen from the shadow, the code lies behind the header, where the second row begins. */
    struct eh_table_row rows[] = {{(int32_t)(frames - header - code_size), (int32_t)(fde - header)},
                                  {0, (int32_t)(absolute_fde - header)}};
    buffer_add(out, rows, row_count * sizeof *rows);
    size_t size = out->size - frames;
    struct jitdump_unwinding_info info = {size, out->size - header, has_shadow(symbol) ? 0 : size};
    if (!out->failed)
        memcpy(out->bytes + info_at, &info, sizeof info);
    end_record(out, start);
}

static uintptr_t unwind_end(const struct symbol *symbol) {
    return symbol->start + align_up(symbol->size, 8) + unwind_jitdump_size(symbol_unwind(symbol));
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
    if (!has_shadow(symbol) &&
        pm_registry_overlap(sinks->registry, symbol_end(symbol), unwind_end(symbol)))
        count_left_out(sinks, symbol);
    else
        add_unwind(&sinks->bytes, symbol, time_ns);
    /* In perf, this load cuts off the unwind information of an earlier one just before it. */
    struct symbol *before = pm_index_floor(&sinks->registry->symbols, symbol->start - 1).value;
    if (before && symbol_unwind(before) && !has_shadow(before) &&
        unwind_end(before) > symbol->start)
        count_left_out(sinks, before);
}

static void add_load(struct sinks *sinks, struct symbol *symbol) {
    struct buffer *out = &sinks->bytes;
    /* For perf, a forked child has no code before it exists. */
    uint64_t born_ns = sinks->context->parent_id ? sinks->context->opened_ns : 0;
    uint64_t time_ns = stamp(larger(symbol->time_ns, born_ns));
    struct jitdump_load load = {
        .pid = (uint32_t)sinks->context->pid,
        .tid = (uint32_t)sinks->context->pid,
        .vma = symbol->start,
        .address = symbol->start,
        .size = symbol->size,
        /* It names a file of perf's, so it must differ from those of other writers. */
        .index = (sinks->context->id >> 44 | 1) << 40 | symbol->sequence,
    };
    if (has_shadow(symbol))
        add_shadow(sinks, symbol, load, time_ns);
    if (symbol->extras)
        add_details(sinks, symbol, time_ns);
    size_t start = begin_record(out, JITDUMP_LOAD, time_ns);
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
