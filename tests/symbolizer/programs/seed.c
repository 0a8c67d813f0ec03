/* Has what the ELF reader looks for: a mangled name, a local and an inlined function, a PLT stub
 * and a frame. */
int imported(int value);
int exported(int value) __asm__("_ZN5space3BoxIiE8exportedEi");

__attribute__((noinline)) static int local(int value) {
    return imported(value) + 1;
}

__attribute__((always_inline)) static inline int inlined(int value) {
    return local(value) * 2;
}

int exported(int value) {
    return inlined(value) + 3;
}
