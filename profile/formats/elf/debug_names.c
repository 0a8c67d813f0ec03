#include "profile/formats/elf/debug_names.h"

#include <dwarf.h>
#include <string.h>

#include "profile/formats/elf/demangle.h"

/* Damaged entries may refer to each other in a circle. */
#define REFERENCES_MAX 8
#define QUALIFIERS_MAX 32

static bool entry_of(Dwarf_Die *root, const struct scope *scope, Dwarf_Die *entry) {
    return dwarf_offdie(dwarf_cu_getdwarf(root->cu), dwarf_dieoffset(root) + scope->entry, entry);
}

/* The entry that stands where the source declares the function. */
static Dwarf_Die declaration_of(Dwarf_Die entry) {
    Dwarf_Attribute attribute;
    Dwarf_Die next;
    for (int i = 0; i < REFERENCES_MAX; i++) {
        if (!dwarf_formref_die(dwarf_attr(&entry, DW_AT_abstract_origin, &attribute)
                                   ?: dwarf_attr(&entry, DW_AT_specification, &attribute),
                               &next))
            break;
        entry = next;
    }
    return entry;
}

/* In C a linkage name is an alias, such as glibc's "__GI_read". */
static const char *mangled_name(Dwarf_Die *entry) {
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr_integrate(entry, DW_AT_linkage_name, &attribute)
                             ?: dwarf_attr_integrate(entry, DW_AT_MIPS_linkage_name, &attribute));
    return name && is_mangled(name) ? name : NULL;
}

static const char *symbol_of_copy(const struct debug_unit *unit, Dwarf_Die *root,
                                  const Dwarf_Die *declaration, struct elf_symbols *symbols) {
    for (uint32_t i = 0; i < unit->scope_count; i++) {
        const struct scope *scope = &unit->scopes[i];
        Dwarf_Die entry;
        Dwarf_Addr base, start, end;
        if (scope->caller == NO_RANGE && entry_of(root, scope, &entry) &&
            declaration_of(entry).addr == declaration->addr &&
            dwarf_ranges(&entry, 0, &base, &start, &end) > 0)
            return elf_symbols_find(symbols, start);
    }
    return NULL;
}

/* Entries have no link to their parent, but lie between it and its next sibling. */
static bool step_towards(Dwarf_Die *entry, const Dwarf_Die *target) {
    if (dwarf_child(entry, entry) != 0)
        return false;
    for (Dwarf_Die next; dwarf_siblingof(entry, &next) == 0 && next.addr <= target->addr;)
        *entry = next;
    return entry->addr < target->addr;
}

static void append_name(GString *name, Dwarf_Die entry, unsigned *qualifiers_left);

static void append_qualifiers(GString *name, Dwarf_Die *declaration, unsigned *qualifiers_left) {
    Dwarf_Die entry, parent = {0};
    if (*qualifiers_left == 0 || !dwarf_diecu(declaration, &entry, NULL, NULL))
        return;
    --*qualifiers_left;
    while (step_towards(&entry, declaration))
        if (dwarf_tag(&entry) != DW_TAG_lexical_block)
            parent = entry;
    if (!parent.addr)
        return;
    append_name(name, parent, qualifiers_left);
    g_string_append(name, "::");
}

static void append_name(GString *name, Dwarf_Die entry, unsigned *qualifiers_left) {
    const char *mangled = dwarf_tag(&entry) == DW_TAG_subprogram ? mangled_name(&entry) : NULL;
    if (mangled) {
        g_autofree char *demangled = demangle(mangled, WITH_PARAMETERS);
        g_string_append(name, demangled);
        return;
    }
    Dwarf_Die declaration = declaration_of(entry);
    append_qualifiers(name, &declaration, qualifiers_left);
    const char *unnamed =
        dwarf_tag(&entry) == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed type}";
    g_string_append(name, dwarf_diename(&entry) ?: unnamed);
}

static bool is_c(Dwarf_Die *root) {
    int language = dwarf_srclang(root);
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11;
}

/* gcc splits a function to inline its head elsewhere, and may inline the rest back. That "call"
 * stands at the function's own name, where a real recursion cannot. */
static bool is_part_of_caller(const struct debug_unit *unit, Dwarf_Die *root,
                              const struct scope *scope, Dwarf_Die *entry) {
    Dwarf_Attribute attribute;
    Dwarf_Word called_at;
    Dwarf_Die caller;
    int line, column;
    return entry_of(root, &unit->scopes[scope->caller], &caller) &&
           declaration_of(caller).addr == declaration_of(*entry).addr &&
           !dwarf_decl_line(entry, &line) && (uint32_t)line == scope->call.line &&
           !dwarf_formudata(dwarf_attr(entry, DW_AT_call_column, &attribute), &called_at) &&
           !dwarf_decl_column(entry, &column) && (Dwarf_Word)column == called_at;
}

char *name_of_scope(const struct debug_unit *unit, Dwarf_Die *root, const struct scope *scope,
                    struct elf_symbols *symbols) {
    Dwarf_Die entry;
    if (!entry_of(root, scope, &entry) || is_part_of_caller(unit, root, scope, &entry))
        return NULL;
    const char *symbol = mangled_name(&entry);
    if (symbol)
        return elf_symbols_demangle(symbols, symbol);
    if (!dwarf_diename(&entry) || is_c(root))
        return g_strdup(dwarf_diename(&entry));
    /* g++ gives no linkage name to a function that is local to its unit. */
    Dwarf_Die declaration = declaration_of(entry);
    symbol = symbol_of_copy(unit, root, &declaration, symbols);
    if (symbol && is_mangled(symbol))
        return elf_symbols_demangle(symbols, symbol);
    GString *name = g_string_new(NULL);
    append_name(name, entry, &(unsigned){QUALIFIERS_MAX});
    return g_string_free(name, FALSE);
}
