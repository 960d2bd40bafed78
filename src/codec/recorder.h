/* The schemas of the flight recorder's documents. */
#pragma once

#include "codec/codec.h"

extern const struct schema history_schema;
extern const struct schema incident_list_schema, one_incident_schema; /* of struct doc_incidents */

/* The two parts of an incident's file: a struct doc_incidents, and its doc_story_readings. */
extern const struct schema saved_story_schema, story_readings_schema;
