#include "profile/runtimes/runtime.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/mappings.h"
#include "base/paths.h"
#include "base/proc_files.h"
#include "base/text.h"
#include "profile/runtimes/unnamed_processes.h"

#define SAMPLES_THAT_MATTER 100
#define GENERATED_SAMPLES_THAT_MATTER 10
#define WORD_SEPARATORS " \t\n\"';"

const struct runtime *const runtimes[] = {
    &runtime_node,
    &runtime_erlang,
    &runtime_python,
    &runtime_dotnet,
    &runtime_ruby,
    &runtime_julia,
    &runtime_php,
    &runtime_luajit,
    &runtime_qemu,
    &runtime_postgresql,
    &runtime_pypy,
    &runtime_deno,
    &runtime_bun,
    /* Java is last, because its names have no prefix to tell them by. */
    &runtime_java,
    NULL,
};

const struct runtime *runtime_by_name(const char *name, GError **error) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; runtimes[i]; i++) {
        if (!runtimes[i]->name)
            continue;
        if (g_ascii_strcasecmp(runtimes[i]->name, name) == 0)
            return runtimes[i];
        g_string_append_printf(names, "%s%s", i ? ", " : "", runtimes[i]->name);
    }
    fail_with(error, ERROR_MALFORMED, "there is no runtime '%s'; there are %s", name, names->str);
    return NULL;
}

const char *behind_last(char separator, const char *start, const char *end) {
    const char *found = memrchr(start, separator, (size_t)(end - start));
    return found ? found + 1 : start;
}

static bool matches(const char *text, const char *patterns) {
    g_auto(GStrv) list = g_strsplit(patterns, " ", -1);
    for (char **pattern = list; *pattern; pattern++)
        if (fnmatch(*pattern, text, 0) == 0)
            return true;
    return false;
}

bool file_name_matches(const char *path, const char *patterns) {
    g_autofree char *name = g_path_get_basename(path);
    cut_suffix(name, DELETED_SUFFIX);
    return matches(name, patterns);
}

bool file_has_text(const char *path, const char *text) {
    int fd = open_regular_file(AT_FDCWD, path, NULL, NULL);
    bool found = file_contains(fd, text);
    close_if_open(fd);
    return found;
}

bool command_is(const struct launch *launch, const char *patterns, const char *text) {
    if (!file_name_matches(launch->arguments[0], patterns))
        return false;
    g_autofree char *program = g_find_program_in_path(launch->arguments[0]);
    return program && file_has_text(program, text);
}

enum frame_pointers frame_pointers_of_runtime(const char *path, pid_t pid, char **recorded) {
    for (size_t i = 0; runtimes[i]; i++) {
        const struct runtime *runtime = runtimes[i];
        if (!runtime->frame_pointers ||
            !file_name_matches(path, runtime->promising_files ?: runtime->files))
            continue;
        if (!runtime->keeps_frame_pointers)
            return runtime->frame_pointers;
        g_auto(GStrv) arguments = pid ? process_strings(pid, "cmdline") : NULL;
        g_auto(GStrv) environment = pid ? process_strings(pid, "environ") : NULL;
        return runtime->keeps_frame_pointers(arguments ?: recorded, environment)
                   ? FRAME_POINTERS_KEPT
                   : runtime->frame_pointers;
    }
    return FRAME_POINTERS_UNSURE;
}

static const char *value_in(const struct launched_process *process, const char *variable) {
    char **environment = process->environment ? process->environment : process->launch->environment;
    const char *value = g_environ_getenv(environment, variable);
    return value ? value : "";
}

bool process_has_our_addition(const struct launched_process *process, const char *variable) {
    const char *addition = g_hash_table_lookup(process->launch->additions, variable);
    return addition && strstr(value_in(process, variable), addition);
}

static bool is_our_option(const struct launch *launch, const char *word) {
    return g_strv_contains((const char *const *)launch->arguments, word) &&
           !g_strv_contains((const char *const *)launch->as_typed, word);
}

bool process_has_our_option(const struct launched_process *process, const char *option) {
    return is_our_option(process->launch, option) &&
           (process->pid == process->launch->pid || !process->arguments ||
            g_strv_contains((const char *const *)process->arguments, option));
}

static bool any_word_matches(const char *text, const char *patterns, bool only_assignments) {
    g_auto(GStrv) words = g_strsplit_set(text, WORD_SEPARATORS, -1);
    for (char **word = words; *word; word++)
        if ((!only_assignments || (**word != '-' && strchr(*word, '='))) &&
            matches(*word, patterns))
            return true;
    return false;
}

bool user_asked_for(const struct launched_process *process, const char *variable,
                    const char *patterns) {
    const struct launch *launch = process->launch;
    g_autoptr(GString) value = g_string_new(value_in(process, variable));
    const char *addition = g_hash_table_lookup(launch->additions, variable);
    if (addition)
        g_string_replace(value, addition, "", 1);
    g_autofree char *typed = g_strjoinv(" ", launch->as_typed);
    g_autoptr(GString) arguments = g_string_new(NULL);
    for (char **word = process->arguments; word && *word; word++)
        if (!is_our_option(launch, *word))
            g_string_append_printf(arguments, "%s ", *word);
    /* If its arguments are unknown, search the command as it was typed. */
    return any_word_matches(value->str, patterns, false) ||
           any_word_matches(typed, patterns, process->arguments != NULL) ||
           any_word_matches(arguments->str, patterns, false);
}

bool process_has_word(const struct launched_process *process, const char *patterns) {
    char **const lists[] = {process->arguments, process->environment};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        for (char **word = lists[i]; word && *word; word++)
            if (matches(*word, patterns))
                return true;
    return false;
}

bool wrote_perf_map(const struct launched_process *process) {
    g_autofree char *map = file_path(process->tmp_folder,
                                     (struct file_name){FILE_PERF_MAP, .pid = process->inner_pid});
    return access(map, F_OK) == 0;
}

bool process_published(const struct launched_process *process) {
    return process->inherited_names || process->registered_code || process->dump_folder ||
           wrote_perf_map(process);
}

bool ran_unpublished_code(const struct launched_process *process) {
    return process->generated_samples >= GENERATED_SAMPLES_THAT_MATTER &&
           !process_published(process);
}

bool process_matters(const struct launched_process *process) {
    return process->samples >= SAMPLES_THAT_MATTER;
}

void note_unnamed(const struct launched_process *process, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *remedy = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    unnamed_processes_add(process->unnamed, process->name, process->pid, process->samples, remedy);
}
