/* What the handler of a command is given. To add one, give it a row in dispatch.c. */
#pragma once

#include "base/log.h"
#include "base/text_map.h"
#include "compat/wire/protocol/layouts.h"
#include "rpc/server/command.h"
#include "services/jobs/records.h"

struct wire_connection;
struct wire_server;

enum wire_origin {
    WIRE_FROM_OPERATOR, /* on a Unix socket */
    WIRE_FROM_GUEST,    /* likewise */
    WIRE_FROM_NETWORK,  /* trusted or not */
};

/* What lasts as long as a connection. A part that adds to it also adds to wire_client_end(). */
struct wire_client {
    struct wire_server *server;
    struct wire_connection *connection;
    struct control *control;
    enum wire_origin origin;
    int64_t asker; /* OPERATORS, a uid or a remote owner: what the services take */
    char name[64]; /* for the journal and the log: "uid 1000", or an address */
    bool may_inject, persists, is_manual, watches_processes;
    bool is_embedded;                   /* its program takes the engine for its own */
    struct wire_watches *watches;       /* or NULL */
    struct wire_injections *injections; /* or NULL */
    struct wire_listener *listener;     /* or NULL */
    struct wire_belongings *belongings; /* or NULL */
    struct wire_health *health;         /* or NULL */
    struct wire_policies *policies;     /* or NULL */
    struct text_map started_jobs;       /* by id; only of an embedded one */
    LIST_ENTRY(wire_client) link;
};

/* One request and its reply. A client may have several under way. */
struct wire_call {
    struct wire_client *client;
    struct engine *engine;
    struct records *records;
    enum wire_command command;
    uint32_t request_id;
    void *body;             /* the command's struct, to be filled in; its text may lack a zero */
    struct buffer tail;     /* what follows it in the reply */
    struct arena arena;     /* freed with the call */
    struct wire_live *live; /* see live.h; or NULL */
    void *state;            /* the handler's own */
    void (*release)(struct wire_call *call); /* called last, even if the client has gone; or NULL */

    /* Kept by wire_wait and the connection. */
    int (*resume)(struct wire_call *call, bool late);
    int64_t began_ns, late_ns;
    size_t size;       /* of the body */
    size_t held_bytes; /* while it waits */
    TAILQ_ENTRY(wire_call) link;
};

/* A handler returns a dcgmReturn_t, which is put where the command's layout wants it. */
typedef int wire_handler(struct wire_call *call);

/*
 * For a handler to return. `resume` is called at once, and then every few milliseconds while it
 * returns DCGM_ST_PENDING, which it must not once it is `late`. The patience may be NEVER.
 */
int wire_wait(struct wire_call *call, int (*resume)(struct wire_call *call, bool late),
              int64_t patience_ns);

/* Sends what is not a reply. It never ends the client in this turn, even one that does not read. */
void wire_notify(struct wire_client *client, enum wire_frame_type type, uint32_t request_id,
                 const void *body, size_t size);

/* The last descriptor that an operator has passed, for the caller to close; or -1. */
int wire_take_descriptor(struct wire_client *client);

/* As the control protocol knows it. */
struct peer wire_control_peer(const struct wire_client *client);

int wire_status_of(const struct refusal *why);
enum log_level wire_log_level(int64_t severity); /* of a DcgmLoggingSeverity_t */

static inline bool wire_is_operator(const struct wire_client *client)
{
    return client->asker == OPERATORS;
}

/* Times on the wire are microseconds since 1970. */
int64_t wire_time_us(int64_t monotonic_ns);

/* False if we have no entities of that dcgm_field_entity_group_t. */
bool wire_entity_of(uint32_t entity_group, uint32_t id, struct entity_ref *out);

/* What was asked for, within what this client may have. */
int64_t wire_interval_ns(const struct wire_client *client, int64_t interval_us);
