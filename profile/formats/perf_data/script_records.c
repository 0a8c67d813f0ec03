/* Turns the text of the `perf script` that we run back into records.
 *
 * Only addresses are taken from it. perf would name generated code from the perf map, which knows
 * no time, so the names come from our symbolizer as on every other path. */
#include <inttypes.h>

#include "base/process.h"
#include "profile/formats/perf_data/perf_file.h"

#define KERNEL_BIT ((uint64_t)1 << 63)
#define NANOSECONDS_PER_SECOND 1000000000U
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
    uint64_t lines;
    bool in_sample;
    struct record record;
    struct address_buffer buffer;
    bool prints_addresses;
    uint64_t printed[SAMPLE_MAX_DEPTH];
};

static bool take_word(const char **text, const char *word) {
    bool there = g_str_has_prefix(*text, word);
    if (there)
        *text += strlen(word);
    return there;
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

/* In call chains, perf 6.1 prints an offset where the code is in a file, and 6.12 an address. In a
 * program that is not position-independent a number may be both, so the other frames must tell. */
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
 * and "x" for rights; with --buildid-mmap, "<id>" stands for the device and the inode. */
static enum record_type parse_mapping(const char *text, struct task_event *event) {
    event->type = TASK_MAP;
    if (!take_ids(&text, "/", ": [", &event->pid, &event->tid) ||
        !take_number(&text, 16, &event->map.start, "(") ||
        !take_number(&text, 16, &event->map.length, ") @ ") ||
        !take_number(&text, 16, &event->map.offset, ""))
        return RECORD_IGNORED;
    struct build_id *id = &event->map.build_id;
    uint64_t device;
    if (take_word(&text, " <"))
        for (; id->size < BUILD_ID_MAX && g_ascii_isxdigit(text[0]) && g_ascii_isxdigit(text[1]);
             text += 2)
            id->bytes[id->size++] =
                (uint8_t)(g_ascii_xdigit_value(text[0]) * 16 + g_ascii_xdigit_value(text[1]));
    else if (take_number(&text, 16, &device, ":") && take_number(&text, 16, &device, " "))
        take_number(&text, 10, &event->map.inode, " ");
    const char *rights = strstr(text, "]: ");
    const char *path = rights ? strchr(rights + strlen("]: "), ' ') : NULL;
    if (!path || !memchr(rights, 'x', (size_t)(path - rights)))
        return RECORD_IGNORED;
    event->text = path + 1;
    return RECORD_TASK;
}

/* "name:1/1" */
static enum record_type parse_name(const char *text, enum task_event_type type,
                                   struct task_event *event) {
    char *colon = strrchr(text, ':');
    const char *ids = colon ? colon + 1 : "";
    if (!colon || !take_ids(&ids, "/", "", &event->pid, &event->tid))
        return RECORD_IGNORED;
    *colon = '\0';
    event->type = type;
    event->text = text;
    return RECORD_TASK;
}

/* "2:2):(1:1)" */
static enum record_type parse_kin(const char *text, enum task_event_type type,
                                  struct task_event *event) {
    event->type = type;
    bool whole = take_ids(&text, ":", "):(", &event->pid, &event->tid) &&
                 take_ids(&text, ":", ")", &event->parent.pid, &event->parent.tid);
    return whole ? RECORD_TASK : RECORD_IGNORED;
}

static enum record_type parse_other_record(const char *text, struct record *record) {
    if (take_word(&text, "MMAP2 ") || take_word(&text, "MMAP "))
        return parse_mapping(text, &record->task);
    if (take_word(&text, "COMM exec: "))
        return parse_name(text, TASK_EXEC, &record->task);
    if (take_word(&text, "COMM: "))
        return parse_name(text, TASK_RENAME, &record->task);
    if (take_word(&text, "FORK("))
        return parse_kin(text, TASK_FORK, &record->task);
    if (take_word(&text, "EXIT("))
        return parse_kin(text, TASK_EXIT, &record->task);
    if (take_word(&text, "LOST lost ") && take_number(&text, 10, &record->lost, ""))
        return RECORD_LOST;
    return RECORD_IGNORED;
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
 * An unwinder that is lost ends the chain with 0 or -1. */
static void parse_frame(struct script *script, const char *text) {
    uint64_t printed;
    char *closing = strrchr(text, ')');
    if (!closing || !take_number(&text, 16, &printed, "") || closing < text)
        return;
    *closing = '\0';
    const char *path = strstr(text, " (/");
    if (!path)
        path = strstr(text, " ([");
    uint64_t address =
        path ? address_of(script, script->record.sample.pid, path + strlen(" ("), printed)
             : printed;
    if (address != 0 && address != UINT64_MAX)
        add_address(script, printed, address);
}

/* "250000 cpu-clock: ", and then the address unless a call chain follows. */
static void begin_sample(struct script *script, const char *text, struct sample sample) {
    bool has_period = take_number(&text, 10, &sample.period, " ");
    text += strspn(text, " ");
    const GPtrArray *events = script->file->events;
    for (guint i = 0; i < events->len; i++) {
        const struct perf_file_event *event = events->pdata[i];
        const char *rest = text;
        bool named = take_word(&rest, event->name) && take_word(&rest, ": ");
        /* A file that was cut short has lost its names, and perf makes up others than we do. */
        if (!named && (events->len > 1 || !(rest = strstr(text, ": ")) || !take_word(&rest, ": ")))
            continue;
        sample.event = i;
        sample.addresses = script->buffer.addresses;
        if (!has_period)
            sample.period = event->attr.freq ? 1 : event->attr.sample_period;
        script->record = (struct record){.type = RECORD_SAMPLE, .sample = sample};
        script->in_sample = true;
        uint64_t ip;
        if (take_number(&rest, 16, &ip, " "))
            add_address(script, ip, ip);
        return;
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

static bool parse_line(struct script *script, const char *text, GError **error) {
    if (*text == '\t') {
        if (script->in_sample)
            parse_frame(script, text);
        return true;
    }
    if (!end_sample(script, error))
        return false;
    struct sample sample = {.time = ++script->lines};
    if (!take_ids(&text, "/", " ", &sample.pid, &sample.tid))
        return true;
    uint64_t seconds, fraction;
    if (take_number(&text, 10, &seconds, ".") && take_number(&text, 10, &fraction, ":"))
        sample.time = seconds * NANOSECONDS_PER_SECOND + fraction;
    text += strspn(text, " ");
    if (!take_word(&text, "PERF_RECORD_")) {
        begin_sample(script, text, sample);
        return true;
    }
    struct record record = {.task = {.time = sample.time}};
    record.type = parse_other_record(text, &record);
    if (record.type == RECORD_TASK)
        follow_task(script, &record.task);
    return perf_file_add(script->file, &record, error);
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
        if (!parse_line(script, line, error))
            return false;
    }
    return end_sample(script, error);
}
