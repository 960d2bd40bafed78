/*
 * The policy service. A GPU has at most one policy, which is kept by its UUID and outlasts the
 * engine. A policy only ever gives notices.
 */
#pragma once

#include "model/documents/policy.h"
#include "model/refusal.h"
#include "services/archive/archive.h"
#include "services/groups/members.h"

struct policies;

extern const struct record_kind policy_kind;

/* With no archive they are one client's own: they are neither saved nor logged. */
struct policies *policies_new(struct event_base *loop, struct engine *engine,
                              struct archive *archive);
void policies_free(struct policies *policies);
void policies_take_up(struct policies *policies, const struct record_set *records);

/*
 * In what follows, `members` stands for the GPUs that they are or belong to, and NULL for every GPU
 * that is there or has a policy.
 */

/* Empty terms remove the policies. A refused change changes nothing. */
bool policies_set(struct policies *policies, const struct members *members,
                  const struct policy_terms *terms, struct refusal *why);

/* Whether each condition has had its first reading, or has a reason why not. */
bool policies_have_begun(struct policies *policies);

/* One for each GPU, even if its terms are empty. Those that are there come first, by id. */
doc_policies policies_describe(const struct policies *policies, const struct members *members,
                               struct arena *arena);

/* As notice_log_read. */
struct doc_notices policies_notices(const struct policies *policies, struct optional_integer after,
                                    const doc_policies *described, struct arena *arena);
