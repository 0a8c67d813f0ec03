/* Gets our agent into each JVM, where that cannot change what the JVM does, and out again. */
#pragma once

#include "profile/runtimes/runtime.h"

/* The hooks of struct runtime. */
void java_before_launch(struct launch *launch);
bool java_attach(struct attachment *attachment);
void java_explain_attach(const struct attachment *attachment);
void java_detach(struct attachment *attachment, struct temporary_files *files);
