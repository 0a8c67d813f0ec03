/* Adopted pages, and the library's SIGSEGV handler. */
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "perfmap/base/machine.h"
#include "perfmap/files/own_mapping.h"
#include "tests/perfmap/fixture.h"

#define PAGE ((size_t)getpagesize())

static sigjmp_buf escape;

SIGNAL_HANDLER static void host_handler(int number) {
    siglongjmp(escape, number);
}

static bool write_reaches_host(volatile uint8_t *address) {
    if (sigsetjmp(escape, 1))
        return true;
    *address = 7;
    return false;
}

/* Each page has a function that returns its number. */
static uint8_t *published_pages(size_t count) {
    uint8_t *pages = map_code_pages(count * PAGE);
    for (uint32_t i = 0; i < count; i++) {
        write_code(pages + i * PAGE, code_constant(i));
        must(perfmap_publish(fixture.map, "theirs", pages + i * PAGE, 32));
    }
    return pages;
}

static uint8_t *adopted_pages(size_t count, struct sigaction host) {
    sigaction(SIGSEGV, &host, NULL);
    must(perfmap_handle_faults(open_sinks(PERFMAP_SINKS_NONE), PERFMAP_FAULTS_LIBRARY));
    uint8_t *pages = published_pages(count);
    must(perfmap_adopt_pages(fixture.map, pages, count * PAGE));
    return pages;
}

static bool takes_probes(const void *code) {
    struct perfmap_probe_point point;
    return perfmap_probe_point(fixture.map, code, &point) == 0;
}

TEST(only_pages_that_nobody_can_write_need_no_handler) {
    struct perfmap *map = open_sinks(PERFMAP_SINKS_NONE);
    signal(SIGSEGV, host_handler);
    uint8_t *pages = published_pages(2);
    must(mprotect(pages, PAGE, PROT_READ | PROT_EXEC));
    assert_int_equal(perfmap_adopt_pages(map, pages, 2 * PAGE), -EPERM);
    assert_non_null(strstr(fixture.message, "call perfmap_handle_faults"));
    assert_false(takes_probes(pages) || write_reaches_host(pages + PAGE + 100));
    assert_int_equal(perfmap_handle_faults(map, 0), -EINVAL);
    must(perfmap_adopt_pages(map, pages, PAGE));
    assert_true(takes_probes(pages));
    close_map();
    assert_true(write_reaches_host(pages + 100));
    assert_int_equal(call_constant(pages), 0);
}

TEST(a_write_costs_its_pages_probes_and_other_faults_reach_the_host) {
    uint8_t *pages = adopted_pages(2, (struct sigaction){.sa_handler = host_handler});
    assert_false(write_reaches_host(pages + 100));
    assert_int_equal(pages[100] + call_constant(pages), 7);
    assert_true(!takes_probes(pages) && takes_probes(pages + PAGE));
    assert_non_null(strstr(fixture.message, "wrote to a page"));
    must(mprotect(pages, PAGE, PROT_READ));
    assert_true(write_reaches_host(pages));
    close_map();
    assert_ptr_equal(signal(SIGSEGV, SIG_DFL), host_handler);
}

TEST(memory_that_takes_an_adopted_pages_place_is_left_alone) {
    uint8_t *pages = adopted_pages(3, (struct sigaction){.sa_handler = host_handler});
    assert_ptr_equal(
        mmap(pages, 3 * PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0), pages);
    assert_true(write_reaches_host(pages));
    must(perfmap_publish(fixture.map, "new", pages + PAGE + 64, 32));
    assert_false(takes_probes(pages + PAGE + 64));
    close_map();
    assert_int_equal(pages[0] + pages[PAGE] + pages[2 * PAGE], 0);
    assert_true(write_reaches_host(pages + PAGE) && write_reaches_host(pages + 2 * PAGE));
}

TEST(an_owner_that_flips_protections_keeps_what_it_writes) {
    open_sinks(PERFMAP_SINKS_NONE);
    uint8_t *pages = published_pages(4);
    must(mprotect(pages, 4 * PAGE, PROT_READ | PROT_EXEC));
    must(perfmap_adopt_pages(fixture.map, pages, 4 * PAGE));
    must(mprotect(pages, 3 * PAGE, PROT_READ | PROT_WRITE));
    const uint32_t breakpoint = BREAKPOINT_BITS;
    for (uint32_t i = 0; i < 3; i++)
        write_code(pages + i * PAGE + 64, code_constant(10 + i));
    memcpy(pages + 2 * PAGE + 128, &breakpoint, sizeof breakpoint);
    must(mprotect(pages, 3 * PAGE, PROT_READ | PROT_EXEC));
    must(perfmap_publish(fixture.map, "new", pages + 64, 32));
    assert_false(takes_probes(pages + 64) || takes_probes(pages));
    must(mprotect(pages + 3 * PAGE, PAGE, PROT_READ));
    close_map();
    for (uint32_t i = 0; i < 3; i++)
        assert_int_equal(call_constant(pages + i * PAGE + 64), 10 + i);
    assert_memory_equal(pages + 2 * PAGE + 128, &breakpoint, sizeof breakpoint);
    struct process_mapping mapping = {0};
    assert_true(pm_own_mapping_at((uintptr_t)pages + 3 * PAGE, &mapping) && !mapping.executable);
}

TEST(a_page_with_a_second_view_is_refused) {
    struct perfmap *map = open_sinks(PERFMAP_SINKS_NONE);
    int fd = memfd_create("code", MFD_CLOEXEC);
    must(ftruncate(fd, (off_t)PAGE));
    uint8_t *code = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0);
    assert_int_equal(perfmap_adopt_pages(map, code, PAGE), -ENOTSUP);
    assert_non_null(strstr(fixture.message, "shared"));
    assert_int_equal(write(fd, "\7", 1), 1);
    assert_int_equal(code[0], 7);
    close(fd);
}

static volatile uint8_t *volatile interrupted_page;

SIGNAL_HANDLER static void write_to_interrupted_page(int number) {
    interrupted_page[101] = (uint8_t)number;
}

/* Only a release calls this, in the middle of its move. */
void *mremap(void *addr, size_t old_len, size_t new_len, int flags, ...) {
    va_list more;
    va_start(more, flags);
    void *to = flags & MREMAP_FIXED ? va_arg(more, void *) : NULL;
    va_end(more);
    if (to && to == interrupted_page)
        raise(SIGUSR1);
    return (void *)syscall(SYS_mremap, addr, old_len, new_len, flags, to);
}

TEST(a_signal_handler_may_write_to_a_page_that_its_thread_is_releasing) {
    signal(SIGUSR1, write_to_interrupted_page);
    volatile uint8_t *page = adopted_pages(1, (struct sigaction){.sa_handler = SIG_DFL});
    interrupted_page = page;
    page[100] = 1;
    interrupted_page = NULL;
    assert_int_equal(page[100] + page[101], 1 + SIGUSR1);
}

static struct sigaction next_handler;
static volatile int later_handler_calls;

SIGNAL_HANDLER static void later_handler(int number, siginfo_t *info, void *context) {
    later_handler_calls++;
    next_handler.sa_sigaction(number, info, context);
}

TEST(the_hosts_stack_and_mask_hold_and_a_later_handler_outlasts_a_close) {
    struct sigaction host = {.sa_handler = host_handler, .sa_flags = SA_ONSTACK};
    sigaddset(&host.sa_mask, SIGUSR2);
    uint8_t *pages = adopted_pages(1, host);
    const struct sigaction later = {.sa_sigaction = later_handler, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &later, &next_handler);
    assert_true(next_handler.sa_flags & SA_ONSTACK && sigismember(&next_handler.sa_mask, SIGUSR2));
    close_map();
    must(mprotect(pages, PAGE, PROT_READ));
    assert_true(write_reaches_host(pages));

    must(perfmap_handle_faults(open_sinks(PERFMAP_SINKS_NONE), PERFMAP_FAULTS_LIBRARY));
    uint8_t *more = published_pages(1);
    must(perfmap_adopt_pages(fixture.map, more, PAGE));
    assert_true(!write_reaches_host(more + 100) && write_reaches_host(pages));
    assert_int_equal(later_handler_calls, 2);
}

TEST(a_handler_that_replaced_ours_before_a_close_is_covered_again) {
    adopted_pages(1, (struct sigaction){.sa_handler = SIG_DFL});
    signal(SIGSEGV, host_handler);
    close_map();
    uint8_t *pages = adopted_pages(1, (struct sigaction){.sa_handler = host_handler});
    assert_false(write_reaches_host(pages + 100));
}

static void *write_to_each_page(void *first) {
    for (size_t i = 0; i < 64; i++)
        ((volatile uint8_t *)first)[i * PAGE] = 1;
    return NULL;
}

TEST(threads_that_write_at_once_lose_nothing) {
    skip_under_qemu("races its own faults with a change of mapping");
    uint8_t *pages = adopted_pages(64, (struct sigaction){.sa_handler = SIG_DFL});
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT(threads); i++)
        must(pthread_create(&threads[i], NULL, write_to_each_page, pages + 100 + i));
    for (size_t i = 0; i < COUNT(threads); i++)
        must(pthread_join(threads[i], NULL));
    for (size_t i = 0; i < 64; i++) {
        assert_memory_equal(pages + i * PAGE + 100, "\1\1\1\1", 4);
        assert_int_equal(call_constant(pages + i * PAGE), i);
    }
}

static void do_nothing(int number) {
    (void)number;
}

TEST(a_crash_or_a_sent_signal_still_ends_the_process) {
    skip_under_qemu("prints each crash");
    const struct sigaction hosts[] = {{.sa_handler = SIG_DFL},
                                      {.sa_handler = do_nothing, .sa_flags = (int)SA_RESETHAND}};
    for (size_t i = 0; i < 2 * COUNT(hosts); i++) {
        volatile uint8_t *pages = adopted_pages(1, hosts[i / 2]);
        pid_t child = fork();
        if (child == 0) {
            setrlimit(RLIMIT_CORE, &(struct rlimit){0});
            pages[100] = 1;
            mprotect((void *)pages, PAGE, PROT_NONE);
            if (i % 2)
                pages[100] = 2;
            raise(SIGSEGV);
            raise(SIGSEGV);
            _exit(0);
        }
        int status;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
        close_map();
    }
}
