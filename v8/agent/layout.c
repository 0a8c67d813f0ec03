#include "v8/agent/layout.h"

#include <dlfcn.h>
#include <string.h>

#include "perfmap/base/vector.h"
#include "v8/agent/bytecodes.h"
#include "v8/agent/v8_api.h"

#define PREFIX "v8dbg_"

struct layout layout;

#define PLAIN PREFIX "type_FixedArray__FIXED_ARRAY_TYPE"
#define TRUSTED PREFIX "type_TrustedFixedArray__TRUSTED_FIXED_ARRAY_TYPE"
#define PROTECTED PREFIX "type_ProtectedFixedArray__PROTECTED_FIXED_ARRAY_TYPE"

static const struct release releases[] = {
    {"10.2.", PLAIN, 32, 0, 16, 24, 1, false},    /* node 18 */
    {"11.3.", PLAIN, 32, 8, 16, 24, 1, false},    /* node 20 */
    {"12.4.", TRUSTED, 24, 8, 8, 16, 1, false},   /* node 22 */
    {"13.6.", PROTECTED, 24, 8, 8, 16, 1, true},  /* node 24 */
    {"14.1.", PROTECTED, 24, 8, 8, 16, 2, false}, /* node 25 */
    {"14.6.", PROTECTED, 24, 8, 8, 16, 2, false}, /* node 26 */
};

/* A build with compressed pointers fails here. */
static const struct {
    const char *name;
    int value;
} expected[] = {
    {PREFIX "TaggedSize", 8},
    {PREFIX "SmiShiftSize", SMI_SHIFT - 1},
    {PREFIX "HeapObjectTag", OBJECT_TAG},
    {PREFIX "FirstNonstringType", FIRST_NONSTRING_TYPE},
    {PREFIX "class_HeapObject__map__Map", 0},
    {PREFIX "class_Map__instance_type__uint16_t", MAP_TYPE},
    {PREFIX "class_String__length__int32_t", STRING_LENGTH},
    {PREFIX "class_FixedArrayBase__length__SMI", ARRAY_LENGTH},
    {PREFIX "class_FixedArray__data__uintptr_t", ARRAY_START},
    {PREFIX "class_Script__name__Object", SCRIPT_NAME},
    {PREFIX "class_Script__line_ends__Object", SCRIPT_LINE_ENDS},
};

/* Where a constant has two rows, the later one is that of the newer releases. */
static const struct {
    const char *name;
    int *value;
} exported[] = {
    {PREFIX "class_BytecodeArray__data__uintptr_t", &layout.bytecode_start},
    {PREFIX "class_SharedFunctionInfo__script_or_debug_info__HeapObject", &layout.function_script},
    {PREFIX "class_SharedFunctionInfo__script__Tagged_HeapObject_", &layout.function_script},
    {PREFIX "DeoptimizationDataLiteralArrayIndex", &layout.literals_index},
    {PREFIX "DeoptimizationDataInliningPositionsIndex", &layout.inlinings_index},
    {PREFIX "off_fp_bytecode_array", &layout.frame_bytecode},
    {PREFIX "off_fp_bytecode_offset", &layout.frame_position},
    {PREFIX "type_BytecodeArray__BYTECODE_ARRAY_TYPE", &layout.type.bytecode},
    {PREFIX "type_ByteArray__BYTE_ARRAY_TYPE", &layout.type.bytes},
    {PREFIX "type_ByteArray__BYTE_ARRAY_TYPE", &layout.type.trusted_bytes},
    {PREFIX "type_TrustedByteArray__TRUSTED_BYTE_ARRAY_TYPE", &layout.type.trusted_bytes},
    {PREFIX "type_Code__CODE_TYPE", &layout.type.code},
    {PREFIX "type_Code__CODE_TYPE", &layout.type.stream},
    {PREFIX "type_InstructionStream__INSTRUCTION_STREAM_TYPE", &layout.type.stream},
    {PLAIN, &layout.type.array},
    {PREFIX "type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE", &layout.type.function},
    {PREFIX "type_Script__SCRIPT_TYPE", &layout.type.script},
};

static bool read_constants(void) {
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        const int *value = dlsym(RTLD_DEFAULT, expected[i].name);
        if (!value || *value != expected[i].value)
            return false;
    }
    const int *code_data = dlsym(RTLD_DEFAULT, layout.release.code_data_type);
    if (!code_data)
        return false;
    layout.type.code_data = *code_data;
    if (!layout.release.stream_code) { /* node 18 does not export these */
        layout.literals_index = 2;
        layout.inlinings_index = 7;
    }
    for (size_t i = 0; i < COUNT_OF(exported); i++) {
        const int *value = dlsym(RTLD_DEFAULT, exported[i].name);
        if (value)
            *exported[i].value = *value;
    }
    for (size_t i = 0; i < COUNT_OF(exported); i++)
        if (!*exported[i].value)
            return false;
    return true;
}

bool layout_open(void) {
    if (!v8_version || !v8_current_isolate || !v8_request_interrupt || !v8_set_code_event_handler)
        return false;
    for (size_t i = 0; i < COUNT_OF(releases); i++)
        if (strncmp(v8_version(), releases[i].version, strlen(releases[i].version)) == 0)
            layout.release = releases[i];
    bytecodes_open();
    return layout.release.version && read_constants();
}
