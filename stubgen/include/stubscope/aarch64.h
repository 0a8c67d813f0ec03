/* The AArch64 assembler, for C. Each instruction is a64_MNEMONIC(a, operands...), in the order of
 * GNU as. <stubscope/aarch64/shorthand.h> adds ASM() and short operand names. */
#pragma once

#include <stubscope/aarch64/control.h>
#include <stubscope/aarch64/integer.h>
#include <stubscope/aarch64/macros.h>
#include <stubscope/aarch64/memory.h>
#include <stubscope/aarch64/vector.h>
#include <stubscope/stubgen.h>
