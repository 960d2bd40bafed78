/* The files of etc/, which the build embeds. */
#include "config/counters_file.h"

#include <string.h>

extern const char default_counters_csv[], dcp_metrics_csv[], compatibility_metrics_csv[];

static const struct {
    const char *name, *text;
} files[] = {
    {"default-counters.csv", default_counters_csv},
    {"dcp-metrics-included.csv", dcp_metrics_csv},
    {"1.x-compatibility-metrics.csv", compatibility_metrics_csv},
};

struct counters *counters_builtin(const char *name)
{
    struct counters *counters = NULL;
    struct buffer errors = {0};

    for (size_t i = 0; i < ARRAY_LEN(files); i++) {
        if (strcmp(name, files[i].name) == 0)
            counters = counters_parse(files[i].text, strlen(files[i].text), name, &errors);
    }
    buffer_free(&errors);
    return counters;
}
