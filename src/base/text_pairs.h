/* Texts by key, such as a pod's labels. They are kept sorted by key, and no key comes twice. */
#pragma once

#include "base/arena.h"

struct text_pair {
    const char *key, *value;
};

typedef ARRAY_OF(struct text_pair) text_pairs;

void text_pairs_sort(text_pairs *pairs);
bool text_pairs_equal(text_pairs a, text_pairs b);
text_pairs text_pairs_copy(struct arena *arena, text_pairs pairs); /* and their texts */
