/* The rules about a file's path and owner, and the mappings of the process that writes it. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/paths.h"
#include "perfmap/files/descriptor.h"
#include "profile/check/checker.h"
#include "profile/formats/jitdump_records.h"

void check_map_file(struct checker *checker) {
    pid_t pid = pid_in_path(checker->path, FILE_PERF_MAP);
    if (!pid) {
        checker_report(checker, RULE_MAP_PATH, WHOLE_FILE, "the file is not named perf-PID.map");
        return;
    }
    g_autofree char *expected = file_path("/tmp", (struct file_name){FILE_PERF_MAP, .pid = pid});
    struct stat status;
    if (stat(expected, &status) < 0 || !same_file(&status, &checker->status)) {
        checker_report(checker, RULE_MAP_PATH, WHOLE_FILE, "the file is not %s", expected);
        return;
    }
    if (status.st_uid && status.st_uid != geteuid())
        checker_report(checker, RULE_MAP_OWNER, WHOLE_FILE,
                       "the file belongs to user %u, neither root nor you", status.st_uid);
    struct process_identity identity;
    if (!process_identify(pid, &identity, NULL))
        return;
    if (written_before(&status, identity.started))
        checker_report(checker, RULE_STALE_MAP, WHOLE_FILE,
                       "the file was last written before process %d started", pid);
    else
        checker->mappings = process_mappings(pid, NULL);
}

static void check_marker(struct checker *checker, pid_t writer) {
    g_autoptr(GArray) mappings = process_mappings(writer, NULL);
    if (!mappings)
        return;
    const struct process_mapping file = {.device = checker->status.st_dev,
                                         .inode = checker->status.st_ino};
    unsigned mapped = 0;
    unsigned executable = 0;
    for (unsigned i = 0; i < mappings->len; i++) {
        const struct process_mapping *mapping = &g_array_index(mappings, struct process_mapping, i);
        bool is_marker =
            mapping->inode == file.inode && pm_file_name_parse(mapping->path).kind == FILE_JITDUMP;
        mapped += is_marker;
        executable += is_marker && mapping->executable;
    }
    /* A process that has neither mapped nor opened the file has merely reused the pid. */
    g_autofree char *held = process_descriptor_for(writer, &file);
    if (!mapped && !held)
        return;
    if (!executable)
        checker_report(checker, RULE_MARKER_MISSING, WHOLE_FILE, "process %d has %s", writer,
                       mapped ? "mapped the file without PROT_EXEC" : "not mapped the file");
    if (executable > 1)
        checker_report(checker, RULE_MARKER_REPEATED, WHOLE_FILE,
                       "process %d has mapped the file %u times", writer, executable);
    checker->mappings = g_steal_pointer(&mappings);
}

void check_dump_file(struct checker *checker, pid_t writer) {
    if (pid_in_path(checker->path, FILE_JITDUMP) != writer)
        checker_report(checker, RULE_DUMP_NAME, WHOLE_FILE, "the file is not named jit-%d.dump",
                       writer);
    g_autofree char *folder = g_path_get_dirname(checker->path);
    if (access(folder, W_OK) < 0)
        checker_report(checker, RULE_FOLDER_READ_ONLY, WHOLE_FILE,
                       "you cannot write to the file's folder: %s", g_strerror(errno));
    check_marker(checker, writer);
}

void check_entry_mapping(struct checker *checker, uint64_t position, uint64_t address) {
    const struct process_mapping *mapping = mapping_covering(checker->mappings, address);
    if (!mapping || mapping_is_anonymous(mapping->path))
        return;
    bool has_no_symbols =
        mapping->deleted || *mapping->path == '[' || g_str_has_prefix(mapping->path, "/dev/shm/");
    enum rule_id rule = has_no_symbols ? RULE_NOT_ANONYMOUS : RULE_INSIDE_FILE;
    if (checker->report->format == CODE_FORMAT_JITDUMP)
        rule = RULE_COVERED_BY_FILE;
    checker_report(checker, rule, position, "the code is in a mapping of %s", mapping->path);
}
