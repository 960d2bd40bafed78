#include "compat/dcgmi/entities.h"

#include "codec/json_text.h"
#include "compat/dcgmi/remote.h"
#include "model/fields/field.h"
#include "model/messages.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

json_int_t member_number(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

json_t *item_with(const json_t *array, const char *key, json_int_t number)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        if (member_number(json_array_get(array, i), key) == number)
            return json_array_get(array, i);
    }
    return NULL;
}

bool has_number(const json_t *array, json_int_t number)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        if (json_integer_value(json_array_get(array, i)) == number)
            return true;
    }
    return false;
}

static int add_gpu(json_int_t id, const json_t *known, json_t *gpus)
{
    if (known != NULL ? item_with(known, "gpu", id) == NULL : id >= MAX_GPUS)
        return fail_with(OUTCOME_BAD_PARAMETER, "There is no GPU %" JSON_INTEGER_FORMAT, id);
    if (!has_number(gpus, id))
        json_array_append_new(gpus, json_integer(id));
    return OUTCOME_OK;
}

static int add_by_uuid(const char *uuid, const json_t *known, json_t *gpus)
{
    for (size_t i = 0; i < json_array_size(known); i++) {
        const json_t *gpu = json_array_get(known, i);
        if (strcasecmp(uuid, member_text(gpu, "uuid")) == 0)
            return add_gpu(member_number(gpu, "gpu"), known, gpus);
    }
    return fail_with(OUTCOME_BAD_PARAMETER, "There is no GPU %s", uuid);
}

/* "3" or "{0-3}". */
static bool parse_range(const char *text, int64_t *first, int64_t *last)
{
    char low[12], high[12];
    int length = 0;

    if (sscanf(text, "{%11[0-9]-%11[0-9]}%n", low, high, &length) == 2 && text[length] == '\0')
        return parse_integer(low, 0, INT32_MAX, first) &&
               parse_integer(high, *first, INT32_MAX, last);
    return parse_integer(text, 0, INT32_MAX, first) && parse_integer(text, 0, INT32_MAX, last);
}

/* Whether the item starts with one of these words, which are separated by spaces, and a colon. */
static bool has_kind(const char *item, const char *kinds)
{
    size_t length = strcspn(item, ":");

    for (const char *kind = kinds; *kind != '\0'; kind += strspn(kind, " ")) {
        size_t kind_length = strcspn(kind, " ");
        if (item[length] == ':' && length == kind_length && strncasecmp(item, kind, length) == 0)
            return true;
        kind += kind_length;
    }
    return false;
}

static int add_entity(const char *item, const json_t *known, json_t *gpus)
{
    static const char other_kinds[] = "instance i compute_instance c vgpu v nvswitch n link l cpu "
                                      "core cx gpu_link switch_link";
    const char *id = has_kind(item, "gpu g") ? strchr(item, ':') + 1 : item;
    int64_t first, last;
    int outcome = OUTCOME_OK;

    if (has_kind(item, other_kinds) || strchr(item, '/') != NULL)
        return fail_with(OUTCOME_NOT_SUPPORTED, "%s is not a whole GPU, and only those are served",
                         item);
    if (strncasecmp(id, "GPU-", 4) == 0)
        return add_by_uuid(id, known, gpus);
    if (!parse_range(id, &first, &last))
        return fail_with(OUTCOME_BAD_PARAMETER, "\"%s\" is not an entity, such as 0 or gpu:{0-3}",
                         item);
    while (first <= last && outcome == OUTCOME_OK)
        outcome = add_gpu(first++, known, gpus);
    return outcome;
}

int entities_parse(const char *list, const json_t *status, json_t *gpus)
{
    char *copy = xstrdup(list);
    int outcome = OUTCOME_OK;

    for (char *rest = copy, *item; outcome == OUTCOME_OK && (item = strsep(&rest, ",")) != NULL;)
        outcome = add_entity(item, json_object_get(status, "gpus"), gpus);
    free(copy);
    return outcome;
}

int field_ids_parse(const char *list, json_t *ids)
{
    char *copy = xstrdup(list);
    int outcome = OUTCOME_OK;
    int64_t id;

    for (char *rest = copy, *item; outcome == OUTCOME_OK && (item = strsep(&rest, ",")) != NULL;) {
        if (parse_integer(item, 0, UINT16_MAX, &id) && field_by_id((unsigned)id) != NULL)
            json_array_append_new(ids, json_integer(id));
        else
            outcome = fail_with(OUTCOME_BAD_PARAMETER, "\"%s\" is not the id of a field", item);
    }
    free(copy);
    return outcome;
}

/* *item is NULL if the list lacks it. */
static int fetch_listed(struct invocation *run, const char *command, const char *list, int64_t id,
                        json_t **item)
{
    json_t *reply;
    int outcome = ask_engine(run, request_new(command, NULL), "list the groups", &reply);

    *item = json_incref(item_with(json_object_get(reply, list), "id", id));
    json_decref(reply);
    return outcome;
}

int group_fetch(struct invocation *run, int64_t id, json_t **group)
{
    int outcome = fetch_listed(run, "group_list", "groups", id, group);
    char what[64];

    if (outcome != OUTCOME_OK || *group != NULL)
        return outcome;
    snprintf(what, sizeof(what), "retrieve information about group %" PRId64, id);
    return fail_without_group(run, what);
}

int fieldgroup_fetch(struct invocation *run, int64_t id, json_t **fieldgroup)
{
    int outcome = fetch_listed(run, "fieldgroup_list", "fieldgroups", id, fieldgroup);

    if (outcome != OUTCOME_OK || *fieldgroup != NULL)
        return outcome;
    return fail_with(OUTCOME_NO_DATA, "There is no field group %" PRId64, id);
}
