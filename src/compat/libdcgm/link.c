#include "compat/libdcgm/link.h"

#include "base/util.h"

#include <string.h>

/* An engine's ids stay far below these, and DCGM_GROUP_ALL_* lie far above. */
enum {
    HIDDEN = 1 << 29, /* added to another client's id that the caller has for something else */
    NO_SUCH_ID = HIDDEN - 1,
    FIRST_SPARE = 1 << 30,
};

struct link_id {
    enum link_id_kind kind;
    uint32_t given, actual;
    struct link_id *next;
};

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a 64-bit id starts with its lower half");

#define AT(tag, member) offsetof(struct tag, member)

/* Where each request has its group and its field group, or 0. */
static const size_t id_offsets[WIRE_COMMAND_COUNT][LINK_FIELD_GROUP + 1] = {
    [WIRE_GROUP_DESTROY] = {AT(wire_group_destroy, group)},
    [WIRE_GROUP_ADD] = {AT(wire_group_member, group)},
    [WIRE_GROUP_REMOVE] = {AT(wire_group_member, group)},
    [WIRE_GROUP_INFO] = {AT(wire_group_info, group)},
    [WIRE_FIELD_GROUP_DESTROY] = {0, AT(wire_field_group, info.fieldGroupId)},
    [WIRE_FIELD_GROUP_INFO] = {0, AT(wire_field_group, info.fieldGroupId)},
    [WIRE_WATCH] = {AT(wire_watch, group), AT(wire_watch, field_group)},
    [WIRE_UNWATCH] = {AT(wire_watch, group), AT(wire_watch, field_group)},
    [WIRE_LATEST] = {AT(wire_latest, group), AT(wire_latest, terms.field_group)},
    [WIRE_TOPOLOGY] = {AT(wire_topology, group)},
    [WIRE_AFFINITY] = {AT(wire_affinity, group)},
    [WIRE_WATCH_PREDEFINED] = {AT(wire_watch_predefined, group)},
    [WIRE_JOB_START] = {AT(wire_job, group)},
    [WIRE_PID_INFO] = {AT(wire_pid_info, group)},
    [WIRE_HEALTH_GET] = {AT(wire_health_get, group)},
    [WIRE_HEALTH_SET] = {AT(wire_health_set, params.groupId)},
    [WIRE_HEALTH_CHECK] = {AT(wire_health_check, group)},
    [WIRE_POLICY_GET] = {AT(wire_policy_get, group)},
    [WIRE_POLICY_SET] = {AT(wire_policy_set, group)},
    [WIRE_POLICY_REGISTER] = {AT(wire_policy_register, group)},
    [WIRE_POLICY_UNREGISTER] = {AT(wire_policy_register, group)},
    [WIRE_DIAG_RUN_V11] = {AT(wire_diag_run, run.groupId)},
    [WIRE_DIAG_RUN] = {AT(wire_diag_run, run.groupId)},
};

static uint32_t read_id(enum wire_command command, enum link_id_kind kind, const void *message)
{
    uint32_t id = 0;

    if (id_offsets[command][kind] != 0)
        memcpy(&id, (const char *)message + id_offsets[command][kind], sizeof(id));
    return id;
}

static void write_id(enum wire_command command, enum link_id_kind kind, void *message, uint32_t id)
{
    if (id_offsets[command][kind] != 0)
        memcpy((char *)message + id_offsets[command][kind], &id, sizeof(id));
}

uint32_t link_group_of(enum wire_command command, const void *message)
{
    return read_id(command, LINK_GROUP, message);
}

void link_set_group(enum wire_command command, void *message, uint32_t group)
{
    write_id(command, LINK_GROUP, message, group);
}

dcgmReturn_t link_open(int fd, bool persists, int64_t deadline_ns, struct dcgm_link **out)
{
    struct wire_channel *channel = wire_channel_new(fd);
    struct wire_version version = {.info.version = dcgmVersionInfo_version2};
    struct wire_login login = {.persists = persists};

    *out = NULL;
    if (channel == NULL)
        return DCGM_ST_MEMORY;
    dcgmReturn_t result = wire_channel_call(channel, WIRE_VERSION, &version, NULL, deadline_ns);
    if (result == DCGM_ST_OK)
        result = wire_channel_call(channel, WIRE_LOGIN, &login, NULL, deadline_ns);
    struct dcgm_link *link = result == DCGM_ST_OK ? calloc(1, sizeof(*link)) : NULL;
    if (link == NULL) {
        wire_channel_end(channel);
        wire_channel_free(channel);
        return result != DCGM_ST_OK ? result : DCGM_ST_MEMORY;
    }
    link->channel = channel;
    link->users = 1;
    pthread_mutex_init(&link->ids_lock, NULL);
    *out = link;
    return DCGM_ST_OK;
}

void link_retain(struct dcgm_link *link)
{
    link->users++;
}

void link_release(struct dcgm_link *link)
{
    if (--link->users > 0)
        return;
    for (struct link_id *id; (id = link->ids) != NULL; free(id))
        link->ids = id->next;
    wire_channel_free(link->channel);
    pthread_mutex_destroy(&link->ids_lock);
    free(link);
}

void link_close(struct dcgm_link *link)
{
    if (link == NULL)
        return;
    wire_channel_end(link->channel);
    spawned_engine_await_end(&link->engine);
    link_release(link);
}

/* With the lock held. It points to NULL if there is none. */
static struct link_id **place_of(struct dcgm_link *link, enum link_id_kind kind, uint32_t given)
{
    struct link_id **place = &link->ids;

    while (*place != NULL && ((*place)->kind != kind || (*place)->given != given))
        place = &(*place)->next;
    return place;
}

/* With the lock held. NULL unless the engine's id is of one of the caller's own things. */
static const struct link_id *find_actual(const struct dcgm_link *link, enum link_id_kind kind,
                                         uint32_t actual)
{
    const struct link_id *id = link->ids;

    while (id != NULL && (id->kind != kind || id->actual != actual))
        id = id->next;
    return id;
}

dcgmReturn_t link_add_id(struct dcgm_link *link, enum link_id_kind kind, uint32_t actual,
                         uint32_t *given)
{
    struct link_id *id = malloc(sizeof(*id));

    if (id == NULL)
        return DCGM_ST_MEMORY;
    pthread_mutex_lock(&link->ids_lock);
    if (*given == 0)
        *given = actual;
    while (*place_of(link, kind, *given) != NULL)
        *given = *given < FIRST_SPARE ? FIRST_SPARE : *given + 1;
    *id = (struct link_id){kind, *given, actual, link->ids};
    link->ids = id;
    pthread_mutex_unlock(&link->ids_lock);
    return DCGM_ST_OK;
}

void link_remove_id(struct dcgm_link *link, enum link_id_kind kind, uint32_t given)
{
    pthread_mutex_lock(&link->ids_lock);
    struct link_id **place = place_of(link, kind, given), *id = *place;
    if (id != NULL)
        *place = id->next;
    pthread_mutex_unlock(&link->ids_lock);
    free(id);
}

uint32_t link_given_id(struct dcgm_link *link, enum link_id_kind kind, uint32_t actual)
{
    pthread_mutex_lock(&link->ids_lock);
    const struct link_id *own = find_actual(link, kind, actual);
    uint32_t given = own != NULL                             ? own->given
                     : *place_of(link, kind, actual) != NULL ? actual + HIDDEN
                                                             : actual;
    pthread_mutex_unlock(&link->ids_lock);
    return given;
}

static uint32_t actual_id(struct dcgm_link *link, enum link_id_kind kind, uint32_t given)
{
    uint32_t actual = given;

    pthread_mutex_lock(&link->ids_lock);
    const struct link_id *own = *place_of(link, kind, given);
    if (own != NULL)
        actual = own->actual;
    else if (given >= HIDDEN && given < FIRST_SPARE && link->ids != NULL)
        actual = given - HIDDEN;
    if (own == NULL && find_actual(link, kind, actual) != NULL)
        actual = NO_SUCH_ID;
    pthread_mutex_unlock(&link->ids_lock);
    return actual;
}

static void translate_list(struct dcgm_link *link, enum wire_command command, void *message)
{
    if (command == WIRE_GROUP_IDS) {
        struct wire_group_ids *list = message;
        for (uint32_t i = 0; i < list->count && i < ARRAY_LEN(list->ids); i++)
            list->ids[i] = link_given_id(link, LINK_GROUP, list->ids[i]);
    } else if (command == WIRE_FIELD_GROUPS) {
        dcgmAllFieldGroup_v1 *list = &((struct wire_field_groups *)message)->all;
        for (uint32_t i = 0; i < list->numFieldGroups && i < ARRAY_LEN(list->fieldGroups); i++) {
            dcgmFieldGrp_t *id = &list->fieldGroups[i].fieldGroupId;
            *id = link_given_id(link, LINK_FIELD_GROUP, (uint32_t)*id);
        }
    }
}

dcgmReturn_t link_call(struct dcgm_link *link, enum wire_command command, void *message,
                       struct wire_rest *rest, int64_t timeout_ns)
{
    uint32_t given[LINK_FIELD_GROUP + 1];

    for (enum link_id_kind kind = 0; kind < ARRAY_LEN(given); kind++) {
        given[kind] = read_id(command, kind, message);
        if (given[kind] != 0)
            write_id(command, kind, message, actual_id(link, kind, given[kind]));
    }
    dcgmReturn_t result =
        wire_channel_call(link->channel, command, message, rest,
                          timeout_ns == NEVER ? NEVER : clock_now_ns() + timeout_ns);
    for (enum link_id_kind kind = 0; kind < ARRAY_LEN(given); kind++)
        write_id(command, kind, message, given[kind]);
    if (result == DCGM_ST_OK)
        translate_list(link, command, message);
    return result;
}

dcgmReturn_t link_ask(struct dcgm_link *link, enum wire_command command, void *message)
{
    return link_call(link, command, message, NULL, WIRE_CALL_TIMEOUT_NS);
}
