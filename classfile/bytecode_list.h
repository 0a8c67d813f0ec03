/* Every bytecode, in the order of its opcode.
 *
 * RUNS(name, length, kind, state in, state out, effect)
 *   length  0 if it depends on the operands
 *   out     SELF if the template dispatches itself
 *   effect  "popped:pushed", in the letters of enum slot_type; the verifier adds what depends on
 *           the operands. A SHUFFLE has a letter for each slot, and a capital must begin a value.
 *
 * LACKS(name, length, the feature that it needs) is one that the interpreter does not support. */
#pragma once

// clang-format off
#define BYTECODES(RUNS, LACKS) \
    RUNS(nop,              1, PLAIN,     VTOS, VTOS, ":") \
    RUNS(aconst_null,      1, PLAIN,     VTOS, ATOS, ":N") \
    RUNS(iconst_m1,        1, PLAIN,     VTOS, ITOS, ":I") \
    RUNS(iconst_0,         1, PLAIN,     VTOS, ITOS, ":I") \
    RUNS(iconst_1,         1, PLAIN,     VTOS, ITOS, ":I") \
    RUNS(iconst_2,         1, PLAIN,     VTOS, ITOS, ":I") \
    RUNS(iconst_3,         1, PLAIN,     VTOS, ITOS, ":I") \
    RUNS(iconst_4,         1, PLAIN,     VTOS, ITOS, ":I") \
    RUNS(iconst_5,         1, PLAIN,     VTOS, ITOS, ":I") \
    RUNS(lconst_0,         1, PLAIN,     VTOS, LTOS, ":J") \
    RUNS(lconst_1,         1, PLAIN,     VTOS, LTOS, ":J") \
    RUNS(fconst_0,         1, PLAIN,     VTOS, FTOS, ":F") \
    RUNS(fconst_1,         1, PLAIN,     VTOS, FTOS, ":F") \
    RUNS(fconst_2,         1, PLAIN,     VTOS, FTOS, ":F") \
    RUNS(dconst_0,         1, PLAIN,     VTOS, DTOS, ":D") \
    RUNS(dconst_1,         1, PLAIN,     VTOS, DTOS, ":D") \
    RUNS(bipush,           2, PLAIN,     VTOS, ITOS, ":I") \
    RUNS(sipush,           3, PLAIN,     VTOS, ITOS, ":I") \
    RUNS(ldc,              2, CONSTANT,  VTOS, SELF, ":") \
    RUNS(ldc_w,            3, CONSTANT,  VTOS, SELF, ":") \
    RUNS(ldc2_w,           3, CONSTANT,  VTOS, SELF, ":") \
    RUNS(iload,            2, LOAD,      VTOS, ITOS, ":I") \
    RUNS(lload,            2, LOAD,      VTOS, LTOS, ":J") \
    RUNS(fload,            2, LOAD,      VTOS, FTOS, ":F") \
    RUNS(dload,            2, LOAD,      VTOS, DTOS, ":D") \
    RUNS(aload,            2, LOAD,      VTOS, ATOS, ":A") \
    RUNS(iload_0,          1, LOAD,      VTOS, ITOS, ":I") \
    RUNS(iload_1,          1, LOAD,      VTOS, ITOS, ":I") \
    RUNS(iload_2,          1, LOAD,      VTOS, ITOS, ":I") \
    RUNS(iload_3,          1, LOAD,      VTOS, ITOS, ":I") \
    RUNS(lload_0,          1, LOAD,      VTOS, LTOS, ":J") \
    RUNS(lload_1,          1, LOAD,      VTOS, LTOS, ":J") \
    RUNS(lload_2,          1, LOAD,      VTOS, LTOS, ":J") \
    RUNS(lload_3,          1, LOAD,      VTOS, LTOS, ":J") \
    RUNS(fload_0,          1, LOAD,      VTOS, FTOS, ":F") \
    RUNS(fload_1,          1, LOAD,      VTOS, FTOS, ":F") \
    RUNS(fload_2,          1, LOAD,      VTOS, FTOS, ":F") \
    RUNS(fload_3,          1, LOAD,      VTOS, FTOS, ":F") \
    RUNS(dload_0,          1, LOAD,      VTOS, DTOS, ":D") \
    RUNS(dload_1,          1, LOAD,      VTOS, DTOS, ":D") \
    RUNS(dload_2,          1, LOAD,      VTOS, DTOS, ":D") \
    RUNS(dload_3,          1, LOAD,      VTOS, DTOS, ":D") \
    RUNS(aload_0,          1, LOAD,      VTOS, ATOS, ":A") \
    RUNS(aload_1,          1, LOAD,      VTOS, ATOS, ":A") \
    RUNS(aload_2,          1, LOAD,      VTOS, ATOS, ":A") \
    RUNS(aload_3,          1, LOAD,      VTOS, ATOS, ":A") \
    RUNS(iaload,           1, PLAIN,     ITOS, ITOS, "iI:I") \
    RUNS(laload,           1, PLAIN,     ITOS, LTOS, "jI:J") \
    RUNS(faload,           1, PLAIN,     ITOS, FTOS, "fI:F") \
    RUNS(daload,           1, PLAIN,     ITOS, DTOS, "dI:D") \
    LACKS(aaload,          1, ARRAYS) \
    RUNS(baload,           1, PLAIN,     ITOS, ITOS, "bI:I") \
    RUNS(caload,           1, PLAIN,     ITOS, ITOS, "cI:I") \
    RUNS(saload,           1, PLAIN,     ITOS, ITOS, "sI:I") \
    RUNS(istore,           2, STORE,     ITOS, VTOS, "I:") \
    RUNS(lstore,           2, STORE,     LTOS, VTOS, "J:") \
    RUNS(fstore,           2, STORE,     FTOS, VTOS, "F:") \
    RUNS(dstore,           2, STORE,     DTOS, VTOS, "D:") \
    RUNS(astore,           2, STORE,     ATOS, VTOS, "A:") \
    RUNS(istore_0,         1, STORE,     ITOS, VTOS, "I:") \
    RUNS(istore_1,         1, STORE,     ITOS, VTOS, "I:") \
    RUNS(istore_2,         1, STORE,     ITOS, VTOS, "I:") \
    RUNS(istore_3,         1, STORE,     ITOS, VTOS, "I:") \
    RUNS(lstore_0,         1, STORE,     LTOS, VTOS, "J:") \
    RUNS(lstore_1,         1, STORE,     LTOS, VTOS, "J:") \
    RUNS(lstore_2,         1, STORE,     LTOS, VTOS, "J:") \
    RUNS(lstore_3,         1, STORE,     LTOS, VTOS, "J:") \
    RUNS(fstore_0,         1, STORE,     FTOS, VTOS, "F:") \
    RUNS(fstore_1,         1, STORE,     FTOS, VTOS, "F:") \
    RUNS(fstore_2,         1, STORE,     FTOS, VTOS, "F:") \
    RUNS(fstore_3,         1, STORE,     FTOS, VTOS, "F:") \
    RUNS(dstore_0,         1, STORE,     DTOS, VTOS, "D:") \
    RUNS(dstore_1,         1, STORE,     DTOS, VTOS, "D:") \
    RUNS(dstore_2,         1, STORE,     DTOS, VTOS, "D:") \
    RUNS(dstore_3,         1, STORE,     DTOS, VTOS, "D:") \
    RUNS(astore_0,         1, STORE,     ATOS, VTOS, "A:") \
    RUNS(astore_1,         1, STORE,     ATOS, VTOS, "A:") \
    RUNS(astore_2,         1, STORE,     ATOS, VTOS, "A:") \
    RUNS(astore_3,         1, STORE,     ATOS, VTOS, "A:") \
    RUNS(iastore,          1, PLAIN,     ITOS, VTOS, "iII:") \
    RUNS(lastore,          1, PLAIN,     LTOS, VTOS, "jIJ:") \
    RUNS(fastore,          1, PLAIN,     FTOS, VTOS, "fIF:") \
    RUNS(dastore,          1, PLAIN,     DTOS, VTOS, "dID:") \
    LACKS(aastore,         1, ARRAYS) \
    RUNS(bastore,          1, PLAIN,     ITOS, VTOS, "bII:") \
    RUNS(castore,          1, PLAIN,     ITOS, VTOS, "cII:") \
    RUNS(sastore,          1, PLAIN,     ITOS, VTOS, "sII:") \
    RUNS(pop,              1, SHUFFLE,   VTOS, VTOS, "A:") \
    RUNS(pop2,             1, SHUFFLE,   VTOS, VTOS, "Ab:") \
    RUNS(dup,              1, SHUFFLE,   VTOS, VTOS, "A:AA") \
    RUNS(dup_x1,           1, SHUFFLE,   VTOS, VTOS, "AB:BAB") \
    RUNS(dup_x2,           1, SHUFFLE,   VTOS, VTOS, "AbC:CAbC") \
    RUNS(dup2,             1, SHUFFLE,   VTOS, VTOS, "Ab:AbAb") \
    RUNS(dup2_x1,          1, SHUFFLE,   VTOS, VTOS, "ABc:BcABc") \
    RUNS(dup2_x2,          1, SHUFFLE,   VTOS, VTOS, "AbCd:CdAbCd") \
    RUNS(swap,             1, SHUFFLE,   VTOS, VTOS, "AB:BA") \
    RUNS(iadd,             1, PLAIN,     ITOS, ITOS, "II:I") \
    RUNS(ladd,             1, PLAIN,     LTOS, LTOS, "JJ:J") \
    RUNS(fadd,             1, PLAIN,     FTOS, FTOS, "FF:F") \
    RUNS(dadd,             1, PLAIN,     DTOS, DTOS, "DD:D") \
    RUNS(isub,             1, PLAIN,     ITOS, ITOS, "II:I") \
    RUNS(lsub,             1, PLAIN,     LTOS, LTOS, "JJ:J") \
    RUNS(fsub,             1, PLAIN,     FTOS, FTOS, "FF:F") \
    RUNS(dsub,             1, PLAIN,     DTOS, DTOS, "DD:D") \
    RUNS(imul,             1, PLAIN,     ITOS, ITOS, "II:I") \
    RUNS(lmul,             1, PLAIN,     LTOS, LTOS, "JJ:J") \
    RUNS(fmul,             1, PLAIN,     FTOS, FTOS, "FF:F") \
    RUNS(dmul,             1, PLAIN,     DTOS, DTOS, "DD:D") \
    RUNS(idiv,             1, PLAIN,     ITOS, ITOS, "II:I") \
    RUNS(ldiv,             1, PLAIN,     LTOS, LTOS, "JJ:J") \
    RUNS(fdiv,             1, PLAIN,     FTOS, FTOS, "FF:F") \
    RUNS(ddiv,             1, PLAIN,     DTOS, DTOS, "DD:D") \
    RUNS(irem,             1, PLAIN,     ITOS, ITOS, "II:I") \
    RUNS(lrem,             1, PLAIN,     LTOS, LTOS, "JJ:J") \
    RUNS(frem,             1, PLAIN,     FTOS, FTOS, "FF:F") \
    RUNS(drem,             1, PLAIN,     DTOS, DTOS, "DD:D") \
    RUNS(ineg,             1, PLAIN,     ITOS, ITOS, "I:I") \
    RUNS(lneg,             1, PLAIN,     LTOS, LTOS, "J:J") \
    RUNS(fneg,             1, PLAIN,     FTOS, FTOS, "F:F") \
    RUNS(dneg,             1, PLAIN,     DTOS, DTOS, "D:D") \
    RUNS(ishl,             1, PLAIN,     ITOS, ITOS, "II:I") \
    RUNS(lshl,             1, PLAIN,     ITOS, LTOS, "JI:J") \
    RUNS(ishr,             1, PLAIN,     ITOS, ITOS, "II:I") \
    RUNS(lshr,             1, PLAIN,     ITOS, LTOS, "JI:J") \
    RUNS(iushr,            1, PLAIN,     ITOS, ITOS, "II:I") \
    RUNS(lushr,            1, PLAIN,     ITOS, LTOS, "JI:J") \
    RUNS(iand,             1, PLAIN,     ITOS, ITOS, "II:I") \
    RUNS(land,             1, PLAIN,     LTOS, LTOS, "JJ:J") \
    RUNS(ior,              1, PLAIN,     ITOS, ITOS, "II:I") \
    RUNS(lor,              1, PLAIN,     LTOS, LTOS, "JJ:J") \
    RUNS(ixor,             1, PLAIN,     ITOS, ITOS, "II:I") \
    RUNS(lxor,             1, PLAIN,     LTOS, LTOS, "JJ:J") \
    RUNS(iinc,             3, INCREMENT, VTOS, VTOS, ":") \
    RUNS(i2l,              1, PLAIN,     ITOS, LTOS, "I:J") \
    RUNS(i2f,              1, PLAIN,     ITOS, FTOS, "I:F") \
    RUNS(i2d,              1, PLAIN,     ITOS, DTOS, "I:D") \
    RUNS(l2i,              1, PLAIN,     LTOS, ITOS, "J:I") \
    RUNS(l2f,              1, PLAIN,     LTOS, FTOS, "J:F") \
    RUNS(l2d,              1, PLAIN,     LTOS, DTOS, "J:D") \
    RUNS(f2i,              1, PLAIN,     FTOS, ITOS, "F:I") \
    RUNS(f2l,              1, PLAIN,     FTOS, LTOS, "F:J") \
    RUNS(f2d,              1, PLAIN,     FTOS, DTOS, "F:D") \
    RUNS(d2i,              1, PLAIN,     DTOS, ITOS, "D:I") \
    RUNS(d2l,              1, PLAIN,     DTOS, LTOS, "D:J") \
    RUNS(d2f,              1, PLAIN,     DTOS, FTOS, "D:F") \
    RUNS(i2b,              1, PLAIN,     ITOS, ITOS, "I:I") \
    RUNS(i2c,              1, PLAIN,     ITOS, ITOS, "I:I") \
    RUNS(i2s,              1, PLAIN,     ITOS, ITOS, "I:I") \
    RUNS(lcmp,             1, PLAIN,     LTOS, ITOS, "JJ:I") \
    RUNS(fcmpl,            1, PLAIN,     FTOS, ITOS, "FF:I") \
    RUNS(fcmpg,            1, PLAIN,     FTOS, ITOS, "FF:I") \
    RUNS(dcmpl,            1, PLAIN,     DTOS, ITOS, "DD:I") \
    RUNS(dcmpg,            1, PLAIN,     DTOS, ITOS, "DD:I") \
    RUNS(ifeq,             3, IF,        ITOS, VTOS, "I:") \
    RUNS(ifne,             3, IF,        ITOS, VTOS, "I:") \
    RUNS(iflt,             3, IF,        ITOS, VTOS, "I:") \
    RUNS(ifge,             3, IF,        ITOS, VTOS, "I:") \
    RUNS(ifgt,             3, IF,        ITOS, VTOS, "I:") \
    RUNS(ifle,             3, IF,        ITOS, VTOS, "I:") \
    RUNS(if_icmpeq,        3, IF,        ITOS, VTOS, "II:") \
    RUNS(if_icmpne,        3, IF,        ITOS, VTOS, "II:") \
    RUNS(if_icmplt,        3, IF,        ITOS, VTOS, "II:") \
    RUNS(if_icmpge,        3, IF,        ITOS, VTOS, "II:") \
    RUNS(if_icmpgt,        3, IF,        ITOS, VTOS, "II:") \
    RUNS(if_icmple,        3, IF,        ITOS, VTOS, "II:") \
    RUNS(if_acmpeq,        3, IF,        ATOS, VTOS, "AA:") \
    RUNS(if_acmpne,        3, IF,        ATOS, VTOS, "AA:") \
    RUNS(goto,             3, GOTO,      VTOS, SELF, ":") \
    LACKS(jsr,             3, HANDLERS) \
    LACKS(ret,             2, HANDLERS) \
    RUNS(tableswitch,      0, SWITCH,    ITOS, SELF, "I:") \
    RUNS(lookupswitch,     0, SWITCH,    ITOS, SELF, "I:") \
    RUNS(ireturn,          1, RETURN,    ITOS, SELF, "I:") \
    RUNS(lreturn,          1, RETURN,    LTOS, SELF, "J:") \
    RUNS(freturn,          1, RETURN,    FTOS, SELF, "F:") \
    RUNS(dreturn,          1, RETURN,    DTOS, SELF, "D:") \
    RUNS(areturn,          1, RETURN,    ATOS, SELF, "A:") \
    RUNS(return,           1, RETURN,    VTOS, SELF, ":") \
    RUNS(getstatic,        3, GET,       VTOS, SELF, ":") \
    RUNS(putstatic,        3, PUT,       VTOS, VTOS, ":") \
    LACKS(getfield,        3, OBJECTS) \
    LACKS(putfield,        3, OBJECTS) \
    LACKS(invokevirtual,   3, OBJECTS) \
    LACKS(invokespecial,   3, OBJECTS) \
    RUNS(invokestatic,     3, CALL,      VTOS, SELF, ":") \
    LACKS(invokeinterface, 5, OBJECTS) \
    LACKS(invokedynamic,   5, OBJECTS) \
    LACKS(new,             3, OBJECTS) \
    RUNS(newarray,         2, NEW_ARRAY, ITOS, ATOS, "I:") \
    LACKS(anewarray,       3, ARRAYS) \
    RUNS(arraylength,      1, PLAIN,     ATOS, ITOS, "A:I") \
    LACKS(athrow,          1, OBJECTS) \
    LACKS(checkcast,       3, OBJECTS) \
    LACKS(instanceof,      3, OBJECTS) \
    LACKS(monitorenter,    1, THREADS) \
    LACKS(monitorexit,     1, THREADS) \
    RUNS(wide,             0, WIDE,      VTOS, SELF, ":") \
    LACKS(multianewarray,  4, ARRAYS) \
    RUNS(ifnull,           3, IF,        ATOS, VTOS, "A:") \
    RUNS(ifnonnull,        3, IF,        ATOS, VTOS, "A:") \
    RUNS(goto_w,           5, GOTO,      VTOS, SELF, ":") \
    LACKS(jsr_w,           5, HANDLERS)
// clang-format on
