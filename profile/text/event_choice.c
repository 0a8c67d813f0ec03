#include "profile/text/event_choice.h"

#include <string.h>

#include "profile/error.h"

enum {
    MAX_EVENTS_LISTED = 16
};

void event_choice_clear(struct event_choice *choice) {
    g_free(choice->chosen);
    g_clear_pointer(&choice->others, g_ptr_array_unref);
}

/* "cycles" also stands for "cycles:u" and "cycles/period=9/". */
static bool is_wanted(const char *event, const char *wanted) {
    return g_str_has_prefix(event, wanted) && strchr(":/", event[strlen(wanted)]);
}

bool event_choice_accepts(struct event_choice *choice, const char *event) {
    if (!choice->chosen && (!choice->wanted || is_wanted(event, choice->wanted)))
        choice->chosen = g_strdup(event);
    if (choice->chosen && strcmp(event, choice->chosen) == 0)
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
        g_set_error(error, PROFILE_ERROR, PROFILE_ERROR_UNSUPPORTED,
                    "%s has no samples of '%s'; it has: %s", input, choice->wanted,
                    *others ? others : "no event names");
    return choice->chosen != NULL;
}
