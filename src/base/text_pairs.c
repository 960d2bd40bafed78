#include "base/text_pairs.h"

#include <string.h>

static int by_key(const void *a, const void *b)
{
    return strcmp(((const struct text_pair *)a)->key, ((const struct text_pair *)b)->key);
}

void text_pairs_sort(text_pairs *pairs)
{
    if (pairs->count > 0)
        qsort(pairs->items, pairs->count, sizeof(*pairs->items), by_key);
}

bool text_pairs_equal(text_pairs a, text_pairs b)
{
    for (size_t i = 0; i < a.count && a.count == b.count; i++) {
        if (strcmp(a.items[i].key, b.items[i].key) != 0 ||
            strcmp(a.items[i].value, b.items[i].value) != 0)
            return false;
    }
    return a.count == b.count;
}

text_pairs text_pairs_copy(struct arena *arena, text_pairs pairs)
{
    text_pairs copy = {.capacity = pairs.count};

    if (pairs.count > 0)
        copy.items = arena_alloc(arena, pairs.count, sizeof(*copy.items));
    for (; copy.count < pairs.count; copy.count++)
        copy.items[copy.count] =
            (struct text_pair){arena_text(arena, pairs.items[copy.count].key),
                               arena_text(arena, pairs.items[copy.count].value)};
    return copy;
}
