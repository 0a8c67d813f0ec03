/* The extensions of glibc that unit tests use, for a C library without them. */
#pragma once

#include <fenv.h>
#include <sys/syscall.h>
#include <unistd.h>

#define closefrom(first) syscall(SYS_close_range, first, ~0U, 0)

/* The x87 and SSE each have a mask, in which a clear bit enables a trap. */
#ifdef __x86_64__
static inline int fegetexcept(void) {
    fenv_t state;
    fegetenv(&state);
    fesetenv(&state); /* reading it masked the x87's traps */
    return ~state.__control_word & FE_ALL_EXCEPT;
}

static inline int set_traps(int traps) {
    fenv_t state;
    fegetenv(&state);
    state.__control_word = (unsigned short)((state.__control_word | FE_ALL_EXCEPT) & ~traps);
    state.__mxcsr = (state.__mxcsr | FE_ALL_EXCEPT << 7) & ~(traps << 7);
    return fesetenv(&state);
}
#else
#define fegetexcept() 0
static inline int set_traps(int traps) {
    return traps ? -1 : 0; /* as on most of these processors */
}
#endif
#define feenableexcept(traps) set_traps(fegetexcept() | (traps))
#define fedisableexcept(traps) set_traps(fegetexcept() & ~(traps))

#define mallinfo2()                                   \
    ({                                                \
        skip_because("musl does not count its heap"); \
        (struct { size_t uordblks, hblkhd; }){0};     \
    })
