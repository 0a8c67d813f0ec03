#include "profile/report/source_search.h"

#include <fcntl.h>
#include <glob.h>
#include <minizip/unzip.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "perfmap/files/descriptor.h"
#include "profile/runtimes/names.h"

#define SOURCE_SIZE_MAX (32 << 20)
#define SOURCE_ENDINGS                                                                          \
    " c h cc hh cpp hpp cxx hxx inl tcc S s asm rs go zig java kt scala groovy clj js mjs cjs " \
    "jsx ts mts cts tsx py rb php lua jl erl ex exs cs fs ll wat "

/* Names that begin with `prefix` are sought in `folder`; without a prefix, relative names are. */
struct source_root {
    char *prefix;
    char *folder;
    char *project; /* which no link may lead out of; all three end in a slash */
    bool is_given;
};

struct source_search {
    const struct profile *profile;
    GArray *roots;
    unzFile jdk_sources;
    GHashTable *jdk_entries; /* where each is in that archive; NULL until one is sought */
};

static char *with_slash(const char *path) {
    return path ? g_build_filename(path, "/", NULL) : NULL;
}

static char *real_folder(const char *path) {
    char buffer[PATH_MAX];
    return with_slash(realpath(path, buffer));
}

static void add_root(GArray *roots, const char *prefix, const char *folder, const char *project,
                     bool is_given) {
    struct source_root root = {with_slash(prefix), with_slash(folder), g_strdup(project), is_given};
    g_array_append_val(roots, root);
}

/* With the places where Maven, Gradle and their like keep packages. */
static void add_project(GArray *roots, const char *project, bool is_given) {
    add_root(roots, NULL, project, project, is_given);
    g_autofree char *quoted = g_regex_escape_string(project, -1);
    g_autofree char *pattern =
        g_strconcat(quoted, "{src,{,*/}src/{main,test}/{java,kotlin,scala}}", NULL);
    glob_t found;
    if (glob(pattern, GLOB_BRACE | GLOB_ONLYDIR, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            add_root(roots, NULL, found.gl_pathv[i], project, is_given);
    globfree(&found);
}

static void add_given(GArray *roots, const char *option) {
    g_auto(GStrv) parts = g_strsplit(option, "=", 2);
    bool is_pair = !g_file_test(option, G_FILE_TEST_IS_DIR) && g_strv_length(parts) == 2;
    g_autofree char *folder = real_folder(is_pair ? parts[1] : option);
    if (folder && is_pair)
        add_root(roots, parts[0], folder, folder, true);
    else if (folder)
        add_project(roots, folder, true);
}

static void root_clear(gpointer element) {
    struct source_root *root = element;
    g_free(root->prefix);
    g_free(root->folder);
    g_free(root->project);
}

struct source_search *source_search_new(const struct profile *profile) {
    struct source_search *search = g_new(struct source_search, 1);
    *search = (struct source_search){
        profile, .roots = g_array_new(FALSE, FALSE, sizeof(struct source_root))};
    g_array_set_clear_func(search->roots, root_clear);
    for (char **path = profile->info.source_path; path && *path; path++)
        add_given(search->roots, *path);
    /* A home, or what holds one, is no project. */
    g_autofree char *here = real_folder("."), *home = real_folder(g_get_home_dir());
    if (here && !g_str_has_prefix(home ?: "/", here))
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

/* To those who may enter the folder `top`, which holds it. */
static bool is_public(const char *path, const struct stat *status, const char *top) {
    g_autofree char *folder = g_strdup(path);
    struct stat above;
    for (char *slash; (slash = strrchr(folder, '/')) >= folder + strlen(top);) {
        *slash = '\0';
        if (stat(folder, &above) != 0 || !(above.st_mode & S_IXOTH))
            return false;
    }
    return status->st_mode & S_IROTH;
}

static uint64_t digest_of(const struct found_source *found) {
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(sum, (const guchar *)found->text, (gssize)found->size);
    uint64_t words[4];
    g_checksum_get_digest(sum, (guint8 *)words, &(gsize){sizeof words});
    return GUINT64_FROM_LE(words[0]);
}

/* Unless the user gave its folder, the file must be public, or belong to the user of its origin; a
 * stored name must come with its digest, which only one who had the text can know. The checks are
 * made on what was opened, so that no link can lead past them. Returns whether the search ends. */
static bool read_file(const char *path, const char *top, bool is_given,
                      const struct source_origin *origin, struct found_source *found) {
    struct stat status;
    int fd = open_regular_file(AT_FDCWD, path, &status, NULL);
    if (fd < 0)
        return false;
    struct descriptor_path link = descriptor_path(fd);
    g_autofree char *real = g_file_read_link(link.text, NULL);
    bool is_own = origin->is_live && status.st_uid == origin->user;
    bool is_allowed = real && g_str_has_prefix(real, top) && has_source_ending(real) &&
                      status.st_size <= SOURCE_SIZE_MAX &&
                      (is_given || origin->digest ||
                       (!origin->is_stored && (is_own || is_public(real, &status, top))));
    if (is_allowed && g_file_get_contents(link.text, &found->text, &found->size, NULL))
        found->changed = origin->digest
                             ? digest_of(found) != origin->digest
                             : origin->loaded_by &&
                                   microseconds_of(status.st_mtim.tv_sec, status.st_mtim.tv_nsec) >
                                       origin->loaded_by;
    close(fd);
    /* A checkout that the user points to may well be newer, and yet the same. */
    if (found->changed && !is_given)
        g_clear_pointer(&found->text, g_free);
    return found->text || (is_allowed && !origin->digest);
}

/* The path may lead to another release: in a container, on another machine, or after an upgrade.
 * The sampled instructions settle that, where the profile has some. */
static bool is_file_that_ran(const struct profile *profile, const char *module,
                             const struct source_origin *origin) {
    struct stat status;
    int fd = open_regular_file(AT_FDCWD, module, &status, NULL);
    if (fd < 0)
        return false;
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, FALSE, NULL);
    close(fd);
    size_t size = file ? g_mapped_file_get_length(file) : 0;
    bool is_same = origin->is_live && microseconds_of(status.st_ctim.tv_sec,
                                                      status.st_ctim.tv_nsec) <= origin->loaded_by;
    for (location_id id = 0; id < profile->locations->len; id++) {
        const struct location *location = profile_location(profile, id);
        const struct code_version *version =
            location->version ? profile_version(profile, location->version) : NULL;
        if (location->module != module || !version || !version->code)
            continue;
        is_same = version->address < size && version->size <= size - version->address &&
                  memcmp(g_mapped_file_get_contents(file) + version->address,
                         g_bytes_get_data(version->code, NULL), version->size) == 0;
        if (!is_same)
            break;
    }
    return is_same;
}

/* Of the one JVM that the profile has; NULL if it has several. */
static unzFile open_jdk_sources(const struct profile *profile, const struct source_origin *origin) {
    const char *jvm = NULL;
    for (location_id id = 0; id < profile->locations->len; id++) {
        const char *module = profile_location(profile, id)->module;
        if (!module || module == jvm || !is_jvm_library(module))
            continue;
        if (jvm)
            return NULL;
        jvm = module;
    }
    if (!jvm || !is_file_that_ran(profile, jvm, origin))
        return NULL;
    /* lib/server/libjvm.so, or in JDK 8 jre/lib/amd64/server/libjvm.so */
    static const char *const places[] = {"../src.zip", "../../../../src.zip"};
    g_autofree char *folder = g_path_get_dirname(jvm);
    unzFile archive = NULL;
    for (size_t i = 0; !archive && i < G_N_ELEMENTS(places); i++) {
        g_autofree char *path = g_build_filename(folder, places[i], NULL);
        archive = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? unzOpen(path) : NULL;
    }
    return archive;
}

static void index_jdk_sources(struct source_search *search, const struct source_origin *origin) {
    search->jdk_entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    unzFile archive = search->jdk_sources = open_jdk_sources(search->profile, origin);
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

static struct found_source read_from_jdk(struct source_search *search, const char *file,
                                         const struct source_origin *origin) {
    if (!search->jdk_entries)
        index_jdk_sources(search, origin);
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
                                      const struct location *location, const char *file) {
    const struct source_origin *known = g_hash_table_lookup(profile->source_origins, file);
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

static struct found_source read_from_folders(const struct source_search *search, const char *file,
                                             const struct source_origin *origin) {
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
        if (read_file(path, root->project, root->is_given, origin, &found))
            return found;
    }
    if (*name == '/' && (origin->is_live || origin->digest))
        read_file(name, "/", false, origin, &found);
    return found;
}

struct found_source source_search_read(struct source_search *search,
                                       const struct location *location, const char *file) {
    struct source_origin origin = origin_of(search->profile, location, file);
    struct found_source found = read_from_folders(search, file, &origin);
    return !found.text && !found.changed && *file != '/' && g_str_has_suffix(file, ".java")
               ? read_from_jdk(search, file, &origin)
               : found;
}

uint64_t source_search_digest(const struct source_search *search, const struct location *location,
                              const char *file) {
    struct source_origin origin = origin_of(search->profile, location, file);
    if (origin.digest)
        return origin.digest;
    struct found_source found = read_from_folders(search, file, &origin);
    g_autofree char *text = found.text;
    return text && !found.changed ? digest_of(&found) : 0;
}
