/* Tells profilers which method each frame runs. A method's ids are the addresses of its bytecode,
 * so the bytecode pointer gives both the method and the line. */
#pragma once

#include <stubscope/perfmap.h>

#include "stubgen/interpreter/runtime.h"

/* Until they are published, the ranges' addresses are offsets in the batch. */
struct frame_ranges {
    struct perfmap_interpreter *ranges;
    size_t count;
};

/* False if memory ran out. free() frees `ranges`. */
bool stubgen_java_frames_init(struct frame_ranges *frames, const struct stub_class *loaded);

/* Says where the code from here on has its frame's bytecode pointer. `flags` are a range's. It may
 * be called once for the templates, and three times for each method. */
void stubgen_java_frames_add(struct frame_ranges *frames, const struct masm *a,
                             struct perfmap_word bytecode_pointer, uint32_t flags);
void stubgen_java_frames_end(struct frame_ranges *frames, const struct masm *a);

/* `first` is where the first range begins, after the commit. */
int stubgen_java_frames_publish(struct frame_ranges *frames, stub_code first, struct perfmap *map,
                                const struct stub_interpreter *interpreter);
