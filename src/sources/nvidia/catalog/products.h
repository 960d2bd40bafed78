/* Which chip is in which product. */
#pragma once

#include "base/util.h"

struct product {
    const char *chip;
    const char *name;
};

size_t product_count(void);
const struct product *product_at(size_t index);

/* Ignores case, spacing, brand, memory size and form factor. NULL if there is none. */
const struct product *product_by_name(const char *name);
