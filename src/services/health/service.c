/* Putting the health service together, and following the engine. */
#include "services/health/internal.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

#define GUEST_REFRESH_NS (5 * SECOND)

struct health_service *service_of(const struct engine *engine)
{
    return engine_observer(engine)->context;
}

struct card *card_of(const struct gpu *gpu)
{
    return service_of(gpu->engine)->card_of[gpu->id];
}

void service_commit(struct health_service *service)
{
    if (!service->has_changed)
        return;
    service->has_changed = false;
    engine_show_change(service->engine);
    memory_save(service);
    if (service->recorder != NULL)
        service->recorder->on_change(service->recorder->context);
}

void health_set_recorder(struct engine *engine, const struct health_recorder *recorder)
{
    service_of(engine)->recorder = recorder;
}

/* Another version of the driver has surely been loaded since. */
static void follow_driver(struct health_service *service)
{
    const char *version = engine_driver(service->engine)->version;

    if (version[0] == '\0' || strcmp(version, service->driver_version) == 0)
        return;
    for (size_t i = 0; service->driver_version[0] != '\0' && i < service->card_count; i++)
        card_note_reset(service->cards[i], service->cards[i]->open_until_ns,
                        "the driver has another version");
    TEXT_COPY(service->driver_version, version);
    service->has_changed = true;
}

/* A card with no GPU has no lane to tell of it. The time is saved, for a check with no engine. */
static void follow_absent_driver(struct health_service *service)
{
    const struct reason *why = engine_driver(service->engine)->why;

    for (size_t i = 0; why != NULL && why->status == STATUS_NO_DRIVER && i < service->card_count;
         i++) {
        struct card *card = service->cards[i];
        if (card->gpu == NULL && card->driverless_since_ns == 0) {
            card->driverless_since_ns = clock_now_ns();
            service->has_changed = true;
        }
    }
}

static void on_turn(void *context)
{
    struct health_service *service = context;

    follow_driver(service);
    inventory_update(service);
    follow_absent_driver(service);
    service_commit(service);
}

static void on_change(void *context, struct gpu *gpu)
{
    struct card *card = card_of(gpu);

    if (card == NULL)
        return;
    readings_follow_lanes(context, card);
    xids_follow_watch(context, card);
}

static void on_reply(void *context, struct gpu *gpu, enum source source, const struct reply *reply)
{
    struct health_service *service = context;

    if (source_rows[source].is_device && monitor_is_identified(&gpu->monitor)) {
        inventory_identify(service, gpu);
        if (card_of(gpu) != NULL)
            readings_take(service, card_of(gpu), reply);
        if (card_of(gpu) != NULL && reply->layout.known)
            xids_take_layout(service, card_of(gpu));
    }
    on_change(service, gpu);
    service_commit(service);
}

static void on_removal(void *context, struct gpu *gpu)
{
    inventory_drop_gpu(context, gpu);
}

static void on_second_look(evutil_socket_t fd, short what, void *context)
{
    struct health_service *service = context;

    (void)fd;
    (void)what;
    for (enum health_pace pace = 0; pace < PACE_HOURLY; pace++)
        watch_refresh(service->watches[pace]);
}

static struct watch *watch_pace_of(struct health_service *service, enum health_pace pace)
{
    const struct field *fields[HEALTH_MAX_FIELDS];
    const uint16_t *ids;
    size_t count = 0;

    for (size_t i = 0, total = health_fields(&ids); i < total; i++) {
        if (health_pace_of(ids[i]) == pace && ids[i] != FIELD_PCIE_GENERATION &&
            ids[i] != FIELD_PCIE_LANES)
            fields[count++] = field_by_id(ids[i]);
    }
    /* No verdict waits for the PCIe link's speed, so a slow driver may leave it for last. */
    size_t hurried = count;
    if (health_pace_of(FIELD_PCIE_GENERATION) == pace) {
        fields[count++] = field_by_id(FIELD_PCIE_GENERATION);
        fields[count++] = field_by_id(FIELD_PCIE_LANES);
    }
    struct watch *watch = watch_new(service->engine, fields, count, health_pace_ns(pace),
                                    &(struct selector){.kind = 'g'});
    watch_put_in_background(watch, count - hurried);
    for (size_t i = 0; i < count; i++) {
        const struct rule *rule = health_rule_on(fields[i]->id);
        if (rule == NULL)
            continue;
        service->feeds[rule - health_rule(0)].watch = watch;
        service->feeds[rule - health_rule(0)].index = i;
    }
    return watch;
}

struct health_service *health_service_new(struct event_base *loop, struct engine *engine,
                                          const struct health_settings *settings)
{
    struct health_service *service = xcalloc(1, sizeof(*service));

    service->loop = loop;
    service->engine = engine;
    service->host_root = settings->host_root != NULL ? xstrdup(settings->host_root) : NULL;
    service->second_look = evtimer_new(loop, on_second_look, service);
    service->backlog_start.trusts_file = settings->is_brief;
    service->backlog_start.skips_kmsg = settings->host_root == NULL;
    engine_observe(engine,
                   &(struct engine_observer){service, xids_take_event, on_reply, on_change,
                                             on_removal, on_turn, xids_take_log, verdict_derive});
    for (enum health_pace pace = 0; pace < PACE_COUNT; pace++)
        service->watches[pace] = watch_pace_of(service, pace);
    memory_open(service, settings);
    inventory_look_at_bus(service);
    xids_start(service);
    return service;
}

void health_service_free(struct health_service *service)
{
    if (service == NULL)
        return;
    memory_close(service);
    engine_observe(service->engine, NULL);
    for (enum health_pace pace = 0; pace < PACE_COUNT; pace++)
        watch_free(service->watches[pace]);
    while (service->card_count > 0)
        card_remove(service, service->cards[0]);
    kernel_log_free(service->kernel_log);
    event_free(service->second_look);
    free(service->host_root);
    free(service);
}

int64_t health_refresh(struct engine *engine, bool for_guest)
{
    struct health_service *service = service_of(engine);
    int64_t now_ns = clock_now_ns();

    if (for_guest && service->refreshed_ns != 0 &&
        now_ns - service->refreshed_ns < GUEST_REFRESH_NS)
        return service->refreshed_ns;
    for (enum health_pace pace = 0; pace < PACE_COUNT; pace++)
        watch_refresh(service->watches[pace]);
    return service->refreshed_ns = now_ns;
}

bool health_reads_kernel_log(const struct engine *engine)
{
    return service_of(engine)->reads_log;
}

const struct xid_ledger *health_xids(const struct gpu *gpu)
{
    static struct xid_ledger *empty;

    if (card_of(gpu) != NULL && !service_is_catching_up(service_of(gpu->engine)))
        return card_of(gpu)->xids;
    if (empty == NULL)
        empty = xid_ledger_new();
    return empty;
}

const char *health_xid_holders(const struct gpu *gpu, int instance)
{
    return xid_ledger_holders(health_xids(gpu), instance);
}

void health_set_xid_holders(const struct gpu *gpu, int instance, const char *text)
{
    struct health_service *service = service_of(gpu->engine);

    if (card_of(gpu) != NULL && xid_ledger_set_holders(card_of(gpu)->xids, instance, text))
        memory_save(service);
}
