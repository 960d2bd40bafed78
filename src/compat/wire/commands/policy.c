/*
 * Policies and their callbacks. An operator sets the node's policies. Any other client, and an
 * embedded one, sets policies of its own, which stand in for the node's until it leaves.
 */
#include "compat/wire/commands/policy_terms.h"
#include "compat/wire/groups.h"
#include "compat/wire/handlers.h"
#include "compat/wire/injection.h"
#include "services/policy/condition.h"

#include <event2/event.h>
#include <math.h>

#define NOTICE_POLL_NS (250 * MS)
#define FIRST_READING_WAIT_NS (2 * SECOND)

enum {
    MAX_REGISTRATIONS = 16
};

_Static_assert(DCGM_MAX_NUM_DEVICES <= 32, "a set of GPUs is one word");

struct wire_policies {
    struct policies *own; /* or NULL */
    struct event *poll;   /* pending while there is a registration */
    int64_t cursor;
    struct registration {
        uint32_t request_id, conditions, gpus;
    } registrations[MAX_REGISTRATIONS];
    size_t count;
    struct policy_terms of_fakes[DCGM_MAX_NUM_DEVICES];
    struct condition_state injected[DCGM_MAX_NUM_DEVICES][POLICY_CONDITION_COUNT];
};

static struct policies *policies_of(const struct wire_client *client)
{
    return client->policies != NULL && client->policies->own != NULL
               ? client->policies->own
               : client->control->records->policies;
}

static void tell(struct wire_client *client, const struct doc_notice *notice, int64_t time_us)
{
    const struct wire_policies *state = client->policies;
    dcgmPolicyCallbackResponse_v2 response;

    policy_notice_write(notice, time_us, &response);
    for (size_t i = 0; i < state->count && notice->gpu < DCGM_MAX_NUM_DEVICES; i++) {
        const struct registration *wanted = &state->registrations[i];
        if ((wanted->conditions >> notice->condition & wanted->gpus >> notice->gpu & 1) != 0)
            wire_notify(client, WIRE_POLICY_NOTICE, wanted->request_id, &response,
                        sizeof(response));
    }
}

static void tell_news(struct wire_client *client)
{
    struct wire_policies *state = client->policies;
    struct arena arena = {0};
    doc_policies all = policies_describe(policies_of(client), NULL, &arena);
    struct doc_notices notices = policies_notices(
        policies_of(client), integer_if(state->count > 0, state->cursor), &all, &arena);

    state->cursor = notices.cursor;
    FOR_EACH(notice, notices.list)
        tell(client, notice, llround(notice->time * 1e6));
    arena_free(&arena);
}

static void on_poll(evutil_socket_t fd, short events, void *client)
{
    (void)fd;
    (void)events;
    tell_news(client);
}

static struct wire_policies *state_of(struct wire_client *client)
{
    if (client->policies == NULL) {
        client->policies = xcalloc(1, sizeof(struct wire_policies));
        client->policies->poll = event_new(client->control->loop, -1, EV_PERSIST, on_poll, client);
    }
    return client->policies;
}

void wire_policies_free(struct wire_policies *state)
{
    if (state == NULL)
        return;
    if (state->own != NULL)
        policies_free(state->own);
    event_free(state->poll);
    free(state);
}

static bool is_fake_gpu(const struct wire_client *client, unsigned id)
{
    return wire_is_fake(client, (struct entity_ref){ENTITY_GPU, id});
}

static struct policy_terms terms_of(struct wire_client *client, unsigned gpu)
{
    struct policy_terms terms = state_of(client)->of_fakes[gpu];
    struct arena arena = {0};
    doc_policies all = policies_describe(policies_of(client), NULL, &arena);

    FOR_EACH(policy, all) {
        if (policy->gpu.known && policy->gpu.value == gpu)
            terms = policy->terms;
    }
    arena_free(&arena);
    return terms;
}

int wire_handle_policy_get(struct wire_call *call)
{
    struct wire_policy_get *body = call->body;
    uint32_t gpus;
    int status = wire_group_gpus(call, body->group, &gpus);

    for (body->count = 0; gpus != 0; gpus &= gpus - 1) {
        struct policy_terms terms = terms_of(call->client, (unsigned)__builtin_ctz(gpus));
        policy_terms_write(&terms, &body->policies[body->count++]);
    }
    return status;
}

/* Any error that comes after the answer must count as growth. */
static int answer_once_begun(struct wire_call *call, bool late)
{
    return policies_have_begun(policies_of(call->client)) || late ? DCGM_ST_OK : DCGM_ST_PENDING;
}

int wire_handle_policy_set(struct wire_call *call)
{
    const struct wire_policy_set *body = call->body;
    struct wire_client *client = call->client;
    struct wire_policies *state = state_of(client);
    struct members real = {0};
    struct policy_terms terms;
    struct refusal why = {0};
    uint32_t gpus;
    int status = policy_terms_read(&body->policy, &terms);

    if (status != DCGM_ST_OK || (status = wire_group_gpus(call, body->group, &gpus)) != DCGM_ST_OK)
        return status;
    if ((!wire_is_operator(client) || client->is_embedded) && state->own == NULL) {
        tell_news(client);
        state->own = policies_new(client->control->loop, call->engine, NULL);
        state->cursor = 0;
    }
    bool has_real = false;
    for (; gpus != 0; gpus &= gpus - 1) {
        unsigned id = (unsigned)__builtin_ctz(gpus);
        if (is_fake_gpu(client, id))
            state->of_fakes[id] = terms;
        else
            has_real = real.awaited[id] = true;
    }
    members_catch_up(&real, call->engine);
    bool is_set = !has_real || policies_set(policies_of(client), &real, &terms, &why);
    members_clear(&real);
    return is_set ? wire_wait(call, answer_once_begun, FIRST_READING_WAIT_NS)
                  : wire_status_of(&why);
}

int wire_handle_policy_register(struct wire_call *call)
{
    const struct wire_policy_register *body = call->body;
    struct wire_policies *state = state_of(call->client);
    const struct timeval period = clock_timeval(NOTICE_POLL_NS);
    uint32_t gpus;
    int status =
        body->conditions != 0 ? wire_group_gpus(call, body->group, &gpus) : DCGM_ST_BADPARAM;

    if (status != DCGM_ST_OK)
        return status;
    if (state->count == MAX_REGISTRATIONS)
        return DCGM_ST_MAX_LIMIT;
    tell_news(call->client);
    state->registrations[state->count++] =
        (struct registration){call->request_id, body->conditions, gpus};
    event_add(state->poll, &period);
    return DCGM_ST_OK;
}

int wire_handle_policy_unregister(struct wire_call *call)
{
    struct wire_policies *state = state_of(call->client);

    tell_news(call->client);
    for (size_t i = 0; i < state->count; i++) {
        uint32_t id = state->registrations[i].request_id;
        wire_notify(call->client, WIRE_REQUEST_OVER, id, &id, sizeof(id));
    }
    state->count = 0;
    event_del(state->poll);
    return DCGM_ST_OK;
}

static struct optional_integer number_of(const struct field *field,
                                         const struct wire_sample *sample)
{
    if (wire_sample_is_blank(field, sample))
        return (struct optional_integer){0};
    if (wire_field_type(field) != DCGM_FT_DOUBLE)
        return integer_if(sample->integer >= 0, sample->integer);
    return sample->real >= 0 ? integer_if(true, (int64_t)sample->real)
                             : (struct optional_integer){0};
}

static size_t judge_injected(struct wire_client *client, struct entity_ref gpu, unsigned field_id,
                             const struct wire_sample *sample, enum policy_condition condition,
                             const struct policy_terms *terms, struct violation *out)
{
    struct condition_state *state = &client->policies->injected[gpu.id][condition];
    struct optional_integer inputs[CONDITION_MAX_INPUTS] = {0};
    int64_t at_ns = wire_sample_time_ns(sample);
    bool is_input = false;

    if (condition == POLICY_XID) {
        if (field_id != FIELD_XID || at_ns < state->quiet_until_ns || sample->integer <= 0 ||
            wire_sample_is_blank(field_by_id(FIELD_XID), sample))
            return 0;
        state->quiet_until_ns = at_ns + POLICY_QUIET_NS;
        *out = (struct violation){FIELD_XID, sample->integer, 0};
        return 1;
    }
    for (size_t i = 0; condition_fields[condition][i] != 0; i++) {
        unsigned id = condition_fields[condition][i];
        const struct wire_sample *kept;
        size_t count = wire_injected(client, gpu, id, &kept);
        if (id == field_id || count > 0)
            inputs[i] = number_of(field_by_id(id), id == field_id ? sample : &kept[count - 1]);
        state->told[i].known = true; /* an injected counter starts from 0 */
        is_input |= id == field_id;
    }
    return is_input ? condition_judge(state, terms, condition, inputs, at_ns, out) : 0;
}

void wire_policies_take_injected(struct wire_client *client, struct entity_ref gpu,
                                 unsigned field_id, const struct wire_sample *sample)
{
    if (client->policies == NULL || gpu.kind != ENTITY_GPU || gpu.id >= DCGM_MAX_NUM_DEVICES)
        return;
    const struct policy_terms terms = terms_of(client, gpu.id);
    for (enum policy_condition condition = 0; condition < POLICY_CONDITION_COUNT; condition++) {
        struct violation found[CONDITION_MAX_INPUTS];
        size_t count = policy_has(&terms, condition)
                           ? judge_injected(client, gpu, field_id, sample, condition, &terms, found)
                           : 0;
        for (size_t i = 0; i < count; i++)
            tell(client,
                 &(struct doc_notice){gpu.id, 0, condition, found[i].field, found[i].value,
                                      found[i].uncorrectable_pages},
                 sample->time_us);
    }
}
