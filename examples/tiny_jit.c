/* An x86-64 JIT. `tiny_jit '+*+'` compiles (x + 1) * 2 + 1, and applies it to each input line. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stubscope/perfmap.h>

int main(int argc, char **argv) {
    const char *source = argc > 1 ? argv[1] : "+*+";
    char code[4096], line[64];
    char *pc = stpcpy(code, "\x55\x48\x89\xe5\x48\x89\xf8"); /* push rbp; rbp = rsp; rax = x */
    for (const char *op = source; *op; op++) {
        if (!strchr("+*", *op) || op - source >= 1000)
            return fputs("give up to 1000 of + and *\n", stderr), 2;
        pc = stpcpy(pc, *op == '+' ? "\x48\xff\xc0" : "\x48\x01\xc0"); /* inc rax; add rax, rax */
    }
    pc = stpcpy(pc, "\x5d\xc3"); /* pop rbp; ret */

    struct perfmap *map;
    struct perfmap_probe_point point;
    void *entry;
    if (perfmap_open(NULL, &map) || perfmap_install(map, "tiny::f", code, pc - code, &entry))
        return fputs("cannot install the code\n", stderr), 1;
    if (perfmap_probe_point(map, entry, &point) == 0)
        fprintf(stderr, "uprobe:%s:\"%s\"\n", point.image, point.symbol);

    while (fgets(line, sizeof line, stdin))
        printf("%ld\n", ((long (*)(long))entry)(strtol(line, NULL, 10)));
    perfmap_close(map);
}
