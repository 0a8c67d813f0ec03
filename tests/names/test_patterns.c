/* How names parse, and which of them a pattern means. */
#include "profile/runtimes/names.h"
#include "profile/symbols/pattern.h"
#include "tests/support/unit.h"

#define JAVA "org.apache.catalina.connector.CoyoteAdapter.service [tier 4]"
#define V8 "JS:*work /my app/main.js:2:14"
#define PYTHON "py::Cart.total:/srv/shop.py"
#define DOTNET "instance int32 [shop] Acme.Shop.Cart::Total(class System.String)[OptimizedTier1]"

static void test_function_and_tier(G_GNUC_UNUSED void **state) {
    static const struct {
        const char *symbol, *function;
        enum tier tier;
    } cases[] = {
        {"a.B.c [tier 3, OSR]", "a.B.c", TIER_BASELINE},
        {"a.B.c [tier 4]", "a.B.c", TIER_OPTIMIZING},
        {"a.B.c(int, long) [tier 4]", "a.B.c(int, long)", TIER_OPTIMIZING},
        {"a.B.c [native]", "a.B.c", TIER_UNKNOWN},
        {"JS:~f a.js:1:2", "f a.js:1:2", TIER_INTERPRETER},
        {"LazyCompile:^f a.js:1", "f a.js:1", TIER_BASELINE},
        {"JS:+'f a.js:1:2", "f a.js:1:2", TIER_MIDDLE},
        {"JS:o*f a.js:1:2", "f a.js:1:2", TIER_OPTIMIZING},
        {"JS:* a.js:1:2", "a.js:1:2", TIER_OPTIMIZING},
        {"Script::main", "Script::main", TIER_UNKNOWN},
        {"$lists:sort/1", "lists:sort/1", TIER_UNKNOWN},
        {PYTHON, "Cart.total:/srv/shop.py", TIER_UNKNOWN},
        {DOTNET, "Acme.Shop.Cart::Total(class System.String)", TIER_OPTIMIZING},
        {"[JIT] total@/srv/cart.rb:2", "total@/srv/cart.rb:2", TIER_UNKNOWN},
        {"julia_sort_pass!_297", "sort_pass!", TIER_UNKNOWN},
        {"julia_parse_24127.1", "parse", TIER_UNKNOWN},
        {"jfptr_parse_24128", "jfptr_parse", TIER_UNKNOWN},
        {"julia_init", "julia_init", TIER_UNKNOWN},
        {"TRACE-12$App\\Cart::total$4", "App\\Cart::total", TIER_UNKNOWN},
        {"JIT$Cart::total", "Cart::total", TIER_UNKNOWN},
        {"JIT$$trace_exit", "JIT$$trace_exit", TIER_UNKNOWN},
        {"TRACE_3::cart.lua:5", "cart.lua:5", TIER_UNKNOWN},
        {"memcpy+0x1f", "memcpy", TIER_UNKNOWN},
        {"", "", TIER_UNKNOWN},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *function = function_of(cases[i].symbol);
        assert_string_equal(function, cases[i].function);
        assert_int_equal(parse_name(cases[i].symbol).tier, cases[i].tier);
    }
}

static enum match match(const char *text, const char *symbol) {
    g_autoptr(Pattern) pattern = pattern_new(text);
    return pattern_match(pattern, symbol);
}

static void test_forms(G_GNUC_UNUSED void **state) {
    static const struct {
        const char *text, *symbol;
        enum match match;
    } cases[] = {
        {"org.apache.catalina.connector.CoyoteAdapter.service", JAVA, MATCH_FUNCTION},
        {"CoyoteAdapter.service", JAVA, MATCH_PARTIAL},
        {"CoyoteAdapter.service [tier 4]", JAVA, MATCH_PARTIAL},
        {"CoyoteAdapter.service [tier 3]", JAVA, MATCH_NONE},
        {"Coyote*.s?rvice", JAVA, MATCH_PARTIAL},
        {"Adapter.service", JAVA, MATCH_NONE},
        {"apache.*", JAVA, MATCH_NONE},
        {"Sum.add", "a.b.Sum.add(JJ)J", MATCH_PARTIAL},
        {"Cart.add", "a.Cart.add(int, a.Item)", MATCH_PARTIAL},
        {"Cart.add(int, long)", "a.Cart.add(int, long) [tier 4]", MATCH_PARTIAL},
        {"Cart.add(int)", "a.Cart.add(int, long) [tier 4]", MATCH_NONE},
        {"a.Cart.add", "a.Cart.add(int, long) [tier 4]", MATCH_PARTIAL},
        {"iadd", "Interpreter::iadd", MATCH_PARTIAL},
        {"iadd", "InterpreterLeadIn::iadd", MATCH_NONE},
        {"B::f", "A::B::f", MATCH_PARTIAL},
        {"str*", "f(std::string)", MATCH_NONE},
        {"work /my app/main.js:2:14", V8, MATCH_FUNCTION},
        {"work", V8, MATCH_PARTIAL},
        {"JS:*", V8, MATCH_PARTIAL},
        {"JS:*main.js:2:14", V8, MATCH_PARTIAL},
        {V8, "JS:^work /my app/main.js:2:14", MATCH_PARTIAL},
        {V8, V8, MATCH_EXACT},
        {"get size", "JS:^get size node:url:1:2", MATCH_PARTIAL},
        {"get", "JS:^get size node:url:1:2", MATCH_NONE},
        {"get", "JS:^get /my app/main.js:1:2", MATCH_PARTIAL},
        {"total", "[JIT] total@/srv/cart.rb:2", MATCH_PARTIAL},
        {"-@", "[JIT] -@@/srv/cart.rb:9", MATCH_PARTIAL},
        {"Cart::total", "TRACE-12$App\\Cart::total$4", MATCH_PARTIAL},
        {"w:driver/0", "$w:driver/0", MATCH_FUNCTION},
        {"w:driver", "$w:driver/0", MATCH_PARTIAL},
        {"$w:driver/0", "w:driver/0", MATCH_PARTIAL},
        {"driver", "w:driver/0", MATCH_PARTIAL},
        {"driver/0", "$w:driver/0", MATCH_PARTIAL},
        {"driver", "$w:driver/0", MATCH_PARTIAL},
        {"driver", "$w:driver/0-CodeInfoPrologue", MATCH_NONE},
        {"Cart.total", PYTHON, MATCH_PARTIAL},
        {"Cart::Total", DOTNET, MATCH_PARTIAL},
        {"Acme.Shop.Cart::Total", DOTNET, MATCH_PARTIAL},
        {"a[1]", "a1", MATCH_NONE},
        {"a[1]?*\\", "a[1]?*\\", MATCH_EXACT},
        {"odd\\xff\\x0a", "odd\xff\n", MATCH_EXACT},
        {"odd\xff\n", "odd\\xff\\x0a", MATCH_EXACT},
        {"*\\x0a", "odd\n", MATCH_PARTIAL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        if (match(cases[i].text, cases[i].symbol) != cases[i].match)
            fail_msg("'%s' on '%s'", cases[i].text, cases[i].symbol);
}

/* The symbol, or else the error's message. */
static void assert_choice(const char *text, const char *expected) {
    static const char *const names[] = {"A::twin", "B::twin", "B::twin", "copy", "A::copy",
                                        "mul*",    "mul2",    JAVA,      V8};
    g_autoptr(GPtrArray) symbols = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        g_ptr_array_add(symbols, (gpointer)names[i]);
    g_autoptr(GError) error = NULL;
    const char *chosen = choose_symbol(text, symbols, 7, &error);
    assert_string_equal(chosen ?: error->message, expected);
}

static void test_choice(G_GNUC_UNUSED void **state) {
    assert_choice("copy", "copy");
    assert_choice("mul*", "mul*");
    assert_choice("B::*", "B::twin");
    assert_choice("twin",
                  "'twin' matches several symbols; name one of them: 'A::twin' or 'B::twin'");
}

static void test_suggestions(G_GNUC_UNUSED void **state) {
    assert_choice("Twim", "process 7 has no symbol 'Twim'; did you mean 'A::twin' or 'B::twin'?");
    assert_choice("service", "process 7 has no symbol 'service'; did you mean "
                             "'org.apache.catalina.connector.CoyoteAdapter.service'?");
    assert_choice("JS:^work /my app/main.js:2:14",
                  "process 7 has no symbol 'JS:^work /my app/main.js:2:14'; did you mean '" V8
                  "'?");
    assert_choice("zebra",
                  "process 7 has no symbol 'zebra'; 'stubscope list -p 7' shows the symbols");
}

static void v8s_interpreted_functions_are_one_kind_on_every_node(G_GNUC_UNUSED void **state) {
    assert_int_equal(frame_kind_of_generated("JS:~f a.js:1:2"), FRAME_INTERPRETER);
    assert_int_equal(frame_kind_of_generated("Function:~f a.js:1"), FRAME_INTERPRETER);
    assert_int_equal(frame_kind_of_generated("LazyCompile:~f a.js:1"), FRAME_INTERPRETER);
    assert_int_equal(frame_kind_of_generated("LazyCompile:*f a.js:1"), FRAME_COMPILED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_function_and_tier),
        cmocka_unit_test(test_forms),
        cmocka_unit_test(test_choice),
        cmocka_unit_test(test_suggestions),
        cmocka_unit_test(v8s_interpreted_functions_are_one_kind_on_every_node),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
