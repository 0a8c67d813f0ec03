/* Every rule, in the order of the report: RULE(id, name, severity, consumers, effect on them).
 * Included once for enum rule_id, and once for the table. */

/* Perf maps */
RULE(MALFORMED_LINE, "malformed-line", PROBLEM, MAP_READERS,
     "blazesym rejects the whole map; the others skip or misread the line")
RULE(LINE_TOO_LONG, "line-too-long", PROBLEM, MAP_READERS,
     "the file is probably damaged, and the rest of it was not checked")
RULE(BYTE_ORDER_MARK, "byte-order-mark", PROBLEM, MAP_READERS,
     "blazesym rejects the whole map; the others lose the first entry")
RULE(HEX_PREFIX, "hex-prefix", PROBLEM, CONSUMER_BLAZESYM, "blazesym rejects the whole map")
RULE(EXTRA_SPACE, "extra-space", PROBLEM, CONSUMER_PERF | CONSUMER_BLAZESYM,
     "perf allows one separator and misreads the fields; blazesym may reject the whole map")
RULE(CRLF, "crlf", PROBLEM, CONSUMER_PERF | CONSUMER_BCC,
     "the carriage return becomes part of the name")
RULE(NO_FINAL_NEWLINE, "no-final-newline", PROBLEM, CONSUMER_PERF,
     "perf cuts off the last character, and the writer may have been interrupted")
RULE(SHORT_NAME, "short-name", PROBLEM, CONSUMER_PERF, "perf drops names of one or two bytes")
RULE(INVALID_UTF8, "invalid-utf8", PROBLEM, CONSUMER_BLAZESYM | CONSUMER_SAMPLY,
     "they reject the whole map")
RULE(CARRIAGE_RETURN, "carriage-return", PROBLEM, CONSUMER_BLAZESYM,
     "blazesym ends the line there and rejects the whole map")
RULE(NUL_IN_NAME, "nul-in-name", PROBLEM, CONSUMER_PERF | CONSUMER_BCC, "the name ends at the NUL")
RULE(OVERLAP, "overlap", PROBLEM, MAP_READERS,
     "a map has no timestamps, so samples get either name; publish disjoint ranges, or "
     "write a jitdump")
RULE(REPEATED_ENTRY, "repeated-entry", NOTE, MAP_READERS, "it only costs time and memory")
RULE(MAP_PATH, "map-path", NOTE, MAP_READERS, "they look for /tmp/perf-PID.map only")
RULE(MAP_OWNER, "map-owner", NOTE, CONSUMER_PERF, "versions before 2019 read it only with -f")
RULE(STALE_MAP, "stale-map", PROBLEM, MAP_READERS,
     "they apply its names to the new process with that pid; delete the file")
RULE(NOT_ANONYMOUS, "not-anonymous", PROBLEM, CONSUMER_PERF | CONSUMER_BLAZESYM | CONSUMER_SAMPLY,
     "they read the map for anonymous memory only")
RULE(INSIDE_FILE, "inside-file", NOTE, CONSUMER_PERF | CONSUMER_BLAZESYM | CONSUMER_SAMPLY,
     "they take the name from that file's symbols, if it has any")

/* Both formats */
RULE(BAD_RANGE, "bad-range", PROBLEM, DUMP_READERS, "no sample can match the entry")
RULE(NAME_SPLIT, "name-split", NOTE, CONSUMER_FLAMEGRAPH,
     "stackcollapse-perf.pl makes several frames of the name, or drops the frame")
RULE(NAME_CHANGED, "name-changed", NOTE, CONSUMER_FLAMEGRAPH,
     "stackcollapse-perf.pl changes ';', deletes quotes and cuts at '(', so names may merge")

/* Jitdumps */
RULE(BAD_HEADER, "bad-header", PROBLEM, DUMP_READERS, "perf inject fails for the whole recording")
RULE(VERSION, "version", PROBLEM, CONSUMER_PERF, "perf inject fails for the whole recording")
RULE(FLAGS, "flags", PROBLEM, CONSUMER_PERF, "perf inject fails for the whole recording")
RULE(ARCH_CLOCK, "arch-clock", NOTE, DUMP_READERS,
     "perf needs a recording that converts the processor's clock, and samply "
     "assumes CLOCK_MONOTONIC")
RULE(DUMP_NAME, "dump-name", PROBLEM, DUMP_READERS, "they find a dump by its name, jit-PID.dump")
RULE(FOLDER_READ_ONLY, "folder-read-only", NOTE, CONSUMER_PERF,
     "perf inject writes a file for each load beside the dump")
RULE(MARKER_MISSING, "marker-missing", PROBLEM, DUMP_READERS,
     "they learn of a dump only from an executable mapping of it")
RULE(MARKER_REPEATED, "marker-repeated", PROBLEM, CONSUMER_PERF,
     "perf inject replays the whole dump for each mapping")
RULE(TRUNCATED, "truncated", PROBLEM, DUMP_READERS, "reading ends there without a message")
RULE(BAD_RECORD, "bad-record", PROBLEM, DUMP_READERS, "they misread the record, or stop there")
RULE(UNKNOWN_RECORD, "unknown-record", NOTE, DUMP_READERS, "they skip it")
RULE(AFTER_END, "after-end", PROBLEM, DUMP_READERS,
     "reading ends at that record, so all that follows is lost")
RULE(CLOCK, "clock", PROBLEM, DUMP_READERS,
     "they compare timestamps with CLOCK_MONOTONIC, so names apply too early or never")
RULE(TIME_ORDER, "time-order", PROBLEM, CONSUMER_PERF,
     "perf orders loads by timestamp, so the older name wins")
RULE(PADDED_LOAD, "padded-load", PROBLEM, DUMP_READERS,
     "perf takes the code from the record's end and samply from after the "
     "name, so one disassembles the wrong bytes")
RULE(REPEATED_INDEX, "repeated-index", PROBLEM, CONSUMER_PERF,
     "perf inject overwrites the earlier jitted-PID-INDEX.so, whose samples get this name")
RULE(OTHER_PID, "other-pid", PROBLEM, CONSUMER_PERF, "perf places the code in that other process")
RULE(VMA, "vma", NOTE, CONSUMER_PERF, "perf places the code by code_addr alone")
RULE(LOAD_NAME, "load-name", NOTE, DUMP_READERS,
     "the name is lost, garbled, or breaks the lines of perf script")
RULE(MOVE, "move", PROBLEM, CONSUMER_PERF,
     "perf keeps the old range and bytes, and loses the unwind tables; write a new "
     "load instead")
RULE(COVERED_BY_FILE, "covered-by-file", NOTE, DUMP_READERS,
     "a file mapping hides the load; in perf, only if the mapping came later")
RULE(UNATTACHED, "unattached", PROBLEM, CONSUMER_PERF,
     "perf keeps only the latest such record, and applies it to the next load")
RULE(LINES_OF_OTHER_CODE, "lines-of-other-code", PROBLEM, CONSUMER_PERF,
     "perf attaches lines to the next load, whatever its address")
RULE(LINES_OUTSIDE, "lines-outside", PROBLEM, DUMP_READERS,
     "instructions get the wrong lines; give absolute addresses, with no correction")
RULE(LINES_ORDER, "lines-order", PROBLEM, DUMP_READERS, "instructions get the wrong lines")
RULE(LINES_UNCLOSED, "lines-unclosed", PROBLEM, CONSUMER_PERF,
     "the table ends at its last entry; add one at the end of the code")
RULE(SAME_FILE_SHORTHAND, "same-file-shorthand", PROBLEM, DUMP_READERS,
     "perf 6.1 and samply take it for a file name; repeat the name")
RULE(EMPTY_FILE_NAME, "empty-file-name", NOTE, DUMP_READERS, "the line belongs to no file")
RULE(UNWIND_ORDER, "unwind-order", PROBLEM, CONSUMER_PERF,
     "perf takes .eh_frame first and .eh_frame_hdr last, whatever its specification says")
RULE(UNWIND_POINTERS, "unwind-pointers", PROBLEM, CONSUMER_PERF,
     "perf puts .eh_frame after the code, rounded up to 8 bytes, and the header after that")
RULE(UNWIND_NO_FDE, "unwind-no-fde", PROBLEM, CONSUMER_PERF,
     "stacks end in this function, for stubscope too")
RULE(UNWIND_NO_HEADER, "unwind-no-header", PROBLEM, CONSUMER_PERF,
     "perf 6.1 attaches these tables to all later loads too")
RULE(UNWIND_UNMAPPED, "unwind-unmapped", NOTE, CONSUMER_PERF,
     "perf's libunwind cannot reach the tables")
RULE(UNWIND_COVERS, "unwind-covers", PROBLEM, CONSUMER_PERF,
     "perf maps the tables after the code, so either they or the neighbour's name are lost")
