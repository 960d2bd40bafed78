/* The warpgauge_* series. */
#include "base/clock.h"
#include "base/trouble.h"
#include "outputs/prometheus/page.h"
#include "services/findings/findings.h"

#include <inttypes.h>

typedef void gpu_rows(struct page *page, const struct page_gpu *gpu, struct metric_family *family);

/* Each field is accounted for once: by the instances, or by their GPU. */
static bool answers_for(const struct page_gpu *gpu, const struct field *field)
{
    return field_is_per_instance(field) ? !gpu->divided : gpu->instance == NULL;
}

static const struct gpu *entity_of(const struct page_gpu *gpu)
{
    return gpu->instance != NULL ? gpu->instance : gpu->gpu;
}

static void missing_row(struct page *page, const struct labels *labels, size_t row,
                        enum status status, struct metric_family *family)
{
    labels_add(page_scratch(page), "field", page->input->counters->rows[row].name);
    labels_add(&page->scratch, "reason", status_name(status));
    family_row(family, labels, &page->scratch, "1");
}

static void missing_fields(struct page *page, const struct page_gpu *gpu,
                           struct metric_family *family)
{
    for (size_t row = 0; row < page->input->counters->count; row++) {
        enum status status = page_reading(gpu, row).status;
        if (status != STATUS_OK && answers_for(gpu, page->input->counters->rows[row].field))
            missing_row(page, &gpu->own_labels, row, status, family);
    }
}

/* With no GPU to put them on, the reasons stand alone. */
static void missing_driver(struct page *page, struct metric_family *family)
{
    for (size_t row = 0; row < page->input->counters->count; row++)
        missing_row(page, NULL, row, engine_driver(page->input->engine)->why->status, family);
}

static void no_source(struct page *page, struct metric_family *family)
{
    labels_add(page_scratch(page), "source", source_name(SOURCE_NVML));
    family_row(family, &page->scratch, NULL, "0");
}

/* The lanes of the sources in use, one after another, with the row's label in the scratch. */
static const struct lane *next_lane(struct page *page, const struct page_gpu *gpu, int *source)
{
    while (++*source < SOURCE_COUNT) {
        if (!source_rows[*source].only_listens && entity_of(gpu)->monitor.lanes[*source].in_use) {
            labels_add(page_scratch(page), "source", source_name((enum source) * source));
            return &entity_of(gpu)->monitor.lanes[*source];
        }
    }
    return NULL;
}

static void sources_up(struct page *page, const struct page_gpu *gpu, struct metric_family *family)
{
    for (int source = -1; next_lane(page, gpu, &source) != NULL;)
        family_row(family, &gpu->own_labels, &page->scratch, "%d",
                   gpu_source_is_up(entity_of(gpu), (enum source)source));
}

static void restarts(struct page *page, const struct page_gpu *gpu, struct metric_family *family)
{
    const struct lane *lane;

    for (int source = -1; (lane = next_lane(page, gpu, &source)) != NULL;)
        family_row(family, &gpu->own_labels, &page->scratch, "%" PRIu64, lane->restarts);
}

static void dropped(struct page *page, const struct page_gpu *gpu, struct metric_family *family)
{
    const struct lane *lane;

    for (int source = -1; (lane = next_lane(page, gpu, &source)) != NULL;)
        family_row(family, &gpu->own_labels, &page->scratch, "%" PRIu64, lane->dropped);
}

static void last_success(struct page *page, const struct page_gpu *gpu,
                         struct metric_family *family)
{
    const struct lane *lane;

    for (int source = -1; (lane = next_lane(page, gpu, &source)) != NULL;) {
        if (lane->success_ns != 0)
            family_row(family, &gpu->own_labels, &page->scratch, "%.3f",
                       to_seconds(clock_wall_ns() - clock_now_ns() + lane->success_ns));
    }
}

static void health(struct page *page, const struct page_gpu *gpu, struct metric_family *family)
{
    (void)page;
    if (gpu->health.level != HEALTH_UNKNOWN)
        family_row(family, &gpu->own_labels, NULL, "%d", (int)gpu->health.level);
}

static void unknown_rules(struct page *page, const struct page_gpu *gpu,
                          struct metric_family *family)
{
    struct health_feed feeds[HEALTH_MAX_FIELDS];
    size_t count = gpu->health.why_unknown != NULL ? health_feeds(gpu->gpu, feeds) : 0;
    size_t by_status[STATUS_COUNT] = {0};

    for (size_t i = 0; i < count; i++)
        by_status[feeds[i].status]++;
    for (enum status status = 0; status < STATUS_COUNT; status++) {
        if (by_status[status] == 0 || status == STATUS_OK || status == STATUS_UNSUPPORTED)
            continue;
        labels_add(page_scratch(page), "reason", status_name(status));
        family_row(family, &gpu->own_labels, &page->scratch, "%zu", by_status[status]);
    }
}

static void unwatched(struct page *page, const struct page_gpu *gpu, struct metric_family *family)
{
    (void)page;
    if (gpu->health.unwatched_ns >= UNWATCHED_WORTH_STATING_NS)
        family_row(family, &gpu->own_labels, NULL, "%.1f", to_seconds(gpu->health.unwatched_ns));
}

static void findings(struct page *page, const struct page_gpu *gpu, struct metric_family *family)
{
    for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++) {
        if (finding_of(entity_of(gpu), kind) == NULL)
            continue;
        labels_add(page_scratch(page), "finding", finding_kind_name(kind));
        family_row(family, &gpu->own_labels, &page->scratch, "1");
    }
}

static void lag(struct page *page, const struct page_gpu *gpu, struct metric_family *family)
{
    const struct doc_finding *slow = finding_of(gpu->gpu, FINDING_SLOW);

    if (slow == NULL)
        return;
    labels_add(page_scratch(page), "cause", slow->cause);
    family_row(family, &gpu->own_labels, &page->scratch, "%.3f", slow->lag.value);
}

static void recovery_action(struct page *page, const struct page_gpu *gpu,
                            struct metric_family *family)
{
    const struct reading *reading = entry_reading(view_find(gpu->view, FIELD_RECOVERY_ACTION));

    (void)page;
    if (reading->status == STATUS_OK)
        family_row(family, &gpu->own_labels, NULL, "%" PRId64, reading->value.integer);
}

static void power(struct page *page, const struct page_gpu *gpu, struct metric_family *family)
{
    const struct view_entry *entry = view_find(gpu->view, FIELD_POWER);

    (void)page;
    if (entry != NULL && entry_reading(entry)->status == STATUS_OK)
        family_row(family, &gpu->own_labels, NULL, "%f", entry_reading(entry)->value.real);
}

static void xid_totals(struct page *page, const struct page_gpu *gpu, struct metric_family *family)
{
    const struct xid_tally *tallies;
    size_t count = xid_ledger_tallies(health_xids(gpu->gpu), &tallies);

    for (size_t i = 0; i < count; i++) {
        labels_add_number(page_scratch(page), "xid", tallies[i].code);
        family_row(family, &gpu->own_labels, &page->scratch, "%" PRIu64, tallies[i].total);
    }
}

static void xid_time(struct page *page, const struct page_gpu *gpu, struct metric_family *family)
{
    const struct xid *xid = xid_ledger_latest(health_xids(gpu->gpu), XID_WHOLE_GPU);

    (void)page;
    if (xid != NULL)
        family_row(family, &gpu->own_labels, NULL, "%.3f", to_seconds(xid->wall_ns));
}

static void unit_seconds(struct page *page, const struct page_gpu *gpu,
                         struct metric_family *family, bool active)
{
    const struct view *view = gpu->instance != NULL ? gpu->instance_view : gpu->view;

    for (size_t row = 0; row < page->input->counters->count; row++) {
        const struct cell *cell = entry_cell(view_at(view, row));
        bool is_ratio = cell_field(cell)->limit == 1;
        if (cell_field(cell)->unit == NULL || cell_totals(cell).seconds == 0 ||
            (active && !is_ratio) || !answers_for(gpu, cell_field(cell)))
            continue;
        labels_add(page_scratch(page), "unit", cell_field(cell)->unit);
        family_row(family, &gpu->own_labels, &page->scratch, "%f",
                   active ? cell_totals(cell).sum : cell_totals(cell).seconds);
    }
}

static void active_seconds(struct page *page, const struct page_gpu *gpu,
                           struct metric_family *family)
{
    unit_seconds(page, gpu, family, true);
}

static void profiled_seconds(struct page *page, const struct page_gpu *gpu,
                             struct metric_family *family)
{
    unit_seconds(page, gpu, family, false);
}

enum scope {
    PHYSICAL,
    INSTANCES_TOO,
};

static const struct {
    const char *name, *type, *help;
    enum scope scope;
    gpu_rows *rows;
    void (*rows_without_driver)(struct page *page, struct metric_family *family);
} gpu_families[] = {
    {"warpgauge_field_missing", "gauge",
     "1 for each configured field that has no value now. The reason label says why.", INSTANCES_TOO,
     missing_fields, missing_driver},
    {"warpgauge_source_up", "gauge", "Whether the source is giving valid readings.", INSTANCES_TOO,
     sources_up, no_source},
    {"warpgauge_source_restarts_total", "counter", "Times that the source was started afresh.",
     INSTANCES_TOO, restarts, NULL},
    {"warpgauge_source_implausible_total", "counter", "Impossible values that were dropped.",
     INSTANCES_TOO, dropped, NULL},
    {"warpgauge_source_last_success_timestamp_seconds", "gauge",
     "When the source last gave a valid reading.", INSTANCES_TOO, last_success, NULL},
    {"warpgauge_gpu_health", "gauge", "The GPU's health: 0 well, 1 warning, 2 failed or lost.",
     PHYSICAL, health, NULL},
    {"warpgauge_gpu_health_unknown", "gauge",
     "How many of the fields that health needs are missing, by reason.", PHYSICAL, unknown_rules,
     NULL},
    {"warpgauge_xid_unwatched_seconds", "gauge",
     "Time since the last reset in which an Xid could have passed unseen.", PHYSICAL, unwatched,
     NULL},
    {"warpgauge_gpu_finding", "gauge",
     "1 for each finding: slow, held_idle or few_sms. None is a failure of health.", INSTANCES_TOO,
     findings, NULL},
    {"warpgauge_gpu_lag_ratio", "gauge",
     "By how much a slow GPU lags behind the like GPUs in its job. The label gives the cause.",
     PHYSICAL, lag, NULL},
    {"warpgauge_gpu_recovery_action", "gauge",
     "What the driver asks for: 0 nothing, 1 reset, 2 reboot, 3 drain peers, 4 drain and reset, "
     "5 recover IMEX, 6 reset the bus, 7 reboot the system.",
     PHYSICAL, recovery_action, NULL},
    {"warpgauge_gpu_power_watts", "gauge", "Power drawn, once for each physical GPU.", PHYSICAL,
     power, NULL},
    {"warpgauge_xid_total", "counter", "Xids that the driver has reported, each counted once.",
     PHYSICAL, xid_totals, NULL},
    {"warpgauge_xid_last_timestamp_seconds", "gauge", "When the latest Xid came.", PHYSICAL,
     xid_time, NULL},
    {"warpgauge_active_seconds_total", "counter",
     "Time for which the unit was busy, within the time that was validly measured.", INSTANCES_TOO,
     active_seconds, NULL},
    {"warpgauge_profiled_seconds_total", "counter", "Time for which the unit was validly measured.",
     INSTANCES_TOO, profiled_seconds, NULL},
};

static void node_gauge(struct page *page, const char *name, const char *help, size_t value)
{
    family_row(&(struct metric_family){page->text, name, "gauge", help, false}, &page->scratch,
               NULL, "%zu", value);
    page_scratch(page);
}

static void render_missing_gpus(struct page *page)
{
    struct metric_family family = {
        page->text, "warpgauge_gpu_missing", "gauge",
        "1 for a GPU that should be here and that the driver does not list.", false};
    struct unlisted_gpu gpu;

    for (size_t cursor = 0; watch_vacancies(page->input->watch) > 0 &&
                            health_next_unlisted(page->input->engine, &cursor, &gpu);) {
        labels_add(page_scratch(page), "UUID", gpu.uuid);
        labels_add(&page->scratch, "pci_bus_id", gpu.bus_id);
        if (gpu.is_missing)
            family_row(&family, &page->scratch, NULL, "1");
    }
}

static void render_troubles(struct page *page)
{
    struct metric_family family = {page->text, "warpgauge_trouble", "gauge",
                                   "1 while the engine cannot use that file or socket of its own.",
                                   false};
    char text[TROUBLE_TEXT_SIZE];

    for (enum trouble trouble = 0; trouble < TROUBLE_COUNT; trouble++) {
        labels_add(page_scratch(page), "part", trouble_name(trouble));
        family_row(&family, &page->scratch, NULL, "%d", trouble_get(trouble, text));
    }
}

static void render_node(struct page *page)
{
    struct node_health node;
    size_t working = 0;

    health_of_node(page->input->engine, page->input->watch, &node);
    FOR_EACH_GPU(gpu, page->input->engine)
        working +=
            watch_view(page->input->watch, gpu) != NULL && gpu_source_is_up(gpu, SOURCE_NVML);
    render_missing_gpus(page);
    render_troubles(page);
    labels_add(page_scratch(page), "version", WARPGAUGE_VERSION);
    node_gauge(page, "warpgauge_build_info", "Always 1. The label gives warpgauge's version.", 1);
    node_gauge(page, "warpgauge_simulated",
               "1 if the data is simulated or open to injected faults.",
               engine_settings(page->input->engine)->simulated);
    node_gauge(page, "warpgauge_gpus_expected", "Selected GPUs that the node should have.",
               node.expected);
    node_gauge(page, "warpgauge_gpus_working", "How many of the expected GPUs answer now.",
               working);
    node_gauge(page, "warpgauge_node_health",
               "The health of the worst GPU: 0 well, 1 warning, 2 failed, 3 unknown.", node.level);
    node_gauge(page, "warpgauge_config_last_reload_successful",
               "0 while an older counters file is in use because the newest has a mistake.",
               !page->input->last_reload_failed);
    if (page->form->util_ratio_is_percent)
        node_gauge(page, "warpgauge_util_ratio_in_percent",
                   "1 in the older forms, where DCGM_FI_DEV_GPU_UTIL_RATIO runs from 0 to 100.", 1);
}

void render_own_metrics(struct page *page)
{
    bool no_driver = page->gpu_count == 0 && engine_driver(page->input->engine)->why != NULL;

    for (size_t i = 0; i < ARRAY_LEN(gpu_families); i++) {
        struct metric_family family = {page->text, gpu_families[i].name, gpu_families[i].type,
                                       gpu_families[i].help, false};
        for (size_t gpu = 0; gpu < page->divided_count; gpu++)
            gpu_families[i].rows(page, &page->divided[gpu], &family);
        for (size_t gpu = 0; gpu < page->gpu_count; gpu++) {
            if (page->gpus[gpu].instance == NULL || gpu_families[i].scope == INSTANCES_TOO)
                gpu_families[i].rows(page, &page->gpus[gpu], &family);
        }
        if (no_driver && gpu_families[i].rows_without_driver != NULL)
            gpu_families[i].rows_without_driver(page, &family);
    }
    render_node(page);
}
