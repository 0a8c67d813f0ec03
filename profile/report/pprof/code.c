#include "profile/report/pprof/code.h"

#include <string.h>

#include "profile/report/source_search.h"

struct written_code written_code_new(struct encoder *encoder, const struct profile *profile) {
    return (struct written_code){encoder,
                                 profile,
                                 g_new0(struct written_function, profile->functions->len),
                                 g_new0(uint64_t, profile->locations->len),
                                 .sources = source_search_new(profile),
                                 .digests = g_hash_table_new(NULL, NULL)};
}

void written_code_clear(struct written_code *code) {
    g_free(code->functions);
    g_free(code->locations);
    source_search_free(code->sources);
    g_hash_table_unref(code->digests);
}

/* A mapping for each kind shows the kind, and tells readers that nothing is left to symbolize. */
void put_mappings(struct encoder *encoder) {
    for (enum frame_kind kind = 0; kind < FRAME_KINDS; kind++) {
        g_autofree char *name = g_strconcat("[", frame_kind_name(kind), "]", NULL);
        put_number(encoder, ENTRY_ID, kind + 1);
        put_text(encoder, MAPPING_FILENAME, name);
        for (enum pprof_field has = MAPPING_HAS_FUNCTIONS; has <= MAPPING_HAS_INLINE_FRAMES; has++)
            put_number(encoder, has, true);
        end_message(encoder, PROFILE_MAPPING);
    }
}

static uint64_t source_digest(struct written_code *code, const struct location *location,
                              const char *file) {
    if (file && !code->profile->info.without_source && !g_hash_table_contains(code->digests, file))
        g_hash_table_insert(code->digests, (gpointer)file,
                            GSIZE_TO_POINTER(source_search_digest(code->sources, location, file)));
    return GPOINTER_TO_SIZE(g_hash_table_lookup(code->digests, file));
}

/* `location` is one that has the function in `file`. Both may be NULL. */
static uint64_t put_function(struct written_code *code, function_id id,
                             const struct location *location, const char *file) {
    struct encoder *encoder = code->encoder;
    struct written_function *written = &code->functions[id];
    if (written->id && written->file == file)
        return written->id;
    *written = (struct written_function){++encoder->functions, file};
    const struct function *function = profile_function(code->profile, id);
    put_number(encoder, ENTRY_ID, written->id);
    put_text(encoder, FUNCTION_NAME, function->name);
    /* pprof shortens a name that equals the system name, which would merge overloads. */
    if (strcmp(function->name, function->symbol) != 0)
        put_text(encoder, FUNCTION_SYSTEM_NAME, function->symbol);
    put_text(encoder, FUNCTION_FILENAME, file);
    put_number(encoder, FUNCTION_SOURCE_DIGEST, source_digest(code, location, file));
    put_text(encoder, FUNCTION_KIND, frame_kind_name(function->kind));
    end_message(encoder, PROFILE_FUNCTION);
    return written->id;
}

void put_versions(struct written_code *code) {
    struct encoder *encoder = code->encoder;
    const GArray *versions = code->profile->versions;
    for (guint i = 0; i < versions->len; i++) {
        const struct code_version *version = &g_array_index(versions, struct code_version, i);
        uint64_t function = put_function(code, version->function, NULL, NULL);
        put_number(encoder, ENTRY_ID, i + 1);
        put_number(encoder, VERSION_FUNCTION_ID, function);
        put_number(encoder, VERSION_PID, (uint32_t)version->pid);
        put_number(encoder, VERSION_TIER, version->tier);
        put_number(encoder, VERSION_IS_OSR, version->is_osr);
        put_number(encoder, VERSION_ADDRESS, version->address);
        put_number(encoder, VERSION_SIZE, version->size);
        put_number(encoder, VERSION_SINCE, version->since);
        put_number(encoder, VERSION_UNTIL, version->until == TIME_NEVER ? 0 : version->until);
        if (version->code)
            wire_put_bytes(encoder->message, VERSION_CODE, g_bytes_get_data(version->code, NULL),
                           g_bytes_get_size(version->code));
        end_message(encoder, PROFILE_VERSION);
    }
    code->has_versions = true;
    /* A listing shows the locations of instructions without samples too. */
    for (location_id id = 0; id < code->profile->locations->len; id++) {
        version_id version = profile_location(code->profile, id)->version;
        if (version && profile_version(code->profile, version)->code)
            put_location(code, id);
    }
}

uint64_t put_location(struct written_code *code, location_id id) {
    if (code->locations[id])
        return code->locations[id];
    struct encoder *encoder = code->encoder;
    const struct location *location = profile_location(code->profile, id);
    g_autofree uint64_t *functions = g_new(uint64_t, location->frame_count);
    for (uint32_t i = 0; i < location->frame_count; i++)
        functions[i] =
            put_function(code, location->frames[i].function, location, location->frames[i].file);

    function_id outermost = location->frames[location->frame_count - 1].function;
    put_number(encoder, ENTRY_ID, ++encoder->locations);
    put_number(encoder, LOCATION_MAPPING_ID, profile_function(code->profile, outermost)->kind + 1);
    put_number(encoder, LOCATION_ADDRESS, location->address);
    for (uint32_t i = 0; i < location->frame_count; i++) {
        wire_put_number(encoder->inner, LINE_FUNCTION_ID, functions[i]);
        wire_put_number(encoder->inner, LINE_LINE, location->frames[i].line);
        end_inner(encoder, LOCATION_LINE);
    }
    put_text(encoder, LOCATION_MODULE, location->module);
    put_number(encoder, LOCATION_TIER, location->tier);
    put_number(encoder, LOCATION_CAUSE, location->cause);
    put_number(encoder, LOCATION_VERSION_ID, code->has_versions ? location->version : NO_VERSION);
    end_message(encoder, PROFILE_LOCATION);
    return code->locations[id] = encoder->locations;
}

stack_id put_stack(struct written_code *code, stack_id stack) {
    struct encoder *encoder = code->encoder;
    const struct stack_table *stacks = &code->profile->stacks;
    stack_id root = stack;
    for (stack_id id = root; id != EMPTY_STACK; id = stack_table_at(stacks, id)->caller)
        put_location(code, stack_table_at(stacks, root = id)->top);
    for (stack_id id = stack; id != EMPTY_STACK; id = stack_table_at(stacks, id)->caller)
        wire_put_varint(encoder->inner, code->locations[stack_table_at(stacks, id)->top]);
    end_inner(encoder, SAMPLE_LOCATION_ID);
    return root;
}
