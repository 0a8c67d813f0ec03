/* This process's own program and vDSO, and the kernel. */
#include <dlfcn.h>
#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/hash.h"
#include "profile/formats/elf/demangle.h"
#include "profile/formats/elf/overloads.h"
#include "tests/symbolizer/naming.h"

static void assert_demangled(const char *symbol, const char *expected) {
    g_autofree char *name = demangle(symbol, WITHOUT_PARAMETERS);
    assert_string_equal(name, expected);
}

static void cpp_and_rust_are_demangled(G_GNUC_UNUSED void **state) {
    assert_demangled("_ZNSt6vectorIiSaIiEE9push_backERKi",
                     "std::vector<int, std::allocator<int> >::push_back");
    assert_demangled("_Znwm@plt", "operator new@plt");
    assert_demangled("_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE",
                     "core::ptr::drop_in_place<u8>");
    assert_demangled("_RINvNtCs1234_7mycrate4math3sumlEB4_", "mycrate::math::sum::<i32>");
    assert_demangled("memcpy@@GLIBC_2.14", "memcpy");
    assert_demangled("_Zbroken", "_Zbroken");
    assert_demangled("f.part.0", "f.part.0");
}

static void only_overloads_keep_their_parameters(G_GNUC_UNUSED void **state) {
    static const char *const names[][2] = {
        {"_Z4worki", "work(int)"},
        {"_Z4worki.cold", "work(int)"},
        {"_ZL4workd", "work(double)"},
        {"_ZN1n4stepEi", "n::step(int)"},
        {"_ZN1nL4stepEd", "n::step(double)"},
        {"_ZN4Grid2atEi", "Grid::at(int)"},
        {"_ZNK4Grid2atEi", "Grid::at(int) const"},
        {"_Z1fIPFviEEvT_", "f<void (*)(int)>(void (*)(int))"},
        {"_Z1fIPFviEEvT_i", "f<void (*)(int)>(void (*)(int), int)"},
        {"_Z1fIiEvT_", "f<int>"},
        {"_ZN4GridD0Ev", "Grid::~Grid"},
        {"_ZN4GridD2Ev", "Grid::~Grid"},
        {"_ZN4Grid4fillEl", "Grid::fill"},
        {"_ZN4Grid4fillEl.constprop.0", "Grid::fill"},
        {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
        {"_ZN4core3fmt5write17hfedcba9876543210E", "core::fmt::write"},
    };
    struct symbol_table *table = symbol_table_new();
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        symbol_table_add(table, i + 1, 1, names[i][0], RANK_GLOBAL);
    struct overloads *overloads = overloads_new(table);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *name = overloads_name(overloads, names[i][0]);
        assert_string_equal(name, names[i][1]);
    }
    overloads_free(overloads);
    symbol_table_free(table);
}

static void symbols_are_found_in_whatever_order_they_came(G_GNUC_UNUSED void **state) {
    enum {
        COUNT = 3000
    };
    struct symbol_table *table = symbol_table_new();
    /* Each address has three names, and the first of the global ones wins. */
    for (uint64_t i = 0; i < 3UL * COUNT; i++) {
        g_autofree char *name = g_strdup_printf("%05u", (unsigned)i);
        symbol_table_add(table, i % COUNT * GOLDEN_RATIO, 1, name,
                         i < COUNT ? RANK_WEAK : RANK_GLOBAL);
    }
    assert_int_equal(symbol_table_count(table), COUNT);
    for (uint64_t i = 0; i < COUNT; i++)
        assert_int_equal(strtol(symbol_table_find(table, i * GOLDEN_RATIO), NULL, 10), COUNT + i);
    symbol_table_free(table);
}

static void a_symbol_that_doubles_thirty_times_stays_mangled(G_GNUC_UNUSED void **state) {
    g_autoptr(GString) symbol = g_string_new("_Z1fI1PIiiE");
    for (const char *previous = "123456789ABCDEFGHIJKLMNOPQRSTU"; *previous; previous++)
        g_string_append_printf(symbol, "S0_IS%c_S%c_E", *previous, *previous);
    g_string_append(symbol, "Evv");
    assert_demangled(symbol->str, symbol->str);
    assert_demangled("_Z1fI1PIiiES0_IS1_S1_EEvv", "f<P<int, int>, P<P<int, int>, P<int, int> > >");
}

static const struct location *locate_own(struct naming *naming, uintptr_t address) {
    map_process(naming, getpid(), 0);
    return locate(naming, getpid(), 1, address);
}

static void a_local_function_is_named(G_GNUC_UNUSED void **state) {
#ifdef __x86_64__
    skip_under_qemu("lists the program's code as not executable in /proc/PID/maps");
#endif
    g_autoptr(Naming) naming = naming_new(LIVE);
    const struct location *own = locate_own(naming, (uintptr_t)a_local_function_is_named + 4);
    assert_named(own, __func__);
    assert_int_equal(kind_of(naming, own->frames), FRAME_NATIVE);
}

static void the_vdso_is_named(G_GNUC_UNUSED void **state) {
    void *vdso = dlopen("linux-vdso.so.1", RTLD_NOW | RTLD_NOLOAD);
    if (!vdso)
        skip_because("the process has no vDSO");
    uintptr_t on_x86 = (uintptr_t)dlsym(vdso, "__vdso_clock_getres");
    uintptr_t address = on_x86 ? on_x86 : (uintptr_t)dlsym(vdso, "__kernel_clock_getres");
    g_autoptr(Naming) naming = naming_new(LIVE);
    assert_named(locate_own(naming, address),
                 on_x86 ? "__vdso_clock_getres" : "__kernel_clock_getres");
}

static void another_kernel_is_named_from_its_own_list_alone(void **state) {
    const struct recording_info options = {.kernel_build_id = {2, {0xab, 0xcd}},
                                           .kernel_symbol = "_text",
                                           .kernel_symbol_address = 0x9000};
    g_setenv("PERF_BUILDID_DIR", *state, TRUE);
    g_autoptr(Naming) naming = naming_new(options);
    assert_location(locate_kernel(naming, 0x9110), "[kernel]", CAUSE_KERNEL_CHANGED);

    g_autofree char *path = build_id_cache_path(&options.kernel_build_id, "kallsyms");
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, 0700);
    assert_true(g_file_set_contents(path,
                                    "1000 T _text\n1100 T longer_alias\n1100 t "
                                    "helper\nnonsense\n1200 T _etext\n5000 t driver\t[module]\n",
                                    -1, NULL));
    naming_free(naming);
    naming = naming_new(options);
    assert_named(locate_kernel(naming, 0x9110), "helper");
    assert_int_equal(kind_of(naming, locate_kernel(naming, 0x9110)->frames), FRAME_KERNEL);
    assert_location(locate_kernel(naming, 0x9210), "[kernel]", CAUSE_KERNEL_CHANGED);
    assert_location(locate_kernel(naming, 0xd010), "[kernel]", CAUSE_KERNEL_CHANGED);
}

/* Never attached. It stays until the test ends. Returns the address of its machine code, or 0. */
static uint64_t load_bpf_program(const char *name) {
    const struct bpf_insn return_zero[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                           {.code = BPF_JMP | BPF_EXIT}};
    union bpf_attr load = {.prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
                           .insn_cnt = G_N_ELEMENTS(return_zero),
                           .insns = (uintptr_t)return_zero,
                           .license = (uintptr_t) ""};
    g_strlcpy(load.prog_name, name, sizeof load.prog_name);
    long fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, offsetof(union bpf_attr, prog_ifindex));
    uint64_t address = 0;
    struct bpf_prog_info info = {.nr_jited_ksyms = 1, .jited_ksyms = (uintptr_t)&address};
    union bpf_attr query = {.info = {(uint32_t)fd, sizeof info, (uintptr_t)&info}};
    syscall(SYS_bpf, BPF_OBJ_GET_INFO_BY_FD, &query, sizeof query.info);
    return address;
}

static void kernel_code_that_came_while_recording_is_named(G_GNUC_UNUSED void **state) {
    g_autoptr(Naming) naming = naming_new(LIVE);
    uint64_t early = load_bpf_program("early");
    if (!early || !g_str_has_suffix(spelled(naming, locate_kernel(naming, early)), "_early"))
        skip_because("it needs root, and a kernel that lists its BPF programs in kallsyms");
    uint64_t late = load_bpf_program("late");
    symbolizer_begin(naming->symbolizer, naming->profile, NAME_IF_FINAL);
    symbolizer_begin(naming->symbolizer, naming->profile, NAME_NOW);
    assert_string_equal(strrchr(spelled(naming, locate_kernel(naming, late)), '_') ?: "", "_late");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cpp_and_rust_are_demangled),
        cmocka_unit_test(only_overloads_keep_their_parameters),
        cmocka_unit_test(symbols_are_found_in_whatever_order_they_came),
        cmocka_unit_test(a_symbol_that_doubles_thirty_times_stays_mangled),
        cmocka_unit_test(a_local_function_is_named),
        cmocka_unit_test(the_vdso_is_named),
        cmocka_unit_test(kernel_code_that_came_while_recording_is_named),
        cmocka_unit_test_setup_teardown(another_kernel_is_named_from_its_own_list_alone,
                                        make_folder, remove_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
