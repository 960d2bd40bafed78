/* One page of an API list, parsed an item at a time: as one tree it takes 20 times its size. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>

enum {
    MAX_OBJECT_VALUES = 100000 /* in one pod, slice or ConfigMap */
};

typedef void item_visitor(void *context, const json_t *item);

/* Visits each of "items" and sets `next` to metadata.continue. False if it is not such a page. */
bool list_page_read(const struct buffer *page, item_visitor *visit, void *context,
                    struct buffer *next, struct buffer *error);
