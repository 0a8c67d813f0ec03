#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <stubscope/journal.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/paths.h"
#include "base/perf_event.h"
#include "base/proc_files.h"
#include "base/temporary.h"
#include "bpf/entry_counters.h"
#include "bpf/multi_uprobe.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/trace/breakpoint.h"
#include "daemon/client.h"
#include "jvmti/attach/attach.h"
#include "profile/sampling/refusal.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"
#define UPROBE_PATH "/sys/bus/event_source/devices/uprobe/type"
#define AS_ROOT "run as root; in a container, add the capability SYS_ADMIN"

static char *dir;

static const GOptionEntry options[] = {
    {"dir", 0, 0, G_OPTION_ARG_FILENAME, &dir, "The folder for journals, jitdumps and images",
     "FOLDER"},
    OPTION_JSON,
    OPTION_SOCKET,
    {0},
};

/* A check without a remedy has passed. */
G_GNUC_PRINTF(3, 4)
static void report(const char *check, const char *remedy, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *found = printable(text);
    if (common_options.json) {
        print_json_line(json_pack("{ss sb ss ss?}", "check", check, "ok", !remedy, "found", found,
                                  "remedy", remedy));
        return;
    }
    printf("%-4s %-20s %s\n", remedy ? "NO" : "ok", check, found);
    if (remedy)
        printf("%-25s remedy: %s\n", "", remedy);
}

static bool has_capability(unsigned capability) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    syscall(SYS_capget, &header, sets);
    return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

static void check_capabilities(void) {
    static const struct {
        unsigned number;
        const char *name;
    } wanted[] = {{CAP_SYS_ADMIN, "CAP_SYS_ADMIN"},
                  {CAP_BPF, "CAP_BPF"},
                  {CAP_PERFMON, "CAP_PERFMON"},
                  {CAP_SYS_PTRACE, "CAP_SYS_PTRACE"}};
    g_autoptr(GString) held = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++)
        if (has_capability(wanted[i].number))
            g_string_append_printf(held, "%s%s", held->len ? " " : "", wanted[i].name);
    bool enough = has_capability(CAP_SYS_ADMIN) && has_capability(CAP_SYS_PTRACE);
    report("capabilities",
           enough ? NULL
                  : "for uprobes and for other users' processes, run as root; in a container, add "
                    "SYS_ADMIN and SYS_PTRACE",
           "%s", held->len ? held->str : "none of those that tracing uses");
}

static void check_sampling(void) {
    int paranoid = kernel_setting("perf_event_paranoid", G_MININT);
    bool forbids = paranoid > PARANOID_FOR_OWN_PROCESSES && !has_capability(CAP_SYS_ADMIN);
    if (paranoid == G_MININT)
        report("perf_event_paranoid", "use a kernel with CONFIG_PERF_EVENTS", "there is none");
    else
        report("perf_event_paranoid", forbids ? "sudo sysctl kernel.perf_event_paranoid=2" : NULL,
               "%d: %s", paranoid,
               paranoid > PARANOID_FOR_OWN_PROCESSES ? "Debian and Ubuntu then let only root sample"
               : paranoid == PARANOID_FOR_OWN_PROCESSES
                   ? "users may sample their own processes, without kernel frames"
                   : "users may sample their own processes, with kernel frames");

    struct perf_event_attr clock = {.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof clock,
                                    .config = PERF_COUNT_SW_CPU_CLOCK,
                                    .exclude_kernel = 1};
    int event = open_perf_event(clock, 0, -1);
    if (event < 0) {
        report("sampling",
               forbids ? "lower perf_event_paranoid, or run as root"
                       : "allow perf_event_open; in a container, add the capability PERFMON",
               "perf_event_open: %s", g_strerror(errno));
        return;
    }
    close(event);
    report("sampling", NULL, "record can sample");
}

static void check_breakpoints(void) {
    static const uint64_t never_run;
    struct breakpoint *breakpoint = breakpoint_set(getpid(), (uintptr_t)&never_run);
    if (breakpoint) {
        breakpoint_free(breakpoint);
        report("breakpoints", NULL, "trace can count anonymous code");
    } else {
        report("breakpoints",
               errno == EACCES || errno == EPERM
                   ? "allow sampling, as above"
                   : "use Linux 5.13 or later, on a machine that shows it the debug registers",
               "trace cannot count anonymous code: %s", g_strerror(errno));
    }
}

static void check_bpf(void) {
    if (access(BTF_PATH, R_OK) == 0)
        report("btf", NULL, BTF_PATH);
    else
        report("btf", "use a kernel with CONFIG_DEBUG_INFO_BTF, and mount /sys",
               "no " BTF_PATH ", so the daemon gets no code events from other processes");

    if (access(UPROBE_PATH, R_OK) != 0) {
        report("uprobes", "use a kernel with CONFIG_UPROBE_EVENTS, and mount /sys",
               "no " UPROBE_PATH);
        return;
    }
    struct entry_counters *counters = entry_counters_load(getpid());
    if (!counters) {
        report("uprobes",
               errno == EPERM || errno == EACCES
                   ? AS_ROOT
                   : "use Linux 5.15 or later, with CONFIG_BPF_EVENTS",
               "the kernel has them, but trace's BPF program does not load: %s", g_strerror(errno));
        return;
    }
    entry_counters_unload(counters);
    report("uprobes", NULL, "trace can count code in images");
    if (multi_uprobes_work())
        report("multi-uprobes", NULL, "trace starts and stops quickly on many symbols");
    else
        report("multi-uprobes", "use Linux 6.10 or later, or trace fewer symbols at a time",
               "none, so trace is slow to stop on many symbols");
}

static const char *why_unwritable(const char *path) {
    if (access(path, W_OK | X_OK) == 0)
        return NULL;
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_strerror(ENOTDIR) : g_strerror(errno);
}

static void check_folder(void) {
    static const char elsewhere[] =
        "set STUBSCOPE_DIR to a folder that you can write, on a mount without noexec";
    bool is_default;
    g_autofree char *path = published_folder(dir, &is_default);
    struct stat status;
    bool exists = lstat(path, &status) == 0;
    /* The library makes the default one. */
    g_autofree char *place = is_default && !exists ? g_path_get_dirname(path) : g_strdup(path);
    const char *problem = why_unwritable(place);
    int folder = open(place, O_PATH | O_CLOEXEC);
    struct statvfs mount = {0};
    fstatvfs(folder, &mount);
    if (is_default && exists && (!S_ISDIR(status.st_mode) || status.st_uid != geteuid()))
        report("folder", "have root remove it, or set STUBSCOPE_DIR", "%s is not your own folder",
               path);
    else if (problem)
        report("folder", elsewhere, "%s: %s", place, problem);
    else if (mount.f_flag & ST_NOEXEC)
        report("folder", elsewhere, "%s is mounted noexec: no images, uprobes or jitdumps", path);
    else if (!disk_has_room(folder, 0))
        report("folder", "run stubscope clean, or set STUBSCOPE_DIR", "%s is on a nearly full disk",
               path);
    else
        report("folder", NULL, "%s can hold journals, jitdumps and images", path);
    close_if_open(folder);

    problem = why_unwritable("/tmp");
    report("tmp", problem ? "mount a writable /tmp; perf looks for maps nowhere else" : NULL,
           "/tmp%s%s", problem ? ": " : " can hold perf maps", problem ?: "");
}

static void check_daemon(void) {
    g_autoptr(GError) error = NULL;
    g_autoptr(Client) client = client_connect(common_options.socket, &error);
    report("daemon", client ? NULL : "for ps and watch: sudo systemctl enable --now stubscoped",
           "%s", client ? "its socket answers" : error->message);
}

static void check_tools(void) {
    static const struct {
        const char *name, *remedy;
    } tools[] = {
        {"perf", "for perf record and perf report: sudo apt install linux-perf"},
        {"bpftrace", "for probes of your own: sudo apt install bpftrace"},
        {"gdb", "to debug generated code: sudo apt install gdb"},
        {"java", "to run Java programs: sudo apt install default-jdk-headless"},
        {"node", "to run JavaScript programs: sudo apt install nodejs"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(tools); i++) {
        g_autofree char *path = g_find_program_in_path(tools[i].name);
        report(tools[i].name, path ? NULL : tools[i].remedy, "%s", path ?: "not in PATH");
    }
    g_autoptr(GError) error = NULL;
    g_autofree char *agent = jvm_agent_path(&error);
    report("jvm-agent", agent ? NULL : "build Stubscope where a JDK is installed", "%s",
           agent ?: error->message);
}

static enum exit_status run(G_GNUC_UNUSED int count, G_GNUC_UNUSED char **operands) {
    check_capabilities();
    check_sampling();
    check_breakpoints();
    check_bpf();
    check_folder();
    check_daemon();
    check_tools();
    return STATUS_OK;
}

const struct command command_doctor = {
    .name = "doctor",
    .summary = "Report what this machine allows, and how to fix the rest",
    .options = options,
    .run = run,
};
