/* One YAML document as a plain tree, with its aliases and merge keys resolved. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

enum yaml_kind {
    ITEM_EMPTY, /* null, or a text of no characters */
    ITEM_TEXT,  /* numbers and switches too, quoted or not */
    ITEM_LIST,
    ITEM_MAP,     /* at most 256 entries, and no key twice */
    ITEM_UNUSABLE /* a text with a NUL, or an alias inside what it stands for */
};

struct yaml_item {
    enum yaml_kind kind;
    const char *key;  /* NULL unless it is in a map */
    const char *text; /* NULL unless it is ITEM_TEXT */
    size_t line;      /* of its key, if it has one */
    size_t position;  /* among its parent's, from 0 */
    size_t count;
    struct yaml_item *parent, *first, *next;
};

/* The parent may be NULL. */
#define FOR_EACH_ITEM(child, of) \
    for (const struct yaml_item *child = yaml_first_child(of); child != NULL; child = child->next)

static inline const struct yaml_item *yaml_first_child(const struct yaml_item *item)
{
    return item != NULL ? item->first : NULL;
}

/*
 * NULL on a mistake, with its line in *line and its cause in *error. `max_kib` limits the keys and
 * texts once the aliases are expanded. A text with no document gives an empty item.
 */
const struct yaml_item *yaml_tree_read(struct arena *arena, const struct buffer *text,
                                       size_t max_kib, size_t *line, struct buffer *error);

/* Follows keys joined by dots from a map, which may be NULL. NULL if it is absent or empty. */
const struct yaml_item *yaml_find(const struct yaml_item *map, const char *keys);

/* False unless it is true, yes, on, false, no or off, in any letter case. */
bool yaml_read_switch(const char *text, bool *out);

/* Adds to a message any blank that an editor hides and YAML does not take for a space. */
void yaml_point_out_blanks(const struct buffer *text, struct buffer *error);
