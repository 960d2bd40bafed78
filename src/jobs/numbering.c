#include "jobs/numbering.h"

#include <inttypes.h>

struct numbering numbering_restore(const json_t *records, const char *kind, int64_t first)
{
    const json_t *saved = json_object_get(json_object_get(records, KIND_NUMBERING), kind);
    int64_t next = max_i64(first, json_integer_value(json_object_get(saved, "next")));
    const char *key;
    json_t *body;

    /* An id that is in use is never given out, even if the count has been lost. */
    json_object_foreach(json_object_get(records, kind), key, body)
        next = max_i64(next, strtoll(key, NULL, 10) + 1);
    return (struct numbering){kind, next};
}

int64_t numbering_take(struct numbering *numbering, struct archive *archive)
{
    json_t *body = json_pack("{sI}", "next", (json_int_t)numbering->next + 1);

    archive_put(archive, KIND_NUMBERING, numbering->kind, body);
    json_decref(body);
    return numbering->next++;
}

struct key key_of(int64_t id)
{
    struct key key;

    snprintf(key.text, sizeof(key.text), "%" PRId64, id);
    return key;
}
