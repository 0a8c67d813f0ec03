#include "jvmti/agent/input_arguments.h"

#include "jvmti/agent/vm_structs.h"

#define OPTION "-agentpath:"

void input_arguments_hide_agent(const char *options) {
    struct vm_field array, length;
    if (!vm_find_field("Arguments", "_jvm_args_array", &array) ||
        !vm_find_field("Arguments", "_num_jvm_args", &length) || length.width != sizeof(int))
        return;
    char **arguments = (char **)vm_read(0, array);
    int *count = (int *)length.offset;
    for (int i = 0; i < *count; i++) {
        const char *equals = strchr(arguments[i], '=');
        if (strncmp(arguments[i], OPTION, strlen(OPTION)) == 0 && equals &&
            strcmp(equals + 1, options) == 0) {
            memmove(arguments + i, arguments + i + 1, (size_t)(--*count - i) * sizeof *arguments);
            return;
        }
    }
}
