/* Walks the records of a perf.data, once for all but the samples' contents, and once for those. */
#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "profile/formats/perf_data/perf_file.h"

struct walk {
    struct perf_file *file;
    sample_visitor *visit; /* NULL on the first walk */
    void *context;
    uint64_t last_time;
    struct address_buffer addresses;
};

/* Those that perf makes up have the id 0, and the first event's layout. */
static struct perf_file_event *event_of(const struct perf_file *file, const uint8_t *bytes) {
    if (file->events->len == 0)
        return NULL;
    struct perf_file_event *first = file->events->pdata[0];
    uint64_t id = file->events->len > 1 ? record_event_id(&first->attr, bytes) : 0;
    return id ? g_hash_table_lookup(file->event_by_id, GSIZE_TO_POINTER(id)) : first;
}

/* Where the file has no times, its order is all there is to go by. */
static void stamp(struct walk *walk, const struct perf_event_attr *attr, struct record *record) {
    bool timed = attr->sample_type & PERF_SAMPLE_TIME;
    if (record->type == RECORD_SAMPLE) {
        if (!timed)
            record->sample.time = walk->last_time + 1;
        walk->last_time = record->sample.time;
    } else if (record->type == RECORD_TASK && !(timed && attr->sample_id_all)) {
        record->task.time = ++walk->last_time;
    }
}

/* False if the record is malformed. */
static bool take(struct walk *walk, const uint8_t *bytes) {
    struct perf_file *file = walk->file;
    struct perf_event_header header;
    memcpy(&header, bytes, sizeof header);
    if (header.type >= TOOL_RECORD_ATTR)
        return walk->visit || perf_file_take_tool_record(file, bytes);
    if (header.type == RECORD_DEFERRED_CHAIN)
        return walk->visit || deferred_chains_add(file->deferred_chains, bytes);
    struct perf_file_event *event = event_of(file, bytes);
    if (!event) /* none that is needed may come before its event */
        return header.type > PERF_RECORD_MMAP2;
    struct perf_event_attr attr = event->attr;
    if (!walk->visit && header.type == PERF_RECORD_SAMPLE && header.size > SKIMMED_ABOVE)
        attr.sample_type &= SKIMMED_FIELDS;
    struct record record;
    if (!record_decode(&attr, bytes, &walk->addresses, &record))
        return false;
    stamp(walk, &event->attr, &record);
    if (!walk->visit) {
        perf_file_add(file, event, &record);
    } else if (record.type == RECORD_SAMPLE) {
        record.sample.event = event->index;
        if (record.sample.cookie)
            deferred_chains_complete(file->deferred_chains, &record.sample, &event->attr,
                                     &walk->addresses);
        walk->visit(&record.sample, walk->context);
    }
    return true;
}

static bool walk_part(struct walk *walk, const char *name, struct perf_input *input, uint64_t start,
                      uint64_t end, GError **error) {
    g_autoptr(RecordStream) stream = record_stream_new(input, start, end, !walk->visit);
    const char *problem;
    for (const uint8_t *bytes; (bytes = record_stream_next(stream, &problem));)
        if (!take(walk, bytes))
            perf_file_damaged_in(walk->file, name, record_stream_place(stream),
                                 "a damaged record is left out");
    if (problem)
        perf_file_damaged_in(walk->file, name, record_stream_place(stream), problem);
    return perf_input_check(input, name, error);
}

/* `perf record --threads` writes the header to "data", and records to "data.0" and so on. */
static bool walk_other_files(struct walk *walk, GError **error) {
    for (unsigned number = 0;; number++) {
        g_autofree char *path = g_strdup_printf("%s.%u", walk->file->name, number);
        if (access(path, F_OK) != 0)
            return number > 0 ||
                   fail_with(error, ERROR_UNSUPPORTED,
                             "%s is only the header of a recording made with --threads; name the "
                             "folder that perf wrote",
                             walk->file->name);
        int fd = open_regular_file(AT_FDCWD, path, NULL, error);
        if (fd < 0)
            return false;
        struct perf_input *input = perf_input_of_file(fd);
        bool read = walk_part(walk, path, input, 0, input->size, error);
        perf_input_free(input);
        close(fd);
        if (!read)
            return false;
    }
}

static bool walk_records(struct perf_file *file, sample_visitor *visit, void *context,
                         GError **error) {
    g_autofree struct walk *walk = g_new0(struct walk, 1);
    walk->file = file;
    walk->visit = visit;
    walk->context = context;
    return walk_part(walk, file->name, file->input, file->data_start, file->data_end, error) &&
           (!file->in_several_files || walk_other_files(walk, error));
}

bool perf_file_read_records(struct perf_file *file, GError **error) {
    return walk_records(file, NULL, NULL, error);
}

bool perf_file_visit_samples(struct perf_file *file, sample_visitor *visit, void *context,
                             GError **error) {
    return walk_records(file, visit, context, error);
}
