/* Sends requests to the daemon, and prints its replies. */
#pragma once

#include "cli/command.h"
#include "daemon/client.h"

/* Prints one item as text. Its strings have been made safe for a terminal. */
typedef void item_printer(const json_t *item);

const char *item_text(const json_t *item, const char *key);
long long item_number(const json_t *item, const char *key);

/* Prints the item, as JSON under --json, and releases it. */
void print_item(json_t *item, item_printer *print);

/* Sends the request, which it takes, with the pid of -p. Prints each item of the reply. */
bool ask_daemon(json_t *request, item_printer *print, GError **error);

/* The same, and prints any error. */
enum exit_status relay(json_t *request, item_printer *print);

/* After a failed request about a process: whether to read the process's files instead. */
bool files_may_answer(const GError *error);

/* A line of `list`. */
void print_symbol(const json_t *item);
