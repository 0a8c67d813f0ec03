/* glibc exports these only from 2.33 on; earlier headers made them calls of those below. A plain
 * system call would go past a library such as fakeroot's, which answers for geteuid too. */
#include <fcntl.h>
#include <sys/stat.h>

#define HIDDEN __attribute__((visibility("hidden")))

/* On our processors the kernel's struct stat is glibc's. */
#define KERNEL_LAYOUT 0
int old_fstat(int layout, int fd, struct stat *buf) __asm__("__fxstat");
int old_fstatat(int layout, int fd, const char *file, struct stat *buf,
                int flag) __asm__("__fxstatat");

HIDDEN int fstat(int fd, struct stat *buf) {
    return old_fstat(KERNEL_LAYOUT, fd, buf);
}

HIDDEN int fstatat(int fd, const char *file, struct stat *buf, int flag) {
    return old_fstatat(KERNEL_LAYOUT, fd, file, buf, flag);
}

HIDDEN int stat(const char *file, struct stat *buf) {
    return fstatat(AT_FDCWD, file, buf, 0);
}

HIDDEN int lstat(const char *file, struct stat *buf) {
    return fstatat(AT_FDCWD, file, buf, AT_SYMLINK_NOFOLLOW);
}
