#include <capstone.h>
#include <glib.h>

#include "profile/disassembler/disassembler.h"

static unsigned field(uint32_t word, int lowest, int count) {
    return word >> lowest & ((1U << count) - 1);
}

static char *register_name(char width, unsigned code) {
    return code == 31 ? g_strdup_printf("%czr", width) : g_strdup_printf("%c%u", width, code);
}

/* Capstone 4, which Debian 12 has, is older than the LSE atomics. */
static bool decode_atomic(uint32_t word, struct stub_instruction *result) {
    static const char *const operations[] = {"ldadd",  "ldclr",  "ldeor",  "ldset", "ldsmax",
                                             "ldsmin", "ldumax", "ldumin", "swp"};
    static const char *const sizes[] = {"b", "h", "", ""};
    bool is_cas = (word & 0x3fa07c00) == 0x08a07c00;
    unsigned operation = field(word, 12, 4), size = field(word, 30, 2), base = field(word, 5, 5);
    if (!is_cas && ((word & 0x3f200c00) != 0x38200000 || operation >= G_N_ELEMENTS(operations)))
        return false;
    bool acquires = field(word, is_cas ? 22 : 23, 1), releases = field(word, is_cas ? 15 : 22, 1);
    g_autofree char *source = register_name(size == 3 ? 'x' : 'w', field(word, 16, 5));
    g_autofree char *target = register_name(size == 3 ? 'x' : 'w', field(word, 0, 5));
    g_autofree char *address = base == 31 ? g_strdup("sp") : register_name('x', base);
    snprintf(result->text, sizeof result->text, "%s%s%s%s %s, %s, [%s]",
             is_cas ? "cas" : operations[operation], acquires ? "a" : "", releases ? "l" : "",
             sizes[size], source, target, address);
    return true;
}

static void describe(const cs_insn *instruction, const struct stub_descriptor *stub,
                     struct stub_instruction *result) {
    const cs_arm64 *details = &instruction->detail->arm64;
    snprintf(result->text, sizeof result->text, "%s%s%.120s", instruction->mnemonic,
             *instruction->op_str ? " " : "", instruction->op_str);
    /* A branch target is the last operand. No other immediate is likely to equal a label. */
    if (details->op_count > 0 && details->operands[details->op_count - 1].type == ARM64_OP_IMM)
        name_branch_target(result, stub, details->operands[details->op_count - 1].imm);
}

struct stub_instruction disassemble(const struct stub_descriptor *stub, size_t offset) {
    uint32_t word;
    csh capstone;
    if (stub->end - stub->begin - offset < sizeof word ||
        cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &capstone) != CS_ERR_OK)
        return (struct stub_instruction){0};
    cs_option(capstone, CS_OPT_DETAIL, CS_OPT_ON);
    memcpy(&word, stub->bytes + offset, sizeof word);

    /* An undecodable word still takes four bytes, so that the listing stays aligned. */
    struct stub_instruction result = {.length = sizeof word};
    cs_insn *instruction;
    if (cs_disasm(capstone, stub->bytes + offset, sizeof word, stub->begin + offset, 1,
                  &instruction)) {
        describe(instruction, stub, &result);
        cs_free(instruction, 1);
    } else if (!decode_atomic(word, &result)) {
        snprintf(result.text, sizeof result.text, ".inst 0x%08x", word);
    }
    cs_close(&capstone);
    return result;
}

size_t instruction_size(G_GNUC_UNUSED const uint8_t *bytes, size_t size) {
    return size < sizeof(uint32_t) ? 0 : sizeof(uint32_t);
}

bool jumps_to_start(const uint8_t *code, size_t size) {
    static const struct {
        uint32_t mask, opcode;
        int lowest, count; /* the bits of its distance, in instructions */
    } jumps[] = {
        {0xfc000000, 0x14000000, 0, 26}, /* b */
        {0xff000000, 0x54000000, 5, 19}, /* b.cond */
        {0x7e000000, 0x34000000, 5, 19}, /* cbz, cbnz */
        {0x7e000000, 0x36000000, 5, 14}, /* tbz, tbnz */
    };
    uint32_t word;
    for (size_t at = 1; at < size / sizeof word; at++) {
        memcpy(&word, code + at * sizeof word, sizeof word);
        for (size_t i = 0; i < G_N_ELEMENTS(jumps); i++) {
            size_t range = (size_t)1 << jumps[i].count;
            if ((word & jumps[i].mask) == jumps[i].opcode && at <= range / 2 &&
                field(word, jumps[i].lowest, jumps[i].count) == range - at)
                return true;
        }
    }
    return false;
}

uint8_t *find_steps_back(G_GNUC_UNUSED const uint8_t *code, G_GNUC_UNUSED size_t size) {
    return NULL;
}
