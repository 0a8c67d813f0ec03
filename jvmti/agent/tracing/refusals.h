/* Why a method cannot be traced: a clause in static storage, or NULL. */
#pragma once

#include "classfile/class_file.h"

/* What can be told without the class file. */
const char *refusal_by_name(const char *class_name, int access);

const char *refusal_by_code(const struct class_file *file, const struct class_member *method);
