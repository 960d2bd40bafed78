#include "config/selector.h"

#include <limits.h>
#include <string.h>

/* Reads digits and moves *text past them. */
static bool take_id(const char **text, unsigned *out)
{
    const char *start = *text;
    uint64_t id = 0;

    for (; **text >= '0' && **text <= '9' && id <= UINT_MAX; (*text)++)
        id = id * 10 + (uint64_t)(**text - '0');
    *out = (unsigned)id;
    return *text != start && id <= UINT_MAX;
}

static bool take_range(const char **text, unsigned *first, unsigned *last)
{
    if (!take_id(text, first))
        return false;
    *last = *first;
    if (**text == '-') {
        (*text)++;
        if (!take_id(text, last))
            return false;
    }
    return **text == ',' || **text == '\0';
}

static bool parse_ranges(const char *text, struct selector *out, struct buffer *error)
{
    do {
        const char *item = text;
        size_t at = out->range_count;
        if (at == SELECTOR_MAX_RANGES) {
            buffer_printf(error, "a selector holds at most %d ids or ranges", SELECTOR_MAX_RANGES);
            return false;
        }
        if (!take_range(&text, &out->ranges[at].first, &out->ranges[at].last)) {
            buffer_printf(error, "\"%.*s\" is not an id or a range such as 2-3",
                          (int)strcspn(item, ","), item);
            return false;
        }
        out->range_count++;
    } while (*text++ == ',');
    return true;
}

bool selector_parse(const char *text, struct selector *out, struct buffer *error)
{
    *out = (struct selector){.kind = text[0]};
    if (text[0] == '\0' || strchr("fgi", text[0]) == NULL || (text[1] != '\0' && text[1] != ':')) {
        buffer_printf(error, "\"%s\" is not a selector such as f, g, i or g:0,2-3", text);
        return false;
    }
    if (text[1] == '\0')
        return true;
    if (out->kind == 'f') {
        buffer_add(error, "f takes no ids; choose GPUs with g, as in g:0,2-3");
        return false;
    }
    return parse_ranges(text + 2, out, error);
}

static bool has_id(const struct selector *selector, unsigned id)
{
    for (size_t i = 0; i < selector->range_count; i++)
        if (id >= selector->ranges[i].first && id <= selector->ranges[i].last)
            return true;
    return selector->range_count == 0;
}

bool selector_has_gpu(const struct selector *selector, unsigned gpu)
{
    return (selector->kind == 'f' || selector->kind == 'g') && has_id(selector, gpu);
}

bool selector_has_instance(const struct selector *selector, unsigned entity_id)
{
    return (selector->kind == 'f' || selector->kind == 'i') && has_id(selector, entity_id);
}

void selector_append(struct selector *selector, unsigned gpu)
{
    if (selector->range_count == 0 || selector->ranges[selector->range_count - 1].last + 1 != gpu)
        selector->ranges[selector->range_count++].first = gpu;
    selector->ranges[selector->range_count - 1].last = gpu;
}
