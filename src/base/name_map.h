/* Blocks of memory by name, in the order in which the names came. A zeroed map is empty. */
#pragma once

#include "base/util.h"

struct named {
    struct named *previous, *next;
    void *value; /* from malloc, and the map's own; or NULL */
    char name[];
};

struct name_map {
    struct named *first, *last;
    size_t count;
    void *tree;
};

struct named *name_map_find(const struct name_map *map, const char *name); /* or NULL */

/* Takes over the value. A name that is there keeps its place. */
void name_map_put(struct name_map *map, const char *name, void *value);
void name_map_remove(struct name_map *map, const char *name); /* if it is there */

/* Puts everything that `from` has, and leaves that empty. */
void name_map_take_all(struct name_map *map, struct name_map *from);
void name_map_clear(struct name_map *map);

/* The body may remove the item that it has. */
#define FOR_EACH_NAMED(item, map)                        \
    for (struct named *item = (map).first, *item##_next; \
         (item) != NULL && (item##_next = (item)->next, true); (item) = item##_next)
