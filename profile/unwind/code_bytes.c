#include "profile/unwind/code_bytes.h"

size_t read_code(struct moment moment, uint64_t address, uint8_t *bytes, size_t size) {
    const struct mapping *mapping = recorded_process_mapping(moment.process, address, moment.time);
    size_t count = 0;
    if (mapping && mapping->binary)
        return binary_read(mapping->binary, mapping_file_offset(mapping, address), bytes,
                           MIN(size, mapping->span.address + mapping->span.size - address));
    struct code_query query = {address, .time = moment.time};
    for (const struct recorded_process *process = moment.process; process && !count;
         process = recorded_process_ask_parent(process, &query)) {
        count = process_code_read_instructions(process->code, address, query.time, bytes, size);
        /* A child may have changed its JIT list at once, so its parent's is no guide. */
        const struct code_source *list = process_code_newest(process->code, CODE_FORMAT_GDB_LIST);
        if (list && list->list_state.had_code)
            break;
    }
    return count;
}

bool read_code_around(const struct mapping *mapping, uint64_t pc, struct code_around *code) {
    *code = (struct code_around){0};
    return binary_read(mapping->binary, mapping_file_offset(mapping, pc) - sizeof code->before,
                       (uint8_t *)code, sizeof *code) >= sizeof code->before;
}
