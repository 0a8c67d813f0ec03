/* What the consumers of perf maps and jitdumps need of a file, and what happens otherwise. */
#pragma once

enum consumer {
    CONSUMER_PERF = 1 << 0,
    CONSUMER_BCC = 1 << 1, /* and so bpftrace */
    CONSUMER_BLAZESYM = 1 << 2,
    CONSUMER_SAMPLY = 1 << 3,
    CONSUMER_FLAMEGRAPH = 1 << 4,
};
#define CONSUMERS 5

enum severity {
    SEVERITY_PROBLEM, /* a consumer loses or misreads what the file says */
    SEVERITY_NOTE,    /* it depends on the use, or only the spelling suffers */
};

enum rule_id {
    RULE_MALFORMED_LINE,
    RULE_LINE_TOO_LONG,
    RULE_BYTE_ORDER_MARK,
    RULE_HEX_PREFIX,
    RULE_EXTRA_SPACE,
    RULE_CRLF,
    RULE_NO_FINAL_NEWLINE,
    RULE_SHORT_NAME,
    RULE_INVALID_UTF8,
    RULE_CARRIAGE_RETURN,
    RULE_NUL_IN_NAME,
    RULE_OVERLAP,
    RULE_REPEATED_ENTRY,
    RULE_MAP_PATH,
    RULE_MAP_OWNER,
    RULE_STALE_MAP,
    RULE_NOT_ANONYMOUS,
    RULE_INSIDE_FILE,

    RULE_BAD_RANGE,
    RULE_NAME_SPLIT,
    RULE_NAME_CHANGED,

    RULE_BAD_HEADER,
    RULE_VERSION,
    RULE_FLAGS,
    RULE_ARCH_CLOCK,
    RULE_DUMP_NAME,
    RULE_FOLDER_READ_ONLY,
    RULE_MARKER_MISSING,
    RULE_MARKER_REPEATED,
    RULE_TRUNCATED,
    RULE_BAD_RECORD,
    RULE_UNKNOWN_RECORD,
    RULE_AFTER_END,
    RULE_CLOCK,
    RULE_TIME_ORDER,
    RULE_PADDED_LOAD,
    RULE_REPEATED_INDEX,
    RULE_OTHER_PID,
    RULE_VMA,
    RULE_LOAD_NAME,
    RULE_MOVE,
    RULE_COVERED_BY_FILE,
    RULE_UNATTACHED,
    RULE_LINES_OF_OTHER_CODE,
    RULE_LINES_OUTSIDE,
    RULE_LINES_ORDER,
    RULE_LINES_UNCLOSED,
    RULE_SAME_FILE_SHORTHAND,
    RULE_EMPTY_FILE_NAME,
    RULE_UNWIND_ORDER,
    RULE_UNWIND_POINTERS,
    RULE_UNWIND_NO_HEADER,
    RULE_UNWIND_UNMAPPED,
    RULE_UNWIND_COVERS,
    RULE_COUNT,
};

struct rule {
    const char *name;
    enum severity severity;
    unsigned consumers;
    const char *effect;
};

const struct rule *rule_of(enum rule_id id);

/* By the number of its bit. */
const char *consumer_name(unsigned bit);
