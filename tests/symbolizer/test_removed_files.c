#include <fcntl.h>
#include <unistd.h>

#include "profile/symbolizer/removed_files.h"
#include "tests/symbolizer/questions.h"

#define FILE_SIZE ((size_t)1 << 20)

/* Puts a new file full of one letter at the path, and watches it. */
static int replace(struct removed_files *files, const char *path, char letter) {
    g_autofree char *text = g_strnfill(FILE_SIZE, letter);
    unlink(path);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    assert_int_equal(write(fd, text, FILE_SIZE), FILE_SIZE);
    removed_files_watch(files, &(struct watched_file){fd, getpid(), AT_FDCWD, path, false});
    removed_files_release(files);
    return fd;
}

static char last_letter(int fd) {
    char letter;
    return pread(fd, &letter, 1, FILE_SIZE - 1) == 1 ? letter : '\0';
}

static void at_the_memory_limit_the_oldest_goes(void **state) {
    g_autofree char *path = g_build_filename(*state, "file", NULL);
    struct removed_files files;
    removed_files_init(&files);
    files.memory_limit = FILE_SIZE * 5 / 2;
    int fds[4];
    for (int i = 0; i < 4; i++)
        fds[i] = replace(&files, path, (char)('a' + i));
    for (int i = 0; i < 4; i++) {
        assert_int_equal(removed_files_dropped(&files, fds[i]), i == 0);
        assert_int_equal(last_letter(fds[i]), i == 0 ? 0 : 'a' + i);
        close(fds[i]);
    }
    removed_files_clear(&files);
}

static void a_file_deleted_under_its_writer_is_not_cut_off(void **state) {
    g_autofree char *path = g_build_filename(*state, "file", NULL);
    struct removed_files files;
    removed_files_init(&files);
    int held = replace(&files, path, 'a');
    int writer = dup(held);
    unlink(path);
    removed_files_release(&files);
    assert_int_equal(pwrite(writer, "z", 1, FILE_SIZE - 1), 1);
    assert_int_equal(last_letter(held), 'z');
    close(writer);
    close(held);
    removed_files_clear(&files);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_folder, remove_folder)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(at_the_memory_limit_the_oldest_goes),
        TEST(a_file_deleted_under_its_writer_is_not_cut_off),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
