#include "jvmti/agent/probes.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "jvmti/agent/interpreter.h"
#include "jvmti/agent/messages.h"
#include "jvmti/agent/publisher.h"
#include "jvmti/agent/stub_pages.h"

enum report {
    REPORT_ALL,
    REPORT_LATE_STUBS,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool enabled;
static bool incomplete; /* some code was not recorded, for lack of memory */

static struct span page_of(uintptr_t address) {
    uintptr_t size = (uintptr_t)sysconf(_SC_PAGESIZE);
    return (struct span){address & -size, (address & -size) + size};
}

static int adopt(struct span run) {
    if (run.start == run.end)
        return 0;
    return perfmap_adopt_pages(publisher_map(), (void *)run.start, run.end - run.start);
}

static bool remap_movable_pages(const struct stub *stubs, size_t count) {
    struct span run = {0};
    int error = 0;
    for (size_t i = 0; i < count && !error; i++) {
        struct span code = stubs[i].code;
        for (struct span page = page_of(code.start); page.start < code.end && !error;
             page = page_of(page.end)) {
            if (span_holds(run, page.start) || page_status_of(page) != PAGE_MOVABLE)
                continue;
            if (page.start != run.end) {
                error = adopt(run);
                run.start = page.start;
            }
            run.end = page.end;
        }
    }
    error = error ? error : adopt(run);
    if (error && publisher_is_new_error(error))
        log_message("cannot probe stubs: moving them into an image failed: %s", strerror(-error));
    return !error;
}

/* The interpreter is one stub to the JVM, so its codelets are looked up. */
static void list_codelets(FILE *list, struct span code, enum page_status status) {
    for (uintptr_t address = code.start; address < code.end;) {
        struct span page = page_of(address);
        if (page_status_of(page) != status) {
            address = page.end;
            continue;
        }
        while (address < page.end && address < code.end) {
            struct perfmap_range range = {.size = 1};
            char name[PERFMAP_PROBE_NAME_SIZE];
            bool starts_here = perfmap_lookup(publisher_map(), (const void *)address, &range, name,
                                              sizeof name) == 0 &&
                               (uintptr_t)range.code == address;
            if (starts_here && !strstr(name, LEAD_IN_GROUP))
                fprintf(list, " %s", name);
            address += starts_here ? range.size : 1;
        }
    }
}

static size_t count_words(const char *list) {
    size_t count = 0;
    for (; *list; list++)
        count += *list == ' ';
    return count;
}

static void report_unprobed(enum report report, enum page_status status, const char *reason) {
    char *names = NULL;
    size_t length = 0;
    FILE *list = open_memstream(&names, &length);
    if (!list)
        return;
    size_t count;
    const struct stub *stubs = known_stubs(&count);
    for (size_t i = 0; i < count; i++) {
        if (stubs[i].generated_late ? !late_stubs_are_complete() : report == REPORT_LATE_STUBS)
            continue;
        if (stubs[i].is_interpreter)
            list_codelets(list, stubs[i].code, status);
        else if (stubs[i].is_known_code && page_status_of(page_of(stubs[i].code.start)) == status)
            fprintf(list, " %s", stubs[i].name);
    }
    if (fclose(list) == 0 && length > 0)
        log_message("cannot probe %zu stubs, because %s:%s", count_words(names), reason, names);
    free(names);
}

static bool move_and_report(enum report report) {
    size_t count;
    const struct stub *stubs = known_stubs(&count);
    if (incomplete || !remap_movable_pages(stubs, count))
        return false;
    report_unprobed(report, PAGE_MAY_CHANGE, "the JVM may still write to their pages");
    report_unprobed(report, PAGE_PATCHED, "ZGC patches their pages");
    return true;
}

void probes_add_code(const struct blob_kind *kind, struct span code, const struct blob *blob) {
    pthread_mutex_lock(&lock);
    bool were_complete = late_stubs_are_complete();
    incomplete |= !stub_pages_add(kind, code, blob);
    if (enabled && !were_complete && late_stubs_are_complete())
        move_and_report(REPORT_LATE_STUBS);
    pthread_mutex_unlock(&lock);
}

bool probes_enable(void) {
    pthread_mutex_lock(&lock);
    int error;
    if (!code_heap_is_known())
        log_message("cannot probe stubs: this JVM's tables (gHotSpotVMStructs) do not describe its "
                    "code cache");
    else if ((error = incomplete ? -ENOMEM
                                 : perfmap_handle_faults(publisher_map(), PERFMAP_FAULTS_LIBRARY)))
        log_message("cannot probe stubs: %s", strerror(-error));
    else
        enabled = move_and_report(REPORT_ALL);
    bool result = enabled;
    pthread_mutex_unlock(&lock);
    return result;
}

void probes_disable(void) {
    pthread_mutex_lock(&lock);
    enabled = false;
    size_t count;
    const struct stub *stubs = known_stubs(&count);
    for (size_t i = 0; i < count; i++)
        for (struct span page = page_of(stubs[i].code.start); page.start < stubs[i].code.end;
             page = page_of(page.end))
            perfmap_release_page(publisher_map(), (const void *)page.start);
    pthread_mutex_unlock(&lock);
}

void probes_close(void) {
    stub_pages_close();
    incomplete = false;
}
