/* A feed against a model of its producer, with the ring's losses and the journal's arrival chosen
 * by the test. */
#include <unistd.h>

#include "daemon/collector/feed_set.h"
#include "tests/published/builders.h"
#include "tests/support/unit.h"

#define SLOTS 32
#define SLOT_BYTES 16
#define NAME_SIZE 24

struct model {
    uint64_t id;
    uint64_t sequence;
    uint64_t loaded_by[SLOTS]; /* the sequence number, or 0 where nothing is live */
    int journal;
    bool journal_stopped;
    struct feed *feed;
};

enum delivery {
    HEARD,
    LOST,
};

static uint64_t address_of(unsigned slot) {
    return 0x1000 + slot * SLOT_BYTES;
}

static void allow_memory(struct model *model) {
    code_table_set_limit(model->feed->table, SIZE_MAX / 2);
}

static struct model model_new(uint64_t id) {
    g_autoptr(GByteArray) header = journal_new((struct perfmap_journal_header){.id = id});
    struct model model = {.id = id,
                          .journal = file_with(header->data, header->len),
                          .feed = feed_new(id, NULL, NULL)};
    lseek(model.journal, 0, SEEK_END);
    allow_memory(&model);
    return model;
}

static void model_free(struct model *model) {
    close(model->journal);
    feed_free(model->feed);
}

/* Retires the slot's code, or fills the slot if it has none. */
static void toggle(struct model *model, unsigned slot, enum delivery delivery) {
    static uint64_t clock;
    struct journal_event step = {++model->sequence, ++clock, address_of(slot)};
    bool load = !model->loaded_by[slot];
    model->loaded_by[slot] = load ? step.sequence : 0;
    struct {
        struct code_event_record event;
        char name[NAME_SIZE];
    } record = {.event = {.type = load ? CODE_EVENT_LOAD : CODE_EVENT_UNLOAD,
                          .journal_id = model->id,
                          .sequence = step.sequence,
                          .time_ns = step.time,
                          .heard_ns = step.time,
                          .address = step.address,
                          .size = SLOT_BYTES}};
    record.event.name_length = g_snprintf(record.name, NAME_SIZE, "%zu", (size_t)step.sequence);
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    if (load)
        journal_load(bytes, step, SLOT_BYTES, record.name);
    else
        journal_retire(bytes, step);
    if (!model->journal_stopped)
        assert_int_equal(write(model->journal, bytes->data, bytes->len), bytes->len);
    if (delivery == HEARD)
        feed_hear(model->feed, &record.event);
    else
        model->feed->doubted = true;
}

static void offer_journal(struct model *model) {
    feed_offer_journal(model->feed, dup(model->journal));
    allow_memory(model);
}

static void catch_up(struct model *model) {
    struct feed_needs needs;
    do {
        needs = (struct feed_needs){0};
        feed_read(model->feed, &needs);
    } while (needs.another_turn);
    feed_settle(model->feed);
}

static uint64_t named_at(const struct model *model, unsigned slot) {
    const struct code_symbol *symbol =
        code_table_find(model->feed->table, address_of(slot), TIME_LATEST);
    return symbol ? g_ascii_strtoull(symbol->symbol, NULL, 10) : 0;
}

static void any_mix_of_losses_ends_in_the_producers_table(G_GNUC_UNUSED void **state) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 60; round++) {
        struct model model = model_new(7);
        int arrival = g_rand_int_range(random, 0, 300);
        for (int step = 0; step < 300; step++) {
            bool lost = g_rand_int_range(random, 0, 100) < round % 4 * 10;
            toggle(&model, g_rand_int_range(random, 0, SLOTS), lost ? LOST : HEARD);
            if (step == arrival)
                offer_journal(&model);
            if (step >= arrival && g_rand_int_range(random, 0, 20) == 0)
                catch_up(&model);
        }
        catch_up(&model);
        size_t live = 0;
        for (unsigned slot = 0; slot < SLOTS; slot++) {
            assert_int_equal(named_at(&model, slot), model.loaded_by[slot]);
            live += model.loaded_by[slot] != 0;
        }
        assert_int_equal(code_table_usage(model.feed->table).retired, (model.sequence - live) / 2);
        assert_true(feed_is_complete(model.feed));
        model_free(&model);
    }
}

static void the_ring_carries_on_where_a_journal_stops(G_GNUC_UNUSED void **state) {
    struct model model = model_new(7);
    toggle(&model, 0, HEARD);
    offer_journal(&model);
    catch_up(&model);
    model.journal_stopped = true;
    toggle(&model, 1, HEARD);
    catch_up(&model);
    assert_int_equal(named_at(&model, 1), 2);
    assert_true(feed_is_complete(model.feed));

    toggle(&model, 0, LOST);
    toggle(&model, 2, HEARD);
    catch_up(&model);
    assert_int_equal(named_at(&model, 0), 0);
    assert_false(feed_is_complete(model.feed));

    toggle(&model, 3, HEARD);
    offer_journal(&model);
    catch_up(&model);
    assert_int_equal(named_at(&model, 0), 0);
    assert_int_equal(named_at(&model, 3), 5);
    model_free(&model);
}

static void a_journal_of_another_id_is_not_read(G_GNUC_UNUSED void **state) {
    struct model model = model_new(7);
    struct model other = model_new(8);
    toggle(&other, 0, HEARD);
    feed_offer_journal(model.feed, dup(other.journal));
    catch_up(&model);
    assert_int_equal(named_at(&model, 0), 0);
    model_free(&model);
    model_free(&other);
}

static void of_two_feeds_the_later_load_holds(G_GNUC_UNUSED void **state) {
    struct model first = model_new(7);
    struct model second = model_new(8);
    toggle(&first, 0, HEARD);
    toggle(&first, 1, HEARD);
    toggle(&second, 1, HEARD);
    const struct feed_set set = {.feeds = {first.feed, second.feed}, .count = 2};
    const struct code_symbol *later = code_table_next(second.feed->table, 0);
    assert_ptr_equal(feed_set_find(&set, address_of(1), TIME_LATEST), later);
    assert_string_equal(feed_set_find(&set, address_of(1), later->span.since - 1)->symbol, "2");
    assert_int_equal(feed_set_next(&set, 0)->span.address, address_of(0));
    assert_ptr_equal(feed_set_next(&set, address_of(1)), later);
    assert_null(feed_set_next(&set, address_of(2)));
    model_free(&first);
    model_free(&second);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_mix_of_losses_ends_in_the_producers_table),
        cmocka_unit_test(the_ring_carries_on_where_a_journal_stops),
        cmocka_unit_test(a_journal_of_another_id_is_not_read),
        cmocka_unit_test(of_two_feeds_the_later_load_holds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
