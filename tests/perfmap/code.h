/* Small position-independent functions for the tests to install. */
#pragma once

#include <stubscope/perfmap.h>

#ifdef __cplusplus
extern "C" {
#endif

struct code {
    uint8_t bytes[48];
    size_t size;
};

typedef uint32_t constant_fn(void);
typedef void spin_fn(uint64_t turns);
/* Each link calls the next with the rest of the chain. */
struct link;
typedef void link_fn(const struct link *rest);
struct link {
    link_fn *call;
};

struct code code_constant(uint32_t value);
struct code code_spin(void);
struct code code_link_with_frame_pointer(void);
struct code code_link(void);
/* The frame of code_link, which keeps no frame pointer, and two lines of "chain.src". */
extern const struct perfmap_details link_details;

static inline uint32_t call_constant(const void *entry) {
    return ((constant_fn *)entry)();
}

/* These end the program on failure. */
void must(int result);
void *install_constant(struct perfmap *map, const char *name, uint32_t value);
link_fn *install_link(struct perfmap *map, const char *name, const struct perfmap_details *details);
uint8_t *map_code_pages(size_t size);
void write_code(uint8_t *to, struct code code);

#ifdef __cplusplus
}
#endif
