#include "stubgen/interpreter/frames.h"

#include <errno.h>
#include <stdlib.h>

enum {
    RANGES_IN_A_METHOD = 3
};

bool stubgen_java_frames_init(struct frame_ranges *frames, const struct stub_class *loaded) {
    *frames = (struct frame_ranges){
        .ranges = calloc(1 + RANGES_IN_A_METHOD * loaded->method_count, sizeof *frames->ranges)};
    return frames->ranges;
}

void stubgen_java_frames_end(struct frame_ranges *frames, const struct masm *a) {
    if (!frames->count)
        return;
    struct perfmap_interpreter *last = &frames->ranges[frames->count - 1];
    last->size = masm_offset(a) - (uintptr_t)last->code;
    frames->count -= !last->size;
}

void stubgen_java_frames_add(struct frame_ranges *frames, const struct masm *a,
                             struct perfmap_word bytecode_pointer, uint32_t flags) {
    stubgen_java_frames_end(frames, a);
    frames->ranges[frames->count++] = (struct perfmap_interpreter){
        (const void *)masm_offset(a), 0, bytecode_pointer, bytecode_pointer, flags};
}

static int by_offset(const void *left, const void *right) {
    const struct perfmap_line *a = left, *b = right;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

/* Its lines go to `lines`. */
static struct perfmap_function function_of(const struct java_method *method, const char *file,
                                           struct perfmap_line *lines) {
    size_t count = file && *file ? method->line_count : 0;
    for (size_t i = 0; i < count; i++)
        lines[i] = (struct perfmap_line){method->lines[i].offset, method->lines[i].line, file};
    qsort(lines, count, sizeof *lines, by_offset);
    return (struct perfmap_function){.name = method->public.symbol,
                                     .id = (uintptr_t)method->code,
                                     .id_count = method->code_size,
                                     .first_position = (uintptr_t)method->code,
                                     .lines = lines,
                                     .line_count = count};
}

static int publish_methods(struct perfmap *map, const struct stub_interpreter *interpreter) {
    const struct stub_class *loaded = interpreter->loaded;
    size_t line_count = 0, count = 0;
    for (size_t i = 0; i < loaded->method_count; i++)
        line_count += loaded->methods[i].line_count;
    struct perfmap_function *functions = calloc(loaded->method_count + 1, sizeof *functions);
    struct perfmap_line *lines = calloc(line_count + 1, sizeof *lines), *next = lines;
    int error = -ENOMEM;
    if (functions && lines) {
        for (size_t i = 0; i < loaded->method_count; i++) {
            if (loaded->methods[i].blocked_by)
                continue;
            functions[count] = function_of(&loaded->methods[i], loaded->source_file, next);
            next += functions[count++].line_count;
        }
        functions[count++] = (struct perfmap_function){
            .name = "Interpreter::call_entry", .id = (uintptr_t)outermost_bytecode(interpreter)};
        error = perfmap_publish_functions(map, functions, count);
    }
    free(functions);
    free(lines);
    return error;
}

int stubgen_java_frames_publish(struct frame_ranges *frames, stub_code first, struct perfmap *map,
                                const struct stub_interpreter *interpreter) {
    uintptr_t batch = (uintptr_t)first - (uintptr_t)frames->ranges[0].code;
    for (size_t i = 0; i < frames->count; i++)
        frames->ranges[i].code = (const void *)(batch + (uintptr_t)frames->ranges[i].code);
    return publish_methods(map, interpreter)
               ?: perfmap_describe_interpreter(map, frames->ranges, frames->count);
}
