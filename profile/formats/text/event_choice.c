#include "profile/formats/text/event_choice.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"

enum {
    MAX_EVENTS_LISTED = 16
};

/* Intel's cpu_core, cpu_atom and cpu_lowpower, and Arm's big and little cores. */
static const char *const core_pmus[] = {"cpu_", "armv8_", "armv9_", "apple_", NULL};

/* The name without a hybrid processor's PMU, for g_free: "cycles:u" for "cpu_atom/cycles/u" and for
 * "cpu_core/cycles:u/". Any other name is copied. */
static char *without_core_pmu(const char *event) {
    const char *open = strchr(event, '/'), *close = strrchr(event, '/');
    if (open == close || !has_any_prefix(event, core_pmus))
        return g_strdup(event);
    const char *modifiers = close + 1 + (close[1] == ':');
    return g_strdup_printf("%.*s%s%s", (int)(close - open - 1), open + 1, *modifiers ? ":" : "",
                           modifiers);
}

void event_choice_clear(struct event_choice *choice) {
    g_free(choice->chosen);
    g_clear_pointer(&choice->others, g_ptr_array_unref);
}

/* "cycles" also matches "cycles:u" and "cycles/period=9/"; "cpu/cycles/", "cpu/cycles/u". */
static bool is_wanted(const char *event, const char *wanted) {
    return g_str_has_prefix(event, wanted) &&
           (strchr(":/,", event[strlen(wanted)]) || g_str_has_suffix(wanted, "/"));
}

bool event_choice_accepts(struct event_choice *choice, const char *event) {
    if (g_strcmp0(choice->chosen, event) == 0)
        return true;
    g_autofree char *common = without_core_pmu(event);
    if (!choice->chosen && (!choice->wanted || is_wanted(common, choice->wanted)))
        choice->chosen = g_strdup(common);
    else if (!choice->chosen && is_wanted(event, choice->wanted))
        choice->chosen = g_strdup(event);
    if (g_strcmp0(choice->chosen, common) == 0 || g_strcmp0(choice->chosen, event) == 0)
        return true;
    if (!choice->others)
        choice->others = g_ptr_array_new_null_terminated(0, g_free, TRUE);
    if (choice->others->len < MAX_EVENTS_LISTED &&
        !g_ptr_array_find_with_equal_func(choice->others, event, g_str_equal, NULL))
        g_ptr_array_add(choice->others, g_strdup(event));
    return false;
}

bool event_choice_finish(const struct event_choice *choice, const char *input,
                         struct profile *profile, GError **error) {
    if (!choice->others)
        return true;
    g_autofree char *others = g_strjoinv(", ", (char **)choice->others->pdata);
    if (choice->chosen)
        profile_note(profile, "this shows %s alone; --event picks another: %s", choice->chosen,
                     others);
    else
        fail_with(error, ERROR_UNSUPPORTED, "%s has no samples of '%s'; it has: %s", input,
                  choice->wanted, *others ? others : "no event names");
    return choice->chosen != NULL;
}
