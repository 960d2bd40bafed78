/* Values by text, in the order in which their keys first came. A zeroed map is empty. */
#pragma once

#include "base/util.h"

struct text_entry {
    const char *key;
    void *value;
    struct text_entry *next;
};

struct text_map {
    void *tree;
    struct text_entry *first, *last;
    size_t count;
};

#define FOR_EACH_ENTRY(entry, map) \
    for (const struct text_entry *entry = (map).first; entry != NULL; entry = entry->next)

/* The key's value, or NULL if it has none. */
void *text_map_get(const struct text_map *map, const char *key);

/* The key's value. A new key is copied, and gets `size` zeroed bytes that never move. */
void *text_map_put(struct text_map *map, const char *key, size_t size);

/* For a map that is only a set: adds the key, and says whether it is new. */
bool text_map_add(struct text_map *map, const char *key);

void text_map_free(struct text_map *map); /* it can be used again */
