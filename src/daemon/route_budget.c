#include "daemon/route_budget.h"

#include "base/clock.h"

#define PRICE 4 /* so a route gets a quarter of the time */
#define MAX_SAVED_NS SECOND
#define MAX_REPEAT_NS (200 * MS)

bool route_budget_repeat(struct route_budget *budget, int64_t now_ns,
                         struct http_response *response)
{
    if (budget->kept.body == NULL || now_ns >= budget->paid_at_ns) {
        route_budget_forget(budget);
        return false;
    }
    *response = budget->kept;
    http_body_retain(response->body);
    return true;
}

void route_budget_charge(struct route_budget *budget, int64_t begun_ns, int64_t now_ns,
                         const struct http_response *response)
{
    int64_t from_ns = max_i64(budget->paid_at_ns, begun_ns - MAX_SAVED_NS);

    budget->paid_at_ns = min_i64(from_ns + PRICE * (now_ns - begun_ns), now_ns + MAX_REPEAT_NS);
    if (budget->paid_at_ns > now_ns) {
        budget->kept = *response;
        http_body_retain(response->body);
    }
}

void route_budget_forget(struct route_budget *budget)
{
    http_body_release(budget->kept.body);
    budget->kept.body = NULL;
}
