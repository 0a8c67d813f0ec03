/* Demangling all symbols of a program as large as node takes 0.1 s. So a sampled symbol is compared
 * only with those whose mangled names begin with the same identifiers. */
#include "profile/formats/elf/overloads.h"

#include <stdbool.h>
#include <string.h>

#include "profile/formats/elf/demangle.h"

#define PREFETCH_DISTANCE 16

/* A symbol of the table, on the list of those with its prefix. */
struct link {
    const char *symbol;
    const struct link *next;
};

struct overloads {
    struct symbol_table *table;
    unsigned count;
    struct link *links;
    const struct link **unexamined; /* by prefix hash, modulo the count */
    GHashTable *overloaded;         /* the names without parameters that several functions have */
};

void overloads_free(struct overloads *overloads) {
    g_free(overloads->links);
    g_free(overloads->unexamined);
    g_hash_table_unref(overloads->overloaded);
    g_free(overloads);
}

static bool is_cpp(const char *symbol) {
    return symbol[0] == '_' && symbol[1] == 'Z';
}

/* A hash of the leading identifiers, each of which is its length and its letters. The letters
 * before them mark nesting, linkage, a method's qualifiers and std::. */
static guint prefix_hash(const char *symbol) {
    const char *rest = symbol + strspn(symbol, "_ZNLrVKROSt");
    guint hash = 0;
    while (g_ascii_isdigit(*rest)) {
        size_t length = 0;
        while (g_ascii_isdigit(*rest))
            length = length * 10 + (size_t)(*rest++ - '0');
        for (; length > 0 && *rest; length--)
            hash = hash * 31 + (unsigned char)*rest++;
        rest += *rest == 'L';
    }
    return hash;
}

static const struct link **list_for(const struct overloads *overloads, const char *symbol) {
    return &overloads->unexamined[prefix_hash(symbol) % overloads->count];
}

static void build_index(struct overloads *overloads) {
    overloads->count = symbol_table_count(overloads->table);
    overloads->links = g_new(struct link, overloads->count);
    overloads->unexamined = g_new0(const struct link *, overloads->count);
    for (unsigned i = 0; i < overloads->count; i++) {
        /* The names lie in the file's order, so each would otherwise miss the cache. */
        __builtin_prefetch(
            symbol_table_name(overloads->table, (i + PREFETCH_DISTANCE) % overloads->count));
        const char *symbol = symbol_table_name(overloads->table, i);
        if (!is_cpp(symbol))
            continue;
        const struct link **list = list_for(overloads, symbol);
        overloads->links[i] = (struct link){symbol, *list};
        *list = &overloads->links[i];
    }
}

struct overloads *overloads_new(struct symbol_table *table) {
    struct overloads *overloads = g_new0(struct overloads, 1);
    overloads->table = table;
    overloads->overloaded = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    build_index(overloads);
    return overloads;
}

/* Constructors, destructors and a compiler's clones have several symbols for one signature. */
static bool have_one_signature(const char *symbol, const char *other) {
    g_autofree char *first = demangle(symbol, WITH_PARAMETERS);
    g_autofree char *second = demangle(other, WITH_PARAMETERS);
    return strcmp(first, second) == 0;
}

static void find_overloads(struct overloads *overloads, const struct link *link) {
    g_autoptr(GHashTable) first_by_name =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (; link; link = link->next) {
        g_autofree char *name = demangle(link->symbol, WITHOUT_PARAMETERS);
        const char *first = g_hash_table_lookup(first_by_name, name);
        if (!first)
            g_hash_table_insert(first_by_name, g_steal_pointer(&name), (gpointer)link->symbol);
        else if (!g_hash_table_contains(overloads->overloaded, name) &&
                 !have_one_signature(first, link->symbol))
            g_hash_table_add(overloads->overloaded, g_steal_pointer(&name));
    }
}

char *overloads_name(struct overloads *overloads, const char *symbol) {
    g_autofree char *name = demangle(symbol, WITHOUT_PARAMETERS);
    if (!is_cpp(symbol))
        return g_steal_pointer(&name);
    find_overloads(overloads, g_steal_pointer(list_for(overloads, symbol)));
    return g_hash_table_contains(overloads->overloaded, name) ? demangle(symbol, WITH_PARAMETERS)
                                                              : g_steal_pointer(&name);
}
