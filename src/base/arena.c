#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each allocation is a block of its own, so that the sanitizers see an overrun. */
struct arena_block {
    struct arena_block *next;
    max_align_t data[];
};

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    size_t bytes;

    if (__builtin_mul_overflow(count, size, &bytes) ||
        __builtin_add_overflow(bytes, sizeof(struct arena_block), &bytes))
        bytes = PTRDIFF_MAX;
    struct arena_block *block = xcalloc(1, bytes);
    block->next = arena->blocks;
    arena->blocks = block;
    return block->data;
}

void arena_free(struct arena *arena)
{
    while (arena->blocks != NULL) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
}

const char *arena_text(struct arena *arena, const char *text)
{
    if (text == NULL || text[0] == '\0')
        return "";
    size_t size = strlen(text) + 1;
    return memcpy(arena_alloc(arena, size, 1), text, size);
}

const char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    size_t size = (size_t)max_i64(vsnprintf(NULL, 0, format, arguments), 0) + 1;
    va_end(arguments);
    char *text = arena_alloc(arena, size, 1);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void *arena_make_room(struct arena *arena, const void *items, size_t count, size_t *capacity,
                      size_t size)
{
    if (count < *capacity) {
        memset((char *)items + count * size, 0, size);
        return (void *)items;
    }
    *capacity = count < 2 ? count + 1 : 2 * count;
    void *larger = arena_alloc(arena, *capacity, size);
    return count > 0 ? memcpy(larger, items, count * size) : larger;
}
