#include "profile/runtimes/attachment.h"

#include "base/clock.h"
#include "profile/runtimes/runtime.h"

static gpointer run_hook(gpointer data) {
    struct attachment *attachment = data;
    attachment->attached = attachment->runtime->attach(attachment);
    attachment->returned = true;
    return NULL;
}

struct attachment *attachment_start(const struct runtime *runtime,
                                    const struct launched_process *process, bool was_running,
                                    uint64_t code_from) {
    struct attachment *attachment = g_new(struct attachment, 1);
    *attachment = (struct attachment){
        .pid = process->pid,
        .launch = process->launch,
        .began = clock_now_ns(),
        .code_from = code_from,
        .process = process,
        .was_running = was_running,
        .runtime = runtime,
        .notes = g_ptr_array_new_with_free_func(g_free),
    };
    g_autoptr(GError) error = NULL;
    attachment->thread = g_thread_try_new("attach", run_hook, attachment, &error);
    if (error)
        attachment_note(attachment, "cannot attach to process %d: %s", process->pid,
                        error->message);
    return attachment;
}

void attachment_wait(struct attachment *attachment) {
    if (attachment->thread)
        g_thread_join(g_steal_pointer(&attachment->thread));
}

static void give_notes(struct attachment *attachment, struct profile *profile) {
    for (guint i = 0; i < attachment->notes->len; i++)
        profile_note(profile, "%s", (const char *)attachment->notes->pdata[i]);
    g_ptr_array_set_size(attachment->notes, 0);
}

void attachment_describe(struct attachment *attachment, struct profile *profile) {
    if (attachment->attached && attachment->runtime->explain_attach)
        attachment->runtime->explain_attach(attachment);
    give_notes(attachment, profile);
}

void attachment_finish(struct attachment *attachment, struct temporary_files *files,
                       struct profile *profile) {
    attachment->ending = true;
    attachment_wait(attachment);
    attachment_describe(attachment, profile);
    if (attachment->attached && attachment->runtime->detach)
        attachment->runtime->detach(attachment, files);
    give_notes(attachment, profile);
    g_ptr_array_unref(attachment->notes);
    g_free(attachment);
}

void attachment_note(struct attachment *attachment, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(attachment->notes, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}
