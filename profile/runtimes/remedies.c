/* Runtimes that the user must switch on. */
#include <string.h>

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

static const struct kind_rule bun_kinds[] = {
    {"JSC-*Thunk: *", FRAME_STUB, FROM_ANYWHERE},
    {"JSC-InlineCache: *", FRAME_STUB, FROM_ANYWHERE},
    {0},
};

/* "JSC-TIER: name#HASH", where the hash is of the function's text. */
static bool bun_parse(const char *symbol, struct parsed_name *name) {
    static const char *const prefixes[] = {[TIER_BASELINE] = "JSC-Baseline: ",
                                           [TIER_MIDDLE] = "JSC-DFG: ",
                                           [TIER_OPTIMIZING] = "JSC-FTL: "};
    for (enum tier tier = TIER_BASELINE; *symbol == 'J' && tier <= TIER_OPTIMIZING; tier++) {
        if (g_str_has_prefix(symbol, prefixes[tier])) {
            name->tier = tier;
            name->function += strlen(prefixes[tier]);
            name->short_end = *name->function ? strchr(name->function + 1, '#') : NULL;
            return true;
        }
    }
    return false;
}

const struct runtime runtime_postgresql = {.files = "llvmjit.so", .remedy = postgresql_remedy};
const struct runtime runtime_pypy = {.files = "libpypy*-c.so", .remedy = pypy_remedy};
const struct runtime runtime_deno = {.files = "deno", .remedy = deno_remedy};
const struct runtime runtime_bun = {.kinds = bun_kinds,
                                    .parse_name = bun_parse,
                                    .files = "bun bun.exe",
                                    .frame_pointers = FRAME_POINTERS_KEPT,
                                    .remedy = bun_remedy};
