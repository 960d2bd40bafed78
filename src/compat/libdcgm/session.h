/*
 * libdcgm.so.4 is a client of DCGM's wire protocol and no more: the engine does the work. A
 * session is what the caller knows by a handle. It has one link to an engine at a time.
 */
#pragma once

#include "base/util.h"
#include "compat/libdcgm/link.h"

#include <pthread.h>

struct policy_listener;

struct dcgm_session {
    uint32_t handle;
    struct dcgm_embedding *embedding; /* NULL unless it is the embedded one */

    /* Recursive, and held while callbacks run or change. It guards what follows. */
    pthread_mutex_t callback_lock;
    struct policy_listener *listeners;
    bool has_thread, is_in_callback, is_closing;
    pthread_t thread;

    /* Private. */
    struct dcgm_link *link;
    bool has_ended;
    unsigned users;
    struct dcgm_session *next;
};

/* Python passes ids as 32-bit integers, so the upper half of one means nothing. */
static inline uint32_t id_of(uintptr_t given)
{
    return (uint32_t)given;
}

/* For a struct that starts with a version word. */
static inline dcgmReturn_t check_version(const void *given, uint32_t version)
{
    if (given == NULL)
        return DCGM_ST_BADPARAM;
    return *(const uint32_t *)given == version ? DCGM_ST_OK : DCGM_ST_VER_MISMATCH;
}

bool sessions_are_allowed(void); /* between dcgmInit and dcgmShutdown */

/* Takes a connected socket, and greets the engine. No handle leads to the session yet. */
dcgmReturn_t session_open(int fd, bool persists, int64_t deadline_ns, struct dcgm_session **out);

/* The same for a link that is open, which it takes. */
dcgmReturn_t session_new(struct dcgm_link *link, struct dcgm_session **out);

/* The present one, for the caller to release. */
struct dcgm_link *session_link(struct dcgm_session *session);

/* Gives the link that is no longer needed: the old one, or the new if the session has ended. */
struct dcgm_link *session_change_link(struct dcgm_session *session, struct dcgm_link *link);
bool session_has_ended(struct dcgm_session *session);

/* Gives it a handle. On failure the session is closed. */
dcgmReturn_t session_publish(struct dcgm_session *session, bool is_embedded, dcgmHandle_t *handle);

/* For one that is not published. It waits for the session's thread and for its own engine. */
void session_close(struct dcgm_session *session);
dcgmReturn_t session_close_by_handle(dcgmHandle_t handle);

/* The session's memory stays until the release, even if another thread closes it. */
dcgmReturn_t session_acquire(dcgmHandle_t handle, struct dcgm_session **out);
void session_retain(struct dcgm_session *session);
void session_release(struct dcgm_session *session);

/* As wire_channel_call. */
dcgmReturn_t session_call_with(dcgmHandle_t handle, enum wire_command command, void *message,
                               struct wire_rest *rest, int64_t timeout_ns);
dcgmReturn_t session_call(dcgmHandle_t handle, enum wire_command command, void *message);

/* Whether the handle leads to an engine that answers. */
dcgmReturn_t session_check(dcgmHandle_t handle);

/*
 * Many functions fill in one struct that lies at some offset in a message. This checks the caller's
 * version word, and copies the struct out on success. The request starts as zeros, but for that
 * word and the arguments.
 */
struct fetch_argument {
    size_t offset, size;
    const void *bytes;
};
#define ARGUMENT(tag, member, pointer)                                           \
    {                                                                            \
        offsetof(struct tag, member), sizeof(((struct tag *)0)->member), pointer \
    }

dcgmReturn_t session_fetch(dcgmHandle_t handle, enum wire_command command, size_t offset,
                           void *given, uint32_t version, const struct fetch_argument *arguments,
                           size_t count);
