/* Times of day, in a zone whose clocks skipped 02:30 on 2026-03-29 and repeated it on 2026-10-25.
 */
#include <time.h>

#include "base/clock.h"
#include "profile/view/period.h"
#include "tests/support/unit.h"

#define DAY_NS (86400 * NS_PER_SECOND)

static uint64_t utc(const char *text) {
    g_autoptr(GTimeZone) zone = g_time_zone_new_utc();
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, zone);
    return (uint64_t)g_date_time_to_unix(time) * NS_PER_SECOND;
}

/* Of three days of windows that end at `end`. `expected` may be an error's message. */
static void assert_range(const char *end, uint64_t age, const char *text, const char *expected) {
    struct period period = {0};
    struct interval span = {utc(end) - 3 * DAY_NS, utc(end)}, range;
    g_autoptr(GError) error = NULL;
    assert_true(parse_period(text, &period));
    g_autofree char *got = resolve_period(period, span, span.to + age, &range, &error)
                               ? interval_text(range)
                               : g_strdup(error->message);
    assert_string_equal(got, expected);
}

static void a_time_of_day_is_the_latest_such(G_GNUC_UNUSED void **state) {
    const char *end = "2027-01-01 13:00:00";
    assert_range(end, 0, "9:05-09:10:30", "2027-01-01 09:05:00 to 09:10:30 CET");
    assert_range(end, 0, "14:05-14:10", "2026-12-31 14:05:00 to 14:10:00 CET");
    assert_range(end, 0, "23:55-00:05", "2026-12-31 23:55:00 to 2027-01-01 00:05:00 CET");
    assert_range(end, 0, "23:55-24:00", "2026-12-31 23:55:00 to 2027-01-01 00:00:00 CET");
    assert_range(end, 30 * DAY_NS, "09:05-09:10", "2027-01-01 09:05:00 to 09:10:00 CET");
    assert_range(end, 30 * DAY_NS, "14:00-14:10", "2026-12-31 14:00:00 to 14:10:00 CET");
}

static void a_minute_that_is_not_yet_written_is_not_yesterdays(G_GNUC_UNUSED void **state) {
    assert_range("2027-01-01 13:00:00", 400 * NS_PER_SECOND, "14:05-14:10",
                 "2027-01-01 14:05:00 to 14:10:00 CET");
    assert_range("2027-01-01 10:00:00", DAY_NS / 4, "14:05-14:10",
                 "2027-01-01 14:05:00 to 14:10:00 CET");
}

static void a_base_is_of_the_day_that_it_is_compared_with(G_GNUC_UNUSED void **state) {
    struct interval span = {utc("2026-12-29 13:00:00"), utc("2027-01-01 13:00:00")}, range = {0};
    static const char *const cases[][3] = {
        {"2026-12-30T14:05", "13:00-14:00", "2026-12-30 12:00:00"},
        {"2026-12-30T00:05", "23:00-23:30", "2026-12-30 22:00:00"},
        {"14:05", "13:00-14:00", "2026-12-31 12:00:00"},
        {"00:05", "23:00-23:30", "2026-12-31 22:00:00"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct period base;
        assert_true(parse_moment(cases[i][0], &base.day) && parse_period(cases[i][1], &base) &&
                    resolve_period(base, span, span.to, &range, NULL));
        assert_int_equal(range.from, utc(cases[i][2]));
    }
}

static void an_end_alone_may_be_after_a_short_recording(G_GNUC_UNUSED void **state) {
    struct interval span = {utc("2027-01-01 12:00:00"), utc("2027-01-01 13:00:00")}, range = {0};
    struct period period = {0};
    assert_true(parse_moment("18:00", &period.to) &&
                resolve_period(period, span, span.to, &range, NULL));
    assert_int_equal(range.to, utc("2027-01-01 17:00:00"));
}

static void a_date_picks_the_day(G_GNUC_UNUSED void **state) {
    const char *end = "2027-01-01 13:00:00";
    assert_range(end, 0, "2026-12-30 09:00-09:30", "2026-12-30 09:00:00 to 09:30:00 CET");
    assert_range(end, 0, "2026-12-30T09:00:00-09:30:00", "2026-12-30 09:00:00 to 09:30:00 CET");
    assert_range(end, 0, "2026-12-30T09:00:00-05:00-2026-12-30T15:00:00Z",
                 "2026-12-30 15:00:00 to 16:00:00 CET");
    assert_range(end, 0, "2026-12-30 09:00-2026-12-29 09:00",
                 "a range must end later than it begins");
}

static void the_clocks_change(G_GNUC_UNUSED void **state) {
    const char *autumn = "2026-10-25 12:00:00", *spring = "2026-03-29 12:00:00";
    assert_range(autumn, 0, "02:30-02:40", "2026-10-25 02:30:00 to 02:40:00 CET");
    assert_range(autumn, 0, "01:50-02:10", "2026-10-25 01:50:00 to 02:10:00 CEST");
    assert_range(autumn, 0, "2026-10-25T02:50:00+02:00-02:10",
                 "2026-10-25 02:50:00 CEST to 02:10:00 CET");
    assert_range(spring, 0, "01:50-03:10", "2026-03-29 01:50:00 CET to 03:10:00 CEST");
    assert_range(spring, 0, "02:30-03:10",
                 "the clocks skipped 02:30 that day; give another time or a date");
}

static void what_is_no_time_is_refused(G_GNUC_UNUSED void **state) {
    static const char *const texts[] = {"",
                                        "25:00",
                                        "24:01",
                                        "24:00:01",
                                        "14:5",
                                        "14:60",
                                        "2:05pm",
                                        "14:05Z",
                                        "14:05\n",
                                        "\xff:05",
                                        "-1",
                                        "2027-02-30 14:05",
                                        "1969-01-01 14:05",
                                        "9999-01-01 14:05"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        assert_false(parse_moment(texts[i], &(struct moment){0}));
}

int main(void) {
    g_setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", TRUE);
    tzset();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_time_of_day_is_the_latest_such),
        cmocka_unit_test(a_minute_that_is_not_yet_written_is_not_yesterdays),
        cmocka_unit_test(a_base_is_of_the_day_that_it_is_compared_with),
        cmocka_unit_test(an_end_alone_may_be_after_a_short_recording),
        cmocka_unit_test(a_date_picks_the_day),
        cmocka_unit_test(the_clocks_change),
        cmocka_unit_test(what_is_no_time_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
