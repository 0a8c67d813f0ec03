#include "profile/runtimes/java_options.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

/* An @file may name a file of options, which may name a file of flags. */
#define NESTING_MAX 3
#define FILE_MAX (16 << 20)

static void add_word(struct java_options *options, pid_t pid, const char *word, int depth);

static void add_text(struct java_options *options, pid_t pid, const char *text, int depth) {
    g_autoptr(GString) bare = g_string_new(NULL);
    for (const char *next = text;; next++) {
        if (*next && !g_ascii_isspace(*next)) {
            if (*next != '"' && *next != '\'')
                g_string_append_c(bare, *next);
            continue;
        }
        add_word(options, pid, bare->str, depth);
        g_string_truncate(bare, 0);
        if (!*next)
            return;
    }
}

/* Reading a pipe would take its contents from the JVM. */
static char *read_file(pid_t pid, const char *name) {
    g_autofree char *folder = process_path(pid, g_path_is_absolute(name) ? "root" : "cwd");
    g_autofree char *path = g_build_filename(folder, name, NULL);
    struct stat status;
    int fd = open_regular_file(AT_FDCWD, path, &status, NULL);
    char *text = NULL;
    if (fd >= 0 && status.st_size <= FILE_MAX)
        g_file_get_contents(descriptor_path(fd).text, &text, NULL, NULL);
    close_if_open(fd);
    return text;
}

static void add_word(struct java_options *options, pid_t pid, const char *word, int depth) {
    static const char *const prefixes[] = {"@", "-XX:VMOptionsFile=", "-XX:Flags="};
    /* A tool of the JDK hands these to its JVM. */
    word += g_str_has_prefix(word, "-J-") ? strlen("-J") : 0;
    g_string_append_printf(options->text, "%s\n", word);
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (!g_str_has_prefix(word, prefixes[i]))
            continue;
        g_autofree char *text =
            pid && depth < NESTING_MAX ? read_file(pid, word + strlen(prefixes[i])) : NULL;
        if (text)
            add_text(options, pid, text, depth + 1);
        options->incomplete |= !text;
    }
}

struct java_options *java_options_read(pid_t pid, char **arguments, char **environment) {
    static const char *const variables[] = {"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS",
                                            "_JAVA_OPTIONS"};
    struct java_options *options = g_new(struct java_options, 1);
    *options = (struct java_options){.text = g_string_new(NULL)};
    for (char **argument = arguments; argument && *argument; argument++)
        add_word(options, pid, *argument, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
        add_text(options, pid, g_environ_getenv(environment, variables[i]) ?: "", 0);
    return options;
}

void java_options_free(struct java_options *options) {
    g_string_free(options->text, TRUE);
    g_free(options);
}

bool java_options_have(const struct java_options *options, const char *part) {
    return strstr(options->text->str, part);
}

const char *java_options_saving_state(const struct java_options *options) {
    /* A file of flags has them without "-XX:". */
    static const char *const saving[] = {
        "-Xshare:dump",   "+DumpSharedSpaces", "AOTCacheOutput",   "AOTConfiguration",
        "AOTMode=record", "AOTMode=create",    "CRaCCheckpointTo",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(saving); i++)
        if (java_options_have(options, saving[i]))
            return saving[i];
    return NULL;
}

bool java_options_have_agent(const struct java_options *options) {
    return g_regex_match_simple("^-agent(path|lib):.*stubscope-jvmti", options->text->str,
                                G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}
