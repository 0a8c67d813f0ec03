#include "cli/trace/uprobes.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <stubscope/perfmap.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/trace/follower.h"

#define START_SIZE 4

#ifdef __x86_64__
static const uint8_t hotspot_prologue[START_SIZE] = {0x55, 0x48, 0x8b, 0xec}; /* push rbp; mov */

/* Linux looks at the opcode without its VEX or EVEX prefix, and takes vzeroupper or a vmovdqu store
 * for a conditional jump. */
static bool kernel_can_step(const uint8_t *start) {
    return *start != 0xc4 && *start != 0xc5 && *start != 0x62;
}
#else
static const uint8_t hotspot_prologue[START_SIZE] = {0xfd, 0x7b, 0xbf, 0xa9}; /* stp fp, lr */

static bool kernel_can_step(G_GNUC_UNUSED const uint8_t *start) {
    return true;
}
#endif

/* A uprobe overwrites its first bytes, and some of HotSpot's stubs are tables of constants. */
static bool takes_uprobe(const struct uprobes *uprobes, const struct code_symbol *symbol, int image,
                         uint64_t offset) {
    uint8_t start[START_SIZE] = {0};
    if (pread(image, start, sizeof start, (off_t)offset) <= 0 || !kernel_can_step(start))
        return false;
    return !uprobes->hotspot || symbol->kind == PERFMAP_KIND_INTERPRETER ||
           memcmp(start, hotspot_prologue, sizeof start) == 0;
}

static bool load(struct uprobes *uprobes, pid_t pid) {
    if (uprobes->counters || uprobes->load_error)
        return uprobes->counters;
    uprobes->counters = entry_counters_load(pid);
    if (!uprobes->counters) {
        uprobes->load_error = errno;
        notice("cannot use uprobes: %s; 'stubscope doctor' says what they need", g_strerror(errno));
    }
    return uprobes->counters;
}

static int open_image(pid_t pid, const struct journal_image *image) {
    g_autoptr(GError) error = NULL;
    g_autofree char *path = process_image_path(pid, image, &error);
    struct stat status;
    int fd = path ? open_regular_file(AT_FDCWD, path, &status, &error) : -1;
    if (fd < 0)
        notice("%s", error->message);
    return fd;
}

static const struct code_symbol *symbol_of(const struct process_code *code,
                                           const struct site *site) {
    return code_table_find(code->table, site->address, TIME_LATEST);
}

static void attach_in_image(struct uprobes *uprobes, const struct process_code *code,
                            const struct journal_image *image, GPtrArray *sites) {
    int fd = open_image(code->pid, image);
    if (fd < 0)
        return;
    g_autoptr(GPtrArray) probes = g_ptr_array_new();
    for (unsigned i = 0; i < sites->len; i++) {
        struct site *site = sites->pdata[i];
        const struct code_symbol *symbol = symbol_of(code, site);
        site->probe = (struct entry_probe){
            .offset = site->address - image->address,
            .timed = uprobes->latency && symbol->flags & PERFMAP_RETURN_PROBE_SAFE,
        };
        if (takes_uprobe(uprobes, symbol, fd, site->probe.offset))
            g_ptr_array_add(probes, &site->probe);
    }
    entry_counters_attach(uprobes->counters, fd, (struct entry_probe **)probes->pdata, probes->len);
    close(fd);

    uint64_t now = monotonic_ns();
    unsigned refused = 0;
    int cause = 0;
    for (unsigned i = 0; i < sites->len; i++) {
        struct site *site = sites->pdata[i];
        if (site->probe.group) {
            site_begin_counting(site, SITE_PROBED, now);
            site->row->timed |= site->probe.timed;
        } else if (site->probe.error) {
            refused++;
            cause = site->probe.error;
        }
    }
    if (refused && cause != ESRCH)
        notice("the kernel refused a uprobe on %u of the symbols: %s", refused,
               cause == E2BIG ? "at most " G_STRINGIFY(ENTRY_PROBES_MAX) " can be live"
                              : g_strerror(cause));
}

void uprobes_attach(struct uprobes *uprobes, const struct process_code *code, GPtrArray *sites) {
    g_autoptr(GHashTable) by_image =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (unsigned i = 0; i < sites->len; i++) {
        struct probe_point point;
        if (!process_code_probe_point(code, symbol_of(code, sites->pdata[i]), &point))
            continue;
        if (!g_hash_table_contains(by_image, point.image))
            g_hash_table_insert(by_image, (gpointer)point.image, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(by_image, point.image), sites->pdata[i]);
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, by_image);
    for (gpointer image, members;
         g_hash_table_iter_next(&each, &image, &members) && load(uprobes, code->pid);)
        attach_in_image(uprobes, code, image, members);
}

void uprobes_add_counts(const struct uprobes *uprobes, const struct site *site,
                        struct trace_row *row) {
    row->count += entry_counters_count(uprobes->counters, &site->probe);
    if (site->probe.timed)
        entry_counters_add_latency(uprobes->counters, &site->probe, &row->latency);
}
