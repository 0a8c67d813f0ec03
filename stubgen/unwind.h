/* The unwind rules that only the back ends' own macros need. */
#pragma once

#include <stubscope/assembler.h>

/* The register was stored at, or loaded from, this offset from the stack pointer. That yields a
 * rule only in frameless code, and only for the outermost push and pop of the register. */
void stubgen_unwind_register_pushed(struct masm *a, uint8_t dwarf_register, int32_t sp_offset);
void stubgen_unwind_register_popped(struct masm *a, uint8_t dwarf_register, int32_t sp_offset);

/* A frame is about to be built. After code that has a frame, this is a second entry point, so
 * the rules are reset. */
void stubgen_unwind_frame_entered(struct masm *a);
