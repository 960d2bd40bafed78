#include "world/cuda_order.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static struct cuda_order order;

static struct gpu *by_ordinal(struct world *world, int64_t ordinal)
{
    return &world->gpus[world->gpu_count - 1 - ordinal];
}

static struct gpu *find(struct world *world, const char *word)
{
    int64_t ordinal;

    if (parse_integer(word, 0, (int64_t)world->gpu_count - 1, &ordinal))
        return by_ordinal(world, ordinal);
    for (unsigned i = 0; i < world->gpu_count; i++)
        if (strcmp(world->gpus[i].uuid, word) == 0)
            return &world->gpus[i];
    return NULL;
}

static void build_order(void)
{
    struct world *world = world_current();
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");

    if (visible == NULL) {
        for (unsigned i = 0; i < world->gpu_count; i++)
            order.gpus[order.count++] = by_ordinal(world, i);
        return;
    }
    char *words = xstrdup(visible);
    for (char *rest = words; rest != NULL && order.count < world->gpu_count;) {
        struct gpu *gpu = find(world, strsep(&rest, ","));
        if (gpu == NULL)
            break; /* CUDA ignores everything from the first unknown entry on */
        order.gpus[order.count++] = gpu;
    }
    free(words);
}

const struct cuda_order *cuda_order(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (world_current() == NULL)
        return NULL;
    pthread_once(&once, build_order);
    return &order;
}
