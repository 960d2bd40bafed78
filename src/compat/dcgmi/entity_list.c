#include "compat/dcgmi/entity_list.h"

#include "model/fields/field.h"

#include <string.h>

#define GPU_LINK_PREFIX "gpu_link:"

enum {
    MAX_LEVELS = 3
};

struct range {
    int64_t first, last;
};
typedef ARRAY_OF(struct range) ranges;

/* One item of a list: sets of numbers, which are entity ids or the steps of a path. */
struct entity_pattern {
    const char *text;
    enum entity_kind kind;
    bool by_path;
    size_t level_count;
    ranges levels[MAX_LEVELS]; /* none for "*" */
};

struct entity_choice {
    struct arena *arena;
    listed_entities listed;
    bool takes_any_gpu;
    entity_refs *chosen;
};

static void list_instance(struct arena *arena, listed_entities *listed, const struct doc_gpu *gpu,
                          const struct doc_instance *instance)
{
    struct listed_entity entity = {{ENTITY_GPU_INSTANCE, instance->entity},
                                   {doc_gpu_id(gpu), instance->instance},
                                   instance->uuid,
                                   gpu,
                                   &instance->sources};

    *ARRAY_ADD(arena, listed) = entity;
    FOR_EACH(part, instance->compute_instances) {
        entity.ref = (struct entity_ref){ENTITY_COMPUTE_INSTANCE, part->entity};
        entity.path[2] = part->number;
        entity.uuid = part->uuid;
        *ARRAY_ADD(arena, listed) = entity;
    }
}

listed_entities entities_of(struct arena *arena, const struct doc_status *status)
{
    listed_entities listed = {0};

    FOR_EACH(gpu, status->gpus) {
        unsigned id = doc_gpu_id(gpu);
        *ARRAY_ADD(arena, &listed) =
            (struct listed_entity){{ENTITY_GPU, id}, {id}, gpu->card.uuid, gpu, &gpu->sources};
        FOR_EACH(instance, gpu->instances)
            list_instance(arena, &listed, gpu, instance);
        FOR_EACH(link, gpu->links)
            *ARRAY_ADD(arena, &listed) = (struct listed_entity){
                {ENTITY_LINK, link->entity}, {id, link->number}, "", gpu, &gpu->sources};
    }
    return listed;
}

const struct listed_entity *entity_find(const listed_entities *listed, struct entity_ref ref)
{
    FOR_EACH(entity, *listed) {
        if (entity_ref_equal(entity->ref, ref))
            return entity;
    }
    return NULL;
}

bool has_entity(const entity_refs *entities, struct entity_ref ref)
{
    FOR_EACH(entity, *entities) {
        if (entity_ref_equal(*entity, ref))
            return true;
    }
    return false;
}

struct entity_title entity_title(struct entity_ref ref)
{
    struct entity_title title;

    snprintf(title.text, sizeof(title.text), "%s %u", entity_kind_row(ref.kind)->label, ref.id);
    return title;
}

static int choose(struct entity_choice *choice, struct entity_ref ref)
{
    if (has_entity(choice->chosen, ref))
        return OUTCOME_OK;
    if (choice->chosen->count == RPC_MAX_ENTITIES)
        return fail_with(OUTCOME_LIMIT, "A list names at most %d entities", RPC_MAX_ENTITIES);
    *ARRAY_ADD(choice->arena, choice->chosen) = ref;
    return OUTCOME_OK;
}

/* An instance shares its UUID with its first compute instance, and comes before it. */
static const struct listed_entity *with_uuid(const struct entity_choice *choice, const char *uuid)
{
    FOR_EACH(entity, choice->listed) {
        if (strcasecmp(entity->uuid, uuid) == 0)
            return entity;
    }
    return NULL;
}

/* "3", "{0-3,6}" or "*". */
static bool parse_numbers(struct arena *arena, char *text, ranges *numbers)
{
    size_t length = strlen(text);
    bool is_set = length > 1 && text[0] == '{' && text[length - 1] == '}';

    if (strcmp(text, "*") == 0)
        return true;
    if (is_set)
        text[length - 1] = '\0';
    for (char *rest = text + is_set, *high; (high = strsep(&rest, ",")) != NULL;) {
        const char *low = is_set ? strsep(&high, "-") : high;
        struct range *range = ARRAY_ADD(arena, numbers);
        if (!parse_integer(low, 0, INT32_MAX, &range->first) ||
            !parse_integer(high != NULL ? high : low, range->first, INT32_MAX, &range->last))
            return false;
    }
    return true;
}

static int fail_to_parse(const char *item)
{
    return fail_with(OUTCOME_BAD_PARAMETER,
                     "\"%s\" is not an entity, such as 0, gpu:{0-3}, i:0 or 0/1/0", item);
}

static int parse_level(struct entity_choice *choice, char *text, struct entity_pattern *pattern)
{
    if (pattern->level_count == MAX_LEVELS)
        return fail_to_parse(pattern->text);
    ranges *numbers = &pattern->levels[pattern->level_count++];
    if (pattern->level_count > 1 || pattern->kind != ENTITY_GPU ||
        strncasecmp(text, "GPU-", 4) != 0)
        return parse_numbers(choice->arena, text, numbers) ? OUTCOME_OK
                                                           : fail_to_parse(pattern->text);
    const struct listed_entity *gpu = with_uuid(choice, text);
    if (gpu == NULL)
        return fail_with(OUTCOME_BAD_PARAMETER, "There is no GPU %s", text);
    *ARRAY_ADD(choice->arena, numbers) = (struct range){gpu->ref.id, gpu->ref.id};
    return OUTCOME_OK;
}

static int parse_pattern(struct entity_choice *choice, char *text, struct entity_pattern *pattern)
{
    static const enum entity_kind by_depth[] = {ENTITY_GPU, ENTITY_GPU_INSTANCE,
                                                ENTITY_COMPUTE_INSTANCE};
    bool is_gpu_link = strncasecmp(text, GPU_LINK_PREFIX, strlen(GPU_LINK_PREFIX)) == 0;
    bool has_prefix = is_gpu_link || entity_kind_by_prefix(text, &pattern->kind) != NULL;
    const char *separator = is_gpu_link ? ":" : has_prefix ? "" : "/";
    char *rest = has_prefix ? strchr(text, ':') + 1 : text;
    int outcome = OUTCOME_OK;

    while (outcome == OUTCOME_OK && rest != NULL)
        outcome = parse_level(choice, strsep(&rest, separator), pattern);
    if (outcome == OUTCOME_OK && is_gpu_link && pattern->level_count != 2)
        return fail_to_parse(pattern->text);
    pattern->by_path = pattern->level_count > 1;
    if (pattern->by_path)
        pattern->kind = is_gpu_link ? ENTITY_LINK : by_depth[pattern->level_count - 1];
    return outcome;
}

static const unsigned *numbers_of(const struct listed_entity *entity,
                                  const struct entity_pattern *pattern)
{
    return pattern->by_path ? entity->path : &entity->ref.id;
}

static bool matches(const struct listed_entity *entity, const struct entity_pattern *pattern)
{
    bool is_match = entity->ref.kind == pattern->kind;

    for (size_t i = 0; is_match && i < pattern->level_count; i++) {
        unsigned number = numbers_of(entity, pattern)[i];
        is_match = pattern->levels[i].count == 0;
        FOR_EACH(range, pattern->levels[i])
            is_match |= number >= range->first && number <= range->last;
    }
    return is_match;
}

static int choose_matches(struct entity_choice *choice, const struct entity_pattern *pattern)
{
    bool found = false;

    FOR_EACH(entity, choice->listed) {
        if (!matches(entity, pattern))
            continue;
        if (choose(choice, entity->ref) != OUTCOME_OK)
            return OUTCOME_LIMIT;
        found = true;
    }
    return found ? OUTCOME_OK
                 : fail_with(OUTCOME_BAD_PARAMETER, "There is no %s that matches %s",
                             entity_kind_row(pattern->kind)->noun, pattern->text);
}

static int choose_one(struct entity_choice *choice, const struct entity_pattern *pattern,
                      const unsigned numbers[MAX_LEVELS])
{
    char name[MAX_LEVELS * 12];
    int length = 0;

    if (choice->takes_any_gpu && pattern->kind == ENTITY_GPU && numbers[0] < MAX_GPUS)
        return choose(choice, (struct entity_ref){ENTITY_GPU, numbers[0]});
    FOR_EACH(entity, choice->listed) {
        if (entity->ref.kind == pattern->kind &&
            memcmp(numbers_of(entity, pattern), numbers, pattern->level_count * sizeof(*numbers)) ==
                0)
            return choose(choice, entity->ref);
    }
    for (size_t i = 0; i < pattern->level_count; i++)
        length += snprintf(name + length, sizeof(name) - (size_t)length, "%c%u",
                           pattern->kind == ENTITY_LINK ? ':' : '/', numbers[i]);
    return fail_with(OUTCOME_BAD_PARAMETER, "There is no %s %s",
                     entity_kind_row(pattern->kind)->noun, name + 1);
}

/* Stops at the first that does not exist, so a vast range costs nothing. */
/* NOLINTNEXTLINE(misc-no-recursion): at most MAX_LEVELS deep */
static int choose_each(struct entity_choice *choice, const struct entity_pattern *pattern,
                       unsigned numbers[MAX_LEVELS], size_t level)
{
    int outcome = OUTCOME_OK;

    if (level == pattern->level_count || level == MAX_LEVELS) /* the bound is for gcc -O3 */
        return choose_one(choice, pattern, numbers);
    FOR_EACH(range, pattern->levels[level]) {
        for (int64_t number = range->first; outcome == OUTCOME_OK && number <= range->last;
             number++) {
            numbers[level] = (unsigned)number;
            outcome = choose_each(choice, pattern, numbers, level + 1);
        }
    }
    return outcome;
}

static bool is_of_unserved_kind(const char *item)
{
    static const char *const prefixes[] = {
        "vgpu:", "v:", "nvswitch:", "n:", "cpu:", "core:", "cx:", "switch_link:"};

    for (size_t i = 0; i < ARRAY_LEN(prefixes); i++) {
        if (strncasecmp(item, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    }
    return false;
}

static int choose_item(struct entity_choice *choice, char *item)
{
    struct entity_pattern pattern = {.text = arena_text(choice->arena, item)};

    if (is_of_unserved_kind(item))
        return fail_with(
            OUTCOME_NOT_SUPPORTED,
            "%s is not a GPU, a MIG instance or a GPU's link, and only those are served", item);
    if (strncasecmp(item, "MIG-", 4) == 0) {
        const struct listed_entity *instance = with_uuid(choice, item);
        return instance != NULL ? choose(choice, instance->ref)
                                : fail_with(OUTCOME_BAD_PARAMETER, "There is no instance %s", item);
    }
    int outcome = parse_pattern(choice, item, &pattern);
    if (outcome != OUTCOME_OK)
        return outcome;
    return strchr(pattern.text, '*') != NULL
               ? choose_matches(choice, &pattern)
               : choose_each(choice, &pattern, (unsigned[MAX_LEVELS]){0}, 0);
}

/* As strsep, but a comma between braces does not end the item. */
static char *next_item(char **rest)
{
    char *item = *rest + strspn(*rest, " "), *end = item;

    for (bool in_braces = false; *end != '\0' && (*end != ',' || in_braces); end++)
        in_braces = *end == '{' || (in_braces && *end != '}');
    *rest = *end != '\0' ? end + 1 : NULL;
    *end = '\0';
    return item;
}

int entity_list_parse(struct invocation *run, const char *list, const struct doc_status *status,
                      entity_refs *entities)
{
    struct entity_choice choice = {&run->arena, .takes_any_gpu = status == NULL,
                                   .chosen = entities};
    char *copy = xstrdup(list);
    int outcome = OUTCOME_OK;

    if (status != NULL)
        choice.listed = entities_of(&run->arena, status);
    for (char *rest = copy; outcome == OUTCOME_OK && rest != NULL;)
        outcome = choose_item(&choice, next_item(&rest));
    free(copy);
    return outcome;
}

bool entity_list_names_parts(const char *list)
{
    enum entity_kind kind;

    for (const char *item = list; *(item += strspn(item, ", ")) != '\0';) {
        if (entity_kind_by_prefix(item, &kind) != NULL && kind != ENTITY_GPU)
            return true;
        item += strcspn(item, ",");
    }
    return strchr(list, '/') != NULL || strcasestr(list, "MIG-") != NULL ||
           strcasestr(list, GPU_LINK_PREFIX) != NULL;
}

int field_list_parse(struct invocation *run, const char *list, integer_array *ids)
{
    char *copy = xstrdup(list);
    int outcome = OUTCOME_OK;
    int64_t id;

    for (char *rest = copy, *item; outcome == OUTCOME_OK && (item = strsep(&rest, ",")) != NULL;) {
        if (parse_integer(item, 0, UINT16_MAX, &id) && field_by_id((unsigned)id) != NULL)
            *ARRAY_ADD(&run->arena, ids) = id;
        else
            outcome = fail_with(OUTCOME_BAD_PARAMETER, "\"%s\" is not the id of a field", item);
    }
    free(copy);
    return outcome;
}
