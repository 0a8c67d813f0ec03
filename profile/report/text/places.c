#include "profile/report/text/places.h"

#include <string.h>

#include "base/text.h"
#include "profile/model/thread_role.h"
#include "profile/report/source_files.h"
#include "profile/report/text/functions.h"

enum {
    FRAMES_OF_A_WAIT = 5,
    SOURCE_CHARACTERS = 120, /* a minified script is one line */
};

struct place {
    double share;
    char *label;                     /* NULL leaves the stack out */
    const struct location *location; /* of a line */
};

typedef struct place place_finder(const struct profile *profile, stack_id stack);

static void free_place(gpointer place) {
    g_free(((struct place *)place)->label);
    g_free(place);
}

static int largest_first(gconstpointer left, gconstpointer right) {
    const struct place *a = left, *b = right;
    return (a->share < b->share) - (a->share > b->share) ?: strcmp(a->label, b->label);
}

static void print_source(FILE *out, struct source_files *files, const struct location *location) {
    g_autofree char *text = source_files_line(files, location, location->frames);
    if (!text || !*g_strstrip(text))
        return;
    g_autofree char *start =
        g_utf8_substring(text, 0, MIN(g_utf8_strlen(text, -1), SOURCE_CHARACTERS));
    fprintf(out, "%13s%s%s\n", "", start, text[strlen(start)] ? "..." : "");
}

static void print_places(FILE *out, const struct profile *profile, const char *heading,
                         place_finder *find, bool only_waiting, guint most) {
    g_autofree double *shares = shares_of_stacks(profile, only_waiting);
    g_autoptr(GHashTable) by_label =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_place);
    for (stack_id id = 1; id < profile->stacks.stacks->len; id++) {
        struct place found = shares[id] > 0 ? find(profile, id) : (struct place){0};
        if (!found.label)
            continue;
        struct place *place = g_hash_table_lookup(by_label, found.label);
        if (place)
            g_free(found.label);
        else
            g_hash_table_insert(by_label, found.label, place = g_memdup2(&found, sizeof found));
        place->share += shares[id];
    }
    g_autoptr(GList) places = g_list_sort(g_hash_table_get_values(by_label), largest_first);
    g_autoptr(SourceFiles) files = source_files_new(profile);
    if (places)
        fprintf(out, "\n%s\n", heading);
    for (GList *each = places; each && most > 0; each = each->next, most--) {
        const struct place *place = each->data;
        fprintf(out, "%6.2f%%  %s\n", place->share, place->label);
        if (place->location)
            print_source(out, files, place->location);
    }
}

static const struct function *top_function(const struct profile *profile, stack_id stack) {
    return profile_function(profile, profile_top(profile, stack)->frames->function);
}

/* An interpreter's own code is working on a line of the function below it. */
static struct place find_line(const struct profile *profile, stack_id stack) {
    stack_id caller = stack_table_at(&profile->stacks, stack)->caller;
    if (caller && !profile_top(profile, stack)->frames->line &&
        top_function(profile, stack)->kind == FRAME_INTERPRETER &&
        top_function(profile, caller)->kind == FRAME_INTERPRETER)
        stack = caller;
    const struct location *location = profile_top(profile, stack);
    const struct frame *frame = location->frames;
    if (!frame->line)
        return (struct place){0};
    g_autofree char *path = printable(frame->file ?: "");
    const char *slash = strrchr(path, '/');
    return (struct place){.label = g_strdup_printf("%s:%u  %s", slash ? slash + 1 : path,
                                                   frame->line, top_function(profile, stack)->name),
                          .location = location};
}

void print_lines(FILE *out, const struct profile *profile, guint most) {
    print_places(out, profile, "   Self  Line", find_line, false, most);
}

static struct place find_pool(const struct profile *profile, stack_id stack) {
    while (stack_table_at(&profile->stacks, stack)->caller)
        stack = stack_table_at(&profile->stacks, stack)->caller;
    const struct function *root = top_function(profile, stack);
    return (struct place){.label =
                              root->kind == FRAME_THREAD ? thread_pool_name(root->name) : NULL};
}

void print_threads(FILE *out, const struct profile *profile, guint most) {
    print_places(out, profile, "  Total  Threads", find_pool, false, most);
}

/* Every wait ends in the scheduler, and a runtime's in a few functions of its own. What explains it
 * is the innermost generated code, or else the innermost outside the kernel. */
static stack_id find_waiter(const struct profile *profile, stack_id stack) {
    stack_id native = EMPTY_STACK;
    for (stack_id id = stack; id != EMPTY_STACK;
         id = stack_table_at(&profile->stacks, id)->caller) {
        const struct location *location = profile_top(profile, id);
        enum frame_kind kind =
            profile_function(profile, location->frames[location->frame_count - 1].function)->kind;
        if (kind == FRAME_COMPILED || kind == FRAME_INTERPRETER)
            return id;
        if (!native && kind != FRAME_KERNEL)
            native = id;
    }
    return native ?: stack;
}

static struct place find_wait(const struct profile *profile, stack_id stack) {
    g_autofree char *pool = find_pool(profile, stack).label;
    GString *label = g_string_new(pool);
    const struct function *top = top_function(profile, stack);
    if (strcmp(top->name, PREEMPTED_FRAME_NAME) == 0)
        g_string_append(label, pool ? ", preempted" : "preempted");
    const char *separator = label->len ? ": " : "";
    int shown = 0;
    for (stack_id id = find_waiter(profile, stack); id != EMPTY_STACK && shown < FRAMES_OF_A_WAIT;
         id = stack_table_at(&profile->stacks, id)->caller) {
        const struct location *location = profile_top(profile, id);
        for (uint32_t i = 0; i < location->frame_count && shown < FRAMES_OF_A_WAIT; i++) {
            const struct function *function =
                profile_function(profile, location->frames[i].function);
            if (function->kind != FRAME_THREAD)
                g_string_append_printf(label, "%s%s", shown++ ? " < " : separator, function->name);
        }
    }
    return (struct place){.label = g_string_free(label, FALSE)};
}

void print_waits(FILE *out, const struct profile *profile, guint most) {
    print_places(out, profile, "Waiting  Thread: function < its callers", find_wait, true, most);
}
