#include "outputs/status/health.h"

#include "base/trouble.h"
#include "outputs/status/reason.h"

struct doc_verdict describe_verdict(struct arena *arena, const struct health_report *report,
                                    const struct gpu *gpu)
{
    struct doc_verdict verdict = {
        .level = report->level,
        .reason = describe_reason(arena, report->why_unknown, SOURCE_NVML, gpu, NULL),
        .unwatched_seconds = real_if(report->unwatched_ns >= UNWATCHED_WORTH_STATING_NS,
                                     doc_seconds(report->unwatched_ns))};

    for (size_t i = 0; i < report->count; i++) {
        const struct incident *incident = &report->incidents[i];
        *ARRAY_ADD(arena, &verdict.incidents) = (struct doc_incident){
            .level = incident->level,
            .system = health_system_name(incident->system),
            .code = incident->code,
            .text = arena_text(arena, incident->text),
            .evidence = arena_text(arena, incident->evidence),
            .remedy = incident->remedy,
            .age_seconds = doc_seconds(clock_now_ns() - incident->since_ns),
            .xid = incident->xid,
            .test = arena_text(arena, incident->test),
            .cause = arena_text(arena, incident->cause),
            .id = arena_text(arena, incident->id),
            .instance = integer_if(incident->in_instance, incident->instance)};
    }
    return verdict;
}

/* An open incident knows more than the catalog, and one that has ended needs no remedy. */
static const char *remedy_of(unsigned code, const struct health_report *report)
{
    enum xid_remedy remedy = xid_kind(code)->remedy;

    for (size_t i = 0; i < report->count; i++) {
        if (report->incidents[i].xid == code)
            return report->incidents[i].remedy;
    }
    bool needed_operator = remedy == REMEDY_RESET || xid_remedy_is_beyond_reset(remedy);
    return needed_operator && report->count < HEALTH_MAX_INCIDENTS ? "Nothing: it has been cleared."
                                                                   : xid_remedy_text(remedy);
}

static void add_xids(struct arena *arena, struct doc_card *card, const struct xid_ledger *ledger,
                     const struct health_report *report)
{
    const struct xid_tally *tallies;

    for (size_t i = 0, count = xid_ledger_tallies(ledger, &tallies); i < count; i++) {
        const struct xid_kind *kind = xid_kind(tallies[i].code);
        *ARRAY_ADD(arena, &card->xids) =
            (struct doc_xid){.xid = tallies[i].code,
                             .count = tallies[i].total,
                             .name = kind->name,
                             .culprit = xid_culprit_name(kind->culprit),
                             .remedy = remedy_of(tallies[i].code, report)};
    }
}

struct doc_card describe_card(struct arena *arena, const struct gpu *gpu,
                              const struct health_report *report)
{
    const struct identity *identity = &gpu->monitor.identity;
    struct doc_card card = {.gpu = integer_if(true, gpu->id),
                            .uuid = identity->uuid,
                            .name = identity->name,
                            .bus_id = identity->bus_id,
                            .health = describe_verdict(arena, report, gpu)};

    add_xids(arena, &card, health_xids(gpu), report);
    return card;
}

struct doc_node_health describe_node_health(struct arena *arena, const struct engine *engine)
{
    struct node_health node;
    struct unlisted_gpu gpu;

    health_of_node(engine, NULL, &node);
    struct doc_node_health health = {
        .level = node.level,
        .reason = describe_reason(arena, node.why_unknown, SOURCE_NVML, NULL, NULL),
        .gpus_expected = node.expected,
        .reads_kernel_log = node.reads_kernel_log,
        .reads_pci_bus = node.reads_pci_bus,
        .has_state_folder = node.has_state_folder,
        .simulator = engine_settings(engine)->simulator};
    for (size_t cursor = 0; health_next_unlisted(engine, &cursor, &gpu);) {
        struct doc_card *card = ARRAY_ADD(arena, &health.unlisted);
        *card = (struct doc_card){.uuid = gpu.uuid,
                                  .name = gpu.name,
                                  .bus_id = arena_text(arena, gpu.bus_id),
                                  .missing = gpu.is_missing,
                                  .health = describe_verdict(arena, &gpu.report, NULL)};
        add_xids(arena, card, gpu.xids, &gpu.report);
    }
    return health;
}

doc_troubles describe_troubles(struct arena *arena)
{
    doc_troubles troubles = {0};
    char text[TROUBLE_TEXT_SIZE];

    for (enum trouble trouble = 0; trouble < TROUBLE_COUNT; trouble++) {
        if (trouble_get(trouble, text))
            *ARRAY_ADD(arena, &troubles) =
                (struct doc_trouble){trouble_name(trouble), arena_text(arena, text)};
    }
    return troubles;
}

static void add_rules(struct arena *arena, struct doc_card *card, const struct gpu *gpu)
{
    struct health_feed feeds[HEALTH_MAX_FIELDS];
    char name[FIELD_NAME_SIZE];

    for (size_t i = 0, count = health_feeds(gpu, feeds); i < count; i++) {
        const struct health_feed *feed = &feeds[i];
        struct doc_rule *rule = ARRAY_ADD(arena, &card->rules);
        field_familiar_name(feed->field, name);
        *rule = (struct doc_rule){
            .field = feed->field->id,
            .name = arena_text(arena, name),
            .system = health_system_name(feed->system),
            .state = feed->status == STATUS_OK            ? RULE_FED
                     : feed->status == STATUS_UNSUPPORTED ? RULE_UNSUPPORTED
                                                          : RULE_UNKNOWN,
            .reason = describe_reason(arena, feed->why, SOURCE_NVML, gpu, feed->field)};
        if (rule->reason != NULL)
            rule->reason->status = feed->status;
    }
}

static void add_instances(struct arena *arena, struct doc_card *card, const struct gpu *gpu,
                          int64_t since_ns)
{
    struct health_report report;

    FOR_EACH_CHILD(part, &gpu->entity) {
        if (part->ref.kind != ENTITY_GPU_INSTANCE)
            continue;
        health_of_entity_since(part, since_ns, &report);
        *ARRAY_ADD(arena, &card->instances) = (struct doc_instance_health){
            part->number, part->ref.id, describe_verdict(arena, &report, gpu)};
    }
}

struct doc_health *describe_health(struct arena *arena, const struct engine *engine,
                                   int64_t since_ns)
{
    struct doc_health *health = arena_alloc(arena, 1, sizeof(*health));

    *health = (struct doc_health){.version = HEALTH_FORMAT,
                                  .simulated = engine_settings(engine)->simulated,
                                  .time = doc_seconds(clock_wall_ns()),
                                  .node = describe_node_health(arena, engine),
                                  .troubles = describe_troubles(arena)};
    FOR_EACH_GPU(gpu, engine) {
        struct health_report report;
        struct doc_card *card = ARRAY_ADD(arena, &health->gpus);
        health_of_gpu_since(gpu, since_ns, &report);
        health->node.level = health_worse(health->node.level, report.level);
        *card = describe_card(arena, gpu, &report);
        add_rules(arena, card, gpu);
        add_instances(arena, card, gpu, since_ns);
    }
    return health;
}
