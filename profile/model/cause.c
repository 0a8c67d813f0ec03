#include "profile/model/cause.h"

static const struct {
    const char *text;
    const char *remedy;
} causes[CAUSE_COUNT] = {
    [CAUSE_NONE] = {"", ""},
    [CAUSE_NOT_MAPPED] = {"the address is in no known mapping",
                          "build with frame pointers, and record so that no events are lost"},
    [CAUSE_NOTHING_PUBLISHED] = {"no journal, jitdump or perf map names this generated code",
                                 "turn on the runtime's jitdump or perf map"},
    [CAUSE_NOT_IN_PUBLISHED] = {"the runtime had published no code at that address and time",
                                "have it publish all its code, stubs too, before the code runs"},
    [CAUSE_STALE_MAP] = {"the perf map or jitdump is from another process with the same pid",
                         "make the report before the pid is reused; copy such files with their "
                         "times and owner (cp -p)"},
    [CAUSE_PUBLISHED_UNREADABLE] = {"the journal, jitdump or perf map is gone or cannot be read",
                                    "keep it until the report is made, and run as its owner; for "
                                    "a container, run stubscoped or use `stubscope record`"},
    [CAUSE_PUBLISHED_DAMAGED] = {"the journal or jitdump is damaged before the time of the sample",
                                 "let only one writer use the file, and record again"},
    [CAUSE_PUBLISHING_STOPPED] = {"a fault had stopped the journal by the time of the sample",
                                  "give its folder more room, or raise the file size limit"},
    [CAUSE_HISTORY_DROPPED] = {"the journal dropped its history at the disk limit",
                               "raise the producer's disk limit, or use `stubscope record`"},
    [CAUSE_TOO_MANY_FILES] = {"the process had opened more than 256 journals and jitdumps",
                              "have it open libperfmap once, and keep that handle"},
    [CAUSE_FILE_MISSING] = {"the mapped file is gone or cannot be read",
                            "put it back at its path, or use `stubscope record`"},
    [CAUSE_FILE_CHANGED] = {"the mapped file has changed since the recording",
                            "put the recorded build back, or record again"},
    [CAUSE_NO_SYMBOL] = {"the file has no symbol there",
                         "install its debug symbols, or do not strip it"},
    [CAUSE_KERNEL_HIDDEN] = {"/proc/kallsyms hides the kernel's addresses",
                             "that takes CAP_SYSLOG with kernel.kptr_restrict below 2, or "
                             "kernel.kptr_restrict=0 with kernel.perf_event_paranoid=1"},
    [CAUSE_KERNEL_CHANGED] = {"the recording is from another kernel or boot",
                              "make the report on that machine before it reboots"},
    [CAUSE_MAP_CONFLICT] = {"the perf map gives the address several names, and has no times",
                            "have the runtime write a jitdump, and record with -k mono"},
    [CAUSE_OTHER_CLOCK] = {"the address was reused, and samples and code have no clock in common",
                           "record with `perf record -k mono` or `stubscope record`"},
    [CAUSE_CLOCK_OFFSET] = {"the address was reused, and the offset of the process's time "
                            "namespace is not known exactly",
                            "make the report while the process runs, or use `stubscope record`"},
    [CAUSE_DUMP_CUT_SHORT] = {"the runtime had not yet written the end of its jitdump",
                              "have it write a perf map too (node --perf-basic-prof), or let it "
                              "exit before the report is made"},
    [CAUSE_FORKED_EARLIER] = {"the process forked before the recording, and its parent reused the "
                              "address",
                              "record from before the fork"},
    [CAUSE_NO_FUNCTION] = {"an interpreter ran a function that it had not published",
                           "have the runtime publish each function before it runs"},
    [CAUSE_FUNCTION_NOT_READ] = {"a frame of the JVM's interpreter does not show its method",
                                 "use `stubscope record`, or the agent with `perf record -k mono "
                                 "--call-graph dwarf`"},
    [CAUSE_MEMORY_FORBIDDEN] = {"the process may have registered its code with gdb, but we may "
                                "not read its memory",
                                "that takes CAP_SYS_PTRACE, or the process's user with "
                                "kernel.yama.ptrace_scope=0"},
    [CAUSE_NOT_REGISTERED] = {"the code was not registered with gdb, or too briefly to be seen",
                              "have the JIT write a jitdump"},
    [CAUSE_BETWEEN_READS] =
        {"code came or went at that address between two reads of gdb's JIT list",
         "have the JIT write a jitdump, which has exact times"},
};

/* Where the remedy above speaks of perf, of a later report, or of `stubscope record` itself. */
static const char *const under_record[CAUSE_COUNT] = {
    [CAUSE_NOT_MAPPED] = "if samples were lost too, lower -F",
    [CAUSE_NOTHING_PUBLISHED] = ("turn on the runtime's jitdump or perf map, or have it register "
                                 "its code with gdb"),
    [CAUSE_STALE_MAP] = "remove that file before the process starts",
    [CAUSE_PUBLISHED_UNREADABLE] = "keep it while the process runs, and let this user read it",
    [CAUSE_HISTORY_DROPPED] = "raise the producer's disk limit",
    [CAUSE_FILE_MISSING] = "keep it at its path, and let this user read it",
    [CAUSE_MAP_CONFLICT] = "have the runtime write a jitdump",
    [CAUSE_OTHER_CLOCK] = "have the runtime stamp its jitdump with CLOCK_MONOTONIC",
    [CAUSE_CLOCK_OFFSET] = "run the process outside a time namespace",
    [CAUSE_DUMP_CUT_SHORT] = "have it write a perf map too, or record until it exits",
    [CAUSE_FUNCTION_NOT_READ] = "",
};

const char *cause_text(enum cause cause) {
    return causes[cause].text;
}

const char *cause_remedy(enum cause cause) {
    return causes[cause].remedy;
}

const char *cause_remedy_under_record(enum cause cause) {
    return under_record[cause] ? under_record[cause] : causes[cause].remedy;
}
