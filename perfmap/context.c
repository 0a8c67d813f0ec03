#include "perfmap/context.h"

#include <errno.h>
#include <stdio.h>

#include "perfmap/base/name_text.h"
#include "perfmap/files/log_file.h"

static const char *cause_of(int error) {
    switch (error) {
    case LOG_OVERWRITTEN:
        return "another writer in this process overwrites it";
    case LOG_REMOVED:
        return "it was removed";
    case -ENOSPC:
        return "the disk is full or nearly full";
    case -ELOOP:
        return "it is a symbolic link";
    case -EPERM:
        return "it belongs to another user, is no plain file, or is mounted noexec";
    default:
        return strerror(-error);
    }
}

void pm_report_fault(struct context *context, struct fault fault) {
    enum {
        SUBJECT_MAX = 400
    };
    char line[NAME_TEXT_MAX(SUBJECT_MAX) + 256];
    char *end = pm_printable_text(line, fault.subject, strnlen(fault.subject, SUBJECT_MAX));
    snprintf(end, sizeof line - (size_t)(end - line), ": %s; %s",
             fault.cause ?: cause_of(fault.error), fault.consequence);
    context->errors++;
    context->last_error = fault.error;
    for (const struct perfmap *map = context->handles; map; map = map->next)
        if (map->diagnostic)
            map->diagnostic(map->diagnostic_context,
                            &(struct perfmap_diagnostic){fault.sink, fault.error, line});
}
