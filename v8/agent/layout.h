/* Where this V8 keeps what the agent reads. Offsets are from the start of an object. */
#pragma once

#include <stdbool.h>

/* What V8 does not export, by release. */
struct release {
    const char *version;
    const char *code_data_type; /* the name of a constant */
    int bytecode_positions;
    int stream_code; /* where the header of machine code points to its Code; 0 if it is that */
    int code_data;   /* deoptimization data; in baseline code, the bytecode */
    int code_positions;
    int position_flag_bits; /* below an entry's offset */
    bool has_deopt_sites;   /* see deopt_sites.h */
};

extern struct layout {
    struct release release;
    int bytecode_start, function_script;
    int literals_index, inlinings_index; /* in deoptimization data */
    int frame_bytecode, frame_position;  /* from an interpreted frame's pointer */
    struct {
        int bytecode, bytes, trusted_bytes, code, stream, code_data, array, function, script;
    } type;
} layout;

/* The same in each release that layout_open accepts. */
enum {
    MAP_TYPE = 12,
    STRING_LENGTH = 12,
    ARRAY_LENGTH = 8,
    ARRAY_START = 16,
    FUNCTION_DATA = 8,
    SCRIPT_NAME = 16,
    SCRIPT_LINE_OFFSET = 24,
    SCRIPT_LINE_ENDS = 56,
    FIRST_NONSTRING_TYPE = 128,
    SMI_SHIFT = 32,
    OBJECT_TAG = 1,
};

/* False unless the release is known, and each constant that it exports is as the agent expects. */
bool layout_open(void);
