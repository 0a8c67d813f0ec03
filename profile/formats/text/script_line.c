#include "profile/formats/text/script_line.h"

/* Thread names may hold spaces and numbers, so where the order of fields does not tell them apart,
 * the widths that perf pads them to do. Each includes the space before the field. */
enum {
    LATENCY_CPU_COLUMNS = 4,
    PID_COLUMNS = 6,
    PERIOD_COLUMNS = 11,
    TIME_COLUMNS = 14,
    ADDRESS_COLUMNS = 17,
};
#define MAX_HEADER_WORDS 24
#define RECORD_PREFIX "PERF_RECORD_"

/* Where the first field begins that perf prints behind a frame. */
#define TRAILING_FIELDS                                                        \
    " ABI:\\d | ilen: | insn: |\t\t| \t IPC: | (Old|New) bytes: "              \
    "| (0x[0-9a-f]+[(/]|\\S+/[PM-]N?/[X-]/[A-]/\\d)"    /* branches */         \
    "|(?<! )(?= )[ 0-9a-f]{16}( (N/A|\\d+[KMG])){0,2}$" /* physical address */ \
    "|( (N/A|\\d+[KMG])){1,2}$"                         /* page sizes */

struct word {
    const char *start;
    const char *end;
    size_t columns; /* with the blanks before it */
};

char *field_copy(struct field field) {
    return field.start ? g_strndup(field.start, (gsize)(field.end - field.start)) : g_strdup("");
}

static struct word word_after(const char *text) {
    const char *start = skip_blanks(text), *end = start + strcspn(start, " \t");
    return (struct word){start, end, (size_t)(end - text)};
}

static bool consists_of(struct word word, const char *characters) {
    return word.start < word.end && word.start + strspn(word.start, characters) >= word.end;
}

static bool is_address(struct word word) {
    return word.end - word.start <= 16 && consists_of(word, HEX_DIGITS) && *word.end != '\t';
}

static bool is_address_column(struct word word) {
    return word.columns >= ADDRESS_COLUMNS && is_address(word);
}

static bool is_cpu(struct word word) {
    return *word.start == '[' && word.end[-1] == ']' && consists_of(word, DIGITS "[-]");
}

static bool is_pid(struct word word) {
    return consists_of(word, DIGITS "-/") && g_ascii_isdigit(word.end[-1]);
}

static bool is_date(struct word word) {
    return word.end - word.start == 10 && word.start[4] == '-' && consists_of(word, DIGITS "-");
}

static bool is_time(struct word word) {
    const char *point = word.start + strspn(word.start, DIGITS);
    return point > word.start && *point == '.' && word.end[-1] == ':' &&
           consists_of((struct word){point + 1, word.end - 1, 0}, DIGITS);
}

static bool is_event(struct word word) {
    return word.end - word.start > 1 && word.end[-1] == ':';
}

static bool is_record(struct word word) {
    return g_str_has_prefix(word.start, RECORD_PREFIX) || g_str_has_prefix(word.start, "metric: ");
}

static uint64_t nanoseconds_of(struct word time) {
    char *point;
    uint64_t value = g_ascii_strtoull(time.start, &point, 10);
    const char *digit = point + 1;
    for (int place = 0; place < 9; place++)
        value = value * 10 + (g_ascii_isdigit(*digit) ? *digit++ - '0' : 0);
    return value;
}

static void cut_trailing_fields(char *text) {
    /* The search is slow, and most lines end in their event or their module. */
    bool ends_plainly = g_str_has_suffix(text, ")") || g_str_has_suffix(text, ":");
    if ((ends_plainly && !strchr(text, '\t')) || strstr(text, RECORD_PREFIX))
        return;
    static GRegex *pattern;
    if (!pattern)
        pattern = g_regex_new(TRAILING_FIELDS, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int start;
    if (g_regex_match(pattern, text, 0, &match) && g_match_info_fetch_pos(match, 0, &start, NULL))
        text[start] = '\0';
    g_strchomp(text);
}

/* The last address in a column of its own: data addresses and a tracepoint's text come first. */
static const char *find_frame(const char *text) {
    struct word word = word_after(text);
    const char *frame = is_address(word) && g_str_has_suffix(text, ")") ? word.start : NULL;
    for (; *word.start; word = word_after(word.end))
        if (is_address_column(word))
            frame = word.start;
    return frame;
}

/* Takes the fields before the time off the end of `words`; the rest is the thread's name. */
static void parse_leading_fields(const struct word *words, int count, bool is_padded,
                                 struct script_line *line) {
    if (count > 1 && is_date(words[count - 2]))
        count -= 2;
    bool after_number = count > 1 && (is_pid(words[count - 2]) || is_cpu(words[count - 2]));
    if (count > 0 && consists_of(words[count - 1], "KUHGg") &&
        (after_number || g_str_has_prefix(words[count - 1].end, "     ")))
        count--;
    bool has_bare_cpu = is_padded && count > 1 && words[count - 1].columns == LATENCY_CPU_COLUMNS &&
                        is_pid(words[count - 1]) && is_pid(words[count - 2]);
    if (has_bare_cpu || (count > 0 && is_cpu(words[count - 1])))
        count--;
    if (count > 0 && is_pid(words[count - 1])) {
        struct word ids = words[count - 1];
        const char *slash = memchr(ids.start, '/', (size_t)(ids.end - ids.start));
        if (ids.columns >= PID_COLUMNS || count == 1 || !is_padded) {
            line->has_tid = true;
            line->pid = slash ? (pid_t)g_ascii_strtoll(ids.start, NULL, 10) : 0;
            line->tid = (pid_t)g_ascii_strtoll(slash ? slash + 1 : ids.start, NULL, 10);
            count--;
        }
    }
    if (count > 0)
        line->thread = (struct field){words[0].start, words[count - 1].end};
}

static void parse_event_and_frame(const char *text, struct script_line *line) {
    struct word word = word_after(text);
    if (is_event(word)) {
        line->event = (struct field){word.start, word.end - 1};
        text = word.end;
    }
    line->frame = find_frame(text);
}

static struct script_line parse_with_time(const struct word *words, int count, struct word time) {
    struct word next = word_after(time.end);
    struct script_line line = {.has_time = true, .time_ns = nanoseconds_of(time)};
    if (is_record(next)) {
        line.kind = SCRIPT_RECORD;
        line.record = next.start;
        return line;
    }
    bool has_period = consists_of(next, DIGITS) && next.columns < ADDRESS_COLUMNS;
    if (has_period)
        line.period = g_ascii_strtoull(next.start, NULL, 10);
    /* Text that was copied from a web page has lost its padding. */
    bool is_padded =
        time.columns >= TIME_COLUMNS && (!has_period || next.columns >= PERIOD_COLUMNS);
    parse_leading_fields(words, count, is_padded, &line);
    parse_event_and_frame(has_period ? next.end : time.end, &line);
    return line;
}

/* A word of a thread's name may end in a colon too. */
static bool ends_leading_fields(const struct word *words, int index) {
    struct word word = words[index], next = word_after(word.end);
    bool after_number = index > 0 && (is_pid(words[index - 1]) || is_cpu(words[index - 1]));
    /* The padding of a short tid makes the period behind it as wide as an address. */
    bool is_period = after_number && consists_of(word, DIGITS) && is_event(next);
    if (!is_event(word))
        return is_address_column(word) && !is_period;
    bool is_tracepoint = strchr(word.start, ':') < word.end - 1;
    return after_number || is_tracepoint || !*next.start || is_address_column(next);
}

static struct script_line parse_without_time(const char *text, const struct word *words,
                                             int count) {
    struct script_line line = {0};
    int leading = 0;
    for (; leading < count; leading++) {
        if (is_record(words[leading]))
            return (struct script_line){.kind = SCRIPT_RECORD, .record = words[leading].start};
        if (ends_leading_fields(words, leading))
            break;
    }
    parse_event_and_frame(leading ? words[leading - 1].end : text, &line);
    if (leading > 0 && consists_of(words[leading - 1], DIGITS) &&
        words[leading - 1].columns + (leading == 1) >= PERIOD_COLUMNS)
        line.period = g_ascii_strtoull(words[--leading].start, NULL, 10);
    parse_leading_fields(words, leading, true, &line);
    return line;
}

/* Without its tab, a frame resembles a header that has only an ip, or a hex name such as "dd". */
static bool is_frame_without_tab(const char *text) {
    struct word address = word_after(text);
    if (!is_address(address) || address.columns == ADDRESS_COLUMNS)
        return false;
    for (struct word word = word_after(address.end); *word.start; word = word_after(word.end))
        if (is_address_column(word))
            return false;
    return address.columns > ADDRESS_COLUMNS || g_str_has_suffix(text, ")") ||
           g_ascii_strtoull(text, NULL, 16) > UINT32_MAX;
}

struct script_line script_line_parse(char *text, bool expect_time) {
    static const struct script_line detail = {.kind = SCRIPT_DETAIL};
    const struct script_line frame = {.kind = SCRIPT_FRAME, .frame = skip_blanks(text)};
    bool has_address = is_address(word_after(text));
    if (*text == '\t' && has_address)
        return frame;
    cut_trailing_fields(text);
    if (!*text || (*text == '|' && g_ascii_isdigit(text[1])) || (*text == '\t' && text[1] != ' '))
        return detail;

    struct word words[MAX_HEADER_WORDS];
    int count = 0;
    for (struct word word = word_after(text); *word.start && count < MAX_HEADER_WORDS;
         word = word_after(word.end)) {
        if (is_time(word))
            return parse_with_time(words, count, word);
        words[count++] = word;
    }
    if (is_frame_without_tab(text))
        return frame;
    struct script_line line = parse_without_time(text, words, count);
    bool is_source_line =
        strspn(text, " ") == 2 && !line.event.start && !line.frame && line.thread.start;
    if (line.kind == SCRIPT_RECORD || (!expect_time && !is_source_line))
        return line;
    if (has_address && *text == ' ')
        return frame;
    return is_source_line ? detail : (struct script_line){.kind = SCRIPT_UNKNOWN};
}
