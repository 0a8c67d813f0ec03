#include "jvmti/attach/attach.h"
#include "cli/command.h"

static gboolean probes;
static char *dir;
static char *sinks;

static enum exit_status run(G_GNUC_UNUSED int count, char **operands) {
    g_autoptr(GError) error = NULL;
    pid_t pid;
    if (!parse_pid(operands[0], &pid, &error))
        return fail_usage("%s", error->message);
    /* The JVM has a working folder of its own. */
    g_autofree char *absolute_dir = dir ? g_canonicalize_filename(dir, NULL) : NULL;
    const struct jvm_attach_options options = {
        .probes = probes, .dir = absolute_dir, .sinks = sinks};
    g_auto(GStrv) messages = jvm_attach(pid, &options, &error);
    if (!messages)
        return fail("%s", error->message);
    for (char **message = messages; *message; message++)
        notice("%s", *message);
    return STATUS_OK;
}

const struct command command_attach = {
    .name = "attach",
    .operands = "PID",
    .summary = "Make a running JVM publish its stubs, bytecodes and methods",
    .min_operands = 1,
    .max_operands = 1,
    .options =
        (const GOptionEntry[]){
            {"probes", 0, 0, G_OPTION_ARG_NONE, &probes,
             "Also let bpftrace probe its stubs and bytecodes", NULL},
            {"dir", 0, 0, G_OPTION_ARG_FILENAME, &dir,
             "Where its journal, jitdump and image go, as the JVM sees it", "FOLDER"},
            {"sinks", 0, 0, G_OPTION_ARG_STRING, &sinks,
             "What to write: any of journal,perfmap,jitdump,ring,gdb", "LIST"},
            G_OPTION_ENTRY_NULL,
        },
    .run = run,
};
