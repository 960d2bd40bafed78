#include "services/groups/owner.h"

#include <inttypes.h>

void holdings_add(struct holdings *holdings, int64_t owner)
{
    holdings->all++;
    holdings->of_users += owner != OPERATORS;
    holdings->of_asker += owner == holdings->asker;
}

bool holdings_check_room(const struct holdings *holdings, const char *what, size_t most,
                         size_t most_per_user, struct refusal *why)
{
    bool is_user = holdings->asker != OPERATORS;

    if (is_user && holdings->of_asker >= most_per_user)
        return refusal_set(why, CODE_LIMIT, "uid %" PRId64 " has %zu %s already; remove some",
                           holdings->asker, most_per_user, what);
    if (is_user && holdings->of_users >= most / 2)
        return refusal_set(why, CODE_LIMIT, "users other than operators have %zu %s already",
                           most / 2, what);
    return holdings->all < most ||
           refusal_set(why, CODE_LIMIT, "there are %zu %s already; remove some", most, what);
}

bool owner_check(int64_t owner, int64_t asker, const char *what, struct refusal *why)
{
    return asker == OPERATORS || asker == owner ||
           refusal_set(why, CODE_DENIED,
                       "permission denied: the %s is not your own, and you are uid %" PRId64, what,
                       asker);
}
