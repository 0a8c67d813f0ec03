#include "profile/symbolizer/kernel_symbols.h"

#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <time.h>

#include "profile/symbolizer/symbol_table.h"

/* kallsyms gives no sizes. Outside the kernel proper, what follows a function may be unlisted. */
#define CORE_FUNCTION_MAX ((uint64_t)1 << 20)
#define MODULE_FUNCTION_MAX ((uint64_t)16 << 10)
#define BOOT_TIME_SLACK 2

struct kernel_symbols {
    struct symbol_table *table;
    uint64_t shift; /* from a recorded address to the table's */
    bool same_boot;
    enum doubt doubt; /* for every address */
};

struct kallsyms_line {
    uint64_t address;
    char type;
    const char *name;
    bool in_module;
};

static bool parse_line(char *text, struct kallsyms_line *line) {
    char *rest;
    line->address = strtoull(text, &rest, 16);
    if (rest == text || strnlen(rest, 4) < 4)
        return false;
    line->type = rest[1];
    line->name = rest + 3;
    char *end = rest + 3 + strcspn(line->name, "\t\n");
    line->in_module = *end == '\t';
    *end = '\0';
    return true;
}

static void add_line(struct kernel_symbols *kernel, const struct kallsyms_line *line) {
    if (line->in_module && !kernel->same_boot)
        return;
    /* Anything but a function only ends the one before it. */
    bool is_code = strchr("tTwW", line->type) && !g_str_has_suffix(line->name, "_etext") &&
                   strcmp(line->name, "_einittext") != 0;
    uint64_t reach = line->in_module ? MODULE_FUNCTION_MAX : CORE_FUNCTION_MAX;
    /* Of aliases, perf takes the last: __x64_sys_getpid, and not __ia32_sys_getpid. */
    if (is_code)
        symbol_table_take_back(kernel->table, line->address);
    symbol_table_add_label(kernel->table, line->address, is_code ? reach : 0,
                           is_code ? line->name : "", is_code ? RANK_GLOBAL : RANK_BOUNDARY);
}

/* Returns false if the file shows no address. */
static bool read_kallsyms(struct kernel_symbols *kernel, FILE *file,
                          const struct symbolizer_options *options, bool *anchored) {
    g_autofree char *text = NULL;
    size_t capacity = 0;
    bool visible = false;
    for (struct kallsyms_line line; getline(&text, &capacity, file) > 0;) {
        if (!parse_line(text, &line) || !line.address)
            continue;
        visible = true;
        if (options->kernel_symbol_address && !line.in_module &&
            g_strcmp0(line.name, options->kernel_symbol) == 0) {
            kernel->shift = line.address - options->kernel_symbol_address;
            kernel->same_boot &= !kernel->shift;
            *anchored = true;
        }
        add_line(kernel, &line);
    }
    return visible;
}

bool recorded_on_running_kernel(const struct symbolizer_options *options) {
    struct build_id running = build_id_of_running_kernel();
    return !options->kernel_build_id.size || build_id_equal(&running, &options->kernel_build_id);
}

static bool recorded_since_boot(const struct symbolizer_options *options) {
    struct sysinfo system;
    return !options->ended || (sysinfo(&system) == 0 &&
                               options->ended + BOOT_TIME_SLACK >= time(NULL) - system.uptime);
}

struct kernel_symbols *kernel_symbols_parse(FILE *file, bool running,
                                            const struct symbolizer_options *options) {
    struct kernel_symbols *kernel = g_new0(struct kernel_symbols, 1);
    kernel->table = symbol_table_new();
    kernel->same_boot = running && recorded_since_boot(options);
    bool anchored = false;
    if (!file || !read_kallsyms(kernel, file, options, &anchored))
        kernel->doubt = running ? DOUBT_KERNEL_HIDDEN : DOUBT_KERNEL_CHANGED;
    else if (!kernel->same_boot && !(anchored && options->kernel_build_id.size))
        kernel->doubt = DOUBT_KERNEL_CHANGED;
    symbol_table_sort(kernel->table);
    return kernel;
}

struct kernel_symbols *kernel_symbols_read(const struct symbolizer_options *options) {
    bool running = recorded_on_running_kernel(options);
    g_autofree char *path = running ? g_strdup("/proc/kallsyms")
                                    : build_id_cache_path(&options->kernel_build_id, "kallsyms");
    FILE *file = fopen(path, "re");
    struct kernel_symbols *kernel = kernel_symbols_parse(file, running, options);
    if (file)
        fclose(file);
    return kernel;
}

void kernel_symbols_free(struct kernel_symbols *kernel) {
    if (kernel)
        symbol_table_free(kernel->table);
    g_free(kernel);
}

const char *kernel_symbols_find(struct kernel_symbols *kernel, uint64_t address,
                                enum doubt *doubt) {
    *doubt = kernel->doubt;
    if (*doubt)
        return NULL;
    const char *name = symbol_table_find(kernel->table, address + kernel->shift);
    if (!name)
        *doubt = kernel->same_boot ? DOUBT_NO_SYMBOL : DOUBT_KERNEL_CHANGED;
    return name;
}
