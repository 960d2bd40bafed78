#include "config/settings.h"

#include "base/clock.h"
#include "config/serve_options_ignored.h"

#include <inttypes.h>
#include <string.h>

static const char *word_at(struct arena *arena, const char *words, int64_t position)
{
    while (position-- > 0)
        words += strcspn(words, "|") + 1;
    return arena_printf(arena, "%.*s", (int)strcspn(words, "|"), words);
}

static const char *value_of(struct arena *arena, const struct flag *flag)
{
    if (flag->kind == FLAG_BOOL)
        return *(bool *)flag->value ? "true" : "false";
    if (flag->kind == FLAG_TEXT)
        return arena_text(arena, *(const char **)flag->value);
    if (flag->kind == FLAG_LIST)
        return arena_text(arena, ((struct buffer *)flag->value)->data);
    int64_t number = *(int64_t *)flag->value;
    if (flag->kind == FLAG_CHOICE)
        return word_at(arena, flag->placeholder, number);
    if (flag->kind == FLAG_DURATION)
        return arena_printf(arena, "%.10gs", to_seconds(number));
    return number < flag->min ? "" : arena_printf(arena, "%" PRId64, number);
}

void settings_list(const struct command_line *line, struct arena *arena, setting_list *out)
{
    for (size_t i = 0; i < line->flag_count; i++) {
        const struct flag *flag = &line->flags[i];
        const struct flag_source *source = &line->sources[i];
        if (flag->variable == NULL)
            continue;
        *ARRAY_ADD(arena, out) = (struct setting){
            .flag = flag->name,
            .variable = flag->variable,
            .value = flag->value != NULL ? value_of(arena, flag) : arena_text(arena, source->text),
            .origin = source->origin,
            .place = source->place,
            .why_ignored = ignored_flag_reason(flag->name)};
    }
}
