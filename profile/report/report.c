#include "profile/report/report.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/proc_files.h"
#include "base/temporary.h"
#include "base/text.h"
#include "profile/report/writers.h"
#include "profile/view/period.h"

char *report_title(const struct profile *profile) {
    const struct profile_info *info = &profile->info;
    char *title = printable(info->title ?: "Profile");
    if (!info->is_windowed)
        return title;
    g_autofree char *bare = title;
    g_autofree char *when = interval_text(
        (struct interval){info->start_unix_ns, info->start_unix_ns + info->duration_ns});
    return g_strconcat(when, ": ", bare, NULL);
}

double base_scale(const struct profile *profile, const struct profile *base) {
    if (!base || base->info.unit == profile->info.unit || base->totals.weight == 0)
        return 1;
    return profile->totals.weight / base->totals.weight;
}

static report_writer *writer_for(const char *path, GError **error) {
    static const struct {
        const char *ending;
        report_writer *write;
    } formats[] = {
        {".folded", write_folded}, {".html", write_html}, {".pb.gz", write_pprof},
        {".svg", write_svg},       {".txt", write_text},
    };
    g_autofree char *lower = g_ascii_strdown(path, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_str_has_suffix(lower, formats[i].ending))
            return formats[i].write;
    fail_with(error, ERROR_UNSUPPORTED,
              "'%s' must end in .html, .svg, .txt, .folded or .pb.gz, which says the format", path);
    return NULL;
}

bool is_report_path(const char *path) {
    return strcmp(path, REPORT_STANDARD_OUTPUT) == 0 || writer_for(path, NULL);
}

bool is_drawn_report(const char *path) {
    return writer_for(path, NULL) == write_html || writer_for(path, NULL) == write_svg;
}

static bool cannot_write(const char *path, const char *reason, GError **error) {
    return fail_with(error, ERROR_SYSTEM, "cannot write %s: %s", path, reason);
}

/* A file beside the report, which has no name until it is whole. */
struct draft {
    char *target; /* where a symbolic link leads, so that the link stays */
    char *path;   /* its name for a moment, since only rename can replace a file */
    mode_t mode;
    FILE *stream;
};

static void draft_discard(struct draft *draft) {
    if (draft->stream)
        fclose(draft->stream);
    g_free(draft->path);
    g_free(draft->target);
}

static bool draft_open(struct draft *draft, const char *path, GError **error) {
    struct stat old;
    bool replaces = stat(path, &old) == 0;
    if (!replaces && errno != ENOENT)
        return cannot_write(path, g_strerror(errno), error);
    if (replaces && !S_ISREG(old.st_mode))
        return cannot_write(path, "it is not a regular file", error);
    draft->target = replaces ? realpath(path, NULL) : g_strdup(path);
    if (!draft->target || (replaces && access(path, W_OK) != 0))
        return cannot_write(path, g_strerror(errno), error);

    g_autofree char *folder = g_path_get_dirname(draft->target);
    draft->path = g_strdup_printf("%s/.stubscope-%08x", folder, g_random_int());
    draft->mode = replaces ? old.st_mode & 0777 : 0666;
    int fd = open_unnamed_file(folder, draft->mode);
    if (fd < 0)
        return cannot_write(path, g_strerror(errno), error);
    draft->stream = fdopen(fd, "w");
    if (!draft->stream) {
        cannot_write(path, g_strerror(errno), error);
        close(fd);
    }
    return draft->stream != NULL;
}

/* For a file system that cannot link an unnamed file, such as NFS. */
static bool draft_copy(const struct draft *draft) {
    int copy = open(draft->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, draft->mode);
    if (copy < 0)
        return false;
    off_t offset = 0;
    ssize_t sent;
    while ((sent = sendfile(copy, fileno(draft->stream), &offset, G_MAXINT)) > 0)
        continue;
    return close(copy) == 0 && sent == 0;
}

/* While the draft has a name, signals are blocked and nothing is allocated, so it is never left. */
static bool draft_publish(const struct draft *draft) {
    if (fflush(draft->stream) != 0 || ferror(draft->stream))
        return false;
    struct descriptor_path unnamed = descriptor_path(fileno(draft->stream));
    sigset_t all, old_mask;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &old_mask);
    bool published =
        (linkat(AT_FDCWD, unnamed.text, AT_FDCWD, draft->path, AT_SYMLINK_FOLLOW) == 0 ||
         draft_copy(draft)) &&
        rename(draft->path, draft->target) == 0;
    int cause = errno;
    if (!published)
        unlink(draft->path);
    pthread_sigmask(SIG_SETMASK, &old_mask, NULL);
    errno = cause;
    return published;
}

bool report_check_path(const char *path, GError **error) {
    if (strcmp(path, REPORT_STANDARD_OUTPUT) == 0)
        return true;
    __attribute__((cleanup(draft_discard))) struct draft draft = {0};
    return writer_for(path, error) && draft_open(&draft, path, error);
}

static bool write_file(const struct profile *profile, const struct profile *base, const char *path,
                       GError **error) {
    __attribute__((cleanup(draft_discard))) struct draft draft = {0};
    report_writer *writer = writer_for(path, error);
    if (!writer || !draft_open(&draft, path, error))
        return false;
    writer(draft.stream, profile, base);
    return draft_publish(&draft) || cannot_write(path, g_strerror(errno), error);
}

static bool print_folded(const struct profile *profile, const struct profile *base,
                         GError **error) {
    write_folded(stdout, profile, base);
    bool printed = fflush(stdout) == 0 && !ferror(stdout);
    clearerr(stdout);
    return printed || cannot_write("standard output", g_strerror(errno), error);
}

bool report_write(const struct profile *profile, const struct profile *base, const char *path,
                  GError **error) {
    /* A file size limit is an error like any other. */
    struct sigaction old_action;
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = SIG_IGN}, &old_action);
    bool written = strcmp(path, REPORT_STANDARD_OUTPUT) == 0
                       ? print_folded(profile, base, error)
                       : write_file(profile, base, path, error);
    sigaction(SIGXFSZ, &old_action, NULL);
    return written;
}

char *report_write_elsewhere(const struct profile *profile, const struct profile *base,
                             const char *path) {
    g_autofree char *name =
        g_path_get_basename(strcmp(path, REPORT_STANDARD_OUTPUT) == 0 ? "profile.folded" : path);
    const char *const places[] = {temporary_folder(), "/var/tmp", "/tmp", g_get_home_dir()};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        /* In a new folder it is private, and replaces nothing. */
        g_autofree char *folder = g_build_filename(places[i], "stubscope-report-XXXXXX", NULL);
        if (!g_mkdtemp(folder))
            continue;
        g_autofree char *elsewhere = g_build_filename(folder, name, NULL);
        if (report_write(profile, base, elsewhere, NULL))
            return g_steal_pointer(&elsewhere);
        rmdir(folder);
    }
    return NULL;
}
