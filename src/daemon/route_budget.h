/* Keeps clients of a route that is costly to answer from taking over the loop. */
#pragma once

#include "http/server.h"

/* Starts zeroed. */
struct route_budget {
    int64_t paid_at_ns;        /* when the work done so far will have been paid for */
    struct http_response kept; /* has a body only if making it overdrew the budget */
};

/* Repeats the last response while the budget is overdrawn. If not, make one and charge for it. */
bool route_budget_repeat(struct route_budget *budget, int64_t now_ns,
                         struct http_response *response);
void route_budget_charge(struct route_budget *budget, int64_t begun_ns, int64_t now_ns,
                         const struct http_response *response);
void route_budget_forget(struct route_budget *budget); /* the response that it kept */
