/* The reading of one configuration file, shared by the files of this folder. */
#pragma once

#include "config/serve_options.h"
#include "yaml/tree.h"

struct config_reader {
    struct serve_options *options; /* its arena holds the tree */
    struct command_line *line;
    const struct yaml_item *root;
    enum config_schema schema;
    size_t mistakes;
    struct buffer *errors; /* NULL only counts them */
};

/* Each writes a line "file:line: key.of[0].item " and the rest. */
void config_mistake(struct config_reader *reader, const struct yaml_item *item, const char *format,
                    ...) PRINTF_LIKE(3, 4);
void config_warning(struct config_reader *reader, const struct yaml_item *item, const char *format,
                    ...) PRINTF_LIKE(3, 4);

/* "metrics[0].every", and the same after "file:line: ". */
const char *config_key_name(struct config_reader *reader, const struct yaml_item *item);
const char *config_place(struct config_reader *reader, const struct yaml_item *item);

struct flag_source *config_source(const struct config_reader *reader, const char *flag);

/* Checks the text, and gives it to the flag unless that or its variable was given. */
void config_set(struct config_reader *reader, const struct yaml_item *item, const char *flag,
                const char *text);

/* Checks the text and warns, for a flag that has no meaning here, but leaves the flag alone. */
void config_ignore(struct config_reader *reader, const struct yaml_item *item, const char *flag,
                   const char *text);

/* These report a mistake and return false if the item is not one. */
bool config_duration(struct config_reader *reader, const struct yaml_item *item, int64_t *out_ns);
bool config_milliseconds(struct config_reader *reader, const struct yaml_item *item,
                         int64_t *out_ms);
bool config_interval(struct config_reader *reader, const struct yaml_item *item, int64_t *out_ms);
bool config_choice(struct config_reader *reader, const struct yaml_item *item, const char *words,
                   int64_t *position);

/* keys.c: whether every key is known and of the right shape; then those that are simply a flag. */
void config_check_keys(struct config_reader *reader);
void config_take_keys(struct config_reader *reader);

/* The rest. They count on config_check_keys. `entry` is the one of 4.9.0's metrics, or NULL. */
void config_take_fields(struct config_reader *reader, const struct yaml_item *metrics);
void config_take_overrides(struct config_reader *reader, const struct yaml_item *entry);
void config_take_entities(struct config_reader *reader, const struct yaml_item *entry);
void config_take_enrichment(struct config_reader *reader, const struct yaml_item *entry);
