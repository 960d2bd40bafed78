/* DCGM_EXP_GPU_HEALTH_STATUS and DCGM_EXP_SYSTEM_HEALTH_STATUS. */
#include "outputs/prometheus/page.h"

#include "model/dcgm_errors.h"

#include <string.h>

/* Returns the row's value. With no incident, the watch has passed. */
static int add_health_labels(struct page *page, const struct incident *incident, const char *watch)
{
    const char *code = incident != NULL ? incident->code : DCGM_ERROR_PREFIX "OK";
    const struct dcgm_error *error = dcgm_error_of_code(code);

    if (page->form->has_health_classes)
        labels_add(&page->scratch, "health_error_category", error_category_name(error->category));
    labels_add(&page->scratch, "health_error_code", code);
    if (page->form->has_health_classes)
        labels_add(&page->scratch, "health_error_severity", error_severity_name(error->severity));
    labels_add(&page->scratch, "health_watch", watch);
    return incident != NULL ? 10 * (int)incident->level : 0;
}

void render_gpu_health(struct page *page, const struct page_gpu *gpu, struct metric_family *family)
{
    for (enum health_system system = 0; system < SYSTEM_COUNT; system++) {
        const struct incident *worst = NULL;
        for (size_t i = 0; i < gpu->health.count && worst == NULL; i++) {
            const struct incident *incident = &gpu->health.incidents[i];
            if (incident->system == system && (!incident->in_instance || gpu->instance == NULL ||
                                               (int)incident->instance == gpu->instance_id))
                worst = incident;
        }
        if (worst == NULL && (gpu->health.unknown_systems >> system & 1) != 0)
            continue;
        page_scratch(page);
        int value = add_health_labels(page, worst, health_system_name(system));
        device_row(gpu, family, &page->scratch, "%d", value);
    }
}

/* The driver's recovery action is the only evidence, so a pass needs it of each GPU that has it. */
void render_system_health(struct page *page, size_t row, struct metric_family *family)
{
    const struct serve_options *options = page->input->options;
    const struct incident *worst = NULL;
    bool is_read = false, is_unknown = false;

    for (const struct page_gpu *gpu = page->gpus; gpu < page->gpus + page->gpu_count; gpu++) {
        enum status status = page_reading(gpu, row).status;
        is_read |= status == STATUS_OK;
        is_unknown |= status != STATUS_OK && status != STATUS_UNSUPPORTED;
        for (size_t i = 0; i < gpu->health.count; i++) {
            const struct incident *incident = &gpu->health.incidents[i];
            if (strcmp(incident->code, DCGM_ERROR_PREFIX "IMEX_UNHEALTHY") == 0 &&
                (worst == NULL || incident->level > worst->level))
                worst = incident;
        }
    }
    if (worst == NULL && (is_unknown || !is_read))
        return;
    page_scratch(page);
    if (!options->no_hostname)
        labels_add(&page->scratch, options->hostname_label, options->hostname);
    int value = add_health_labels(page, worst, "IMEX");
    family_row(family, &page->scratch, NULL, "%d", value);
}
