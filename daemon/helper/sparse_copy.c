#include "daemon/helper/sparse_copy.h"

#include <errno.h>
#include <sys/sendfile.h>
#include <unistd.h>

bool copy_sparse(int source, int target, uint64_t max_bytes) {
    off_t size = lseek(source, 0, SEEK_END);
    for (off_t at = 0; (at = lseek(source, at, SEEK_DATA)) >= 0;) {
        off_t end = lseek(source, at, SEEK_HOLE);
        if (end <= at || (uint64_t)(end - at) > max_bytes) {
            errno = EFBIG;
            return false;
        }
        max_bytes -= (uint64_t)(end - at);
        if (lseek(target, at, SEEK_SET) < 0)
            return false;
        while (at < end)
            if (sendfile(target, source, &at, (size_t)(end - at)) <= 0)
                return false;
    }
    return errno == ENXIO && ftruncate(target, size) == 0;
}
