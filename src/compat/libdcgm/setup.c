#include "compat/libdcgm/setup.h"

#include "base/util.h"

#include <string.h>

enum {
    MOST_ITEMS = 1024
};

/*
 * One request that still has an effect. A watch or a policy outlives the groups that made it, so it
 * has their members, and not their ids.
 */
struct setup_item {
    enum wire_command command;
    uint32_t id; /* the caller's, of what it created or of the group that it is about */
    dcgmGroupInfo_v3 members;
    dcgmFieldGroupInfo_v1 fields;
    union setup_message {
        struct wire_watch watch;
        struct wire_watch_predefined predefined;
        struct wire_health_set health;
        struct wire_policy_set policy;
        struct wire_policy_register registration;
        struct wire_pause pause;
    } message;
    struct setup_item *next;
};

void setup_clear(struct dcgm_setup *setup)
{
    for (struct setup_item *item; (item = setup->items) != NULL; free(item))
        setup->items = item->next;
}

static size_t shared_members(const dcgmGroupInfo_v3 *a, const dcgmGroupInfo_v3 *b)
{
    size_t count = 0;

    for (uint32_t i = 0; i < a->count; i++)
        for (uint32_t j = 0; j < b->count; j++)
            if (memcmp(&a->entityList[i], &b->entityList[j], sizeof(a->entityList[i])) == 0) {
                count++;
                break;
            }
    return count;
}

static size_t shared_fields(const dcgmFieldGroupInfo_v1 *a, const dcgmFieldGroupInfo_v1 *b)
{
    size_t count = 0;

    for (uint32_t i = 0; i < a->numFieldIds; i++)
        for (uint32_t j = 0; j < b->numFieldIds; j++)
            if (a->fieldIds[i] == b->fieldIds[j]) {
                count++;
                break;
            }
    return count;
}

static bool covers(const struct setup_item *new, const struct setup_item *old)
{
    return shared_members(&old->members, &new->members) == old->members.count &&
           shared_fields(&old->fields, &new->fields) == old->fields.numFieldIds;
}

/* Whether the old request has no effect any more. */
static bool undoes(const struct setup_item *new, const struct setup_item *old)
{
    switch (new->command) {
    case WIRE_WATCH:
    case WIRE_UNWATCH:
        return (old->command == WIRE_WATCH || old->command == WIRE_UNWATCH) && covers(new, old);
    case WIRE_POLICY_SET:
        return old->command == WIRE_POLICY_SET && covers(new, old);
    case WIRE_POLICY_UNREGISTER:
        return old->command == WIRE_POLICY_REGISTER;
    case WIRE_FIELD_GROUP_DESTROY:
        return old->command == WIRE_FIELD_GROUP_CREATE && old->id == new->id;
    case WIRE_GROUP_DESTROY:
        return old->id == new->id &&
               (old->command == WIRE_GROUP_CREATE || old->command == WIRE_HEALTH_SET ||
                old->command == WIRE_WATCH_PREDEFINED);
    default:
        return old->command == new->command && old->id == new->id;
    }
}

static bool has_effect(const struct dcgm_setup *setup, const struct setup_item *new)
{
    if (new->command != WIRE_UNWATCH)
        return new->command != WIRE_GROUP_DESTROY &&new->command !=
                   WIRE_FIELD_GROUP_DESTROY &&new->command != WIRE_POLICY_UNREGISTER &&
               (new->command != WIRE_PAUSE || new->message.pause.pauses);
    for (const struct setup_item *old = setup->items; old != NULL; old = old->next) {
        if (old->command == WIRE_WATCH && shared_members(&old->members, &new->members) > 0 &&
            shared_fields(&old->fields, &new->fields) > 0)
            return true;
    }
    return false;
}

static enum link_id_kind id_kind_of(enum wire_command command)
{
    return command == WIRE_GROUP_CREATE         ? LINK_GROUP
           : command == WIRE_FIELD_GROUP_CREATE ? LINK_FIELD_GROUP
                                                : LINK_REGISTRATION;
}

static bool creates(enum wire_command command)
{
    return command == WIRE_GROUP_CREATE || command == WIRE_FIELD_GROUP_CREATE ||
           command == WIRE_POLICY_REGISTER;
}

/* Takes the item. */
static void add(struct dcgm_setup *setup, struct dcgm_link *link, struct setup_item *new)
{
    struct setup_item **place = &setup->items;
    size_t count = 0;

    for (struct setup_item *old; (old = *place) != NULL;) {
        if (!undoes(new, old)) {
            place = &old->next;
            count++;
            continue;
        }
        if (creates(old->command))
            link_remove_id(link, id_kind_of(old->command), old->id);
        *place = old->next;
        free(old);
    }
    bool is_needed = has_effect(setup, new);
    if (is_needed && count < MOST_ITEMS) {
        *place = new;
        return;
    }
    setup->is_incomplete |= is_needed;
    free(new);
}

static dcgmReturn_t read_members(struct dcgm_link *link, uint32_t group, struct setup_item *item)
{
    struct wire_group_info message = {.group = group, .info.version = dcgmGroupInfo_version3};
    dcgmReturn_t result = link_ask(link, WIRE_GROUP_INFO, &message);

    if (message.info.count > ARRAY_LEN(message.info.entityList))
        return DCGM_ST_GENERIC_ERROR;
    if (result == DCGM_ST_OK)
        item->members = message.info;
    return result;
}

static dcgmReturn_t read_fields(struct dcgm_link *link, uint32_t group, struct setup_item *item)
{
    struct wire_field_group message = {
        .info = {.version = dcgmFieldGroupInfo_version1, .fieldGroupId = group}};
    dcgmReturn_t result = link_ask(link, WIRE_FIELD_GROUP_INFO, &message);

    item->fields = message.info;
    return message.info.numFieldIds > ARRAY_LEN(message.info.fieldIds) ? DCGM_ST_GENERIC_ERROR
                                                                       : result;
}

/* It also takes in the GPUs and UUIDs that are new. */
static dcgmReturn_t compare_gpus(struct dcgm_setup *setup, struct dcgm_link *link)
{
    struct wire_hardware found = {0}, *known = &setup->hardware;
    dcgmReturn_t result = link_ask(link, WIRE_HARDWARE, &found);

    if (result != DCGM_ST_OK)
        return result;
    if ((known->gpus & ~found.gpus) != 0)
        return DCGM_ST_GPU_IS_LOST;
    for (size_t id = 0; id < ARRAY_LEN(found.uuids); id++) {
        if (found.uuids[id][0] == '\0')
            memcpy(found.uuids[id], known->uuids[id], sizeof(found.uuids[id]));
        if (known->uuids[id][0] != '\0' &&
            strncmp(known->uuids[id], found.uuids[id], sizeof(found.uuids[id])) != 0)
            return DCGM_ST_GPU_IS_LOST;
    }
    *known = found;
    return DCGM_ST_OK;
}

bool setup_is_changed_by(enum wire_command command)
{
    static const bool changes[WIRE_COMMAND_COUNT] = {
        [WIRE_DEVICES] = true,
        [WIRE_GROUP_CREATE] = true,
        [WIRE_GROUP_DESTROY] = true,
        [WIRE_GROUP_ADD] = true,
        [WIRE_GROUP_REMOVE] = true,
        [WIRE_FIELD_GROUP_CREATE] = true,
        [WIRE_FIELD_GROUP_DESTROY] = true,
        [WIRE_WATCH] = true,
        [WIRE_UNWATCH] = true,
        [WIRE_WATCH_ONE] = true,
        [WIRE_UNWATCH_ONE] = true,
        [WIRE_WATCH_PREDEFINED] = true,
        [WIRE_HEALTH_SET] = true,
        [WIRE_POLICY_SET] = true,
        [WIRE_POLICY_REGISTER] = true,
        [WIRE_POLICY_UNREGISTER] = true,
        [WIRE_PAUSE] = true,
    };

    return changes[command];
}

static void describe_watch_of_one(struct setup_item *item, const struct wire_watch_one *one)
{
    item->command = item->command == WIRE_WATCH_ONE ? WIRE_WATCH : WIRE_UNWATCH;
    item->members.entityList[item->members.count++] =
        (dcgmGroupEntityPair_t){one->entity_group, one->entity};
    item->fields.fieldIds[item->fields.numFieldIds++] = (uint16_t)one->field;
    item->message.watch = (struct wire_watch){.interval_us = one->interval_us,
                                              .keep_seconds = one->keep_seconds,
                                              .keep_samples = one->keep_samples};
}

static dcgmReturn_t describe(struct setup_item *item, struct dcgm_link *link, void *message,
                             struct wire_rest *rest)
{
    uint32_t group = link_group_of(item->command, message);
    struct wire_field_group *fields = message;
    struct wire_group_create *created = message;
    dcgmReturn_t result;

    if (wire_layouts[item->command].size <= sizeof(item->message))
        memcpy(&item->message, message, wire_layouts[item->command].size);
    switch (item->command) {
    case WIRE_GROUP_CREATE:
        result = link_add_id(link, LINK_GROUP, (uint32_t)created->group, &item->id);
        created->group = item->id;
        return result != DCGM_ST_OK ? result : read_members(link, item->id, item);
    case WIRE_FIELD_GROUP_CREATE:
        result =
            link_add_id(link, LINK_FIELD_GROUP, (uint32_t)fields->info.fieldGroupId, &item->id);
        fields->info.fieldGroupId = item->id;
        item->fields = fields->info;
        return result;
    case WIRE_FIELD_GROUP_DESTROY:
        item->id = (uint32_t)fields->info.fieldGroupId;
        return DCGM_ST_OK;
    case WIRE_WATCH:
    case WIRE_UNWATCH:
        result = read_fields(link, item->message.watch.field_group, item);
        return result != DCGM_ST_OK ? result : read_members(link, group, item);
    case WIRE_WATCH_ONE:
    case WIRE_UNWATCH_ONE:
        describe_watch_of_one(item, message);
        return DCGM_ST_OK;
    case WIRE_POLICY_SET:
        return read_members(link, group, item);
    case WIRE_POLICY_REGISTER:
        result = link_add_id(link, LINK_REGISTRATION, rest->request_id, &item->id);
        rest->request_id = item->id;
        return result != DCGM_ST_OK ? result : read_members(link, group, item);
    case WIRE_WATCH_PREDEFINED:
        /* Any group serves to watch processes, and this one lasts and has no jobs. */
        item->id = item->message.predefined.type == DCGM_WATCH_PREDEF_PID
                       ? DCGM_GROUP_ALL_NVSWITCHES
                       : group;
        return DCGM_ST_OK;
    default:
        item->id = group;
        return DCGM_ST_OK;
    }
}

dcgmReturn_t setup_note(struct dcgm_setup *setup, struct dcgm_link *link, enum wire_command command,
                        void *message, struct wire_rest *rest)
{
    if (command == WIRE_DEVICES || command == WIRE_WATCH || command == WIRE_GROUP_CREATE)
        compare_gpus(setup, link);
    if (command == WIRE_DEVICES)
        return DCGM_ST_OK;
    if (command == WIRE_GROUP_ADD || command == WIRE_GROUP_REMOVE) {
        struct setup_item *own = setup->items;
        while (own != NULL &&
               (own->command != WIRE_GROUP_CREATE || own->id != link_group_of(command, message)))
            own = own->next;
        return own != NULL ? read_members(link, own->id, own) : DCGM_ST_OK;
    }
    struct setup_item *item = calloc(1, sizeof(*item));
    if (item == NULL)
        return DCGM_ST_MEMORY;
    item->command = command;
    dcgmReturn_t result = describe(item, link, message, rest);
    if (result == DCGM_ST_OK)
        add(setup, link, item);
    else
        free(item);
    return result;
}

/* A MIG instance that has gone is left out, and so is a fake entity. */
static dcgmReturn_t make_group(struct dcgm_link *link, const dcgmGroupInfo_v3 *members,
                               uint32_t *given)
{
    struct wire_group_create created = {.type = DCGM_GROUP_EMPTY};

    memcpy(created.name, members->groupName, sizeof(members->groupName));
    dcgmReturn_t result = link_ask(link, WIRE_GROUP_CREATE, &created);
    if (result == DCGM_ST_OK)
        result = link_add_id(link, LINK_GROUP, (uint32_t)created.group, given);
    for (uint32_t i = 0; i < members->count && result == DCGM_ST_OK; i++) {
        struct wire_group_member member = {.group = *given,
                                           .entity_group = members->entityList[i].entityGroupId,
                                           .entity = members->entityList[i].entityId};
        if ((result = link_ask(link, WIRE_GROUP_ADD, &member)) == DCGM_ST_BADPARAM)
            result = DCGM_ST_OK;
    }
    return result;
}

static dcgmReturn_t make_field_group(struct dcgm_link *link, const dcgmFieldGroupInfo_v1 *fields,
                                     uint32_t *given)
{
    struct wire_field_group message = {.info = *fields};

    message.info.version = dcgmFieldGroupInfo_version1;
    dcgmReturn_t result = link_ask(link, WIRE_FIELD_GROUP_CREATE, &message);
    if (result != DCGM_ST_OK)
        return result;
    return link_add_id(link, LINK_FIELD_GROUP, (uint32_t)message.info.fieldGroupId, given);
}

static dcgmReturn_t repeat_watch(struct dcgm_link *link, const struct setup_item *item,
                                 struct wire_watch *watch)
{
    watch->field_group = 0;
    dcgmReturn_t result = make_field_group(link, &item->fields, &watch->field_group);
    if (result != DCGM_ST_OK || (result = link_ask(link, item->command, watch)) != DCGM_ST_OK)
        return result;
    result = link_ask(link, WIRE_FIELD_GROUP_DESTROY,
                      &(struct wire_field_group){.info = {.version = dcgmFieldGroupInfo_version1,
                                                          .fieldGroupId = watch->field_group}});
    link_remove_id(link, LINK_FIELD_GROUP, watch->field_group);
    return result;
}

/* Through a group that is made for the purpose. */
static dcgmReturn_t repeat_for_members(struct dcgm_link *link, const struct setup_item *item)
{
    union setup_message message = item->message;
    struct wire_rest rest = {0};
    uint32_t group = 0, id = item->id;
    dcgmReturn_t result = make_group(link, &item->members, &group);

    if (result != DCGM_ST_OK)
        return result;
    link_set_group(item->command, &message, group);
    if (item->command == WIRE_WATCH || item->command == WIRE_UNWATCH)
        result = repeat_watch(link, item, &message.watch);
    else
        result = link_call(link, item->command, &message, &rest, WIRE_CALL_TIMEOUT_NS);
    free(rest.memory);
    if (result == DCGM_ST_OK && item->command == WIRE_POLICY_REGISTER)
        result = link_add_id(link, LINK_REGISTRATION, rest.request_id, &id);
    if (result == DCGM_ST_OK || result == DCGM_ST_GROUP_IS_EMPTY)
        result = link_ask(link, WIRE_GROUP_DESTROY, &(struct wire_group_destroy){.group = group});
    link_remove_id(link, LINK_GROUP, group);
    return result;
}

static dcgmReturn_t repeat(struct dcgm_link *link, const struct setup_item *item)
{
    union setup_message message = item->message;
    uint32_t id = item->id;

    if (item->command == WIRE_GROUP_CREATE)
        return make_group(link, &item->members, &id);
    if (item->command == WIRE_FIELD_GROUP_CREATE)
        return make_field_group(link, &item->fields, &id);
    link_set_group(item->command, &message, id);
    dcgmReturn_t result = link_ask(link, item->command, &message);
    return result == DCGM_ST_NOT_CONFIGURED ? DCGM_ST_OK : result; /* another's group has gone */
}

/* In the order in which they are made again. */
enum setup_stage {
    STAGE_PAUSE,     /* so that no watch takes the counters from the tool that they were lent to */
    STAGE_CALLBACKS, /* so that a policy's first notice is heard */
    STAGE_WATCHES,   /* while the caller's own groups take none of its quota */
    STAGE_GROUPS,
};

static enum setup_stage stage_of(enum wire_command command)
{
    if (command == WIRE_WATCH || command == WIRE_UNWATCH || command == WIRE_POLICY_SET)
        return STAGE_WATCHES;
    if (command == WIRE_POLICY_REGISTER)
        return STAGE_CALLBACKS;
    return command == WIRE_PAUSE ? STAGE_PAUSE : STAGE_GROUPS;
}

dcgmReturn_t setup_restore(struct dcgm_setup *setup, struct dcgm_link *link)
{
    dcgmReturn_t result = setup->is_incomplete ? DCGM_ST_MAX_LIMIT : compare_gpus(setup, link);

    for (enum setup_stage stage = 0; stage <= STAGE_GROUPS; stage++) {
        bool is_for_members = stage == STAGE_CALLBACKS || stage == STAGE_WATCHES;
        for (const struct setup_item *item = setup->items; item != NULL && result == DCGM_ST_OK;
             item = item->next) {
            if (stage_of(item->command) == stage)
                result = is_for_members ? repeat_for_members(link, item) : repeat(link, item);
        }
    }
    return result;
}
