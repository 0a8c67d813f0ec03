#include "profile/report/call_tree.h"

#include <string.h>

/* A function of either profile. */
struct origin {
    const struct function *function;
    enum side side;
    function_id id;
};

struct builder {
    const struct profile *profiles[SIDES];
    function_id *tree_function[SIDES];
    struct stack_table paths; /* of the tree's functions */
    struct call_tree *tree;
};

static int by_name(gconstpointer left, gconstpointer right) {
    const struct origin *a = left, *b = right;
    return strcmp(a->function->name, b->function->name)
               ?: (int)a->side - (int)b->side ?: (int)a->function->kind - (int)b->function->kind;
}

static void number_functions(struct builder *builder, enum function_identity identity) {
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct origin));
    for (enum side side = 0; side < SIDES && builder->profiles[side]; side++) {
        const struct profile *profile = builder->profiles[side];
        builder->tree_function[side] = g_new(function_id, profile->functions->len);
        for (function_id id = 0; id < profile->functions->len; id++)
            g_array_append_vals(all, &(struct origin){profile_function(profile, id), side, id}, 1);
    }
    g_array_sort(all, by_name);

    struct call_tree *tree = builder->tree;
    tree->functions = g_new(struct function, all->len);
    for (guint i = 0; i < all->len; i++) {
        const struct origin *origin = &g_array_index(all, struct origin, i);
        if (i == 0 || strcmp(origin->function->name, origin[-1].function->name) != 0 ||
            (identity == BY_NAME_AND_KIND && origin->function->kind != origin[-1].function->kind))
            tree->functions[tree->function_count++] = *origin->function;
        builder->tree_function[origin->side][origin->id] = tree->function_count - 1;
    }
}

/* For each of a profile's stacks, the path of its functions. For g_free. */
static stack_id *add_paths(struct builder *builder, enum side side) {
    const struct profile *profile = builder->profiles[side];
    stack_id *path_of = g_new0(stack_id, profile->stacks.stacks->len);
    for (stack_id id = 1; id < profile->stacks.stacks->len; id++) {
        const struct location *location = profile_top(profile, id);
        stack_id path = path_of[stack_table_at(&profile->stacks, id)->caller];
        for (size_t i = location->frame_count; i-- > 0;)
            path = stack_table_push(&builder->paths, path,
                                    builder->tree_function[side][location->frames[i].function]);
        path_of[id] = path;
    }
    return path_of;
}

static int by_function(gconstpointer left, gconstpointer right, gpointer paths) {
    function_id a = stack_table_at(paths, *(const stack_id *)left)->top;
    function_id b = stack_table_at(paths, *(const stack_id *)right)->top;
    return (a > b) - (a < b);
}

/* Makes a box for each path, and returns the box's index by path, for g_free. There is no
 * recursion, since stacks can be too deep for it. */
static uint32_t *lay_out_boxes(struct builder *builder) {
    struct stack_table *paths = &builder->paths;
    uint32_t count = builder->tree->box_count = paths->stacks->len - 1;
    g_autofree uint32_t *subtree_size = g_new0(uint32_t, count + 1);
    g_autofree stack_id *sorted = g_new(stack_id, count);
    for (stack_id path = count; path > 0; path--) {
        subtree_size[stack_table_at(paths, path)->caller] += ++subtree_size[path];
        sorted[path - 1] = path;
    }
    g_qsort_with_data(sorted, (int)count, sizeof *sorted, by_function, paths);

    /* First each path's place among its caller's descendants, and then in the whole. */
    uint32_t *index = g_new0(uint32_t, count + 1);
    g_autofree uint32_t *placed = g_new0(uint32_t, count + 1);
    for (uint32_t i = 0; i < count; i++) {
        stack_id caller = stack_table_at(paths, sorted[i])->caller;
        index[sorted[i]] = placed[caller];
        placed[caller] += subtree_size[sorted[i]];
    }
    /* Never NULL, so that the writers may add an empty tree's count to it. */
    struct box *boxes = builder->tree->boxes = g_new0(struct box, MAX(count, 1));
    for (stack_id path = 1; path <= count; path++) {
        const struct stack *stack = stack_table_at(paths, path);
        bool is_root = stack->caller == EMPTY_STACK;
        index[path] += is_root ? 0 : index[stack->caller] + 1;
        boxes[index[path]].function = stack->top;
        boxes[index[path]].depth = is_root ? 0 : boxes[index[stack->caller]].depth + 1;
    }
    return index;
}

static void add_weights(struct builder *builder, enum side side, const stack_id *path_of,
                        const uint32_t *index) {
    const struct profile *profile = builder->profiles[side];
    struct call_tree *tree = builder->tree;
    for (guint i = 0; i < profile->samples->len; i++) {
        const struct profile_sample *sample = profile_sample(profile, i);
        struct box *box = &tree->boxes[index[path_of[sample->stack]]];
        box->self[side] += sample->weight;
    }
    for (stack_id path = tree->box_count; path > 0; path--) {
        struct box *box = &tree->boxes[index[path]];
        stack_id caller = stack_table_at(&builder->paths, path)->caller;
        double *totals_above = caller ? tree->boxes[index[caller]].total : tree->total;
        box->total[side] += box->self[side];
        totals_above[side] += box->total[side];
    }
}

static void add_kinds(struct builder *builder, const stack_id *path_of, const uint32_t *index) {
    const struct profile *profile = builder->profiles[SIDE_PROFILE];
    struct call_tree *tree = builder->tree;
    tree->by_kind = g_malloc0_n(tree->box_count, sizeof *tree->by_kind);
    g_autofree double *totals = g_new0(double, profile->stacks.stacks->len);
    for (guint i = 0; i < profile->samples->len; i++)
        totals[profile_sample(profile, i)->stack] += profile_sample(profile, i)->weight;
    for (stack_id id = profile->stacks.stacks->len - 1; id > 0; id--) {
        totals[stack_table_at(&profile->stacks, id)->caller] += totals[id];
        const struct location *location = profile_top(profile, id);
        stack_id path = path_of[id];
        for (size_t i = 0; i < location->frame_count; i++) {
            enum frame_kind kind = profile_function(profile, location->frames[i].function)->kind;
            tree->by_kind[index[path]][kind] += (float)totals[id];
            path = stack_table_at(&builder->paths, path)->caller;
        }
    }
}

struct call_tree *call_tree_new(const struct profile *profile, const struct profile *base,
                                enum function_identity identity) {
    struct builder builder = {.profiles = {profile, base}, .tree = g_new0(struct call_tree, 1)};
    stack_table_init(&builder.paths);
    number_functions(&builder, base ? BY_NAME : identity);
    g_autofree stack_id *paths = add_paths(&builder, SIDE_PROFILE);
    g_autofree stack_id *base_paths = base ? add_paths(&builder, SIDE_BASE) : NULL;
    g_autofree uint32_t *index = lay_out_boxes(&builder);
    add_weights(&builder, SIDE_PROFILE, paths, index);
    if (base)
        add_weights(&builder, SIDE_BASE, base_paths, index);
    if (identity == BY_NAME_WITH_KINDS)
        add_kinds(&builder, paths, index);

    for (enum side side = 0; side < SIDES; side++)
        g_free(builder.tree_function[side]);
    stack_table_clear(&builder.paths);
    return builder.tree;
}

void call_tree_free(struct call_tree *tree) {
    if (!tree)
        return;
    g_free(tree->functions);
    g_free(tree->boxes);
    g_free(tree->by_kind);
    g_free(tree);
}
