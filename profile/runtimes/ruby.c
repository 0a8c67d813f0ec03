/* From 3.3, YJIT writes a perf map and keeps frame pointers. It opens that map anew for each block,
 * and aborts if it cannot, as after a change of user or at the limit of descriptors. So this needs
 * --publish. */
#include <string.h>

#include "base/installed.h"
#include "profile/runtimes/runtime.h"

#define NAME "ruby"
#define PREFIX "[JIT] "
#define OPTION "--yjit-perf"

/* An older Ruby would refuse the option in RUBYOPT, so preload/ruby/ adds it in this spelling. */
#define VARIABLE "RUBYLIB"
#define OUR_OPTION OPTION "=fp"

/* "[JIT] method@FILE:LINE"; in 3.3, "[JIT] Class#method". */
static bool parse(const char *symbol, struct parsed_name *name) {
    if (!g_str_has_prefix(symbol, PREFIX))
        return false;
    name->function += strlen(PREFIX);
    name->has_one_spelling = true;
    name->short_end = strchr(name->function, '@');
    name->short_end += name->short_end && name->short_end[1] == '@'; /* the method -@ */
    return true;
}

static void before_launch(struct launch *launch) {
    g_autofree char *folder =
        launch_publishes(launch, NAME) ? installed_library("stubscope/ruby", NULL) : NULL;
    if (folder)
        launch_add_to_path(launch, VARIABLE, folder);
}

static bool has_our_option(const struct launched_process *process) {
    if (!process_has_our_addition(process, VARIABLE))
        return false;
    if (process->arguments && process->arguments[0] &&
        g_strcmp0(process->arguments[1], OUR_OPTION) == 0)
        return true;
    /* Its arguments may be unknown, or hidden by a title. */
    return !user_asked_for(process, "RUBYOPT", OPTION "*");
}

static void after_process(const struct launched_process *process, struct temporary_files *files,
                          G_GNUC_UNUSED struct profile *profile) {
    if (has_our_option(process))
        temporary_files_add(files, process->tmp_folder, FILE_PERF_MAP, process->inner_pid, NULL);
    if (!ran_unpublished_code(process))
        return;
    if (launch_publishes(process->launch, NAME))
        note_unnamed(process,
                     "this Ruby could not be given YJIT's switch; from 3.3, start it with " OPTION
                     ", or with --zjit-perf for ZJIT");
    else
        note_unnamed(process,
                     "YJIT names its code from Ruby 3.3 if you give record --publish " NAME
                     ", with which Ruby aborts if it changes user or runs out of descriptors");
}

const struct runtime runtime_ruby = {
    .name = NAME,
    .parse_name = parse,
    .files = "ruby ruby[3-9]* libruby*.so*",
    .before_launch = before_launch,
    .not_publishing = "YJIT is not naming its code; from Ruby 3.3, start it with " OPTION,
    .switch_words = "*" OPTION "*",
    .jit_may_be_off = true,
    .after_process = after_process,
};
