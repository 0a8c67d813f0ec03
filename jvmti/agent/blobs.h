/* JVMTI's callback for all generated code other than methods. */
#pragma once

#include <jvmti.h>

void JNICALL on_dynamic_code(jvmtiEnv *jvmti, const char *name, const void *code, jint size);

/* Once no callback runs: forgets what was published. */
void blobs_close(void);
