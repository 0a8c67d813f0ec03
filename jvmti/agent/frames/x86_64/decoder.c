#include <string.h>

#include "jvmti/agent/frames/instruction.h"

#define LENGTH_MAX 15
#define POST_CALL_NOP_LENGTH 8
/* Decoding reads ahead of its checks: past the prefixes, by less than another instruction. */
#define WINDOW_SIZE 32

enum {
    RAX,
    RDX,
    RCX,
    RBX,
    RSI,
    RDI,
    RBP,
    RSP
};
enum {
    IMPLIED_REGISTERS = REGISTER_BIT(RBP) - 1
};
enum {
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,
    REX = 0x40
};
enum {
    MAP_0F = 1,
    MAP_0F38,
    MAP_0F3A,
    MAP_HALF_FLOAT = 5,
    MAP_HALF_FLOAT_2
};

const struct processor processor = {
    .pushed_by_call = WORD_SIZE,
    .callee_saved = REGISTER_BIT(RBX) | REGISTER_BIT(RBP) | REGISTER_BIT(RSP) | 0xf000,
    .throwing_pc = RDX,
    .alignment = 1,
};

/*
 * Two letters for each opcode. The first is what follows it:
 *     .  nothing     m  ModRM     b  a byte     z  2 or 4 bytes     v  2, 4 or 8 bytes
 *     !  refused                  B  m and b    Z  m and z          p  it is a prefix
 * The second is the general registers that it writes, in capitals if it writes one byte:
 *     r  ModRM's reg   e  its r/m   x  both   o  that in the opcode   a  rax   d  rax and rdx
 *     i  any of the six that instructions imply
 */
static const char one_byte_opcodes[] = "mEmemRmrbaza!.!.mEmemRmrbaza!.!."  /* 00 */
                                       "mEmemRmrbaza!.!.mEmemRmrbaza!.!."  /* 10 */
                                       "mEmemRmrbazap.!.mEmemRmrbazap.!."  /* 20 */
                                       "mEmemRmrbazap.!.m.m.m.m.b.z.p.!."  /* 30 */
                                       "!.!.!.!.!.!.!.!.!.!.!.!.!.!.!.!."  /* 40 */
                                       "................................"  /* 50 */
                                       "!.!.!.mrp.p.p.p.z.Zrb.Br!.!.!.!."  /* 60 */
                                       "b.b.b.b.b.b.b.b.b.b.b.b.b.b.b.b."  /* 70 */
                                       "BEZe!.Bem.m.mXmxmEmemRmr!.mr!.me"  /* 80 */
                                       ".o.o.o.o.o.o.o.o.a.d!..........a"  /* 90 */
                                       "!.!.!.!..i.i.i.ib.z..i.i.i.i.i.i"  /* a0 */
                                       "bObObObObObObObOvovovovovovovovo"  /* b0 */
                                       "BEBe!...!.!.BEZe!...!.!...!.!.!."  /* c0 */
                                       "mEmemEme!.!.!.!.m.m.m.m.m.m.m.ma"  /* d0 */
                                       "bibibib.!.!.!.!.z.z.!.b.!.!.!.!."  /* e0 */
                                       "p.!.p.p.....mEme............mEme"; /* f0 */

static const char two_byte_opcodes[] = "!.me!.!.!.!.!.!.!.!.!...!.m.!.!."  /* 00 */
                                       "m.m.m.m.m.m.m.m.m.m.m.m.m.m.mem."  /* 10 */
                                       "!.!.!.!.!.!.!.!.m.m.m.m.mrmrm.m."  /* 20 */
                                       "!..d!.!.!.!.!.!.!.!.!.!.!.!.!.!."  /* 30 */
                                       "mrmrmrmrmrmrmrmrmrmrmrmrmrmrmrmr"  /* 40 */
                                       "mrm.m.m.m.m.m.m.m.m.m.m.m.m.m.m."  /* 50 */
                                       "m.m.m.m.m.m.m.m.m.m.m.m.m.m.m.m."  /* 60 */
                                       "B.B.B.B.m.m.m...m.m.m.m.m.m.mem."  /* 70 */
                                       "z.z.z.z.z.z.z.z.z.z.z.z.z.z.z.z."  /* 80 */
                                       "mEmEmEmEmEmEmEmEmEmEmEmEmEmEmEmE"  /* 90 */
                                       "!.!..im.Beme!.!.!.!.!.meBemememr"  /* a0 */
                                       "mEme!.me!.!.mrmrmr!.Bememrmrmrmr"  /* b0 */
                                       "mXmxB.m.B.BrB.me.o.o.o.o.o.o.o.o"  /* c0 */
                                       "m.m.m.m.m.m.m.mrm.m.m.m.m.m.m.m."  /* d0 */
                                       "m.m.m.m.m.m.m.m.m.m.m.m.m.m.m.m."  /* e0 */
                                       "m.m.m.m.m.m.m.m.m.m.m.m.m.m.m..."; /* f0 */

struct encoding {
    const uint8_t *next;
    uint8_t rex, map, opcode;
    uint8_t repeat;      /* the prefix f2 or f3, or what VEX has in its place */
    bool is_short;       /* has the prefix 66 */
    bool is_vex;         /* or EVEX */
    uint8_t vex_operand; /* vvvv */
    char form, writes;   /* the letters above */
    uint8_t extension;   /* ModRM's reg, as a part of the opcode */
    uint8_t reg, rm;     /* rm is NO_REGISTER for memory */
    uint8_t base;        /* NO_REGISTER unless the address is this plus the displacement */
    int32_t displacement, immediate;
};

static uint8_t dwarf_number(unsigned low_bits, bool is_extended) {
    static const uint8_t numbers[] = {RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI};
    return is_extended ? 8 + (low_bits & 7) : numbers[low_bits & 7];
}

/* Of which only those of 1 and 4 bytes are of use. */
static int32_t read_number(struct encoding *encoding, size_t size) {
    int32_t value = 0;
    if (size == 1)
        value = (*encoding->next ^ 0x80) - 0x80;
    else if (size == sizeof value)
        memcpy(&value, encoding->next, sizeof value);
    encoding->next += size;
    return value;
}

static void read_vex(struct encoding *encoding, uint8_t escape) {
    static const uint8_t repeats[] = {0, 0, 0xf3, 0xf2};
    uint8_t first = *encoding->next++;
    uint8_t last = escape == 0xc5 ? first : *encoding->next++;
    encoding->next += escape == 0x62;
    encoding->is_vex = true;
    encoding->rex = REX | ((uint8_t)~first >> 5 & (escape == 0xc5 ? REX_R : 7));
    encoding->map = escape == 0xc5 ? MAP_0F : first & (escape == 0x62 ? 7 : 0x1f);
    encoding->repeat = repeats[last & 3];
    encoding->vex_operand = dwarf_number((uint8_t)~last >> 3, !(last & 0x40));
}

static void read_opcode(struct encoding *encoding) {
    const uint8_t *limit = encoding->next + LENGTH_MAX;
    uint8_t byte = *encoding->next++;
    for (; one_byte_opcodes[2 * (size_t)byte] == 'p' && encoding->next < limit;
         byte = *encoding->next++) {
        encoding->is_short |= byte == 0x66;
        if (byte == 0xf2 || byte == 0xf3)
            encoding->repeat = byte;
    }
    if ((byte & 0xf0) == REX) {
        encoding->rex = byte;
        byte = *encoding->next++;
    }
    if (byte == 0xc4 || byte == 0xc5 || byte == 0x62) {
        read_vex(encoding, byte);
        byte = *encoding->next++;
        if (encoding->map == 0)
            encoding->map = UINT8_MAX;
    } else if (byte == 0x0f) {
        byte = *encoding->next++;
        encoding->map = byte == 0x38 ? MAP_0F38 : byte == 0x3a ? MAP_0F3A : MAP_0F;
        if (encoding->map != MAP_0F)
            byte = *encoding->next++;
    }
    encoding->opcode = byte;
}

static const char *two_byte_letters(const struct encoding *encoding) {
    uint8_t opcode = encoding->opcode;
    if (opcode == 0x7e && encoding->repeat) /* movq between vectors */
        return "m.";
    if (opcode == 0x78 || opcode == 0x79) /* conversions to unsigned */
        return !encoding->is_vex ? "!." : encoding->repeat ? "mr" : "m.";
    if (encoding->is_vex && (opcode >> 4 == 4 || opcode >> 4 == 9)) /* mask registers */
        return opcode == 0x93 ? "mr" : "m.";
    return &two_byte_opcodes[2 * (size_t)opcode];
}

static const char *letters_of(const struct encoding *encoding) {
    uint8_t opcode = encoding->opcode;
    switch (encoding->map) {
    case 0:
        return &one_byte_opcodes[2 * (size_t)opcode];
    case MAP_0F:
    case MAP_HALF_FLOAT:
        return two_byte_letters(encoding);
    case MAP_0F38:
        return opcode >= 0xf0 ? "mr" : "m.";
    case MAP_0F3A:
        if (opcode >> 2 == 0x14 >> 2) /* extractions */
            return "Be";
        return opcode >> 2 == 0x60 >> 2 ? "Bi" : opcode == 0xf0 ? "Br" : "B.";
    case MAP_HALF_FLOAT_2:
        return "m.";
    default:
        return "!.";
    }
}

static void read_modrm(struct encoding *encoding) {
    uint8_t modrm = *encoding->next++;
    unsigned mode = modrm >> 6, base = modrm & 7;
    encoding->extension = modrm >> 3 & 7;
    encoding->reg = dwarf_number(modrm >> 3, encoding->rex & REX_R);
    if (mode == 3) {
        encoding->rm = dwarf_number(modrm, encoding->rex & REX_B);
        return;
    }
    bool has_index = false;
    if (base == 4) {
        uint8_t sib = *encoding->next++;
        has_index = dwarf_number(sib >> 3, encoding->rex & REX_X) != RSP;
        base = sib & 7;
    }
    bool has_base = mode != 0 || base != 5;
    encoding->displacement = read_number(encoding, mode == 1 ? 1 : mode == 2 || !has_base ? 4 : 0);
    if (has_base && !has_index)
        encoding->base = dwarf_number(base, encoding->rex & REX_B);
}

/* In these, ModRM's reg picks the operation. */
static void apply_extension(struct encoding *encoding) {
    uint8_t opcode = encoding->opcode, extension = encoding->extension;
    if ((opcode >> 2 == 0x80 >> 2 && extension == 7) || (opcode == 0xff && extension >= 2)) {
        encoding->writes = '.';                             /* cmp, call, jmp, push */
    } else if (opcode >> 1 == 0xf6 >> 1 && extension < 2) { /* test */
        encoding->form = opcode == 0xf6 ? 'B' : 'Z';
        encoding->writes = '.';
    } else if (opcode >> 1 == 0xf6 >> 1 && extension >= 4) { /* mul, div */
        encoding->writes = 'd';
    }
}

static size_t immediate_size(const struct encoding *encoding) {
    bool is_wide = encoding->rex & REX_W;
    size_t usual = encoding->is_short && !is_wide ? 2 : 4;
    switch (encoding->form) {
    case 'b':
    case 'B':
        return 1;
    case 'z':
    case 'Z':
        return usual;
    case 'v':
        return is_wide ? 8 : usual;
    default:
        return 0;
    }
}

static uint32_t bit_of(const struct encoding *encoding, uint8_t reg) {
    static const uint8_t owners[] = {[RSP] = RAX, [RBP] = RCX, [RSI] = RDX, [RDI] = RBX};
    if (reg == NO_REGISTER)
        return 0;
    bool is_high_byte = encoding->writes < 'a' && !encoding->rex && reg >= RSI; /* such as ah */
    return REGISTER_BIT(is_high_byte ? owners[reg] : reg);
}

static uint32_t explicit_clobbers(const struct encoding *encoding) {
    switch (encoding->writes | ('a' - 'A')) {
    case 'r':
        return bit_of(encoding, encoding->reg);
    case 'e':
        return bit_of(encoding, encoding->rm);
    case 'x':
        return bit_of(encoding, encoding->reg) | bit_of(encoding, encoding->rm);
    case 'o':
        return bit_of(encoding, dwarf_number(encoding->opcode, encoding->rex & REX_B));
    case 'a':
        return REGISTER_BIT(RAX);
    case 'd':
        return REGISTER_BIT(RAX) | REGISTER_BIT(RDX);
    case 'i':
        return IMPLIED_REGISTERS;
    default:
        return 0;
    }
}

static void add_push(struct instruction *instruction, uint8_t reg) {
    instruction_add_move(instruction, MOVE_COPY, RSP, RSP, -WORD_SIZE);
    instruction_add_move(instruction, MOVE_STORE, reg, RSP, 0);
}

static void add_pop(struct instruction *instruction, uint8_t reg) {
    if (reg != NO_REGISTER)
        instruction_add_move(instruction, MOVE_LOAD, reg, RSP, 0);
    if (reg != RSP)
        instruction_add_move(instruction, MOVE_COPY, RSP, RSP, WORD_SIZE);
}

/* The 64-bit mov, lea, add, sub and `and`, whose result may be an address in the stack. */
static void describe_wide(const struct encoding *encoding, struct instruction *instruction) {
    uint8_t opcode = encoding->opcode, reg = encoding->reg, rm = encoding->rm;
    bool is_sum = (opcode == 0x81 || opcode == 0x83) && encoding->immediate != INT32_MIN &&
                  (encoding->extension == 0 || encoding->extension == 5);
    if (rm != NO_REGISTER && is_sum)
        instruction_add_move(instruction, MOVE_COPY, rm, rm,
                             encoding->extension ? -encoding->immediate : encoding->immediate);
    else if (rm == RSP && opcode == 0x83 && encoding->extension == 4 && encoding->immediate == -16)
        instruction_add_move(instruction, MOVE_ALIGN, RSP, RSP, 0);
    else if (rm != NO_REGISTER && (opcode == 0x89 || opcode == 0x8b))
        instruction_add_move(instruction, MOVE_COPY, opcode == 0x89 ? rm : reg,
                             opcode == 0x89 ? reg : rm, 0);
    else if (encoding->base != NO_REGISTER && (opcode == 0x89 || opcode == 0x8b || opcode == 0x8d))
        instruction_add_move(instruction,
                             opcode == 0x89   ? MOVE_STORE
                             : opcode == 0x8b ? MOVE_LOAD
                                              : MOVE_COPY,
                             reg, encoding->base, encoding->displacement);
    if (instruction->move_count)
        instruction->clobbers = 0;
}

static void set_target(const struct encoding *encoding, enum control control,
                       struct instruction *instruction) {
    instruction->control = control;
    if (__builtin_add_overflow(encoding->immediate, instruction->length, &instruction->target))
        instruction->target = NO_TARGET;
}

static void describe_one_byte(const struct encoding *encoding, struct instruction *instruction) {
    uint8_t in_opcode = dwarf_number(encoding->opcode, encoding->rex & REX_B);
    switch (encoding->opcode) {
    case 0x50 ... 0x57:
        add_push(instruction, in_opcode);
        break;
    case 0x58 ... 0x5f:
        add_pop(instruction, in_opcode);
        break;
    case 0x68:
    case 0x6a:
    case 0x9c:
        add_push(instruction, NO_REGISTER);
        break;
    case 0x8f:
    case 0x9d:
        add_pop(instruction, NO_REGISTER);
        break;
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:
        set_target(encoding, CONTROL_BRANCH, instruction);
        break;
    case 0x90 ... 0x97: /* xchg with rax */
        instruction->control = in_opcode == RAX ? CONTROL_NOP : CONTROL_NEXT;
        instruction->clobbers = in_opcode == RAX ? 0 : REGISTER_BIT(RAX) | REGISTER_BIT(in_opcode);
        break;
    case 0xc3:
        instruction->control = CONTROL_RETURN;
        break;
    case 0xc9: /* leave */
        instruction_add_move(instruction, MOVE_COPY, RSP, RBP, 0);
        add_pop(instruction, RBP);
        break;
    case 0xcc:
    case 0xf4:
        instruction->control = CONTROL_HALT;
        break;
    case 0xe8:
        if (encoding->immediate == 0) /* a way to push the pc */
            add_push(instruction, NO_REGISTER);
        else
            set_target(encoding, CONTROL_CALL, instruction);
        break;
    case 0xe9:
    case 0xeb:
        set_target(encoding, CONTROL_JUMP, instruction);
        break;
    case 0xff:
        if (encoding->extension == 6)
            add_push(instruction, encoding->rm);
        else if (encoding->extension >= 2)
            instruction->control = encoding->extension < 4 ? CONTROL_CALL : CONTROL_JUMP;
        break;
    default:
        if (encoding->rex & REX_W)
            describe_wide(encoding, instruction);
    }
}

static void describe_escaped(const struct encoding *encoding, struct instruction *instruction) {
    uint8_t opcode = encoding->opcode;
    if (encoding->is_vex) {
        if (encoding->map == MAP_0F38 && opcode == 0xf3) /* blsi, blsmsk, blsr */
            instruction->clobbers = REGISTER_BIT(encoding->vex_operand);
        else if (encoding->map == MAP_0F38 && opcode == 0xf6) /* mulx */
            instruction->clobbers |= REGISTER_BIT(encoding->vex_operand);
    } else if (encoding->map == MAP_0F) {
        if (opcode >> 4 == 8)
            set_target(encoding, CONTROL_BRANCH, instruction);
        else if (opcode == 0x0b || opcode == 0x1f)
            instruction->control = opcode == 0x0b ? CONTROL_HALT : CONTROL_NOP;
        else if (opcode == 0xff) /* ud0, with which HotSpot deoptimizes at the nop behind a call */
            *instruction = (struct instruction){
                .length = POST_CALL_NOP_LENGTH, .control = CONTROL_NOP, .target = NO_TARGET};
        else if (opcode == 0xb0 || opcode == 0xb1 || opcode == 0xc7) /* cmpxchg */
            instruction->clobbers |= REGISTER_BIT(RAX) | REGISTER_BIT(RDX);
        else if (opcode == 0x01) /* xgetbv, rdtscp */
            instruction->clobbers |= IMPLIED_REGISTERS;
    }
}

bool instruction_decode(const uint8_t *code, size_t size, struct instruction *instruction) {
    uint8_t window[WINDOW_SIZE];
    if (size < sizeof window) {
        memset(window, 0, sizeof window);
        code = memcpy(window, code, size);
    }
    struct encoding encoding = {.next = code, .rm = NO_REGISTER, .base = NO_REGISTER};
    read_opcode(&encoding);
    const char *letters = letters_of(&encoding);
    encoding.form = letters[0];
    encoding.writes = letters[1];
    if (encoding.form == '!' || encoding.form == 'p')
        return false;
    if (encoding.form == 'm' || encoding.form == 'B' || encoding.form == 'Z')
        read_modrm(&encoding);
    if (encoding.map == 0)
        apply_extension(&encoding);
    encoding.immediate = read_number(&encoding, immediate_size(&encoding));

    instruction->length = (uint32_t)(encoding.next - code);
    instruction->control = CONTROL_NEXT;
    instruction->target = NO_TARGET;
    instruction->clobbers = explicit_clobbers(&encoding);
    instruction->move_count = 0;
    if (encoding.map == 0)
        describe_one_byte(&encoding, instruction);
    else
        describe_escaped(&encoding, instruction);
    /* Processors disagree on the length of such a jump. */
    if (encoding.is_short && encoding.form == 'z' && (encoding.map || encoding.opcode >= 0xe8))
        return false;
    return instruction->length <= size && instruction->length <= LENGTH_MAX;
}
