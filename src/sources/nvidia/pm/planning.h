/* From the fields that the engine asks for to the items of a plan. */
#pragma once

#include "model/messages.h"
#include "sources/nvidia/sampler/plan.h"

/* The full names of catalog metrics, to which the plan points. Starts zeroed. */
struct requested_names {
    char *names[PLAN_MAX_ITEMS];
    size_t count;
};

/* A name that the chip lacks becomes an unsupported item, with the nearest that it has. */
enum status plan_request(struct plan *plan, const struct chip *chip, const struct request *request,
                         struct requested_names *names, struct reason *why);
void requested_names_clear(struct requested_names *names);
