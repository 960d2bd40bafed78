/*
 * A client's watch. A guest's never covers a field that counter sampling might serve: for those it
 * is shown what the configured watch reads, so it can neither start nor reshape a session.
 */
#pragma once

#include "rpc/server/command.h"

/* If processes_field is among the fields, it comes last. `gpus` counts if there are no entities. */
struct subscription *subscription_new(const struct control *control,
                                      const struct field *const *fields, size_t count,
                                      int64_t interval_ns, bool guest, const struct selector *gpus,
                                      const entity_refs *entities);
/* It may start counter sampling, but gets only the driver's spare time, as a guest's does. */
struct subscription *subscription_new_remote(const struct control *control,
                                             const struct field *const *fields, size_t count,
                                             int64_t interval_ns, const struct selector *gpus,
                                             const entity_refs *entities);
void subscription_free(struct subscription *subscription);

int64_t subscription_interval_ns(const struct subscription *subscription);

/* The field at that position. */
struct reading subscription_read(const struct subscription *subscription,
                                 const struct entity *entity, size_t position);
void subscription_refresh(struct subscription *subscription); /* has its fields read at once */
bool subscription_is_awaiting(const struct subscription *subscription,
                              enum awaited_windows windows);

struct doc_status *subscription_status(const struct subscription *subscription,
                                       struct arena *arena);
struct doc_readings *subscription_readings(const struct subscription *subscription,
                                           struct arena *arena);

/* Ends the interval, unless this is the first round or less than half an interval has passed. */
void subscription_start_round(struct subscription *subscription);

/* Whether the round's readings have come, or have been waited for long enough. */
bool subscription_round_is_over(const struct subscription *subscription);
void subscription_end_round(struct subscription *subscription); /* as its readings go out */
