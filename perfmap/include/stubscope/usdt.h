/*
 * The USDT probes of the `ring` sink: usdt:LIBRARY:stubscope:code_load and code_unload.
 *
 * Both have the same arguments, each a 64-bit register, and both are behind semaphores. A probe
 * fires after its event is in the journal and before the code can run. The events of one journal
 * id fire one at a time and in order, so a gap in their sequence numbers means "read the journal".
 * A new journal id means a new table: a fork, an exec, a reused pid or another copy of the library.
 * Ids and numbers are given out even while the journal sink is off.
 *
 * When the sink starts late, or in a forked child, each live symbol fires code_load again, in
 * address order and with its own, older number. This header can be included in a BPF program.
 */
#pragma once

#define PERFMAP_USDT_PROVIDER "stubscope"
#define PERFMAP_USDT_LOAD "code_load"
#define PERFMAP_USDT_UNLOAD "code_unload"

/* bpftrace's arg0, arg1 and so on. */
enum perfmap_usdt_argument {
    PERFMAP_USDT_ADDRESS,
    PERFMAP_USDT_SIZE,
    PERFMAP_USDT_NAME, /* "group::name": the producer's bytes, with a NUL */
    PERFMAP_USDT_SEQUENCE,
    PERFMAP_USDT_JOURNAL_ID,
    PERFMAP_USDT_TIME_NS, /* as in the journal */
    PERFMAP_USDT_INDEX,
    PERFMAP_USDT_TRAITS, /* four members of struct perfmap_journal_load: see below */
    PERFMAP_USDT_ALL, /* points to all of the above: one read costs a BPF program less than eight */
};

#define PERFMAP_USDT_NAME_LENGTH(traits) ((traits)&0xffff)
#define PERFMAP_USDT_GROUP_LENGTH(traits) ((traits) >> 16 & 0xffff)
#define PERFMAP_USDT_KIND(traits) ((traits) >> 32 & 0xffff)
#define PERFMAP_USDT_FLAGS(traits) ((traits) >> 48)
