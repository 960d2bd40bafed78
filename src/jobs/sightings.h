/* The processes, Xids and health incidents that a job has seen on one GPU. Bounded. */
#pragma once

#include "services/health/service.h"

#include <jansson.h>

/* Each is an object in the form that the report shows, and is saved in that form. */
struct sightings {
    json_t *processes, *xids, *health;
};

/* `saved` is an object with those three members, or NULL to start afresh. */
void sightings_init(struct sightings *sightings, const json_t *saved);
void sightings_clear(struct sightings *sightings);

/* `at` is in seconds since the job began. */
void sightings_note_processes(struct sightings *sightings, const struct process_list *list,
                              double at);
void sightings_note_health(struct sightings *sightings, const struct health_report *report,
                           double at);

void sightings_note_xids(struct sightings *sightings, unsigned code, uint64_t count, double at);
