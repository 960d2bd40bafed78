#include "base/text_map.h"

#include <search.h>
#include <string.h>

static int compare(const void *a, const void *b)
{
    return strcmp(a, b);
}

/* The tree holds the keys. */
static struct text_entry *entry_of(void *key)
{
    return (void *)((char *)key - offsetof(struct text_entry, key));
}

static void free_entry(void *key)
{
    free(entry_of(key)->value);
    free(entry_of(key));
}

struct text_entry *text_map_find(const struct text_map *map, const char *key)
{
    void **found = tfind(key, &map->tree, compare);

    return found != NULL ? entry_of(*found) : NULL;
}

void *text_map_get(const struct text_map *map, const char *key)
{
    const struct text_entry *entry = text_map_find(map, key);

    return entry != NULL ? entry->value : NULL;
}

static struct text_entry *find_or_add(struct text_map *map, const char *key)
{
    struct text_entry *entry = text_map_find(map, key);

    if (entry != NULL)
        return entry;
    entry = xcalloc(1, sizeof(*entry) + strlen(key) + 1);
    memcpy(entry->key, key, strlen(key) + 1);
    if (tsearch(entry->key, &map->tree, compare) == NULL)
        abort(); /* out of memory */
    entry->previous = map->last;
    *(map->last != NULL ? &map->last->next : &map->first) = entry;
    map->last = entry;
    map->count++;
    return entry;
}

void *text_map_put(struct text_map *map, const char *key, size_t size)
{
    struct text_entry *entry = find_or_add(map, key);

    if (entry->value == NULL)
        entry->value = xcalloc(1, size);
    return entry->value;
}

void text_map_set(struct text_map *map, const char *key, void *value)
{
    struct text_entry *entry = find_or_add(map, key);

    free(entry->value);
    entry->value = value;
}

bool text_map_add(struct text_map *map, const char *key)
{
    size_t before = map->count;

    text_map_put(map, key, 1);
    return map->count > before;
}

void text_map_remove(struct text_map *map, const char *key)
{
    struct text_entry *entry = text_map_find(map, key);

    if (entry == NULL)
        return;
    tdelete(entry->key, &map->tree, compare);
    *(entry->previous != NULL ? &entry->previous->next : &map->first) = entry->next;
    *(entry->next != NULL ? &entry->next->previous : &map->last) = entry->previous;
    map->count--;
    free_entry(entry->key);
}

void text_map_take_all(struct text_map *map, struct text_map *from)
{
    FOR_EACH_ENTRY(entry, *from) {
        text_map_set(map, entry->key, entry->value);
        entry->value = NULL;
    }
    text_map_free(from);
}

void text_map_free(struct text_map *map)
{
    tdestroy(map->tree, free_entry);
    *map = (struct text_map){0};
}
