#include "perfmap/files/file_name.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stubscope/journal.h>

#include "perfmap/base/buffer.h"
#include "perfmap/base/vector.h"

/* P stands for the pid, I for the id and N for the number. */
static const struct {
    const char *pattern;
    bool has_drafts;
} kinds[] = {
    [FILE_OTHER] = {"", false},
    [FILE_JOURNAL] = {PERFMAP_FILE_PREFIX "P-I" PERFMAP_JOURNAL_SUFFIX, true},
    [FILE_IMAGE] = {PERFMAP_FILE_PREFIX "P-I-N" PERFMAP_IMAGE_SUFFIX, true},
    [FILE_JITDUMP_FOLDER] = {PERFMAP_FILE_PREFIX "P-I", false},
    [FILE_JITDUMP] = {"jit-P.dump", true},
    [FILE_INJECTED] = {"jitted-P-N.so", false},
    [FILE_PERF_MAP] = {"perf-P.map", true},
    [FILE_SYMFS] = {"perf-P.symfs", false},
};

struct file_name_text pm_file_name_format(struct file_name name) {
    struct file_name_text out = {""};
    char *end = out.text;
    for (const char *next = kinds[name.kind].pattern; *next; next++) {
        if (*next == 'P')
            end += sprintf(end, "%d", name.pid);
        else if (*next == 'I')
            end += sprintf(end, "%016" PRIx64, name.id);
        else if (*next == 'N')
            end += sprintf(end, "%" PRIu64, name.number);
        else
            *end++ = *next;
    }
    if (name.is_draft)
        stpcpy(end, PERFMAP_DRAFT_SUFFIX);
    return out;
}

static bool read_as(const char *text, struct file_name *name) {
    char *rest = (char *)text;
    for (const char *next = kinds[name->kind].pattern; *next; next++) {
        if (*next == 'P')
            name->pid = (pid_t)smaller(strtoull(rest, &rest, 10), INT_MAX);
        else if (*next == 'I')
            name->id = strtoull(rest, &rest, 16);
        else if (*next == 'N')
            name->number = strtoull(rest, &rest, 10);
        else if (*rest++ != *next)
            return false;
    }
    name->is_draft = *rest && kinds[name->kind].has_drafts;
    /* strtoull also takes signs, spaces and any count of digits, so compare with our spelling. */
    return name->pid && strcmp(pm_file_name_format(*name).text, text) == 0;
}

struct file_name pm_file_name_parse(const char *path) {
    const char *slash = strrchr(path, '/');
    for (enum file_kind kind = FILE_JOURNAL; kind < COUNT_OF(kinds); kind++) {
        struct file_name name = {.kind = kind};
        if (read_as(slash ? slash + 1 : path, &name))
            return name;
    }
    return (struct file_name){.kind = FILE_OTHER};
}
