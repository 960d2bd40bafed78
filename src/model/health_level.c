#include "model/health_level.h"

enum health_level health_worse(enum health_level a, enum health_level b)
{
    static const int ranks[] = {
        [HEALTH_WELL] = 0, [HEALTH_UNKNOWN] = 1, [HEALTH_WARNING] = 2, [HEALTH_FAILED] = 3};

    return ranks[a] >= ranks[b] ? a : b;
}

const char *health_level_name(enum health_level level)
{
    static const char *const names[] = {[HEALTH_WELL] = "well",
                                        [HEALTH_WARNING] = "warning",
                                        [HEALTH_FAILED] = "failed",
                                        [HEALTH_UNKNOWN] = "unknown"};

    return names[level];
}
