/* One or two profiles summed by function, and laid out for writing: each box before its callees,
 * and those by name. */
#pragma once

#include "profile/model/profile.h"

enum side {
    SIDE_PROFILE,
    SIDE_BASE,
    SIDES
};

struct box {
    function_id function; /* in the tree */
    uint32_t depth;       /* 0 for a root, such as a thread */
    double self[SIDES];
    double total[SIDES];
};

typedef struct call_tree {
    struct function *functions; /* by name; the names are the profiles' own */
    uint32_t function_count;
    struct box *boxes;
    uint32_t box_count;
    double total[SIDES];
    float (*by_kind)[FRAME_KINDS]; /* of each box's total in the profile; see below */
} CallTree;

enum function_identity {
    BY_NAME,
    BY_NAME_WITH_KINDS, /* and fill in `by_kind` */
    BY_NAME_AND_KIND,
};

/* With a base, functions always match by name: the two inputs may not both tell kinds. */
struct call_tree *call_tree_new(const struct profile *profile, const struct profile *base,
                                enum function_identity identity);
void call_tree_free(struct call_tree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallTree, call_tree_free)
