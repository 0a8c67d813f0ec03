/* The x86-64 assembler, for C. Each instruction is x64_MNEMONIC(a, destination, source...), with
 * its width in the mnemonic. <stubscope/x86_64/shorthand.h> adds ASM() and short operand names. */
#pragma once

#include <stubscope/stubgen.h>
#include <stubscope/x86_64/integer.h>
#include <stubscope/x86_64/macros.h>
#include <stubscope/x86_64/vector.h>
