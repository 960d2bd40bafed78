/* GPU memory in chunks, and passes over it that check one pattern and write the next. */
#pragma once

#include "sources/nvidia/loads/patterns.h"

struct memory_chunk {
    uint64_t address, bytes;
};

/* Its words are numbered from 0, through all the chunks. */
struct swept_memory {
    struct load_device *device;
    struct cuda_kernel *kernel;
    uint64_t report; /* the device address of a struct sweep_report */
    struct memory_chunk *chunks;
    size_t chunk_count;
    uint64_t bytes;
};

struct sweep {
    const char *name;
    uint32_t flags; /* enum sweep_flag */
    struct word_pattern read, write;
};

/* It has no chunks yet. Free it even after a failure. */
enum status swept_memory_open(struct swept_memory *memory, struct load_device *device,
                              struct reason *why);
void swept_memory_free(struct swept_memory *memory);

/* `bytes` is a multiple of SWEEP_BLOCK_BYTES. */
enum status swept_memory_add(struct swept_memory *memory, uint64_t bytes, struct reason *why);

/* Adds what it finds to *wrong. */
enum status sweep_run(const struct swept_memory *memory, const struct sweep *sweep, double *seconds,
                      struct wrong_words *wrong, struct reason *why);

/* Refuses a flip that is not within so many bytes. */
enum status bit_flip_check(const struct bit_flip *flip, uint64_t bytes, struct reason *why);
enum status swept_memory_flip(const struct swept_memory *memory, const struct bit_flip *flip,
                              struct reason *why);

/* Adds to the list, if there is room, a word of `bytes` bytes of memory that was read wrong. */
void wrong_words_list(struct wrong_words *wrong, const struct sweep *sweep, uint64_t bytes,
                      struct wrong_word word);
