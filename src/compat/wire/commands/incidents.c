#include "compat/wire/commands/incidents.h"

#include "model/dcgm_errors.h"

#include <stdio.h>

_Static_assert(1 << SYSTEM_MEMORY == DCGM_HEALTH_WATCH_MEM &&
                   1 << SYSTEM_DRIVER == DCGM_HEALTH_WATCH_DRIVER,
               "the systems are in the order of DCGM's bits");

dcgmHealthSystems_t incident_system_bit(enum health_system system)
{
    return (dcgmHealthSystems_t)(system == SYSTEM_ALL ? DCGM_HEALTH_WATCH_ALL : 1U << system);
}

/* DCGM has no word for unknown, and a pass would be a claim. */
dcgmHealthWatchResults_t incident_result(enum health_level level)
{
    return level == HEALTH_WELL     ? DCGM_HEALTH_RESULT_PASS
           : level == HEALTH_FAILED ? DCGM_HEALTH_RESULT_FAIL
                                    : DCGM_HEALTH_RESULT_WARN;
}

static void add(struct incident_list *list, const struct incident_subject *subject,
                const struct incident *incident, bool is_injected)
{
    dcgmHealthResponse_v5 *response = list->response;
    dcgmHealthWatchResults_t result = incident_result(incident->level);
    bool has_evidence = incident->evidence[0] != '\0';

    if (result > response->overallHealth)
        response->overallHealth = result;
    if (response->incidentCount == ARRAY_LEN(response->incidents))
        return;
    dcgmIncidentInfo_t *out = &response->incidents[response->incidentCount++];
    *out = (dcgmIncidentInfo_t){.system = incident_system_bit(incident->system),
                                .health = result,
                                .error.code = dcgm_error_of_code(incident->code)->id,
                                .entityInfo = subject->entity};
    snprintf(out->error.msg, sizeof(out->error.msg), "%s%s: %s%s%s%s %s", subject->title,
             is_injected ? " (injected)" : "", incident->text, has_evidence ? " (" : "",
             incident->evidence, has_evidence ? ")" : "", incident->remedy);
}

/* Clients drain nodes by the code. This one's priority is to monitor, and it blames no part. */
void incidents_add_unknown(struct incident_list *list, const struct incident_subject *subject,
                           const char *why)
{
    struct incident incident = {.level = HEALTH_UNKNOWN,
                                .system = SYSTEM_ALL,
                                .code = "DCGM_FR_FIELD_QUERY",
                                .text = "Not checked.",
                                .remedy = "Run `warpgauge doctor` on the node."};

    TEXT_COPY(incident.evidence, why);
    add(list, subject, &incident, false);
}

void incidents_add_report(struct incident_list *list, const struct incident_subject *subject,
                          const struct health_report *report, bool is_injected)
{
    uint32_t systems = list->systems & subject->systems;
    uint32_t asked = (systems & ((1U << SYSTEM_ALL) - 1)) | 1U << SYSTEM_ALL;
    size_t added = 0;

    for (size_t i = 0; i < report->count; i++) {
        if ((asked & 1U << report->incidents[i].system) == 0)
            continue;
        add(list, subject, &report->incidents[i], is_injected);
        added++;
    }
    if (added == 0 && (report->unknown_systems & asked) != 0)
        incidents_add_unknown(list, subject, report->why_unknown->text);
}
