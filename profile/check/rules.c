#include "profile/check/rules.h"

#define MAP_READERS (CONSUMER_PERF | CONSUMER_BCC | CONSUMER_BLAZESYM | CONSUMER_SAMPLY)
#define DUMP_READERS (CONSUMER_PERF | CONSUMER_SAMPLY)

static const struct rule rules[RULE_COUNT] = {
    [RULE_MALFORMED_LINE] = {"malformed-line", SEVERITY_PROBLEM, MAP_READERS,
                             "blazesym rejects the whole map; the others skip or misread the line"},
    [RULE_LINE_TOO_LONG] = {"line-too-long", SEVERITY_PROBLEM, MAP_READERS,
                            "no name is that long, and the rest of the file was not checked"},
    [RULE_BYTE_ORDER_MARK] = {"byte-order-mark", SEVERITY_PROBLEM, MAP_READERS,
                              "blazesym rejects the whole map; the others lose the first entry"},
    [RULE_HEX_PREFIX] = {"hex-prefix", SEVERITY_PROBLEM, CONSUMER_BLAZESYM,
                         "blazesym rejects the whole map"},
    [RULE_EXTRA_SPACE] =
        {"extra-space", SEVERITY_PROBLEM, CONSUMER_PERF | CONSUMER_BLAZESYM,
         "perf allows one separator and misreads the fields; blazesym may reject the whole map"},
    [RULE_CRLF] = {"crlf", SEVERITY_PROBLEM, CONSUMER_PERF | CONSUMER_BCC,
                   "the carriage return becomes part of the name"},
    [RULE_NO_FINAL_NEWLINE] =
        {"no-final-newline", SEVERITY_PROBLEM, CONSUMER_PERF,
         "perf cuts off the last character, and the writer may have been interrupted"},
    [RULE_SHORT_NAME] = {"short-name", SEVERITY_PROBLEM, CONSUMER_PERF,
                         "perf drops names of one or two bytes"},
    [RULE_INVALID_UTF8] = {"invalid-utf8", SEVERITY_PROBLEM, CONSUMER_BLAZESYM | CONSUMER_SAMPLY,
                           "both reject the whole map"},
    [RULE_CARRIAGE_RETURN] = {"carriage-return", SEVERITY_PROBLEM, CONSUMER_BLAZESYM,
                              "blazesym ends the line there and rejects the whole map"},
    [RULE_NUL_IN_NAME] = {"nul-in-name", SEVERITY_PROBLEM, CONSUMER_PERF | CONSUMER_BCC,
                          "the name ends at the NUL"},
    [RULE_OVERLAP] = {"overlap", SEVERITY_PROBLEM, MAP_READERS,
                      "a map has no times, so samples get either name; publish disjoint ranges, or "
                      "write a jitdump"},
    [RULE_REPEATED_ENTRY] = {"repeated-entry", SEVERITY_NOTE, MAP_READERS,
                             "it only costs time and memory"},
    [RULE_MAP_PATH] = {"map-path", SEVERITY_NOTE, MAP_READERS,
                       "they look for /tmp/perf-PID.map only"},
    [RULE_MAP_OWNER] = {"map-owner", SEVERITY_NOTE, CONSUMER_PERF,
                        "versions before 2019 read it only with -f"},
    [RULE_STALE_MAP] = {"stale-map", SEVERITY_PROBLEM, MAP_READERS,
                        "they give its names to the process that has the pid now"},
    [RULE_NOT_ANONYMOUS] = {"not-anonymous", SEVERITY_PROBLEM,
                            CONSUMER_PERF | CONSUMER_BLAZESYM | CONSUMER_SAMPLY,
                            "they read the map for anonymous memory only"},
    [RULE_INSIDE_FILE] = {"inside-file", SEVERITY_NOTE,
                          CONSUMER_PERF | CONSUMER_BLAZESYM | CONSUMER_SAMPLY,
                          "they take the name from that file's symbols, if it has any"},
    [RULE_BAD_RANGE] = {"bad-range", SEVERITY_PROBLEM, DUMP_READERS, "no sample can fall into it"},
    [RULE_NAME_SPLIT] =
        {"name-split", SEVERITY_NOTE, CONSUMER_FLAMEGRAPH,
         "stackcollapse-perf.pl makes several frames of the name, or drops the frame"},
    [RULE_NAME_CHANGED] =
        {"name-changed", SEVERITY_NOTE, CONSUMER_FLAMEGRAPH,
         "stackcollapse-perf.pl changes ';', deletes quotes and cuts at '(', so names may merge"},
    [RULE_BAD_HEADER] = {"bad-header", SEVERITY_PROBLEM, DUMP_READERS,
                         "perf inject fails for the whole recording"},
    [RULE_VERSION] = {"version", SEVERITY_PROBLEM, CONSUMER_PERF,
                      "perf inject fails for the whole recording"},
    [RULE_FLAGS] = {"flags", SEVERITY_PROBLEM, CONSUMER_PERF,
                    "perf inject fails for the whole recording"},
    [RULE_ARCH_CLOCK] = {"arch-clock", SEVERITY_NOTE, DUMP_READERS,
                         "perf needs a recording that converts the processor's clock, and samply "
                         "assumes CLOCK_MONOTONIC"},
    [RULE_DUMP_NAME] = {"dump-name", SEVERITY_PROBLEM, DUMP_READERS,
                        "they find a dump by its name, jit-PID.dump"},
    [RULE_FOLDER_READ_ONLY] = {"folder-read-only", SEVERITY_NOTE, CONSUMER_PERF,
                               "perf inject writes a file for each load beside the dump"},
    [RULE_MARKER_MISSING] = {"marker-missing", SEVERITY_PROBLEM, DUMP_READERS,
                             "they learn of a dump only from an executable mapping of it"},
    [RULE_MARKER_REPEATED] = {"marker-repeated", SEVERITY_PROBLEM, CONSUMER_PERF,
                              "perf inject replays the whole dump for each mapping"},
    [RULE_TRUNCATED] = {"truncated", SEVERITY_PROBLEM, DUMP_READERS,
                        "reading ends there without a message"},
    [RULE_BAD_RECORD] = {"bad-record", SEVERITY_PROBLEM, DUMP_READERS,
                         "they misread the record, or stop there"},
    [RULE_UNKNOWN_RECORD] = {"unknown-record", SEVERITY_NOTE, DUMP_READERS, "they skip it"},
    [RULE_AFTER_END] = {"after-end", SEVERITY_PROBLEM, DUMP_READERS,
                        "reading ends at that record, so all that follows is lost"},
    [RULE_CLOCK] =
        {"clock", SEVERITY_PROBLEM, DUMP_READERS,
         "they compare stamps with samples on CLOCK_MONOTONIC, so names come too early or never"},
    [RULE_TIME_ORDER] = {"time-order", SEVERITY_PROBLEM, CONSUMER_PERF,
                         "perf orders loads by their stamps, so the older name wins"},
    [RULE_PADDED_LOAD] = {"padded-load", SEVERITY_PROBLEM, DUMP_READERS,
                          "perf takes the code from the record's end and samply from behind the "
                          "name, so one disassembles the wrong bytes"},
    [RULE_REPEATED_INDEX] =
        {"repeated-index", SEVERITY_PROBLEM, CONSUMER_PERF,
         "perf inject overwrites the earlier jitted-PID-INDEX.so, whose samples get this name"},
    [RULE_OTHER_PID] = {"other-pid", SEVERITY_PROBLEM, CONSUMER_PERF,
                        "perf places the code in that other process"},
    [RULE_VMA] = {"vma", SEVERITY_NOTE, CONSUMER_PERF, "perf places the code by code_addr alone"},
    [RULE_LOAD_NAME] = {"load-name", SEVERITY_NOTE, DUMP_READERS,
                        "the name is lost, garbled, or breaks the lines of perf script"},
    [RULE_MOVE] = {"move", SEVERITY_PROBLEM, CONSUMER_PERF,
                   "perf keeps the old range and bytes, and loses the unwind tables; write a new "
                   "load instead"},
    [RULE_COVERED_BY_FILE] = {"covered-by-file", SEVERITY_NOTE, DUMP_READERS,
                              "a mapping of a file hides the load, in perf if it came later"},
    [RULE_UNATTACHED] = {"unattached", SEVERITY_PROBLEM, CONSUMER_PERF,
                         "perf keeps one such record, for the next load"},
    [RULE_LINES_OF_OTHER_CODE] = {"lines-of-other-code", SEVERITY_PROBLEM, CONSUMER_PERF,
                                  "perf attaches lines to the next load, whatever its address"},
    [RULE_LINES_OUTSIDE] =
        {"lines-outside", SEVERITY_PROBLEM, DUMP_READERS,
         "instructions get the wrong lines; give absolute addresses, with no correction"},
    [RULE_LINES_ORDER] = {"lines-order", SEVERITY_PROBLEM, DUMP_READERS,
                          "instructions get the wrong lines"},
    [RULE_LINES_UNCLOSED] = {"lines-unclosed", SEVERITY_PROBLEM, CONSUMER_PERF,
                             "the table ends at its last entry; add one at the end of the code"},
    [RULE_SAME_FILE_SHORTHAND] = {"same-file-shorthand", SEVERITY_PROBLEM, DUMP_READERS,
                                  "perf 6.1 and samply take it for a file name; repeat the name"},
    [RULE_EMPTY_FILE_NAME] = {"empty-file-name", SEVERITY_NOTE, DUMP_READERS,
                              "the line belongs to no file"},
    [RULE_UNWIND_ORDER] =
        {"unwind-order", SEVERITY_PROBLEM, CONSUMER_PERF,
         "perf takes .eh_frame first and .eh_frame_hdr last, whatever its specification says"},
    [RULE_UNWIND_POINTERS] =
        {"unwind-pointers", SEVERITY_PROBLEM, CONSUMER_PERF,
         "perf puts .eh_frame behind the code, rounded up to 8 bytes, and the header behind that"},
    [RULE_UNWIND_NO_HEADER] = {"unwind-no-header", SEVERITY_PROBLEM, CONSUMER_PERF,
                               "perf 6.1 attaches these tables to all later loads too"},
    [RULE_UNWIND_UNMAPPED] = {"unwind-unmapped", SEVERITY_NOTE, CONSUMER_PERF,
                              "perf's libunwind cannot reach the tables"},
    [RULE_UNWIND_COVERS] =
        {"unwind-covers", SEVERITY_PROBLEM, CONSUMER_PERF,
         "perf maps the tables behind the code, so either they or the neighbour's name are lost"},
};

const struct rule *rule_of(enum rule_id id) {
    return &rules[id];
}

const char *consumer_name(unsigned bit) {
    static const char *const names[CONSUMERS] = {"perf", "bcc", "blazesym", "samply", "FlameGraph"};
    return names[bit];
}
