#include "cli/command.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"

struct common_options common_options;

enum exit_status fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vnotice(format, arguments);
    va_end(arguments);
    return STATUS_FAILED;
}

enum exit_status fail_usage(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *problem = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    notice("%s (see '%s --help')", problem, g_get_prgname());
    return STATUS_USAGE;
}

bool parse_pid(const char *text, pid_t *pid, GError **error) {
    guint64 value;
    if (!g_ascii_string_to_unsigned(text, 10, 1, G_MAXINT, &value, NULL))
        return fail_with(error, ERROR_MALFORMED, "'%s' is not a process id", text);
    *pid = (pid_t)value;
    return true;
}

gboolean store_pid_option(G_GNUC_UNUSED const char *option, const char *value,
                          G_GNUC_UNUSED gpointer unused, GError **error) {
    return parse_pid(value, &common_options.pid, error);
}

gboolean store_duration_option(G_GNUC_UNUSED const char *option, const char *value,
                               G_GNUC_UNUSED gpointer unused, GError **error) {
    double *seconds = &common_options.duration_seconds;
    return (parse_seconds(value, seconds) && *seconds > 0) ||
           fail_with(error, ERROR_MALFORMED,
                     "--duration takes a number of seconds above 0, not '%s'", value);
}

/* GLib leaves "--" in place when an operand after it begins with a dash. */
static int drop_separator(int count, char **operands, bool only_first) {
    for (int i = 0; i < (only_first ? MIN(count, 1) : count); i++) {
        if (strcmp(operands[i], "--") == 0) {
            memmove(&operands[i], &operands[i + 1], (size_t)(count - i) * sizeof *operands);
            return count - 1;
        }
    }
    return count;
}

enum exit_status command_run(const struct command *command, int argc, char **argv) {
    g_autofree char *full_name = g_strconcat("stubscope ", command->name, NULL);
    g_set_prgname(full_name);

    g_autoptr(GOptionContext) context = g_option_context_new(command->operands);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_strict_posix(context, command->operands_end_options);
    if (command->options)
        g_option_context_add_main_entries(context, command->options, NULL);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(context, &argc, &argv, &error))
        return fail_usage("%s", error->message);

    char **operands = argv + 1;
    operands[argc - 1] = NULL;
    int count = drop_separator(argc - 1, operands, command->operands_end_options);
    if (count < command->min_operands)
        return fail_usage("%s needs %s", command->name, command->operands);
    if (count > command->max_operands)
        return fail_usage("unexpected argument '%s'", operands[command->max_operands]);
    return command->run(count, operands);
}
