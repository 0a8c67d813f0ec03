/* From 8.0, QEMU writes a perf map with a line for each guest instruction that it translates. */
#include <string.h>

#include "profile/runtimes/runtime.h"

#define NAME "qemu"
#define SYSTEM_EMULATORS "qemu-system-* qemu-kvm"
#define OPTION "-perfmap"

/* For user mode, where the guest shares QEMU's descriptors. If it closes the map's and opens a
 * file, as a shell's `exec 3>FILE` does, the names go into that file. So this needs --publish. */
#define VARIABLE "QEMU_PERFMAP"

static const struct kind_rule kinds[] = {{"tcg-prologue-buffer", FRAME_STUB, FROM_ANYWHERE}, {0}};

/* "guest-0xADDRESS", or where the guest has symbols, "function+0xOFFSET". */
static bool parse(const char *symbol, struct parsed_name *name) {
    const char *plus = strrchr(symbol, '+');
    if (!plus || plus == symbol || !g_str_has_prefix(plus, "+0x") ||
        plus[3 + strspn(plus + 3, G_CSET_DIGITS "abcdef")])
        return false;
    name->function_end = plus;
    name->is_osr = true;
    return true;
}

static void before_launch(struct launch *launch) {
    if (launch_publishes(launch, NAME) && !launch_variable(launch, VARIABLE))
        launch_add_to_variable(launch, VARIABLE, OUR_ONE);
    if (launch_may_write_to_tmp(launch, NAME) &&
        command_is(launch, SYSTEM_EMULATORS, OPTION " ") && /* in its help */
        !user_asked_for(&(struct launched_process){.launch = launch}, VARIABLE,
                        "*" OPTION " *-jitdump"))
        launch_add_options(launch, OPTION);
}

static void after_process(const struct launched_process *process, struct temporary_files *files,
                          G_GNUC_UNUSED struct profile *profile) {
    bool is_system = file_name_matches(process->runtime_file, SYSTEM_EMULATORS);
    bool was_told = process_has_our_option(process, OPTION) ||
                    (!is_system && process_has_our_addition(process, VARIABLE));
    if (was_told && !user_asked_for(process, VARIABLE, "*" OPTION " " VARIABLE "=*"))
        temporary_files_add(files, process->tmp_folder, FILE_PERF_MAP, process->inner_pid, NULL);
    /* All that it registers with gdb is its whole buffer, as one function. */
    struct launched_process in_files = *process;
    in_files.registered_code = false;
    if (!ran_unpublished_code(&in_files))
        return;
    if (was_told)
        note_unnamed(process, "QEMU wrote no perf map; that takes 8.0 or later, and a /tmp that it "
                              "can write to");
    else if (is_system && !launch_may_write_to_tmp(process->launch, NAME))
        note_unnamed(process, NOT_IN_TMP NAME);
    else if (is_system || launch_publishes(process->launch, NAME))
        note_unnamed(process, "QEMU names guest code from 8.0, if it is started with " OPTION);
    else
        note_unnamed(process,
                     "QEMU names guest code from 8.0 if you give record --publish " NAME
                     ", with which a guest that reuses descriptor 3 finds the names in its file");
}

const struct runtime runtime_qemu = {
    .name = NAME,
    .kinds = kinds,
    .parse_name = parse,
    .files = "qemu-*",
    .frame_pointers = FRAME_POINTERS_NONE_IN_QEMU,
    .before_launch = before_launch,
    .not_publishing = "QEMU is not naming guest code; from 8.0, start it with " OPTION,
    .switch_words = "*" OPTION " " VARIABLE "=*",
    .jit_may_be_off = true,
    .after_process = after_process,
};
