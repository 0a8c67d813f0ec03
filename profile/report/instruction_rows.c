#include "profile/report/instruction_rows.h"

#include <stdatomic.h>

#include "profile/disassembler/disassembler.h"
#include "profile/report/numbers.h"

#define ROWS_AROUND 6

/* Returns its size. An instruction's text has nothing that JSON would escape. */
static size_t add_row(struct instruction_rows *rows, const struct stub_descriptor *stub,
                      size_t offset) {
    struct stub_instruction instruction = disassemble(stub, offset);
    size_t size = MAX(instruction.length, 1);
    append_number(rows->text, offset, ' ');
    append_number(rows->text, size, ' ');
    g_string_append(rows->text, instruction.length ? instruction.text : "(data)");
    g_string_append_c(rows->text, '\\');
    g_string_append_c(rows->text, 'n');
    rows->count++;
    return size;
}

static void add_rows_near_samples(struct instruction_rows *rows,
                                  const struct stub_descriptor *stub) {
    size_t size = stub->end - stub->begin, end = 0;
    g_autofree bool *has_samples = g_new0(bool, size);
    for (guint i = 0; i < rows->sampled->len; i++) {
        uint32_t offset = g_array_index(rows->sampled, uint32_t, i);
        if (offset < size)
            has_samples[offset] = true;
        end = MAX(end, (size_t)offset + 1);
    }
    size_t starts[ROWS_AROUND + 1]; /* of the latest instructions */
    size_t next = 0, last = 0;      /* the places of the rows to list */
    for (size_t at = 0, place = 0, length; at < size && (at < end || next < last);
         at += length, place++) {
        length = instruction_size(stub->bytes + at, size - at) ?: 1;
        starts[place % G_N_ELEMENTS(starts)] = at;
        if (memchr(has_samples + at, true, length)) {
            next = MAX(next, place - MIN(place, ROWS_AROUND));
            last = place + 1 + ROWS_AROUND;
        }
        for (; next <= place && next < last; next++)
            add_row(rows, stub, starts[next % G_N_ELEMENTS(starts)]);
    }
}

static void add_rows(struct instruction_rows *rows) {
    size_t size;
    struct stub_descriptor stub = {.begin = rows->version->address,
                                   .bytes = g_bytes_get_data(rows->version->code, &size)};
    stub.end = stub.begin + size;
    rows->text = g_string_new(NULL);
    if (!rows->whole)
        add_rows_near_samples(rows, &stub);
    for (size_t at = 0; rows->whole && at < size;)
        at += add_row(rows, &stub, at);
}

struct queue {
    struct instruction_rows *versions;
    size_t count, most;
    atomic_size_t taken, rows;
};

static gpointer work_through(gpointer context) {
    struct queue *queue = context;
    for (size_t i; queue->rows < queue->most && (i = queue->taken++) < queue->count;) {
        if (queue->versions[i].version->code)
            add_rows(&queue->versions[i]);
        queue->rows += queue->versions[i].count;
    }
    return NULL;
}

void disassemble_versions(struct instruction_rows *versions, size_t count, size_t most) {
    struct queue queue = {versions, count, .most = most};
    GThread *helper = g_thread_try_new("disassembler", work_through, &queue, NULL);
    work_through(&queue);
    if (helper)
        g_thread_join(helper);
    /* One thread may have gone on while the other reached the limit. */
    for (size_t i = 0, rows = 0; i < count; rows += versions[i++].count)
        if (rows >= most && versions[i].text)
            g_string_free(g_steal_pointer(&versions[i].text), TRUE);
}
