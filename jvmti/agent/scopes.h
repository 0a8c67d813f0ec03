/* Turns the JVM's record of a compiled method's scopes into source lines and inlined ranges. */
#pragma once

#include <jvmti.h>
#include <jvmticmlr.h>
#include <stubscope/perfmap.h>

/* `records` may be NULL. The details hold until the next call; the caller serializes calls. */
struct perfmap_details scopes_describe(jvmtiEnv *jvmti, const void *code, size_t size,
                                       uint32_t receiver_check_size,
                                       const jvmtiCompiledMethodLoadRecordHeader *records);

void scopes_close(void);
