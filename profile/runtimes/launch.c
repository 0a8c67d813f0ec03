#include "profile/runtimes/launch.h"

#include "base/file.h"

struct launch *launch_new(char **command, char **published) {
    struct launch *launch = g_new0(struct launch, 1);
    launch->arguments = g_strdupv(command);
    launch->as_typed = g_strdupv(command);
    launch->published = g_strdupv(published);
    launch->environment = g_get_environ();
    launch->additions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return launch;
}

void launch_free(struct launch *launch) {
    g_strfreev(launch->arguments);
    g_strfreev(launch->as_typed);
    g_strfreev(launch->published);
    g_strfreev(launch->environment);
    g_hash_table_unref(launch->additions);
    g_free(launch);
}

bool launch_publishes(const struct launch *launch, const char *runtime) {
    return launch->published && g_strv_contains((const char *const *)launch->published, runtime);
}

bool working_folder_is_tmp(void) {
    struct stat here, tmp;
    return stat(".", &here) == 0 && stat("/tmp", &tmp) == 0 && same_file(&here, &tmp);
}

bool launch_may_write_to_tmp(const struct launch *launch, const char *runtime) {
    return !working_folder_is_tmp() || launch_publishes(launch, runtime);
}

const char *launch_variable(const struct launch *launch, const char *variable) {
    const char *value = g_environ_getenv(launch->environment, variable);
    return value && *value ? value : NULL;
}

static void prepend(struct launch *launch, const char *variable, const char *text,
                    const char *separator) {
    g_autofree char *value = g_strjoin(separator, text, launch_variable(launch, variable), NULL);
    launch->environment = g_environ_setenv(launch->environment, variable, value, TRUE);
    g_hash_table_insert(launch->additions, g_strdup(variable), g_strdup(text));
}

void launch_add_to_variable(struct launch *launch, const char *variable, const char *text) {
    prepend(launch, variable, text, " ");
}

void launch_add_to_path(struct launch *launch, const char *variable, const char *folder) {
    prepend(launch, variable, folder, ":");
}

void launch_add_options(struct launch *launch, const char *options) {
    g_auto(GStrv) words = g_strsplit(options, " ", -1);
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    g_strv_builder_add(arguments, launch->arguments[0]);
    g_strv_builder_addv(arguments, (const char **)words);
    g_strv_builder_addv(arguments, (const char **)launch->arguments + 1);
    g_strfreev(launch->arguments);
    launch->arguments = g_strv_builder_end(arguments);
}
