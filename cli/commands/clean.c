#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/paths.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/upkeep/sweep.h"

#define SERVICE_FOLDER "/var/lib/stubscope"
#define DAY_SECONDS (24 * 3600)

static struct {
    int64_t age_seconds;
    gboolean dry_run;
    char *dir, *root;
} given = {.age_seconds = 7 * DAY_SECONDS};

static struct {
    uint64_t files, bytes;
    bool failed;
} total;

static gboolean store_age(const char *option, const char *value, G_GNUC_UNUSED gpointer unused,
                          GError **error) {
    static const struct {
        const char *unit;
        int seconds;
    } units[] = {{"s", 1}, {"m", 60}, {"h", 3600}, {"d", DAY_SECONDS}};
    char *end;
    uint64_t number = g_ascii_strtoull(value, &end, 10);
    for (size_t i = 0; i < G_N_ELEMENTS(units) && g_ascii_isdigit(*value); i++) {
        if (number <= 1000000 && (strcmp(end, units[i].unit) == 0 || (!number && !*end))) {
            given.age_seconds = (int64_t)number * units[i].seconds;
            return TRUE;
        }
    }
    g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
                "%s takes an age such as 30s, 15m, 12h, 7d or 0, not '%s'", option, value);
    return FALSE;
}

static const GOptionEntry options[] = {
    {"older-than", 0, 0, G_OPTION_ARG_CALLBACK, (gpointer)store_age,
     "Keep what was written within this time (default 7d)", "AGE"},
    {"dry-run", 0, 0, G_OPTION_ARG_NONE, &given.dry_run, "Only list what would be removed", NULL},
    {"dir", 0, 0, G_OPTION_ARG_FILENAME, &given.dir,
     "Clean only this folder, and the perf maps of its processes", "FOLDER"},
    {"root", 0, 0, G_OPTION_ARG_FILENAME, &given.root,
     "Look for /tmp, /var/tmp and " SERVICE_FOLDER " below this folder", "FOLDER"},
    OPTION_JSON,
    {0},
};

static void report(const char *path, uint64_t bytes, int error) {
    if (error) {
        notice("cannot remove %s: %s", path, g_strerror(error));
        total.failed = true;
        return;
    }
    total.files++;
    total.bytes += bytes;
    g_autofree char *shown = printable(path);
    if (common_options.json)
        print_json_line(json_pack("{ss sI sb}", "path", shown, "bytes", (json_int_t)bytes,
                                  "removed", !given.dry_run));
    else
        puts(shown);
}

/* The system's own folders may be links, which only root can have made. */
static struct folder *open_system_folder(const char *path) {
    g_autofree char *below = g_strconcat(given.root ?: "", path, "/", NULL);
    return folder_open(below);
}

static void sweep_default_folders(const struct sweep *sweep) {
    g_autoptr(Folder) parent = open_system_folder("/var/tmp");
    g_autoptr(GPtrArray) entries = folder_list(parent);
    for (unsigned i = 0; i < entries->len; i++) {
        const struct leftover *entry = entries->pdata[i];
        g_autofree char *path = g_build_filename("/var/tmp", entry->path, NULL);
        g_autofree char *own = g_strdup_printf(PERFMAP_DEFAULT_DIR_FORMAT, entry->status.st_uid);
        g_autoptr(Folder) folder = strcmp(path, own) == 0 ? folder_enter(parent, entry) : NULL;
        if (folder)
            sweep_folder(sweep, folder, true);
    }
    g_autofree char *service_path = g_strconcat(given.root ?: "", SERVICE_FOLDER, NULL);
    g_autoptr(Folder) service = folder_open(service_path);
    if (service)
        sweep_folder(sweep, service, true);
    sweep_host_copies(sweep);
}

static enum exit_status run(G_GNUC_UNUSED int count, G_GNUC_UNUSED char **operands) {
    if ((given.dir && !*given.dir) || (given.root && !*given.root))
        return fail_usage("a folder's name cannot be empty");
    if (given.root && !g_file_test(given.root, G_FILE_TEST_IS_DIR))
        return fail("%s is not a folder", given.root);
    /* Before reading /proc, so that a process which starts meanwhile writes after the cutoff. */
    int64_t cutoff_ns = MAX(g_get_real_time() - given.age_seconds * G_USEC_PER_SEC, 0) * 1000;
    g_autoptr(GError) error = NULL;
    g_autoptr(RunningProcesses) running = running_processes_read(&error);
    if (!running)
        return fail("%s", error->message);
    g_autoptr(Folder) tmp = open_system_folder("/tmp");
    const struct sweep sweep = {running, tmp, cutoff_ns, given.dry_run, report};

    bool is_default;
    g_autofree char *chosen = published_folder(given.dir, &is_default);
    if (!is_default) {
        g_autofree char *path = g_canonicalize_filename(chosen, NULL);
        g_autoptr(Folder) folder = folder_open(path);
        int cause = errno;
        if (!folder)
            return fail("cannot open %s: %s", path,
                        g_file_test(path, G_FILE_TEST_IS_SYMLINK) ? "it is a symbolic link"
                                                                  : g_strerror(cause));
        sweep_folder(&sweep, folder, false);
    } else {
        sweep_default_folders(&sweep);
    }
    fflush(stdout);
    g_autofree char *size = g_format_size(total.bytes);
    notice("%s %ju file%s, %s", given.dry_run ? "would remove" : "removed", (uintmax_t)total.files,
           total.files == 1 ? "" : "s", size);
    return total.failed ? STATUS_FAILED : STATUS_OK;
}

const struct command command_clean = {
    .name = "clean",
    .summary = "Remove Stubscope's files of processes that have ended",
    .options = options,
    .run = run,
};
