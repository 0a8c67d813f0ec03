/* Runtimes that the user must switch on. */
#include "profile/runtimes/runtime.h"

#define DENO_FLAGS "--perf-prof,--perf-prof-path=/tmp,--logfile=/tmp/v8.log"
#define PYPY_LOG "jit-backend-addr:/tmp/perf-%d.map"

static const char *postgresql_remedy(const struct launched_process *process) {
    return process->memory_forbidden ? NULL
                                     : "PostgreSQL names its compiled queries in new connections "
                                       "after ALTER SYSTEM SET jit_debugging_support = on; SELECT "
                                       "pg_reload_conf();";
}

static const char *pypy_remedy(const struct launched_process *process) {
    return process_has_word(process, "PYPYLOG=" PYPY_LOG)
               ? "PyPy wrote no log; it needs a /tmp that it can write to"
               : "PyPy names its loops if it is started with PYPYLOG=" PYPY_LOG;
}

static const char *deno_remedy(const struct launched_process *process) {
    return process_has_word(process, "*--perf-prof*")
               ? "deno wrote no jitdump; its --v8-flags must stand before the script's name, and "
                 "the folder must not be mounted noexec"
               : "deno names its code if it is started with DENO_V8_FLAGS=" DENO_FLAGS;
}

static const char *bun_remedy(const struct launched_process *process) {
    return process_has_word(process, "BUN_JSC_useJITDump=[1t]*")
               ? "this bun wrote no jitdump; that takes 1.4 or later"
               : "bun 1.4 and later name their code if started with BUN_JSC_useJITDump=1 "
                 "BUN_JSC_jitDumpDirectory=/tmp, with which 1.3 aborts";
}

const struct runtime runtime_postgresql = {.files = "llvmjit.so", .remedy = postgresql_remedy};
const struct runtime runtime_pypy = {.files = "libpypy*-c.so", .remedy = pypy_remedy};
const struct runtime runtime_deno = {.files = "deno", .remedy = deno_remedy};
const struct runtime runtime_bun = {
    .files = "bun bun.exe", .frame_pointers = FRAME_POINTERS_KEPT, .remedy = bun_remedy};
