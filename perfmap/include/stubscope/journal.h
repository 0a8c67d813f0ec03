/*
 * The journal on disk: which code had which name at which time. Readers need only this header.
 *
 * Finding it. Each copy of libperfmap in a process writes one journal, and keeps its first page
 * mapped, so /proc/PID/maps shows every journal of a live process: a path whose last part is
 * stubscope-PID-ID.journal. After exit, look for that name in the folder. PID is as the producer
 * saw it, in its own namespace. A path that ends in " (deleted)" was replaced a moment ago, or
 * removed. A forked child shows its parent's journal until it has made its own; the symbols that
 * were live there at the time of the fork are the child's too. For perf's events, the journal's
 * path with ".new (deleted)" added is mapped as code; that file is empty.
 *
 * Whose it is. A process is (boot_id, pid_namespace, pid, start_ticks): another value of any means
 * a reused pid. Journals of one process with the same exec_id hold side by side. One with another
 * exec_id and a later opened_ns means an exec in between, which ended all earlier symbols.
 * A journal, jitdump or image is in use while flock(LOCK_EX | LOCK_NB) on it fails.
 *
 * Its clock. Times are nanoseconds of the producer's CLOCK_MONOTONIC. Subtract monotonic_offset_ns
 * to compare them with perf's samples or BPF's clock, which no time namespace shifts.
 *
 * Reading it. A header, then records, in the byte order of the producer. Records are only added. A
 * last record that is cut short is still being written, or never will be; room for later records
 * looks like one, and goes when the journal ends. While the producer runs, read the header's `size`
 * first, and no record past it. Skip records of unknown type, and find the first record by
 * header_size: both may be added to within a version. Never truncate a journal that is in use: its
 * producer stores through a mapping.
 *
 * Sequence numbers. Each event (a load, a retirement, a later change of probe point) takes the next
 * number, from 1, and is in the journal before its USDT probe fires. A file opens with a snapshot:
 * the symbols live after event snapshot_sequence, in address order, with their own numbers and
 * times. Later events follow in order, without gaps. A reader that has applied all events up to N
 * reads on past N if N >= snapshot_sequence, and otherwise starts afresh from the snapshot.
 *
 * At the disk limit a new file, with the same id and a new snapshot, is renamed over the old one,
 * which then ends in PERFMAP_JOURNAL_END_REPLACED.
 *
 * Live symbols never overlap: the producer writes a retirement before it reuses an address.
 *
 * Interpreters. Their ranges and functions are no symbols, and their records no events: each has
 * the sequence number 0. A snapshot ends with those that hold. Nothing was missed between two files
 * if the old one ends at or after the new one's snapshot_ns.
 */
#pragma once

#include <stdint.h>

/* The default folder, by effective user id. Its mode is 0700. */
#define PERFMAP_DEFAULT_DIR_FORMAT "/var/tmp/stubscope-%u"

/* In the folder: stubscope-PID-ID.journal, stubscope-PID-ID-NUMBER.elf and jit-PID.dump. ID is the
 * header's id as 16 lower-case hexadecimal digits. A name with ".new" added is being written. */
#define PERFMAP_FILE_PREFIX "stubscope-"
#define PERFMAP_JOURNAL_SUFFIX ".journal"
#define PERFMAP_IMAGE_SUFFIX ".elf"
#define PERFMAP_DRAFT_SUFFIX ".new"

#define PERFMAP_JOURNAL_MAGIC "STUBJRNL"
#define PERFMAP_JOURNAL_VERSION 1
/* No record is larger. */
#define PERFMAP_JOURNAL_RECORD_MAX (32u << 20)

enum perfmap_journal_flag {
    /* Set in place when a fault stops the sink: what happened after the last record is unknown. */
    PERFMAP_JOURNAL_STOPPED = 1 << 0,
};

/* A header may end after `command` or `reserved`. A member whose source could not be read is zero.
 */
struct perfmap_journal_header {
    char magic[8]; /* without a NUL */
    uint32_t version;
    uint32_t header_size;
    uint64_t id;        /* random and never 0; the USDT probes carry it */
    uint64_t parent_id; /* the id before the fork that made this process, or 0 */
    uint32_t pid;
    uint32_t exec_id;
    uint64_t pid_namespace; /* the inode number of /proc/PID/ns/pid */
    uint64_t start_ticks;   /* field 22 of /proc/PID/stat, as the producer read it */
    uint64_t opened_ns;     /* when the library was opened, or the process forked */
    uint64_t opened_realtime_ns;
    uint64_t snapshot_sequence;
    uint64_t snapshot_ns; /* code retired before this time is not in the file */
    uint32_t machine;     /* EM_X86_64, EM_AARCH64 */
    uint32_t flags;       /* enum perfmap_journal_flag bits */
    char boot_id[40];     /* as /proc/sys/kernel/random/boot_id, with a NUL for the newline */
    char command[16];     /* the process's name, with a NUL */

    /* What the producer's time namespace adds to the initial one's clocks. */
    int64_t monotonic_offset_ns;
    int64_t boottime_offset_ns; /* start_ticks includes it */
    uint32_t has_offsets;       /* 1 if those two could be read */
    uint32_t reserved;

    /* Where the whole records end; it grows in place. If 0, the file has no room behind them. */
    uint64_t size;
};

/* In the unused word of a jitdump's header: the stamps are the initial time namespace's. */
#define PERFMAP_JITDUMP_INITIAL_CLOCK 0x54494e49u

enum perfmap_journal_type {
    PERFMAP_JOURNAL_LOAD = 1,
    PERFMAP_JOURNAL_RETIRE = 2,
    PERFMAP_JOURNAL_SOURCE = 3,
    PERFMAP_JOURNAL_PROBE = 4,
    PERFMAP_JOURNAL_IMAGE = 5,
    PERFMAP_JOURNAL_END = 6,
    PERFMAP_JOURNAL_UNWIND = 7,
    PERFMAP_JOURNAL_INTERPRETER = 8,
    PERFMAP_JOURNAL_FUNCTION = 9,
    PERFMAP_JOURNAL_FUNCTION_MOVE = 10,
    PERFMAP_JOURNAL_CODE = 11,
    /* A bare record before the load of a PERFMAP_BACKDATED symbol; it has no sequence number.
     * Its time is that of writing, which in a snapshot says nothing. */
    PERFMAP_JOURNAL_PUBLISHED = 12,
};

/* Begins every record. */
struct perfmap_journal_record {
    uint32_t size; /* of the whole record, padded with zeros to a multiple of 8 */
    uint32_t type; /* enum perfmap_journal_type */
    uint64_t sequence;
    uint64_t time_ns; /* may lie before that of earlier records, for code reported late */
};

/* Followed by "group::name" and a NUL. The name is the producer's bytes, which may be anything. */
struct perfmap_journal_load {
    struct perfmap_journal_record record;
    uint64_t address;
    uint32_t code_size; /* never 0 */
    uint32_t index;
    uint16_t name_length;  /* of "group::name" */
    uint16_t group_length; /* 0: no group and no "::" */
    uint16_t kind;         /* enum perfmap_kind */
    uint16_t flags;        /* enum perfmap_symbol_flag, and the next */
};

/* The code is not new: it had another address, under the same index. */
#define PERFMAP_JOURNAL_MOVED 0x80

/* Ends the live symbol that starts at `address`. Its time is never before that of the load. Where a
 * late load is dated before the retirement of what it overlaps, the load is right. */
struct perfmap_journal_retire {
    struct perfmap_journal_record record;
    uint64_t address;
};

/* `file` and `name` are offsets into the record's strings. Offset 0 is the empty string. */
struct perfmap_journal_line {
    uint32_t offset; /* into the code; holds up to the next line's */
    uint32_t line;
    uint32_t file;
};

struct perfmap_journal_inline {
    uint32_t offset;
    uint32_t size;
    uint32_t depth; /* as in struct perfmap_inline */
    uint32_t line;
    uint32_t name;
    uint32_t file;
};

/* Comes after its load, with the same sequence number. Followed by the lines, the inlined ranges
 * (in the producer's order), and `strings_size` bytes of NUL-terminated strings. */
struct perfmap_journal_source {
    struct perfmap_journal_record record;
    uint64_t address;
    uint32_t line_count;
    uint32_t inline_count;
    uint32_t strings_size;
    uint32_t reserved;
};

/* What a CIE and an FDE say of the symbol's code. Followed by DWARF call frame instructions: first
 * `initial_size` bytes of the CIE's, then `program_size` of the FDE's. */
struct perfmap_journal_rules {
    uint32_t initial_size;
    uint32_t program_size;
    uint16_t code_alignment;
    int16_t data_alignment;
    uint8_t return_register;
    uint8_t is_signal_frame;
    uint16_t reserved;
};

/* Comes after its load, with the same sequence number. */
struct perfmap_journal_unwind {
    struct perfmap_journal_record record;
    uint64_t address;
    struct perfmap_journal_rules rules;
};

/* Comes after its load, with the same sequence number. Followed by all of the symbol's bytes. */
struct perfmap_journal_code {
    struct perfmap_journal_record record;
    uint64_t address;
};

/*
 * Gives the live symbol at `address` its probe point. Followed by the ELF symbol's name and a NUL.
 * It comes after the load with the same sequence number, or later as an event of its own, for which
 * no USDT probe fires. An `image` of 0 withdraws the probe point.
 */
struct perfmap_journal_probe {
    struct perfmap_journal_record record;
    uint64_t address;
    uint64_t file_offset; /* also the symbol's value in the image */
    uint32_t image;       /* the number in an earlier image record */
    uint32_t name_length;
};

/* Followed by the file's name and a NUL. The file lies in the journal's folder, so the name holds
 * no slash. No event: its sequence number is 0. An image without live code may since be gone. */
struct perfmap_journal_image {
    struct perfmap_journal_record record;
    uint64_t address; /* where file offset 0 is, or would be, mapped */
    uint32_t number;  /* from 1 */
    uint32_t name_length;
};

/* As struct perfmap_word. */
struct perfmap_journal_word {
    int32_t offset;
    uint8_t place; /* enum perfmap_word_place */
    uint8_t reg;
    uint8_t shift;
    uint8_t reserved;
};

/* Replaces the ranges that it overlaps, for all times. With no function word, it ends them at the
 * record's time instead. */
struct perfmap_journal_interpreter {
    struct perfmap_journal_record record;
    uint64_t address;
    uint32_t code_size; /* never 0 */
    uint32_t flags;     /* enum perfmap_interpreter_flag */
    struct perfmap_journal_word function;
    struct perfmap_journal_word position;
};

/* Followed by the lines and strings, as in a source record, then by the name and a NUL. Live
 * functions share no id. */
struct perfmap_journal_function {
    struct perfmap_journal_record record;
    uint64_t id;
    uint32_t id_count; /* never 0 */
    uint32_t name_length;
    uint64_t first_position;
    uint32_t line_count;
    uint32_t strings_size; /* 0 without lines */
};

/* The function whose first id was `from` now has `to`; a `to` of 0 retires it. If its first
 * position is one of its ids, that moves as far. */
struct perfmap_journal_function_move {
    struct perfmap_journal_record record;
    uint64_t from;
    uint64_t to;
};

enum perfmap_journal_end_reason {
    PERFMAP_JOURNAL_END_CLOSED = 1,   /* the library was closed; the names still hold */
    PERFMAP_JOURNAL_END_REPLACED = 2, /* open the path again */
};

/* The last record, if the producer lived to write one. No event: its sequence number is 0. */
struct perfmap_journal_end {
    struct perfmap_journal_record record;
    uint32_t reason; /* enum perfmap_journal_end_reason */
    uint32_t reserved;
};
