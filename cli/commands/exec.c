#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/java/arguments.h"
#include "cli/java/class_file.h"
#include "cli/java/results.h"
#include "cli/output.h"
#include "daemon/publishing_options.h"
#include "profile/disassembler/disassembler.h"

enum {
    MAX_HEAP_MIB = 1 << 20
};

static struct {
    gboolean disasm, count, wait, time;
    int heap_mib;
    struct publishing_options publishing;
} flags = {.heap_mib = STUB_DEFAULT_HEAP_BYTES >> 20};

static const GOptionEntry options[] = {
    OPTION_JSON,
    {"disasm", 0, 0, G_OPTION_ARG_NONE, &flags.disasm,
     "List the templates and the class's entries; the operands are then optional", NULL},
    {"count", 0, 0, G_OPTION_ARG_NONE, &flags.count, "Also print how often each bytecode ran",
     NULL},
    {"time", 0, 0, G_OPTION_ARG_NONE, &flags.time, "Also print the method's processor time", NULL},
    {"wait", 0, 0, G_OPTION_ARG_NONE, &flags.wait,
     "Publish the code, then wait for a line of input, so that probes can attach", NULL},
    {"heap", 0, 0, G_OPTION_ARG_INT, &flags.heap_mib,
     "Heap limit for all arrays together (default 1024)", "MIB"},
    PUBLISHING_OPTION_ENTRIES(flags.publishing),
    {0},
};

struct vm {
    struct stub_class *loaded;
    struct perfmap *map;
    struct stubgen *generator;
    struct stub_interpreter *interpreter;
};

static void vm_done(struct vm *vm) {
    stub_interpreter_close(vm->interpreter);
    stubgen_close(vm->generator);
    perfmap_close(vm->map);
    stub_class_free(vm->loaded);
}

static enum exit_status start_publishing(struct vm *vm, bool will_run) {
    struct perfmap_options settings = {.size = sizeof settings};
    g_autoptr(GError) error = NULL;
    if (!publishing_options_apply(&flags.publishing, &settings, &error))
        return fail_usage("%s", error->message);
    if (!will_run) {
        /* Nothing will run, so leave no files for profilers. */
        settings.sinks = PERFMAP_SINKS_NONE;
        settings.code_cache = PERFMAP_CACHE_ANONYMOUS;
    }
    return open_generator(settings, &vm->map, &vm->generator, &error) ? STATUS_OK
                                                                      : fail("%s", error->message);
}

static enum exit_status open_interpreter(struct vm *vm) {
    struct stub_interpreter_options settings = {sizeof settings, (uint64_t)flags.heap_mib << 20,
                                                flags.count};
    struct stub_problem problem;
    int error =
        stub_interpreter_open(vm->generator, vm->loaded, &settings, &vm->interpreter, &problem);
    return error ? fail("%s", problem.text) : STATUS_OK;
}

static void list_code(const struct stubgen *generator) {
    for (size_t i = 1; i <= stubgen_count(generator); i++) {
        struct stub_descriptor stub = *stubgen_find_index(generator, i);
        if (g_str_has_prefix(stub.symbol, "StubRoutines::"))
            continue;
        g_autofree char *symbol = printable(stub.symbol);
        stub.symbol = symbol;
        stub_print(&stub, disassemble, stdout);
        putchar('\n');
    }
}

static void wait_for_line(void) {
    fflush(stdout);
    notice("process %d waits for a line on standard input", getpid());
    for (int byte = 0; byte != '\n' && byte != EOF;)
        byte = getchar();
}

static void print_time(uint64_t microseconds) {
    if (common_options.json)
        print_json_line(json_pack("{sI}", "microseconds", (json_int_t)microseconds));
    else
        notice("the method took %.3f ms of processor time", (double)microseconds / 1000);
}

static enum exit_status execute(struct vm *vm, const struct stub_method *method,
                                const union stub_value *arguments) {
    const struct stub_method *initializer = stub_class_initializer(vm->loaded);
    struct stub_problem problem;
    if (initializer && stub_method_check(initializer, &problem) < 0)
        notice("%s uses no static field, so it runs without the class initializer (%s)",
               method->symbol, problem.text);
    if (flags.wait)
        wait_for_line();

    union stub_value result = {0};
    uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    int error = stub_interpreter_call(vm->interpreter, method, arguments, &result);
    uint64_t elapsed_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start;
    if (error == -ECANCELED)
        print_java_exception(stub_interpreter_exception(vm->interpreter),
                             stub_class_source_file(vm->loaded));
    else if (error)
        return fail("cannot run %s: %s", method->symbol, g_strerror(-error));
    else
        print_java_result(method, result);
    if (flags.count)
        print_bytecode_counts(vm->interpreter);
    if (flags.time)
        print_time(elapsed_ns / 1000);
    return error ? STATUS_FAILED : STATUS_OK;
}

static enum exit_status check_usage(int count, char **operands) {
    for (int i = 1; i < count; i++) {
        if (g_str_has_prefix(operands[i], "--"))
            return fail_usage("options such as %s go before the class file", operands[i]);
    }
    if (count < 2 && !flags.disasm)
        return fail_usage("exec needs CLASSFILE METHOD [ARG...]");
    if (flags.disasm && common_options.json)
        return fail_usage("--disasm and --json cannot be combined");
    if (flags.heap_mib < 1 || flags.heap_mib > MAX_HEAP_MIB)
        return fail_usage("--heap takes 1 to %d MiB", MAX_HEAP_MIB);
    return STATUS_OK;
}

static enum exit_status run(int count, char **operands) {
    __attribute__((cleanup(vm_done))) struct vm vm = {0};
    const struct stub_method *method = NULL;
    g_autofree union stub_value *arguments = g_new0(union stub_value, count);
    enum exit_status status = check_usage(count, operands);
    if (status == STATUS_OK && count >= 1)
        status = read_class_file(operands[0], &vm.loaded);
    if (status == STATUS_OK && count >= 2)
        status = choose_method(vm.loaded, operands[1], (size_t)count - 2, &method);
    /* A first pass, so that invalid usage is found before any file is published. */
    if (status == STATUS_OK && method)
        status = parse_java_arguments(method, operands + 2, NULL, arguments);
    if (status == STATUS_OK)
        status = start_publishing(&vm, method != NULL);
    if (status == STATUS_OK)
        status = open_interpreter(&vm);
    if (status == STATUS_OK && method)
        status = parse_java_arguments(method, operands + 2, vm.interpreter, arguments);
    if (status != STATUS_OK)
        return status;
    if (flags.disasm)
        list_code(vm.generator);
    return method ? execute(&vm, method, arguments) : STATUS_OK;
}

const struct command command_exec = {
    .name = "exec",
    .operands = "CLASSFILE METHOD [ARG...]",
    .summary = "Run a static Java method on the template interpreter and print its result",
    .max_operands = ANY_NUMBER,
    .operands_end_options = true,
    .options = options,
    .run = run,
};
