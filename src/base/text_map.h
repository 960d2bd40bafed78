/* Values by text, in the order in which their keys first came. A zeroed map is empty. */
#pragma once

#include "base/util.h"

struct text_entry {
    struct text_entry *previous, *next;
    void *value; /* from malloc, and the map's own; or NULL */
    char key[];
};

struct text_map {
    void *tree;
    struct text_entry *first, *last;
    size_t count;
};

/* The body may remove the entry that it has. */
#define FOR_EACH_ENTRY(entry, map)                              \
    for (struct text_entry *entry = (map).first, *entry##_next; \
         (entry) != NULL && (entry##_next = (entry)->next, true); (entry) = entry##_next)

/* These return NULL for a key that is not there. */
struct text_entry *text_map_find(const struct text_map *map, const char *key);
void *text_map_get(const struct text_map *map, const char *key);

/* The key's value. A new key is copied, and gets `size` zeroed bytes that never move. */
void *text_map_put(struct text_map *map, const char *key, size_t size);

/* Takes over the value. A key that is there keeps its place. */
void text_map_set(struct text_map *map, const char *key, void *value);

/* For a map that is only a set: adds the key, and says whether it is new. */
bool text_map_add(struct text_map *map, const char *key);

void text_map_remove(struct text_map *map, const char *key); /* if it is there */

/* Sets everything that `from` has, and leaves that empty. */
void text_map_take_all(struct text_map *map, struct text_map *from);
void text_map_free(struct text_map *map); /* it can be used again */
