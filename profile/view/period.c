#include "profile/view/period.h"

#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

#define HOUR_NS (3600 * NS_PER_SECOND)
#define DAY_NS (24 * HOUR_NS)
#define LAST_YEAR 2200

static int number_at(const GMatchInfo *match, int group) {
    g_autofree char *digits = g_match_info_fetch(match, group);
    return digits ? (int)g_ascii_strtoll(digits, NULL, 10) : 0;
}

static bool has_group(const GMatchInfo *match, int group) {
    int start;
    return g_match_info_fetch_pos(match, group, &start, NULL) && start >= 0;
}

/* Returns what follows it, or NULL. A zone needs a date and seconds, or else the end of
 * 09:00-09:30 would be one. */
static const char *parse_time_of_day(const char *text, struct moment *moment) {
    enum {
        YEAR = 1,
        MONTH,
        DAY,
        HOUR,
        MINUTE,
        SECOND,
        ZONE
    };
    g_autoptr(GRegex) regex = g_regex_new(
        "^(?:(\\d{4})-(\\d\\d)-(\\d\\d)[T ])?([01]?\\d|2[0-3]|24(?=:00(?!:(?!00)))):([0-5]\\d)"
        "(?::([0-5]\\d(?:\\.\\d+)?)(?(1)(Z|[+-][01]\\d:?[0-5]\\d(?!:))?))?",
        G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, text, 0, &match))
        return NULL;
    g_autofree char *seconds = g_match_info_fetch(match, SECOND);
    *moment = (struct moment){
        MOMENT_TIME_OF_DAY,
        (uint64_t)(number_at(match, HOUR) * HOUR_NS + number_at(match, MINUTE) * HOUR_NS / 60) +
            (uint64_t)(g_ascii_strtod(seconds ?: "", NULL) * NS_PER_SECOND + 0.5)};
    if (has_group(match, YEAR)) {
        g_autofree char *offset = has_group(match, ZONE) ? g_match_info_fetch(match, ZONE) : NULL;
        g_autoptr(GTimeZone) zone = g_time_zone_new_identifier(offset ?: "Z");
        g_autoptr(GDateTime) midnight =
            zone ? g_date_time_new(zone, number_at(match, YEAR), number_at(match, MONTH),
                                   number_at(match, DAY), 0, 0, 0)
                 : NULL;
        if (!midnight || number_at(match, YEAR) <= 1970 || number_at(match, YEAR) > LAST_YEAR)
            return NULL;
        moment->kind = offset ? MOMENT_DATE : MOMENT_LOCAL_DATE;
        moment->ns += (uint64_t)g_date_time_to_unix(midnight) * NS_PER_SECOND;
    }
    int end;
    g_match_info_fetch_pos(match, 0, NULL, &end);
    return text + end;
}

bool parse_moment(const char *text, struct moment *moment) {
    double seconds;
    if (parse_seconds(text, &seconds)) {
        *moment =
            (struct moment){MOMENT_ELAPSED, (uint64_t)MIN(seconds * NS_PER_SECOND + 0.5, 0x1p62)};
        return true;
    }
    return g_strcmp0(parse_time_of_day(text, moment), "") == 0;
}

bool parse_period(const char *text, struct period *period) {
    const char *rest = parse_time_of_day(text, &period->from);
    return rest && *rest == '-' && g_strcmp0(parse_time_of_day(rest + 1, &period->to), "") == 0;
}

static struct tm local_time(uint64_t time) {
    struct tm local;
    localtime_r(&(time_t){(time_t)(time / NS_PER_SECOND)}, &local);
    return local;
}

int64_t zone_offset(uint64_t time) {
    return local_time(time).tm_gmtoff;
}

static uint64_t offset_ns(uint64_t time) {
    return (uint64_t)(zone_offset(time) * NS_PER_SECOND);
}

/* Where the clocks change, a local time comes twice or never. Then it is read with the offset from
 * before the change, and with that from after it. */
static bool find_local(struct moment moment, uint64_t near, bool is_later, uint64_t *found,
                       GError **error) {
    bool has_date = moment.kind == MOMENT_LOCAL_DATE;
    uint64_t today = (near + offset_ns(near)) / DAY_NS * DAY_NS, best = 0, least = TIME_NEVER;
    for (int day = -2; day <= 2; day++) {
        uint64_t local = moment.ns + (has_date ? 0 : today + (uint64_t)(day * DAY_NS));
        uint64_t times[] = {local - offset_ns(local - DAY_NS), local - offset_ns(local + DAY_NS)};
        for (size_t i = 0; i < G_N_ELEMENTS(times); i++) {
            /* On the wrong side, this is beyond 2^63. */
            uint64_t distance = is_later ? times[i] - near - 1 : near - times[i];
            bool is_valid = times[i] + offset_ns(times[i]) == local;
            bool other_is_valid = times[!i] + offset_ns(times[!i]) == local;
            if (distance <= least && (is_valid || !other_is_valid)) {
                least = distance;
                best = is_valid ? times[i] : 0;
            }
        }
    }
    *found = best;
    return best ||
           fail_with(error, ERROR_UNSUPPORTED,
                     "the clocks skipped %02d:%02d that day; give another time or a date",
                     (int)(moment.ns / HOUR_NS % 24), (int)(moment.ns % HOUR_NS * 60 / HOUR_NS));
}

static bool resolve(struct moment moment, struct interval span, uint64_t near, bool is_later,
                    uint64_t *time, GError **error) {
    if (moment.kind == MOMENT_TIME_OF_DAY || moment.kind == MOMENT_LOCAL_DATE)
        return find_local(moment, near, is_later, time, error);
    if (moment.kind != MOMENT_NONE)
        *time = moment.ns + (moment.kind == MOMENT_ELAPSED ? span.from : 0);
    return true;
}

static uint64_t end_of_day(uint64_t time) {
    struct tm local = local_time(time);
    struct tm next = {.tm_year = local.tm_year,
                      .tm_mon = local.tm_mon,
                      .tm_mday = local.tm_mday + 1,
                      .tm_isdst = -1};
    return (uint64_t)mktime(&next) * NS_PER_SECOND - 1;
}

bool resolve_period(struct period period, struct interval span, uint64_t now,
                    struct interval *resolved, GError **error) {
    /* Who asks for a minute that is not written, or not yet, does not mean yesterday's. */
    uint64_t latest = now - span.to < DAY_NS / 2 ? now : span.to - 1, day = 0;
    if (!resolve(period.day, span, latest, false, &day, error))
        return false;
    latest = day ? MIN(latest, end_of_day(day)) : latest;

    bool has_start = period.from.kind != MOMENT_NONE;
    *resolved = (struct interval){0, TIME_NEVER};
    if (!resolve(period.from, span, latest, false, &resolved->from, error) ||
        !resolve(period.to, span, has_start ? resolved->from : latest + 1, has_start, &resolved->to,
                 error))
        return false;
    if (!has_start && resolved->to <= span.from)
        return resolve(period.to, span, span.from, true, &resolved->to, error);
    return resolved->to > resolved->from ||
           fail_with(error, ERROR_UNSUPPORTED, "a range must end later than it begins");
}

char *interval_text(struct interval interval) {
    struct tm from = local_time(interval.from), to = local_time(interval.to);
    bool same_day = from.tm_year == to.tm_year && from.tm_yday == to.tm_yday;
    char first[64], last[64];
    strftime(first, sizeof first, from.tm_gmtoff == to.tm_gmtoff ? "%F %T" : "%F %T %Z", &from);
    strftime(last, sizeof last, same_day ? "%T %Z" : "%F %T %Z", &to);
    return g_strconcat(first, " to ", last, NULL);
}
