/* Finding each member of a group in the health document. */
#pragma once

#include "compat/dcgmi/health_report.h"
#include "compat/dcgmi/selection.h"

/* Appends the members, present or not, with their verdicts. Returns an outcome. */
int health_find_members(struct invocation *run, const struct doc_health *health,
                        const struct doc_group *group, enum entity_kind kind,
                        health_members *members);
