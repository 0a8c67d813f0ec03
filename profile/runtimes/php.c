/* From 8.0, opcache's JIT writes /tmp/jit-PID.dump and a perf map, which its workers share. */
#include <string.h>

#include "base/installed.h"
#include "profile/runtimes/runtime.h"

#define NAME "php"
#define PROGRAMS "php php[5-9] php[5-9][0-9] php[5-9].[0-9] php-cgi* php-fpm*"

/* It turns no JIT on, and a PHP without one ignores it. The user's own bits are kept. */
#define SETTING "opcache.jit_debug"
#define OPTION "-d" SETTING "=48|${" SETTING "}"

/* Installers ask PHP for this, to find where their own settings go. So it needs --publish. */
#define VARIABLE "PHP_INI_SCAN_DIR"

static const struct kind_rule kinds[] = {{"JIT$$*", FRAME_STUB, FROM_ANYWHERE}, {0}};

/* "JIT$Class::method", or "TRACE-NUMBER$Class::method$LINE". */
static bool parse(const char *symbol, struct parsed_name *name) {
    bool is_trace = g_str_has_prefix(symbol, "TRACE-");
    const char *dollar = is_trace || g_str_has_prefix(symbol, "JIT$") ? strchr(symbol, '$') : NULL;
    if (!dollar || dollar[1] == '$')
        return false;
    name->function = dollar + 1;
    if (is_trace)
        name->function_end = strrchr(name->function, '$') ?: name->function_end;
    name->short_start = behind_last('\\', name->function, name->function_end);
    name->is_osr = is_trace;
    return true;
}

static void before_launch(struct launch *launch) {
    if (launch_may_write_to_tmp(launch, NAME) && command_is(launch, PROGRAMS, "php_module_startup"))
        launch_add_options(launch, OPTION);
    g_autofree char *folder =
        launch_publishes(launch, NAME) ? installed_library("stubscope/php", NULL) : NULL;
    if (!folder)
        return;
    /* An empty entry stands for the folder that PHP scans without the variable. */
    bool is_set = g_environ_getenv(launch->environment, VARIABLE);
    g_autofree char *entries = g_strconcat(folder, is_set ? "" : ":", NULL);
    launch_add_to_path(launch, VARIABLE, entries);
}

static bool file_has_setting(const char *path) {
    g_autofree char *text = NULL;
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
           g_file_get_contents(path, &text, NULL, NULL) &&
           g_regex_match_simple("^\\h*" SETTING "\\h*=\\h*[\"']?(0x|[1-9$(])", text,
                                G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

/* Each of the paths, which colons separate, is an ini file or a folder of them. */
static bool paths_have_setting(const char *paths) {
    g_auto(GStrv) list = g_strsplit(paths ?: "", ":", -1);
    for (char **path = list; *path; path++) {
        g_autoptr(GPtrArray) files = files_matching(*path, "!(stubscope*).ini");
        g_ptr_array_add(files, g_strdup(*path));
        for (guint i = 0; i < files->len; i++)
            if (file_has_setting(files->pdata[i]))
                return true;
    }
    return false;
}

/* The folders that PHP was built to search are among the strings of its program. */
static bool built_in_paths_have_setting(const char *program) {
    g_autoptr(GMappedFile) file = g_mapped_file_new(program, FALSE, NULL);
    const char *at = file ? g_mapped_file_get_contents(file) : NULL;
    const char *end = at ? at + g_mapped_file_get_length(file) : NULL;
    while (at && (at = memmem(at, (size_t)(end - at), "\0/", 2))) {
        at++;
        g_autofree char *path = g_strndup(at, strnlen(at, (size_t)(end - at)));
        if (g_regex_match_simple("^[^:]*(php|/etc|/lib$)", path, G_REGEX_RAW, 0) &&
            g_file_test(path, G_FILE_TEST_IS_DIR) && paths_have_setting(path))
            return true;
    }
    return false;
}

static bool option_has_setting(char **word) {
    if (g_str_has_prefix(*word, "-c"))
        return paths_have_setting((*word)[2] ? *word + 2 : word[1]);
    if (g_str_has_prefix(*word, "--php-ini"))
        return paths_have_setting(strchr(*word, '=') ? strchr(*word, '=') + 1 : word[1]);
    return strstr(*word, SETTING "=") && strcmp(*word, OPTION) != 0;
}

/* Whether an option, or an ini file that it may have read, asks for the files too. In doubt, they
 * stay. */
static bool user_wants_files(const struct launched_process *process) {
    char **environment = process->environment ?: process->launch->environment;
    /* php-fpm's title hides its arguments. */
    char **const lists[] = {process->arguments, process->launch->as_typed};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        for (char **word = lists[i]; word && *word; word++)
            if (option_has_setting(word))
                return true;
    g_autofree char *beside = g_path_get_dirname(process->runtime_file);
    return paths_have_setting(g_environ_getenv(environment, "PHPRC")) ||
           paths_have_setting(g_environ_getenv(environment, VARIABLE)) ||
           paths_have_setting("php.ini") || paths_have_setting(beside) ||
           built_in_paths_have_setting(process->runtime_file);
}

static void after_process(const struct launched_process *process, struct temporary_files *files,
                          G_GNUC_UNUSED struct profile *profile) {
    bool has_variable = process_has_our_addition(process, VARIABLE);
    bool is_command = process_has_our_option(process, OPTION);
    if ((has_variable || is_command) && (process->dump_folder || wrote_perf_map(process)) &&
        !user_wants_files(process)) {
        temporary_files_add(files, process->tmp_folder, FILE_PERF_MAP, process->inner_pid, NULL);
        temporary_files_add(files, process->tmp_folder, FILE_JITDUMP, process->inner_pid, NULL);
    }
    if (!ran_unpublished_code(process))
        return;
    if (is_command)
        note_unnamed(process, "PHP's JIT wrote no names; it needs a /tmp that it can write to, and "
                              "no " SETTING " of yours without the bits 48");
    else if (launch_publishes(process->launch, NAME))
        note_unnamed(process, "this PHP did not take our setting; start it with -d " SETTING "=48");
    else if (working_folder_is_tmp())
        note_unnamed(process, NOT_IN_TMP NAME);
    else
        note_unnamed(process, "a PHP that another program starts names its JIT's code if you give "
                              "record --publish " NAME);
}

const struct runtime runtime_php = {
    .name = NAME,
    .kinds = kinds,
    .parse_name = parse,
    .files = PROGRAMS " opcache.so libphp*.so",
    .before_launch = before_launch,
    .not_publishing = "PHP's JIT is not naming its code; start it with -d " SETTING "=48",
    .switch_words = "*" SETTING "=48",
    .jit_may_be_off = true,
    .after_process = after_process,
};
