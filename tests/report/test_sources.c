/* Which source files a report quotes, and how. */
#include <fcntl.h>
#include <glib/gstdio.h>
#include <minizip/zip.h>
#include <sys/stat.h>
#include <unistd.h>

#include "profile/report/source_files.h"
#include "tests/support/unit.h"

#define STRANGER ((uid_t)54321)

static char *top;
static struct profile *profile;

static char *path_of(const char *name) {
    static char path[PATH_MAX];
    g_snprintf(path, sizeof path, "%s/%s", top, name);
    return path;
}

static void put(const char *name, const char *text, mode_t mode) {
    g_autofree char *folder = g_path_get_dirname(path_of(name));
    assert_int_equal(g_mkdir_with_parents(folder, 0755), 0);
    assert_true(g_file_set_contents(path_of(name), text, -1, NULL));
    assert_int_equal(chmod(path_of(name), mode), 0);
}

static void name_by(const char *file, uid_t user, int64_t started) {
    g_hash_table_insert(profile->source_origins, (gpointer)profile_add_string(profile, file),
                        g_memdup2(&(struct source_origin){user, started, .is_live = true},
                                  sizeof(struct source_origin)));
}

static void expect(const char *file, uint32_t line, const char *text) {
    g_autoptr(SourceFiles) files = source_files_new(profile);
    struct frame frame = {.line = line, .file = profile_add_string(profile, file)};
    g_autofree char *found = source_files_line(files, &(struct location){0}, &frame);
    assert_string_equal(found ?: "(none)", text ?: "(none)");
}

static int enter_project(void **unused) {
    (void)unused;
    umask(022);
    top = g_mkdtemp_full(g_strdup("/tmp/stubscope-sources-XXXXXX"), 0755);
    profile = profile_new();
    put("project/a.js", "own\n", 0644);
    put("elsewhere/private.js", "private\n", 0600);
    put("elsewhere/public.js", "public\n", 0644);
    return chdir(path_of("project"));
}

static int leave_project(void **unused) {
    (void)unused;
    bool removed = chdir("/") == 0 &&
                   g_spawn_sync(NULL, (char *[]){(char *)"/bin/rm", (char *)"-r", top, NULL}, NULL,
                                0, NULL, NULL, NULL, NULL, NULL, NULL);
    profile_free(profile);
    g_free(top);
    return !removed;
}

static void lines_as_editors_save_them(void **unused) {
    (void)unused;
    put("project/b.c",
        "\xef\xbb\xbf"
        "one\r\n\ttwo\r\rcaf\xe9 \x1b[2J\nlast",
        0644);
    const char *const lines[] = {NULL, "one", "    two", "", "caf\\xe9 \\x1b[2J", "last", NULL};
    for (uint32_t line = 0; line < G_N_ELEMENTS(lines); line++)
        expect("b.c", line, lines[line]);
    g_autofree char *start = g_strnfill(199, 'x');
    g_autofree char *whole = g_strconcat(start, "é and on", NULL);
    g_autofree char *cut = g_strconcat(start, "…", NULL);
    put("project/min.js", whole, 0644);
    expect("min.js", 1, cut);
}

static void the_project_is_searched(void **unused) {
    (void)unused;
    put("project/core/src/main/java/shop/Cart.java", "cart\n", 0644);
    expect("shop/Cart.java", 1, "cart");
    expect(path_of("project/a.js"), 1, "own");
    put("project/my app.mjs", "module\n", 0644);
    g_autofree char *url = g_strconcat("file://", path_of("project/my%20app.mjs"), NULL);
    expect(url, 1, "module");
    expect("../../a.js", 1, "own");
    expect("/app/a.js", 1, NULL);
    profile_drop_code(profile);
    expect("a.js", 1, NULL);
}

static void no_name_leads_to_a_secret(void **unused) {
    (void)unused;
    put("project/.env", "secret\n", 0644);
    expect(".env", 1, NULL);
    assert_int_equal(symlink(".env", "env.js") | symlink("../elsewhere/private.js", "link.js"), 0);
    expect("env.js", 1, NULL);
    expect("link.js", 1, NULL);
    expect("../elsewhere/private.js", 1, NULL);
    expect(path_of("elsewhere/public.js"), 1, NULL);
    assert_int_equal(symlink("../elsewhere", "src"), 0);
    expect("public.js", 1, NULL);
    assert_int_equal(mkfifo("pipe.js", 0600), 0);
    expect("pipe.js", 1, NULL);
    assert_int_equal(chdir("/"), 0);
    expect(path_of("project/a.js"), 1, NULL);
}

static void a_process_gets_only_what_it_could_read(void **unused) {
    (void)unused;
    name_by(path_of("elsewhere/private.js"), STRANGER, 0);
    expect(path_of("elsewhere/private.js"), 1, NULL);
    name_by(path_of("elsewhere/public.js"), STRANGER, 0);
    expect(path_of("elsewhere/public.js"), 1, "public");
    assert_int_equal(chmod(path_of("elsewhere"), 0700), 0);
    expect(path_of("elsewhere/public.js"), 1, NULL);
    name_by(path_of("elsewhere/private.js"), geteuid(), 0);
    expect(path_of("elsewhere/private.js"), 1, "private");
}

static void the_working_folder_keeps_its_private_files(void **unused) {
    (void)unused;
    put("project/keys.js", "secret\n", 0600);
    put("project/admin/settings.py", "secret\n", 0644);
    assert_int_equal(chmod("admin", 0700) | chmod(".", 0700), 0);
    expect("a.js", 1, "own");
    expect("keys.js", 1, NULL);
    expect("admin/settings.py", 1, NULL);
    name_by("keys.js", STRANGER, 0);
    expect("keys.js", 1, NULL);
    name_by("keys.js", geteuid(), 0);
    expect("keys.js", 1, "secret");
}

static void a_saved_recording_reads_no_absolute_path(void **unused) {
    (void)unused;
    const char *file = profile_add_string(profile, path_of("elsewhere/public.js"));
    name_by(file, geteuid(), 0);
    ((struct source_origin *)g_hash_table_lookup(profile->source_origins, file))->is_live = false;
    expect(file, 1, NULL);
}

static void only_the_jdk_that_ran_gives_its_sources(void **unused) {
    (void)unused;
    put("jdk/lib/server/libjvm.so", "release 1", 0644);
    zipFile archive = zipOpen(path_of("jdk/lib/src.zip"), APPEND_STATUS_CREATE);
    zipOpenNewFileInZip(archive, "java.base/java/util/Map.java", NULL, NULL, 0, NULL, 0, NULL, 0,
                        0);
    zipWriteInFileInZip(archive, "map\n", 4);
    assert_int_equal(zipClose(archive, NULL), ZIP_OK);
    struct code_version version = {.address = 8, .size = 1, .code = g_bytes_new("1", 1)};
    struct frame frame = {.function = profile_add_function(profile, "JVM_Sleep", FRAME_NATIVE)};
    profile_add_location(
        profile,
        &(struct location){8, profile_add_string(profile, path_of("jdk/lib/server/libjvm.so")),
                           .version = g_array_append_val(profile->versions, version)->len,
                           .frame_count = 1, .frames = &frame});
    expect("java/util/Map.java", 1, "map");
    put("jdk/lib/server/libjvm.so", "release 2", 0644);
    expect("java/util/Map.java", 1, NULL);
}

static void a_changed_file_needs_the_source_path(void **unused) {
    (void)unused;
    name_by("a.js", geteuid(), 1);
    expect("a.js", 1, NULL);
    g_autofree char *moved = g_strconcat("/app=", path_of("elsewhere"), NULL);
    profile->info.source_path = (char *[]){(char *)".", moved, NULL};
    expect("a.js", 1, "own");
    expect("/app/private.js", 1, "private");
    expect("/application/private.js", 1, NULL);
}

int main(void) {
#define TEST(name) cmocka_unit_test_setup_teardown(name, enter_project, leave_project)
    const struct CMUnitTest tests[] = {
        TEST(lines_as_editors_save_them),
        TEST(the_project_is_searched),
        TEST(no_name_leads_to_a_secret),
        TEST(a_process_gets_only_what_it_could_read),
        TEST(the_working_folder_keeps_its_private_files),
        TEST(a_saved_recording_reads_no_absolute_path),
        TEST(only_the_jdk_that_ran_gives_its_sources),
        TEST(a_changed_file_needs_the_source_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
