#include "jvmti/agent/blob_kinds.h"

#include <string.h>

#include "perfmap/base/vector.h"

#define STUBS "StubRoutines"

struct rule {
    const char *const *patterns;
    enum blob_role role;
    const char *group;
};

/* Blobs that hold many stubs. */
static const struct rule containers[] = {
    {PATTERNS("StubRoutines*", "VM_Version stub"), BLOB_STUB, STUBS},
    {PATTERNS("MethodHandles adapters"), BLOB_STUB, "MethodHandles"},
    {PATTERNS("vtable chunks"), BLOB_CHANGING, "VtableStubs"},
};

/* The first match wins. */
static const struct rule rules[] = {
    {PATTERNS("Interpreter"), BLOB_INTERPRETER, NULL},
    {PATTERNS("adapters", "* Temp Buffer", "* temporary CodeBuffer", "Compile::*"), BLOB_IGNORED,
     NULL},
    {PATTERNS("I2C/C2I adapters*"), BLOB_PERMANENT, "Adapters"},
    {PATTERNS("itable stub", "vtable stub"), BLOB_CHANGING, "VtableStubs"},
    {PATTERNS("flush_icache*", "get_cpu_info_stub", "getCPUIDNameInfo_stub"), BLOB_STUB, STUBS},
    {PATTERNS("_invoke*", "_linkTo*"), BLOB_STUB, "MethodHandles"},
    {PATTERNS("C1 Runtime *", "* (C1 runtime)", "* Runtime1 stub", "*_barrier*_slow",
              "*_barrier_on_*"),
     BLOB_PERMANENT, "Runtime1"},
    {PATTERNS("C2 Runtime *", "* (C2 runtime)", "_*_Java", "_notify_jvmti_*", "ExceptionBlob",
              "UncommonTrapBlob"),
     BLOB_PERMANENT, "OptoRuntime"},
    {PATTERNS("Shared Runtime *", "* (shared runtime)", "jfr_*", "SafepointBlob",
              "DeoptimizationBlob", "* throw_exception", "resolve_*_call", "wrong_method_*stub",
              "ic_miss_stub"),
     BLOB_PERMANENT, "SharedRuntime"},
    {PATTERNS("jni_fast_*"), BLOB_PERMANENT, "JNI"},
    {PATTERNS("native signature handlers"), BLOB_CHANGING, "JNI"},
};

static const struct rule *find_rule(const struct rule *table, size_t count, const char *name) {
    for (size_t i = 0; name && i < count; i++)
        if (matches_any(name, table[i].patterns))
            return &table[i];
    return NULL;
}

struct blob_kind blob_kind_of(const char *name, const char *blob_name) {
    /* An adapter from the AOT cache is named by its argument types alone, such as "LLJD". */
    if (strspn(name, "LIJFD") == strlen(name))
        name = "I2C/C2I adapters";
    if (find_rule(containers, COUNT_OF(containers), name))
        return (struct blob_kind){.role = BLOB_IGNORED};
    const struct rule *rule = find_rule(containers, COUNT_OF(containers), blob_name);
    if (!rule)
        rule = find_rule(rules, COUNT_OF(rules), name);
    struct blob_kind kind = {.role = BLOB_CHANGING, .group = blob_name ? "CodeBlob" : STUBS};
    if (rule)
        kind = (struct blob_kind){.role = rule->role, .group = rule->group};
    format_stub(kind.name, name);
    return kind;
}

#if defined(__x86_64__)
static const uint8_t frame_start[] = {0x55, 0x48, 0x8b, 0xec}; /* push rbp; mov rbp, rsp */

/* Of the no-op or the jump at `code`; 0 for any other instruction. */
static size_t padding_length(const uint8_t *code) {
    static const struct {
        uint8_t opcode[3];
        size_t opcode_size, length;
    } forms[] = {
        {{0x90}, 1, 1},
        {{0x0f, 0x1f, 0x00}, 3, 3},
        {{0x0f, 0x1f, 0x40}, 3, 4},
        {{0x0f, 0x1f, 0x44}, 3, 5},
        {{0x0f, 0x1f, 0x80}, 3, 7},
        {{0x0f, 0x1f, 0x84}, 3, 8},
        {{0xe9}, 1, 5},
    };
    size_t prefixes = strspn((const char *)code, "\x66");
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (memcmp(code + prefixes, forms[i].opcode, forms[i].opcode_size) == 0)
            return prefixes + forms[i].length;
    return 0;
}
#else
static const uint8_t frame_start[] = {0xfd, 0x7b, 0xbf, 0xa9}; /* stp x29, x30, [sp, -16]! */

static size_t padding_length(const uint8_t *code) {
    static const uint8_t nop[] = {0x1f, 0x20, 0x03, 0xd5};
    return memcmp(code, nop, sizeof nop) == 0 ? sizeof nop : 0;
}
#endif

/* Not _invokeGeneric and _linkToNative, which are a lone halt instruction. */
#define METHOD_HANDLE_ENTRIES \
    "_invokeBasic", "_linkToVirtual", "_linkToStatic", "_linkToSpecial", "_linkToInterface"

size_t blob_entry_offset(const struct blob_kind *kind, const uint8_t *start, size_t size) {
    if (!matches_any(kind->name, PATTERNS(METHOD_HANDLE_ENTRIES, "generic_arraycopy")))
        return 0;
    size_t offset = 0;
    while (offset < size && padding_length(start + offset))
        offset += padding_length(start + offset);
    return offset < size ? offset : 0;
}

static const char *const *const frameless_code =
    PATTERNS(METHOD_HANDLE_ENTRIES, "*_exception", "*_fixup", "cont_*", "method_entry_barrier",
             "*_fill", "hf2f", "f2hf", "lookup_secondary_supers_table*");

bool blob_is_known_code(const struct blob_kind *kind, const void *start, size_t size) {
    return kind->role != BLOB_STUB || matches_any(kind->name, frameless_code) ||
           (size >= sizeof frame_start && memcmp(start, frame_start, sizeof frame_start) == 0);
}

/* Not the copies of references, which call the collector. */
bool blob_is_leaf(const struct blob_kind *kind) {
    return kind->role == BLOB_STUB &&
           matches_any(kind->name,
                       PATTERNS("j*_arraycopy*", "arrayof_j*_arraycopy", "j*_fill",
                                "arrayof_j*_fill", "updateBytes*", "*_implCompress*", "*crypt*",
                                "*_AESCrypt", "ghash_processBlocks", "base64_*codeBlock",
                                "chacha20Block", "poly1305_processBlocks", "multiplyToLen",
                                "squareToLen", "mulAdd", "bigInteger*ShiftWorker",
                                "vectorizedMismatch", "dsin", "dcos", "dtan", "dtanh", "dcbrt",
                                "dexp", "dpow", "dlog", "dlog10"));
}
