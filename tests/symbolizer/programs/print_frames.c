/* Prints the frames of an ELF file at each address on standard input. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "profile/formats/elf/debug_info.h"

int main(int count, char **arguments) {
    int fd = count == 2 ? open(arguments[1], O_RDONLY | O_CLOEXEC) : -1;
    const struct debug_search search = {arguments[1], AT_FDCWD};
    struct elf_symbols *symbols = elf_symbols_read(fd, &search);
    if (!symbols)
        return 1;
    g_autoptr(GError) error = NULL;
    struct debug_info *info = debug_info_open(fd, &search, symbols, &error);
    if (error)
        fprintf(stderr, "%s\n", error->message);
    setlinebuf(stdout);
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        uint64_t address = g_ascii_strtoull(line, NULL, 16);
        struct debug_frame frames[DEBUG_FRAMES_MAX];
        size_t depth = debug_info_frames(info, address, frames);
        for (size_t i = 0; i < depth; i++)
            printf("%s\t%s\t%" PRIu32 "%c",
                   frames[i].function ?: elf_symbols_find(symbols, address) ?: "",
                   frames[i].file ?: "", frames[i].line, i + 1 < depth ? ';' : '\n');
    }
    debug_info_free(info);
    elf_symbols_free(symbols);
    return 0;
}
