/* What Debian's cmocka, Zydis and gcc's unwinder take from glibc, and musl lacks. */
#include <link.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
#pragma GCC diagnostic ignored "-Wunused-parameter"

#define FORWARD(call)            \
    va_list arguments;           \
    va_start(arguments, format); \
    int length = call;           \
    va_end(arguments);           \
    return length

int __printf_chk(int level, const char *format, ...) {
    FORWARD(vprintf(format, arguments));
}

int __fprintf_chk(FILE *file, int level, const char *format, ...) {
    FORWARD(vfprintf(file, format, arguments));
}

int __snprintf_chk(char *text, size_t size, int level, size_t room, const char *format, ...) {
    FORWARD(vsnprintf(text, size, format, arguments));
}

int __vsnprintf_chk(char *text, size_t size, int level, size_t room, const char *format,
                    va_list arguments) {
    return vsnprintf(text, size, format, arguments);
}

void __longjmp_chk(sigjmp_buf place, int value) {
    siglongjmp(place, value);
}

char __libc_single_threaded;

/* Without this name, libgcc thinks that there are no threads, and takes no lock. */
int __pthread_key_create(pthread_key_t *key, void (*destructor)(void *)) {
    return pthread_key_create(key, destructor);
}

/* libgcc has these itself, under a version that musl does not look at. */
unsigned __cpu_model[4];
void __cpu_indicator_init(void) {}

/* The start of glibc's struct dl_find_object. The unwinder reads only the last member. */
struct found_object {
    uintptr_t address, unused[3], eh_frame_header;
};

static int find_object(struct dl_phdr_info *object, size_t size, void *context) {
    struct found_object *found = context;
    bool is_inside = false;
    found->eh_frame_header = 0;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        is_inside |= segment->p_type == PT_LOAD && found->address - start < segment->p_memsz;
        if (segment->p_type == PT_GNU_EH_FRAME)
            found->eh_frame_header = start;
    }
    return is_inside;
}

int _dl_find_object(uintptr_t address, struct found_object *found) {
    found->address = address;
    return dl_iterate_phdr(find_object, found) ? 0 : -1;
}
