/*
 * Loads the agent into node, and does nothing in any other program. `record` names it in
 * LD_PRELOAD, where a file that cannot be loaded is skipped.
 *
 * A --require in NODE_OPTIONS would stop a node that cannot see the file or runs with --permission,
 * and would hide the NODE_OPTIONS of an --env-file. With anything in LD_AUDIT, glibc sizes static
 * TLS too early, and a program with jemalloc or TSan does not start.
 */
#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>

#include "v8/files.h"

#pragma weak dlopen
#pragma weak dlsym
#pragma weak dlerror

/* Electron, deno and bun have no such constant. */
extern const int v8dbg_off_fp_bytecode_array __attribute__((weak, visibility("default")));

/* The rest of the text, or NULL if it does not begin with the prefix. */
static char *behind_prefix(char *text, const char *prefix) {
    while (*prefix)
        if (*text++ != *prefix++)
            return NULL;
    return text;
}

static char *last_component(char *path) {
    char *name = path;
    for (; *path; path++)
        name = *path == '/' ? path + 1 : name;
    return name;
}

static bool is_named(char *path, const char *name) {
    const char *rest = behind_prefix(last_component(path), name);
    return rest && !*rest;
}

/* Under another root or processor, each program would print that it cannot load this file. And the
 * script ldd would list it. */
static bool would_show(char **arguments) {
    static const char prefixes[][8] = {"chroot", "bwrap", "proot", "nsenter", "qemu-"};
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (behind_prefix(last_component(*arguments), prefixes[i]))
            return true;
    if (is_named(*arguments, "unshare"))
        for (char **option = arguments; *option; option++)
            if (behind_prefix(*option, "--root") || behind_prefix(*option, "-R"))
                return true;
    return (is_named(*arguments, "bash") || is_named(*arguments, "sh")) && arguments[1] &&
           is_named(arguments[1], "ldd");
}

/* In place: a shell has a setenv of its own, which does not work yet. */
static void drop_from_list(char *list) {
    char *entry = list, *rest = NULL;
    for (char *next = list; *next && !(rest = behind_prefix(next, V8_LOADER_NAME)); next++)
        entry = *next == ':' || *next == ' ' ? next : entry;
    for (volatile char *to = entry; rest && *to; to++)
        *to = *rest ? *rest++ : '\0';
}

static void load_agent(void) {
    void *agent = dlopen("$ORIGIN/" V8_AGENT_NAME, RTLD_NOW);
    void (*start)(void) = agent ? dlsym(agent, "stubscope_v8_preload") : NULL;
    if (start)
        start();
    dlerror(); /* forgets our errors */
}

/* Only glibc passes these arguments, and only glibc expands this file's name. */
__attribute__((constructor)) static void inspect(int count, char **arguments, char **environment) {
    if (&v8dbg_off_fp_bytecode_array && dlopen)
        load_agent();
    else if (count > 0 && would_show(arguments))
        for (char *list; environment && *environment; environment++)
            if ((list = behind_prefix(*environment, "LD_PRELOAD=")))
                drop_from_list(list);
}
