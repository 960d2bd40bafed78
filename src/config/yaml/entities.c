/* The keys under `entities`, turned into the selectors of -d, -s and -p. */
#include "config/yaml/reader.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

enum {
    MAX_INDICES = 1024
};

static int compare_indices(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

    return (a > b) - (a < b);
}

/* As ranges, of which a selector holds far fewer than a list may have indices. */
static void add_indices(struct config_reader *reader, const struct yaml_item *list,
                        struct buffer *selector)
{
    int64_t indices[MAX_INDICES] = {0};

    if (list->count == 0 || list->count > MAX_INDICES) {
        config_mistake(reader, list, "must list 1 to %d indices, or be all or none", MAX_INDICES);
        return;
    }
    FOR_EACH_ITEM(item, list) {
        if (!parse_integer(item->text, 0, UINT_MAX, &indices[item->position]))
            config_mistake(reader, item, "takes a whole number from 0, not \"%.100s\"", item->text);
    }
    qsort(indices, list->count, sizeof(*indices), compare_indices);
    for (size_t first = 0, last = 0; first < list->count; first = ++last) {
        while (last + 1 < list->count && indices[last + 1] <= indices[last] + 1)
            last++;
        buffer_printf(selector, "%c%" PRId64, first == 0 ? ':' : ',', indices[first]);
        if (indices[last] != indices[first])
            buffer_printf(selector, "-%" PRId64, indices[last]);
    }
}

static void add_selection(struct config_reader *reader, const struct yaml_item *item, char letter,
                          bool is_all_if_absent, struct buffer *selector)
{
    bool is_word = item != NULL && item->kind == ITEM_TEXT;

    if (item == NULL ? !is_all_if_absent : is_word && strcmp(item->text, "none") == 0)
        return;
    buffer_printf(selector, "%s%c", selector->length > 0 ? "+" : "", letter);
    if (is_word && strcmp(item->text, "all") != 0)
        config_mistake(reader, item, "takes all, none or a list such as [0, 1], not \"%.100s\"",
                       item->text);
    else if (item != NULL && !is_word)
        add_indices(reader, item, selector);
}

/* "" if it selects nothing. */
static const char *selector_of(struct config_reader *reader, const struct yaml_item *block,
                               const char *wholes, const char *parts, bool is_all_if_absent)
{
    struct buffer text = {0};

    add_selection(reader, yaml_find(block, wholes), 'g', is_all_if_absent, &text);
    add_selection(reader, yaml_find(block, parts), 'i', is_all_if_absent, &text);
    const char *kept = arena_text(&reader->options->arena, text.data);
    buffer_free(&text);
    return kept;
}

static void take_gpus(struct config_reader *reader, const struct yaml_item *block)
{
    const struct yaml_item *policy = yaml_find(block, "policy");
    int64_t is_explicit = 0;
    struct selector selector;
    struct buffer problem = {0};

    if (policy != NULL && !config_choice(reader, policy, "flex|explicit", &is_explicit))
        return;
    const char *text = is_explicit ? selector_of(reader, block, "gpus", "instances", false) : "f";
    if (!is_explicit && (yaml_find(block, "gpus") != NULL || yaml_find(block, "instances") != NULL))
        config_mistake(reader, block, "can have gpus or instances only with \"policy: explicit\"");
    else if (text[0] == '\0')
        config_mistake(reader, block, "selects nothing; give it gpus or instances");
    else if (!selector_parse(text, &selector, &problem))
        config_mistake(reader, block, "cannot be used: %s", problem.data);
    else
        config_set(reader, block, "devices", text);
    buffer_free(&problem);
}

static void take_others(struct config_reader *reader, const struct yaml_item *block,
                        const char *parts, const char *flag)
{
    if (block == NULL)
        return;
    const char *text = selector_of(reader, block, "indices", parts, true);
    config_set(reader, block, flag, strcmp(text, "g+i") == 0 ? "f" : text);
}

void config_take_entities(struct config_reader *reader, const struct yaml_item *entry)
{
    const struct yaml_item *gpu = yaml_find(entry, "entities.gpu");

    if (gpu != NULL)
        take_gpus(reader, gpu);
    take_others(reader, yaml_find(entry, "entities.switch"), "links", "switch-devices");
    take_others(reader, yaml_find(entry, "entities.cpu"), "cores", "cpu-devices");
}
