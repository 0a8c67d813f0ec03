#include "profile/model/thread_role.h"

#include <fnmatch.h>
#include <string.h>

/* Patterns are for fnmatch, and begin with a plain character. The first match wins. */
struct role_rule {
    enum thread_role role;
    const char *const *patterns;
};
#define PATTERNS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* HotSpot's threads, then .NET's. The kernel may have cut a name to 15 bytes. */
static const struct role_rule thread_rules[] = {
    {ROLE_COMPILER, PATTERNS("C[12] Comp*", "JVMCI*Comp*", ".NET Tiered*")},
    {ROLE_COLLECTOR,
     PATTERNS("GC Thread#*", "G1 Conc#*", "G1 Main Marker", "G1 Refine*", "G1 Service",
              "G1 Young RemSet*", "ZWorker*", "ZDriver*", "ZDirector", "ZStat", "ZUncommitter*",
              "ZUnmapper*", "Shenandoah *", "CMS *Thread*", ".NET BGC", ".NET Server GC")},
    {ROLE_RUNTIME,
     PATTERNS("VM Thread", "VM Periodic*", "Service Thread", "Sweeper thread", "Monitor Deflati*",
              "Notification Th*", "Signal Dispatch*", "Attach Listener", "Reference Handl*",
              "RuntimeWorker#*", "StringDedup*", "ArchiveWorker*", "JFR *", ".NET EventPipe",
              ".NET Debug*")},
    {0},
};

/* The native functions under which a runtime does such work. */
static const struct role_rule function_rules[] = {
    {ROLE_COMPILER,
     PATTERNS("CompileBroker::compiler_thread_loop", "v8::internal::Compiler::Compile*",
              "v8::internal::Compiler::Finalize*", "v8::internal::compiler::*",
              "v8::internal::maglev::*", "v8::internal::baseline::*", "v8::internal::Parser::*",
              "v8::internal::OptimizingCompile*", "v8::internal::Compiler::GetSharedFunctionInfo*",
              "v8::internal::Compiler::GetWrappedFunction*", "rb_yjit_compile_iseq",
              "zend_jit_compile_*", "jl_compile_method_internal", "lj_trace_ins")},
    {ROLE_COLLECTOR,
     PATTERNS("VM_*Collect*::doit*", "VM_*GC*::doit*", "VM_G1*::doit*", "VM_Z*::doit*",
              "GCTaskThread::run", "ConcurrentGCThread::run",
              "v8::internal::Heap::Collect*Garbage*", "v8::internal::IncrementalMarking*",
              "v8::internal::ConcurrentMarking::*", "v8::internal::Scavenger*",
              "v8::internal::Sweeper::*", "v8::internal::*Evacuat*",
              "v8::internal::PointersUpdatingJob::*", "v8::internal::ArrayBufferSweeper::*",
              "gc_collect_main", "gc_start", "zend_gc_collect_cycles", "erts_garbage_collect*",
              "ijl_gc_collect", "lj_gc_step", "runtime.gcBgMarkWorker*", "runtime.gcAssistAlloc*",
              "runtime.bgsweep")},
    {ROLE_RUNTIME, PATTERNS("VMThread::run", "WatcherThread::run")},
    {0},
};

const char *thread_role_name(enum thread_role role) {
    static const char *const names[THREAD_ROLES] = {
        [ROLE_APPLICATION] = "application",
        [ROLE_COMPILER] = "compiler",
        [ROLE_COLLECTOR] = "collector",
        [ROLE_RUNTIME] = "runtime",
    };
    return names[role];
}

static enum thread_role role_of(const struct function *function) {
    if (function->kind != FRAME_THREAD && function->kind != FRAME_NATIVE)
        return ROLE_APPLICATION;
    const struct role_rule *rule = function->kind == FRAME_THREAD ? thread_rules : function_rules;
    for (; rule->patterns; rule++)
        for (const char *const *pattern = rule->patterns; *pattern; pattern++)
            if (**pattern == *function->symbol && fnmatch(*pattern, function->symbol, 0) == 0)
                return rule->role;
    return ROLE_APPLICATION;
}

enum thread_role *roles_of_stacks(const struct profile *profile) {
    g_autofree enum thread_role *by_function = g_new(enum thread_role, profile->functions->len);
    for (function_id id = 0; id < profile->functions->len; id++)
        by_function[id] = role_of(profile_function(profile, id));

    enum thread_role *roles = g_new0(enum thread_role, profile->stacks.stacks->len);
    for (stack_id id = 1; id < profile->stacks.stacks->len; id++) {
        const struct location *top = profile_top(profile, id);
        enum thread_role outer = roles[stack_table_at(&profile->stacks, id)->caller];
        enum thread_role own = by_function[top->frames[top->frame_count - 1].function];
        bool is_settled = outer == ROLE_COMPILER || outer == ROLE_COLLECTOR;
        roles[id] = is_settled || own == ROLE_APPLICATION ? outer : own;
    }
    return roles;
}

int32_t *threads_of_stacks(const struct profile *profile) {
    int32_t *threads = g_new(int32_t, profile->stacks.stacks->len);
    for (stack_id id = 1; id < profile->stacks.stacks->len; id++) {
        stack_id caller = stack_table_at(&profile->stacks, id)->caller;
        if (caller != EMPTY_STACK) {
            threads[id] = threads[caller];
            continue;
        }
        function_id root = profile_top(profile, id)->frames->function;
        threads[id] = profile_function(profile, root)->kind == FRAME_THREAD ? (int32_t)root : -1;
    }
    return threads;
}

/* A number within the name, as in "C2" or "8080", tells pools apart. */
char *thread_pool_name(const char *thread) {
    const char *end = strchr(thread, '\0');
    while (end > thread && !g_ascii_isalnum(end[-1]))
        end--;
    const char *number = end;
    while (number > thread && g_ascii_isdigit(number[-1]))
        number--;
    if (number == end)
        return g_strdup(thread);
    return g_strdup_printf("%.*s*%s", (int)(number - thread), thread, end);
}
