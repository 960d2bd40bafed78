/* Taking in Xids from NVML and from the kernel log, and the time in which neither could tell. */
#include "base/log.h"
#include "services/health/internal.h"

#include <stdio.h>
#include <string.h>

static bool is_grave(const struct card *card, unsigned code)
{
    for (size_t i = 0; i < card->health.xids.count; i++) {
        const struct xid_record *record = &card->health.xids.records[i];
        if (record->code == code)
            return record->level != HEALTH_WELL && record->until_ns == NEVER;
    }
    return false;
}

/* A GPU that the engine does not know has no journal to write the line. */
static void log_xid(const struct card *card, const struct xid *xid)
{
    char bus_id[PCI_ADDRESS_TEXT_SIZE], text[128];

    pci_address_format(&card->address, bus_id);
    snprintf(text, sizeof(text), "Xid %u: %s", xid->code, xid_kind(xid->code)->name);
    const struct log_pair pairs[] = {{"event", "xid"}, {"bus_id", bus_id}};
    log_pairs(LEVEL_WARN, text, pairs, ARRAY_LEN(pairs));
}

static void record_xid(const struct health_recorder *recorder, const struct card *card,
                       const struct xid *xid, bool counted)
{
    enum health_level level = HEALTH_WELL;
    char bus_id[PCI_ADDRESS_TEXT_SIZE] = "";

    for (size_t i = 0; i < card->health.xids.count; i++) {
        const struct xid_record *record = &card->health.xids.records[i];
        if (record->code == xid->code && record->until_ns > xid->at_ns)
            level = record->level;
    }
    if (card->has_address)
        pci_address_format(&card->address, bus_id);
    recorder->on_xid(recorder->context,
                     &(struct card_name){card->gpu, card->uuid, card->name, bus_id}, xid, counted,
                     level);
}

static void take_xid(struct health_service *service, struct card *card, const struct xid *xid)
{
    bool is_first = xid_ledger_count_since(card->xids, xid->code, XID_WHOLE_GPU, 0) == 0;
    bool counted = xid_ledger_add(card->xids, xid);

    /* The line of an Xid that an engine with no log judged must not reopen what has been cleared.
     */
    if (counted || !xid->from_backlog || service->log_was_read ||
        xid_ledger_latest(card->xids, XID_WHOLE_GPU) != NULL)
        health_note_xid(&card->health, xid);
    card->last_xid_ns = max_i64(card->last_xid_ns, xid->at_ns);
    if (card->has_stayed_open)
        card->open_until_ns = clock_now_ns();
    if (card->gpu != NULL)
        engine_note_xid(card->gpu, xid, counted, is_grave(card, xid->code));
    else if (is_first && counted && !card->is_withheld)
        log_xid(card, xid);
    if (service->recorder != NULL && !xid->from_backlog && !card->is_withheld)
        record_xid(service->recorder, card, xid, counted);
    service->has_changed = true;
}

void xids_take_event(void *context, struct gpu *gpu, const struct xid *xid)
{
    if (card_of(gpu) != NULL)
        take_xid(context, card_of(gpu), xid);
}

/* An Xid has the layout read, so it belongs to the instance that next shows under its id. */
void xids_take_layout(struct health_service *service, struct card *card)
{
    const struct gpu *by_id[XID_MAX_INSTANCE + 1] = {0};

    for (unsigned i = 0; i < card->gpu->instance_count; i++) {
        const struct gpu *instance = card->gpu->instances[i];
        if (instance->monitor.identity.instance.id <= XID_MAX_INSTANCE)
            by_id[instance->monitor.identity.instance.id] = instance;
    }
    for (int id = 0; id <= XID_MAX_INSTANCE; id++) {
        const struct gpu *now = by_id[id];
        service->has_changed |= xid_ledger_note_instance(
            card->xids, id, now != NULL ? now->monitor.identity.instance.uuid : NULL,
            now != NULL ? now->made_after_ns : 0);
    }
}

/* What a log file holds from before a boot is not about this one. */
static void forget_lines_before_boot(struct health_service *service)
{
    for (size_t i = service->card_count; i-- > 0;) {
        struct card *card = service->cards[i];
        if (card->uuid[0] == '\0' && card->gpu == NULL) {
            card_remove(service, card);
            continue;
        }
        xid_evidence_clear(&card->health.xids, clock_now_ns());
        card->health.xids.reset_at_ns = 0;
        xid_ledger_free(card->xids);
        card->xids = xid_ledger_new();
        card->in_log = false;
    }
}

static void on_line(void *context, const struct xid_line *line)
{
    struct health_service *service = context;

    if (line->kind == LINE_BOOTED) {
        /* With a state from this boot, or as it is written, a banner can only be this boot's own.
         */
        if (line->xid.from_backlog && !service->backlog_start.is_of_this_boot)
            forget_lines_before_boot(service);
    } else if (line->kind == LINE_DRIVER_LOADED) {
        for (size_t i = 0; i < service->card_count; i++)
            card_note_reset(service->cards[i], line->xid.at_ns, "the driver was loaded again");
    } else {
        size_t known = service->card_count;
        struct card *card = card_at_or_new(service, &line->gpu);
        if (service->card_count > known)
            inventory_look_at_bus(service); /* it may be another container's */
        if (card != NULL && card->gpu == NULL)
            card->in_log = true;
        if (card != NULL && line->kind == LINE_XID)
            take_xid(service, card, &line->xid);
    }
    service->has_changed = true;
}

static void follow_all(struct health_service *service)
{
    inventory_update(service);
    for (size_t i = 0; i < service->card_count; i++)
        xids_follow_watch(service, service->cards[i]);
    service_commit(service);
}

static void on_read(void *context)
{
    struct health_service *service = context;

    engine_show_change(service->engine);
    follow_all(service);
}

static void ask_for_log(void *context)
{
    struct health_service *service = context;

    if (!engine_ask_for_kernel_log(service->engine))
        xids_take_log(service, -1, 0);
}

void xids_take_log(void *context, int fd, int error)
{
    struct health_service *service = context;

    if (fd < 0 && error != service->log_error)
        log_info(
            "cannot read the kernel log %s (%s): Xids come from NVML alone, without the process",
            engine_settings(service->engine)->kernel_log, strerror(error));
    service->log_error = error;
    service->awaits_log = false;
    service->reads_log = kernel_log_is_readable(fd);
    kernel_log_attach(service->kernel_log, fd);
    follow_all(service);
}

void xids_start(struct health_service *service)
{
    const char *path = engine_settings(service->engine)->kernel_log;
    const struct kernel_log_client client = {service, on_line, ask_for_log, on_read};

    if (path == NULL)
        return;
    service->kernel_log = kernel_log_new(service->loop, path, &client, &service->backlog_start);
    service->awaits_log = true;
    ask_for_log(service);
}

bool service_is_catching_up(const struct health_service *service)
{
    return service->kernel_log != NULL &&
           (service->awaits_log || kernel_log_backlog(service->kernel_log)->is_being_read);
}

bool health_is_catching_up(const struct engine *engine)
{
    return service_is_catching_up(service_of(engine));
}

static bool is_listening(const struct gpu *gpu)
{
    const struct lane *lane = &gpu->monitor.lanes[SOURCE_EVENTS];

    return lane->failure == NULL && (lane->phase == LANE_READY || lane->phase == LANE_COLLECTING);
}

bool health_sees_xids(const struct gpu *gpu)
{
    const struct health_service *service = service_of(gpu->engine);

    return (service->reads_log && !service_is_catching_up(service)) ||
           is_listening(gpu->parent != NULL ? gpu->parent : gpu);
}

void xids_follow_watch(struct health_service *service, struct card *card)
{
    int64_t now_ns = clock_now_ns();

    if (service_is_catching_up(service))
        return;
    bool sees = service->reads_log || (card->gpu != NULL && is_listening(card->gpu));
    if (sees && card->blind_since_ns != 0) {
        bool was_logged = service->reads_log && card->is_blind_from_restart &&
                          kernel_log_backlog(service->kernel_log)->is_seamless;
        card->unwatched_ns += was_logged ? 0 : now_ns - card->blind_since_ns;
        card->blind_since_ns = 0;
        card->is_blind_from_restart = false;
        service->has_changed = true;
    } else if (!sees && card->has_seen_xids && card->blind_since_ns == 0) {
        card->blind_since_ns = now_ns;
    }
    if (service->reads_log && !card->has_seen_xids)
        card->unwatched_ns += backlog_skipped_until_ns(kernel_log_backlog(service->kernel_log));
    service->has_changed |= sees && !card->has_seen_xids;
    card->has_seen_xids |= sees;
}
