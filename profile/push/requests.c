#include "profile/push/requests.h"

#include <jansson.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "profile/report/pprof/code.h"
#include "profile/view/names.h"
#include "profile/view/select.h"

/* From the server's default limits. It refuses a profile that unpacks to more than its burst of
 * 2 MiB with "later", for ever. Of its 30 labels a series, we need some. */
#define MAX_PROFILE_BYTES (1 << 20)
#define MAX_PROFILE_SAMPLES 16000
#define MAX_LABELS 20
#define MAX_LABEL_BYTES 1024

#define LABEL_SERVICE "service_name"

static bool has_label(char **labels, const char *name, size_t length) {
    for (; labels && *labels; labels++)
        if (strncmp(*labels, name, length) == 0 && (*labels)[length] == '=')
            return true;
    return false;
}

static const char *fault_of_label(char **label) {
    static const char *const reserved[] = {
        "__", LABEL_PROCESS "=", LABEL_UNIT "=", LABEL_CONTAINER "=", LABEL_STATE "=", NULL};
    size_t length = strspn(*label, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");
    if (length == 0 || g_ascii_isdigit(**label) || (*label)[length] != '=' || !(*label)[length + 1])
        return "give NAME=VALUE, with a name of letters, digits and _";
    if (strlen(*label) > MAX_LABEL_BYTES || !g_utf8_validate(*label, -1, NULL))
        return "it must be UTF-8, of at most " G_STRINGIFY(MAX_LABEL_BYTES) " bytes";
    if (has_any_prefix(*label, reserved))
        return "that name is reserved";
    return has_label(label + 1, *label, length) ? "that name is given twice" : NULL;
}

bool check_push_labels(char **labels, GError **error) {
    if (labels && g_strv_length(labels) > MAX_LABELS)
        return fail_with(error, ERROR_LIMIT, "cannot push more than %d labels", MAX_LABELS);
    for (; labels && *labels; labels++) {
        const char *fault = fault_of_label(labels);
        if (fault)
            return fail_with(error, ERROR_MALFORMED, "cannot push the label '%.60s': %s", *labels,
                             fault);
    }
    return true;
}

/* The samples that the server cannot tell apart. Each set of labels is a series there, and a tenant
 * has few, so threads and pids are no labels. */
struct row {
    const char *service;
    struct process_labels labels;
    bool is_waiting;
    stack_id stack;
    double count, weight;
};

static int compare_rows(gconstpointer left, gconstpointer right) {
    const struct row *a = left, *b = right;
    return strcmp(a->service, b->service) ?: (a->stack > b->stack) - (a->stack < b->stack)
           ?: a->is_waiting - b->is_waiting ?: g_strcmp0(a->labels.name, b->labels.name)
           ?: g_strcmp0(a->labels.unit, b->labels.unit)
           ?: g_strcmp0(a->labels.container, b->labels.container);
}

static const char *prefix_of(struct profile *window, const char *text, size_t length) {
    g_autofree char *prefix = g_strndup(text, length);
    return profile_add_string(window, prefix);
}

static struct row row_of(struct profile *window, const struct profile_sample *sample) {
    struct process_labels labels = profile_labels(window, sample);
    /* The kernel's threads, such as kworker/3:1, come and go under ever new names. */
    if (labels.name && !labels.unit && !labels.container && *labels.name != '/')
        labels.name = prefix_of(window, labels.name, strcspn(labels.name, "/"));
    const char *service = labels.container;
    if (!service && labels.unit && *labels.unit != '.' && g_str_has_suffix(labels.unit, ".service"))
        service = prefix_of(window, labels.unit, strlen(labels.unit) - strlen(".service"));
    return (struct row){
        service ?: labels.name ?: "unknown",  labels,        sample->is_waiting, sample->stack,
        profile_sample_count(window, sample), sample->weight};
}

static GArray *sum_rows(struct profile *window) {
    GArray *rows = g_array_sized_new(FALSE, FALSE, sizeof(struct row), window->samples->len);
    for (guint i = 0; i < window->samples->len; i++) {
        struct row row = row_of(window, profile_sample(window, i));
        g_array_append_val(rows, row);
    }
    g_array_sort(rows, compare_rows);
    struct row *all = (struct row *)rows->data;
    guint count = 0;
    for (guint i = 0; i < rows->len; i++) {
        if (count > 0 && compare_rows(&all[count - 1], &all[i]) == 0) {
            all[count - 1].count += all[i].count;
            all[count - 1].weight += all[i].weight;
        } else {
            all[count++] = all[i];
        }
    }
    return g_array_set_size(rows, count);
}

static void put_row(struct written_code *code, const struct row *row) {
    struct encoder *encoder = code->encoder;
    put_stack(code, row->stack);
    put_label(encoder, LABEL_PROCESS, row->labels.name, 0);
    put_label(encoder, LABEL_UNIT, row->labels.unit, 0);
    put_label(encoder, LABEL_CONTAINER, row->labels.container, 0);
    put_label(encoder, LABEL_STATE, row->is_waiting ? STATE_WAITING : NULL, 0);
    wire_put_varint(encoder->inner, (uint64_t)row->count);
    wire_put_varint(encoder->inner, (uint64_t)(row->weight * profile_time_scale(code->profile)));
    end_inner(encoder, SAMPLE_VALUE);
    end_message(encoder, PROFILE_SAMPLE);
}

/* Takes as many rows of one service as fit. Returns the gzipped pprof in base64. */
static char *encode_rows(const struct profile *window, uint64_t time, const struct row **next,
                         const struct row *end) {
    char *bytes = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&bytes, &size);
    if (!memory)
        g_error("out of memory");
    struct encoder encoder;
    encoder_begin(&encoder, memory);
    const char *type = window->info.wall ? "wall" : "cpu";
    put_value_type(&encoder, PROFILE_SAMPLE_TYPE, "samples", "count");
    put_value_type(&encoder, PROFILE_SAMPLE_TYPE, type, "nanoseconds");
    put_value_type(&encoder, PROFILE_PERIOD_TYPE, type, "nanoseconds");
    wire_put_number(encoder.profile, PROFILE_PERIOD, window->info.sample_ns);
    wire_put_number(encoder.profile, PROFILE_TIME_NANOS, time);
    wire_put_number(encoder.profile, PROFILE_DURATION_NANOS, window->info.duration_ns);
    put_mappings(&encoder);

    struct written_code code = written_code_new(&encoder, window);
    const struct row *first = *next;
    while (*next < end && strcmp((*next)->service, first->service) == 0 &&
           *next - first < MAX_PROFILE_SAMPLES &&
           encoder.gzip.total_in + encoder.profile->len < MAX_PROFILE_BYTES)
        put_row(&code, (*next)++);
    written_code_clear(&code);
    encoder_finish(&encoder);
    if (ferror(memory) || fclose(memory) != 0)
        g_error("out of memory");
    char *text = g_base64_encode((const guchar *)bytes, size);
    free(bytes);
    return text;
}

static void add_label(json_t *series, const char *name, size_t length, const char *value) {
    json_array_append_new(series, json_pack("{ss%ss}", "name", name, length, "value", value));
}

static void add_default_label(json_t *series, char **labels, const char *name, const char *value) {
    if (value && !has_label(labels, name, strlen(name)))
        add_label(series, name, strlen(name), value);
}

static char *request_of(const struct profile *window, char **labels, const char *service,
                        const char *pprof) {
    json_t *series = json_array();
    add_default_label(series, labels, "__name__", window->info.wall ? "wall" : "process_cpu");
    add_default_label(series, labels, LABEL_SERVICE, service);
    add_default_label(series, labels, LABEL_HOST, window->info.host);
    for (; labels && *labels; labels++)
        add_label(series, *labels, strcspn(*labels, "="), strchr(*labels, '=') + 1);
    g_autofree char *id = g_uuid_string_random();
    json_t *request = json_pack("{s[{sos[{ssss}]}]}", "series", "labels", series, "samples", "ID",
                                id, "rawProfile", pprof);
    char *text = json_dumps(request, JSON_COMPACT);
    json_decref(request);
    if (!text)
        g_error("out of memory");
    return text;
}

GPtrArray *push_requests(struct profile *window, char **labels) {
    window->info.without_source = true;
    name_functions(window, NULL, (struct naming){0});
    group_pools(window);
    g_autoptr(GArray) rows = sum_rows(window);
    GPtrArray *requests = g_ptr_array_new_with_free_func(free);
    if (rows->len == 0)
        return requests;
    const struct row *next = (struct row *)rows->data, *end = next + rows->len;
    const char *service = "";
    for (uint64_t time = 0; next < end;) {
        /* The server takes profiles of one series and one millisecond for copies of each other. */
        time = strcmp(service, next->service) == 0 ? time + NS_PER_MS : window->info.start_unix_ns;
        service = next->service;
        g_autofree char *pprof = encode_rows(window, time, &next, end);
        g_ptr_array_add(requests, request_of(window, labels, service, pprof));
    }
    return requests;
}
