/* An exporter's link to an engine in another process. Once the loop runs, nothing here blocks. */
#pragma once

#include "outputs/publisher/publisher.h"

enum {
    MAX_QUERY_BYTES = 1024
};

struct relay;

/* What any engine must be told of this exporter. */
struct export_setup {
    const struct serve_options *options;
    struct counters *counters;
    bool reload_failed;
    struct claim_set *claims[CLAIM_KINDS]; /* or NULL */
};

enum relay_state {
    RELAY_ABSENT,    /* no engine is there, or it has hung up */
    RELAY_BUSY,      /* one is there, and cannot take a connection now */
    RELAY_REFUSED,   /* what is there will not serve this exporter */
    RELAY_ATTACHING, /* however long the engine takes */
    RELAY_ATTACHED,
};

/* Lends the answer that goes with a ticket. `asked_ns` is 0 unless the engine made it. */
typedef void relay_page_handler(void *context, enum publisher_part part, uint64_t ticket,
                                int64_t asked_ns, struct http_response *response);

/* The setup must outlive it. */
struct relay *relay_new(struct event_base *loop, const struct export_setup *setup,
                        relay_page_handler *on_page, void *context);
void relay_free(struct relay *relay); /* accepts NULL */

/* Tells of each change of state but those that relay_connect makes. It must not connect. */
void relay_observe(struct relay *relay, void (*on_change)(void *context), void *context);

void relay_connect(struct relay *relay, const char *path);

/* To another host, once the loop runs. The observer is told how it ends. */
void relay_dial(struct relay *relay, const char *address);

/* For use before the loop runs: blocks while it is attaching, until the deadline. */
void relay_wait(struct relay *relay, int64_t deadline_ns);

enum relay_state relay_state(const struct relay *relay);
const char *relay_error(const struct relay *relay); /* why it is absent, busy or refused */

/* Whether the engine that it last attached to was nv-hostengine, or stood in for it. */
bool relay_found_host_engine(const struct relay *relay);

/* Call these after changing the setup. Only the latest is sent, once the engine is free. */
void relay_send_counters(struct relay *relay);
void relay_send_claims(struct relay *relay, enum claim_kind kind);

/* Gives the response a ticket, or at once a 503 if the engine has gone or is not answering. */
void relay_fetch(struct relay *relay, enum publisher_part part, struct http_response *response);
