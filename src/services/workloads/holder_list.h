/* Who held a device at one moment. */
#pragma once

#include "services/workloads/claims.h"

struct pod_share {
    struct claim claim;
    int64_t share; /* negative for none */
};

struct holder_list {
    ARRAY_OF(struct pod_share) pods;
    text_array jobs;    /* no id comes twice */
    struct arena arena; /* what is freed with it */
};

/* Each accepts NULL, which stands for nobody. The order of the jobs makes no difference. */
bool holder_list_equal(const struct holder_list *a, const struct holder_list *b);
struct holder_list *holder_list_copy(const struct holder_list *list);
void holder_list_free(struct holder_list *list);
