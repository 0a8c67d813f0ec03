/* An interpreter in plain C that describes itself. Each function spins in an operation that only it
 * uses, so a stack shows whether an id got the name of its own time. */
#include <stdlib.h>
#include <stubscope/perfmap.h>
#include <time.h>

#define OPERATION __attribute__((noinline, used)) static void

struct frame {
    const struct instruction *volatile instruction; /* names both the function and the line */
    const char *frame_pointer;
};

struct instruction {
    void (*perform)(const struct frame *frame);
    const struct instruction *callee;
};

enum {
    CODE_MAX = 3
};

static struct perfmap *map;

static void must(int result) {
    if (result < 0)
        abort();
}

__attribute__((noinline, used)) static void run(const struct instruction *code) {
    struct frame frame = {.frame_pointer = __builtin_frame_address(0)};
    for (frame.instruction = code; frame.instruction->perform; frame.instruction++)
        frame.instruction->perform(&frame);
}

/* Every operation returns to the same place in run. */
OPERATION describe(const struct frame *frame) {
    const struct perfmap_word word = {
        .place = PERFMAP_WORD_ON_STACK,
        .reg = PERFMAP_REG_FP,
        .offset = (int32_t)((const char *)&frame->instruction - frame->frame_pointer)};
    const struct perfmap_interpreter call = {(const char *)__builtin_return_address(0) - 1, 1, word,
                                             word, PERFMAP_INTERPRETER_CALL_SITE};
    must(perfmap_describe_interpreter(map, &call, 1));
}

OPERATION call(const struct frame *frame) {
    run(frame->instruction->callee);
    __asm__ volatile(""); /* no tail call */
}

#define SPIN(name, turns)                                                 \
    OPERATION name(__attribute__((unused)) const struct frame *frame) {   \
        for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;) \
            for (volatile int i = 0; i < (turns); i++) {                  \
            }                                                             \
    }
/* Equal bodies would be merged. */
SPIN(spin_in_first, 100000)
SPIN(spin_in_second, 100001)
SPIN(spin_after_move, 100002)

/* Instruction N is on line `first_line` + N. */
static void publish(const char *name, const struct instruction *code, uint32_t first_line) {
    struct perfmap_line lines[CODE_MAX];
    for (uint32_t i = 0; i < CODE_MAX; i++)
        lines[i] = (struct perfmap_line){i * sizeof *code, first_line + i, "script.src"};
    const struct perfmap_function function = {.name = name,
                                              .id = (uintptr_t)code,
                                              .id_count = CODE_MAX * sizeof *code,
                                              .first_position = (uintptr_t)code,
                                              .lines = lines,
                                              .line_count = CODE_MAX};
    must(perfmap_publish_functions(map, &function, 1));
}

int main(void) {
    static struct instruction script[CODE_MAX], here[CODE_MAX], there[CODE_MAX];
    must(perfmap_open(NULL, &map));
    script[0].perform = describe;
    script[1] = (struct instruction){call, here};
    publish("script", script, 1);

    here[0].perform = spin_in_first;
    publish("first", here, 10);
    run(script);

    must(perfmap_retire_function(map, (uintptr_t)here, 0));
    here[0].perform = spin_in_second;
    publish("second", here, 20);
    run(script);

    must(perfmap_move_function(map, (uintptr_t)here, (uintptr_t)there));
    there[0].perform = describe;
    there[1].perform = spin_after_move;
    script[1].callee = there;
    run(script);
    perfmap_close(map);
    return 0;
}
