#include "config/yaml/reader.h"

#include "base/clock.h"
#include "base/text.h"
#include "config/flags_value.h"
#include "config/serve_options_ignored.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_MISTAKES_SHOWN = 20
};

/* NOLINTNEXTLINE(misc-no-recursion): a tree's depth is limited */
static void add_key_name(const struct yaml_item *item, struct buffer *name)
{
    if (item->parent->parent != NULL)
        add_key_name(item->parent, name);
    if (item->key != NULL)
        buffer_printf(name, "%s%.64s", name->length > 0 ? "." : "", item->key);
    else
        buffer_printf(name, "[%zu]", item->position);
}

const char *config_key_name(struct config_reader *reader, const struct yaml_item *item)
{
    struct buffer name = {0};

    if (item->parent == NULL)
        return "the file";
    add_key_name(item, &name);
    text_make_printable(name.data);
    const char *kept = arena_text(&reader->options->arena, name.data);
    buffer_free(&name);
    return kept;
}

const char *config_place(struct config_reader *reader, const struct yaml_item *item)
{
    return arena_printf(&reader->options->arena, "%s:%zu: %s", reader->options->config_file,
                        item->line, config_key_name(reader, item));
}

PRINTF_LIKE(4, 0)
static void report(struct config_reader *reader, struct buffer *to, const struct yaml_item *item,
                   const char *format, va_list arguments)
{
    char cause[512];

    vsnprintf(cause, sizeof(cause), format, arguments);
    text_make_printable(cause);
    buffer_printf(to, "%s %s\n", config_place(reader, item), cause);
}

void config_mistake(struct config_reader *reader, const struct yaml_item *item, const char *format,
                    ...)
{
    va_list arguments;

    if (++reader->mistakes > MAX_MISTAKES_SHOWN || reader->errors == NULL)
        return;
    va_start(arguments, format);
    report(reader, reader->errors, item, format, arguments);
    va_end(arguments);
}

void config_warning(struct config_reader *reader, const struct yaml_item *item, const char *format,
                    ...)
{
    va_list arguments;

    va_start(arguments, format);
    report(reader, &reader->options->warnings, item, format, arguments);
    va_end(arguments);
}

struct flag_source *config_source(const struct config_reader *reader, const char *flag)
{
    return &reader->line->sources[flags_find(reader->line, flag) - reader->line->flags];
}

static bool store(struct config_reader *reader, const struct yaml_item *item,
                  const struct flag *flag, const char *text)
{
    struct buffer expected = {0};
    bool well = flag_store(flag, text, &expected);

    if (!well)
        config_mistake(reader, item, "takes %s, not \"%.100s\"", expected.data, text);
    buffer_free(&expected);
    return well;
}

static void warn_if_ignored(struct config_reader *reader, const struct yaml_item *item,
                            const char *flag, const char *text)
{
    if (ignored_flag_asks(flag, text))
        config_warning(reader, item, "is ignored: %s", ignored_flag_reason(flag));
}

void config_set(struct config_reader *reader, const struct yaml_item *item, const char *name,
                const char *text)
{
    struct flag flag = *flags_find(reader->line, name);
    struct flag_source *source = config_source(reader, name);

    if (source->origin > FROM_FILE)
        flag.value = NULL;
    if (!store(reader, item, &flag, text))
        return;
    source->place = config_place(reader, item);
    if (source->origin > FROM_FILE)
        return;
    source->origin = FROM_FILE;
    source->text = text;
    warn_if_ignored(reader, item, name, text);
}

void config_ignore(struct config_reader *reader, const struct yaml_item *item, const char *flag,
                   const char *text)
{
    if (store(reader, item, flags_find(reader->line, flag), text))
        warn_if_ignored(reader, item, flag, text);
}

/* A bare number could be the seconds of one flag or the milliseconds of another. */
bool config_duration(struct config_reader *reader, const struct yaml_item *item, int64_t *out_ns)
{
    if (parse_duration(item->text, out_ns) && (*out_ns == 0 || strpbrk(item->text, "hms") != NULL))
        return true;
    config_mistake(reader, item,
                   "takes a duration with its unit, such as 500ms, 30s or 1m30s, not \"%.100s\"",
                   item->text);
    return false;
}

bool config_milliseconds(struct config_reader *reader, const struct yaml_item *item,
                         int64_t *out_ms)
{
    int64_t duration_ns;

    if (!config_duration(reader, item, &duration_ns))
        return false;
    *out_ms = duration_ns / MS;
    if (duration_ns > 0 && duration_ns % MS == 0)
        return true;
    config_mistake(reader, item, "takes whole milliseconds above 0, not \"%.100s\"", item->text);
    return false;
}

bool config_interval(struct config_reader *reader, const struct yaml_item *item, int64_t *out_ms)
{
    const struct flag *usual = flags_find(reader->line, "collect-interval");
    const struct flag range = {
        .kind = FLAG_DURATION, .min = usual->min * MS, .max = usual->max * MS};

    return config_milliseconds(reader, item, out_ms) && store(reader, item, &range, item->text);
}

bool config_choice(struct config_reader *reader, const struct yaml_item *item, const char *words,
                   int64_t *position)
{
    return store(reader, item,
                 &(struct flag){.kind = FLAG_CHOICE, .placeholder = words, .value = position},
                 item->text);
}
