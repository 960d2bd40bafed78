#include "config/counters_builtin.h"

#include <string.h>

extern const char default_counters_csv[], dcp_metrics_csv[], compatibility_metrics_csv[],
    counters_4_9_0_csv[];

static const struct shipped_list {
    const char *name, *text;
    bool is_default;
} files[] = {
    {"default-counters.csv", default_counters_csv, true},
    {"dcp-metrics-included.csv", dcp_metrics_csv, true},
    {"1.x-compatibility-metrics.csv", compatibility_metrics_csv, false},
    {"default-counters-4.9.0.csv", counters_4_9_0_csv, false},
};

static const struct shipped_list *find(const char *name)
{
    for (size_t i = 0; i < ARRAY_LEN(files); i++) {
        if (strcmp(name, files[i].name) == 0)
            return &files[i];
    }
    return NULL;
}

struct counters *counters_builtin(const char *name, enum release release)
{
    const struct release_form *form = release_form(release);
    const struct shipped_list *file = find(name);
    struct buffer errors = {0};

    if (file != NULL && file->is_default && form->default_list != NULL)
        file = find(form->default_list);
    if (file == NULL)
        return NULL;
    struct counters *counters = counters_parse(file->text, strlen(file->text), name, &errors);
    for (size_t i = 0; file->is_default && i < counters->count; i++) {
        if (counters->rows[i].field->id == FIELD_NVLINK_DATA)
            counters->rows[i].type = form->nvlink_rate_type;
    }
    buffer_free(&errors);
    return counters;
}

bool counters_builtin_is_at(const char *name, const char *path)
{
    const struct shipped_list *file = find(name);
    struct buffer bytes = {0};
    bool is_same = file != NULL && buffer_read_file(&bytes, path, strlen(file->text)) == 0 &&
                   bytes.length == strlen(file->text) &&
                   memcmp(bytes.data, file->text, bytes.length) == 0;

    buffer_free(&bytes);
    return is_same;
}
