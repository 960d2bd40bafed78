#include "cuda/described.h"

#include "base/util.h"

#include <math.h>
#include <string.h>

static bool take(const char **text, const char *word, double most, double *out)
{
    char *end;

    if (strncmp(*text, word, strlen(word)) != 0)
        return false;
    *out = strtod(*text + strlen(word), &end);
    *text = end;
    return *out >= 0 && *out <= most;
}

bool described_kernel(const char *text, struct task *out)
{
    double us, graph, *of = out->work.level.of;

    *out = (struct task){.work.level.of = {[Q_UTIL] = 100, [Q_GRAPHICS] = 0.999}};
    if (!take(&text, " // us", 1e8, &us) || !take(&text, " sm", 1, &of[Q_SM]) ||
        !take(&text, " tensor", 1, &of[Q_TENSOR]) || !take(&text, " dram", 1, &of[Q_DRAM]) ||
        !take(&text, " graph", UINT32_MAX, &graph))
        return false;
    of[Q_HMMA] = of[Q_TENSOR];
    of[Q_OCCUPANCY] = of[Q_SM] * (of[Q_TENSOR] > 0 ? 0.15 : 0.7);
    out->work.duration_ns = max_i64(llround(us * 1e3), 1);
    out->graph = (uint32_t)graph;
    return true;
}
