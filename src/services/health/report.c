#include "services/health/report.h"

#include <string.h>

static unsigned rank_of(const struct incident *incident)
{
    return 2 * incident->level + incident->is_beyond_reset;
}

void health_report_add(struct health_report *report, const struct incident *incident,
                       int64_t until_ns)
{
    size_t at = 0;

    report->changes_at_ns = min_i64(report->changes_at_ns, until_ns);
    for (size_t i = 0; i < report->count; i++) {
        if (strcmp(report->incidents[i].text, incident->text) == 0) {
            report->incidents[i].since_ns =
                min_i64(report->incidents[i].since_ns, incident->since_ns);
            return;
        }
    }
    while (at < report->count && rank_of(&report->incidents[at]) >= rank_of(incident))
        at++;
    if (at == HEALTH_MAX_INCIDENTS)
        return;
    if (report->count < HEALTH_MAX_INCIDENTS)
        report->count++;
    for (size_t i = report->count - 1; i > at; i--)
        report->incidents[i] = report->incidents[i - 1];
    report->incidents[at] = *incident;
    report->level = report->incidents[0].level;
}

const char *health_system_name(enum health_system system)
{
    static const char *const names[SYSTEM_COUNT] = {
        "PCIE", "NVLINK", "PMU", "MCU", "MEM", "SM", "INFOROM", "THERMAL", "POWER", "DRIVER", "ALL",
    };

    return names[system];
}
