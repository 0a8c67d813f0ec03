/* Makes methods of a class call static methods at their entry and exits. It adds no member and
 * moves no local, so the JVM can retransform a class into the result. */
#pragma once

#include "classfile/writer.h"

/* A call of a static method. Its arguments are, in this order:
 *   values  the first `value_count` declared parameters at the entry, without `this`; if that is
 *           not 0, the result at a return, unless it is void, and the exception at a throw
 *   int     the method's id, if `takes_id`
 *   long    at an exit, what the entry's hook returned, if that returns a long
 * The descriptor must agree. Give a reference as Object or String, so that no class is loaded. */
struct class_hook {
    const char *class_name; /* NULL for no call */
    const char *name;
    const char *descriptor;
    uint8_t value_count;
    bool takes_id;
};

/* The hooks run inside a synchronized method's lock, and the entry's before a constructor's call
 * of super() or this(). The verifier lets no handler cover that call, so `thrown` does not see an
 * exception that comes out of it, nor one from a `new` of the same two classes in its arguments. */
struct method_hooks {
    int32_t id;
    struct class_hook entry, returned, thrown;
    /* Set by the rewriter: NULL, or why it left the method as it was, in static storage. */
    const char *refusal;
};

/* `hooks` has an element for each of the file's methods, zeroed for one that is to stay. Gives 0,
 * -ENOMEM, or -EBADMSG with the reason in `file->problem`. Free `out->data` either way. */
int classfile_rewrite(struct class_file *file, struct method_hooks *hooks, struct class_bytes *out);
