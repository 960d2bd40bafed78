/* The health service's reports as DCGM's incidents. */
#pragma once

#include "services/health/report.h"

#include <dcgm/dcgm.h>

struct incident_list {
    dcgmHealthResponse_v5 *response;
    uint32_t systems; /* that are watched; what concerns the whole GPU always counts */
};

struct incident_subject {
    dcgmGroupEntityPair_t entity;
    const char *title;
    uint32_t systems; /* that it has */
};

/* Evidence that is missing gives a warning, unless an incident has been added. */
void incidents_add_report(struct incident_list *list, const struct incident_subject *subject,
                          const struct health_report *report, bool is_injected);
void incidents_add_unknown(struct incident_list *list, const struct incident_subject *subject,
                           const char *why);

dcgmHealthSystems_t incident_system_bit(enum health_system system);
dcgmHealthWatchResults_t incident_result(enum health_level level);
