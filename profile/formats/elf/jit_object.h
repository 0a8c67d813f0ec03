/* Reads an ELF object that a JIT has registered with gdb: a linked one, or a relocatable one whose
 * section headers have the load addresses. It is untrusted. */
#pragma once

#include "profile/model/code_table.h"

#define JIT_OBJECT_MAX ((size_t)256 << 20)

/* Its functions, with their unwind rules and lines as journal_detail.h has them; or NULL if it is
 * no ELF file for this processor. It relocates the bytes in place. */
struct code_table *jit_object_read(uint8_t *bytes, size_t size);
