#include "jobs/numbering.h"

#include <inttypes.h>

#define KIND_NUMBERING "numbering"

struct numbering numbering_restore(const json_t *records, const char *kind, int64_t first)
{
    const json_t *saved = json_object_get(json_object_get(records, KIND_NUMBERING), kind);

    return (struct numbering){kind,
                              max_i64(first, json_integer_value(json_object_get(saved, "next")))};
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
