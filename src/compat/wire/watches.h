/*
 * A client's watches. Each request is a subscription, and each of its pairs of entity and field has
 * a series. The persistent connections of one owner share theirs, and these outlast them.
 */
#pragma once

#include "compat/wire/groups.h"
#include "compat/wire/series.h"

struct watch_terms {
    int64_t interval_ns, keep_ns;
};

/* Replaces the terms of what is watched already. Returns a dcgmReturn_t. */
int wire_watch(struct wire_client *client, const entity_refs *entities, const wire_fields *fields,
               struct watch_terms terms);
void wire_unwatch(struct wire_client *client, const entity_refs *entities,
                  const wire_fields *fields);

/* Has the fields of manual watches read, if they are due. */
void wire_watches_update(struct wire_client *client);

/* Whether the first samples of new watches are stored, and the readings that are on their way. */
bool wire_watches_are_settled(struct wire_client *client);

/* For this turn of the loop. */
struct watched {
    const struct series *series; /* NULL if nobody watches it */
    struct wire_sample latest;
    int64_t interval_ns;
};

/* The client's own series, or else another's, brought up to date. */
struct watched wire_watched(const struct wire_client *client, struct entity_ref entity,
                            const struct field *field);

/* The present, as the upper end of a range: every sample that is stored later has a later time. */
int64_t wire_tell_time_us(const struct wire_client *client);

void wire_watches_leave(struct wire_client *client);
void wire_watches_free_persistent(struct wire_server *server);
