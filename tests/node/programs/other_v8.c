/* Usage: other_v8 AGENT
 * Loads the agent as node would, into a program whose V8 is of an unknown release. */
#include <dlfcn.h>
#include <stddef.h>

const char *version(void) __asm__("_ZN2v82V810GetVersionEv");

const char *version(void) {
    return "99.1.2";
}

int main(int count, char **arguments) {
    void *agent = count == 2 ? dlopen(arguments[1], RTLD_NOW) : NULL;
    char **(*start)(void *, char **) = agent ? dlsym(agent, "napi_register_module_v1") : NULL;
    return !start || start(NULL, arguments) != arguments;
}
