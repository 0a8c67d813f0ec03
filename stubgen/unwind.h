/* The unwind rules that only the back ends' own macros need. */
#pragma once

#include <stubscope/assembler.h>

/* The register has been stored at, or loaded from, this offset from the stack pointer. That saves
 * or restores the caller's value only in code without a frame, and only the outermost time. */
void stubgen_unwind_stacked(struct masm *a, uint8_t dwarf_register, int32_t sp_offset);
void stubgen_unwind_unstacked(struct masm *a, uint8_t dwarf_register, int32_t sp_offset);

/* A frame is about to be built. Behind another frame's code, that makes this a further entry. */
void stubgen_unwind_entered(struct masm *a);
