/* When memory runs out, the program says so in one line and exits with 1. GLib would abort, and
 * other libraries would leave holes in a report. */
#pragma once

/* Call first. A program gets it by linking the CMake target stubscope_out_of_memory. */
void handle_out_of_memory(const char *program);

/* `clean_up` runs before that exit, in the thread that ran out, with a little memory to use. */
void on_out_of_memory(void (*clean_up)(void));
