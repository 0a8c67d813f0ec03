#include "profile/windows/store.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/temporary.h"
#include "perfmap/files/descriptor.h"
#include "profile/report/writers.h"
#include "profile/windows/folder.h"

/* One name, so that crashes cannot pile them up. */
#define DRAFT_NAME ".stubscope-window"
#define MAX_UNSAVED_BYTES (8 << 20)

struct unsaved {
    struct window window;
    char *bytes;
};

struct store {
    char *path;
    int folder; /* holds the lock */
    struct store_limits limits;
    uint64_t frozen_bytes; /* what the folder took when the disk became nearly full, or 0 */
    GQueue unsaved;        /* the oldest first */
    uint64_t unsaved_bytes;
};

static bool cannot_write(const struct store *store, GError **error) {
    return fail_with(error, ERROR_SYSTEM, "cannot write windows to %s: %s", store->path,
                     errno == EWOULDBLOCK ? "another recording writes there" : g_strerror(errno));
}

/* Again, if somebody has removed or moved it. */
static bool hold_folder(struct store *store) {
    struct stat held, named;
    if (fstat(store->folder, &held) == 0 && stat(store->path, &named) == 0 &&
        same_file(&held, &named))
        return true;
    if (g_mkdir_with_parents(store->path, 0700) != 0)
        return false;
    close_if_open(store->folder);
    store->folder = open(store->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (store->folder < 0 || flock(store->folder, LOCK_EX | LOCK_NB) == 0)
        return store->folder >= 0;
    close(store->folder);
    store->folder = -1;
    return false;
}

static int open_draft(const struct store *store) {
    unlinkat(store->folder, DRAFT_NAME, 0);
    return openat(store->folder, DRAFT_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

struct store *store_open(const char *folder, struct store_limits limits, GError **error) {
    g_autoptr(Store) store = g_new(struct store, 1);
    *store = (struct store){.path = g_strdup(folder), .folder = -1, .limits = limits};
    int draft = hold_folder(store) ? open_draft(store) : -1;
    if (draft < 0) {
        cannot_write(store, error);
        return NULL;
    }
    close(draft);
    unlinkat(store->folder, DRAFT_NAME, 0);
    return g_steal_pointer(&store);
}

static void forget_oldest_unsaved(struct store *store) {
    g_autofree struct unsaved *oldest = g_queue_pop_head(&store->unsaved);
    store->unsaved_bytes -= oldest->window.size;
    free(oldest->bytes);
}

void store_close(struct store *store) {
    while (store->unsaved.length > 0)
        forget_oldest_unsaved(store);
    close_if_open(store->folder);
    g_free(store->path);
    g_free(store);
}

static bool write_draft(const struct store *store, const struct unsaved *unsaved) {
    int draft = open_draft(store);
    if (draft < 0)
        return false;
    errno = write_whole(draft, unsaved->bytes, unsaved->window.size);
    bool is_written = errno == 0 && fsync(draft) == 0;
    return close(draft) == 0 && is_written;
}

/* A clock that was set back gives the same times again. The later window gets a later end. */
static bool name_draft(const struct store *store, struct window *window) {
    struct stat status;
    while (fstatat(store->folder, window->name, &status, AT_SYMLINK_NOFOLLOW) == 0)
        *window = window_between(window->start, window->end + NS_PER_SECOND / 1000);
    return renameat(store->folder, DRAFT_NAME, store->folder, window->name) == 0;
}

/* On a disk that is nearly full, the folder stops growing. It does not shrink for what others
 * write, since its windows may tell who did. */
static void remove_oldest(struct store *store, const struct window *newest, bool has_grown) {
    g_autoptr(GArray) windows = list_windows(store->path, NULL);
    uint64_t total = 0;
    uid_t user = geteuid();
    for (guint i = 0; windows && i < windows->len; i++) {
        const struct window *window = &g_array_index(windows, struct window, i);
        total += window->owner == user ? window->size : 0;
    }
    store->frozen_bytes = disk_has_room(store->folder, 0) ? 0 : store->frozen_bytes ?: total;
    uint64_t most = store->limits.bytes;
    if (has_grown && store->frozen_bytes)
        most = MIN(most, store->frozen_bytes);
    for (guint i = 0; windows && i < windows->len; i++) {
        const struct window *window = &g_array_index(windows, struct window, i);
        bool is_old = newest->end - MIN(newest->end, window->end) >= store->limits.age_ns;
        if ((is_old || total > most) && window->owner == user &&
            strcmp(window->name, newest->name) != 0 &&
            unlinkat(store->folder, window->name, 0) == 0)
            total -= window->size;
    }
}

static struct unsaved *encode(struct profile *profile) {
    const struct profile_info *info = &profile->info;
    struct unsaved *unsaved = g_new(struct unsaved, 1);
    unsaved->window = window_between(info->start_unix_ns, info->start_unix_ns + info->duration_ns);
    profile_drop_addresses(profile);
    size_t size;
    FILE *memory = open_memstream(&unsaved->bytes, &size);
    if (memory)
        write_pprof(memory, profile, NULL);
    if (!memory || ferror(memory) || fclose(memory) != 0)
        g_error("out of memory");
    unsaved->window.size = size;
    return unsaved;
}

static bool save(struct store *store, GError **error) {
    if (!hold_folder(store))
        return cannot_write(store, error);

    struct unsaved *next;
    struct window newest = {0};
    while ((next = g_queue_peek_head(&store->unsaved))) {
        newest = next->window;
        if (!write_draft(store, next) || !name_draft(store, &newest)) {
            cannot_write(store, error);
            unlinkat(store->folder, DRAFT_NAME, 0);
            break;
        }
        forget_oldest_unsaved(store);
    }
    fsync(store->folder);
    remove_oldest(store, &newest, !next);
    return !next;
}

bool store_add(struct store *store, struct profile *profile, GError **error) {
    while (store->unsaved_bytes > MAX_UNSAVED_BYTES)
        forget_oldest_unsaved(store);
    if (store->frozen_bytes)
        profile_note(profile,
                     "the disk of %s is nearly full, so new windows replace the oldest; free some "
                     "space to keep more",
                     store->path);
    struct unsaved *next = encode(profile);
    g_queue_push_tail(&store->unsaved, next);
    store->unsaved_bytes += next->window.size;
    return save(store, error);
}

const char *store_save_elsewhere(struct store *store) {
    g_free(store->path);
    store->path = g_build_filename(temporary_folder(), "stubscope-windows-XXXXXX", NULL);
    store->limits = (struct store_limits){TIME_NEVER, UINT64_MAX};
    if (!g_mkdtemp(store->path))
        return NULL;
    if (save(store, NULL))
        return store->path;
    rmdir(store->path);
    return NULL;
}
