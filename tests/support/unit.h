/* cmocka, with the headers that it needs first. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#ifndef __GLIBC__
#include "tests/support/musl.h"
#endif

/* scripts/test collects these lines, so that no skip goes unseen. */
#define skip_because(reason)                                 \
    do {                                                     \
        print_message("SKIP: %s: %s\n", __func__, (reason)); \
        skip();                                              \
    } while (0)

/* `lack` completes "qemu-user ...". */
#ifdef EMULATED
#define skip_under_qemu(lack) skip_because("qemu-user " lack)
#else
#define skip_under_qemu(lack) ((void)0)
#endif

/* qemu-x86_64 7.2 enters signal handlers with the stack 8 bytes out of line, so movaps faults. */
#if defined(EMULATED) && defined(__x86_64__)
#define SIGNAL_HANDLER __attribute__((force_align_arg_pointer))
#else
#define SIGNAL_HANDLER
#endif
