/* Writes the folder "night": eight hours from EVENING, less the fourth. A shop serves all night,
 * but retries in the seventh hour, and a backup runs in the first half of the second. */
#include "tests/windows/made_up.h"

#define HOUR 3600

int main(void) {
    g_autoptr(Store) store =
        store_open("night", (struct store_limits){TIME_NEVER, TIME_NEVER}, NULL);
    for (uint64_t hour = 0; hour < 8; hour++) {
        uint64_t from = hour * HOUR, to = from + HOUR;
        g_autoptr(Profile) window = made_up_window(from, to);
        add_work(window, from, to, (struct process_labels){"java", "shop.service", NULL},
                 hour == 6 ? "retry" : "serve");
        if (hour == 1)
            add_work(window, from, from + HOUR / 2,
                     (struct process_labels){"tar", NULL, "0123456789ab"}, "deflate");
        if (hour != 3 && !store_add(store, window, NULL))
            return 1;
    }
    return 0;
}
