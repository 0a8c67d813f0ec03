#include "profile/report/source_search.h"

#include <fcntl.h>
#include <glob.h>
#include <minizip/unzip.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "profile/runtimes/names.h"

#define SOURCE_SIZE_MAX (32 << 20)
#define SOURCE_ENDINGS                                                                          \
    " c h cc hh cpp hpp cxx hxx inl tcc S s asm rs go zig java kt scala groovy clj js mjs cjs " \
    "jsx ts mts cts tsx py rb php lua jl erl ex exs cs fs ll wat "

/* Names that begin with `prefix` are sought in `folder`; without a prefix, relative names are. */
struct source_root {
    char *prefix;
    char *folder; /* without links, and ending in a slash */
    bool is_given;
};

struct source_search {
    const struct profile *profile;
    GArray *roots;
    unzFile jdk_sources;
    GHashTable *jdk_entries; /* where each is in that archive; NULL until one is sought */
};

static char *resolved(const char *path) {
    char buffer[PATH_MAX];
    return g_strdup(realpath(path, buffer));
}

static char *with_slash(const char *path) {
    return path ? g_build_filename(path, "/", NULL) : NULL;
}

static void add_root(GArray *roots, const char *prefix, const char *path, bool is_given) {
    g_autofree char *folder = resolved(path);
    if (folder)
        g_array_append_vals(
            roots, &(struct source_root){with_slash(prefix), with_slash(folder), is_given}, 1);
}

/* With the places where Maven, Gradle and their like keep packages. */
static void add_project(GArray *roots, const char *path, bool is_given) {
    add_root(roots, NULL, path, is_given);
    g_autofree char *folder = resolved(path);
    g_autofree char *quoted = g_regex_escape_string(folder ?: path, -1);
    g_autofree char *pattern =
        g_strconcat(quoted, "/{src,{,*/}src/{main,test}/{java,kotlin,scala}}", NULL);
    glob_t found;
    if (glob(pattern, GLOB_BRACE | GLOB_ONLYDIR, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            add_root(roots, NULL, found.gl_pathv[i], is_given);
    globfree(&found);
}

static void root_clear(gpointer element) {
    struct source_root *root = element;
    g_free(root->prefix);
    g_free(root->folder);
}

struct source_search *source_search_new(const struct profile *profile) {
    struct source_search *search = g_new(struct source_search, 1);
    *search = (struct source_search){
        profile, .roots = g_array_new(FALSE, FALSE, sizeof(struct source_root))};
    g_array_set_clear_func(search->roots, root_clear);
    for (char **path = profile->info.source_path; path && *path; path++) {
        g_auto(GStrv) parts = g_strsplit(*path, "=", 2);
        if (g_file_test(*path, G_FILE_TEST_IS_DIR))
            add_project(search->roots, *path, true);
        else if (g_strv_length(parts) == 2)
            add_root(search->roots, parts[0], parts[1], true);
    }
    /* A home, or what holds one, is no project. */
    g_autofree char *here = resolved("."), *home = resolved(g_get_home_dir());
    g_autofree char *here_folder = with_slash(here), *home_folder = with_slash(home ?: "/");
    if (here && !g_str_has_prefix(home_folder, here_folder))
        add_project(search->roots, here, false);
    return search;
}

void source_search_free(struct source_search *search) {
    g_array_unref(search->roots);
    g_clear_pointer(&search->jdk_sources, unzClose);
    g_clear_pointer(&search->jdk_entries, g_hash_table_unref);
    g_free(search);
}

static bool has_source_ending(const char *path) {
    const char *dot = strrchr(path, '.');
    g_autofree char *word = g_strdup_printf(" %s ", dot ? dot + 1 : "");
    return dot && !strchr(dot, ' ') && strstr(SOURCE_ENDINGS, word);
}

static bool is_public(const char *path, const struct stat *status) {
    g_autofree char *folder = g_strdup(path);
    struct stat above;
    for (char *slash; (slash = strrchr(folder, '/')) != folder;) {
        *slash = '\0';
        if (stat(folder, &above) != 0 || !(above.st_mode & S_IXOTH))
            return false;
    }
    return status->st_mode & S_IROTH;
}

/* Without a root, the file must be public, or belong to the user of its origin. The checks are made
 * on what was opened, so that no link can lead past them. */
static bool read_file(const char *path, const struct source_root *root,
                      const struct source_origin *origin, struct found_source *found) {
    struct stat status;
    int fd = open_regular_file(AT_FDCWD, path, &status, NULL);
    if (fd < 0)
        return false;
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autofree char *real = g_file_read_link(link, NULL);
    bool is_allowed = real && *real == '/' && has_source_ending(real) &&
                      status.st_size <= SOURCE_SIZE_MAX &&
                      (root ? g_str_has_prefix(real, root->folder)
                            : status.st_uid == origin->user || is_public(real, &status));
    found->changed =
        is_allowed && origin->loaded_by &&
        microseconds_of(status.st_mtim.tv_sec, status.st_mtim.tv_nsec) > origin->loaded_by;
    /* A checkout that the user points to may well be newer, and yet the same. */
    if (is_allowed && (!found->changed || (root && root->is_given)))
        g_file_get_contents(link, &found->text, &found->size, NULL);
    close(fd);
    return is_allowed;
}

/* Of the one JVM that the profile has; NULL if it has several. */
static unzFile open_jdk_sources(const struct profile *profile) {
    const char *jvm = NULL;
    for (location_id id = 0; id < profile->locations->len; id++) {
        const char *module = profile_location(profile, id)->module;
        if (!module || module == jvm || !is_jvm_library(module))
            continue;
        if (jvm)
            return NULL;
        jvm = module;
    }
    /* lib/server/libjvm.so, or in JDK 8 jre/lib/amd64/server/libjvm.so */
    static const char *const places[] = {"../src.zip", "../../../../src.zip"};
    g_autofree char *folder = jvm ? g_path_get_dirname(jvm) : NULL;
    unzFile archive = NULL;
    for (size_t i = 0; folder && !archive && i < G_N_ELEMENTS(places); i++) {
        g_autofree char *path = g_build_filename(folder, places[i], NULL);
        archive = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? unzOpen(path) : NULL;
    }
    return archive;
}

static void index_jdk_sources(struct source_search *search) {
    search->jdk_entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    unzFile archive = search->jdk_sources = open_jdk_sources(search->profile);
    for (int status = unzGoToFirstFile(archive); status == UNZ_OK;
         status = unzGoToNextFile(archive)) {
        char name[PATH_MAX] = "";
        unzGetCurrentFileInfo(archive, &(unz_file_info){0}, name, sizeof name - 1, NULL, 0, NULL,
                              0);
        /* From JDK 9 on, a module's name comes first. Unlike a package's folder, it has a dot. */
        size_t first = strcspn(name, "/");
        const char *file = name[first] && memchr(name, '.', first) ? name + first + 1 : name;
        g_hash_table_insert(search->jdk_entries, g_strdup(file),
                            GSIZE_TO_POINTER(unzGetOffset(archive)));
    }
}

static struct found_source read_from_jdk(struct source_search *search, const char *file) {
    if (!search->jdk_entries)
        index_jdk_sources(search);
    unzFile archive = search->jdk_sources;
    uLong offset = GPOINTER_TO_SIZE(g_hash_table_lookup(search->jdk_entries, file));
    unz_file_info entry;
    if (!offset || unzSetOffset(archive, offset) != UNZ_OK ||
        unzGetCurrentFileInfo(archive, &entry, NULL, 0, NULL, 0, NULL, 0) != UNZ_OK ||
        entry.uncompressed_size > SOURCE_SIZE_MAX || unzOpenCurrentFile(archive) != UNZ_OK)
        return (struct found_source){0};
    char *text = g_malloc0(entry.uncompressed_size + 1);
    int size = unzReadCurrentFile(archive, text, (unsigned)entry.uncompressed_size);
    return (struct found_source){text, .size = (size_t)MAX(size, 0)};
}

static struct source_origin origin_of(const struct profile *profile,
                                      const struct location *location,
                                      const struct source_origin *known) {
    struct source_origin origin =
        known ? *known
              : (struct source_origin){.loaded_by = (int64_t)(profile->info.start_unix_ns / 1000)};
    struct file_times built;
    if (location->module && location->version &&
        !profile_version(profile, location->version)->pid &&
        file_times_at(AT_FDCWD, location->module, &built))
        origin.loaded_by = MIN(origin.loaded_by ?: INT64_MAX, built.written);
    return origin;
}

struct found_source source_search_read(struct source_search *search,
                                       const struct location *location, const char *file) {
    const struct source_origin *known = g_hash_table_lookup(search->profile->source_origins, file);
    struct source_origin origin = origin_of(search->profile, location, known);
    g_autofree char *from_url = g_filename_from_uri(file, NULL, NULL);
    const char *name = from_url ?: file;
    /* As from a build in a folder of its own. */
    while (g_str_has_prefix(name, "../"))
        name += strlen("../");
    struct found_source found = {0};
    for (guint i = 0; i < search->roots->len; i++) {
        const struct source_root *root = &g_array_index(search->roots, struct source_root, i);
        if (root->prefix && !g_str_has_prefix(name, root->prefix))
            continue;
        g_autofree char *path =
            !root->prefix && *name == '/'
                ? g_strdup(name)
                : g_strconcat(root->folder, name + strlen(root->prefix ?: ""), NULL);
        if (read_file(path, root, &origin, &found))
            return found;
    }
    if (*name == '/' && known)
        read_file(name, NULL, &origin, &found);
    return *name != '/' && g_str_has_suffix(name, ".java") ? read_from_jdk(search, name) : found;
}
