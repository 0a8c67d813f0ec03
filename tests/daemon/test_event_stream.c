/* An event stream against a model of its producer, with the ring's losses and the journal's arrival
 * chosen by the test. */
#include <unistd.h>

#include "daemon/collector/event_stream.h"
#include "profile/code/lookup.h"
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
    struct event_stream *stream;
};

enum delivery {
    DELIVERED,
    LOST,
};

static uint64_t address_of(unsigned slot) {
    return 0x1000 + slot * SLOT_BYTES;
}

/* With NULL, in a process of its own. */
static struct model model_new(uint64_t id, struct process_code *code) {
    g_autoptr(GByteArray) header = journal_new((struct perfmap_journal_header){.id = id});
    struct model model = {.id = id,
                          .journal = file_with(header->data, header->len),
                          .stream = event_stream_new(code ?: process_code_new(1), id, 0)};
    lseek(model.journal, 0, SEEK_END);
    return model;
}

static void model_free(struct model *model) {
    struct process_code *code = model->stream->source->code;
    close(model->journal);
    event_stream_free(model->stream);
    if (!code->sources->len)
        process_code_free(code);
}

static bool is_complete(const struct model *model) {
    return !model->stream->has_gaps && !model->stream->behind;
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
                          .kernel_ns = step.time,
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
    if (delivery == DELIVERED)
        event_stream_apply(model->stream, &record.event);
    else
        model->stream->ring_overflow = true;
}

static void offer_journal(struct model *model) {
    event_stream_offer_journal(model->stream, dup(model->journal));
}

static void catch_up(struct model *model) {
    struct stream_needs needs;
    do {
        needs = (struct stream_needs){0};
        event_stream_read(model->stream, &needs);
    } while (needs.more_reading);
    event_stream_settle(model->stream);
}

static uint64_t named_at(const struct model *model, unsigned slot) {
    const struct code_symbol *symbol =
        process_code_symbol_at(model->stream->source->code, address_of(slot), TIME_LATEST);
    return symbol ? g_ascii_strtoull(symbol->symbol, NULL, 10) : 0;
}

static void any_mix_of_losses_ends_in_the_producers_table(G_GNUC_UNUSED void **state) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 60; round++) {
        struct model model = model_new(7, NULL);
        int arrival = g_rand_int_range(random, 0, 300);
        for (int step = 0; step < 300; step++) {
            bool lost = g_rand_int_range(random, 0, 100) < round % 4 * 10;
            toggle(&model, g_rand_int_range(random, 0, SLOTS), lost ? LOST : DELIVERED);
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
        assert_int_equal(code_table_usage(model.stream->source->table).retired,
                         (model.sequence - live) / 2);
        assert_true(is_complete(&model));
        model_free(&model);
    }
}

static void the_ring_carries_on_where_a_journal_stops(G_GNUC_UNUSED void **state) {
    struct model model = model_new(7, NULL);
    toggle(&model, 0, DELIVERED);
    offer_journal(&model);
    catch_up(&model);
    model.journal_stopped = true;
    toggle(&model, 1, DELIVERED);
    catch_up(&model);
    assert_int_equal(named_at(&model, 1), 2);
    assert_true(is_complete(&model));

    toggle(&model, 0, LOST);
    toggle(&model, 2, DELIVERED);
    catch_up(&model);
    assert_int_equal(named_at(&model, 0), 0);
    assert_false(is_complete(&model));

    toggle(&model, 3, DELIVERED);
    offer_journal(&model);
    catch_up(&model);
    assert_int_equal(named_at(&model, 0), 0);
    assert_int_equal(named_at(&model, 3), 5);
    model_free(&model);
}

static void a_journal_of_another_id_is_not_read(G_GNUC_UNUSED void **state) {
    struct model model = model_new(7, NULL);
    struct model other = model_new(8, NULL);
    toggle(&other, 0, DELIVERED);
    event_stream_offer_journal(model.stream, dup(other.journal));
    catch_up(&model);
    assert_int_equal(named_at(&model, 0), 0);
    model_free(&model);
    model_free(&other);
}

static void of_two_streams_the_later_load_holds(G_GNUC_UNUSED void **state) {
    struct process_code *code = process_code_new(1);
    struct model first = model_new(7, code);
    struct model second = model_new(8, code);
    toggle(&first, 0, DELIVERED);
    toggle(&first, 1, DELIVERED);
    toggle(&second, 1, DELIVERED);
    const struct code_symbol *later = code_table_next(second.stream->source->table, 0);
    assert_ptr_equal(process_code_symbol_at(code, address_of(1), TIME_LATEST), later);
    assert_string_equal(process_code_symbol_at(code, address_of(1), later->span.since - 1)->symbol,
                        "2");
    assert_int_equal(process_code_symbol_from(code, 0)->span.address, address_of(0));
    assert_ptr_equal(process_code_symbol_from(code, address_of(1)), later);
    assert_null(process_code_symbol_from(code, address_of(2)));
    model_free(&first);
    model_free(&second);
}

static void a_lookup_reads_no_file_and_keeps_nothing(G_GNUC_UNUSED void **state) {
    struct model model = model_new(7, NULL);
    toggle(&model, 0, DELIVERED);
    toggle(&model, 0, DELIVERED);
    toggle(&model, 1, LOST);
    offer_journal(&model);
    const struct code_source *source = model.stream->source;
    for (unsigned slot = 0; slot < 3; slot++) {
        assert_null(process_code_symbol_at(source->code, address_of(slot), 0));
        assert_int_equal(named_at(&model, slot), 0);
    }
    assert_null(process_code_symbol_from(source->code, 0));
    assert_int_equal(source->reader->progress.offset, 0);
    assert_int_equal(source->code->sources->len, 1);
    assert_null(source->untimed_lookups);
    catch_up(&model);
    assert_int_equal(named_at(&model, 1), 3);
    model_free(&model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_mix_of_losses_ends_in_the_producers_table),
        cmocka_unit_test(the_ring_carries_on_where_a_journal_stops),
        cmocka_unit_test(a_journal_of_another_id_is_not_read),
        cmocka_unit_test(of_two_streams_the_later_load_holds),
        cmocka_unit_test(a_lookup_reads_no_file_and_keeps_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
