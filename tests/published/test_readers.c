#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "profile/formats/journal_reader.h"
#include "profile/formats/perf_map_lines.h"
#include "tests/published/builders.h"
#include "tests/support/unit.h"

#define EVENT(sequence, time, address) ((struct journal_event){sequence, time, address})

typedef struct reading {
    int fd;
    struct code_table *table;
    struct code_reader *reader;
    const struct read_progress *progress;
    GError *error;
} Reading;

static void reading_clear(struct reading *reading) {
    code_reader_free(reading->reader);
    code_table_free(reading->table);
    g_clear_error(&reading->error);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reading, reading_clear)

static struct reading begin(enum code_format format, int fd) {
    struct reading reading = {fd, .table = code_table_new(SIZE_MAX)};
    reading.reader = code_reader_new(format, fd, reading.table);
    reading.progress = &reading.reader->progress;
    return reading;
}

static struct reading read_all(enum code_format format, const void *bytes, size_t size) {
    struct reading reading = begin(format, file_with(bytes, size));
    code_reader_finish(reading.reader, &reading.error);
    return reading;
}

static char *list_live(const struct code_table *table) {
    GString *text = g_string_new(NULL);
    for (const struct code_symbol *symbol = code_table_next(table, 0); symbol;
         symbol = code_table_next(table, symbol->span.address + symbol->span.size))
        g_string_append_printf(text, "[%" PRIx64 " %" PRIx64 " %s]", symbol->span.address,
                               symbol->span.size, symbol->symbol);
    return g_string_free(text, FALSE);
}

static void assert_live(const struct reading *reading, const char *expected) {
    g_autofree char *live = list_live(reading->table);
    assert_string_equal(live, expected);
}

static void maps_in_any_layout_give_the_same_names(G_GNUC_UNUSED void **state) {
    static const char *const maps[] = {
        "a0 10 int f(a, b)\nb0 8 g\xc0\x80\n",
        "b0 8 g\xc0\x80\na0 10 int f(a, b)",
        "0x00000000000000A0 0x0010 int f(a, b)\n0xb0 8 g\xc0\x80\n",
        "\357\273\277a0 10 int f(a, b)\r\n\r\nb0 8 g\xc0\x80\r\n",
        "\n  a0\t10   int f(a, b) \n \nb0 8 g\xc0\x80\n\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(maps); i++) {
        g_auto(Reading) map = read_all(CODE_FORMAT_PERF_MAP, maps[i], strlen(maps[i]));
        assert_live(&map, "[a0 10 int f(a, b)][b0 8 g\xc0\x80]");
        assert_int_equal(map.progress->skipped, 0);
    }
}

static void bad_lines_are_skipped_but_v8_names_go_on(G_GNUC_UNUSED void **state) {
    const char text[] = "a0 10 JS:~two\nlines a.js:1:2\nb0 8 plain\nstray\n-1 8 signed\n"
                        "10000000000000000 8 wide\nc0 8\nd0 8 last\n";
    g_auto(Reading) map = read_all(CODE_FORMAT_PERF_MAP, text, strlen(text));
    assert_live(&map, "[a0 10 JS:~two\nlines a.js:1:2][b0 8 plain][d0 8 last]");
    assert_int_equal(map.progress->skipped, 4);
    assert_int_equal(map.progress->first_skip, 4);
}

static void a_line_past_the_limit_ends_the_map(G_GNUC_UNUSED void **state) {
    g_autofree char *name = g_strnfill(PERF_MAP_LINE_MAX, 'x');
    g_autofree char *text = g_strconcat("a0 10 first\nb0 10 ", name, "\n", NULL);
    g_auto(Reading) map = read_all(CODE_FORMAT_PERF_MAP, text, strlen(text));
    assert_true(g_error_matches(map.error, ERROR_DOMAIN, ERROR_LIMIT));
    assert_string_equal(map.error->message, "line 2 is longer than 1 MiB");
    assert_live(&map, "[a0 10 first]");
}

/* Each file holds the same two symbols. A reader must never show a part of either. */
static void follow_byte_by_byte(enum code_format format, const uint8_t *bytes, size_t size) {
    size_t start = format == CODE_FORMAT_JOURNAL ? sizeof(struct perfmap_journal_header) : 0;
    g_auto(Reading) reading = begin(format, file_with(bytes, start));
    const char *both = "[a0 10 first][b0 10 second]";
    for (size_t at = start; at < size; at++) {
        assert_int_equal(write(reading.fd, bytes + at, 1), 1);
        assert_int_equal(code_reader_read(reading.reader, UINT64_MAX, NULL), READ_CAUGHT_UP);
        g_autofree char *live = list_live(reading.table);
        assert_true(g_str_has_prefix(both, live));
        assert_int_equal(reading.progress->cut_short, reading.progress->offset <= at);
    }
    assert_live(&reading, both);
    assert_int_equal(ftruncate(reading.fd, 1), 0);
    code_reader_read(reading.reader, UINT64_MAX, &reading.error);
    if (format == CODE_FORMAT_JOURNAL)
        assert_non_null(strstr(reading.error->message, "shrank"));
    else
        assert_live(&reading, "");
}

static void a_torn_write_waits_for_its_rest(G_GNUC_UNUSED void **state) {
    const char map[] = "a0 10 first\nb0 10 second\n";
    follow_byte_by_byte(CODE_FORMAT_PERF_MAP, (const uint8_t *)map, strlen(map));
    g_autoptr(GByteArray) dump = dump_new();
    dump_load(dump, 1, 0xa0, 16, "first");
    dump_load(dump, 2, 0xb0, 16, "second");
    follow_byte_by_byte(CODE_FORMAT_JITDUMP, dump->data, dump->len);
    g_autoptr(GByteArray) journal = journal_new((struct perfmap_journal_header){.id = 1});
    journal_load(journal, EVENT(1, 1, 0xa0), 16, "first");
    journal_load(journal, EVENT(2, 2, 0xb0), 16, "second");
    follow_byte_by_byte(CODE_FORMAT_JOURNAL, journal->data, journal->len);
}

static void a_journal_is_read_up_to_the_size_in_its_header(G_GNUC_UNUSED void **state) {
    g_autoptr(GByteArray) journal = journal_new((struct perfmap_journal_header){.id = 1});
    journal_load(journal, EVENT(1, 1, 0xa0), 16, "first");
    ((struct perfmap_journal_header *)journal->data)->size = journal->len;
    journal_load(journal, EVENT(2, 2, 0xb0), 16, "second");
    g_auto(Reading) reading = read_all(CODE_FORMAT_JOURNAL, journal->data, journal->len);
    assert_live(&reading, "[a0 10 first]");
    assert_false(reading.progress->cut_short);
    uint64_t more = journal->len + 64;
    off_t place = offsetof(struct perfmap_journal_header, size);
    assert_int_equal(pwrite(reading.fd, &more, sizeof more, place), sizeof more);
    assert_true(code_reader_finish(reading.reader, NULL));
    assert_live(&reading, "[a0 10 first][b0 10 second]");
    assert_true(reading.progress->cut_short);
}

static void voiding_a_line_is_not_rewriting_the_map(G_GNUC_UNUSED void **state) {
    const char text[] = "a0 10 first\nb0 10 second\n";
    g_auto(Reading) map = read_all(CODE_FORMAT_PERF_MAP, text, strlen(text));
    assert_int_equal(pwrite(map.fd, "00 01", 5, 0), 5);
    assert_true(code_reader_finish(map.reader, NULL));
    assert_int_equal(code_table_usage(map.table).retired, 0);
}

static void a_dump_keeps_what_precedes_damage(G_GNUC_UNUSED void **state) {
    g_autoptr(GByteArray) bytes = dump_new();
    dump_load(bytes, 10, 0xa0, 16, "moves");
    dump_move(bytes, 20, 0xa0, 0xc0, 16);
    append_damage(bytes);
    dump_load(bytes, 30, 0xe0, 16, "lost");
    g_auto(Reading) dump = read_all(CODE_FORMAT_JITDUMP, bytes->data, bytes->len);
    assert_string_equal(dump.error->message, "the record at offset 182 gives its size as 4 bytes");
    assert_live(&dump, "[c0 10 moves]");
    assert_string_equal(code_table_find(dump.table, 0xa0, 19)->symbol, "moves");
    assert_null(code_table_find(dump.table, 0xa0, 20));
}

static void a_later_journal_version_is_refused(G_GNUC_UNUSED void **state) {
    g_autoptr(GByteArray) bytes = journal_new((struct perfmap_journal_header){.id = 1});
    bytes->data[offsetof(struct perfmap_journal_header, version)] = 99;
    g_auto(Reading) journal = read_all(CODE_FORMAT_JOURNAL, bytes->data, bytes->len);
    assert_true(g_error_matches(journal.error, ERROR_DOMAIN, ERROR_UNSUPPORTED));
}

static void a_journal_may_grow_within_its_version(G_GNUC_UNUSED void **state) {
    g_autoptr(GByteArray) bytes = journal_new((struct perfmap_journal_header){.id = 1});
    bytes->data[offsetof(struct perfmap_journal_header, header_size)] += 8;
    g_byte_array_append(bytes, (const uint8_t *)"newfield", 8);
    const struct perfmap_journal_record unknown = {sizeof unknown, .type = 77};
    g_byte_array_append(bytes, (const uint8_t *)&unknown, sizeof unknown);
    journal_load(bytes, EVENT(1, 1, 0xa0), 16, "first");
    g_auto(Reading) journal = read_all(CODE_FORMAT_JOURNAL, bytes->data, bytes->len);
    assert_live(&journal, "[a0 10 first]");
    assert_int_equal(journal.progress->skipped, 0);
}

static void a_journal_cannot_point_at_other_files(G_GNUC_UNUSED void **state) {
    g_autoptr(GByteArray) bytes = journal_new((struct perfmap_journal_header){.id = 1});
    journal_image(bytes, 1, "stubscope-/../other.elf");
    journal_image(bytes, 2, "libc.so.6");
    g_auto(Reading) journal = read_all(CODE_FORMAT_JOURNAL, bytes->data, bytes->len);
    assert_null(journal.reader->journal.images);
    assert_int_equal(journal.progress->skipped, 2);
}

static void events_known_from_elsewhere_are_passed_over(G_GNUC_UNUSED void **state) {
    g_autoptr(GByteArray) bytes = journal_new((struct perfmap_journal_header){.id = 1});
    journal_load(bytes, EVENT(1, 10, 0xa0), 16, "known");
    journal_load(bytes, EVENT(2, 20, 0xb0), 16, "news");
    g_autoptr(CodeTable) table = code_table_new(1 << 20);
    g_autoptr(CodeReader) reader =
        code_reader_new(CODE_FORMAT_JOURNAL, file_with(bytes->data, bytes->len), table);
    journal_skip_through(reader, 1, 10);
    assert_true(code_reader_finish(reader, NULL));
    assert_string_equal(code_table_next(table, 0)->symbol, "news");
    assert_int_equal(reader->progress.sequence, 2);
}

static void continue_with(struct reading *journal, const GByteArray *successor) {
    assert_int_equal(journal->reader->journal.end, JOURNAL_REPLACED);
    assert_true(code_reader_open(journal->reader, file_with(successor->data, successor->len)));
    assert_int_equal(code_reader_read(journal->reader, UINT64_MAX, NULL), READ_CAUGHT_UP);
}

static void a_successor_goes_on_or_starts_afresh(G_GNUC_UNUSED void **state) {
    g_autoptr(GByteArray) first = journal_new((struct perfmap_journal_header){.id = 1});
    journal_load(first, EVENT(1, 10, 0xa0), 16, "kept");
    journal_finish(first, 15, PERFMAP_JOURNAL_END_REPLACED);
    g_auto(Reading) journal = read_all(CODE_FORMAT_JOURNAL, first->data, first->len);

    g_autoptr(GByteArray) next =
        journal_new((struct perfmap_journal_header){.id = 1, .snapshot_sequence = 1});
    journal_load(next, EVENT(1, 10, 0xa0), 16, "kept");
    journal_load(next, EVENT(2, 20, 0xb0), 16, "added");
    journal_finish(next, 25, PERFMAP_JOURNAL_END_REPLACED);
    continue_with(&journal, next);
    assert_live(&journal, "[a0 10 kept][b0 10 added]");
    assert_int_equal(code_table_usage(journal.table).retired, 0);

    g_autoptr(GByteArray) after_gap =
        journal_new((struct perfmap_journal_header){.id = 1, .snapshot_sequence = 9});
    journal_load(after_gap, EVENT(1, 10, 0xa0), 16, "kept");
    continue_with(&journal, after_gap);
    assert_live(&journal, "[a0 10 kept]");
    assert_int_equal(journal.progress->sequence, 9);
    assert_string_equal(code_table_find(journal.table, 0xb0, 25)->symbol, "added");
    assert_null(code_table_find(journal.table, 0xb0, 26));
}

static void a_child_gets_only_what_was_surely_there_at_the_fork(G_GNUC_UNUSED void **state) {
    g_autoptr(GByteArray) bytes = journal_new((struct perfmap_journal_header){.id = 1});
    journal_load(bytes, EVENT(1, 10, 0xa0), 16, "inherited");
    journal_load(bytes, EVENT(2, 10, 0xb0), 16, "contested");
    journal_retire(bytes, EVENT(3, 25, 0xb0));
    journal_load(bytes, EVENT(4, 25, 0xb0), 16, "rival");
    journal_retire(bytes, EVENT(5, 40, 0xa0));
    journal_load(bytes, EVENT(6, 40, 0xc0), 16, "later");
    g_auto(Reading) journal = begin(CODE_FORMAT_JOURNAL, file_with(bytes->data, bytes->len));
    journal.reader->fork = (struct time_range){20, 30};
    assert_true(code_reader_finish(journal.reader, NULL));
    struct code_candidates sure = code_table_live_during(journal.table, 0xa0, journal.reader->fork);
    assert_string_equal(sure.first->symbol, "inherited");
    assert_null(sure.rival);
    assert_non_null(code_table_live_during(journal.table, 0xb0, journal.reader->fork).rival);
    assert_null(code_table_live_during(journal.table, 0xc0, ALL_TIME).first);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(maps_in_any_layout_give_the_same_names),
        cmocka_unit_test(bad_lines_are_skipped_but_v8_names_go_on),
        cmocka_unit_test(a_line_past_the_limit_ends_the_map),
        cmocka_unit_test(a_torn_write_waits_for_its_rest),
        cmocka_unit_test(a_journal_is_read_up_to_the_size_in_its_header),
        cmocka_unit_test(voiding_a_line_is_not_rewriting_the_map),
        cmocka_unit_test(a_dump_keeps_what_precedes_damage),
        cmocka_unit_test(a_later_journal_version_is_refused),
        cmocka_unit_test(a_journal_may_grow_within_its_version),
        cmocka_unit_test(a_journal_cannot_point_at_other_files),
        cmocka_unit_test(events_known_from_elsewhere_are_passed_over),
        cmocka_unit_test(a_successor_goes_on_or_starts_afresh),
        cmocka_unit_test(a_child_gets_only_what_was_surely_there_at_the_fork),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
