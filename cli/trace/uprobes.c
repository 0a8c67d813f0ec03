#include "cli/trace/uprobes.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <stubscope/perfmap.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "cli/command.h"

/* On x86-64, older kernels judge an opcode without its VEX or EVEX prefix (branch_setup_xol_ops),
 * and so would emulate vzeroupper or a vmovdqu store as a conditional jump. */
static bool takes_uprobe(int image, uint64_t offset) {
    uint8_t first;
    if (pread(image, &first, 1, (off_t)offset) != 1)
        return false;
#ifdef __x86_64__
    return first != 0xc4 && first != 0xc5 && first != 0x62;
#else
    return true;
#endif
}

/* The kernel finds a process's memory through its first thread. Without that it accepts a uprobe,
 * and never sets it. */
static bool lacks_first_thread(struct uprobes *uprobes, pid_t pid) {
    if (!uprobes->first_thread_has_ended && process_live_thread(pid) != pid) {
        uprobes->first_thread_has_ended = true;
        notice("cannot attach more uprobes to process %d: its first thread has ended", pid);
    }
    return uprobes->first_thread_has_ended;
}

bool uprobes_have_just_stopped(struct uprobes *uprobes, pid_t pid) {
    if (!uprobes->counters || uprobes->stopped ||
        entry_counters_outlive_first_thread(uprobes->counters))
        return false;
    uprobes->stopped = lacks_first_thread(uprobes, pid);
    return uprobes->stopped;
}

static bool is_between(const char *release, const char *first, const char *beyond) {
    return strverscmp(release, first) >= 0 && strverscmp(release, beyond) < 0;
}

/* On x86-64 these kernels return from a probed call through the uretprobe system call, which
 * older seccomp filters do not allow. */
bool return_probes_may_kill(pid_t pid) {
    struct utsname system;
    uname(&system);
    bool affected =
        strcmp(system.machine, "x86_64") == 0 && (is_between(system.release, "6.11", "6.12.14") ||
                                                  is_between(system.release, "6.13", "6.13.3"));
    struct process_identity identity;
    return affected && process_identify(pid, &identity, NULL) && identity.has_seccomp_filter;
}

bool uprobes_load(struct uprobes *uprobes, pid_t pid) {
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

static const struct code_symbol *symbol_of(struct process_code *code, const struct site *site) {
    return process_code_symbol_at(code, site->address, TIME_LATEST);
}

static void attach_in_image(struct uprobes *uprobes, struct process_code *code,
                            const struct journal_image *image, GPtrArray *sites) {
    int fd = open_image(code->pid, image);
    if (fd < 0)
        return;
    g_autoptr(GPtrArray) probes = g_ptr_array_new();
    for (unsigned i = 0; i < sites->len; i++) {
        struct site *site = sites->pdata[i];
        /* Each round of a loop would start the clock again. */
        site->probe.timed = uprobes->latency && !site->row->extra &&
                            symbol_of(code, site)->flags & PERFMAP_RETURN_PROBE_SAFE;
        if (takes_uprobe(fd, site->probe.offset))
            g_ptr_array_add(probes, &site->probe);
    }
    entry_counters_attach(uprobes->counters, fd, (struct entry_probe **)probes->pdata, probes->len);
    close(fd);

    uint64_t now = clock_now_ns();
    if (lacks_first_thread(uprobes, code->pid)) {
        for (unsigned i = 0; i < probes->len; i++)
            if (((struct entry_probe *)probes->pdata[i])->group)
                entry_counters_remove(uprobes->counters, probes->pdata[i]);
        return;
    }
    unsigned refused = 0;
    int cause = 0;
    for (unsigned i = 0; i < sites->len; i++) {
        struct site *site = sites->pdata[i];
        if (site->probe.group) {
            site_begin_counting(site, SITE_HAS_UPROBE, now);
            site->row->timed |= site->probe.timed;
        } else if (site->probe.error) {
            refused++;
            cause = site->probe.error;
        }
    }
    if (!refused || cause == ESRCH || cause == uprobes->last_error)
        return;
    uprobes->last_error = cause;
    notice("the kernel refused a uprobe on %u of the symbols: %s", refused,
           cause == E2BIG ? "at most " G_STRINGIFY(ENTRY_PROBES_MAX) " can be live"
                          : g_strerror(cause));
}

void uprobes_attach(struct uprobes *uprobes, struct process_code *code, GPtrArray *sites) {
    g_autoptr(GHashTable) by_image =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (unsigned i = 0; i < sites->len; i++) {
        struct site *site = sites->pdata[i];
        struct probe_point point;
        if (!site->in_image || !process_code_probe_point(code, symbol_of(code, site), &point))
            continue;
        site->probe.offset = point.offset;
        if (!g_hash_table_contains(by_image, point.image))
            g_hash_table_insert(by_image, (gpointer)point.image, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(by_image, point.image), site);
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, by_image);
    for (gpointer image, members; g_hash_table_iter_next(&each, &image, &members) &&
                                  !uprobes->first_thread_has_ended &&
                                  uprobes_load(uprobes, code->pid);)
        attach_in_image(uprobes, code, image, members);
}

void uprobes_add_counts(const struct uprobes *uprobes, const struct site *site,
                        struct trace_row *row) {
    row->count += entry_counters_count(uprobes->counters, &site->probe);
    if (site->probe.timed)
        entry_counters_add_latency(uprobes->counters, &site->probe, &row->latency);
}
