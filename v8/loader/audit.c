/*
 * Loads the agent into node, and leaves any other program at once. `record` names it in LD_AUDIT.
 *
 * A --require in NODE_OPTIONS would stop a node that cannot see the file or runs with --permission,
 * and would hide the NODE_OPTIONS of an --env-file. An auditor that cannot be loaded is skipped.
 */
#include <dlfcn.h>

#include "v8/files.h"
#include "v8/loader/dynamic.h"

#define EXPORTED __attribute__((visibility("default")))

/* glibc 2.35's. Before it, any auditor slows each call from one object to another. */
#define AUDIT_VERSION 2

static bool is_node;
static struct loaded_object libc;

static struct loaded_object main_program(char **environment) {
    while (*environment++)
        continue;
    const ElfW(Phdr) *segments = NULL;
    size_t count = 0;
    for (const ElfW(auxv_t) *entry = (void *)environment; entry->a_type != AT_NULL; entry++) {
        if (entry->a_type == AT_PHDR)
            segments = (const ElfW(Phdr) *)entry->a_un.a_val;
        if (entry->a_type == AT_PHNUM)
            count = entry->a_un.a_val;
    }
    struct loaded_object program = {0};
    bool knows_base = false;
    for (size_t i = 0; segments && i < count; i++) {
        if (segments[i].p_type == PT_PHDR) {
            program.base = (uintptr_t)segments - segments[i].p_vaddr;
            knows_base = true;
        }
        if (segments[i].p_type == PT_DYNAMIC && knows_base)
            program.dynamic = (const ElfW(Dyn) *)(program.base + segments[i].p_vaddr);
    }
    return program;
}

/* Electron, deno and bun have no such constant. */
static bool has_node(struct loaded_object program) {
    const char *strings = dynamic_table(program, DT_STRTAB);
    for (const ElfW(Dyn) *entry = program.dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED && behind_prefix(strings + entry->d_un.d_val, "libnode.so"))
            return true;
    return dynamic_symbol(program, "v8dbg_off_fp_bytecode_array");
}

static const char *last_component(const char *path) {
    const char *name = path;
    for (; *path; path++)
        name = *path == '/' ? path + 1 : name;
    return name;
}

/* Under another root or processor, each program would print that it cannot load this file. */
static bool leaves_our_world(const char *program) {
    static const char prefixes[][8] = {"chroot", "bwrap", "proot", "nsenter", "qemu-"};
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (behind_prefix(last_component(program), prefixes[i]))
            return true;
    return false;
}

/* `record` puts this file last in the list. */
static void drop_from_list(char **environment) {
    for (; *environment; environment++) {
        char *end = (char *)behind_prefix(*environment, "LD_AUDIT=");
        if (!end || !behind_prefix(last_component(end), V8_LOADER_NAME))
            continue;
        for (char *next = end; *next; next++)
            end = *next == ':' ? next : end;
        while (*end)
            *(volatile char *)end++ = '\0';
    }
}

__attribute__((constructor)) static void inspect(int count, char **arguments, char **environment) {
    is_node = has_node(main_program(environment));
    if (count > 0 && leaves_our_world(arguments[0]))
        drop_from_list(environment);
}

/* 0 has this file unloaded, in silence. */
EXPORTED unsigned la_version(unsigned version) {
    return is_node && version >= AUDIT_VERSION ? AUDIT_VERSION : 0;
}

// NOLINTNEXTLINE(readability-non-const-parameter): <link.h> declares it
EXPORTED unsigned la_objopen(struct link_map *map, Lmid_t lmid, uintptr_t *cookie) {
    (void)cookie;
    if (lmid == LM_ID_BASE && behind_prefix(last_component(map->l_name), "libc.so."))
        libc = (struct loaded_object){map->l_addr, map->l_ld};
    return 0;
}

/* Just before main. */
// NOLINTNEXTLINE(readability-non-const-parameter): <link.h> declares it
EXPORTED void la_preinit(uintptr_t *cookie) {
    (void)cookie;
    typeof(dlmopen) *load = dynamic_symbol(libc, "dlmopen");
    typeof(dlsym) *find = dynamic_symbol(libc, "dlsym");
    void *agent = load && find ? load(LM_ID_BASE, "$ORIGIN/" V8_AGENT_NAME, RTLD_NOW) : NULL;
    void (*start)(void) = agent ? find(agent, "stubscope_v8_preload") : NULL;
    if (start)
        start();
}
