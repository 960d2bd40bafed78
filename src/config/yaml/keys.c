/* Walks a file along the table of keys. */
#include "base/clock.h"
#include "base/text.h"
#include "config/yaml/key_table.h"
#include "config/yaml/reader.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    KEY_SIZE = 64
};

/* A place in the table: the first `length` characters of a row's path. */
struct key_place {
    const struct config_key *row;
    size_t length;
};

typedef void key_visitor(struct config_reader *reader, const struct yaml_item *item,
                         const struct config_key *key);

static bool is_of_schema(const struct config_reader *reader, const struct config_key *row)
{
    return (row->schemas & 1U << reader->schema) != 0;
}

/* The rest of the row's path under the map at that place, or NULL if it is not under it. */
static const char *rest_under(struct key_place map, const struct config_key *row)
{
    if (map.length == 0)
        return row->path;
    return strncmp(row->path, map.row->path, map.length) == 0 && row->path[map.length] == '.'
               ? row->path + map.length + 1
               : NULL;
}

static bool starts_with_key(const char *rest, const char *key)
{
    return rest != NULL && (rest[0] == '*' || (strcspn(rest, ".[") == strlen(key) &&
                                               strncmp(rest, key, strlen(key)) == 0));
}

/* Its row is NULL if the map has no such key. */
static struct key_place find_key(const struct config_reader *reader, struct key_place map,
                                 const char *key)
{
    for (const struct config_key *row = config_keys; row->path != NULL; row++) {
        const char *rest = rest_under(map, row);
        if (is_of_schema(reader, row) && starts_with_key(rest, key))
            return (struct key_place){row, (size_t)(rest - row->path) + strcspn(rest, ".[")};
    }
    return (struct key_place){0};
}

static void find_nearest(const struct config_reader *reader, struct key_place map, const char *key,
                         char nearest[KEY_SIZE])
{
    size_t best = SIZE_MAX;

    for (const struct config_key *row = config_keys; row->path != NULL; row++) {
        const char *rest = rest_under(map, row);
        char name[KEY_SIZE];
        if (!is_of_schema(reader, row) || rest == NULL)
            continue;
        snprintf(name, sizeof(name), "%.*s", (int)strcspn(rest, ".["), rest);
        if (text_distance(key, name) < best) {
            best = text_distance(key, name);
            text_copy(nearest, KEY_SIZE, name);
        }
    }
}

/* For a key that is spelt well but belongs elsewhere, as after a slip in the indentation. */
static const char *find_hint(struct config_reader *reader, struct key_place map, const char *key)
{
    for (const struct config_key *row = config_keys; row->path != NULL; row++) {
        if (starts_with_key(rest_under(map, row), key))
            return (row->schemas & 1U << SCHEMA_1) != 0 ? " (it is a key of version 1)"
                   : (row->schemas & 1U << SCHEMA_2_OF_4_8_4) != 0
                       ? " (it is a key of version 2 as dcgm-exporter 4.8.4 has it)"
                       : " (it is a key of version 2 as dcgm-exporter 4.9.0 has it)";
    }
    for (const struct config_key *row = config_keys; row->path != NULL; row++) {
        for (const char *rest = row->path; is_of_schema(reader, row) && *rest != '\0'; rest++) {
            if ((rest == row->path || rest[-1] == '.') && *rest != '*' &&
                starts_with_key(rest, key))
                return arena_printf(&reader->options->arena, " (there is a key %.*s)",
                                    (int)(rest - row->path) + (int)strlen(key), row->path);
        }
    }
    return "";
}

static void refuse_key(struct config_reader *reader, struct key_place map,
                       const struct yaml_item *item)
{
    char nearest[KEY_SIZE] = "";

    if (reader->errors == NULL) {
        reader->mistakes++;
        return;
    }
    find_nearest(reader, map, item->key, nearest);
    config_mistake(reader, item, "is not a key here%s; the nearest is %s",
                   find_hint(reader, map, item->key), nearest);
}

static void check_required(struct config_reader *reader, struct key_place map,
                           const struct yaml_item *item)
{
    for (const struct config_key *row = config_keys; row->path != NULL; row++) {
        const char *rest = rest_under(map, row);
        if (!is_of_schema(reader, row) || !row->is_required || rest == NULL ||
            strchr(rest, '[') != NULL)
            continue;
        const struct yaml_item *found = yaml_find(item, rest);
        if (found == NULL || (found->kind == ITEM_LIST && found->count == 0))
            config_mistake(reader, item, "needs %s, which cannot be empty", rest);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): the table's paths bound it */
static void walk(struct config_reader *reader, const struct yaml_item *item, struct key_place place,
                 key_visitor *visit)
{
    const char *rest = place.row->path + place.length;
    bool is_entry = place.length > 0 && (rest[-1] == ']' || rest[-1] == '*');

    if (reader->mistakes > 100 || (item->kind == ITEM_EMPTY && !is_entry))
        return;
    if (rest[0] == '\0') {
        visit(reader, item, place.row);
    } else if (rest[0] == '[' && item->kind != ITEM_LIST) {
        config_mistake(reader, item, "must be a list, in which each item starts with \"- \"");
    } else if (rest[0] == '[') {
        FOR_EACH_ITEM(entry, item)
            walk(reader, entry, (struct key_place){place.row, place.length + 2}, visit);
    } else if (item->kind != ITEM_MAP) {
        config_mistake(reader, item, "must hold lines of the form \"key: value\"");
    } else {
        FOR_EACH_ITEM(child, item) {
            struct key_place below = find_key(reader, place, child->key);
            if (below.row != NULL)
                walk(reader, child, below, visit);
            else
                refuse_key(reader, place, child);
        }
        if (is_entry)
            check_required(reader, place, item);
    }
}

static void check_shape(struct config_reader *reader, const struct yaml_item *item,
                        const struct config_key *key)
{
    bool is_list = key->kind == KEY_LIST ||
                   (key->kind == KEY_TEXT_OR_LIST && item->kind == ITEM_LIST) ||
                   (key->flag != NULL && flags_find(reader->line, key->flag)->kind == FLAG_LIST);

    if (item->kind != (is_list ? ITEM_LIST : ITEM_TEXT)) {
        config_mistake(reader, item, "must be %s",
                       is_list ? "a list, as in [a, b]" : "a single value");
        return;
    }
    FOR_EACH_ITEM(entry, item) {
        if (entry->kind != ITEM_TEXT)
            config_mistake(reader, entry, "is empty or not text");
    }
}

void config_check_keys(struct config_reader *reader)
{
    walk(reader, reader->root, (struct key_place){config_keys, 0}, check_shape);
}

static const char *joined(struct config_reader *reader, const struct yaml_item *list)
{
    struct buffer text = {0};

    FOR_EACH_ITEM(entry, list)
        buffer_printf(&text, "%s%s", entry == list->first ? "" : ",", entry->text);
    const char *kept = arena_text(&reader->options->arena, text.data);
    buffer_free(&text);
    return kept;
}

static const char *interval_text(struct config_reader *reader, const struct yaml_item *item)
{
    int64_t interval_ms;

    return config_interval(reader, item, &interval_ms)
               ? arena_printf(&reader->options->arena, "%" PRId64, interval_ms)
               : NULL;
}

/* The value as the flag takes it; NULL after a mistake. */
static const char *flag_text(struct config_reader *reader, const struct yaml_item *item,
                             const struct config_key *key)
{
    enum flag_kind kind = flags_find(reader->line, key->flag)->kind;
    struct arena *arena = &reader->options->arena;
    const char *file = reader->options->config_file;
    int64_t duration_ns;
    bool on;

    if (kind == FLAG_LIST)
        return joined(reader, item);
    if (kind == FLAG_BOOL && yaml_read_switch(item->text, &on))
        return on ? "true" : "false";
    if (key->kind == KEY_PATH && item->text[0] != '/')
        return arena_printf(arena, "%.*s%s", (int)(basename(file) - file), file, item->text);
    if (key->kind == KEY_INTERVAL)
        return interval_text(reader, item);
    if (key->kind == KEY_HOURS)
        return config_duration(reader, item, &duration_ns)
                   ? arena_printf(arena, "%.10g", to_seconds(duration_ns) / 3600)
                   : NULL;
    return kind != FLAG_DURATION || config_duration(reader, item, &duration_ns) ? item->text : NULL;
}

static void take_key(struct config_reader *reader, const struct yaml_item *item,
                     const struct config_key *key)
{
    const char *text = key->flag != NULL ? flag_text(reader, item, key) : NULL;

    if (text != NULL)
        (key->kind == KEY_OF_GROUP ? config_ignore : config_set)(reader, item, key->flag, text);
}

void config_take_keys(struct config_reader *reader)
{
    walk(reader, reader->root, (struct key_place){config_keys, 0}, take_key);
}
