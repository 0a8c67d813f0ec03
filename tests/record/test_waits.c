#include "base/clock.h"
#include "profile/sampling/waits.h"
#include "tests/support/unit.h"

#define US UINT64_C(1000)
#define MS (1000 * US)
#define TID 7

/* A stack here is one address, which indexes these. */
enum place {
    NOWHERE,
    FIRST,
    SECOND,
    PLACES
};

struct fixture {
    struct waits *waits;
    uint64_t now;
    uint64_t waited[PLACES];
    unsigned count;
    struct sample last;
};

static void take(const struct sample *sample, gpointer context) {
    struct fixture *fixture = context;
    fixture->waited[sample->depth ? sample->addresses[0] : NOWHERE] += sample->period;
    fixture->count++;
    fixture->last = *sample;
}

static int set_up(void **state) {
    struct fixture *fixture = *state = g_new0(struct fixture, 1);
    fixture->waits = waits_new(take, fixture);
    waits_add_switch(fixture->waits, (struct context_switch){0, TID, TID, .state = THREAD_RUNNING});
    return 0;
}

static int tear_down(void **state) {
    waits_free(((struct fixture *)*state)->waits);
    g_free(*state);
    return 0;
}

static void change(struct fixture *fixture, uint64_t time, enum thread_state state) {
    waits_add_switch(fixture->waits, (struct context_switch){time, TID, TID, .state = state});
}

static void find(struct fixture *fixture, uint64_t time, uint64_t switch_count) {
    waits_add_found(fixture->waits,
                    (struct context_switch){time, TID, TID, .state = THREAD_BLOCKED}, switch_count);
}

static void add_stack(struct fixture *fixture, uint64_t time, uint64_t place,
                      enum wait_source source) {
    waits_add_stack(fixture->waits,
                    &(struct sample){time, .tid = TID, .addresses = &place, .depth = 1}, source);
}

/* Runs for a moment, and then waits. Its switch is sampled unless the place is NOWHERE. */
static void wait_at(struct fixture *fixture, enum place place, uint64_t length) {
    if (place != NOWHERE)
        add_stack(fixture, fixture->now + 1, place, TAKEN_AT_SWITCH);
    change(fixture, fixture->now += 2, THREAD_BLOCKED);
    change(fixture, fixture->now += length, THREAD_RUNNING);
}

static void finish(struct fixture *fixture) {
    waits_advance(fixture->waits, UINT64_MAX);
    waits_flush(fixture->waits, fixture->now);
}

static guint count_to_read(struct fixture *fixture, uint64_t now) {
    waits_advance(fixture->waits, now);
    g_autoptr(GArray) due = waits_to_read(fixture->waits, now);
    return due->len;
}

static void switches_count_by_their_time_not_their_place(void **state) {
    struct fixture *fixture = *state;
    waits_add_switch(fixture->waits,
                     (struct context_switch){9 * MS + US, TID, TID, THREAD_RUNNING, US});
    change(fixture, 2 * MS, THREAD_PREEMPTED);
    change(fixture, 2 * MS + 1, THREAD_PREEMPTED); /* from a second event on the thread */
    add_stack(fixture, 1 * MS, FIRST, TAKEN_AT_SWITCH);
    waits_advance(fixture->waits, 5 * MS);
    assert_int_equal(fixture->count, 0);
    finish(fixture);
    assert_int_equal(fixture->count, 1);
    assert_int_equal(fixture->waited[FIRST], 7 * MS - 1);
    assert_int_equal(fixture->last.time, 9 * MS);
    assert_int_equal(fixture->last.state, THREAD_PREEMPTED);
}

static void a_wait_that_goes_on_is_one_sample_in_each_window(void **state) {
    struct fixture *fixture = *state;
    change(fixture, 0, THREAD_BLOCKED);
    assert_int_equal(count_to_read(fixture, 10 * MS), 1);
    find(fixture, 11 * MS, 1);
    add_stack(fixture, 11 * MS, FIRST, READ_DURING_WAIT);
    assert_int_equal(count_to_read(fixture, 20 * MS), 0);
    waits_flush(fixture->waits, 60 * NS_PER_SECOND);
    waits_flush(fixture->waits, 120 * NS_PER_SECOND);
    assert_int_equal(fixture->count, 2);
    assert_int_equal(fixture->waited[FIRST], 120 * NS_PER_SECOND);
}

static void a_stack_stands_only_for_recent_waits_of_its_length(void **state) {
    struct fixture *fixture = *state;
    for (int i = 0; i < 100; i++)
        wait_at(fixture, NOWHERE, 5 * US);
    wait_at(fixture, SECOND, 10 * MS);
    wait_at(fixture, FIRST, 5 * US);
    wait_at(fixture, NOWHERE, 5 * US);
    fixture->now += 60 * NS_PER_SECOND;
    wait_at(fixture, SECOND, 5 * US);
    wait_at(fixture, NOWHERE, 1 * MS);
    waits_add_exit(fixture->waits, TID, fixture->now + 1);
    waits_advance(fixture->waits, UINT64_MAX);
    assert_int_equal(fixture->waited[FIRST], 505 * US);
    assert_int_equal(fixture->waited[SECOND], 10 * MS + 5 * US);
    assert_int_equal(fixture->waited[NOWHERE], 1 * MS + 5 * US);
}

static void a_wait_that_could_be_read_stands_for_itself(void **state) {
    struct fixture *fixture = *state;
    wait_at(fixture, NOWHERE, 2 * MS);
    add_stack(fixture, 3 * MS - 1, FIRST, TAKEN_AT_SWITCH);
    change(fixture, 3 * MS, THREAD_BLOCKED);
    assert_int_equal(count_to_read(fixture, 4 * MS), 1);
    change(fixture, 5 * MS, THREAD_RUNNING);
    finish(fixture);
    assert_int_equal(fixture->waited[FIRST], 2 * MS);
    assert_int_equal(fixture->waited[NOWHERE], 2 * MS);
}

static void one_switch_in_a_hundred_gives_the_shares(void **state) {
    struct fixture *fixture = *state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 200000; i++) {
        enum place place = i % 2 ? FIRST : SECOND;
        bool is_sampled = g_rand_int_range(random, 0, 100) == 0;
        wait_at(fixture, is_sampled ? place : NOWHERE, place == FIRST ? 20 * US : 60 * US);
    }
    finish(fixture);
    assert_in_range(fixture->waited[FIRST], 1760 * MS, 2240 * MS);
    assert_in_range(fixture->waited[FIRST] + fixture->waited[SECOND], 7980 * MS, 8020 * MS);
}

static void after_lost_records_a_wait_counts_as_far_as_it_is_sure(void **state) {
    struct fixture *fixture = *state;
    add_stack(fixture, 1, FIRST, TAKEN_AT_SWITCH);
    change(fixture, 2, THREAD_BLOCKED);
    change(fixture, 200 * MS, THREAD_RUNNING);
    change(fixture, 300 * MS, THREAD_BLOCKED);
    waits_add_loss(fixture->waits, 10 * MS, 500 * MS);
    assert_int_equal(count_to_read(fixture, 510 * MS), 1);
    assert_int_equal(count_to_read(fixture, 520 * MS), 0);
    change(fixture, 600 * MS, THREAD_RUNNING);
    finish(fixture);
    assert_int_equal(fixture->count, 1);
    assert_int_equal(fixture->waited[FIRST], 10 * MS - 2);
}

static void a_thread_that_slept_through_a_loss_keeps_its_time(void **state) {
    struct fixture *fixture = *state;
    const uint64_t switch_counts[] = {5, 5, 6};
    for (uint64_t i = 0; i < G_N_ELEMENTS(switch_counts); i++) {
        find(fixture, (100 * i + 10) * MS, switch_counts[i]);
        add_stack(fixture, (100 * i + 10) * MS, i < 2 ? FIRST : SECOND, READ_DURING_WAIT);
        waits_add_loss(fixture->waits, (100 * i + 50) * MS, (100 * i + 90) * MS);
    }
    finish(fixture);
    assert_int_equal(fixture->waited[FIRST], 140 * MS);
    assert_int_equal(fixture->waited[SECOND], 40 * MS);
}

static void a_thread_that_is_read_after_its_exit_does_not_wait(void **state) {
    struct fixture *fixture = *state;
    waits_add_exit(fixture->waits, TID, 1 * MS);
    find(fixture, 2 * MS, 1);
    add_stack(fixture, 2 * MS, FIRST, READ_DURING_WAIT);
    assert_int_equal(count_to_read(fixture, fixture->now = 100 * MS), 0);
    finish(fixture);
    assert_int_equal(fixture->count, 0);
}

static void a_stack_that_comes_late_goes_to_no_later_wait(void **state) {
    struct fixture *fixture = *state;
    wait_at(fixture, NOWHERE, 1 * MS);
    waits_advance(fixture->waits, UINT64_MAX);
    add_stack(fixture, 1, FIRST, TAKEN_AT_SWITCH);
    wait_at(fixture, NOWHERE, 1 * MS);
    finish(fixture);
    assert_int_equal(fixture->waited[NOWHERE], 2 * MS);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(switches_count_by_their_time_not_their_place),
        TEST(a_wait_that_goes_on_is_one_sample_in_each_window),
        TEST(a_stack_stands_only_for_recent_waits_of_its_length),
        TEST(a_wait_that_could_be_read_stands_for_itself),
        TEST(one_switch_in_a_hundred_gives_the_shares),
        TEST(after_lost_records_a_wait_counts_as_far_as_it_is_sure),
        TEST(a_thread_that_slept_through_a_loss_keeps_its_time),
        TEST(a_thread_that_is_read_after_its_exit_does_not_wait),
        TEST(a_stack_that_comes_late_goes_to_no_later_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
