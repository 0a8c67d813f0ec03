#include "jvmti/agent/activation.h"

#include <string.h>

#define SP PERFMAP_REG_SP
#define FP PERFMAP_REG_FP
#define NOWHERE INT32_MIN
#define ADDRESS_MAX (1 << 20)
#define ITEM_BIT(item) (1U << (item))
#define FRAME_ADDRESS (2 * WORD_SIZE)

/* From fp. */
static const int32_t built_slots[ITEM_COUNT] = {[ITEM_RETURN_ADDRESS] = WORD_SIZE,
                                                [ITEM_CALLER_FP] = 0,
                                                [ITEM_SENDER_SP] = -WORD_SIZE,
                                                [ITEM_METHOD] = -3 * WORD_SIZE};

static struct activation in_phase(enum frame_phase phase) {
    return (struct activation){
        .phase = phase, .slots = {NOWHERE, NOWHERE, NOWHERE, NOWHERE}, NOWHERE, NOWHERE};
}

struct activation activation_unknown(void) {
    return in_phase(PHASE_UNBUILT);
}

struct activation activation_built(void) {
    return in_phase(PHASE_BUILT);
}

struct activation activation_entered(const struct convention *convention) {
    struct activation entered = activation_unknown();
    entered.registers[ITEM_CALLER_FP] = REGISTER_BIT(FP);
    entered.registers[ITEM_SENDER_SP] = REGISTER_BIT(convention->sender_sp_register);
    entered.registers[ITEM_METHOD] = REGISTER_BIT(convention->method_register);
    if (processor.pushed_by_call)
        entered.slots[ITEM_RETURN_ADDRESS] = 0;
    else
        entered.registers[ITEM_RETURN_ADDRESS] = REGISTER_BIT(PERFMAP_REG_RETURN);
    return entered;
}

/* What lies below sp is lost: a signal handler may overwrite it, and no sample holds it. */
static int32_t moved(int32_t address, int64_t distance) {
    int64_t sum = address + distance;
    return address != NOWHERE && sum >= 0 && sum < ADDRESS_MAX ? (int32_t)sum : NOWHERE;
}

/* `address` is the new sp, counted from the old. */
static void move_sp(struct activation *activation, int32_t address) {
    for (int item = 0; item < ITEM_COUNT; item++)
        activation->slots[item] = moved(activation->slots[item], -(int64_t)address);
    activation->fp = moved(activation->fp, -(int64_t)address);
    activation->sender_sp = moved(activation->sender_sp, -(int64_t)address);
}

static void clobber(struct activation *activation, uint32_t registers) {
    for (int item = 0; item < ITEM_COUNT; item++)
        activation->registers[item] &= ~registers;
    if (registers & REGISTER_BIT(SP))
        move_sp(activation, NOWHERE);
    if (registers & REGISTER_BIT(FP))
        activation->fp = NOWHERE;
}

static void write_register(struct activation *activation, uint8_t reg, unsigned items) {
    clobber(activation, REGISTER_BIT(reg));
    for (int item = 0; item < ITEM_COUNT; item++)
        if (items & ITEM_BIT(item) && reg != SP)
            activation->registers[item] |= REGISTER_BIT(reg);
    if (items & ITEM_BIT(ITEM_SENDER_SP) && reg == SP)
        activation->sender_sp = 0;
}

static unsigned items_in_register(const struct activation *activation, uint8_t reg) {
    unsigned items = 0;
    for (int item = 0; item < ITEM_COUNT && reg != NO_REGISTER; item++)
        items |= (activation->registers[item] >> reg & 1) << item;
    return items;
}

static unsigned items_in_slot(const struct activation *activation, int32_t address) {
    unsigned items = 0;
    for (int item = 0; item < ITEM_COUNT && address != NOWHERE; item++)
        items |= (unsigned)(activation->slots[item] == address) << item;
    return items;
}

static void store(struct activation *activation, int32_t address, unsigned items) {
    for (int item = 0; item < ITEM_COUNT; item++) {
        if (activation->slots[item] == address)
            activation->slots[item] = NOWHERE;
        if (activation->slots[item] == NOWHERE && items & ITEM_BIT(item))
            activation->slots[item] = moved(address, 0);
    }
}

static void apply_move(struct activation *activation, const struct move *move) {
    int32_t address = move->base == SP   ? move->offset
                      : move->base == FP ? moved(activation->fp, move->offset)
                                         : NOWHERE;
    if (move->kind == MOVE_STORE) {
        store(activation, address, items_in_register(activation, move->reg));
    } else if (move->kind == MOVE_LOAD) {
        write_register(activation, move->reg, items_in_slot(activation, address));
    } else if (move->kind != MOVE_COPY) {
        write_register(activation, move->reg, 0);
    } else if (move->reg == SP && address != NOWHERE) {
        move_sp(activation, address);
    } else {
        write_register(activation, move->reg,
                       move->offset == 0 ? items_in_register(activation, move->base) : 0);
        if (move->reg == FP)
            activation->fp = moved(address, 0);
    }
}

static bool is_move(const struct move *move, enum move_kind kind, uint8_t reg, uint8_t base) {
    return move->kind == kind && move->reg == reg && move->base == base;
}

static void follow_bytecode_pointer(struct activation *activation, const struct move *move,
                                    struct convention *convention) {
    uint8_t reg = convention->bytecode_register;
    if (is_move(move, MOVE_STORE, reg, FP) && !convention->bytecode_slot)
        convention->bytecode_slot = move->offset;
    if (move->reg == reg && move->base == FP && move->offset == convention->bytecode_slot)
        activation->bytecode_is_saved = move->kind == MOVE_STORE;
    else if (is_move(move, MOVE_COPY, reg, reg))
        activation->bytecode_is_saved = false;
}

/* Of a built frame's registers, only those with the caller's sp matter: they outlive the frame. */
static void apply_to_built(struct activation *activation, const struct move *move) {
    if (is_move(move, MOVE_COPY, FP, SP)) {
        *activation = in_phase(PHASE_COVERED);
    } else if (is_move(move, MOVE_COPY, SP, FP) && move->offset == 0) {
        activation->phase = PHASE_UNBUILT;
        activation->slots[ITEM_RETURN_ADDRESS] = built_slots[ITEM_RETURN_ADDRESS];
        activation->slots[ITEM_CALLER_FP] = built_slots[ITEM_CALLER_FP];
    } else if (move->kind == MOVE_LOAD && move->base == FP &&
               move->offset == built_slots[ITEM_SENDER_SP]) {
        write_register(activation, move->reg, ITEM_BIT(ITEM_SENDER_SP));
    } else if (move->kind != MOVE_STORE && move->reg != SP && move->reg != FP) {
        apply_move(activation, move);
    }
}

static void apply_to_covered(struct activation *activation, const struct move *move) {
    if (is_move(move, MOVE_COPY, SP, FP))
        activation->fp = 0;
    else if (is_move(move, MOVE_LOAD, FP, SP) && activation->fp == 0)
        *activation = activation_built();
    else if (is_move(move, MOVE_COPY, FP, SP))
        *activation = activation_unknown();
}

static bool is_complete(const struct activation *activation) {
    for (int item = 0; item < ITEM_COUNT; item++)
        if (activation->slots[item] == NOWHERE ||
            activation->slots[item] != moved(activation->fp, built_slots[item]))
            return false;
    return true;
}

void activation_apply(struct activation *activation, const struct instruction *instruction,
                      struct convention *convention) {
    for (uint32_t i = 0; i < instruction->move_count; i++) {
        const struct move *move = &instruction->moves[i];
        if (activation->phase == PHASE_UNBUILT) {
            apply_move(activation, move);
        } else if (activation->phase == PHASE_COVERED) {
            apply_to_covered(activation, move);
        } else {
            follow_bytecode_pointer(activation, move, convention);
            apply_to_built(activation, move);
        }
    }
    clobber(activation, instruction->clobbers);
    if (instruction->control == CONTROL_CALL) {
        clobber(activation, ~processor.callee_saved);
        /* A stub may borrow that register, and its rules do not say where it keeps the value. */
        activation->registers[ITEM_METHOD] = 0;
    }
    if (instruction->clobbers & REGISTER_BIT(FP))
        *activation = activation_unknown();
    else if (activation->phase == PHASE_UNBUILT && is_complete(activation))
        *activation = activation_built();
}

static int32_t common(int32_t a, int32_t b) {
    return a == b ? a : NOWHERE;
}

bool activation_merge(struct activation *activation, const struct activation *other) {
    struct activation old = *activation;
    if (old.phase != other->phase) {
        *activation = activation_unknown();
    } else {
        for (int item = 0; item < ITEM_COUNT; item++) {
            activation->registers[item] &= other->registers[item];
            activation->slots[item] = common(old.slots[item], other->slots[item]);
        }
        activation->fp = common(old.fp, other->fp);
        activation->sender_sp = common(old.sender_sp, other->sender_sp);
        activation->bytecode_is_saved &= other->bytecode_is_saved;
    }
    return memcmp(&old, activation, sizeof old) != 0;
}

static struct perfmap_frame_step step(enum perfmap_frame_rule rule, uint32_t reg, int32_t value) {
    return (struct perfmap_frame_step){0, rule, reg, value};
}

static struct perfmap_frame_step rule_for(const struct activation *activation, enum frame_item item,
                                          uint32_t reg, int32_t frame_address) {
    uint32_t registers = activation->registers[item];
    if (activation->phase == PHASE_BUILT)
        return step(PERFMAP_FRAME_SAVED, reg, built_slots[item] - frame_address);
    if (activation->slots[item] != NOWHERE)
        return step(PERFMAP_FRAME_SAVED, reg, activation->slots[item] - frame_address);
    if (registers & REGISTER_BIT(reg))
        return step(PERFMAP_FRAME_RESTORED, reg, 0);
    return registers ? step(PERFMAP_FRAME_MOVED, reg, __builtin_ctz(registers))
                     : step(PERFMAP_FRAME_LOST, reg, 0);
}

/* Without a frame, the frame address is the caller's sp if that is known, and otherwise our own. */
struct frame_rules activation_rules(const struct activation *activation) {
    bool is_built = activation->phase == PHASE_BUILT;
    bool is_at_sender = !is_built && activation->sender_sp != NOWHERE;
    int32_t address = is_built ? FRAME_ADDRESS : is_at_sender ? activation->sender_sp : 0;
    struct frame_rules rules = {
        .address = step(PERFMAP_FRAME_ADDRESS, is_built ? FP : SP, address),
        .return_address = rule_for(activation, ITEM_RETURN_ADDRESS, PERFMAP_REG_RETURN, address),
        .fp = rule_for(activation, ITEM_CALLER_FP, FP, address),
        .sp = is_at_sender ? step(PERFMAP_FRAME_RESTORED, SP, 0)
                           : rule_for(activation, ITEM_SENDER_SP, SP, address),
    };
    if (rules.return_address.rule == PERFMAP_FRAME_LOST || rules.sp.rule == PERFMAP_FRAME_LOST) {
        rules.return_address = step(PERFMAP_FRAME_LOST, PERFMAP_REG_RETURN, 0);
        rules.sp = step(PERFMAP_FRAME_LOST, SP, 0);
    }
    return rules;
}

static struct perfmap_word word(enum perfmap_word_place place, uint32_t reg, int32_t offset) {
    return (struct perfmap_word){.place = place, .reg = reg, .offset = offset};
}

struct perfmap_word activation_method(const struct activation *activation) {
    uint32_t registers = activation->registers[ITEM_METHOD];
    if (activation->phase == PHASE_BUILT)
        return word(PERFMAP_WORD_ON_STACK, FP, built_slots[ITEM_METHOD]);
    if (activation->slots[ITEM_METHOD] != NOWHERE)
        return word(PERFMAP_WORD_ON_STACK, SP, activation->slots[ITEM_METHOD]);
    return registers ? word(PERFMAP_WORD_IN_REGISTER, (uint32_t)__builtin_ctz(registers), 0)
                     : word(PERFMAP_WORD_NONE, 0, 0);
}

struct perfmap_word activation_position(const struct activation *activation,
                                        const struct convention *convention) {
    if (activation->phase != PHASE_BUILT)
        return word(PERFMAP_WORD_NONE, 0, 0);
    return activation->bytecode_is_saved
               ? word(PERFMAP_WORD_ON_STACK, FP, convention->bytecode_slot)
               : word(PERFMAP_WORD_IN_REGISTER, convention->bytecode_register, 0);
}
