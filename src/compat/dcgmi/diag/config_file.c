#include "compat/dcgmi/diag/config_file.h"

#include "yaml/tree.h"

#include <string.h>

#define SPEC "dcgm-diag-v1"

enum {
    MAX_SKUS = 1024,
    MAX_EXPANDED_KIB = 2 * DIAG_FILE_MAX_KIB,
};

struct file_reader {
    struct arena *arena;
    const char *path;
    struct buffer *error;
};

static const char *place_of(const struct file_reader *reader, const struct yaml_item *item)
{
    return arena_printf(reader->arena, "%.200s:%zu", reader->path, item->line);
}

static bool mistake(const struct file_reader *reader, const struct yaml_item *item,
                    const char *text)
{
    buffer_printf(reader->error, "%s: %s", place_of(reader, item), text);
    return false;
}

static bool add_value(const struct file_reader *reader, const char *test, const char *name,
                      const struct yaml_item *item, struct diag_sku *sku)
{
    const char *value = item->kind == ITEM_TEXT    ? item->text
                        : item->kind == ITEM_EMPTY ? ""
                                                   : "...";

    return parameters_add(reader->arena, &sku->parameters,
                          (struct diag_parameter){test, name, value, place_of(reader, item)},
                          reader->error);
}

static bool read_test(const struct file_reader *reader, const struct yaml_item *test,
                      struct diag_sku *sku)
{
    if (test->kind != ITEM_MAP && test->kind != ITEM_EMPTY)
        return mistake(reader, test, "expected name, id, or a test with its parameters under it");
    FOR_EACH_ITEM(item, test) {
        if (item->kind != ITEM_MAP) {
            if (!add_value(reader, test->key, item->key, item, sku))
                return false;
            continue;
        }
        FOR_EACH_ITEM(part, item) {
            const char *name = arena_printf(reader->arena, "%.200s.%.200s", item->key, part->key);
            if (!add_value(reader, test->key, name, part, sku))
                return false;
        }
    }
    return true;
}

static bool read_id(const struct yaml_item *id, uint32_t *out)
{
    if (id == NULL || id->kind != ITEM_TEXT)
        return false;
    const char *digits = id->text + (strncasecmp(id->text, "0x", 2) == 0 ? 2 : 0);
    size_t length = strspn(digits, "0123456789abcdefABCDEF");
    *out = (uint32_t)strtoul(digits, NULL, 16);
    return length >= 1 && length <= 8 && digits[length] == '\0';
}

static bool read_sku(const struct file_reader *reader, const struct yaml_item *entry,
                     diag_skus *skus)
{
    struct diag_sku sku = {0};

    if (entry->kind != ITEM_MAP || !read_id(yaml_find(entry, "id"), &sku.device_id))
        return mistake(reader, entry,
                       "each entry needs an id, which is a PCI device id such as 2330");
    if (diag_file_find(skus, sku.device_id) != NULL)
        return mistake(reader, entry, "an earlier entry has the same id");
    if (skus->count == MAX_SKUS)
        return mistake(reader, entry, "there may be 1024 entries");
    FOR_EACH_ITEM(test, entry) {
        if (strcmp(test->key, "id") != 0 && strcmp(test->key, "name") != 0 &&
            !read_test(reader, test, &sku))
            return false;
    }
    *ARRAY_ADD(reader->arena, skus) = sku;
    return true;
}

static bool read_document(const struct file_reader *reader, const struct yaml_item *root,
                          struct diag_plan *plan, diag_skus *skus)
{
    const struct yaml_item *spec = yaml_find(root, "spec"), *list = yaml_find(root, "skus");

    if (spec == NULL || spec->kind != ITEM_TEXT || strcmp(spec->text, SPEC) != 0)
        return mistake(reader, spec != NULL ? spec : root,
                       "the file needs the line \"spec: " SPEC "\"");
    if (list == NULL || list->kind != ITEM_LIST)
        return mistake(reader, list != NULL ? list : root, "the file needs a list named skus");
    FOR_EACH_ITEM(item, root) {
        if (item != spec && item != list && strcmp(item->key, "version") != 0)
            plan_note(plan, arena_printf(plan->arena, "%s: %.100s has no meaning here.",
                                         place_of(reader, item), item->key));
    }
    FOR_EACH_ITEM(entry, list) {
        if (!read_sku(reader, entry, skus))
            return false;
    }
    return true;
}

bool diag_file_parse(struct diag_plan *plan, const char *path, const struct buffer *text,
                     diag_skus *skus, struct buffer *error)
{
    const struct file_reader reader = {plan->arena, path, error};
    struct buffer cause = {0}, blanks = {0};
    size_t line;
    const struct yaml_item *root =
        yaml_tree_read(plan->arena, text, MAX_EXPANDED_KIB, &line, &cause);

    if (root == NULL)
        buffer_printf(error, "%.200s:%zu: %s", path, line, cause.data);
    bool well = root != NULL && read_document(&reader, root, plan, skus);
    yaml_point_out_blanks(text, &blanks);
    /* Here an unknown key is no mistake, so a hidden blank in one would drop a limit. */
    if (blanks.length > 0 && well)
        plan_note(plan, arena_printf(plan->arena, "%.200s may be misread%s.", path, blanks.data));
    else if (blanks.length > 0)
        buffer_printf(error, ". This may be the cause%s", blanks.data);
    buffer_free(&cause);
    buffer_free(&blanks);
    return well;
}

const struct diag_sku *diag_file_find(const diag_skus *skus, uint32_t device_id)
{
    FOR_EACH(sku, *skus) {
        if (sku->device_id == device_id)
            return sku;
    }
    return NULL;
}
