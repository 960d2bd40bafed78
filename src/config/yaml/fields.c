/* The keys that list fields, and those that give some of them an interval or a window. */
#include "base/clock.h"
#include "config/yaml/reader.h"

#include <inttypes.h>
#include <string.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."

enum {
    MAX_LISTED_FIELDS = 4096,
    MAX_OVERRIDES = 256,
    MAX_OVERRIDE_PATTERNS = 1024, /* in all */
};

static bool list_is_replaced(const struct config_reader *reader)
{
    const struct flag_source *map = config_source(reader, "configmap-data");

    return config_source(reader, "collectors")->origin > FROM_FILE ||
           (map->origin > FROM_FILE && map->text[0] != '\0' && strcmp(map->text, "none") != 0);
}

void config_take_fields(struct config_reader *reader, const struct yaml_item *metrics)
{
    struct serve_options *options = reader->options;
    const struct yaml_item *fields = yaml_find(metrics, "fields");
    bool is_newest = reader->schema == SCHEMA_2_OF_4_9_0;
    bool has_file = yaml_find(metrics, "file") != NULL;

    options->overrides.fit_the_list = is_newest && !list_is_replaced(reader);
    if (metrics != NULL && (fields != NULL ? has_file : is_newest && !has_file))
        config_mistake(reader, metrics, "must have exactly one of file and fields");
    if (fields != NULL && (fields->count == 0 || fields->count > MAX_LISTED_FIELDS))
        config_mistake(reader, fields, "must list 1 to %d fields", MAX_LISTED_FIELDS);
    if (reader->mistakes > 0 || list_is_replaced(reader))
        return;
    FOR_EACH_ITEM(item, fields) {
        const struct counter_record record = {
            yaml_find(item, "name")->text,
            yaml_find(item, is_newest ? "prometheus_type" : "prometheusType")->text,
            yaml_find(item, "help")->text, item->line};
        FOR_EACH(earlier, options->listed_fields) {
            if (strcmp(earlier->name, record.name) == 0) {
                config_mistake(reader, item, "repeats %.100s, which line %zu lists", record.name,
                               earlier->line);
                return;
            }
        }
        *ARRAY_ADD(&options->arena, &options->listed_fields) = record;
    }
}

static bool take_patterns(struct config_reader *reader, const struct yaml_item *list,
                          struct field_override *override)
{
    struct serve_options *options = reader->options;
    size_t count = list->count, before = reader->mistakes;

    FOR_EACH(earlier, options->overrides.list)
        count += earlier->patterns.count;
    if (count > MAX_OVERRIDE_PATTERNS) {
        config_mistake(reader, list, "goes past the limit of %d patterns in all",
                       MAX_OVERRIDE_PATTERNS);
        return false;
    }
    FOR_EACH_ITEM(item, list) {
        struct buffer problem = {0};
        if (!field_pattern_check(item->text, &problem))
            config_mistake(reader, item, "is not a name, a wildcard or a /pattern/: %s",
                           problem.data);
        buffer_free(&problem);
        *ARRAY_ADD(&options->arena, &override->patterns) = item->text;
    }
    return reader->mistakes == before;
}

static void take_window(struct config_reader *reader, const struct yaml_item *window,
                        const struct field_override *override)
{
    static const struct {
        unsigned field_id;
        const char *flag;
    } counts[] = {{FIELD_EXP_XID_COUNT, "xid-count-window-size"},
                  {FIELD_EXP_CLOCK_EVENTS, "clock-events-count-window-size"}};
    int64_t window_ms;
    bool is_used = false;

    if (!config_milliseconds(reader, window, &window_ms))
        return;
    for (size_t i = 0; i < ARRAY_LEN(counts); i++) {
        const char *earlier = config_source(reader, counts[i].flag)->place;
        if (!field_override_matches(override, field_by_id(counts[i].field_id)))
            continue;
        is_used = true;
        if (earlier != NULL)
            config_mistake(reader, window, "is the second window of %s, after %s",
                           field_by_id(counts[i].field_id)->name, earlier);
        config_set(reader, window, counts[i].flag,
                   arena_printf(&reader->options->arena, "%" PRId64, window_ms));
    }
    if (!is_used)
        config_warning(reader, window,
                       "is ignored: it matches neither DCGM_EXP_XID_ERRORS_COUNT nor "
                       "DCGM_EXP_CLOCK_EVENTS_COUNT");
}

static void check_name(struct config_reader *reader, const struct yaml_item *group)
{
    const struct yaml_item *name = yaml_find(group, "name");

    if (name == NULL)
        return;
    if (reader->schema == SCHEMA_2_OF_4_9_0 &&
        name->text[strspn(name->text, NAME_CHARACTERS)] != '\0')
        config_mistake(reader, name, "may hold only letters, digits, _, - and .");
    for (const struct yaml_item *earlier = group->parent->first; earlier != group;
         earlier = earlier->next) {
        const struct yaml_item *other = yaml_find(earlier, "name");
        if (other != NULL && strcmp(other->text, name->text) == 0)
            config_mistake(reader, name, "repeats the name on line %zu", other->line);
    }
}

/* In 4.8.4, the collection of every field sets the exporter's interval. */
static void take_usual_interval(struct config_reader *reader, const struct yaml_item *every,
                                int64_t interval_ms)
{
    if (config_source(reader, "collect-interval")->place != NULL)
        config_mistake(reader, every->parent, "is the second collection of \"*\"");
    config_set(reader, every, "collect-interval",
               arena_printf(&reader->options->arena, "%" PRId64, interval_ms));
}

static void take_group(struct config_reader *reader, const struct yaml_item *group,
                       const struct yaml_item *patterns, const struct yaml_item *every)
{
    struct serve_options *options = reader->options;
    const struct yaml_item *window = yaml_find(group, "window");
    struct field_override override = {.place = config_place(reader, group)};
    int64_t interval_ms = 0;

    check_name(reader, group);
    if ((every == NULL) == (window == NULL)) {
        config_mistake(reader, group, "must have exactly one of every and window");
        return;
    }
    if (!take_patterns(reader, patterns, &override) ||
        (every != NULL && !config_interval(reader, every, &interval_ms)))
        return;
    override.interval_ns = interval_ms * MS;
    if (window != NULL)
        take_window(reader, window, &override);
    if (every != NULL && reader->schema == SCHEMA_2_OF_4_8_4 && patterns->count == 1 &&
        strcmp(patterns->first->text, "*") == 0)
        take_usual_interval(reader, every, interval_ms);
    else
        *ARRAY_ADD(&options->arena, &options->overrides.list) = override;
}

void config_take_overrides(struct config_reader *reader, const struct yaml_item *entry)
{
    static const struct {
        const char *groups, *patterns, *interval;
    } keys[] = {[SCHEMA_1] = {"collection.watchGroups", "fields", "interval"},
                [SCHEMA_2_OF_4_8_4] = {"collections", "metrics.include", "every"},
                [SCHEMA_2_OF_4_9_0] = {"overrides", "match", "every"}};
    const struct yaml_item *groups =
        yaml_find(entry != NULL ? entry : reader->root, keys[reader->schema].groups);

    if (groups != NULL && groups->count > MAX_OVERRIDES) {
        config_mistake(reader, groups, "has more than the limit of %d items", MAX_OVERRIDES);
        return;
    }
    FOR_EACH_ITEM(group, groups)
        take_group(reader, group, yaml_find(group, keys[reader->schema].patterns),
                   yaml_find(group, keys[reader->schema].interval));
}
