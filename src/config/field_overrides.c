#include "config/field_overrides.h"

#include "config/allow_list.h"

#include <fnmatch.h>
#include <string.h>

enum {
    MAX_PATTERN_BYTES = 256
};

static struct allow_list *compile(const char *pattern, struct buffer *problem)
{
    size_t length = strlen(pattern);
    struct buffer whole = {0};

    if (length < 3 || pattern[length - 1] != '/') {
        buffer_add(problem, "it must end with a / too, and cannot be empty");
        return NULL;
    }
    buffer_printf(&whole, "^(?:%.*s)$", (int)length - 2, pattern + 1);
    struct allow_list *expression = allow_list_new(whole.data, problem);
    buffer_free(&whole);
    return expression;
}

bool field_pattern_check(const char *pattern, struct buffer *problem)
{
    if (strlen(pattern) > MAX_PATTERN_BYTES)
        buffer_printf(problem, "it is longer than the limit of %d bytes", MAX_PATTERN_BYTES);
    else if (pattern[0] == '@')
        buffer_add(problem, "a leading @ is reserved");
    else if (pattern[0] == '/')
        allow_list_free(compile(pattern, problem));
    return problem->length == 0;
}

/*
 * An exact name may be any of the field's. The others go by the name that is served. Returns a
 * pattern that gave up on some name, or NULL.
 */
static const char *mark_matches(const struct field_override *override, const struct counter *rows,
                                size_t count, bool *matches)
{
    const char *costly = NULL;

    FOR_EACH(each, override->patterns) {
        const char *pattern = *each;
        char spelling[FIELD_NAME_SIZE];
        struct buffer unused = {0};
        bool gave_up = false;
        struct allow_list *expression = pattern[0] == '/' ? compile(pattern, &unused) : NULL;
        const struct field *named = field_by_name(pattern, spelling);
        for (size_t i = 0; i < count; i++)
            matches[i] |= expression != NULL
                              ? allow_list_matches(expression, rows[i].name, &gave_up)
                              : rows[i].field == named ||
                                    strcmp(pattern, rows[i].field->name) == 0 ||
                                    fnmatch(pattern, rows[i].name, 0) == 0;
        allow_list_free(expression);
        buffer_free(&unused);
        if (gave_up)
            costly = pattern;
    }
    return costly;
}

bool field_override_matches(const struct field_override *override, const struct field *field)
{
    struct counter row = {.field = field};
    bool matches = false;

    TEXT_COPY(row.name, field->name);
    mark_matches(override, &row, 1, &matches);
    return matches;
}

static void apply(const struct field_override *override, struct counters *counters,
                  struct buffer *problems)
{
    bool *matches = xcalloc(counters->count, sizeof(*matches));
    const char *misfit = NULL;
    bool is_used = false;
    const char *costly = mark_matches(override, counters->rows, counters->count, matches);

    for (size_t i = 0; i < counters->count; i++) {
        struct counter *row = &counters->rows[i];
        bool is_count =
            row->field->id == FIELD_EXP_XID_COUNT || row->field->id == FIELD_EXP_CLOCK_EVENTS;
        if (!matches[i])
            continue;
        is_used = true;
        if (override->interval_ns > 0 ? row->interval_ns > 0 : !is_count) {
            misfit = row->name;
        } else if (override->interval_ns > 0) {
            row->interval_ns = override->interval_ns;
            row->interval_place = override->place;
        }
    }
    if (costly != NULL)
        buffer_printf(problems,
                      "%s has the pattern %s, which takes too many steps on a field's name; "
                      "write it without a repeat inside a repeat\n",
                      override->place, costly);
    else if (misfit != NULL)
        buffer_printf(problems, "%s matches %s, which %s\n", override->place, misfit,
                      override->interval_ns > 0 ? "already has its interval from an earlier item"
                                                : "has no window");
    else if (!is_used && override->interval_ns > 0)
        buffer_printf(problems, "%s matches none of the listed fields\n", override->place);
    free(matches);
}

bool field_overrides_apply(const struct field_overrides *overrides, struct counters *counters,
                           struct buffer *warnings, struct buffer *errors)
{
    size_t before = errors->length;

    FOR_EACH(override, overrides->list)
        apply(override, counters, overrides->fit_the_list ? errors : warnings);
    return errors->length == before;
}
