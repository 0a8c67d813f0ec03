#include "daemon/items.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "daemon/protocol.h"

json_t *json_text(const char *bytes) {
    g_autofree char *text = printable(bytes);
    return json_string_nocheck(text);
}

json_t *json_hex(uint64_t address) {
    return json_sprintf("0x%" PRIx64, address);
}

struct symbol_facts facts_of_symbol(const struct code_symbol *symbol) {
    return (struct symbol_facts){
        .symbol = symbol->symbol,
        .name = code_symbol_name(symbol),
        .group_length = symbol->group_length,
        .index = symbol->index,
        .address = symbol->span.address,
        .size = symbol->span.size,
    };
}

json_t *symbol_item(struct symbol_facts facts) {
    g_autofree char *group = g_strndup(facts.symbol, facts.group_length);
    return json_pack("{so so so sI so sI}", "symbol", json_text(facts.symbol), "group",
                     json_text(group), "name", json_text(facts.name), "index",
                     (json_int_t)facts.index, "address", json_hex(facts.address), "size",
                     (json_int_t)facts.size);
}

json_t *resolved_item(uint64_t address, struct symbol_facts facts) {
    return json_pack("{so so sI}", "address", json_hex(address), "symbol", json_text(facts.symbol),
                     "offset", (json_int_t)(address - facts.address));
}

json_t *unresolved_item(uint64_t address) {
    return json_pack("{so sn sn}", "address", json_hex(address), "symbol", "offset");
}

/* bpftrace expands wildcards even in quotes, and a quote would end its string or the shell's. */
static bool is_quotable(const char *text) {
    g_autofree char *spelled = printable(text);
    return !strpbrk(spelled, "\"'\\*[");
}

json_t *probe_item(const char *symbol, const char *image, const char *image_symbol, uint64_t offset,
                   GError **error) {
    bool usable_path = is_quotable(image) && !strchr(image, ':');
    if (!usable_path || !is_quotable(image_symbol)) {
        g_set_error(
            error, DAEMON_ERROR, DAEMON_ERROR_FAILED,
            "bpftrace cannot attach to '%s': it has a quote, backslash, wildcard or control "
            "character, or is a path with a colon",
            usable_path ? image_symbol : image);
        return NULL;
    }
    bool plain = !image[strspn(image, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "/._-")];
    const char *quote = plain ? "" : "\"";
    return json_pack("{so so ss ss sI}", "symbol", json_text(symbol), "probe",
                     json_sprintf("uprobe:%s%s%s:\"%s\"", quote, image, quote, image_symbol),
                     "image", image, "image_symbol", image_symbol, "offset", (json_int_t)offset);
}
