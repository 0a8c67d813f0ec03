#include "profile/sampling/sample_queue.h"

#include <glib.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#define WORD sizeof(uint64_t)
#define CHUNK_SIZE ((size_t)2 << 20)
/* Reusing a chunk spares its page faults. */
#define SPARE_CHUNKS_MAX 12
#define ROOT_SLOTS 4096
#define ROOT_FRAME_SIZE 256

/* Each entry is a struct sample, its addresses and its stack. */
struct chunk {
    struct chunk *next;
    size_t read;
    size_t written;
    uint64_t entries[];
};

/* A stack has this root if it has the same word below it, which is mostly the return address. So
 * neither a stale slot nor another thread's cuts a stack short. */
struct root {
    uint64_t sp;
    uint64_t word_below;
};

struct sample_queue {
    pthread_mutex_t lock; /* ThreadSanitizer cannot see a GMutex */
    struct chunk *first;
    struct chunk *last;
    struct chunk *spare;
    size_t chunk_count; /* without the spare ones */
    size_t spare_count;
    size_t extra_chunks;
    size_t bytes;
    struct root roots[ROOT_SLOTS]; /* by tid */
};

void *map_undumped(size_t size) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        g_error("out of memory");
    madvise(memory, size, MADV_DONTDUMP);
    return memory;
}

struct sample_queue *sample_queue_new(void) {
    struct sample_queue *queue = g_new0(struct sample_queue, 1);
    pthread_mutex_init(&queue->lock, NULL);
    return queue;
}

static void unmap_chunks(struct chunk *chunk) {
    for (struct chunk *next; chunk; chunk = next) {
        next = chunk->next;
        munmap(chunk, CHUNK_SIZE);
    }
}

void sample_queue_free(struct sample_queue *queue) {
    unmap_chunks(queue->first);
    unmap_chunks(queue->spare);
    g_free(queue);
}

void sample_queue_trim(struct sample_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    struct chunk *spare = g_steal_pointer(&queue->spare);
    queue->spare_count = 0;
    pthread_mutex_unlock(&queue->lock);
    unmap_chunks(spare);
}

void sample_queue_enlarge(struct sample_queue *queue, size_t samples) {
    pthread_mutex_lock(&queue->lock);
    queue->extra_chunks = samples / (CHUNK_SIZE / RECORD_MAX_SIZE - 1);
    pthread_mutex_unlock(&queue->lock);
}

static size_t entry_size(const struct sample *sample) {
    return sizeof *sample + (sample->depth + (sample->stack_size + WORD - 1) / WORD) * WORD;
}

static struct sample *entry_at(struct chunk *chunk, size_t offset) {
    return (struct sample *)&chunk->entries[offset / WORD];
}

static bool add_chunk(struct sample_queue *queue) {
    struct chunk *chunk = queue->spare;
    if (chunk) {
        queue->spare = chunk->next;
        queue->spare_count--;
    } else if (queue->chunk_count < SAMPLE_QUEUE_MAX / CHUNK_SIZE + queue->extra_chunks) {
        chunk = map_undumped(CHUNK_SIZE);
        /* One fault for each chunk, once the stacks prove large enough to fill one. */
        if (queue->first)
            madvise(chunk, CHUNK_SIZE, MADV_HUGEPAGE);
    } else {
        return false;
    }
    *chunk = (struct chunk){0};
    *(queue->last ? &queue->last->next : &queue->first) = chunk;
    queue->last = chunk;
    queue->chunk_count++;
    return true;
}

static void release_first_chunk(struct sample_queue *queue) {
    struct chunk *chunk = queue->first;
    queue->first = chunk->next;
    queue->last = queue->first ? queue->last : NULL;
    queue->chunk_count--;
    if (queue->spare_count == SPARE_CHUNKS_MAX) {
        munmap(chunk, CHUNK_SIZE);
        return;
    }
    chunk->next = queue->spare;
    queue->spare = chunk;
    queue->spare_count++;
}

/* 0 if the copy lacks it. */
static uint64_t word_below(const struct sample *sample, uint64_t address) {
    uint64_t offset = address - sample->registers.values[REGISTER_SP], word = 0;
    if (offset >= WORD && offset <= sample->stack_size)
        memcpy(&word, sample->stack + offset - WORD, WORD);
    return word;
}

void sample_queue_note_root(struct sample_queue *queue, const struct sample *sample,
                            uint64_t root_sp) {
    struct root root = {root_sp, word_below(sample, root_sp)};
    pthread_mutex_lock(&queue->lock);
    if (root.word_below)
        queue->roots[(unsigned)sample->tid % ROOT_SLOTS] = root;
    pthread_mutex_unlock(&queue->lock);
}

struct sample sample_queue_cut_at_root(const struct sample_queue *queue, struct sample sample) {
    const struct root *root = &queue->roots[(unsigned)sample.tid % ROOT_SLOTS];
    uint64_t size = root->sp - sample.registers.values[REGISTER_SP] + ROOT_FRAME_SIZE;
    if (root->word_below && root->word_below == word_below(&sample, root->sp))
        sample.stack_size = (uint32_t)MIN(sample.stack_size, size);
    return sample;
}

void sample_copy(struct sample *copy, const struct sample *sample) {
    uint64_t *addresses = (uint64_t *)(copy + 1);
    *copy = *sample;
    if (sample->addresses)
        copy->addresses = memcpy(addresses, sample->addresses, sample->depth * WORD);
    if (sample->stack)
        copy->stack = memcpy(addresses + sample->depth, sample->stack, sample->stack_size);
}

bool sample_queue_push(struct sample_queue *queue, const struct sample *whole) {
    pthread_mutex_lock(&queue->lock);
    const struct sample sample = sample_queue_cut_at_root(queue, *whole);
    size_t size = entry_size(&sample);
    bool fits = (queue->last && sizeof(struct chunk) + queue->last->written + size <= CHUNK_SIZE) ||
                add_chunk(queue);
    if (fits) {
        sample_copy(entry_at(queue->last, queue->last->written), &sample);
        queue->last->written += size;
        queue->bytes += size;
    }
    pthread_mutex_unlock(&queue->lock);
    return fits;
}

const struct sample *sample_queue_peek(struct sample_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    const struct sample *sample = queue->first ? entry_at(queue->first, queue->first->read) : NULL;
    pthread_mutex_unlock(&queue->lock);
    return sample;
}

void sample_queue_pop(struct sample_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    struct chunk *chunk = queue->first;
    size_t size = entry_size(entry_at(chunk, chunk->read));
    chunk->read += size;
    queue->bytes -= size;
    if (chunk->read == chunk->written)
        release_first_chunk(queue);
    pthread_mutex_unlock(&queue->lock);
}

size_t sample_queue_bytes(struct sample_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    size_t bytes = queue->bytes;
    pthread_mutex_unlock(&queue->lock);
    return bytes;
}
