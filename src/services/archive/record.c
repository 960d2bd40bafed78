#include "services/archive/record.h"

#include "codec/stored.h"

#include <string.h>

const struct record_kind *record_kind_named(const struct record_kind *const *kinds,
                                            const char *name)
{
    while (*kinds != NULL && strcmp((*kinds)->name, name) != 0)
        kinds++;
    return *kinds;
}

void *record_read(const struct record_kind *kind, const char *key, const char *text,
                  struct arena *arena)
{
    void *body = arena_alloc(arena, 1, kind->size);
    bool sound = stored_read(kind->schema, text, arena, body) &&
                 (kind->is_sound == NULL || kind->is_sound(key, body));

    return sound ? body : NULL;
}

bool record_is_sound(const struct record_kind *kind, const char *key, const char *text)
{
    static const struct record_kind unknown = {.schema = &any_object_schema};
    struct arena arena = {0};
    bool sound = record_read(kind != NULL ? kind : &unknown, key, text, &arena) != NULL;

    arena_free(&arena);
    return sound;
}

bool record_set_add(struct record_set *set, const struct record_kind *kind, const char *key,
                    const char *text)
{
    const struct record record = {kind, arena_text(&set->arena, key),
                                  record_read(kind, key, text, &set->arena)};

    if (record.body != NULL)
        *ARRAY_ADD(&set->arena, &set->list) = record;
    return record.body != NULL;
}

/* What was made while the file could not be read is added to it, so it may hold twice the limit. */
bool record_set_check_counts(const struct record_set *set, const struct record_kind *const *kinds,
                             struct buffer *error)
{
    for (; *kinds != NULL; kinds++) {
        size_t count = 0, most = 2 * (*kinds)->limit;
        FOR_EACH(record, set->list)
            count += record->kind == *kinds;
        if (most > 0 && count > most) {
            buffer_printf(error, "it has more than the limit of %zu records of the kind %s", most,
                          (*kinds)->name);
            return false;
        }
    }
    return true;
}

const void *record_set_find(const struct record_set *set, const struct record_kind *kind,
                            const char *key)
{
    FOR_EACH(record, set->list) {
        if (record->kind == kind && strcmp(record->key, key) == 0)
            return record->body;
    }
    return NULL;
}

void record_set_clear(struct record_set *set)
{
    arena_free(&set->arena);
    *set = (struct record_set){0};
}
