#pragma once

/* Each is a distance from the instruction's end. */
enum x64_relocation {
    /* 0 to 4: 32 bits, with that many bytes of immediate after them. */
    RELOCATE_32 = 0,
    RELOCATE_8 = 8,
    /* movabs r11 and a branch through it, which become a direct branch if that reaches. */
    RELOCATE_FAR_CALL,
    RELOCATE_FAR_JUMP,
};
