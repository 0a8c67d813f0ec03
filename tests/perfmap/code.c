#include "tests/perfmap/code.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static struct code code_of(const void *bytes, size_t size) {
    struct code code = {.size = size};
    memcpy(code.bytes, bytes, size);
    return code;
}

#if defined(__x86_64__)
#define CODE(...) code_of((uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))
#define ENTER 0x55, 0x48, 0x89, 0xe5 /* push rbp; mov rbp, rsp */
#define LEAVE 0x5d, 0xc3             /* pop rbp; ret */
/* mov rax, [rdi]; add rdi, 8; call rax */
#define CALL_NEXT 0x48, 0x8b, 0x07, 0x48, 0x83, 0xc7, 0x08, 0xff, 0xd0

struct code code_constant(uint32_t value) {
    struct code code = CODE(ENTER, 0xb8, 0, 0, 0, 0, LEAVE); /* mov eax, value */
    memcpy(code.bytes + 5, &value, sizeof value);
    return code;
}

struct code code_spin(void) {
    return CODE(ENTER, 0x48, 0xff, 0xcf, 0x75, 0xfb, LEAVE); /* dec rdi; jnz */
}

struct code code_link(void) {
    /* sub rsp, 40 ... add rsp, 40; ret */
    return CODE(0x48, 0x83, 0xec, 40, CALL_NEXT, 0x48, 0x83, 0xc4, 40, 0xc3);
}

static const struct perfmap_frame_step link_frame[] = {
    {4, PERFMAP_FRAME_ADDRESS, PERFMAP_REG_SP, 48},
    {17, PERFMAP_FRAME_ADDRESS, PERFMAP_REG_SP, 8},
};
#else
#define CODE(...) code_of((uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}))
#define ENTER 0xa9bf7bfd, 0x910003fd     /* stp x29, x30, [sp, -16]!; mov x29, sp */
#define LEAVE 0xa8c17bfd, 0xd65f03c0     /* ldp x29, x30, [sp], 16; ret */
#define CALL_NEXT 0xf8408401, 0xd63f0020 /* ldr x1, [x0], 8; blr x1 */

struct code code_constant(uint32_t value) {
    /* movz w0; movk w0 */
    return CODE(ENTER, 0x52800000 | (value & 0xffff) << 5, 0x72a00000 | value >> 16 << 5, LEAVE);
}

struct code code_spin(void) {
    return CODE(ENTER, 0xf1000400, 0x54ffffe1, LEAVE); /* subs x0, x0, 1; b.ne */
}

struct code code_link(void) {
    /* str x30, [sp, -48]! ... ldr x30, [sp], 48; ret */
    return CODE(0xf81d0ffe, CALL_NEXT, 0xf84307fe, 0xd65f03c0);
}

static const struct perfmap_frame_step link_frame[] = {
    {4, PERFMAP_FRAME_ADDRESS, PERFMAP_REG_SP, 48},
    {4, PERFMAP_FRAME_SAVED, PERFMAP_REG_RETURN, -48},
    {16, PERFMAP_FRAME_ADDRESS, PERFMAP_REG_SP, 0},
    {16, PERFMAP_FRAME_RESTORED, PERFMAP_REG_RETURN, 0},
};
#endif

struct code code_link_with_frame_pointer(void) {
    return CODE(ENTER, CALL_NEXT, LEAVE);
}

static const struct perfmap_line link_lines[] = {{0, 41, "chain.src"}, {4, 42, "chain.src"}};

const struct perfmap_details link_details = {
    .size = sizeof link_details,
    .lines = link_lines,
    .line_count = 2,
    .frame = link_frame,
    .frame_step_count = sizeof link_frame / sizeof *link_frame,
};

void must(int result) {
    if (result < 0) {
        fprintf(stderr, "a call failed: %s\n", strerror(-result));
        abort();
    }
}

void *install_constant(struct perfmap *map, const char *name, uint32_t value) {
    struct code code = code_constant(value);
    void *entry;
    must(perfmap_install(map, name, code.bytes, code.size, &entry));
    return entry;
}

link_fn *install_link(struct perfmap *map, const char *name,
                      const struct perfmap_details *details) {
    struct code code = details ? code_link() : code_link_with_frame_pointer();
    struct perfmap_symbol symbol = {
        .name = name, .code = code.bytes, .size = code.size, .details = details};
    void *entry;
    must(perfmap_install_batch(map, &symbol, 1, &entry));
    return (link_fn *)entry;
}

uint8_t *map_code_pages(size_t size) {
    uint8_t *pages =
        mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    must(pages == MAP_FAILED ? -errno : 0);
    return pages;
}

void write_code(uint8_t *to, struct code code) {
    memcpy(to, code.bytes, code.size);
    __builtin___clear_cache((char *)to, (char *)to + code.size);
}
