/* glibc exports these only from 2.33 on. On our processors its struct stat is the kernel's. */
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define HIDDEN __attribute__((visibility("hidden")))

HIDDEN int fstat(int fd, struct stat *buf) {
    return (int)syscall(SYS_fstat, fd, buf);
}

HIDDEN int fstatat(int fd, const char *file, struct stat *buf, int flag) {
    return (int)syscall(SYS_newfstatat, fd, file, buf, flag);
}

HIDDEN int stat(const char *file, struct stat *buf) {
    return fstatat(AT_FDCWD, file, buf, 0);
}

HIDDEN int lstat(const char *file, struct stat *buf) {
    return fstatat(AT_FDCWD, file, buf, AT_SYMLINK_NOFOLLOW);
}
