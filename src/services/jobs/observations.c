#include "services/jobs/observations.h"

#include "services/findings/findings.h"

#include <math.h>
#include <string.h>

#define COPY_ITEMS(arena, to, from) \
    FOR_EACH(item, from)            \
    *ARRAY_ADD(arena, &(to)) = *item

struct doc_job_processes job_processes_copy(const struct doc_job_processes *from,
                                            struct arena *arena)
{
    struct doc_job_processes copy = {.complete = from->complete};

    COPY_ITEMS(arena, copy.list, from->list);
    return copy;
}

struct doc_job_xids job_xids_copy(const struct doc_job_xids *from, struct arena *arena)
{
    struct doc_job_xids copy = {.count = from->count};

    COPY_ITEMS(arena, copy.list, from->list);
    return copy;
}

struct doc_job_health job_health_copy(const struct doc_job_health *from, struct arena *arena)
{
    struct doc_job_health copy = {.level = from->level};

    COPY_ITEMS(arena, copy.incidents, from->incidents);
    return copy;
}

doc_job_findings job_findings_copy(const doc_job_findings *from, struct arena *arena)
{
    doc_job_findings copy = {0};

    COPY_ITEMS(arena, copy, *from);
    return copy;
}

/* NULL if it is new and there is no room. */
static struct doc_job_process *process_entry(struct observations *observations, uint32_t pid,
                                             double at)
{
    FOR_EACH(entry, observations->processes.list) {
        if (entry->pid == pid)
            return entry;
    }
    if (observations->processes.list.count >= JOB_MAX_PROCESSES)
        return NULL;
    struct doc_job_process *entry = ARRAY_ADD(&observations->arena, &observations->processes.list);
    *entry = (struct doc_job_process){.pid = pid, .first_seen = at};
    return entry;
}

void observations_note_processes(struct observations *observations, const struct process_list *list,
                                 int instance, double at)
{
    observations->processes.complete &= list->count == list->total;
    for (unsigned i = 0; i < list->count; i++) {
        const struct gpu_process *process = &list->items[i];
        if (instance != XID_WHOLE_GPU && process->instance_id != instance) {
            /* One whose instance the driver does not tell may be in this one. */
            observations->processes.complete &= process->instance_id >= 0;
            continue;
        }
        struct doc_job_process *entry = process_entry(observations, process->pid, at);
        observations->processes.complete &= entry != NULL;
        if (entry == NULL)
            continue;
        entry->last_seen = at;
        if (process->name[0] != '\0')
            TEXT_COPY(entry->name, process->name);
        if (process->memory_bytes >= entry->peak_memory_bytes.value)
            entry->peak_memory_bytes = integer_if(true, process->memory_bytes);
    }
}

static bool is_listed(const struct doc_job_health *health, const struct doc_job_incident *incident)
{
    FOR_EACH(entry, health->incidents) {
        if (entry->level == incident->level && strcmp(entry->code, incident->code) == 0 &&
            strcmp(entry->system, incident->system) == 0)
            return true;
    }
    return false;
}

void observations_note_health(struct observations *observations, const struct health_report *report,
                              double at)
{
    struct doc_job_health *health = &observations->health;

    for (size_t i = 0; i < report->count; i++) {
        const struct incident *incident = &report->incidents[i];
        struct doc_job_incident entry = {.level = incident->level, .at = at};
        if (incident->level == HEALTH_WELL)
            continue;
        TEXT_COPY(entry.system, health_system_name(incident->system));
        TEXT_COPY(entry.code, incident->code);
        TEXT_COPY(entry.text, incident->text);
        health->level = health_worse(health->level, incident->level);
        if (health->incidents.count < JOB_MAX_INCIDENTS && !is_listed(health, &entry))
            *ARRAY_ADD(&observations->arena, &health->incidents) = entry;
    }
}

static void note_finding(struct observations *observations, const struct doc_finding *finding,
                         double new_seconds, double at)
{
    FOR_EACH(entry, observations->findings) {
        if (strcmp(entry->finding.kind, finding->kind) != 0)
            continue;
        double seconds = entry->finding.seconds + new_seconds;
        if (finding->lag.value >= entry->finding.lag.value)
            entry->finding = *finding;
        entry->finding.seconds = seconds;
        return;
    }
    if (observations->findings.count >= FINDING_KINDS)
        return;
    struct doc_job_finding *entry = ARRAY_ADD(&observations->arena, &observations->findings);
    *entry = (struct doc_job_finding){*finding, at};
    entry->finding.seconds = new_seconds;
}

void observations_note_findings(struct observations *observations, const struct gpu *gpu, double at)
{
    /* Until then, a finding may rest on what the job before did. */
    for (enum finding_kind kind = 0; kind < FINDING_KINDS && at >= WINDOW_SECONDS; kind++) {
        const struct doc_finding *finding = finding_of(gpu, kind);
        double *known = &observations->finding_seconds[kind];
        if (finding != NULL && finding->seconds > *known)
            note_finding(
                observations, finding,
                fmin(finding->seconds - *known, fmax(floor(at - observations->uncounted_at), 0)),
                at);
        *known = finding != NULL ? finding->seconds : 0;
    }
}

void observations_note_xids(struct observations *observations, unsigned code, uint64_t count,
                            double at)
{
    struct doc_job_xids *xids = &observations->xids;

    xids->count += (int64_t)count;
    for (; count > 0 && xids->list.count < JOB_MAX_XIDS; count--)
        *ARRAY_ADD(&observations->arena, &xids->list) = (struct doc_job_xid){code, at};
}
