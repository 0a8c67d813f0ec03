/* Usage: frameless_jit install|publish|names
 * main calls `run_generated`, that the generated `outer`, and that `inner`. Neither has a frame
 * pointer. With `names` their frames are not described. */
#include <string.h>
#include <stubscope/perfmap.h>
#include <sys/mman.h>
#include <time.h>

#ifdef __x86_64__
/* 1: dec rdi; jnz 1b; ret */
static const uint8_t inner[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
/* sub rsp, 24; call rsi; add rsp, 24; ret */
static const uint8_t outer[] = {0x48, 0x83, 0xec, 24, 0xff, 0xd6, 0x48, 0x83, 0xc4, 24, 0xc3};
static const struct perfmap_frame_step steps[] = {{4, PERFMAP_FRAME_ADDRESS, PERFMAP_REG_SP, 32},
                                                  {10, PERFMAP_FRAME_ADDRESS, PERFMAP_REG_SP, 8}};
#else
/* 1: subs x0, x0, 1; b.ne 1b; ret */
static const uint32_t inner[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
/* str x30, [sp, -16]!; blr x1; ldr x30, [sp], 16; ret */
static const uint32_t outer[] = {0xf81f0ffe, 0xd63f0020, 0xf84107fe, 0xd65f03c0};
static const struct perfmap_frame_step steps[] = {
    {4, PERFMAP_FRAME_ADDRESS, PERFMAP_REG_SP, 16},
    {4, PERFMAP_FRAME_SAVED, PERFMAP_REG_RETURN, -16},
    {12, PERFMAP_FRAME_ADDRESS, PERFMAP_REG_SP, 0},
    {12, PERFMAP_FRAME_RESTORED, PERFMAP_REG_RETURN, 0}};
#endif

static struct perfmap *map;

static void *add(const char *how, const char *name, const void *code, size_t size, size_t count) {
    const struct perfmap_details details = {sizeof details, .frame = steps,
                                            .frame_step_count = count};
    struct perfmap_symbol symbol = {.name = name,
                                    .code = code,
                                    .size = size,
                                    .details = strcmp(how, "names") ? &details : NULL};
    void *entry = NULL;
    if (strcmp(how, "install") == 0)
        return perfmap_install_batch(map, &symbol, 1, &entry) == 0 ? entry : NULL;
    entry =
        mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    symbol.code = memcpy(entry, code, size);
    __builtin___clear_cache(entry, (char *)entry + size);
    return perfmap_publish_batch(map, &symbol, 1) == 0 ? entry : NULL;
}

__attribute__((noinline)) static void run_generated(void *caller, void *callee) {
    ((void (*)(long, void *))caller)(1000000, callee);
    __asm__ volatile("");
}

int main(int count, char **arguments) {
    if (count != 2 || perfmap_open(NULL, &map) != 0)
        return 2;
    void *callee = add(arguments[1], "inner", inner, sizeof inner, 0);
    void *caller = add(arguments[1], "outer", outer, sizeof outer, sizeof steps / sizeof *steps);
    while (caller && callee && clock() < CLOCKS_PER_SEC / 8)
        run_generated(caller, callee);
    return !caller || !callee;
}
