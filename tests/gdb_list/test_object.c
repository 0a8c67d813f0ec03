#include "profile/formats/elf/jit_object.h"
#include "profile/formats/journal_detail.h"
#include "profile/formats/journal_reader.h"
#include "tests/gdb_list/placing.h"
#include "tests/support/unit.h"

static void check_lines(const char *path) {
    g_autofree uint8_t *bytes = NULL;
    gsize size;
    assert_true(g_file_get_contents(path, (char **)&bytes, &size, NULL));
    place_sections(bytes, size);
    g_autoptr(CodeTable) functions = jit_object_read(bytes, size);
    const struct {
        const char *name;
        uint32_t first, last;
    } expected[] = {{"first_three", 4, 10}, {"first_one", 12, 18}, {"first_entry", 20, 22}};
    uint64_t address = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        const struct code_symbol *function = code_table_next(functions, address);
        assert_string_equal(function->symbol, expected[i].name);
        struct source_frame frames[JOURNAL_FRAMES_MAX] = {0};
        for (address = function->span.address;
             address < function->span.address + function->span.size; address++) {
            assert_int_equal(journal_frames_at(function, address, frames), 1);
#ifdef __clang__
            if (!frames->line) /* it gives line 0 to code that it has moved out of a loop */
                continue;
#endif
            assert_true(g_str_has_suffix(frames->file, "/compiled.c"));
            assert_in_range(frames->line, expected[i].first, expected[i].last);
        }
        assert_in_range(frames->line, expected[i].first + 1, expected[i].last);
    }
}

static void each_byte_has_a_line_of_its_function(G_GNUC_UNUSED void **state) {
    check_lines(OBJECTS "/relocatable");
    check_lines(OBJECTS "/debug_frame");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_byte_has_a_line_of_its_function)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
