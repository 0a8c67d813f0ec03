#include "profile/symbols/kernel_symbols.h"

#include <string.h>
#include <sys/sysinfo.h>
#include <time.h>

#include "profile/formats/elf/symbol_table.h"

/* kallsyms gives no sizes. Outside the kernel proper, what follows a function may be unlisted. */
#define CORE_FUNCTION_MAX ((uint64_t)1 << 20)
#define MODULE_FUNCTION_MAX ((uint64_t)16 << 10)
#define BOOT_TIME_SLACK 2

struct kernel_symbols {
    struct symbol_table *table;
    uint64_t shift;      /* from a recorded address to the table's */
    uint64_t core_start; /* the code of the kernel proper */
    uint64_t core_end;
    bool same_boot;
    enum cause cause; /* for every address */
};

struct kallsyms_line {
    uint64_t address;
    char type;
    const char *name;
    bool in_module;
};

static bool parse_line(char *text, struct kallsyms_line *line) {
    char *rest = text;
    /* strtoull would take as long as all the rest. */
    for (line->address = 0; g_ascii_isxdigit(*rest); rest++)
        line->address = line->address << 4 | (uint64_t)((*rest & 0xf) + (*rest > '9' ? 9 : 0));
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
    if (is_code && !line->in_module) {
        kernel->core_start = MIN(kernel->core_start ?: line->address, line->address);
        kernel->core_end = MAX(kernel->core_end, line->address);
    }
    uint64_t reach = line->in_module ? MODULE_FUNCTION_MAX : CORE_FUNCTION_MAX;
    /* Of aliases, perf takes the last: __x64_sys_getpid, and not __ia32_sys_getpid. */
    if (is_code)
        symbol_table_remove_last(kernel->table, line->address);
    symbol_table_add_label(kernel->table, line->address, is_code ? reach : 0,
                           is_code ? line->name : "", is_code ? RANK_GLOBAL : RANK_BOUNDARY);
}

/* Returns false if the file shows no address. */
static bool read_kallsyms(struct kernel_symbols *kernel, FILE *file,
                          const struct recording_info *recording, bool *anchored) {
    g_autofree char *text = NULL;
    size_t capacity = 0;
    bool visible = false;
    for (struct kallsyms_line line; getline(&text, &capacity, file) > 0;) {
        if (!parse_line(text, &line) || !line.address)
            continue;
        visible = true;
        if (recording->kernel_symbol_address && !line.in_module &&
            g_strcmp0(line.name, recording->kernel_symbol) == 0) {
            kernel->shift = line.address - recording->kernel_symbol_address;
            kernel->same_boot &= !kernel->shift;
            *anchored = true;
        }
        add_line(kernel, &line);
    }
    return visible;
}

static bool recorded_since_boot(const struct recording_info *recording) {
    struct sysinfo system;
    return !recording->clock.ended ||
           (sysinfo(&system) == 0 &&
            recording->clock.ended + BOOT_TIME_SLACK >= time(NULL) - system.uptime);
}

struct kernel_symbols *kernel_symbols_parse(FILE *file, bool running,
                                            const struct recording_info *recording) {
    struct kernel_symbols *kernel = g_new0(struct kernel_symbols, 1);
    kernel->table = symbol_table_new();
    kernel->same_boot = running && recorded_since_boot(recording);
    bool anchored = false;
    if (!file || !read_kallsyms(kernel, file, recording, &anchored))
        kernel->cause = running ? CAUSE_KERNEL_HIDDEN : CAUSE_KERNEL_CHANGED;
    else if (!kernel->same_boot && !(anchored && recording->kernel_build_id.size))
        kernel->cause = CAUSE_KERNEL_CHANGED;
    symbol_table_sort(kernel->table);
    return kernel;
}

struct kernel_symbols *kernel_symbols_read(const struct recording_info *recording) {
    bool running = recorded_on_running_kernel(recording);
    g_autofree char *path = running ? g_strdup("/proc/kallsyms")
                                    : build_id_cache_path(&recording->kernel_build_id, "kallsyms");
    FILE *file = fopen(path, "re");
    char buffer[BUFSIZ]; /* /proc would have stdio read 1 KiB at a time */
    if (file)
        setbuffer(file, buffer, sizeof buffer);
    struct kernel_symbols *kernel = kernel_symbols_parse(file, running, recording);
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
                                enum cause *cause) {
    *cause = kernel->cause;
    if (*cause)
        return NULL;
    const char *name = symbol_table_find(kernel->table, address + kernel->shift);
    if (!name)
        *cause = kernel->same_boot ? CAUSE_NO_SYMBOL : CAUSE_KERNEL_CHANGED;
    return name;
}

bool kernel_symbols_are_fixed_at(const struct kernel_symbols *kernel, uint64_t address) {
    address += kernel->shift;
    return kernel->cause || (address >= kernel->core_start && address <= kernel->core_end);
}
