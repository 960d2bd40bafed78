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
    return **text == ',' || **text == '+' || **text == '\0';
}

static bool starts_part(const char *text)
{
    return (text[0] == 'g' || text[0] == 'i') && strchr(":+,", text[1]) != NULL;
}

/* Reads "g" or "i" with its list, and moves *text to what follows. No list is one of every id. */
static bool take_part(const char **text, struct selector *out, struct buffer *error)
{
    bool of_instances = *(*text)++ == 'i';
    bool has_list = **text == ':';

    do {
        size_t at = out->range_count;
        if (at == SELECTOR_MAX_RANGES) {
            buffer_printf(error, "a selector holds at most %d ids or ranges", SELECTOR_MAX_RANGES);
            return false;
        }
        const char *item = *text += has_list;
        out->ranges[at].of_instances = of_instances;
        out->ranges[at].last = UINT_MAX;
        if (has_list && !take_range(text, &out->ranges[at].first, &out->ranges[at].last)) {
            buffer_printf(error, "\"%.*s\" is not an id or a range such as 2-3",
                          (int)strcspn(item, ",+"), item);
            return false;
        }
        out->range_count++;
    } while (has_list && **text == ',' && !starts_part(*text + 1));
    return true;
}

bool selector_parse(const char *text, struct selector *out, struct buffer *error)
{
    *out = (struct selector){.kind = text[0]};
    if (text[0] != '\0' && strchr("fgi", text[0]) != NULL && text[1] == '\0')
        return true;
    if (strncmp(text, "f:", 2) == 0) {
        buffer_add(error, "f takes no ids; choose GPUs with g, as in g:0,2-3");
        return false;
    }
    for (const char *rest = text; starts_part(rest); rest++) {
        if (*rest != out->kind)
            out->kind = '+';
        if (!take_part(&rest, out, error))
            return false;
        if (*rest == '\0')
            return true;
    }
    buffer_printf(error, "\"%s\" is not a selector such as f, g, i, g:0,2-3 or g:0+i:2-4", text);
    return false;
}

static bool has_id(const struct selector *selector, bool of_instances, unsigned id)
{
    for (size_t i = 0; i < selector->range_count; i++)
        if (selector->ranges[i].of_instances == of_instances && id >= selector->ranges[i].first &&
            id <= selector->ranges[i].last)
            return true;
    return selector->range_count == 0 &&
           (selector->kind == 'f' || selector->kind == (of_instances ? 'i' : 'g'));
}

bool selector_has_gpu(const struct selector *selector, unsigned gpu)
{
    return has_id(selector, false, gpu);
}

bool selector_has_instance(const struct selector *selector, unsigned entity_id)
{
    return has_id(selector, true, entity_id);
}

void selector_append(struct selector *selector, unsigned gpu)
{
    if (selector->range_count == 0 || selector->ranges[selector->range_count - 1].last + 1 != gpu)
        selector->ranges[selector->range_count++].first = gpu;
    selector->ranges[selector->range_count - 1].last = gpu;
}
