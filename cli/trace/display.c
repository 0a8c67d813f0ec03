#include "cli/trace/display.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/output.h"
#include "cli/trace/row.h"
#include "daemon/items.h"

#define BAR "########################################"
#define DEFAULT_TERMINAL_ROWS 24
#define HEADING "       COUNT  UNCOUNTED  SYMBOL"

static const char *const units[] = {"ns", "us", "ms", "s"};

struct duration {
    char text[24];
};

static struct duration format_duration(double ns) {
    size_t unit = 0;
    for (; ns >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
        ns /= 1000;
    struct duration duration;
    g_snprintf(duration.text, sizeof duration.text, ns < 999.5 ? "%.3g %s" : "%.0f %s", ns,
               units[unit]);
    return duration;
}

bool parse_duration(const char *text, uint64_t *ns) {
    char *unit;
    double value = g_ascii_strtod(text, &unit);
    unit += strspn(unit, " ");
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if (strcmp(unit, units[i]) == 0 && value >= 1 && value < (double)G_MAXINT64) {
            *ns = (uint64_t)value;
            return true;
        }
        value *= 1000;
    }
    return false;
}

static uint64_t bucket_start(size_t bucket) {
    return bucket ? (uint64_t)1 << bucket : 0;
}

static uint64_t timed_calls(const struct latency *latency) {
    uint64_t calls = 0;
    for (size_t i = 0; i < LATENCY_BUCKETS; i++)
        calls += latency->buckets[i];
    return calls;
}

static void print_row(const struct trace_row *row) {
    g_autofree char *symbol = printable(row->symbol);
    char count[32] = "-";
    const char *mark = row->extra ? "~ " : row_is_lower_bound(row) ? ">= " : "";
    if (row->methods)
        g_snprintf(count, sizeof count, "%s%" PRIu64, mark, row->count);
    printf("%12s  %9s  %s", count,
           row->uncounted_ns ? format_duration((double)row->uncounted_ns).text : "", symbol);
    if (row->uncertain)
        printf("  (and %" PRIu64 " that may belong to later code there)", row->uncertain);
    if (row->reason)
        printf("  (%s)", row->reason);
    if (row->missing)
        printf("  (%s)", row->missing);
    if (row->methods && row->extra)
        printf("  (%s)", row->extra);
    putchar('\n');
}

static void print_histogram(const struct trace_row *row) {
    const struct latency *latency = &row->latency;
    uint64_t calls = timed_calls(latency), highest = 0;
    if (!row->timed || !row->count)
        return;
    size_t first = LATENCY_BUCKETS, last = 0;
    for (size_t i = 0; i < LATENCY_BUCKETS; i++) {
        if (latency->buckets[i]) {
            first = MIN(first, i);
            last = i;
            highest = MAX(highest, latency->buckets[i]);
        }
    }
    g_autofree char *symbol = printable(row->symbol);
    printf("\n%s: %" PRIu64 " calls", symbol, calls);
    if (calls)
        printf(", mean %s", format_duration((double)latency->total_ns / (double)calls).text);
    if (calls < row->count)
        printf("; leaves out %" PRIu64 " that were not seen to end%s", row->count - calls,
               strstr(symbol, ".<init>") ? ", as when super() or this() throws" : "");
    putchar('\n');
    for (size_t i = first; i <= last; i++)
        printf("  from %8s %12" PRIu64 "  %.*s\n", format_duration((double)bucket_start(i)).text,
               (uint64_t)latency->buckets[i],
               (int)((latency->buckets[i] * (sizeof BAR - 1) + highest - 1) / highest), BAR);
}

void print_rows(const GArray *rows) {
    puts(HEADING);
    for (unsigned i = 0; i < rows->len; i++)
        print_row(&g_array_index(rows, struct trace_row, i));
    for (unsigned i = 0; i < rows->len; i++)
        print_histogram(&g_array_index(rows, struct trace_row, i));
}

static json_t *latency_as_json(const struct latency *latency) {
    json_t *buckets = json_array();
    for (size_t i = 0; i < LATENCY_BUCKETS; i++)
        if (latency->buckets[i])
            json_array_append_new(buckets,
                                  json_pack("{sI sI}", "from_ns", (json_int_t)bucket_start(i),
                                            "count", (json_int_t)latency->buckets[i]));
    return json_pack("{sI sI so}", "calls", (json_int_t)timed_calls(latency), "total_ns",
                     (json_int_t)latency->total_ns, "buckets", buckets);
}

void print_rows_as_json(const GArray *rows) {
    static const char *const methods[] = {
        [BY_UPROBE] = "uprobe",
        [BY_BREAKPOINT] = "breakpoint",
        [BY_UPROBE | BY_BREAKPOINT] = "both",
        [BY_BYTECODE] = "bytecode",
    };
    for (unsigned i = 0; i < rows->len; i++) {
        const struct trace_row *row = &g_array_index(rows, struct trace_row, i);
        json_t *figure = row->methods ? json_integer((json_int_t)row->count) : NULL;
        print_json_line(json_pack(
            "{so so? so* sb ss? sI sI ss* ss* ss* so*}", "symbol", json_text(row->symbol), "count",
            row->extra ? NULL : figure, "hits", row->extra ? figure : NULL, "lower_bound",
            row_is_lower_bound(row), "by", methods[row->methods], "uncounted_ns",
            (json_int_t)row->uncounted_ns, "uncertain", (json_int_t)row->uncertain, "obstacle",
            row->reason, "missing", row->missing, "extra", figure ? row->extra : NULL, "latency",
            row->timed ? latency_as_json(&row->latency) : NULL));
    }
}

void print_slow_call(const struct slow_call *call, GHashTable *stacks) {
    g_autofree char *name = printable(call->row->name), *thread = printable(call->thread);
    g_autofree char *frames = g_strjoinv("\n", call->frames);
    char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA1, frames, -1);
    unsigned known = GPOINTER_TO_UINT(g_hash_table_lookup(stacks, digest));
    unsigned number = known ?: g_hash_table_size(stacks) + 1;
    g_hash_table_insert(stacks, digest, GUINT_TO_POINTER(number));
    printf("%s took %s on thread \"%s\", with stack %u%s\n", name,
           format_duration((double)call->duration_ns).text, thread, number, known ? "" : ":");
    for (char **frame = call->frames; !known && *frame; frame++) {
        g_autofree char *text = printable(*frame);
        printf("\tat %s\n", text);
    }
}

void print_slow_call_as_json(const struct slow_call *call) {
    json_t *stack = json_array();
    for (char **frame = call->frames; *frame; frame++)
        json_array_append_new(stack, json_text(*frame));
    print_json_line(json_pack("{so sI so so}", "slow_call", json_text(call->row->name),
                              "duration_ns", (json_int_t)call->duration_ns, "thread",
                              json_text(call->thread), "stack", stack));
}

/* Leaves the cursor at the top of the table, so that a message appears above the next table. */
void show_live_rows(const GArray *rows) {
    if (!in_terminal_foreground(STDOUT_FILENO))
        return;
    fputs("\r\033[J", stdout);
    if (rows) {
        struct winsize size = {0};
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
        unsigned room = size.ws_row > 2 ? size.ws_row - 2U : DEFAULT_TERMINAL_ROWS - 2;
        unsigned count = MIN(rows->len, room);
        /* Wrapping is off meanwhile, so that a row is one line. */
        puts("\033[?7l" HEADING);
        for (unsigned i = 0; i < count; i++)
            print_row(&g_array_index(rows, struct trace_row, i));
        printf("\033[?7h\033[%uA", count + 1);
    }
    fflush(stdout);
}
