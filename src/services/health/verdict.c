/* The verdicts: a card's incidents, what its lanes say now, and the evidence that is missing. */
#include "services/health/internal.h"

#include <stdio.h>

#define OUTAGE_FAILS_AFTER_NS (5 * MINUTE)

static const struct incident lost = {
    .level = HEALTH_FAILED,
    .system = SYSTEM_ALL,
    .code = "DCGM_FR_FALLEN_OFF_BUS",
    .is_beyond_reset = true,
    .text = "The driver cannot reach the GPU.",
    .remedy = "Reboot the machine; if it recurs, check the GPU's seating, power and cooling."};
static const struct incident missing = {
    .level = HEALTH_FAILED,
    .system = SYSTEM_ALL,
    .code = "DCGM_FR_DEVICE_COUNT_MISMATCH",
    .is_beyond_reset = true,
    .text = "The GPU is missing: the driver does not list it.",
    .remedy = "Power-cycle the machine, or run `warpgauge health forget` if the GPU was removed on "
              "purpose."};
static const struct incident unresponsive = {
    .level = HEALTH_WARNING,
    .system = SYSTEM_DRIVER,
    .code = "DCGM_FR_UNKNOWN",
    .text = "Driver calls for the GPU hang or crash.",
    .remedy = "Read the kernel log; if it lasts, reset the GPU."};
static const struct incident erring = {.level = HEALTH_WARNING,
                                       .system = SYSTEM_DRIVER,
                                       .code = "DCGM_FR_NVML_API",
                                       .text = "The GPU answers with errors.",
                                       .remedy =
                                           "Read the kernel log; if it lasts, reset the GPU."};
static const struct incident driverless = {
    .level = HEALTH_WARNING,
    .system = SYSTEM_DRIVER,
    .code = "DCGM_FR_UNKNOWN",
    .text = "The driver has gone, or no longer matches its library.",
    .remedy = "Load the driver again, or reboot after an upgrade."};

static void add_incident(struct health_report *report, const struct incident *kind,
                         const char *evidence, int64_t since_ns)
{
    struct incident incident = *kind;

    incident.since_ns = since_ns;
    TEXT_COPY(incident.evidence, evidence);
    health_report_add(report, &incident, NEVER);
}

/* Healing and a reload of the driver get some time. After it, the GPU cannot be given work. */
static void add_outage(struct health_report *report, const struct incident *kind,
                       const char *evidence, int64_t since_ns)
{
    struct incident incident = *kind;
    int64_t fails_at_ns = since_ns + OUTAGE_FAILS_AFTER_NS;

    if (clock_now_ns() >= fails_at_ns)
        incident.level = HEALTH_FAILED;
    else
        report->changes_at_ns = min_i64(report->changes_at_ns, fails_at_ns);
    add_incident(report, &incident, evidence, since_ns);
}

static const struct gpu *whole(const struct gpu *gpu)
{
    return gpu->parent != NULL ? gpu->parent : gpu;
}

static void add_lane_incidents(const struct gpu *gpu, const struct card *card,
                               struct health_report *report)
{
    const struct lane *lane = &gpu->monitor.lanes[SOURCE_NVML], *stuck = gpu_is_unresponsive(gpu);
    enum status status = lane->failure != NULL ? lane->failure->status : STATUS_OK;
    bool was_lost = card != NULL && card->lost_since_ns != 0;
    char evidence[64];

    if (status == STATUS_GPU_LOST || was_lost)
        add_incident(report, &lost,
                     status == STATUS_GPU_LOST ? lane->failure->text
                                               : "it has not answered since the driver lost it",
                     was_lost ? card->lost_since_ns : lane->failed_ns);
    if (stuck != NULL)
        add_outage(report, &unresponsive, stuck->failure->text, stuck->failed_ns);
    if (status == STATUS_NO_DRIVER)
        add_outage(report, &driverless, lane->failure->text,
                   card != NULL && card->driverless_since_ns != 0 ? card->driverless_since_ns
                                                                  : lane->failed_ns);
    if (is_drivers_error(lane->failure) && lane->recovery.failures >= ERRING_ROUNDS) {
        add_outage(report, &erring, lane->failure->text, lane->failed_ns);
    } else if (card != NULL && card->erring_rounds >= ERRING_ROUNDS) {
        snprintf(evidence, sizeof(evidence), "%u of %u fields give an error", card->fields_in_error,
                 card->fields_answered);
        add_incident(report, &erring, evidence, card->erring_since_ns);
    }
}

static const struct reason *why_xids_unseen(const struct gpu *gpu)
{
    const struct health_service *service = service_of(gpu->engine);
    const struct reason *why = monitor_obstacle(&gpu->monitor, SOURCE_EVENTS);

    if (service_is_catching_up(service))
        return reason_of(STATUS_PENDING, "the kernel log is still being read");
    if (service->reads_log)
        return NULL;
    return why != NULL || gpu->monitor.lanes[SOURCE_EVENTS].has_opened
               ? why
               : reason_of(STATUS_PENDING, "not listening for Xids yet");
}

static const struct reason *why_unfed(const struct card *card, const struct rule *rule,
                                      const struct reading *reading)
{
    static const struct reason needs_root =
        FIXED_REASON(STATUS_UNSUPPORTED, LAYER_PERMISSION, "the driver shows it only to root");
    static const struct reason now_refused = FIXED_REASON(
        STATUS_ERROR, LAYER_DRIVER, "the driver now refuses a field that it used to give");
    static const struct reason excused = FIXED_REASON(
        STATUS_UNSUPPORTED, LAYER_CHIP,
        "links that are down are not judged while MIG or an absent GPU may be the cause");

    if (reading->status == STATUS_NO_PERMISSION && rule->field == FIELD_SRAM_EXCEEDED)
        return &needs_root;
    if (reading->status == STATUS_UNSUPPORTED && card != NULL &&
        (card->fed_fields & health_field_bit(rule->field)) != 0)
        return &now_refused;
    if (reading->status != STATUS_OK)
        return reading->why;
    if (card == NULL)
        return reason_of(STATUS_ERROR, "there is no room to keep track of another GPU");
    if (value_evidence_lacks_rate(&card->health.values, rule->field))
        return reason_of(STATUS_PENDING, "a second reading must show whether it grows");
    if (rule->test == TEST_LINK_DROPPED && card->health.values.links.verdict == LINKS_IN_DOUBT)
        return reason_of(STATUS_PENDING,
                         "a link is down, perhaps because of the GPU at its other end");
    if (rule->test == TEST_LINK_DROPPED && card->health.values.links.verdict == LINKS_EXCUSED)
        return &excused;
    return NULL;
}

static struct health_feed feed_of(const struct field *field, enum health_system system,
                                  const struct reason *why)
{
    return (struct health_feed){field, system, why != NULL ? why->status : STATUS_OK, why};
}

size_t health_feeds(const struct gpu *gpu, struct health_feed out[HEALTH_MAX_FIELDS])
{
    const struct health_service *service = service_of(gpu->engine);
    size_t count = 0;

    gpu = whole(gpu);
    const struct card *card = card_of(gpu);
    for (size_t i = 0; i < RULE_COUNT; i++) {
        const struct rule *rule = health_rule(i);
        if (service->feeds[i].watch == NULL)
            continue;
        const struct view_entry *entry =
            view_at(watch_view(service->feeds[i].watch, gpu), service->feeds[i].index);
        out[count++] =
            feed_of(entry_field(entry), rule->system, why_unfed(card, rule, entry_reading(entry)));
    }
    out[count++] = feed_of(field_by_id(FIELD_XID), SYSTEM_ALL, why_xids_unseen(gpu));
    return count;
}

static void note_unknown(struct health_report *report, const struct reason *why, unsigned systems)
{
    if (report->why_unknown == NULL || report->why_unknown->status == STATUS_PENDING)
        report->why_unknown = why;
    report->unknown_systems |= systems;
    report->level = health_worse(report->level, HEALTH_UNKNOWN);
}

/* A call may be given long to return, as beside a hung GPU. Meanwhile nothing shows all is well. */
static bool has_missed_a_round(const struct gpu *gpu)
{
    const struct lane *lane = &gpu->monitor.lanes[SOURCE_NVML];

    return lane->phase != LANE_READY &&
           clock_now_ns() - lane->success_ns > health_pace_ns(PACE_WINDOW) * 5 / 4;
}

static void add_unknowns(const struct gpu *gpu, struct health_report *report)
{
    static const struct reason unread_state = {
        STATUS_ERROR, LAYER_ENGINE, CAUSE_STATE_UNREADABLE, 0,
        "the state folder cannot be read, and may hold an incident"};
    static const struct reason lost_state = {
        STATUS_ERROR, LAYER_ENGINE, CAUSE_STATE_DAMAGED, 0,
        "the saved state was damaged, and may have held an incident"};
    const struct reason *obstacle = monitor_obstacle(&gpu->monitor, SOURCE_NVML);
    struct health_feed feeds[HEALTH_MAX_FIELDS];
    size_t count = health_feeds(gpu, feeds), fed = 0;

    if (!gpu_source_is_up(gpu, SOURCE_NVML))
        note_unknown(report,
                     obstacle != NULL ? obstacle : reason_of(STATUS_PENDING, "not measured yet"),
                     ~0U);
    else if (has_missed_a_round(gpu))
        note_unknown(report, reason_of(STATUS_PENDING, "the driver's answer is overdue"), ~0U);
    for (size_t i = 0; i < count; i++) {
        fed += feeds[i].status == STATUS_OK;
        if (feeds[i].status != STATUS_OK && feeds[i].status != STATUS_UNSUPPORTED)
            note_unknown(report, feeds[i].why, 1U << feeds[i].system);
    }
    if (memory_is_unread(service_of(gpu->engine)))
        note_unknown(report, &unread_state, 1U << SYSTEM_ALL);
    if (service_of(gpu->engine)->has_lost_state)
        note_unknown(report, &lost_state, 1U << SYSTEM_ALL);
    if (fed == 0 && report->why_unknown == NULL)
        note_unknown(report, reason_of(STATUS_UNSUPPORTED, "the GPU offers nothing to judge it by"),
                     ~0U);
}

/* Lines of the backlog may yet turn out to be from before a boot or a reload of the driver. */
static void report_card(const struct health_service *service, const struct card *card,
                        struct health_report *out)
{
    int64_t now_ns = clock_now_ns();

    *out = (struct health_report){.changes_at_ns = NEVER};
    if (card == NULL || service_is_catching_up(service))
        return;
    health_evaluate(&card->health, now_ns, out);
    test_failures_report(card, out);
    out->unwatched_ns =
        card->unwatched_ns + (card->blind_since_ns != 0 ? now_ns - card->blind_since_ns : 0);
}

static void add_ids(const struct health_service *service, struct card_name card,
                    struct health_report *report)
{
    const struct health_recorder *recorder = service->recorder;

    for (size_t i = 0; recorder != NULL && i < report->count; i++)
        report->incidents[i].id =
            recorder->id_of(recorder->context, &card, report->incidents[i].text);
}

void health_of_gpu(const struct gpu *gpu, struct health_report *out)
{
    gpu = whole(gpu);
    report_card(service_of(gpu->engine), card_of(gpu), out);
    add_lane_incidents(gpu, card_of(gpu), out);
    add_unknowns(gpu, out);
    add_ids(service_of(gpu->engine), card_name_of(gpu), out);
}

static const char *why_expected(const struct card *card)
{
    if (card->uuid[0] != '\0')
        return card->on_bus ? "it answered before, and is still on the PCI bus"
                            : "it answered before";
    return card->on_bus ? "it is on the PCI bus" : "the kernel log names it";
}

static const struct reason *why_not_listed(const struct engine *engine)
{
    const struct reason *why = engine_driver(engine)->why;

    return why != NULL ? why : reason_of(STATUS_PENDING, "not every GPU has said which it is");
}

bool health_next_unlisted(const struct engine *engine, size_t *cursor, struct unlisted_gpu *out)
{
    const struct health_service *service = service_of(engine);

    while (*cursor < service->card_count &&
           (!card_is_unlisted(service->cards[*cursor]) || service_is_catching_up(service)))
        ++*cursor;
    if (*cursor >= service->card_count)
        return false;

    const struct card *card = service->cards[(*cursor)++];
    const struct reason *why = why_not_listed(engine);
    *out = (struct unlisted_gpu){.uuid = card->uuid,
                                 .name = card->name,
                                 .is_missing = card->missing_since_ns != 0,
                                 .xids = card->xids};
    if (card->has_address)
        pci_address_format(&card->address, out->bus_id);
    report_card(service, card, &out->report);
    out->report.unwatched_ns = 0;
    if (out->is_missing)
        add_incident(&out->report, &missing, why_expected(card), card->missing_since_ns);
    else if (card->lost_since_ns != 0)
        add_incident(&out->report, &lost, "it has not answered since the driver lost it",
                     card->lost_since_ns);
    else if (why->status == STATUS_NO_DRIVER)
        add_outage(&out->report, &driverless, why->text,
                   card->driverless_since_ns != 0 ? card->driverless_since_ns : clock_now_ns());
    if (!out->is_missing)
        note_unknown(&out->report, why, ~0U);
    add_ids(service, (struct card_name){NULL, out->uuid, out->name, out->bus_id}, &out->report);
    return true;
}

void health_of_node(const struct engine *engine, const struct watch *watch, struct node_health *out)
{
    const struct health_service *service = service_of(engine);
    unsigned unlisted = 0, silent = 0,
             vacancies = watch != NULL ? watch_vacancies(watch) : MAX_CARDS;
    struct unlisted_gpu other;

    *out = (struct node_health){.reads_kernel_log = service->reads_log,
                                .reads_pci_bus = service->reads_pci_bus,
                                .has_state_folder = service->memory != NULL};
    FOR_EACH_GPU(gpu, engine) {
        struct health_report report;
        silent += card_of(gpu) == NULL;
        if (watch != NULL && watch_view(watch, gpu) == NULL)
            continue;
        health_of_gpu(gpu, &report);
        out->level = health_worse(out->level, report.level);
        out->expected++;
    }
    for (size_t cursor = 0; vacancies > 0 && health_next_unlisted(engine, &cursor, &other);) {
        out->level = health_worse(out->level, other.report.level);
        out->missing += other.is_missing;
        unlisted++;
    }
    /* Those that have not said which they are may be among the unlisted. */
    out->expected += unlisted > silent ? (unsigned)min_i64(unlisted - silent, vacancies) : 0;
    bool lacks_list = service->listed_ns == 0 || engine_driver(engine)->has_mislaid_gpu;
    if (out->expected == 0 || lacks_list) {
        out->why_unknown = engine_driver(engine)->why != NULL || lacks_list
                               ? why_not_listed(engine)
                               : reason_of(STATUS_UNSUPPORTED, "no GPU is selected");
        out->level = health_worse(out->level, HEALTH_UNKNOWN);
    }
}

static bool has_older_reading(const struct gpu *gpu, int64_t since_ns)
{
    for (enum health_pace pace = 0; pace < PACE_HOURLY; pace++) {
        const struct view *view = watch_view(service_of(gpu->engine)->watches[pace], gpu);
        for (size_t i = 0; i < view_count(view); i++) {
            if (entry_reading(view_at(view, i))->status == STATUS_OK &&
                cell_latest(entry_cell(view_at(view, i)))->at_ns < since_ns)
                return true;
        }
    }
    return false;
}

void health_of_gpu_since(const struct gpu *gpu, int64_t since_ns, struct health_report *out)
{
    health_of_gpu(gpu, out);
    if (has_older_reading(whole(gpu), since_ns))
        note_unknown(out, reason_of(STATUS_PENDING, "the driver's answer is overdue"), ~0U);
}

static void leave_out_neighbours(const struct entity *entity, struct health_report *report)
{
    const struct gpu *instance = entity->gpu;
    size_t kept = 0;

    if (instance->parent == NULL)
        return;
    for (size_t i = 0; i < report->count; i++) {
        const struct incident *incident = &report->incidents[i];
        if (!incident->in_instance || incident->instance == instance->entity.number)
            report->incidents[kept++] = *incident;
    }
    report->count = kept;
    report->level = kept > 0                      ? report->incidents[0].level
                    : report->why_unknown != NULL ? HEALTH_UNKNOWN
                                                  : HEALTH_WELL;
}

void health_of_entity(const struct entity *entity, struct health_report *out)
{
    health_of_gpu(entity->gpu, out);
    leave_out_neighbours(entity, out);
}

void health_of_entity_since(const struct entity *entity, int64_t since_ns,
                            struct health_report *out)
{
    health_of_gpu_since(entity->gpu, since_ns, out);
    leave_out_neighbours(entity, out);
}

static bool is_fresh(const struct gpu *gpu, int64_t since_ns)
{
    struct health_report report;

    if (monitor_obstacle(&gpu->monitor, SOURCE_NVML) != NULL)
        return !is_drivers_error(gpu->monitor.lanes[SOURCE_NVML].failure) ||
               gpu->monitor.lanes[SOURCE_NVML].recovery.failures >= ERRING_ROUNDS;
    if (has_older_reading(gpu, since_ns))
        return false;
    health_of_gpu(gpu, &report);
    return (card_of(gpu) == NULL || card_of(gpu)->erring_rounds != 1) &&
           (report.why_unknown == NULL || report.why_unknown->status != STATUS_PENDING);
}

bool health_is_fresh(const struct engine *engine, int64_t since_ns)
{
    FOR_EACH_GPU(gpu, engine) {
        if (!is_fresh(gpu, since_ns))
            return false;
    }
    return service_of(engine)->listed_ns != 0;
}

static struct reading status_only(const struct reason *why, enum source source)
{
    return (struct reading){.status = why != NULL ? why->status : STATUS_OK,
                            .why = why,
                            .source = source,
                            .at_ns = clock_now_ns()};
}

/* Xids come two ways, and one is enough. One that has been seen stays true whatever follows. */
static struct reading read_xids(const struct gpu *gpu, bool latest_only)
{
    int instance = gpu->parent != NULL ? (int)gpu->monitor.identity.instance.id : XID_WHOLE_GPU;
    const struct xid *latest = xid_ledger_latest(health_xids(gpu), instance);
    struct reading reading = status_only(
        latest_only && latest != NULL ? NULL : why_xids_unseen(whole(gpu)), SOURCE_EVENTS);

    reading.value.integer = latest != NULL ? latest->code : 0;
    return reading;
}

bool verdict_derive(const struct gpu *gpu, const struct field *field, struct reading *out)
{
    struct health_report report;

    switch (field->id) {
    case FIELD_XID:
    case FIELD_EXP_XID_COUNT:
    case FIELD_EXP_XID_TOTAL:
        *out = read_xids(gpu, field->id == FIELD_XID);
        return true;
    case FIELD_EXP_HEALTH:
        health_of_gpu(gpu, &report);
        *out = status_only(report.level == HEALTH_UNKNOWN ? report.why_unknown : NULL, SOURCE_NVML);
        return true;
    default:
        return false;
    }
}
