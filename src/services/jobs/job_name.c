#include "services/jobs/job_name.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct job_key job_key_of(const struct job_name *name)
{
    struct job_key key;

    if (name->owner == OPERATORS)
        TEXT_COPY(key.text, name->id);
    else
        snprintf(key.text, sizeof(key.text), "%s\t%" PRId64, name->id, name->owner);
    return key;
}

bool job_name_parse(const char *key, struct job_name *out)
{
    size_t length = strcspn(key, "\t");

    snprintf(out->id, sizeof(out->id), "%.*s", (int)length, key);
    out->owner = OPERATORS;
    return (key[length] == '\0' || parse_integer(key + length + 1, 0, UINT32_MAX, &out->owner)) &&
           strcmp(key, job_key_of(out).text) == 0;
}
