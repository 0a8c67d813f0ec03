#include "daemon/stubs/requests.h"

#include <errno.h>
#include <string.h>

#include "daemon/items.h"
#include "daemon/server/addresses.h"
#include "profile/symbols/pattern.h"

static struct symbol_facts facts_of_stub(const struct stub_descriptor *stub) {
    return (struct symbol_facts){
        .symbol = stub->symbol,
        .name = stub->name,
        .group_length = strlen(stub->group),
        .index = stub->index,
        .address = stub->begin,
        .size = stub->end - stub->begin,
    };
}

static void reply_with(struct request *request, json_t *item) {
    reply_item(request, item);
    reply_done(request, NULL);
}

/* The stub that the request names. Without one, it replies with an error and returns NULL. */
static const struct stub_descriptor *named_stub(struct request *request,
                                                const struct stub_host *host) {
    const char *text;
    if (!request_unpack(request, "{ss}", "symbol", &text))
        return NULL;
    const struct stub_descriptor *exact = stubgen_find_symbol(host->generator, text);
    if (exact)
        return exact;
    g_autoptr(GPtrArray) symbols = g_ptr_array_new();
    for (size_t index = 1; index <= stubgen_count(host->generator); index++)
        g_ptr_array_add(symbols, (gpointer)stubgen_find_index(host->generator, index)->symbol);
    g_autoptr(GError) error = NULL;
    const char *symbol = choose_symbol(text, symbols, 0, &error);
    if (symbol)
        return stubgen_find_symbol(host->generator, symbol);
    reply_error(request, DAEMON_ERROR_UNKNOWN_STUB, "%s", error->message);
    return NULL;
}

struct listing {
    const struct stubgen *generator;
    size_t index;
};

static void list_next(struct request *request, void *state) {
    struct listing *listing = state;
    const struct stub_descriptor *stub = stubgen_find_index(listing->generator, ++listing->index);
    if (stub)
        reply_item(request, symbol_item(facts_of_stub(stub)));
    else
        reply_done(request, NULL);
}

void serve_stub_list(struct request *request, struct stub_host *host) {
    struct listing *listing = g_new(struct listing, 1);
    *listing = (struct listing){.generator = host->generator};
    request_continue(request, (struct continuation){list_next, g_free, listing});
}

void serve_stub_resolve(struct request *request, struct stub_host *host) {
    struct addresses addresses;
    if (!request_addresses(request, &addresses))
        return;
    for (size_t i = 0; i < addresses.count; i++) {
        uint64_t address = addresses.values[i];
        const struct stub_descriptor *stub = stubgen_find_address(host->generator, address);
        reply_item(request,
                   stub ? resolved_item(address, facts_of_stub(stub)) : unresolved_item(address));
    }
    reply_done(request, NULL);
}

void serve_stub_disasm(struct request *request, struct stub_host *host) {
    const struct stub_descriptor *stub = named_stub(request, host);
    if (!stub)
        return;
    json_t *notes = json_array();
    for (size_t i = 0; i < stub->note_count; i++) {
        const struct stub_note *note = &stub->notes[i];
        json_array_append_new(notes,
                              json_pack("{sI ss so}", "offset", (json_int_t)note->offset, "kind",
                                        note->kind == STUB_NOTE_LABEL ? "label" : "comment", "text",
                                        json_text(note->text)));
    }
    g_autofree char *bytes = g_base64_encode(stub->bytes, stub->end - stub->begin);
    json_t *item = symbol_item(facts_of_stub(stub));
    json_object_update_new(item, json_pack("{ss so}", "bytes", bytes, "notes", notes));
    reply_with(request, item);
}

void serve_stub_probe(struct request *request, struct stub_host *host) {
    const struct stub_descriptor *stub = named_stub(request, host);
    if (!stub)
        return;
    struct perfmap_probe_point point;
    if (perfmap_probe_point(host->perfmap, (const void *)stub->begin, &point) < 0) {
        reply_error(request, DAEMON_ERROR_FAILED,
                    "%s is in anonymous memory, which takes no uprobe; the daemon needs "
                    "--code-cache image and a folder where code may run",
                    stub->symbol);
        return;
    }
    g_autoptr(GError) error = NULL;
    json_t *item = probe_item(stub->symbol, point.image, point.symbol, point.offset, &error);
    if (item)
        reply_with(request, item);
    else
        reply_error(request, DAEMON_ERROR_FAILED, "%s", error->message);
}

void serve_stub_generate(struct request *request, struct stub_host *host) {
    const char *kind;
    if (!request_unpack(request, "{ss}", "kind", &kind))
        return;
    const struct stub_descriptor *stub;
    int result;
    if (strcmp(kind, "copy") == 0) {
        json_int_t bytes;
        if (!request_unpack(request, "{sI}", "bytes", &bytes))
            return;
        result = stubgen_generate_copy(host->generator, (size_t)MAX(bytes, 0), &stub);
    } else if (strcmp(kind, "adapter") == 0) {
        const char *signature;
        if (!request_unpack(request, "{ss}", "signature", &signature))
            return;
        result = stubgen_generate_adapter(host->generator, signature, &stub);
    } else {
        reply_error(request, DAEMON_ERROR_MALFORMED, "the kind must be copy or adapter");
        return;
    }
    if (result == -ENOSPC)
        reply_error(request, DAEMON_ERROR_FAILED,
                    "the code cache is full; restart stubscoped with a larger --cache-limit");
    else if (result < 0)
        reply_error(request, DAEMON_ERROR_FAILED, "%s", stubgen_error_message(host->generator));
    else
        reply_with(request, symbol_item(facts_of_stub(stub)));
}

void serve_stub_call(struct request *request, struct stub_host *host) {
    json_int_t count = 1;
    if (!request_unpack(request, "{s?I}", "count", &count))
        return;
    const struct stub_descriptor *stub = named_stub(request, host);
    if (!stub)
        return;
    if (count < 0)
        reply_error(request, DAEMON_ERROR_MALFORMED, "the count must not be negative");
    else if (!stub_can_exercise(stub))
        reply_error(request, DAEMON_ERROR_FAILED, "%s is only jumped to, and cannot be called",
                    stub->symbol);
    else
        stub_worker_call(host->worker, request, stub, (uint64_t)count);
}
