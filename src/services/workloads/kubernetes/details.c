#include "services/workloads/kubernetes/details.h"

#include "services/workloads/kubernetes/pod_resources.h"

#include <string.h>

const char *detail_text(const json_t *value)
{
    const char *text = json_string_value(value);
    size_t length = json_string_length(value);

    return text != NULL && length < NAME_SIZE && strlen(text) == length ? text : NULL;
}

bool detail_labels_fit(const json_t *labels, size_t *spent_bytes)
{
    if (*spent_bytes <= MAX_LABELS_MIB * MIB)
        *spent_bytes += json_dumpb(labels, NULL, 0, JSON_COMPACT);
    return *spent_bytes <= MAX_LABELS_MIB * MIB;
}
