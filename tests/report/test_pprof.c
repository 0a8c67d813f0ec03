#include <string.h>
#include <zlib.h>

#include "profile/formats/pprof/pprof.h"
#include "profile/formats/pprof/wire.h"
#include "profile/report/writers.h"
#include "profile/view/names.h"
#include "profile/view/select.h"
#include "tests/support/text_profile.h"

#define SECOND UINT64_C(1000000000)
#define START (500 * SECOND)

/* A recording with a value in every field. It begins `unix_seconds` after 1970. */
static struct profile *example(uint64_t unix_seconds) {
    struct profile *profile = profile_new();
    profile->info = (struct profile_info){
        .title = g_strdup("java App"),
        .event = g_strdup("cpu-clock"),
        .unit = WEIGHT_NANOSECONDS,
        .lost_samples = 3,
        .start_unix_ns = unix_seconds * SECOND,
        .start_time = START,
        .duration_ns = 10 * SECOND,
        .has_times = true,
        .wall = true,
        .stacks_unwound = true,
        .sampled_live = true,
    };
    profile_note(profile, "a note");
    g_hash_table_insert(profile->process_names, GINT_TO_POINTER(7),
                        (gpointer)profile_add_string(profile, "java"));
    const char *file = profile_add_string(profile, "App.java");
    struct frame frames[] = {
        {profile_add_function(profile, "App.get", FRAME_INLINED), 12, file},
        {profile_add_function(profile, "App.run [tier 4]", FRAME_COMPILED), 30, file},
    };
    struct code_version versions[] = {
        {.function = profile_add_function(profile, "App.cold [tier 3]", FRAME_COMPILED),
         .pid = 7,
         .tier = TIER_BASELINE,
         .address = 0x1000,
         .size = 9,
         .until = START + SECOND},
        {.function = frames[1].function,
         .pid = 7,
         .tier = TIER_OPTIMIZING,
         .is_osr = true,
         .address = 0x2000,
         .size = 2,
         .since = START + SECOND,
         .until = TIME_NEVER,
         .code = g_bytes_new("\x90\xc3", 2)},
    };
    g_array_append_vals(profile->versions, versions, 2);
    struct location hot = {.address = 0x2001,
                           .module = profile_add_string(profile, "journal"),
                           .tier = TIER_OPTIMIZING,
                           .version = 2,
                           .frame_count = 2,
                           .frames = frames};
    struct frame unnamed = {.function = profile_add_function(profile, "[a.so]", FRAME_UNNAMED)};
    struct location bare = {.cause = CAUSE_NO_SYMBOL, .frame_count = 1, .frames = &unnamed};

    stack_id thread =
        profile_push(profile, EMPTY_STACK, profile_add_named(profile, "pool-1", FRAME_THREAD));
    stack_id whole = profile_push(profile, thread, profile_add_location(profile, &hot));
    stack_id cut = profile_push(
        profile, thread, profile_add_named(profile, INCOMPLETE_FRAME_NAME, FRAME_INCOMPLETE));
    cut = profile_push(profile, cut, profile_add_location(profile, &bare));
    const struct profile_sample samples[] = {
        {START + 3 * SECOND, 1000, whole, .pid = 7, .tid = 8},
        {START + 2 * SECOND, 1001, whole, .pid = 7, .tid = 8},
        {START + 2 * SECOND, 0.125, whole, .pid = 7, .tid = 9},
        {START + 4 * SECOND, 5 * SECOND, whole, .pid = 7, .tid = 8, .is_waiting = true},
        {START + SECOND, 1000, whole, .pid = 7, .tid = 8, .unnamed_function = CAUSE_NO_FUNCTION},
        {START, 1000, cut, .pid = 7, .tid = 8, .is_incomplete = true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++)
        profile_add_sample(profile, samples[i]);
    return profile;
}

static void spell_version(GString *text, const struct profile *profile, version_id id) {
    const struct code_version *v = &g_array_index(profile->versions, struct code_version, id - 1);
    uint64_t start = profile->info.start_time;
    g_string_append_printf(
        text, " <%s %d %d %d %lx %lu %lu %lu %x>", profile_function(profile, v->function)->symbol,
        v->pid, v->tier, v->is_osr, v->address, v->size, v->since ? v->since - start : 0,
        v->until == TIME_NEVER ? 0 : v->until - start, v->code ? g_bytes_hash(v->code) : 0);
}

static char *spell_sample(const struct profile *profile, const struct profile_sample *sample) {
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%lu %a %d %d %d %d %d", sample->time - profile->info.start_time,
                    sample->weight, sample->pid, sample->tid, sample->unnamed_function,
                    sample->is_incomplete, sample->is_waiting);
    for (stack_id id = sample->stack; id; id = stack_table_at(&profile->stacks, id)->caller) {
        const struct location *at = profile_top(profile, id);
        g_string_append_printf(text, " | %lx %s %d %d", at->address, at->module ?: "", at->tier,
                               at->cause);
        if (at->version)
            spell_version(text, profile, at->version);
        for (const struct frame *frame = at->frames; frame < at->frames + at->frame_count; frame++)
            g_string_append_printf(
                text, " %s/%d %s:%u", profile_function(profile, frame->function)->symbol,
                profile_function(profile, frame->function)->kind, frame->file ?: "", frame->line);
    }
    return g_string_free(text, FALSE);
}

/* All that it holds, whatever the ids and the order of the samples. */
static char *spell(const struct profile *profile) {
    const struct profile_info *info = &profile->info;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s %s %d %lu %lu %lu %d%d%d%d %s %s %a %a", info->title, info->event,
                    info->unit, info->lost_samples, info->start_unix_ns, info->duration_ns,
                    info->has_times, info->wall, info->stacks_unwound, info->sampled_live,
                    (char *)profile->notes->pdata[0],
                    (char *)g_hash_table_lookup(profile->process_names, GINT_TO_POINTER(7)),
                    profile->totals.unnamed, profile->totals.incomplete);
    for (version_id id = 1; id <= profile->versions->len; id++)
        spell_version(text, profile, id);
    GList *lines = NULL;
    for (guint i = 0; i < profile->samples->len; i++)
        lines = g_list_insert_sorted(lines, spell_sample(profile, profile_sample(profile, i)),
                                     (GCompareFunc)strcmp);
    for (GList *line = lines; line; line = line->next)
        g_string_append_printf(text, "\n%s", (char *)line->data);
    g_list_free_full(lines, g_free);
    return g_string_free(text, FALSE);
}

static GString *unpacked_pprof(const struct profile *profile, const struct profile *base) {
    g_autofree char *packed = NULL;
    size_t size;
    FILE *out = open_memstream(&packed, &size);
    write_pprof(out, profile, base);
    fclose(out);
    GString *bytes = g_string_set_size(g_string_new(NULL), 1 << 16);
    z_stream gzip = {.next_in = (Bytef *)packed,
                     .avail_in = (uInt)size,
                     .next_out = (Bytef *)bytes->str,
                     .avail_out = (uInt)bytes->len};
    assert_int_equal(inflateInit2(&gzip, 15 + 16), Z_OK);
    assert_int_equal(inflate(&gzip, Z_FINISH), Z_STREAM_END);
    g_string_truncate(bytes, gzip.total_out);
    inflateEnd(&gzip);
    return bytes;
}

static bool read_into(struct profile *profile, const GString *bytes, const char *event,
                      GError **error) {
    FILE *stream = fmemopen(bytes->str, bytes->len, "r");
    bool is_read = pprof_read(stream, "input", event, profile, error);
    fclose(stream);
    return is_read;
}

static void everything_comes_back_whatever_the_names_and_the_base(G_GNUC_UNUSED void **state) {
    for (int is_renamed = 0; is_renamed <= 1; is_renamed++) {
        g_autoptr(Profile) profile = example(1000), base = example(10), back = profile_new();
        g_autofree char *expected = spell(profile);
        name_functions(profile, base, (struct naming){.lines = is_renamed});
        if (is_renamed)
            group_pools(profile);
        g_autoptr(GString) bytes = unpacked_pprof(profile, is_renamed ? base : NULL);
        assert_true(is_pprof(bytes->str, 100));
        assert_true(read_into(back, bytes, "cpu-clock", NULL));
        g_autofree char *got = spell(back);
        assert_string_equal(got, expected);
    }
}

static void files_add_up_by_their_dates(G_GNUC_UNUSED void **state) {
    g_autoptr(Profile) late = example(1060), early = example(1000), all = profile_new();
    g_autoptr(GString) late_bytes = unpacked_pprof(late, NULL);
    g_autoptr(GString) early_bytes = unpacked_pprof(early, NULL);
    assert_true(read_into(all, late_bytes, NULL, NULL) && read_into(all, early_bytes, NULL, NULL));
    assert_int_equal(all->info.start_unix_ns, 1000 * SECOND);
    assert_int_equal(all->info.duration_ns, 70 * SECOND);
    assert_int_equal(all->info.lost_samples, 6);
    assert_int_equal(all->samples->len, 12);
    assert_true(select_samples(
        all, &(struct selection){.period.from = {MOMENT_ELAPSED, 60 * SECOND}}, "all", NULL));
    assert_true(all->totals.weight == late->totals.weight);

    late->info.unit = WEIGHT_EVENTS;
    g_autoptr(GString) other_unit = unpacked_pprof(late, NULL);
    assert_false(read_into(all, other_unit, NULL, NULL));
}

static void code_that_lives_on_is_one_version(G_GNUC_UNUSED void **state) {
    g_autoptr(Profile) first = example(1000), second = example(1010), all = profile_new();
    profile_version(second, 2)->since = 0;
    profile_version(second, 2)->until = START + SECOND;
    g_autoptr(GString) first_bytes = unpacked_pprof(first, NULL);
    g_autoptr(GString) second_bytes = unpacked_pprof(second, NULL);
    assert_true(read_into(all, first_bytes, NULL, NULL) &&
                read_into(all, second_bytes, NULL, NULL));
    assert_int_equal(all->versions->len, 3);
    assert_int_equal(all->locations->len, first->locations->len);
    assert_int_equal(profile_version(all, 2)->since, 1001 * SECOND);
    assert_int_equal(profile_version(all, 2)->until, 1011 * SECOND);
}

static void a_range_takes_its_part_of_a_wait(G_GNUC_UNUSED void **state) {
    g_autoptr(Profile) profile = example(1000);
    struct period period = {.from = {MOMENT_ELAPSED, 5 * SECOND},
                            .to = {MOMENT_ELAPSED, 15 * SECOND / 2}};
    assert_true(select_samples(profile, &(struct selection){.period = period}, "it", NULL));
    assert_int_equal(profile->samples->len, 1);
    assert_int_equal(profile_sample(profile, 0)->time, START + 5 * SECOND);
    assert_true(profile->totals.weight == 2.5e9);
    assert_int_equal(profile->info.start_unix_ns, 1005 * SECOND);
    assert_int_equal(profile->info.duration_ns, 2500000000);
    assert_int_equal(profile->stacks.stacks->len, 3);
}

static void a_cut_file_gives_only_samples_that_it_had(G_GNUC_UNUSED void **state) {
    g_autoptr(Profile) profile = example(1000);
    g_autofree char *whole = spell(profile);
    g_autoptr(GString) bytes = unpacked_pprof(profile, NULL);
    unsigned with_samples = 0;
    while (g_string_truncate(bytes, bytes->len - 1)->len > 0) {
        g_autoptr(Profile) back = profile_new();
        bool is_read = read_into(back, bytes, NULL, NULL);
        with_samples += is_read && back->samples->len > 0;
        for (guint i = 0; is_read && i < back->samples->len; i++) {
            g_autofree char *sample = spell_sample(back, profile_sample(back, i));
            assert_non_null(strstr(whole, sample));
        }
    }
    assert_true(with_samples > 100);
}

/* A message of numbers alone: pairs of field and value, up to a field of 0. */
static void put(GString *out, enum pprof_field field, const uint64_t *pairs) {
    g_autoptr(GString) message = g_string_new(NULL);
    for (; pairs[0]; pairs += 2)
        wire_put_number(message, (enum pprof_field)pairs[0], pairs[1]);
    wire_put_message(out, field, message);
}
#define PUT(out, field, ...) put(out, field, (const uint64_t[]){__VA_ARGS__, 0})

/* Tables last, ids in no order, numbers not packed, and a location without a function. */
static GString *foreign(uint64_t count, uint64_t leaf) {
    static const char *const strings[] = {"",     "samples",  "count",    "delay", "microseconds",
                                          "work", "_Z4workv", "/lib/a.so"};
    GString *out = g_string_new(NULL);
    g_autoptr(GString) location = g_string_new(NULL);
    PUT(out, PROFILE_SAMPLE_TYPE, VALUE_TYPE_TYPE, 1, VALUE_TYPE_UNIT, 2);
    PUT(out, PROFILE_SAMPLE_TYPE, VALUE_TYPE_TYPE, 3, VALUE_TYPE_UNIT, 4);
    PUT(out, PROFILE_SAMPLE, SAMPLE_LOCATION_ID, leaf, SAMPLE_LOCATION_ID, 90, SAMPLE_VALUE, count,
        SAMPLE_VALUE, 10);
    wire_put_number(location, ENTRY_ID, 90);
    PUT(location, LOCATION_LINE, LINE_FUNCTION_ID, 77, LINE_LINE, 5);
    wire_put_message(out, PROFILE_LOCATION, location);
    PUT(out, PROFILE_LOCATION, ENTRY_ID, 2, LOCATION_MAPPING_ID, 6, LOCATION_ADDRESS, 0x1234);
    PUT(out, PROFILE_MAPPING, ENTRY_ID, 6, MAPPING_FILENAME, 7);
    PUT(out, PROFILE_FUNCTION, ENTRY_ID, 77, FUNCTION_NAME, 5, FUNCTION_SYSTEM_NAME, 6);
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        wire_put_bytes(out, PROFILE_STRING_TABLE, strings[i], strlen(strings[i]));
    return out;
}

static void assert_folded(const char *event, const char *expected, double samples) {
    g_autoptr(GString) bytes = foreign(3, 2);
    g_autoptr(Profile) profile = profile_new();
    assert_true(is_pprof(bytes->str, bytes->len) && read_into(profile, bytes, event, NULL));
    assert_written(profile, NULL, expected);
    assert_true(profile->totals.samples == samples);
}

static void another_tools_file_keeps_its_counts_and_its_weights(G_GNUC_UNUSED void **state) {
    assert_folded(NULL, "work;[a.so] 10000\n", 3);
    assert_folded("samples", "work;[a.so] 3\n", 3);
}

static void assert_refused(uint64_t count, uint64_t leaf, const char *event, const char *cause) {
    g_autoptr(GString) bytes = foreign(count, leaf);
    g_autoptr(Profile) profile = profile_new();
    g_autoptr(GError) error = NULL;
    assert_false(read_into(profile, bytes, event, &error));
    assert_non_null(strstr(error->message, cause));
}

static void a_bad_file_is_refused_with_the_cause(G_GNUC_UNUSED void **state) {
    assert_refused(3, 55, NULL, "damaged");
    assert_refused(UINT64_C(1) << 40, 2, NULL, "--event samples");
    assert_refused(3, 2, "cpu", "it has: delay");
}

static void text_is_no_pprof(G_GNUC_UNUSED void **state) {
    static const char *const texts[] = {"\n\nab 1\n", "php;hp 12\n", "Hi 1\n", "2\x01x 1\n", "\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        assert_false(is_pprof(texts[i], strlen(texts[i])));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(everything_comes_back_whatever_the_names_and_the_base),
        cmocka_unit_test(files_add_up_by_their_dates),
        cmocka_unit_test(code_that_lives_on_is_one_version),
        cmocka_unit_test(a_range_takes_its_part_of_a_wait),
        cmocka_unit_test(a_cut_file_gives_only_samples_that_it_had),
        cmocka_unit_test(another_tools_file_keeps_its_counts_and_its_weights),
        cmocka_unit_test(a_bad_file_is_refused_with_the_cause),
        cmocka_unit_test(text_is_no_pprof),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
