/* When memory runs out, the program says so in one line and exits with 1. GLib would abort, and
 * other libraries would leave holes in a report. */
#pragma once

/* Call first. */
void handle_out_of_memory(void);

/* `clean_up` runs before that exit, in the thread that ran out, with a little memory to use. */
void on_out_of_memory(void (*clean_up)(void));
