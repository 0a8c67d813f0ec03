#include <link.h>

#include "perfmap/files/jitdump_format.h"
#include "perfmap/object/functions.h"
#include "tests/object/sample.h"
#include "tests/perfmap/fixture.h"
#include "tests/perfmap/thrower.h"

static _Alignas(8) uint8_t bytes[32 << 20];

static struct perfmap_object object_in(const char *path, const struct perfmap_section *sections,
                                       size_t count) {
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    return (struct perfmap_object){.size = sizeof(struct perfmap_object),
                                   .elf = bytes,
                                   .elf_size = size,
                                   .sections = sections,
                                   .section_count = count,
                                   .flags = PERFMAP_UNWIND_FOR_TOOLS};
}

static const struct perfmap_section sum = {.name = "sample_sum", .address = AT(4096)};

static const struct object_function *function_named(const struct object_functions *functions,
                                                    const char *name) {
    for (size_t i = 0; i < functions->all.count; i++)
        if (strcmp(functions->all.items[i].name, name) == 0)
            return &functions->all.items[i];
    abort();
}

TEST(one_symbol_places_its_section_and_retiring_spares_what_came_later) {
    struct perfmap *map = open_sinks(PERFMAP_SINK_JOURNAL);
    struct perfmap_object object = object_in(OBJECTS "/dwarf5.o", &sum, 1);
    object.group = "Sample";
    struct perfmap_published_object *published;
    must(perfmap_publish_object(map, &object, &published));
    assert_int_equal(stats().live_symbols, 3);
    struct perfmap_range range;
    must(perfmap_lookup(map, AT(4096), &range, NULL, 0));
    assert_ptr_equal(range.code, AT(4096));
    assert_string_equal(name_at(AT(4096 + range.size - 1)), "Sample::sample_sum");
    assert_string_not_equal(name_at(AT(4096 + range.size)), "Sample::sample_sum");

    must(perfmap_publish(map, "later", AT(4096), 4));
    must(perfmap_retire_object(map, published));
    assert_int_equal(stats().live_symbols, 1);
    assert_string_equal(name_at(AT(4096)), "later");
}

TEST(only_loaded_sections_are_published_each_with_its_lines_and_rules) {
    const struct perfmap_section sections[] = {{.name = ".text.sample_sum", .address = AT(64)},
                                               {.name = "hidden", .address = AT(1 << 20)}};
    struct perfmap_object object = object_in(OBJECTS "/sections.o", sections, 2);
    struct object_functions functions;
    must(pm_object_functions_read(&functions, &object));
    assert_int_equal(functions.all.count, 2);
    const struct object_function *hidden = function_named(&functions, "hidden");
    assert_ptr_equal(hidden->start, AT(1 << 20));
    assert_in_range(hidden->details.lines->line, 7, 8);
    assert_non_null(strstr(hidden->details.lines->file, "/tests/object/sample.c"));
    const struct perfmap_details *details = &function_named(&functions, "sample_sum")->details;
    assert_true(details->eh_frame && hidden->details.eh_frame && details->inline_count >= 2);
    assert_int_equal(details->inlines[0].line, 18);
    assert_string_equal(details->inlines[1].name, "twice");
    pm_object_functions_free(&functions);
}

TEST(frames_reach_the_unwinder_only_with_their_handlers) {
    const struct perfmap_section sections[] = {
        sum,
        {.name = ".gcc_except_table", .address = AT(8192)},
        {.name = "DW.ref.__gcc_personality_v0", .address = AT(12288)}};
    for (size_t count = 1; count <= COUNT(sections); count++) {
        struct perfmap_object object = object_in(OBJECTS "/dwarf5.o", sections, count);
        object.flags = 0;
        struct object_functions functions;
        must(pm_object_functions_read(&functions, &object));
        assert_int_equal(functions.symbols->flags, count < 3 ? PERFMAP_UNWIND_FOR_TOOLS : 0);
        const struct unwind *unwind = function_named(&functions, "sample_guarded")->unwind;
        assert_ptr_equal(unwind->rules.personality, count < 3 ? NULL : AT(12288));
        assert_ptr_equal(unwind->rules.lsda, count < 2 ? NULL : AT(8192));
        pm_object_functions_free(&functions);
    }
}

TEST(what_the_object_lacks_is_an_error) {
    struct perfmap *map = open_sinks(PERFMAP_SINKS_NONE);
    const struct perfmap_section wrong[] = {{.name = "absent", .address = AT(0)},
                                            {.index = 1000, .address = AT(0)},
                                            {.name = "sample_cleanups", .address = AT(0)}};
    for (size_t i = 0; i < COUNT(wrong); i++) {
        struct perfmap_object object = object_in(OBJECTS "/dwarf5.o", &wrong[i], 1);
        assert_int_equal(perfmap_publish_object(map, &object, NULL), -ENOENT);
    }
    assert_int_equal(perfmap_publish_object(map, NULL, NULL), -EINVAL);
    assert_int_equal(stats().sequence, 0);
}

TEST(a_damaged_object_publishes_nothing) {
    struct perfmap *map = open_sinks(PERFMAP_SINKS_NONE);
    struct perfmap_object object = object_in(OBJECTS "/dwarf5.o", &sum, 1), cut = object;
    for (cut.elf_size = 0; cut.elf_size < object.elf_size; cut.elf_size++)
        assert_int_equal(perfmap_publish_object(map, &cut, NULL), -ENOEXEC);

    struct elf_file elf;
    must(pm_elf_open(&elf, &object));
    const char *names[] = {".eh_frame", ".debug_info", ".debug_line"};
    for (size_t i = 0; i < COUNT(names); i++) {
        uint8_t *length = bytes + pm_elf_section(&elf, names[i])->header.sh_offset;
        length[2] ^= 1;
        assert_int_equal(perfmap_publish_object(map, &object, NULL), -ENOEXEC);
        length[2] ^= 1;
    }
    pm_elf_close(&elf);
    assert_int_equal(stats().sequence, 0);
}

static int take_bias(struct dl_phdr_info *program, size_t size, void *object) {
    (void)size;
    ((struct perfmap_object *)object)->bias = program->dlpi_addr;
    return 1;
}

static void call_next(const struct link *rest) {
    rest->call(rest + 1);
}

/* The unwinder prefers registered rules to the program's own. */
TEST(this_program_as_a_loaded_image_still_runs_its_cleanups) {
    struct perfmap *map = open_sinks(PERFMAP_SINKS_NONE);
    struct perfmap_object object = object_in("/proc/self/exe", NULL, 0);
    object.flags = 0;
    dl_iterate_phdr(take_bias, &object);
    struct perfmap_published_object *published;
    must(perfmap_publish_object(map, &object, &published));
    assert_string_equal(name_at((const void *)call_next), "call_next");
    sample_callee = call_next;
    assert_int_equal(throw_through(sample_guarded, sample_guarded, 7), 7);
    assert_int_equal(sample_cleanups, 2);
    must(perfmap_retire_object(map, published));
    assert_int_equal(stats().live_symbols, 0);
}

TEST(packed_functions_keep_their_tables_in_the_jitdump_beside_other_code) {
    const uint8_t *pages = map_code_pages(1 << 16);
    const struct perfmap_section text = {.name = ".text", .address = pages};
    struct perfmap_object object = object_in(OBJECTS "/dwarf5.o", &text, 1);
    struct perfmap *map = open_with((struct perfmap_options){.sinks = PERFMAP_SINK_JITDUMP});
    struct elf_file elf;
    must(pm_elf_open(&elf, &object));
    must(perfmap_publish(map, "neighbour", pages + pm_elf_section(&elf, ".text")->bytes.left, 64));
    pm_elf_close(&elf);
    must(perfmap_publish_object(map, &object, NULL));
    assert_int_equal(stats().unwind_left_out, 0);
    struct entries loads = read_jitdump(find_file("jit-*.dump"));
    assert_int_equal(loads.count, 1 + 2 * 3);
    for (size_t i = 1; i < loads.count; i += 2) {
        assert_string_equal(loads.all[i].name, JITDUMP_SHADOW_NAME);
        assert_true(loads.all[i].start < loads.all[i + 1].start);
    }
}

TEST(a_long_name_is_cut_but_not_when_everything_has_it) {
    struct perfmap *map = open_sinks(PERFMAP_SINKS_NONE);
    char name[sizeof ".text." + 17000] = ".text.", cut[sizeof name];
    memset(name + strlen(name), 'n', 17000);
    const struct perfmap_section sections[] = {{.name = name, .address = AT(0)},
                                               {.name = "hidden", .address = AT(4096)}};
    struct perfmap_object object = object_in(OBJECTS "/long_name.o", sections, 2);
    object.group = "Sample";
    must(perfmap_publish_object(map, &object, NULL));
    assert_string_equal(name_at(AT(4096)), "Sample::hidden");
    must(perfmap_lookup(map, AT(0), &(struct perfmap_range){0}, cut, sizeof cut));
    assert_int_equal(strlen(cut), PERFMAP_NAME_MAX);

    struct elf_file elf;
    must(pm_elf_open(&elf, &object));
    Elf64_Shdr *headers = (Elf64_Shdr *)(bytes + ((Elf64_Ehdr *)bytes)->e_shoff);
    uint32_t longest = 0;
    for (size_t i = 0; i < elf.section_count; i++)
        longest = strlen(elf.sections[i].name) > 17000 ? headers[i].sh_name : longest;
    for (size_t i = 0; i < elf.section_count; i++)
        headers[i].sh_name = longest;
    Elf64_Sym *symbols = (Elf64_Sym *)(bytes + elf.symbols->header.sh_offset);
    headers[elf.symbols - elf.sections].sh_link = ((Elf64_Ehdr *)bytes)->e_shstrndx;
    for (size_t i = 0; i < elf.symbol_count; i++)
        symbols[i].st_name = longest;
    pm_elf_close(&elf);
    assert_int_equal(perfmap_publish_object(map, &object, NULL), -ENOEXEC);
}

TEST(details_take_a_whole_eh_frame) {
    struct perfmap *map = open_sinks(PERFMAP_SINKS_NONE);
    struct perfmap_object object = object_in("/proc/self/exe", NULL, 0);
    dl_iterate_phdr(take_bias, &object);
    struct elf_file elf;
    must(pm_elf_open(&elf, &object));
    const Elf64_Shdr *frames = &pm_elf_section(&elf, ".eh_frame")->header;
    struct perfmap_details details = {.size = sizeof details,
                                      .eh_frame = (const void *)frames->sh_addr,
                                      .eh_frame_size = frames->sh_size};
    pm_elf_close(&elf);
    struct perfmap_symbol symbol = {.name = "f", .code = AT(0), .size = 16, .details = &details};
    assert_int_equal(perfmap_publish_batch(map, &symbol, 1), -EINVAL);
    symbol.code = (const void *)sample_guarded;
    must(perfmap_publish_batch(map, &symbol, 1));
    struct unwind_rules rules;
    must(
        pm_eh_frame_parse(details.eh_frame, details.eh_frame_size, (uintptr_t)symbol.code, &rules));
    assert_true(rules.lsda && perfmap_unwind_gap(&details) > rules.program_size);
}
