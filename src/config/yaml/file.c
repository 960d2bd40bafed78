#include "config/yaml/file.h"

#include "base/text.h"
#include "config/yaml/reader.h"

#include <errno.h>
#include <string.h>

enum {
    MAX_FILE_KIB = 256,
    MAX_EXPANDED_KIB = 512,
};

static size_t mistakes_under(const struct config_reader *reader, enum config_schema schema)
{
    struct config_reader trial = *reader;

    trial.schema = schema;
    trial.errors = NULL;
    config_check_keys(&trial);
    return trial.mistakes;
}

/* Two releases gave version 2 different keys. A file with neither's marks has the nearer one's. */
static enum config_schema schema_of_version_2(const struct config_reader *reader)
{
    const struct yaml_item *metrics = yaml_find(reader->root, "metrics");

    if ((metrics != NULL && metrics->kind == ITEM_LIST) ||
        yaml_find(reader->root, "outputs") != NULL)
        return SCHEMA_2_OF_4_9_0;
    if (metrics != NULL || yaml_find(reader->root, "collections") != NULL)
        return SCHEMA_2_OF_4_8_4;
    size_t as_older = mistakes_under(reader, SCHEMA_2_OF_4_8_4),
           as_newer = mistakes_under(reader, SCHEMA_2_OF_4_9_0);
    if (as_older + as_newer == 0)
        return SCHEMA_2_OF_EITHER;
    return as_older < as_newer ? SCHEMA_2_OF_4_8_4 : SCHEMA_2_OF_4_9_0;
}

static bool choose_schema(struct config_reader *reader)
{
    const struct yaml_item *version = yaml_find(reader->root, "version");
    int64_t number;

    if (reader->root->kind == ITEM_EMPTY)
        config_mistake(reader, reader->root, "is empty; the least that it needs is \"version: 2\"");
    else if (version == NULL)
        config_mistake(reader, reader->root, "needs a line \"version: 2\" or \"version: 1\"");
    else if (version->kind != ITEM_TEXT || !parse_integer(version->text, 1, 2, &number))
        config_mistake(reader, version, "must be 1 or 2");
    else
        reader->options->signs.schema = number == 1 ? SCHEMA_1 : schema_of_version_2(reader);
    reader->schema = reader->options->signs.schema;
    if (reader->schema == SCHEMA_2_OF_EITHER)
        reader->schema = SCHEMA_2_OF_4_9_0;
    return reader->mistakes == 0;
}

static void check_outputs(struct config_reader *reader, const struct yaml_item *metrics)
{
    const struct yaml_item *outputs = yaml_find(reader->root, "outputs");

    if (metrics != NULL && metrics->count > 1)
        config_mistake(reader, metrics, "may have only one entry");
    if (outputs != NULL && outputs->count != 1)
        config_mistake(reader, outputs, "must have exactly one entry");
    else if (outputs == NULL && yaml_first_child(metrics) != NULL)
        config_mistake(reader, metrics,
                       "needs an output, as in \"outputs: {prometheus: {type: prometheus, schema: "
                       "dcgm/v1}}\"");
    FOR_EACH_ITEM(output, outputs) {
        const struct yaml_item *listen = yaml_find(output, "listen");
        config_choice(reader, yaml_find(output, "type"), "prometheus", NULL);
        config_choice(reader, yaml_find(output, "schema"), "dcgm/v1", NULL);
        if (listen != NULL && strchr(listen->text, ':') == NULL &&
            strcmp(listen->text, "none") != 0)
            config_mistake(reader, listen, "takes HOST:PORT or :PORT, not \"%.100s\"",
                           listen->text);
    }
}

static void take_logs(struct config_reader *reader)
{
    const struct yaml_item *embedded = yaml_find(reader->root, "sources.dcgm.embedded_log");
    const struct yaml_item *level = yaml_find(reader->root, "observability.logs.level");
    int64_t position;

    if (embedded != NULL)
        config_set(reader, embedded, "enable-dcgm-log", "true");
    if (level == NULL || !config_choice(reader, level, "debug|info|warn|error", &position))
        return;
    config_set(reader, level, "debug", position == LEVEL_DEBUG ? "true" : "false");
    if (config_source(reader, "debug")->origin == FROM_FILE)
        reader->options->least_logged = (enum log_level)position;
}

static void take_document(struct config_reader *reader)
{
    const struct yaml_item *metrics = yaml_find(reader->root, "metrics");

    if (!choose_schema(reader))
        return;
    config_check_keys(reader);
    if (reader->mistakes > 0)
        return;
    config_take_keys(reader);
    if (reader->schema != SCHEMA_2_OF_4_9_0) {
        config_take_fields(reader, metrics);
        config_take_overrides(reader, NULL);
        return;
    }
    const struct yaml_item *entry = yaml_first_child(metrics);
    check_outputs(reader, metrics);
    config_take_fields(reader, entry);
    config_take_overrides(reader, entry);
    config_take_entities(reader, entry);
    config_take_enrichment(reader, entry);
    take_logs(reader);
}

static bool read_text(struct config_reader *reader, const struct buffer *text)
{
    const char *path = reader->options->config_file;
    struct buffer cause = {0}, blanks = {0};
    size_t line;

    reader->root = yaml_tree_read(&reader->options->arena, text, MAX_EXPANDED_KIB, &line, &cause);
    if (reader->root != NULL) {
        take_document(reader);
    } else {
        text_make_printable(cause.data);
        buffer_printf(reader->errors, "%s:%zu: %s\n", path, line, cause.data);
    }
    bool well = reader->root != NULL && reader->mistakes == 0;
    yaml_point_out_blanks(text, &blanks);
    if (!well && blanks.length > 0)
        buffer_printf(reader->errors, "%s: this may be the cause%s\n", path, blanks.data);
    buffer_free(&cause);
    buffer_free(&blanks);
    return well;
}

bool config_file_read(struct command_line *line, struct serve_options *options,
                      struct buffer *errors)
{
    struct config_reader reader = {.options = options, .line = line, .errors = errors};
    struct buffer text = {0};
    int error = buffer_read_file(&text, options->config_file, (size_t)MAX_FILE_KIB * 1024);

    if (error == EFBIG)
        buffer_printf(errors, "%s: the file is larger than the limit of %d KiB\n",
                      options->config_file, MAX_FILE_KIB);
    else if (error != 0)
        buffer_printf(errors, "%s: cannot read the file: %s\n", options->config_file,
                      buffer_read_problem(error));
    bool well = error == 0 && read_text(&reader, &text);
    buffer_free(&text);
    return well;
}
