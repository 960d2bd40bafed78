/* GPU memory. A small allocation holds its bytes; a large one only describes them. */
#pragma once

#include "cuda/context.h"
#include "sources/nvidia/loads/patterns.h"

enum {
    MAX_CHANGES = 4
};

struct contents {
    enum {
        HOLDS_ZEROS,
        HOLDS_PATTERN,
        HOLDS_HOST_WORDS, /* which must not change until they have been read */
    } kind;
    struct word_pattern pattern;
    uint64_t first_index;
    const uint64_t *host;
    bool was_copied; /* so the cells have not seen it */

    size_t change_count;
    struct {
        uint64_t word, bits; /* which are inverted */
    } changes[MAX_CHANGES];
};

struct allocation {
    struct allocation *next;
    uint64_t address, bytes;
    unsigned char *held; /* NULL in a large one */
    uint64_t offset;     /* of a large one, in the GPU's memory */
    struct contents contents;
};

/* The allocation that has all of these bytes, or NULL. */
struct allocation *find_allocation(const struct cuda_context *context, uint64_t address,
                                   uint64_t bytes);

/* The same bytes, if they are in a small allocation of the current context; otherwise NULL. */
void *held_bytes(uint64_t address, uint64_t bytes);

void free_allocations(struct cuda_context *context);

/* A word as it was written, and the bits of it that have been inverted since. */
uint64_t contents_word(const struct contents *contents, uint64_t word);
uint64_t contents_changes(const struct contents *contents, uint64_t word);
bool contents_invert(struct contents *contents, uint64_t word, uint64_t bits);
