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
    if (file_name_matches(launch->arguments[0], PROGRAMS))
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

static void after_process(const struct launched_process *process, struct temporary_files *files,
                          G_GNUC_UNUSED struct profile *profile) {
    bool has_variable = process_has_our_addition(process, VARIABLE);
    bool is_command = process_has_our_option(process, OPTION);
    if ((has_variable || is_command) && !user_asked_for(process, VARIABLE, "*" SETTING "=*")) {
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
    .jit_may_be_off = true,
    .after_process = after_process,
};
