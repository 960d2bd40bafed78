/* The memory test: patterns written over nearly all free memory, and read back. */
#pragma once

#include "sources/nvidia/loads/device.h"

enum {
    MAX_WRONG_WORDS = 8
};

/* A test input that inverts one bit of the test's own buffer after it has been written. */
struct bit_flip {
    bool wanted;
    unsigned bit;    /* 0 to 63 */
    uint64_t offset; /* in bytes, a multiple of 8; beyond the buffer it is an error */
};

struct wrong_word {
    uint64_t offset;  /* in bytes from the start of the memory under test */
    uint64_t address; /* CUDA's virtual address: the driver does not tell the physical one */
    uint64_t expected, found;
    char pattern[24];
    bool is_alias; /* it holds what was written to `alias_offset`: an address fault */
    uint64_t alias_offset;
};

struct wrong_words {
    uint64_t count; /* of wrong reads. A sweep stops counting soon after a million */
    uint64_t bits;  /* those that were wrong in any of them */
    unsigned listed;
    struct wrong_word list[MAX_WRONG_WORDS];
};

struct memory_request {
    bool thorough;       /* the long set of patterns */
    int64_t duration_ns; /* repeats the set with new random data for this long; 0: once */
    uint64_t max_bytes;  /* 0: nearly all that is free */
    struct bit_flip flip;
};

struct memory_result {
    uint64_t total_bytes, free_bytes; /* before the test, with its context open */
    uint64_t wanted_bytes;            /* what it tried to allocate */
    uint64_t covered_bytes;           /* what it got, and tested */
    unsigned sweeps;                  /* over all of that */
    uint64_t moved_bytes;             /* read plus written */
    double bytes_per_s;               /* by the GPU's own timer */
    struct wrong_words wrong;
};

/*
 * Like every test here, it returns STATUS_OK if it ran, whatever it found. Otherwise *result has
 * what was found until then. It stops after the first sweep that finds a wrong word.
 */
enum status load_test_memory(struct load_device *device, const struct memory_request *request,
                             struct memory_result *result, struct reason *why);
