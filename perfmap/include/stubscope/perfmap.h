/*
 * libperfmap names generated code for perf, bpftrace, gdb and flame graphs.
 *
 * Unless its comment says otherwise, a call returns 0 or a negative errno, changes its outputs only
 * on success, may be made from any thread, and is no cancellation point. The library never prints
 * or exits, and installs no signal handler unasked. A sink that fails stops and is counted and
 * reported; the call that ran into the failure still succeeds.
 *
 * Callbacks run on the calling thread while the library is locked. From one, only perfmap_lookup
 * may be called; other calls give -EDEADLK.
 *
 * A struct whose first member is `size` may grow. Zero it, and set `size` to its sizeof.
 *
 * After fork(), the child's handles stay valid. Its first call (other than a lookup) makes files
 * of its own with the inherited symbols, so fork-and-exec writes nothing.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PERFMAP_API __attribute__((visibility("default")))

/* The longest symbol, "Group::name", in bytes. A longer one gives -ENAMETOOLONG. */
#define PERFMAP_NAME_MAX 16383
/* The most code in one symbol, install or reservation. More gives -E2BIG. */
#define PERFMAP_CODE_MAX ((size_t)1 << 30)

struct perfmap;

/* ---- Opening ---- */

/* Where names go. */
enum perfmap_sink {
    PERFMAP_SINK_JOURNAL = 1 << 0, /* what Stubscope's tools read: <stubscope/journal.h> */
    PERFMAP_SINK_PERFMAP = 1 << 1, /* /tmp/perf-PID.map */
    PERFMAP_SINK_JITDUMP = 1 << 2, /* jit-PID.dump, for perf inject and samply */
    PERFMAP_SINK_RING = 1 << 3,    /* USDT probes: <stubscope/usdt.h> */
    PERFMAP_SINK_GDB = 1 << 4,     /* gdb's JIT interface */
    PERFMAP_SINKS_NONE = 1 << 30,  /* no sink; an option of 0 would mean "not set" */
    PERFMAP_SINKS_DEFAULT =
        PERFMAP_SINK_JOURNAL | PERFMAP_SINK_PERFMAP | PERFMAP_SINK_JITDUMP | PERFMAP_SINK_RING,
};

enum perfmap_code_cache {
    PERFMAP_CACHE_UNSET,
    /* Live ELF files, which take uprobes. Where none can be made, the cache reports that and goes
     * on in anonymous memory. */
    PERFMAP_CACHE_IMAGE,
    PERFMAP_CACHE_ANONYMOUS,
};

/* A fault that the library worked around. */
struct perfmap_diagnostic {
    uint32_t sink;       /* the enum perfmap_sink concerned, or 0 for the code cache */
    int error;           /* a negative errno */
    const char *message; /* one line with the file, the cause and the consequence */
};
typedef void perfmap_diagnostic_fn(void *context, const struct perfmap_diagnostic *diagnostic);

/* A member left zero takes its environment variable, and without one the default. */
struct perfmap_options {
    size_t size;
    uint32_t sinks;                     /* enum perfmap_sink bits; STUBSCOPE_SINKS */
    enum perfmap_code_cache code_cache; /* STUBSCOPE_CODE_CACHE; image */
    const char *dir;                    /* STUBSCOPE_DIR; /var/tmp/stubscope-UID */
    uint64_t disk_limit;                /* with forks' files; STUBSCOPE_DISK_LIMIT; 256 MiB */
    uint64_t cache_limit;               /* bytes of live and reserved code; 2 GiB */
    perfmap_diagnostic_fn *diagnostic;
    void *diagnostic_context;
};

/*
 * Opens a handle. `options` may be NULL. A bad option or variable gives -EINVAL and a diagnostic.
 * A folder that was asked for must exist: if it does not, what needs it stops with a diagnostic.
 *
 * The handles of a process share one registry, one code cache and one set of files. The first
 * fixes the folder, the cache mode and the limits; each later one adds its sinks.
 */
PERFMAP_API int perfmap_open(const struct perfmap_options *options, struct perfmap **out);

/* Accepts NULL. Closing the last handle unmaps installed code. The files stay, with their names. */
PERFMAP_API void perfmap_close(struct perfmap *map);

/* Read "journal,perfmap" or "none", and "image" or "anonymous". Anything else gives -EINVAL. */
PERFMAP_API int perfmap_parse_sinks(const char *list, uint32_t *sinks);
PERFMAP_API int perfmap_parse_code_cache(const char *word, enum perfmap_code_cache *mode);

/* Starts sinks that are off or have stopped, and replays the live symbols into them. If one cannot
 * start, the others still do, and its error is returned. */
PERFMAP_API int perfmap_enable_sinks(struct perfmap *map, uint32_t sinks);

/* Does now what would wait for the next call: makes a forked child's files, records released pages,
 * and checks that no other writer has overwritten ours. */
PERFMAP_API int perfmap_sync(struct perfmap *map);

/* ---- The short way ---- */

/* Names code in the caller's memory. Call it before the code first runs, and after the last mmap or
 * mprotect of its pages. Live symbols that it overlaps are retired first. A name is any bytes but
 * not empty. Code of size 0 is given one byte, unless a live symbol holds that byte. */
PERFMAP_API int perfmap_publish(struct perfmap *map, const char *name, const void *code,
                                size_t size);

/* Copies position-independent code into the code cache, 16-byte aligned, and names it. Code of size
 * 0 becomes a function that returns at once. A full cache gives -ENOSPC. */
PERFMAP_API int perfmap_install(struct perfmap *map, const char *name, const void *bytes,
                                size_t size, void **entry);

/* Ends the symbol that starts at `code`, or gives -ENOENT. Installed code must never run again. */
PERFMAP_API int perfmap_retire(struct perfmap *map, const void *code);

/* Says that the caller has moved published code. Installed code cannot move: -EINVAL. */
PERFMAP_API int perfmap_move(struct perfmap *map, const void *from, const void *to);

/* ---- Symbols in full ---- */

/* Picks a frame's colour in reports. The journal stores these numbers. */
enum perfmap_kind {
    PERFMAP_KIND_COMPILED = 0,
    PERFMAP_KIND_STUB = 1,
    PERFMAP_KIND_INTERPRETER = 2,
};

enum perfmap_symbol_flag {
    /* Entered by a call, never throws, and never reads its return address. */
    PERFMAP_RETURN_PROBE_SAFE = 1 << 0,
    /* May be data, which a probe would corrupt: on adopted pages it gets no probe point. */
    PERFMAP_NO_ADOPTED_PROBE = 1 << 1,
    /* Its unwind information is for tools alone. It is kept from this process's own unwinder, whose
     * lock could deadlock a signal handler, so no C++ exception may pass through the code. */
    PERFMAP_UNWIND_FOR_TOOLS = 1 << 2,
    /* The journal gets a copy of its instructions, so that reports can list them without a jitdump.
     * They must be readable for as long as the symbol lives. */
    PERFMAP_JOURNAL_INSTRUCTIONS = 1 << 3,
    /* It was compiled just now, and its time_ns is only a safe bound. The journal gets both. */
    PERFMAP_BACKDATED = 1 << 4,
};

/* From `offset` up to the next entry, the code came from this line, or with 0 from none. Offsets
 * must not descend. */
struct perfmap_line {
    uint32_t offset;
    uint32_t line;
    const char *file;
};

/* These bytes of a symbol belong to a function inlined into it. A function inlined into that one
 * has an entry of its own, one deeper. Entries of one depth must not overlap. Any order will do. */
struct perfmap_inline {
    uint32_t offset;
    uint32_t size;
    uint32_t depth; /* 1: inlined into the symbol; 0: the symbol itself, for the line of its call */
    uint32_t line;  /* in the inlined function; 0 if unknown */
    const char *name;
    const char *file; /* may be NULL */
};

/* The frame address (DWARF's CFA) is the stack pointer as it was before the call. */
enum perfmap_frame_rule {
    PERFMAP_FRAME_ADDRESS,  /* the frame address is now `reg` + `value` */
    PERFMAP_FRAME_SAVED,    /* the caller's `reg` is now at the frame address + `value` */
    PERFMAP_FRAME_RESTORED, /* `reg` is again as it was on entry */
    PERFMAP_FRAME_MOVED,    /* the caller's `reg` is now in the register numbered `value` */
    PERFMAP_FRAME_LOST,     /* the caller's `reg` is now nowhere; see below */
    /* For a frame that aligns sp and saves the old one: the frame address is now `value` + the word
     * that the last ADDRESS step points to. */
    PERFMAP_FRAME_INDIRECT,
};

/*
 * A change to the frame that holds from `offset` on, which is the end of the instruction that made
 * it. Offsets must not descend. Before the first step, the frame is that of a function just called.
 * After x86-64's `push rbp`: {1, ADDRESS, PERFMAP_REG_SP, 16}, {1, SAVED, PERFMAP_REG_FP, -16}.
 *
 * The caller's stack pointer is the frame address, unless a step for PERFMAP_REG_SP says otherwise.
 * With PERFMAP_REG_RETURN lost, the frame is the root of its stack. With PERFMAP_REG_SP lost too,
 * it has a caller that cannot be found, and stacks end there as incomplete.
 *
 * A frame that takes no stack and returns into its own symbol is no call: that return address
 * stands for the frame's own. This describes a frame whose return address a runtime has replaced.
 */
struct perfmap_frame_step {
    uint32_t offset;
    enum perfmap_frame_rule rule;
    uint32_t reg;  /* a DWARF register number */
    int32_t value; /* for SAVED, a multiple of 8 */
};

#if defined(__x86_64__)
enum {
    PERFMAP_REG_FP = 6,
    PERFMAP_REG_SP = 7,
    PERFMAP_REG_RETURN = 16
};
#elif defined(__aarch64__)
enum {
    PERFMAP_REG_FP = 29,
    PERFMAP_REG_SP = 31,
    PERFMAP_REG_RETURN = 30
};
#endif

/* Every part is optional, and is copied. */
struct perfmap_details {
    size_t size;
    const struct perfmap_line *lines;
    size_t line_count;
    const struct perfmap_inline *inlines;
    size_t inline_count;
    /* Unwind information as steps. For a leaf that never moves the stack pointer, give a pointer
     * that is not NULL and a count of 0. */
    const struct perfmap_frame_step *frame;
    size_t frame_step_count;
    /* Or as .eh_frame bytes. Their only FDE is taken, or else the one that starts at the symbol's
     * `code`, and given the symbol's range. Relative pointers count from where these bytes lie. */
    const void *eh_frame;
    size_t eh_frame_size;
};

/* Tools show it as "group::name", or as "name" if there is no group. Strings are copied. */
struct perfmap_symbol {
    const char *group; /* may be NULL */
    const char *name;
    const void *code; /* where it runs; for perfmap_install_batch, the bytes to copy */
    size_t size;
    uint32_t index; /* the caller's number for it; 0 takes the count of symbols so far, from 1 */
    enum perfmap_kind kind;
    uint32_t flags; /* enum perfmap_symbol_flag bits */
    /* For code that is reported late: the CLOCK_MONOTONIC time from which it may have run. It is
     * raised, if need be, to after the load of a symbol that this one replaces. 0 means now. */
    uint64_t time_ns;
    const struct perfmap_details *details; /* may be NULL */
};

/* As perfmap_publish and perfmap_install for each symbol in turn, with far fewer writes. If
 * one symbol is invalid, none is published. `entries` receives `count` addresses. */
PERFMAP_API int perfmap_publish_batch(struct perfmap *map, const struct perfmap_symbol *symbols,
                                      size_t count);
PERFMAP_API int perfmap_install_batch(struct perfmap *map, const struct perfmap_symbol *symbols,
                                      size_t count, void **entries);

/* Retires those that are live, and gives -ENOENT if any was not. `time_ns` is as in a symbol. */
PERFMAP_API int perfmap_retire_batch(struct perfmap *map, const void *const *codes, size_t count,
                                     uint64_t time_ns);

/*
 * perf inject lays a symbol's unwind information behind its code, and it is left out of the jitdump
 * (and counted) where it would cover the next symbol. This gives the bytes to leave free behind
 * a symbol with these details, whatever its size: 0 if they hold no valid unwind information.
 * Installs leave that gap themselves, and so does a commit behind its last symbol.
 */
PERFMAP_API size_t perfmap_unwind_gap(const struct perfmap_details *details);

/* ---- A compiler's ELF object ---- */

/* Where a section of a relocatable object was loaded. */
struct perfmap_section {
    uint32_t index;   /* in the object's section table; or 0, and a name */
    const char *name; /* of the section, or of a symbol in it, whose address this then is */
    const void *address;
};

/* Nothing of it is needed after the call. */
struct perfmap_object {
    size_t size;
    const void *elf; /* the bytes of the file, as the compiler or linker wrote them */
    size_t elf_size;
    /* For a relocatable object. A section that is neither here nor has an address in its header was
     * not loaded, and its functions are left out. */
    const struct perfmap_section *sections;
    size_t section_count;
    uintptr_t bias;    /* is added to the addresses in the headers, as for a shared object */
    const char *group; /* these three go to each symbol */
    enum perfmap_kind kind;
    uint32_t flags; /* PERFMAP_UNWIND_FOR_TOOLS if the loader registers the frames itself */
};

struct perfmap_published_object;

/*
 * Publishes each function of the object's symbol table, with its lines, inlined calls and unwind
 * rules: all of them, or none. An object that is damaged or for another processor gives -ENOEXEC;
 * a section or name that it lacks, or no loaded section of code, -ENOENT; a name that it has twice,
 * -EINVAL. `out` may be NULL if the object is never retired.
 */
PERFMAP_API int perfmap_publish_object(struct perfmap *map, const struct perfmap_object *object,
                                       struct perfmap_published_object **out);

/* As perfmap_publish_batch, for an owner that must not retire a later symbol at one of its
 * addresses. */
PERFMAP_API int perfmap_publish_as_object(struct perfmap *map, const struct perfmap_symbol *symbols,
                                          size_t count, struct perfmap_published_object **out);

/* Retires those of its functions that nothing has retired, moved or replaced since, and frees
 * `object`, also on failure. Accepts NULL. Call it before the last handle is closed. */
PERFMAP_API int perfmap_retire_object(struct perfmap *map, struct perfmap_published_object *object);

/* ---- Interpreters: the function that a frame runs ---- */

enum perfmap_word_place {
    PERFMAP_WORD_NONE,
    PERFMAP_WORD_IN_REGISTER, /* `reg` itself */
    PERFMAP_WORD_ON_STACK,    /* the word at `reg` + `offset` */
};

/* Where a frame keeps a 64-bit word. In a frame that has called another, tools can be sure only of
 * PERFMAP_REG_FP and PERFMAP_REG_SP. */
struct perfmap_word {
    enum perfmap_word_place place;
    uint32_t reg; /* a DWARF register number */
    int32_t offset;
    uint32_t shift; /* the word is shifted right by this many bits, to drop a tag */
};

enum perfmap_interpreter_flag {
    /* Calls of other functions return here. As a caller, the frame shows its function alone. */
    PERFMAP_INTERPRETER_CALL_SITE = 1 << 0,
};

/* While this code runs or waits for a call to return, its frame holds these words. Stacks show the
 * function, and above it the name of the code. The code may be generated, or part of a program. */
struct perfmap_interpreter {
    const void *code;
    size_t size;
    struct perfmap_word function; /* an id of a published function */
    struct perfmap_word position; /* picks the function's line; optional */
    uint32_t flags;               /* enum perfmap_interpreter_flag bits */
};

/* Each range replaces those that it overlaps, and holds for earlier samples too. One whose function
 * is PERFMAP_WORD_NONE ends them from now on: give that before other code takes their place. If one
 * is invalid, none is described. */
PERFMAP_API int perfmap_describe_interpreter(struct perfmap *map,
                                             const struct perfmap_interpreter *ranges,
                                             size_t count);

/* Its ids are `id` up to `id` + `id_count`, such as the addresses of its bytecode. All interpreters
 * of a process share the ids, so take addresses of your own memory. Strings and lines are copied.
 */
struct perfmap_function {
    const char *name;
    uint64_t id;       /* not 0 */
    uint32_t id_count; /* 0 means 1 */
    /* A line's offset is the frame's position less `first_position`. */
    uint64_t first_position;
    const struct perfmap_line *lines;
    size_t line_count;
    uint64_t time_ns; /* as in a symbol */
};

/* The kernel keeps 15 bytes of a thread's name. A function with this id gives the whole name, which
 * holds while the kernel sees at most one new name. `tid` is as from gettid. */
#define PERFMAP_THREAD_ID(tid) (UINT64_C(0xf7ead00000000000) | (uint32_t)(tid))

/* Call it before they first run. Functions with one of their ids are retired first. If one is
 * invalid, none is published. They go to the journal alone, and are no symbols and no events. */
PERFMAP_API int perfmap_publish_functions(struct perfmap *map,
                                          const struct perfmap_function *functions, size_t count);

/* For the function whose first id is `id` or `from`; each gives -ENOENT if there is none. A
 * `first_position` that is one of the function's ids moves with them. `time_ns` is 0 for now, or
 * the earlier time from which its name may be wrong. */
PERFMAP_API int perfmap_retire_function(struct perfmap *map, uint64_t id, uint64_t time_ns);
PERFMAP_API int perfmap_move_function(struct perfmap *map, uint64_t from, uint64_t to);

/* ---- Reserve, then commit: for generators that must know the final address ---- */

struct perfmap_reservation {
    uint8_t *writable; /* emit here; it is not cleared, and is gone after the commit */
    uint8_t *code;     /* where writable[0] will run; 64-byte aligned */
    size_t size;
};

/* Any number of reservations may be open at once. A full cache gives -ENOSPC. */
PERFMAP_API int perfmap_reserve(struct perfmap *map, size_t size, struct perfmap_reservation *out);

/*
 * Makes the first `used` bytes executable, and publishes `symbols`. These must lie within those
 * bytes at their final addresses, in ascending order, without overlap; at least one is needed. What
 * lies between them (prologs, constants) lives until the last of them is retired.
 *
 * The reservation ends, whether or not the call succeeds. Its unused tail goes back to the cache if
 * nothing was reserved behind it. In a forked child, one of the parent's gives -ESTALE.
 */
PERFMAP_API int perfmap_commit(struct perfmap *map, struct perfmap_reservation *reservation,
                               size_t used, const struct perfmap_symbol *symbols, size_t count);

/* Ends a reservation unused. Accepts one that is zeroed or has ended. */
PERFMAP_API void perfmap_cancel(struct perfmap *map, struct perfmap_reservation *reservation);

/* Each later install and commit calls `flush` on its executable bytes before it publishes them, in
 * place of the compiler's instruction-cache flush. NULL restores that, as does closing `map`. */
typedef void perfmap_flush_fn(void *context, const void *code, size_t size);
PERFMAP_API int perfmap_set_flush_hook(struct perfmap *map, perfmap_flush_fn *flush, void *context);

/* ---- Asking ---- */

struct perfmap_range {
    const void *code;
    size_t size;
};

/*
 * Finds the live symbol that covers `address`, or gives -ENOENT. Unless `name_size` is 0, copies
 * "group::name" to `name`, cut to fit and always terminated. It takes no lock and makes no system
 * call, so it is safe in a signal handler while any thread publishes or retires.
 */
PERFMAP_API int perfmap_lookup(struct perfmap *map, const void *address,
                               struct perfmap_range *range, char *name, size_t name_size);

/* The same for the live function that has this id; its range is of ids. It takes the lock. */
PERFMAP_API int perfmap_lookup_function(struct perfmap *map, uint64_t id,
                                        struct perfmap_range *range, char *name, size_t name_size);

#define PERFMAP_PATH_SIZE 4096
#define PERFMAP_PROBE_NAME_SIZE 256

/* bpftrace attaches at uprobe:IMAGE:"SYMBOL", and perf_event_open at IMAGE and OFFSET. */
struct perfmap_probe_point {
    char image[PERFMAP_PATH_SIZE];
    char symbol[PERFMAP_PROBE_NAME_SIZE]; /* unique in the image, and safe between double quotes */
    uint64_t offset;
};

/* In C++, a function with a struct's name hides its constructor, as stat() does. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
/* For the symbol that starts at `code`: -ENOENT if there is none, -ENOTSUP if it is in no image. */
PERFMAP_API int perfmap_probe_point(struct perfmap *map, const void *code,
                                    struct perfmap_probe_point *out);
#pragma GCC diagnostic pop

struct perfmap_stats {
    size_t size;
    uint32_t sinks;                     /* those running */
    uint32_t stopped_sinks;             /* those that a fault stopped */
    enum perfmap_code_cache code_cache; /* where the next install goes */
    int last_error;                     /* of the latest diagnostic, or 0 */
    uint64_t errors;                    /* diagnostics so far, heard or not */
    uint64_t live_symbols;
    uint64_t sequence;        /* of the latest event */
    uint64_t cache_bytes;     /* live and reserved code */
    uint64_t disk_bytes;      /* in this process's files */
    uint64_t history_drops;   /* times that the disk limit cost history */
    uint64_t unwind_left_out; /* see perfmap_unwind_gap */
    uint64_t repairs;         /* commits that met a page which a probe had copied */
};
PERFMAP_API int perfmap_get_stats(struct perfmap *map, struct perfmap_stats *out);

/* ---- Listeners ---- */

enum perfmap_event_type {
    PERFMAP_EVENT_LOAD,
    PERFMAP_EVENT_RETIRE,
};

/* Valid during the callback only. A move is a retirement and a load. */
struct perfmap_event {
    enum perfmap_event_type type;
    uint64_t sequence;            /* as in the journal; a replayed load keeps its own */
    const char *full_name;        /* "group::name" */
    struct perfmap_symbol symbol; /* without details; `time_ns` is the event's time */
};
typedef void perfmap_listener_fn(void *context, const struct perfmap_event *event);

/* The listener hears each later event of the process, after the sinks, and a load before its entry
 * point is handed out. A subscription is the pair (listener, context), and ends with its handle. */
PERFMAP_API int perfmap_subscribe(struct perfmap *map, perfmap_listener_fn *listener,
                                  void *context);
/* Once this returns, the listener is not running and will not be called. */
PERFMAP_API int perfmap_unsubscribe(struct perfmap *map, perfmap_listener_fn *listener,
                                    void *context);
/* Calls `listener`, subscribed or not, with a load for each live symbol in address order. */
PERFMAP_API int perfmap_replay(struct perfmap *map, perfmap_listener_fn *listener, void *context);

/* ---- Probes on another generator's code ---- */

enum perfmap_fault_handler {
    /* The library installs one, which passes all other faults to the handler that was there. One
     * that is installed later must pass on those that it does not know. */
    PERFMAP_FAULTS_LIBRARY = 1,
    /* The caller has one in place, which calls perfmap_release_page. */
    PERFMAP_FAULTS_CALLER = 2,
};

/* Says whose SIGSEGV handler serves writes to adopted pages, until the last handle is closed. It
 * gives -EBUSY once four closes have each left the library's beneath another handler. */
PERFMAP_API int perfmap_handle_faults(struct perfmap *map, enum perfmap_fault_handler handler);

/*
 * Moves whole pages of the caller's executable memory into an image, at their own addresses, while
 * other threads may run them. Symbols that start on them, published before or after, get probe
 * points. Pages already adopted are skipped, and so are released ones.
 *
 * The pages become read-only, and a write to one raises SIGSEGV, so writable pages give -EPERM
 * before perfmap_handle_faults. Shared pages and a file's give -ENOTSUP. Release a page before a
 * system call writes to it, or a probed instruction is rewritten. Where no image can be made, the
 * pages stay as they were, and the error is returned. Closing the last handle releases them all; no
 * thread may write to one meanwhile.
 */
PERFMAP_API int perfmap_adopt_pages(struct perfmap *map, void *start, size_t size);

/*
 * Gives the adopted page that holds `address` its protection back, for good, with its contents.
 * Safe in a signal handler. 0 means that the faulting write can be retried, also where another
 * thread released the page first; -ENOENT, that the fault is not ours. The next other call
 * withdraws the page's probe points.
 */
PERFMAP_API int perfmap_release_page(struct perfmap *map, const void *address);

#ifdef __cplusplus
}
#endif
