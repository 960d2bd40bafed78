#include "services/jobs/numbering.h"

#include "base/clock.h"

#include <inttypes.h>

enum {
    START_OF_2025 = 1735689600, /* in seconds since 1970 */
    FIRST_APART = 1000000,
};

void numbering_take_up(struct numbering *numbering, const json_t *records)
{
    const char *kind = numbering->kind;
    const json_t *saved = json_object_get(json_object_get(records, KIND_NUMBERING), kind);
    int64_t next = max_i64(numbering->next, json_integer_value(json_object_get(saved, "next")));
    const char *key;
    json_t *body;

    /* An id that is in use is never given out, even if the count has been lost. */
    json_object_foreach(json_object_get(records, kind), key, body)
        next = max_i64(next, strtoll(key, NULL, 10) + 1);
    numbering->next = next;
}

int64_t numbering_take(struct numbering *numbering, struct archive *archive)
{
    /* A file that cannot be read has given out ids too. They fall far behind the seconds. */
    if (archive_is_unread(archive))
        numbering->next = max_i64(numbering->next,
                                  max_i64(clock_wall_ns() / SECOND - START_OF_2025, FIRST_APART));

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
