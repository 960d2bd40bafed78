/* The processes, Xids and health incidents that a job has seen on one GPU. Bounded. */
#pragma once

#include "services/health/service.h"

#include <jansson.h>

/* Each is an object in the form that the report shows, and is saved in that form. */
struct observations {
    json_t *processes, *xids, *health;
};

/* `saved` is an object with those three members, or NULL to start afresh. */
void observations_init(struct observations *observations, const json_t *saved);
void observations_clear(struct observations *observations);

/* `at` is in seconds since the job began. */
void observations_note_processes(struct observations *observations, const struct process_list *list,
                                 double at);
void observations_note_health(struct observations *observations, const struct health_report *report,
                              double at);

void observations_note_xids(struct observations *observations, unsigned code, uint64_t count,
                            double at);
