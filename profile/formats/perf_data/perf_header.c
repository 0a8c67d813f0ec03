/* The parts of a perf.data that describe the recording: its events and its features. */
#include "base/error.h"
#include "profile/formats/perf_data/perf_file.h"

#define PIPE_HEADER_SIZE 16
#define BUILD_ID_HAS_SIZE (1U << 15)
#define UPDATE_OF_NAME 2

enum feature {
    FEATURE_BUILD_IDS = 2,
    FEATURE_COMMAND_LINE = 11,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_SEVERAL_FILES = 24,
    FEATURE_WALL_CLOCK = 29,
};

struct section {
    uint64_t offset;
    uint64_t size;
};

struct file_header {
    char magic[8];
    uint64_t size;
    uint64_t attr_size; /* with the section of ids that follows each */
    struct section attrs;
    struct section data;
    struct section unused;
    uint64_t features[4];
};

/* For files that do not name their events. */
static char *name_from_attr(const struct perf_event_attr *attr) {
    if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_CPU_CLOCK)
        return g_strdup("cpu-clock");
    if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_TASK_CLOCK)
        return g_strdup("task-clock");
    /* On a hybrid processor, the upper half says which kind of core. */
    if (attr->type == PERF_TYPE_HARDWARE && (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES)
        return g_strdup("cycles");
    return g_strdup_printf("event-%u-%llx", attr->type, attr->config);
}

static bool add_event(struct perf_file *file, const uint8_t *attr, size_t attr_size,
                      struct cursor ids) {
    if (attr_size < PERF_ATTR_SIZE_VER0 || file->events->len == PERF_FILE_MAX_EVENTS)
        return false;
    struct perf_file_event *event = g_new0(struct perf_file_event, 1);
    memcpy(&event->attr, attr, MIN(attr_size, sizeof event->attr));
    event->name = name_from_attr(&event->attr);
    event->index = file->events->len;
    g_ptr_array_add(file->events, event);
    while (ids.left >= sizeof(uint64_t))
        g_hash_table_insert(file->event_by_id, GSIZE_TO_POINTER(cursor_u64(&ids)), event);
    return true;
}

static void rename_event(struct perf_file_event *event, const char *name) {
    if (!event || !*name)
        return;
    g_free(event->name);
    event->name = g_strdup(name);
}

static const char *take_sized_string(struct cursor *cursor) {
    return cursor_string(cursor, cursor_u32(cursor));
}

static void take_event_names(struct perf_file *file, struct cursor *cursor) {
    uint32_t count = cursor_u32(cursor);
    uint32_t attr_size = cursor_u32(cursor);
    for (uint32_t i = 0; i < MIN(count, file->events->len); i++) {
        cursor_skip(cursor, 1, attr_size);
        uint32_t ids = cursor_u32(cursor);
        rename_event(file->events->pdata[i], take_sized_string(cursor));
        cursor_skip(cursor, ids, sizeof(uint64_t));
    }
}

static void take_command_line(struct perf_file *file, struct cursor *cursor) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (uint32_t left = cursor_u32(cursor); left > 0 && !cursor->overrun; left--)
        g_strv_builder_add(words, take_sized_string(cursor));
    file->arguments = file->arguments ?: g_strv_builder_end(words);
}

static void take_build_id(struct perf_file *file, struct cursor *cursor) {
    struct perf_event_header header;
    struct {
        int32_t pid;
        uint8_t bytes[BUILD_ID_MAX];
        uint8_t size;
        uint8_t unused[3];
    } entry;
    cursor_copy(cursor, &header, sizeof header);
    cursor_copy(cursor, &entry, sizeof entry);
    const char *path = cursor_string(cursor, header.size - sizeof header - sizeof entry);
    if (cursor->overrun)
        return;
    struct build_id id = {.size = BUILD_ID_MAX};
    if (header.misc & BUILD_ID_HAS_SIZE)
        id.size = MIN(entry.size, BUILD_ID_MAX);
    memcpy(id.bytes, entry.bytes, id.size);
    if (strcmp(path, "[kernel.kallsyms]") == 0)
        file->kernel_build_id = id;
    else
        g_hash_table_insert(file->build_ids, g_strdup(path), g_memdup2(&id, sizeof id));
}

static void take_wall_clock(struct perf_file *file, struct cursor *cursor) {
    cursor_skip(cursor, 2, sizeof(uint32_t)); /* version and clock */
    uint64_t wall_time = cursor_u64(cursor);
    file->wall_clock_read = cursor_u64(cursor);
    file->wall_clock_lead = wall_time - file->wall_clock_read;
    file->has_wall_clock = !cursor->overrun;
}

static void take_build_ids(struct perf_file *file, struct cursor *cursor) {
    while (cursor->left && !cursor->overrun)
        take_build_id(file, cursor);
}

static void take_several_files(struct perf_file *file, G_GNUC_UNUSED struct cursor *cursor) {
    file->in_several_files = true;
}

static void (*const feature_readers[])(struct perf_file *, struct cursor *) = {
    [FEATURE_BUILD_IDS] = take_build_ids,     [FEATURE_COMMAND_LINE] = take_command_line,
    [FEATURE_EVENT_NAMES] = take_event_names, [FEATURE_SEVERAL_FILES] = take_several_files,
    [FEATURE_WALL_CLOCK] = take_wall_clock,
};

static bool take_attr_record(struct perf_file *file, struct cursor *body) {
    struct cursor start = *body;
    cursor_u32(&start); /* the type */
    uint32_t attr_size = cursor_u32(&start);
    const uint8_t *attr = cursor_skip(body, 1, attr_size);
    return attr && add_event(file, attr, attr_size, *body);
}

bool perf_file_take_tool_record(struct perf_file *file, const uint8_t *bytes) {
    struct perf_event_header header;
    struct cursor body = record_body(bytes, &header);
    struct cursor whole = {.at = bytes, .left = header.size};
    if (header.type == TOOL_RECORD_ATTR)
        return take_attr_record(file, &body);
    if (header.type == TOOL_RECORD_BUILD_ID) {
        take_build_id(file, &whole);
    } else if (header.type == TOOL_RECORD_FEATURE) {
        uint64_t feature = cursor_u64(&body);
        if (feature < G_N_ELEMENTS(feature_readers) && feature_readers[feature])
            feature_readers[feature](file, &body);
    } else if (header.type == TOOL_RECORD_EVENT_UPDATE && cursor_u64(&body) == UPDATE_OF_NAME) {
        gpointer id = GSIZE_TO_POINTER(cursor_u64(&body));
        rename_event(g_hash_table_lookup(file->event_by_id, id), cursor_string(&body, body.left));
    }
    return !whole.overrun && !body.overrun;
}

/* For g_free; NULL if the section is not all there, or past the limit. */
static uint8_t *load_section(const struct perf_file *file, struct section section) {
    if (section.size > PERF_FILE_MAX_SECTION || section.size > file->input->size ||
        section.offset > file->input->size - section.size)
        return NULL;
    g_autofree uint8_t *bytes = g_malloc(section.size + 1);
    if (perf_input_read(file->input, section.offset, bytes, section.size) != section.size)
        return NULL;
    return g_steal_pointer(&bytes);
}

static bool read_events(struct perf_file *file, const struct file_header *header) {
    g_autofree uint8_t *attrs = load_section(file, header->attrs);
    if (!attrs || header->attr_size < sizeof(struct section))
        return false;
    size_t attr_size = header->attr_size - sizeof(struct section);
    uint64_t id_bytes = 0;
    for (struct cursor cursor = {.at = attrs, .left = header->attrs.size}; cursor.left;) {
        const uint8_t *attr = cursor_skip(&cursor, 1, attr_size);
        struct section section;
        cursor_copy(&cursor, &section, sizeof section);
        g_autofree uint8_t *ids = load_section(file, section);
        id_bytes += section.size;
        if (cursor.overrun || !ids || id_bytes > MIN(file->input->size, PERF_FILE_MAX_SECTION) ||
            !add_event(file, attr, attr_size, (struct cursor){.at = ids, .left = section.size}))
            return false;
    }
    return file->events->len > 0;
}

/* Behind the records is a table with one section for each bit that the header sets. */
static void read_features(struct perf_file *file, uint64_t present) {
    uint64_t place = file->data_end;
    for (unsigned feature = 0; feature < G_N_ELEMENTS(feature_readers); feature++) {
        if (!(present >> feature & 1))
            continue;
        struct section section = {0};
        bool listed =
            perf_input_read(file->input, place, &section, sizeof section) == sizeof section;
        if (feature_readers[feature]) {
            g_autofree uint8_t *bytes = listed ? load_section(file, section) : NULL;
            struct cursor cursor = {.at = bytes, .left = section.size};
            if (bytes)
                feature_readers[feature](file, &cursor);
            if (!bytes || cursor.overrun)
                perf_file_damaged(file, place,
                                  "the description behind the records is damaged or cut short");
        }
        place += sizeof section;
    }
}

static void find_records(struct perf_file *file, const struct file_header *header) {
    file->data_start = header->data.offset;
    file->data_end = file->input->size;
    if (header->data.size == 0) {
        perf_file_damaged(file, offsetof(struct file_header, data.size),
                          "perf record did not finish the file");
    } else if (header->data.size > file->input->size - header->data.offset) {
        perf_file_damaged(file, file->input->size, "the file is cut short");
    } else {
        file->data_end = header->data.offset + header->data.size;
        read_features(file, header->features[0]);
    }
}

static bool refuse(struct perf_file *file, uint64_t place, const char *problem, GError **error) {
    perf_file_damaged(file, place, problem);
    return fail_with(error, ERROR_MALFORMED, "%s", file->damage);
}

bool perf_file_read_header(struct perf_file *file, GError **error) {
    struct file_header header = {0};
    size_t got = perf_input_read(file->input, 0, &header, sizeof header);
    if (!perf_input_check(file->input, file->name, error))
        return false;
    if (memcmp(header.magic, "2ELIFREP", sizeof header.magic) == 0)
        return refuse(file, 0, "recorded in the other byte order; use the text of `perf script`",
                      error);
    if (memcmp(header.magic, "PERFILE2", sizeof header.magic) != 0)
        return refuse(file, 0, "this is no perf.data", error);
    if (got >= PIPE_HEADER_SIZE && header.size == PIPE_HEADER_SIZE) {
        file->data_start = PIPE_HEADER_SIZE;
        file->data_end = file->input->size;
        return true;
    }
    if (got != sizeof header || header.data.offset > file->input->size)
        return refuse(file, file->input->size, "the file ends before its records begin", error);
    if (header.size < sizeof header || header.data.offset < sizeof header)
        return refuse(file, sizeof header.magic, "the header is damaged", error);
    if (!read_events(file, &header))
        return refuse(
            file, header.attrs.offset,
            "the list of events is damaged, or longer than " G_STRINGIFY(PERF_FILE_MAX_EVENTS),
            error);
    find_records(file, &header);
    return true;
}
