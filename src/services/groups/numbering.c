#include "services/groups/numbering.h"

#include "base/clock.h"
#include "services/groups/saved.h"

#include <inttypes.h>

enum {
    START_OF_2025 = 1735689600, /* in seconds since 1970 */
    FIRST_APART = 1000000,
};

void numbering_take_up(struct numbering *numbering, const struct record_set *records)
{
    const struct saved_numbering *saved =
        record_set_find(records, &numbering_kind, numbering->kind->name);

    if (saved != NULL)
        numbering->next = max_i64(numbering->next, saved->next);
    /* An id that is in use is never given out, even if the count has been lost. */
    FOR_EACH(record, records->list) {
        if (record->kind == numbering->kind)
            numbering->next = max_i64(numbering->next, strtoll(record->key, NULL, 10) + 1);
    }
}

int64_t numbering_take_unsaved(struct numbering *numbering, struct archive *archive)
{
    /* A file that cannot be read has given out ids too. They fall far behind the seconds. */
    if (archive_is_unread(archive))
        numbering->next = max_i64(numbering->next,
                                  max_i64(clock_wall_ns() / SECOND - START_OF_2025, FIRST_APART));
    return numbering->next++;
}

int64_t numbering_take(struct numbering *numbering, struct archive *archive)
{
    int64_t id = numbering_take_unsaved(numbering, archive);

    archive_put(archive, &numbering_kind, numbering->kind->name, &(struct saved_numbering){id + 1});
    return id;
}

struct key key_of(int64_t id)
{
    struct key key;

    snprintf(key.text, sizeof(key.text), "%" PRId64, id);
    return key;
}
