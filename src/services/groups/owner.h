/* Whose a group or job is, and who asks: the operators, who share theirs, or one other user. */
#pragma once

#include "base/optional.h"
#include "model/refusal.h"

#define OPERATORS INT64_C(-1) /* any other owner is a uid */

/* From here on, a uid stands for the network address of clients of DCGM's protocol. */
#define FIRST_REMOTE_OWNER (INT64_C(1) << 31)

/* How many of a kind there are, counted with holdings_add. Set `asker` and zero the rest. */
struct holdings {
    int64_t asker;
    size_t all, of_users, of_asker;
};
void holdings_add(struct holdings *holdings, int64_t owner);

/* Users together get half of `most`, so that they can never use up the operators' room. */
bool holdings_check_room(const struct holdings *holdings, const char *what, size_t most,
                         size_t most_per_user, struct refusal *why);

/* Operators may change anything, and a user only their own. */
bool owner_check(int64_t owner, int64_t asker, const char *what, struct refusal *why);

/* Records and documents name an owner only if that is a user. */
static inline int64_t owner_of_uid(struct optional_integer uid)
{
    return uid.known ? uid.value : OPERATORS;
}

static inline struct optional_integer owner_uid(int64_t owner)
{
    return integer_if(owner != OPERATORS, owner);
}
