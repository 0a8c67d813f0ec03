#include "jvmti/agent/frames/parked.h"

#include <pthread.h>

#include "jvmti/agent/frames/instruction.h"
#include "jvmti/agent/publisher.h"

#define ENTRY_METHOD "jdk.internal.vm.Continuation.enterSpecial"
#define ALIGNMENT_MAX 64

enum {
    DW_CFA_def_cfa_expression = 0x0f,
    DW_CFA_offset = 0x80,
    DW_OP_const4u = 0x0c,
    DW_OP_const8u = 0x0e,
    DW_OP_mul = 0x1e,
    DW_OP_plus = 0x22,
    DW_OP_eq = 0x29,
    DW_OP_bregx = 0x92,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uintptr_t last_of_thaw, barrier;
static int32_t entry_frame_size;

/*
 * Steps cannot say this. On x86-64 the byte is also an instruction, the ret that ends cont_thaw:
 *     CFA = sp + 8 + (pc == barrier) * (frame size - 8)
 * A thawed frame with arguments on the stack lies lower than this has it. The word that tools then
 * take for the return address is a field of the entry, and no address of code, so they stop there.
 */
struct __attribute__((packed)) eh_frame {
    uint32_t cie_length, cie_id;
    uint8_t version, augmentation, code_alignment, data_alignment, return_register;
    uint8_t saved[4], padding[7];
    uint32_t fde_length, cie_distance;
    uint64_t code, code_size;
    uint8_t rule, expression_size;
    struct __attribute__((packed)) {
        uint8_t read_pc[3], load_barrier;
        uint64_t barrier;
        uint8_t compare, load_size;
        uint32_t size;
        uint8_t multiply, read_sp[3], add;
    } expression;
    uint8_t end_padding[7];
};

static void publish_if_ready(void) {
    struct span code = {last_of_thaw, barrier};
    if (code.end - code.start - 1 >= ALIGNMENT_MAX || entry_frame_size <= 0)
        return;
    const size_t fde = offsetof(struct eh_frame, fde_length);
    const struct eh_frame rules = {
        .cie_length = fde - sizeof rules.cie_length,
        .version = 1,
        .code_alignment = 1,
        .data_alignment = -WORD_SIZE & 0x7f,
        .return_register = PERFMAP_REG_RETURN,
        .saved = {DW_CFA_offset | PERFMAP_REG_RETURN, 1, DW_CFA_offset | PERFMAP_REG_FP, 2},
        .fde_length = sizeof rules - fde - sizeof rules.fde_length,
        .cie_distance = offsetof(struct eh_frame, cie_distance),
        .rule = DW_CFA_def_cfa_expression,
        .expression_size = sizeof rules.expression,
        .expression = {{DW_OP_bregx, PERFMAP_REG_RETURN, 0},
                       DW_OP_const8u,
                       barrier,
                       DW_OP_eq,
                       DW_OP_const4u,
                       (uint32_t)(entry_frame_size - WORD_SIZE),
                       DW_OP_mul,
                       {DW_OP_bregx, PERFMAP_REG_SP, WORD_SIZE},
                       DW_OP_plus},
    };
    const struct perfmap_frame_step steps[] = {
        {0, PERFMAP_FRAME_ADDRESS, PERFMAP_REG_SP, entry_frame_size},
        {0, PERFMAP_FRAME_SAVED, PERFMAP_REG_RETURN, -WORD_SIZE},
        {0, PERFMAP_FRAME_SAVED, PERFMAP_REG_FP, -2 * WORD_SIZE},
    };
    struct perfmap_details details = {.size = sizeof details};
    if (processor.alignment == 1) {
        details.eh_frame = &rules;
        details.eh_frame_size = sizeof rules;
    } else {
        details.frame = steps;
        details.frame_step_count = sizeof steps / sizeof *steps;
    }
    struct perfmap_symbol symbol = {.name = "[outer frames parked]",
                                    .code = (const void *)code.start,
                                    .size = code.end - code.start,
                                    .kind = PERFMAP_KIND_STUB,
                                    .flags = PERFMAP_UNWIND_FOR_TOOLS | PERFMAP_NO_ADOPTED_PROBE,
                                    .details = &details};
    if (!is_published(code, symbol.name))
        publish(&symbol, 1);
}

struct span parked_add_stub(const char *name, struct span code) {
    bool is_thaw = strcmp(name, "cont_thaw") == 0;
    if (!is_thaw && strcmp(name, "cont_returnBarrier") != 0)
        return code;
    pthread_mutex_lock(&lock);
    if (is_thaw)
        last_of_thaw = --code.end;
    else
        barrier = code.start;
    publish_if_ready();
    pthread_mutex_unlock(&lock);
    return code;
}

void parked_add_method(const char *name, int32_t frame_size) {
    if (strncmp(name, ENTRY_METHOD, strlen(ENTRY_METHOD)) != 0)
        return;
    pthread_mutex_lock(&lock);
    entry_frame_size = frame_size;
    publish_if_ready();
    pthread_mutex_unlock(&lock);
}
