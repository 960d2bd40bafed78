/* The processes, Xids, incidents and findings that a job has seen on one entity. Bounded. */
#pragma once

#include "model/documents/job.h"
#include "services/health/service.h"

/* Each is in the form that the report shows, and is saved in that form. */
struct observations {
    struct arena arena; /* of the lists */
    struct doc_job_processes processes;
    struct doc_job_xids xids;
    struct doc_job_health health;
    doc_job_findings findings;
    double finding_seconds[FINDING_KINDS]; /* each one's age when last looked at; 0 for none */
    double uncounted_at;                   /* when an earlier engine last counted them, or 0 */
};

/* Copies whose lists are in the arena. */
struct doc_job_processes job_processes_copy(const struct doc_job_processes *from,
                                            struct arena *arena);
struct doc_job_xids job_xids_copy(const struct doc_job_xids *from, struct arena *arena);
struct doc_job_health job_health_copy(const struct doc_job_health *from, struct arena *arena);
doc_job_findings job_findings_copy(const doc_job_findings *from, struct arena *arena);

/* `at` is in seconds since the job began. `instance` is NVML's id, or XID_WHOLE_GPU. */
void observations_note_processes(struct observations *observations, const struct process_list *list,
                                 int instance, double at);
void observations_note_health(struct observations *observations, const struct health_report *report,
                              double at);
void observations_note_findings(struct observations *observations, const struct gpu *gpu,
                                double at);

void observations_note_xids(struct observations *observations, unsigned code, uint64_t count,
                            double at);
