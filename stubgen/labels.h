/* The fast path of a branch to a label. It is inline and calls nothing, so that a back end saves
 * no registers on it. Every other case goes through masm_relocate_to_label. */
#pragma once

#include "stubgen/batch.h"

/* NULL for a stale label, and once the batch has failed, since its offsets then mean nothing. */
static inline struct label *usable_label(struct batch *batch, struct masm_label label) {
    uint32_t index = label.id - batch->first_label_id;
    if (MASM_UNLIKELY(index >= batch->labels.count || batch->error))
        return NULL;
    return &batch->labels.items[index];
}

/* Records a forward reference. False if the label is bound, or if the list must grow first. */
static inline bool add_label_use(struct batch *batch, struct label *label, struct patch_site site) {
    if (label->offset != NO_OFFSET || batch->label_uses.count == batch->label_uses.capacity)
        return false;
    batch->label_uses.items[batch->label_uses.count] = (struct label_use){site, label->last_use};
    label->last_use = (int32_t)batch->label_uses.count++;
    return true;
}
