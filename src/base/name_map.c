#include "base/name_map.h"

#include <search.h>
#include <string.h>

static int compare(const void *a, const void *b)
{
    return strcmp(a, b);
}

struct named *name_map_find(const struct name_map *map, const char *name)
{
    char **found = tfind(name, &map->tree, compare);

    return found != NULL ? (void *)(*found - offsetof(struct named, name)) : NULL;
}

void name_map_put(struct name_map *map, const char *name, void *value)
{
    struct named *item = name_map_find(map, name);

    if (item == NULL) {
        item = xcalloc(1, sizeof(*item) + strlen(name) + 1);
        memcpy(item->name, name, strlen(name) + 1);
        if (tsearch(item->name, &map->tree, compare) == NULL)
            abort(); /* out of memory */
        item->previous = map->last;
        *(map->last != NULL ? &map->last->next : &map->first) = item;
        map->last = item;
        map->count++;
    }
    free(item->value);
    item->value = value;
}

static void drop(struct name_map *map, struct named *item)
{
    tdelete(item->name, &map->tree, compare);
    *(item->previous != NULL ? &item->previous->next : &map->first) = item->next;
    *(item->next != NULL ? &item->next->previous : &map->last) = item->previous;
    map->count--;
    free(item->value);
    free(item);
}

void name_map_remove(struct name_map *map, const char *name)
{
    struct named *item = name_map_find(map, name);

    if (item != NULL)
        drop(map, item);
}

void name_map_take_all(struct name_map *map, struct name_map *from)
{
    FOR_EACH_NAMED(item, *from) {
        name_map_put(map, item->name, item->value);
        item->value = NULL;
    }
    name_map_clear(from);
}

void name_map_clear(struct name_map *map)
{
    FOR_EACH_NAMED(item, *map)
        drop(map, item);
}
