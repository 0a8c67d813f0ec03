/* Turns the text of the `perf script` that we run back into records.
 *
 * Only addresses are taken from it. perf would name generated code from the perf map, which knows
 * no time, so the names come from our symbolizer as on every other path. */
#include "base/process.h"
#include "profile/formats/perf_data/perf_file.h"
#include "profile/formats/text/frames.h"
#include "profile/formats/text/script_line.h"

#define KERNEL_BIT ((uint64_t)1 << 63)
/* Bounds the search for a mapping that a process has from its ancestors. */
#define MAX_GENERATIONS 64

struct file_mapping {
    uint64_t start;
    uint64_t length;
    uint64_t offset;
};

struct script {
    struct perf_file *file;
    GHashTable *mappings; /* by pid: a table, by path, of arrays of struct file_mapping */
    GHashTable *parents;  /* by pid, until it calls exec */
    uint64_t lines;       /* stands in for the time where there is none */
    bool in_sample;
    struct record record;
    struct address_buffer buffer;
    bool prints_addresses;
    uint64_t printed[SAMPLE_MAX_DEPTH];
};

static bool take_word(const char **text, const char *word) {
    bool is_there = g_str_has_prefix(*text, word);
    if (is_there)
        *text += strlen(word);
    return is_there;
}

/* Steps over the number, and over `then` behind it. Changes nothing unless both are there. */
static bool take_number(const char **text, unsigned base, uint64_t *value, const char *then) {
    char *end;
    uint64_t number = g_ascii_strtoull(*text, &end, base);
    if (end == *text || !g_str_has_prefix(end, then))
        return false;
    *value = number;
    *text = end + strlen(then);
    return true;
}

static bool take_ids(const char **text, const char *between, const char *then, pid_t *pid,
                     pid_t *tid) {
    uint64_t first, second;
    if (!take_number(text, 10, &first, between) || !take_number(text, 10, &second, then))
        return false;
    *pid = (pid_t)first;
    *tid = (pid_t)second;
    return true;
}

static void remember_mapping(struct script *script, const struct task_event *event) {
    GHashTable *by_path = g_hash_table_lookup(script->mappings, GINT_TO_POINTER(event->pid));
    if (!by_path) {
        by_path =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
        g_hash_table_insert(script->mappings, GINT_TO_POINTER(event->pid), by_path);
    }
    GArray *mappings = g_hash_table_lookup(by_path, event->text);
    if (!mappings) {
        mappings = g_array_new(FALSE, FALSE, sizeof(struct file_mapping));
        g_hash_table_insert(by_path, g_strdup(event->text), mappings);
    }
    struct file_mapping mapping = {event->map.start, event->map.length, event->map.offset};
    g_array_append_val(mappings, mapping);
}

/* In call chains, perf 6.1 prints a file offset for code in a file, and 6.12 an address. In a
 * program that is not position-independent a number may be either, so any frame that can only be an
 * address settles it for the whole recording. */
static uint64_t address_of(struct script *script, pid_t pid, const char *path, uint64_t printed) {
    gpointer process = GINT_TO_POINTER(pid);
    bool is_address = false;
    for (int i = 0; i < MAX_GENERATIONS && process; i++) {
        GHashTable *by_path = g_hash_table_lookup(script->mappings, process);
        const GArray *mappings = by_path ? g_hash_table_lookup(by_path, path) : NULL;
        for (guint m = mappings ? mappings->len : 0; m-- > 0;) {
            const struct file_mapping *mapping = &g_array_index(mappings, struct file_mapping, m);
            if (printed - mapping->offset < mapping->length)
                return mapping->start + (printed - mapping->offset);
            is_address |= printed - mapping->start < mapping->length;
        }
        process = g_hash_table_lookup(script->parents, process);
    }
    script->prints_addresses |= is_address && *path == '/' && !mapping_is_anonymous(path);
    return printed;
}

/* "1/1: [0x1000(0x2000) @ 0 fe:00 99 0]: r-xp /path". Plain MMAP has only the offset behind the @,
 * and "x" for the protection; with --buildid-mmap, "<id>" stands for the device and the inode. */
static bool parse_executable_mapping(const char *text, struct task_event *event) {
    event->type = TASK_MAP;
    if (!take_ids(&text, "/", ": [", &event->pid, &event->tid) ||
        !take_number(&text, 16, &event->map.start, "(") ||
        !take_number(&text, 16, &event->map.length, ") @ ") ||
        !take_number(&text, 16, &event->map.offset, ""))
        return false;
    struct build_id *id = &event->map.build_id;
    uint64_t device;
    if (take_word(&text, " <"))
        for (; id->size < BUILD_ID_MAX && g_ascii_isxdigit(text[0]) && g_ascii_isxdigit(text[1]);
             text += 2)
            id->bytes[id->size++] =
                (uint8_t)(g_ascii_xdigit_value(text[0]) * 16 + g_ascii_xdigit_value(text[1]));
    else if (take_number(&text, 16, &device, ":") && take_number(&text, 16, &device, " "))
        take_number(&text, 10, &event->map.inode, " ");
    const char *protection = strstr(text, "]: ");
    const char *path = protection ? strchr(protection + strlen("]: "), ' ') : NULL;
    event->text = path ? path + 1 : NULL;
    return path && memchr(protection, 'x', (size_t)(path - protection));
}

/* "name:1/1" */
static bool parse_comm(const char *text, enum task_event_type type, struct task_event *event) {
    char *colon = strrchr(text, ':');
    const char *ids = colon ? colon + 1 : "";
    if (!colon || !take_ids(&ids, "/", "", &event->pid, &event->tid))
        return false;
    *colon = '\0';
    event->type = type;
    event->text = text;
    return true;
}

/* "2:2):(1:1)" */
static bool parse_fork_or_exit(const char *text, enum task_event_type type,
                               struct task_event *event) {
    event->type = type;
    return take_ids(&text, ":", "):(", &event->pid, &event->tid) &&
           take_ids(&text, ":", ")", &event->parent.pid, &event->parent.tid);
}

static bool parse_task_event(const char *text, struct task_event *event) {
    if (take_word(&text, "PERF_RECORD_MMAP2 ") || take_word(&text, "PERF_RECORD_MMAP "))
        return parse_executable_mapping(text, event);
    if (take_word(&text, "PERF_RECORD_COMM exec: "))
        return parse_comm(text, TASK_EXEC, event);
    if (take_word(&text, "PERF_RECORD_COMM: "))
        return parse_comm(text, TASK_RENAME, event);
    if (take_word(&text, "PERF_RECORD_FORK("))
        return parse_fork_or_exit(text, TASK_FORK, event);
    return take_word(&text, "PERF_RECORD_EXIT(") && parse_fork_or_exit(text, TASK_EXIT, event);
}

static void follow_task(struct script *script, const struct task_event *event) {
    gpointer pid = GINT_TO_POINTER(event->pid);
    bool new_process = event->type == TASK_FORK && event->pid != event->parent.pid;
    if (event->type == TASK_MAP)
        remember_mapping(script, event);
    if (new_process || event->type == TASK_EXEC) {
        g_hash_table_remove(script->mappings, pid);
        g_hash_table_insert(script->parents, pid,
                            GINT_TO_POINTER(new_process ? event->parent.pid : 0));
    }
}

static void add_address(struct script *script, uint64_t printed, uint64_t address) {
    struct sample *sample = &script->record.sample;
    if (sample->depth == SAMPLE_MAX_DEPTH)
        return;
    if (address & KERNEL_BIT && sample->kernel_depth == sample->depth)
        sample->kernel_depth++;
    script->printed[sample->depth] = printed;
    script->buffer.addresses[sample->depth++] = address;
}

/* "1234 (/path)", with a symbol between the two if the input is in pipe form, whatever we ask for.
 * An unwinder that fails ends the chain with 0 or -1. */
static void add_chain_frame(struct script *script, const char *text) {
    uint64_t printed = g_ascii_strtoull(text, NULL, 16), address = printed;
    char *module = find_module(text);
    if (module && cut_suffix(module, ")"))
        address = address_of(script, script->record.sample.pid, module + 1, printed);
    if (address != 0 && address != UINT64_MAX)
        add_address(script, printed, address);
}

/* A file that was cut short has lost its events' names, and perf makes up others than we do. */
static const struct perf_file_event *event_named(const struct perf_file *file, struct field name) {
    g_autofree char *text = field_copy(name);
    for (guint i = 0; i < file->events->len; i++) {
        const struct perf_file_event *event = file->events->pdata[i];
        if (file->events->len == 1 || strcmp(event->name, text) == 0)
            return event;
    }
    return NULL;
}

static void begin_sample(struct script *script, const struct script_line *header, uint64_t time) {
    const struct perf_file_event *event = event_named(script->file, header->event);
    if (!event)
        return;
    /* perf then prints the frequency in the period's place. */
    bool lacks_period = event->attr.freq && !(event->attr.sample_type & PERF_SAMPLE_PERIOD);
    struct sample sample = {.time = time,
                            .pid = header->pid,
                            .tid = header->tid,
                            .period = lacks_period ? 1 : header->period,
                            .event = event->index,
                            .addresses = script->buffer.addresses};
    script->record = (struct record){.type = RECORD_SAMPLE, .sample = sample};
    script->in_sample = true;
    if (header->frame) {
        uint64_t ip = g_ascii_strtoull(header->frame, NULL, 16);
        add_address(script, ip, ip);
    }
}

static bool end_sample(struct script *script, GError **error) {
    if (!script->in_sample)
        return true;
    script->in_sample = false;
    if (script->record.sample.depth == 0)
        add_address(script, 0, 0);
    if (script->prints_addresses)
        script->record.sample.addresses = script->printed;
    return perf_file_add(script->file, &script->record, error);
}

static bool add_other_record(struct script *script, const char *text, uint64_t time,
                             GError **error) {
    struct record record = {.type = RECORD_TASK, .task = {.time = time}};
    if (take_word(&text, LOST_RECORD) && take_number(&text, 10, &record.lost, ""))
        record.type = RECORD_LOST;
    else if (parse_task_event(text, &record.task))
        follow_task(script, &record.task);
    else
        return true;
    return perf_file_add(script->file, &record, error);
}

static bool take_line(struct script *script, char *text, GError **error) {
    struct script_line line = script_line_parse(text, false);
    if (line.kind == SCRIPT_FRAME) {
        if (script->in_sample)
            add_chain_frame(script, line.frame);
        return true;
    }
    if (!end_sample(script, error))
        return false;
    uint64_t time = line.has_time ? line.time_ns : ++script->lines;
    if (line.kind == SCRIPT_RECORD)
        return add_other_record(script, line.record, time, error);
    if (line.has_tid && !line.thread.start)
        begin_sample(script, &line, time);
    return true;
}

bool perf_file_read_script(struct perf_file *file, FILE *text, GError **error) {
    g_autofree struct script *script = g_new0(struct script, 1);
    g_autoptr(GHashTable) mappings =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    g_autoptr(GHashTable) parents = g_hash_table_new(NULL, NULL);
    script->file = file;
    script->mappings = mappings;
    script->parents = parents;
    g_autofree char *line = NULL;
    size_t room = 0;
    while (getline(&line, &room, text) > 0) {
        line[strcspn(line, "\n")] = '\0';
        if (!take_line(script, line, error))
            return false;
    }
    return end_sample(script, error);
}
