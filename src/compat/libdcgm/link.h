/*
 * A connection to one engine. An embedded session goes on to a new link when its engine ends, and
 * the new engine numbers the caller's things afresh. So a link translates the ids in each message.
 */
#pragma once

#include "compat/libdcgm/spawn.h"
#include "compat/wire/client/channel.h"

#include <pthread.h>
#include <stdatomic.h>

enum link_id_kind {
    LINK_GROUP,
    LINK_FIELD_GROUP,
    LINK_REGISTRATION, /* of a policy callback, by its request's id */
};

struct dcgm_link {
    struct wire_channel *channel;
    struct spawned_engine engine; /* zeroed unless it is a private one */

    /* Private. */
    atomic_uint users;
    pthread_mutex_t ids_lock;
    struct link_id *ids;
};

/* Takes a connected socket, and greets the engine. */
dcgmReturn_t link_open(int fd, bool persists, int64_t deadline_ns, struct dcgm_link **out);
void link_retain(struct dcgm_link *link);
void link_release(struct dcgm_link *link);

/* Ends the connection, waits for a private engine to end, and releases it. Accepts NULL. */
void link_close(struct dcgm_link *link);

/* As wire_channel_call, with the caller's ids. The id of what it creates is still the engine's. */
dcgmReturn_t link_call(struct dcgm_link *link, enum wire_command command, void *message,
                       struct wire_rest *rest, int64_t timeout_ns);
dcgmReturn_t link_ask(struct dcgm_link *link, enum wire_command command, void *message);

/* The caller is to know the engine's `actual` as *given. If that is 0, a free id is chosen. */
dcgmReturn_t link_add_id(struct dcgm_link *link, enum link_id_kind kind, uint32_t actual,
                         uint32_t *given);
void link_remove_id(struct dcgm_link *link, enum link_id_kind kind, uint32_t given);
uint32_t link_given_id(struct dcgm_link *link, enum link_id_kind kind, uint32_t actual);

/* The group that a message names, if its command takes one. */
uint32_t link_group_of(enum wire_command command, const void *message);
void link_set_group(enum wire_command command, void *message, uint32_t group);
