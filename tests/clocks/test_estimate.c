/* Another producer's jitdump, and a journal without offsets, of a process that has exited. */
#include <string.h>
#include <unistd.h>

#include "profile/formats/jitdump_records.h"
#include "tests/published/builders.h"
#include "tests/symbolizer/naming.h"

#define NO_SUCH_PID 5000000
#define MS INT64_C(1000000)
#define MAPPED (1000000 * MS)
#define REUSED (MAPPED + 1000 * MS)
#define AT(time) locate(naming, NO_SUCH_PID, time, 0x1000)

/* The file is mapped at MAPPED, and last written at REUSED. */
static struct naming *recorded(const char *folder, const char *name, const GByteArray *bytes) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    int64_t lead = g_get_real_time() * 1000 - REUSED;
    assert_true(g_file_set_contents_full(path, (const char *)bytes->data, bytes->len,
                                         G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    struct naming *naming = naming_new((struct recording_info){.clock.realtime_lead = lead});
    apply_map(naming, NO_SUCH_PID, 1, 0x1000, "//anon");
    apply_map(naming, NO_SUCH_PID, MAPPED, 0x9000, path);
    return naming;
}

static struct naming *with_dump(const char *folder, int64_t header_time, int64_t offset) {
    g_autoptr(GByteArray) dump = dump_new();
    memcpy(dump->data + offsetof(struct jitdump_header, time), &header_time, sizeof header_time);
    dump_load(dump, MAPPED + MS + offset, 0x1000, 16, "A");
    dump_load(dump, REUSED + offset, 0x1000, 16, "B");
    return recorded(folder, "jit-" G_STRINGIFY(NO_SUCH_PID) ".dump", dump);
}

static void assert_exact(struct naming *taken) {
    g_autoptr(Naming) naming = taken;
    assert_named(AT(REUSED - 1), "A");
    assert_named(AT(REUSED), "B");
}

static void whole_seconds_are_found_exactly(void **state) {
    static const int64_t offsets[] = {0, -1000 * MS, 1000 * MS, -100000 * MS, 3600000 * MS};
    for (const int64_t *offset = offsets; offset < offsets + G_N_ELEMENTS(offsets); offset++) {
        assert_exact(with_dump(*state, MAPPED - MS + *offset, *offset));
        assert_exact(with_dump(*state, g_get_real_time(), *offset));

        g_autoptr(GByteArray) journal =
            journal_new((struct perfmap_journal_header){.id = 1, .snapshot_ns = MAPPED + *offset});
        journal_load(journal, (struct journal_event){1, MAPPED + *offset, 0x1000}, 16, "A");
        journal_load(journal, (struct journal_event){2, REUSED + *offset, 0x1000}, 16, "B");
        assert_exact(recorded(*state, "stubscope-5000000-0000000000000001.journal", journal));
    }
}

static void a_fraction_leaves_the_moments_around_a_reuse_ambiguous(void **state) {
    const int64_t offset = -12345 * MS;
    g_autoptr(Naming) naming = with_dump(*state, MAPPED + 20 * MS + offset, offset);
    assert_named(AT(REUSED - 200 * MS), "A");
    assert_int_equal(AT(REUSED - MS)->cause, CAUSE_CLOCK_OFFSET);
    assert_int_equal(AT(REUSED + MS)->cause, CAUSE_CLOCK_OFFSET);
    assert_named(AT(REUSED + 200 * MS), "B");
}

static void without_a_header_stamp_only_unshifted_times_count(void **state) {
    assert_exact(with_dump(*state, 0, 0));
    for (int64_t offset = -5000 * MS; offset <= 5000 * MS; offset += 10000 * MS) {
        g_autoptr(Naming) naming = with_dump(*state, 0, offset);
        assert_int_equal(kind_of(naming, AT(REUSED - 500 * MS)->frames), FRAME_AMBIGUOUS);
        assert_int_equal(AT(REUSED + 500 * MS)->cause, CAUSE_CLOCK_OFFSET);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_folder, remove_folder)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(whole_seconds_are_found_exactly),
        TEST(a_fraction_leaves_the_moments_around_a_reuse_ambiguous),
        TEST(without_a_header_stamp_only_unshifted_times_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
