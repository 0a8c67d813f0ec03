#include "jvmti/attach/libjvm.h"

#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "jvmti/attach/target.h"
#include "perfmap/base/machine.h"

/* OpenJ9 writes a core file at SIGQUIT. A JVM of another processor warns on its standard output,
 * and musl's loader would put its own functions in place of glibc's. */
const char *libjvm_misfit(int fd) {
    Elf64_Ehdr header;
    if (pread(fd, &header, sizeof header, 0) != sizeof header)
        return NULL;
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != ELF_MACHINE)
        return "it is built for another processor; run a Stubscope that is built for that";
    if (!file_contains(fd, "gHotSpotVMStructs"))
        return "it is not HotSpot; run the program on OpenJDK";
    if (!file_contains(fd, "libc.so.6"))
        return "it does not use glibc; run the program on a JDK that does";
    return NULL;
}

static int get_name(struct dl_phdr_info *object, size_t size, void *name) {
    (void)size;
    *(const char **)name = object->dlpi_name;
    return object->dlpi_addr == getauxval(AT_BASE);
}

/* With our dynamic loader, it has the glibc that we run on. */
static bool has_our_loader(const char *program) {
    const char *loader;
    SCOPED_FD fd = open_regular_file(AT_FDCWD, program, NULL, NULL);
    return dl_iterate_phdr(get_name, &loader) && file_contains(fd, loader) &&
           file_contains(fd, "JLI_Launch");
}

bool launcher_takes_agent(const char *program) {
    /* JDK 8 has the processor in the path. */
    static const char *const folders[] = {"lib", "jre/lib/amd64", "lib/amd64", "jre/lib/aarch64",
                                          "lib/aarch64"};
    g_autofree char *path = realpath(program, NULL);
    if (!path || !g_str_has_suffix(path, "/bin/java") || !has_our_loader(path))
        return false;
    path[strlen(path) - strlen("bin/java")] = '\0';
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *libjvm = g_strconcat(path, folders[i], "/server/libjvm.so", NULL);
        SCOPED_FD fd = open_regular_file(AT_FDCWD, libjvm, NULL, NULL);
        if (fd >= 0)
            return !libjvm_misfit(fd);
    }
    return false;
}
