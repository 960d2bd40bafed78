/* Memory that is freed all at once, and arrays that grow in it. A zeroed arena is empty. */
#pragma once

#include "base/util.h"

struct arena {
    struct arena_block *blocks;
};

/* Zeroed, and never NULL, even for no items. */
void *arena_alloc(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void arena_free(struct arena *arena); /* it can be used again */

const char *arena_text(struct arena *arena, const char *text); /* NULL gives "" */
const char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);

/* `items` may also point at the caller's own memory, with a capacity of 0. */
#define ARRAY_OF(type)          \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

/* Where NULL items stand for absence, this makes an array that is there, though empty. */
#define ARRAY_START(arena, array) ((array)->items = arena_alloc(arena, 0, 1))

/* Appends a zeroed item and gives its address, which holds until the next one is added. */
#define ARRAY_ADD(arena, array)                                                                  \
    ((array)->items = arena_make_room(arena, (array)->items, (array)->count, &(array)->capacity, \
                                      sizeof(*(array)->items)),                                  \
     &(array)->items[(array)->count++])

#define FOR_EACH(item, array)                              \
    for (__typeof__(*(array).items) *item = (array).items; \
         (array).count > 0 && item < (array).items + (array).count; item++)

void *arena_make_room(struct arena *arena, const void *items, size_t count, size_t *capacity,
                      size_t size) __attribute__((returns_nonnull));
