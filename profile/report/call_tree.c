#include "profile/report/call_tree.h"

#include <stdlib.h>
#include <string.h>

/* A frame or a stack of either profile. */
struct origin {
    enum side side;
    uint32_t id;
};

struct callee_lists {
    stack_id *first;
    stack_id *next;
};

/* A stack that waits for its box. */
struct pending {
    uint32_t depth;
    frame_id frame; /* in the tree */
    struct origin stack;
};

struct builder {
    const struct profile *profiles[SIDES];
    frame_id *tree_frame[SIDES];
    struct callee_lists callees[SIDES];
    GArray *pending;
    struct call_tree *tree;
};

static const struct frame *frame_of(const struct builder *builder, const struct origin *origin) {
    return profile_frame_at(builder->profiles[origin->side], origin->id);
}

static int compare_frames(gconstpointer left, gconstpointer right, gpointer builder) {
    const struct origin *a = left, *b = right;
    const struct frame *first = frame_of(builder, a), *second = frame_of(builder, b);
    int order = strcmp(first->name, second->name);
    if (order != 0)
        return order;
    return a->side != b->side ? (int)a->side - (int)b->side : (int)first->kind - (int)second->kind;
}

static void number_frames(struct builder *builder, enum frame_identity identity) {
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct origin));
    for (enum side side = 0; side < SIDES && builder->profiles[side]; side++) {
        uint32_t count = profile_frame_count(builder->profiles[side]);
        builder->tree_frame[side] = g_new(frame_id, count);
        for (struct origin origin = {side, 0}; origin.id < count; origin.id++)
            g_array_append_val(all, origin);
    }
    g_array_sort_with_data(all, compare_frames, builder);

    struct call_tree *tree = builder->tree;
    tree->frames = g_new(struct frame, all->len);
    for (guint i = 0; i < all->len; i++) {
        const struct origin *origin = &g_array_index(all, struct origin, i);
        const struct frame *frame = frame_of(builder, origin);
        if (i == 0 || identity == BY_NAME_AND_KIND ||
            strcmp(frame->name, tree->frames[tree->frame_count - 1].name) != 0)
            tree->frames[tree->frame_count++] = *frame;
        builder->tree_frame[origin->side][origin->id] = tree->frame_count - 1;
    }
}

static struct callee_lists list_callees(const struct profile *profile) {
    uint32_t count = profile_stack_count(profile);
    struct callee_lists lists = {g_new0(stack_id, count), g_new0(stack_id, count)};
    for (stack_id id = 1; id < count; id++) {
        stack_id caller = profile_stack_at(profile, id)->caller;
        lists.next[id] = lists.first[caller];
        lists.first[caller] = id;
    }
    return lists;
}

static void queue_callees(struct builder *builder, struct origin caller, uint32_t depth) {
    const struct callee_lists *lists = &builder->callees[caller.side];
    for (stack_id id = lists->first[caller.id]; id != EMPTY_STACK; id = lists->next[id]) {
        frame_id frame = profile_stack_at(builder->profiles[caller.side], id)->frame;
        struct pending callee = {depth, builder->tree_frame[caller.side][frame], {caller.side, id}};
        g_array_append_val(builder->pending, callee);
    }
}

static struct pending *pending_at(const struct builder *builder, guint index) {
    return &g_array_index(builder->pending, struct pending, index);
}

static int last_name_first(const void *left, const void *right) {
    const struct pending *a = left, *b = right;
    return (a->frame < b->frame) - (a->frame > b->frame);
}

static void sort_pending_from(struct builder *builder, guint start) {
    if (builder->pending->len > start + 1)
        qsort(pending_at(builder, start), builder->pending->len - start, sizeof(struct pending),
              last_name_first);
}

/* Makes one box of all the stacks at the end of the queue that share a frame, and queues their
 * callees in their place. A loop, since stacks can be too deep to recurse over. */
static struct box take_box(struct builder *builder) {
    guint end = builder->pending->len, start = end;
    const struct pending *last = pending_at(builder, end - 1);
    struct box box = {.frame = last->frame, .depth = last->depth};
    while (start > 0 && pending_at(builder, start - 1)->depth == box.depth &&
           pending_at(builder, start - 1)->frame == box.frame) {
        struct origin origin = pending_at(builder, --start)->stack;
        const struct stack *stack = profile_stack_at(builder->profiles[origin.side], origin.id);
        box.self[origin.side] += stack->weight;
        box.samples += origin.side == SIDE_PROFILE ? stack->samples : 0;
        queue_callees(builder, origin, box.depth + 1);
    }
    g_array_remove_range(builder->pending, start, end - start);
    sort_pending_from(builder, start);
    return box;
}

static void add_up_totals(struct call_tree *tree) {
    /* Backwards, the boxes one deeper since the last at this depth are a box's callees. */
    g_autofree double *sum_at_depth = g_new(double, (size_t)tree->box_count + 1);
    for (enum side side = 0; side < SIDES; side++) {
        memset(sum_at_depth, 0, ((size_t)tree->box_count + 1) * sizeof *sum_at_depth);
        for (uint32_t i = tree->box_count; i-- > 0;) {
            struct box *box = &tree->boxes[i];
            box->total[side] = box->self[side] + sum_at_depth[box->depth + 1];
            sum_at_depth[box->depth + 1] = 0;
            sum_at_depth[box->depth] += box->total[side];
        }
        tree->total[side] = sum_at_depth[0];
    }
}

struct call_tree *call_tree_new(const struct profile *profile, const struct profile *base,
                                enum frame_identity identity) {
    struct call_tree *tree = g_new0(struct call_tree, 1);
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(struct pending));
    struct builder builder = {.profiles = {profile, base}, .pending = pending, .tree = tree};
    number_frames(&builder, base ? BY_NAME : identity);
    size_t most_boxes = 0;
    for (enum side side = 0; side < SIDES && builder.profiles[side]; side++) {
        builder.callees[side] = list_callees(builder.profiles[side]);
        queue_callees(&builder, (struct origin){side, EMPTY_STACK}, 0);
        most_boxes += profile_stack_count(builder.profiles[side]);
    }
    sort_pending_from(&builder, 0);
    tree->boxes = g_new(struct box, most_boxes);
    while (pending->len > 0)
        tree->boxes[tree->box_count++] = take_box(&builder);

    for (enum side side = 0; side < SIDES; side++) {
        g_free(builder.tree_frame[side]);
        g_free(builder.callees[side].first);
        g_free(builder.callees[side].next);
    }
    add_up_totals(tree);
    return tree;
}

void call_tree_free(struct call_tree *tree) {
    if (!tree)
        return;
    g_free(tree->frames);
    g_free(tree->boxes);
    g_free(tree);
}
