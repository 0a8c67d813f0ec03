/* From glibc 2.38 on, <stdlib.h> sends these calls to new twins, which also read "0b" in bases 0
 * and 2. We use neither base. That header would rename the calls here too. */
#define HIDDEN __attribute__((visibility("hidden")))

#define USE_OLD(type, name)                                              \
    type name(const char *text, char **end, int base);                   \
    HIDDEN type __isoc23_##name(const char *text, char **end, int base); \
    type __isoc23_##name(const char *text, char **end, int base) {       \
        return name(text, end, base);                                    \
    }

USE_OLD(long, strtol)
USE_OLD(long long, strtoll)
USE_OLD(unsigned long, strtoul)
USE_OLD(unsigned long long, strtoull)
