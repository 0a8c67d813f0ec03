/* The common steps of a branch to a label. They are inline and call nothing, so that a back end's
 * usual path saves no registers; all else goes through masm_relocate_to_label. */
#pragma once

#include "stubgen/batch.h"

/* NULL for a stale label, and once the batch has failed, since its offsets then mean nothing. */
static inline struct label *usable_label(struct batch *batch, struct masm_label label) {
    uint32_t index = label.id - batch->first_label_id;
    if (MASM_UNLIKELY(index >= batch->labels.count || batch->error))
        return NULL;
    return &batch->labels.items[index];
}

static inline bool has_room_for_use(const struct label *label) {
    return label->offset == NO_OFFSET && label->use_count < LABEL_INLINE_USES;
}
