/* DCGM_EXP_GPU_HEALTH_STATUS and DCGM_EXP_SYSTEM_HEALTH_STATUS. */
#include "outputs/prometheus/page.h"

#include <stdio.h>
#include <string.h>

#define CODE_PREFIX "DCGM_FR_"

/* DCGM fixes these by the error code. Any other code is UNKNOWN, of category NONE. */
static const struct health_class {
    const char *severity, *category;
    const char *codes; /* each has a space on both sides */
} classes[] = {
    {"NONE", "NONE", " OK "},
    {"MONITOR", "HARDWARE_MEMORY", " VOLATILE_SBE_DETECTED "},
    {"MONITOR", "HARDWARE_NVLINK", " FABRIC_PROBE_STATE "},
    {"MONITOR", "HARDWARE_POWER", " CLOCK_THROTTLE_POWER POWER_UNREADABLE "},
    {"MONITOR", "HARDWARE_THERMAL", " CLOCK_THROTTLE_THERMAL TEMP_VIOLATION THERMAL_VIOLATIONS "},
    {"MONITOR", "HARDWARE_OTHER", " CLOCKS_EVENT_VIOLATION "},
    {"MONITOR", "SOFTWARE_CUDA", " CUDA_API "},
    {"MONITOR", "SOFTWARE_LIBRARY", " NVML_API "},
    {"MONITOR", "SOFTWARE_XID", " CONTAINED_ERROR "},
    {"ISOLATE", "HARDWARE_MEMORY",
     " DBE_VIOLATION MEMORY_MISMATCH SBE_THRESHOLD_VIOLATION"
     " FAULTY_MEMORY RETIRED_PAGES_DBE_LIMIT RETIRED_PAGES_LIMIT SRAM_THRESHOLD"
     " VOLATILE_DBE_DETECTED "},
    {"ISOLATE", "HARDWARE_NVLINK",
     " NVLINK_CRC_ERROR_THRESHOLD NVLINK_EFFECTIVE_BER_THRESHOLD NVLINK_ERROR_CRITICAL"
     " NVLINK_ERROR_THRESHOLD NVLINK_SYMBOL_BER_THRESHOLD "},
    {"ISOLATE", "HARDWARE_OTHER",
     " BROKEN_P2P_MEMORY_DEVICE FALLEN_OFF_BUS FIELD_VIOLATION GPU_RECOVERY_REBOOT "},
    {"ISOLATE", "HARDWARE_PCIE", " PCI_REPLAY_RATE PCIE_REPLAY_THRESHOLD_VIOLATION "},
    {"ISOLATE", "SOFTWARE_OTHER", " IMEX_UNHEALTHY "},
    {"ISOLATE", "SOFTWARE_XID", " UNCONTAINED_ERROR "},
    {"TRIAGE", "HARDWARE_MEMORY", " UNCORRECTABLE_ROW_REMAP_LIMIT "},
    {"TRIAGE", "HARDWARE_NVLINK", " GPU_EXPECTED_NVLINKS_UP NVLINK_DOWN "},
    {"TRIAGE", "HARDWARE_PCIE", " LOW_BANDWIDTH PCIE_GENERATION "},
    {"TRIAGE", "HARDWARE_POWER", " TARGET_POWER "},
    {"TRIAGE", "INTERNAL_OTHER", " INTERNAL "},
    {"TRIAGE", "PERF_THRESHOLD", " MEMORY_BANDWIDTH STRESS_LEVEL "},
    {"TRIAGE", "PERF_VIOLATION", " GFLOPS_THRESHOLD_VIOLATION "},
    {"TRIAGE", "SOFTWARE_OTHER", " MEMORY_ALLOC "},
    {"TRIAGE", "HARDWARE_OTHER", " CORRUPT_INFOROM "},
    {"TRIAGE", "SOFTWARE_XID", " XID_ERROR "},
    {"CONFIG", "HARDWARE_PCIE", " PCIE_WIDTH "},
    {"CONFIG", "SOFTWARE_OTHER", " DEVICE_COUNT_MISMATCH "},
    {"RESET", "HARDWARE_MEMORY", " PENDING_PAGE_RETIREMENTS PENDING_ROW_REMAP ROW_REMAP_FAILURE "},
    {"RESET", "HARDWARE_OTHER",
     " GPU_RECOVERY_DRAIN_P2P GPU_RECOVERY_DRAIN_RESET GPU_RECOVERY_RESET "},
};

static struct health_class class_of(const char *code)
{
    char word[64];

    snprintf(word, sizeof(word), " %s ", code + strlen(CODE_PREFIX));
    for (size_t i = 0; i < ARRAY_LEN(classes); i++) {
        if (strstr(classes[i].codes, word) != NULL)
            return classes[i];
    }
    return (struct health_class){"UNKNOWN", "NONE", NULL};
}

/* Returns the row's value. With no incident, the watch has passed. */
static int add_health_labels(struct page *page, const struct incident *incident, const char *watch)
{
    const char *code = incident != NULL ? incident->code : CODE_PREFIX "OK";

    if (page->form->has_health_classes)
        labels_add(&page->scratch, "health_error_category", class_of(code).category);
    labels_add(&page->scratch, "health_error_code", code);
    if (page->form->has_health_classes)
        labels_add(&page->scratch, "health_error_severity", class_of(code).severity);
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
            if (strcmp(incident->code, CODE_PREFIX "IMEX_UNHEALTHY") == 0 &&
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
