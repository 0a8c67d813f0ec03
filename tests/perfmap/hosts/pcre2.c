/* Adopts the pages of PCRE2's JIT, which then goes on writing to them, and unmaps some. */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <assert.h>
#include <errno.h>
#include <pcre2.h>
#include <stdio.h>
#include <stubscope/perfmap.h>
#include <unistd.h>

static pcre2_code *compile(const char *pattern) {
    int error;
    size_t at;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, 0, &error, &at, NULL);
    assert(code && pcre2_jit_compile(code, PCRE2_JIT_COMPLETE) == 0);
    return code;
}

static int matches(const pcre2_code *code, const char *text) {
    static pcre2_match_data *data;
    data = data ?: pcre2_match_data_create(4, NULL);
    return pcre2_match(code, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0, 0, data, NULL) > 0;
}

/* PCRE2 has no call for it. Its code points to its JIT's record, which begins with the entries. */
static char *entry_of(const pcre2_code *code) {
    return *((char **const *)code)[4];
}

static int adopt(struct perfmap *map, const pcre2_code *code, const char *name) {
    size_t size, page = (size_t)getpagesize();
    pcre2_pattern_info(code, PCRE2_INFO_JITSIZE, &size);
    char *entry = entry_of(code), *first = entry - (size_t)entry % page;
    return perfmap_publish(map, name, entry, size)
               ?: perfmap_adopt_pages(map, first, (entry + size - first + page - 1) / page * page);
}

int main(void) {
    setlinebuf(stdout);
    struct perfmap *map;
    struct perfmap_probe_point point;
    assert(perfmap_open(NULL, &map) == 0);
    pcre2_code *first = compile("a+b"), *more[500];
    assert(adopt(map, first, "first") == -EPERM);
    assert(perfmap_handle_faults(map, PERFMAP_FAULTS_LIBRARY) == 0);
    assert(adopt(map, first, "first") == 0);
    assert(perfmap_probe_point(map, entry_of(first), &point) == 0);
    printf("uprobe:%s:\"%s\"\n", point.image, point.symbol);
    getchar();
    for (int i = 0; i < 100; i++)
        assert(matches(first, "xaab"));
    for (int i = 0; i < 500; i++) {
        more[i] = compile("(c|d)+\\d{2}");
        assert(adopt(map, more[i], "more") == 0);
    }
    for (int i = 0; i < 500; i++) {
        assert(matches(more[i], "cd42") && !matches(more[i], "cd4"));
        pcre2_code_free(more[i]);
    }
    pcre2_jit_free_unused_memory(NULL);
    perfmap_close(map);
    assert(matches(first, "ab"));
    puts("done");
}
