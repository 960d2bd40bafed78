/* Adding to a story, within its limits. Each that returns a bool says whether it was news. */
#pragma once

#include "engine/journal.h"
#include "services/health/service.h"
#include "services/history/history.h"
#include "services/incidents/stories.h"

/* By the story's own clock, which goes on evenly whatever is done to the machine's. */
double story_time_of(const struct story *story, int64_t at_ns);

void xid_title(unsigned code, char *text, size_t size);

bool story_is_of(const struct story *story, const struct card_name *card);
bool story_has_cause(const struct story *story, const char *title); /* an Xid's, or health's text */
bool story_add_event(struct story *story, const char *kind, const char *text, double time);
bool story_add_xid(struct story *story, const struct xid *xid, bool counted);
void story_add_holder(struct story *story, const struct doc_holder *holder);

/* The story's entry for one of health's incidents, or NULL. */
struct doc_story_health *story_health(const struct story *story, const char *text);
bool story_has_room_for_health(const struct story *story);
void story_open_health(struct story *story, const struct incident *incident, int64_t at_ns);
void story_end_health(struct story *story, struct doc_story_health *health);

/* readings.c */
bool story_add_power_samples(struct story *story, const struct recent *recent);

/* These take from the history what it has up to now. The second includes the first. */
void story_take_processes(struct story *story, struct node_history *history);
void story_take_readings(struct story *story, struct node_history *history);
