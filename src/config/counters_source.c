#include "config/counters_source.h"

#include "base/log.h"
#include "config/counters_builtin.h"
#include "model/fields/catalog_fields.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define SHIPPED_DIRECTORY "/etc/dcgm-exporter/"

const char *counters_path(const struct serve_options *options)
{
    return options->collectors ? options->collectors : SHIPPED_DIRECTORY "default-counters.csv";
}

static struct counters *with_messages_logged(struct counters *counters, struct buffer *errors)
{
    log_lines(LEVEL_ERROR, errors->data);
    buffer_free(errors);
    if (counters != NULL)
        log_lines(LEVEL_WARN, counters->warnings.data);
    return counters;
}

static struct counters *listed_counters(const struct serve_options *options)
{
    struct buffer errors = {0};

    return with_messages_logged(counters_of_records(options->listed_fields.items,
                                                    options->listed_fields.count,
                                                    options->config_file, &errors),
                                &errors);
}

/*
 * Removing dcgm-exporter's package takes its files along, but not the flags that name them. Our
 * package puts one list there for all releases, so until it is edited it stands for the release's.
 */
static struct counters *builtin_for(const struct serve_options *options, const char *path)
{
    const char *name = path + strlen(SHIPPED_DIRECTORY);
    bool is_absent = access(path, F_OK) != 0 && errno == ENOENT;

    if (!is_absent && !counters_builtin_is_at(name, path))
        return NULL;
    struct counters *counters = counters_builtin(name, options->release);
    if (counters != NULL && is_absent && options->collectors != NULL)
        log_info("%s does not exist, so the built-in file of that name is used", path);
    return counters;
}

struct counters *counters_read(const struct serve_options *options)
{
    const char *path = counters_path(options);
    struct counters *counters = NULL;
    struct buffer errors = {0};

    if (options->listed_fields.count > 0)
        return listed_counters(options);
    if (strncmp(path, SHIPPED_DIRECTORY, strlen(SHIPPED_DIRECTORY)) == 0)
        counters = builtin_for(options, path);
    if (counters == NULL)
        counters = counters_load(path, &errors);
    return with_messages_logged(counters, &errors);
}

struct counters *counters_with_overrides(struct counters *counters,
                                         const struct serve_options *options)
{
    struct buffer errors = {0};

    if (counters == NULL)
        return NULL;
    buffer_clear(&counters->warnings);
    if (!field_overrides_apply(&options->overrides, counters, &counters->warnings, &errors)) {
        counters_free(counters);
        counters = NULL;
    }
    return with_messages_logged(counters, &errors);
}

const char *counter_written_name(const struct counter *row)
{
    return field_is_from_catalog(row->field) ? row->field->name : row->name;
}

void counters_write(const struct counters *counters, struct buffer *out)
{
    for (const struct counter *row = counters->rows; row < counters->rows + counters->count;
         row++) {
        buffer_printf(out, "%s,%s,\"", counter_written_name(row),
                      row->type != NULL ? row->type : "label");
        for (const char *c = row->help; *c != '\0'; c++)
            buffer_append(out, *c == '"' ? "\"\"" : c, *c == '"' ? 2 : 1);
        buffer_add(out, "\"\n");
    }
}
