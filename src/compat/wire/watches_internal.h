/* What watches.c, which keeps the watches, shares with sampling.c, which fills their series. */
#pragma once

#include "compat/wire/internal.h"
#include "compat/wire/watches.h"

/* What is left of one request to watch. */
struct wire_request {
    struct wire_watches *all;
    struct watch_terms terms;
    struct subscription *subscription;
    size_t pairs; /* of entity and field, in the subscription */
    bool is_manual;
    bool has_shrunk;
    int64_t asked_ns;      /* when it was made, or last updated by hand */
    bool is_settling;      /* the readings that were asked for then are still awaited */
    int64_t collected_ns;  /* when its series were last brought up to date together */
    struct event *collect; /* the next time */
    LIST_HEAD(, watched_pair) members;
    LIST_ENTRY(wire_request) link;
};

struct watched_pair {
    struct series series;
    struct wire_request *request; /* NULL once it is no longer watched */
    size_t position;              /* of its field in the subscription */
    int64_t interval_ns;
    int64_t sampled_ns;  /* when its newest sample was read, or found to be missing */
    uint64_t xid_cursor; /* in the GPU's ledger */
    LIST_ENTRY(watched_pair) link;
};

struct wire_watches {
    struct wire_server *server;
    int64_t asker;
    enum wire_origin origin;
    bool persists;
    struct watch *changes;       /* of no field: it tells when the engine has had a turn */
    struct watched_pair **pairs; /* by entity, then by field */
    size_t count;
    LIST_HEAD(, wire_request) requests;
    LIST_ENTRY(wire_watches) link;
};

/* sampling.c */
void sampling_start(struct watched_pair *pair);
struct wire_sample sampling_latest(struct watched_pair *pair);
void sampling_collect(struct wire_request *request);
