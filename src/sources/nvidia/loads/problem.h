/* The operands that kernels/pipe.ptx is given, and the checksums that it must get. No CUDA here. */
#pragma once

#include "sources/nvidia/loads/arithmetic.h"

#define CHECKSUM_FACTOR UINT64_C(0x5851f42d)
enum {
    WARP_LANES = 32
};

/* What a kernel leaves for each lane of each SM. It stays zero if no thread ran there. */
struct lane_tally {
    uint64_t highest, inverse_of_lowest;
};

struct problem_size {
    uint32_t steps;
    size_t table_bytes;
    size_t results, words; /* of one lane in one round. An FP64 result is two words */
    size_t ops;            /* likewise */
};

const char *problem_kernel(enum pipe pipe);
struct problem_size problem_size(enum pipe pipe);

/* Fills the table with random operands, for which the pipe has only one right answer. */
void problem_make(enum pipe pipe, uint64_t seed, void *table);

/* The results of one round, lane after lane, each in the order in which the kernel folds them. */
void problem_solve(enum pipe pipe, const void *table, uint32_t *words);

/* Each word in turn is added to the checksum, after that has been multiplied by the factor. */
uint64_t checksum_of(const uint32_t *words, size_t count);

/* What a word counts for, once so many more have followed it. It is odd, so no error is lost. */
uint64_t checksum_weight(uint64_t later_words);

/* The checksum of so many rounds is that of one round times this. */
uint64_t checksum_repeats(size_t words, uint32_t rounds);
