#include "jvmti/attach/libjvm.h"

#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "jvmti/attach/target.h"
#include "perfmap/base/machine.h"

static bool read_header(int fd, Elf64_Ehdr *header) {
    return pread(fd, header, sizeof *header, 0) == sizeof *header;
}

bool libjvm_lacks_glibc(int fd) {
    return fd >= 0 && !file_contains(fd, "libc.so.6");
}

/* OpenJ9 writes a core file at SIGQUIT. A JVM of another processor warns on its standard output,
 * and musl's loader would put its own functions in place of glibc's. */
const char *libjvm_misfit(int fd, bool has_agent) {
    Elf64_Ehdr header;
    if (!read_header(fd, &header))
        return NULL;
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != ELF_MACHINE)
        return "it is built for another processor; run a Stubscope that is built for that";
    if (!file_contains(fd, "gHotSpotVMStructs"))
        return "it is not HotSpot; run the program on OpenJDK";
    if (!has_agent && libjvm_lacks_glibc(fd))
        return "it does not use glibc; start it with the -agentpath of an agent that is built for "
               "its C library";
    return NULL;
}

char *missing_glibc_version(int libc_fd, int agent_fd) {
    static const char prefix[] = "\0GLIBC_";
    g_autoptr(GMappedFile) agent = g_mapped_file_new_from_fd(agent_fd, FALSE, NULL);
    const char *at = agent && libc_fd >= 0 ? g_mapped_file_get_contents(agent) : NULL;
    const char *end = at ? at + g_mapped_file_get_length(agent) : NULL;
    while (at && (at = memmem(at, (size_t)(end - at), prefix, sizeof prefix - 1))) {
        at++;
        g_autofree char *version = g_strndup(at, MIN((size_t)(end - at), NAME_MAX));
        if (!file_contains(libc_fd, version))
            return g_steal_pointer(&version);
    }
    return NULL;
}

static int get_name(struct dl_phdr_info *object, size_t size, void *name) {
    (void)size;
    *(const char **)name = object->dlpi_name;
    return object->dlpi_addr == getauxval(AT_BASE);
}

/* With our dynamic loader, it has the glibc that we run on. */
static bool has_our_loader(int fd) {
    Elf64_Ehdr header;
    const char *ours;
    if (!read_header(fd, &header) || !dl_iterate_phdr(get_name, &ours))
        return false;
    Elf64_Phdr segment;
    char theirs[PATH_MAX] = "";
    for (size_t i = 0; i < header.e_phnum; i++)
        if (pread(fd, &segment, sizeof segment, (off_t)(header.e_phoff + i * sizeof segment)) ==
                sizeof segment &&
            segment.p_type == PT_INTERP)
            return pread(fd, theirs, sizeof theirs - 1, (off_t)segment.p_offset) > 0 &&
                   strcmp(theirs, ours) == 0;
    return false;
}

static bool has_fitting_libjvm(const char *bin_folder) {
    /* JDK 8 has the processor in the path. */
    static const char *const folders[] = {"lib", "jre/lib/amd64", "lib/amd64", "jre/lib/aarch64",
                                          "lib/aarch64"};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *libjvm =
            g_build_filename(bin_folder, "..", folders[i], "server/libjvm.so", NULL);
        SCOPED_FD fd = open_regular_file(AT_FDCWD, libjvm, NULL, NULL);
        if (fd >= 0)
            return !libjvm_misfit(fd, false);
    }
    return false;
}

/* Tools are known by name, since a renamed copy of `java` would refuse -J. */
const char *launcher_option_prefix(const char *program) {
    static const char *const tools[] = {
        "jar",         "jarsigner", "javac", "javadoc",  "javap",  "jdeprscan",  "jdeps",   "jfr",
        "jnativescan", "jlink",     "jmod",  "jpackage", "jshell", "jwebserver", "keytool", NULL,
    };
    g_autofree char *path = realpath(program, NULL);
    if (!path)
        return NULL;
    g_autofree char *folder = g_path_get_dirname(path);
    const char *name = strrchr(path, '/') + 1;
    const char *prefix = g_str_equal(name, "java")      ? ""
                         : g_strv_contains(tools, name) ? "-J"
                                                        : NULL;
    SCOPED_FD fd = prefix ? open_regular_file(AT_FDCWD, path, NULL, NULL) : -1;
    return has_our_loader(fd) && file_contains(fd, "JLI_Launch") && has_fitting_libjvm(folder)
               ? prefix
               : NULL;
}
