/* What the memory and link tests write, and the interface of kernels/sweep.ptx. */
#pragma once

#include "sources/nvidia/loads/memory.h"

/* With a factor of 0, every word is the mask. With an odd factor, no two words are the same. */
struct word_pattern {
    uint64_t factor, mask;
};

static inline uint64_t pattern_word(struct word_pattern pattern, uint64_t index)
{
    uint64_t product = index * pattern.factor;

    return product ^ product >> 32 ^ pattern.mask;
}

/* A pattern with an odd factor. Each seed gives another. */
static inline struct word_pattern pattern_random(uint64_t seed)
{
    static const struct word_pattern scramble = {UINT64_C(0x9e3779b97f4a7c15), 0};
    uint64_t factor = pattern_word(scramble, pattern_word(scramble, seed + 1)) | 1;

    return (struct word_pattern){factor, pattern_word(scramble, factor)};
}

enum sweep_flag {
    SWEEP_READS = 1,
    SWEEP_WRITES = 2,
    SWEEP_DESCENDS = 4,
};

enum {
    SWEEP_BLOCK_BYTES = 16384,
    SWEEP_MOST_COUNTED = 1000000,
};

struct sweep_report {
    uint64_t count, bits;
    struct {
        uint64_t index, found;
    } list[MAX_WRONG_WORDS];
};
