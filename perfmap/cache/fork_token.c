#include "perfmap/cache/fork_token.h"

#include <fcntl.h>
#include <sys/mman.h>

static void map(struct fork_token *token) {
    void *mapping = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, token->file.fd, 0);
    token->mapping = mapping == MAP_FAILED ? NULL : mapping;
}

void pm_fork_token_make(struct fork_token *token) {
    *token = (struct fork_token){0};
    if (pm_file_wrap(&token->file, memfd_create("perfmap", MFD_CLOEXEC | MFD_ALLOW_SEALING)) == 0)
        map(token);
}

bool pm_fork_token_is_shared(struct fork_token *token) {
    if (!token->mapping || pm_file_check(&token->file, NULL) < 0)
        return true;
    munmap(token->mapping, 1);
    /* The kernel refuses this seal while anybody has a writable mapping. */
    if (fcntl(token->file.fd, F_ADD_SEALS, F_SEAL_WRITE) < 0) {
        map(token);
        return true;
    }
    pm_file_close(&token->file);
    pm_fork_token_make(token);
    return false;
}

void pm_fork_token_drop(struct fork_token *token) {
    if (token->mapping)
        munmap(token->mapping, 1);
    pm_file_close(&token->file);
}
