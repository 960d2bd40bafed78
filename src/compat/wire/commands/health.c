/* Health watches and checks. The verdicts are the health service's; a mask only chooses among them.
 */
#include "compat/wire/commands/health_injected.h"
#include "compat/wire/commands/incidents.h"
#include "compat/wire/groups.h"
#include "compat/wire/handlers.h"
#include "compat/wire/injection.h"
#include "services/health/service.h"

#include <string.h>

#define FRESH_WAIT_NS (8 * SECOND)

enum {
    MAX_MASKS = 128,
    DEFAULT_INTERVAL_MS = 30000,
    LEAST_INTERVAL_MS = 1000,
    MOST_INTERVAL_MS = 86400000,
};

struct wire_health {
    /* For the groups that are not the client's to change. */
    struct own_mask {
        uint64_t group;
        uint32_t systems;
    } masks[MAX_MASKS];
    size_t mask_count;
    /* So that a GPU which has left the driver's list is blamed by the id that the client knows. */
    char uuids[MAX_GPUS][VALUE_TEXT_SIZE];
};

static struct wire_health *state_of(const struct wire_call *call)
{
    if (call->client->health == NULL)
        call->client->health = xcalloc(1, sizeof(struct wire_health));
    struct wire_health *state = call->client->health;
    FOR_EACH_GPU(gpu, call->engine) {
        if (entity_uuid(&gpu->entity)[0] != '\0')
            TEXT_COPY(state->uuids[gpu->id], entity_uuid(&gpu->entity));
    }
    return state;
}

/* The group of all GPUs has two ids. */
static uint64_t key_of_group(uint64_t id)
{
    return id == DCGM_GROUP_ALL_GPUS ? GROUP_ALL_GPUS : id;
}

static struct own_mask *own_mask(struct wire_health *state, uint64_t group)
{
    for (size_t i = 0; i < state->mask_count; i++) {
        if (state->masks[i].group == key_of_group(group))
            return &state->masks[i];
    }
    return NULL;
}

static int keep_mask(struct wire_call *call, uint64_t id, uint32_t systems)
{
    struct wire_health *state = state_of(call);
    struct own_mask *mask = own_mask(state, id);
    struct group *group;

    for (size_t i = 0; mask == NULL && i < state->mask_count; i++) {
        if (wire_group_find(call, state->masks[i].group, &group) == DCGM_ST_NOT_CONFIGURED)
            mask = &state->masks[i];
    }
    if (mask == NULL && state->mask_count == MAX_MASKS)
        return DCGM_ST_MAX_LIMIT;
    *(mask != NULL ? mask : &state->masks[state->mask_count++]) =
        (struct own_mask){key_of_group(id), systems};
    return DCGM_ST_OK;
}

static int mask_of(struct wire_call *call, uint64_t id, uint32_t *systems)
{
    const struct own_mask *mask = own_mask(state_of(call), id);
    struct group *group = NULL;
    int status = wire_group_find(call, id, &group);

    if (status != DCGM_ST_OK && status != DCGM_ST_NOT_SUPPORTED)
        return status;
    *systems = mask != NULL           ? mask->systems
               : status == DCGM_ST_OK ? (uint32_t)group_health_mask(group)
                                      : 0;
    return DCGM_ST_OK;
}

int wire_handle_health_get(struct wire_call *call)
{
    struct wire_health_get *body = call->body;

    return mask_of(call, body->group, &body->systems);
}

static int wait_for_readings(struct wire_call *call, int (*then)(struct wire_call *call, bool late))
{
    int64_t *since_ns = call->state = arena_alloc(&call->arena, 1, sizeof(*since_ns));

    *since_ns = health_refresh(call->engine, !wire_is_operator(call->client));
    return wire_wait(call, then, FRESH_WAIT_NS);
}

static int finish_set(struct wire_call *call, bool late)
{
    const int64_t *since_ns = call->state;

    return late || health_is_fresh(call->engine, *since_ns) ? DCGM_ST_OK : DCGM_ST_PENDING;
}

/* An embedded program does not know that it shares the engine, so it changes only what it made. */
static bool may_set_mask(const struct wire_client *client, const struct group *group)
{
    const struct wire_belonging made = {BELONGS_GROUP, .id = group_id(group)};

    return client->is_embedded ? wire_belongs_to(client, made) : wire_group_is_own(client, group);
}

int wire_handle_health_set(struct wire_call *call)
{
    const dcgmHealthSetParams_v2 *params = &((struct wire_health_set *)call->body)->params;
    int64_t interval_ms =
        params->updateInterval > 0 ? params->updateInterval / 1000 : DEFAULT_INTERVAL_MS;
    struct group *group = NULL;

    if (params->version != dcgmHealthSetParams_version2)
        return DCGM_ST_VER_MISMATCH;
    int status = wire_group_find(call, params->groupId, &group);
    state_of(call);
    if (status == DCGM_ST_OK && may_set_mask(call->client, group))
        group_set_health(group, (uint32_t)params->systems,
                         min_i64(max_i64(interval_ms, LEAST_INTERVAL_MS), MOST_INTERVAL_MS));
    else if (status == DCGM_ST_OK || status == DCGM_ST_NOT_SUPPORTED)
        status = keep_mask(call, params->groupId, (uint32_t)params->systems);
    return status == DCGM_ST_OK ? wait_for_readings(call, finish_set) : status;
}

static void add_member(struct wire_call *call, struct incident_list *list, struct entity_ref ref)
{
    const struct entity *entity = engine_entity(call->engine, ref);
    const int64_t *since_ns = call->state;
    struct health_report report;
    char name[ENTITY_TEXT_SIZE];
    const struct incident_subject subject = {
        {entity_kind_row(ref.kind)->dcgm_group, ref.id},
        ref.kind == ENTITY_GPU ? arena_printf(&call->arena, "GPU %u", ref.id)
                               : entity_ref_format(ref, name),
        ref.kind == ENTITY_LINK ? DCGM_HEALTH_WATCH_NVLINK : DCGM_HEALTH_WATCH_ALL};

    if (entity != NULL) {
        health_of_entity_since(entity, *since_ns, &report);
        incidents_add_report(list, &subject, &report, false);
    }
    if (health_of_injected(call->client, ref, &report))
        incidents_add_report(list, &subject, &report, true);
}

static struct incident_subject absent_gpu(const struct wire_call *call, const char *uuid,
                                          const char *title)
{
    struct incident_subject subject = {
        {DCGM_FE_NONE, DCGM_INT32_BLANK}, title, DCGM_HEALTH_WATCH_ALL};

    for (unsigned id = 0; id < MAX_GPUS && uuid[0] != '\0'; id++) {
        if (strcmp(call->client->health->uuids[id], uuid) == 0)
            subject.entity = (dcgmGroupEntityPair_t){DCGM_FE_GPU, id};
    }
    return subject;
}

/* With no UUID, every one. Returns whether there was any. */
static bool add_unlisted(const struct wire_call *call, struct incident_list *list, const char *uuid)
{
    struct unlisted_gpu gpu;
    bool found = false;

    for (size_t cursor = 0; health_next_unlisted(call->engine, &cursor, &gpu);) {
        if (uuid != NULL && strcmp(gpu.uuid, uuid) != 0)
            continue;
        struct incident_subject subject =
            absent_gpu(call, gpu.uuid, gpu.uuid[0] != '\0' ? gpu.uuid : gpu.bus_id);
        incidents_add_report(list, &subject, &gpu.report, false);
        found = true;
    }
    return found;
}

/* A group must not pass because a member has gone. */
static void add_absent(const struct wire_call *call, struct incident_list *list,
                       struct group *group)
{
    struct members members = group_members(group);

    FOR_EACH(name, members.names) {
        bool is_gpu = name->kind == ENTITY_GPU;
        if (lasting_name_find(call->engine, name) != NULL ||
            (is_gpu && add_unlisted(call, list, name->uuid)))
            continue;
        struct lasting_title title = lasting_name_title(name);
        struct incident_subject subject = absent_gpu(call, is_gpu ? name->uuid : "", title.text);
        incidents_add_unknown(list, &subject,
                              "it is in the group, but the driver does not list it");
    }
    members_clear(&members);
}

static void add_node(const struct wire_call *call, struct incident_list *list)
{
    const struct wire_fake *fakes;
    struct node_health node;

    health_of_node(call->engine, NULL, &node);
    /* A client's own tests may well run where there is no GPU. */
    if (!add_unlisted(call, list, NULL) && node.why_unknown != NULL &&
        wire_fakes(call->client, &fakes) == 0) {
        struct incident_subject subject = absent_gpu(call, "", "The node");
        incidents_add_unknown(list, &subject, node.why_unknown->text);
    }
}

static int finish_check(struct wire_call *call, bool late)
{
    struct wire_health_check *body = call->body;
    struct incident_list list = {.response = &body->response};
    uint64_t id = body->group;
    entity_refs members = {0};
    struct group *group;
    int status = finish_set(call, late);

    if (status != DCGM_ST_OK || (status = mask_of(call, id, &list.systems)) != DCGM_ST_OK ||
        (status = wire_group_members(call, id, &members)) != DCGM_ST_OK)
        return status;
    FOR_EACH(ref, members)
        add_member(call, &list, *ref);
    if (id == DCGM_GROUP_ALL_GPUS || id == GROUP_ALL_GPUS ||
        wire_group_find(call, id, &group) != DCGM_ST_OK)
        add_node(call, &list);
    else
        add_absent(call, &list, group);
    return DCGM_ST_OK;
}

int wire_handle_health_check(struct wire_call *call)
{
    struct wire_health_check *body = call->body;
    uint32_t systems = 0;

    if (body->response.version != dcgmHealthResponse_version5)
        return DCGM_ST_VER_MISMATCH;
    body->response.overallHealth = DCGM_HEALTH_RESULT_PASS;
    body->response.incidentCount = 0;
    int status = mask_of(call, body->group, &systems);
    return status == DCGM_ST_OK && systems != 0 ? wait_for_readings(call, finish_check) : status;
}
