/* One `assert` anywhere makes javac begin the class initializer with
 * Class.class.desiredAssertionStatus(). Left in, that call would make every use of a static field
 * unsupported. */
#include "stubgen/interpreter/class.h"

enum {
    INVOKEVIRTUAL_BYTES = 3
};

static bool asks_for_assertion_status(const struct stub_class *loaded, const uint8_t *call) {
    const struct java_constant *callee = java_constant(loaded, big_endian_16(call + 1));
    if (*call != BC_invokevirtual || callee->tag != TAG_METHOD)
        return false;
    struct java_reference reference = stubgen_java_reference_of(loaded, callee);
    return strcmp(reference.class_name, "java/lang/Class") == 0 &&
           strcmp(reference.name, "desiredAssertionStatus") == 0 &&
           strcmp(reference.descriptor, "()Z") == 0;
}

void stubgen_java_disable_assertions(struct stub_class *loaded) {
    struct java_method *method = loaded->initializer;
    struct instruction load;
    if (!method || !method->code || classfile_decode(method->code, method->code_size, 0, &load))
        return;
    uint32_t end = load.length + INVOKEVIRTUAL_BYTES;
    if ((load.opcode == BC_ldc || load.opcode == BC_ldc_w) && end <= method->code_size &&
        java_constant(loaded, load.index)->tag == TAG_CLASS &&
        asks_for_assertion_status(loaded, method->code + load.length)) {
        memset(method->code, BC_nop, end);
        method->code[0] = BC_iconst_0;
    }
}
