/* Marks, descriptors and the commit. The stubs here are plain bytes, and never run. */
#include <errno.h>
#include <stdlib.h>

#include "tests/stubgen/fixture.h"

static void emit_text(struct masm *a, const char *text) {
    masm_emit(a, text, strlen(text));
}

static void queue(struct masm *a, const char *name, const char *text) {
    STUB_MARK(a, "Test", name);
    emit_text(a, text);
}

static void descriptors_appear_at_the_commit(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_open(NULL);
    stub_code entry = NULL;
    queue(f.a, "first", "1111");
    {
        STUB_MARK(f.a, "Test", "second");
        emit_text(f.a, "22222222");
        stub_export(f.a, &entry);
    }
    assert_null(stubgen_find_symbol(f.generator, "Test::second"));
    assert_null(entry);
    assert_finishes(&f);

    const struct stub_descriptor *stub = stubgen_find_symbol(f.generator, "Test::second");
    assert_string_equal(stub->group, "Test");
    assert_string_equal(stub->name, "second");
    assert_int_equal(stub->index, 2);
    assert_int_equal(stub->begin, (uintptr_t)entry);
    assert_int_equal(stub->end - stub->begin, 8);
    assert_memory_equal((const void *)stub->begin, "22222222", 8);
    assert_ptr_equal(stubgen_find_index(f.generator, 2), stub);
    assert_ptr_equal(stubgen_find_address(f.generator, stub->end - 1), stub);
    assert_null(stubgen_find_address(f.generator, stub->end));
    assert_null(stubgen_find_index(f.generator, 0));
    assert_null(stubgen_find_index(f.generator, 3));
    assert_false(stub_can_exercise(stub));

    char name[32];
    struct perfmap_range range;
    assert_int_equal(perfmap_lookup(f.perfmap, (const void *)entry, &range, name, sizeof name), 0);
    assert_string_equal(name, "Test::second");
    assert_int_equal(range.size, 8);
}

static void a_stub_needs_no_group(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_open(NULL);
    {
        STUB_MARK(f.a, NULL, "Fib.fib");
        emit_text(f.a, "1234");
    }
    assert_finishes(&f);
    const struct stub_descriptor *stub = stubgen_find_symbol(f.generator, "Fib.fib");
    assert_string_equal(stub->name, "Fib.fib");
    char name[32];
    struct perfmap_range range;
    assert_int_equal(perfmap_lookup(f.perfmap, (void *)stub->begin, &range, name, sizeof name), 0);
    assert_string_equal(name, "Fib.fib");
}

static void thousands_of_stubs_are_all_found(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_open(NULL);
    char symbol[32];
    for (size_t i = 1; i <= 3000; i++) {
        sprintf(symbol, "%08zu", i);
        queue(f.a, symbol, symbol);
        if (i % 1000 < 3)
            assert_finishes(&f);
    }
    for (size_t i = 1; i <= 3000; i++) {
        sprintf(symbol, "Test::%08zu", i);
        const struct stub_descriptor *stub = stubgen_find_symbol(f.generator, symbol);
        assert_int_equal(stub->index, i);
        assert_memory_equal((const void *)stub->begin, stub->name, 8);
        assert_ptr_equal(stubgen_find_address(f.generator, stub->begin), stub);
    }
    queue(f.a, "00000007", "anew");
    assert_finishes(&f);
    assert_int_equal(stubgen_find_symbol(f.generator, "Test::00000007")->index, 3001);
}

static void emit_prolog(struct masm *a, const char *symbol, void *context) {
    emit_text(a, context);
    emit_text(a, symbol);
}

static void emit_epilog(struct masm *a, const char *symbol, void *context) {
    (void)symbol;
    emit_text(a, context);
}

static void hooks_surround_stubs_but_not_a_fall_through(void **state) {
    (void)state;
    char context[] = "hook";
    AUTO_FIXTURE f = fixture_open(&(struct stubgen_options){sizeof(struct stubgen_options), "",
                                                            emit_prolog, emit_epilog, context});
    {
        STUB_MARK_WITH(f.a, "Test", "in", STUB_FALLS_THROUGH);
        emit_text(f.a, "lead");
    }
    queue(f.a, "on", "body");
    assert_finishes(&f);
    const struct stub_descriptor *lead_in = stubgen_find_index(f.generator, 1);
    const struct stub_descriptor *body = stubgen_find_index(f.generator, 2);
    assert_int_equal(lead_in->end, body->begin);
    assert_int_equal(body->end - lead_in->begin, 8);
    assert_memory_equal((const char *)lead_in->begin - 12, "hookTest::inleadbodyhook", 24);
}

static struct perfmap_range flushed;

static void note_flush(const void *begin, size_t size) {
    flushed = (struct perfmap_range){begin, size};
}

static void commits_call_the_flush_hook(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_open(NULL);
    stubgen_set_flush_hook(f.generator, note_flush);
    queue(f.a, "flushed", "12345678");
    assert_finishes(&f);
    assert_int_equal((uintptr_t)flushed.code, stubgen_find_index(f.generator, 1)->begin);
    assert_true(flushed.size >= 8);
}

static void addresses_and_data_are_placed(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_open(NULL);
    const char constant[48] = "constant";
    {
        STUB_MARK(f.a, "Test", "table");
        MASM_LABEL(f.a, later);
        masm_emit_address(f.a, later);
        masm_emit_address(f.a, masm_data(f.a, constant, sizeof constant));
        masm_align(f.a, 32);
        masm_bind(f.a, later);
    }
    assert_finishes(&f);
    const struct stub_descriptor *stub = stubgen_find_index(f.generator, 1);
    const uintptr_t *words = (const uintptr_t *)stub->begin;
    assert_int_equal(words[0], stub->begin + 32);
    assert_int_equal(words[1] % 64, 0);
    assert_true(words[1] >= stub->end);
    assert_memory_equal((const void *)words[1], constant, sizeof constant);
}

static void the_first_error_sticks_and_spoils_only_its_batch(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_open(NULL);
    stub_code entry = NULL;
    queue(f.a, "innocent", "1234");
    {
        STUB_MARK(f.a, "Test", "guilty");
        stub_export(f.a, &entry);
        emit_text(f.a, "1234");
        masm_fail(f.a, -EDOM, "first");
        masm_align(f.a, 3);
        for (int i = 0; i < 100000; i++)
            emit_text(MASM_HERE(f.a), "12345678");
    }
    assert_refused(&f, -EDOM, "Test::guilty+4: first");
    assert_null(entry);
    queue(f.a, "next", "1234");
    assert_finishes(&f);
    assert_int_equal(stubgen_find_symbol(f.generator, "Test::next")->index, 1);
}

static void misused_labels_are_errors(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_open(NULL);
    MASM_LABEL(f.a, twice);
    masm_bind(f.a, twice);
    masm_bind(f.a, twice);
    assert_refused(&f, -EINVAL, "label 'twice' is bound twice");

    masm_bind(f.a, twice);
    assert_refused(&f, -EINVAL, "not made since the last commit");
    masm_bind(f.a, (struct masm_label){0});
    assert_refused(&f, -EINVAL, "not made since the last commit");

    stub_code entry;
    queue(f.a, "stub", "1234");
    masm_export(f.a, masm_label_new(f.a, "lost"), &entry);
    assert_refused(&f, -EINVAL, "label 'lost' is never bound");
}

static void misused_marks_are_errors(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_open(NULL);
    {
        STUB_MARK(f.a, "Test", "outer");
        queue(f.a, "inner", "1234");
    }
    assert_refused(&f, -EINVAL, "do not nest");
    {
        STUB_MARK(f.a, "Test", "open");
        assert_refused(&f, -EBUSY, "still open");
    }
    queue(f.a, "empty", "");
    assert_refused(&f, -EINVAL, "the stub is empty");
    queue(f.a, "", "1234");
    assert_refused(&f, -EINVAL, "needs a name");
    emit_text(f.a, "1234");
    assert_refused(&f, -EINVAL, "no stub mark");
    {
        STUB_MARK_WITH(f.a, "Test", "last", STUB_FALLS_THROUGH);
        emit_text(f.a, "1234");
    }
    assert_refused(&f, -EINVAL, "no stub follows");

    masm_mark_instruction(f.a);
    masm_mark_instruction(f.a);
    assert_refused(&f, -EINVAL, "instruction marks overlap");
    masm_mark_instruction(f.a);
    assert_refused(&f, -EINVAL, "instruction mark is still open");
    masm_relocate_to_address(f.a, 0, 0);
    assert_refused(&f, -EINVAL, "needs a mark");
    masm_align(f.a, 128);
    assert_refused(&f, -EINVAL, "power of two up to 64");
    assert_finishes(&f);
}

static void emit_instruction(struct masm *a, const char *symbol, void *context) {
    (void)symbol, (void)context;
    emit_text(MASM_HERE(a), "1234");
}

static void only_hooks_and_data_may_lie_outside_marks(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_open(&(struct stubgen_options){.size = sizeof(struct stubgen_options),
                                                            .prolog = emit_instruction,
                                                            .epilog = emit_instruction});
    for (int place = 0; place < 3; place++) {
        for (int i = 0; i < 3; i++) {
            if (i == place)
                emit_instruction(f.a, NULL, NULL);
            if (i < 2)
                queue(f.a, "named", "1234");
        }
        assert_refused(&f, -EINVAL, "no stub mark names the code (test_generator.c:");
    }
    queue(f.a, "first", "1234");
    emit_text(f.a, "data");
    queue(f.a, "second", "1234");
    assert_finishes(&f);
}

static void a_full_cache_is_an_error_that_passes(void **state) {
    (void)state;
    struct perfmap_options small = {.size = sizeof small,
                                    .sinks = PERFMAP_SINKS_NONE,
                                    .code_cache = FIXTURE_CACHE,
                                    .cache_limit = 1 << 20};
    struct perfmap *first;
    assert_int_equal(perfmap_open(&small, &first), 0);
    AUTO_FIXTURE f = fixture_open(NULL);
    perfmap_close(first);
    {
        STUB_MARK(f.a, "Test", "huge");
        for (int i = 0; i < 1 << 18; i++)
            emit_text(f.a, "12345678");
    }
    assert_refused(&f, -ENOSPC, "the code cache is full");
    queue(f.a, "small", "1234");
    assert_finishes(&f);
}

static void options_of_another_size_are_checked(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_open(NULL);
    struct {
        struct stubgen_options known;
        size_t later;
    } options = {{.size = sizeof options}, 1};
    struct stubgen *generator;
    assert_int_equal(stubgen_open(f.perfmap, &options.known, &generator), -E2BIG);
    options.later = 0;
    assert_int_equal(stubgen_open(f.perfmap, &options.known, &generator), 0);
    stubgen_close(generator);
    options.known.size = 0;
    assert_int_equal(stubgen_open(f.perfmap, &options.known, &generator), -EINVAL);
}

static struct stub_instruction decode_pairs(const struct stub_descriptor *stub, size_t offset) {
    struct stub_instruction instruction = {.length = 2};
    instruction.text[0] = (char)stub->bytes[offset];
    return instruction;
}

static void a_listing_shows_labels_and_comments(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_open(NULL);
    {
        STUB_MARK(f.a, "Test", "listed");
        MASM_LABEL(f.a, again);
        emit_text(f.a, "ab");
        masm_bind(f.a, again);
        masm_comment(f.a, "step %d", 2);
        emit_text(f.a, "cde");
    }
    assert_finishes(&f);
    struct stub_descriptor stub = *stubgen_find_index(f.generator, 1);
    stub.end = stub.end - stub.begin + 0x100;
    stub.begin = 0x100;
    char text[512] = "";
    FILE *stream = fmemopen(text, sizeof text, "w");
    assert_int_equal(stub_print(&stub, decode_pairs, stream), 0);
    fclose(stream);
    assert_string_equal(text, "Test::listed [0x100, 0x105) 5 bytes\n"
                              "  0x100  6162                    a\n"
                              "again:\n"
                              "  ;; step 2\n"
                              "  0x102  6364                    c\n"
                              "  0x104  65                      (data)\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(descriptors_appear_at_the_commit),
        cmocka_unit_test(a_stub_needs_no_group),
        cmocka_unit_test(thousands_of_stubs_are_all_found),
        cmocka_unit_test(hooks_surround_stubs_but_not_a_fall_through),
        cmocka_unit_test(commits_call_the_flush_hook),
        cmocka_unit_test(addresses_and_data_are_placed),
        cmocka_unit_test(the_first_error_sticks_and_spoils_only_its_batch),
        cmocka_unit_test(misused_labels_are_errors),
        cmocka_unit_test(misused_marks_are_errors),
        cmocka_unit_test(only_hooks_and_data_may_lie_outside_marks),
        cmocka_unit_test(a_full_cache_is_an_error_that_passes),
        cmocka_unit_test(options_of_another_size_are_checked),
        cmocka_unit_test(a_listing_shows_labels_and_comments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
