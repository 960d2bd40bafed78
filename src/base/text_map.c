#include "base/text_map.h"

#include <search.h>
#include <string.h>

/* One allocation, in which the key follows the value. */
struct entry_block {
    struct text_entry entry;
    max_align_t value[];
};

static int by_key(const void *a, const void *b)
{
    return strcmp(((const struct text_entry *)a)->key, ((const struct text_entry *)b)->key);
}

void *text_map_get(const struct text_map *map, const char *key)
{
    struct text_entry *const *found = tfind(&(struct text_entry){.key = key}, &map->tree, by_key);

    return found != NULL ? (*found)->value : NULL;
}

void *text_map_put(struct text_map *map, const char *key, size_t size)
{
    void *value = text_map_get(map, key);

    if (value != NULL)
        return value;
    size_t key_size = strlen(key) + 1;
    struct entry_block *block = xcalloc(1, sizeof(*block) + size + key_size);
    block->entry.value = block->value;
    block->entry.key = memcpy((char *)block->value + size, key, key_size);
    if (tsearch(block, &map->tree, by_key) == NULL)
        abort(); /* out of memory */
    *(map->last != NULL ? &map->last->next : &map->first) = &block->entry;
    map->last = &block->entry;
    map->count++;
    return block->value;
}

bool text_map_add(struct text_map *map, const char *key)
{
    size_t before = map->count;

    text_map_put(map, key, 0);
    return map->count > before;
}

void text_map_free(struct text_map *map)
{
    tdestroy(map->tree, free);
    *map = (struct text_map){0};
}
