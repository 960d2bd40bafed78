#include "compat/libdcgm/session.h"

#include "compat/libdcgm/embedded.h"
#include "compat/libdcgm/policy.h"

#include <stdlib.h>
#include <string.h>

enum {
    SIZE_IN_VERSION = 0xffffff
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* never held while waiting */
static pthread_once_t fork_handlers = PTHREAD_ONCE_INIT;
static bool is_initialised;
static struct dcgm_session *sessions;
static uint32_t last_handle;

static void lock_sessions(void)
{
    pthread_mutex_lock(&lock);
}

static void unlock_sessions(void)
{
    pthread_mutex_unlock(&lock);
}

/* Its copies of the sockets would keep an engine alive, and its calls take the parent's replies. */
static void start_afresh_in_child(void)
{
    for (; sessions != NULL; sessions = sessions->next) {
        wire_channel_abandon(sessions->link->channel);
        embedding_abandon(sessions->embedding);
    }
    unlock_sessions();
}

/* The C library drops them again when this library is unloaded. */
static void add_fork_handlers(void)
{
    pthread_atfork(lock_sessions, unlock_sessions, start_afresh_in_child);
}

dcgmReturn_t dcgmInit(void)
{
    pthread_once(&fork_handlers, add_fork_handlers);
    lock_sessions();
    is_initialised = true;
    unlock_sessions();
    return DCGM_ST_OK;
}

dcgmReturn_t dcgmShutdown(void)
{
    lock_sessions();
    struct dcgm_session *next = sessions;
    sessions = NULL;
    is_initialised = false;
    unlock_sessions();
    for (struct dcgm_session *session; (session = next) != NULL;) {
        next = session->next;
        session_close(session);
    }
    return DCGM_ST_OK;
}

bool sessions_are_allowed(void)
{
    lock_sessions();
    bool allowed = is_initialised;
    unlock_sessions();
    return allowed;
}

dcgmReturn_t session_new(struct dcgm_link *link, struct dcgm_session **out)
{
    struct dcgm_session *session = *out = calloc(1, sizeof(*session));
    pthread_mutexattr_t recursive;

    if (session == NULL) {
        link_close(link);
        return DCGM_ST_MEMORY;
    }
    session->link = link;
    session->users = 1;
    pthread_mutexattr_init(&recursive);
    pthread_mutexattr_settype(&recursive, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&session->callback_lock, &recursive);
    pthread_mutexattr_destroy(&recursive);
    return DCGM_ST_OK;
}

dcgmReturn_t session_open(int fd, bool persists, int64_t deadline_ns, struct dcgm_session **out)
{
    struct dcgm_link *link;
    dcgmReturn_t result = link_open(fd, persists, deadline_ns, &link);

    *out = NULL;
    return result == DCGM_ST_OK ? session_new(link, out) : result;
}

struct dcgm_link *session_link(struct dcgm_session *session)
{
    lock_sessions();
    struct dcgm_link *link = session->link;
    link_retain(link);
    unlock_sessions();
    return link;
}

struct dcgm_link *session_change_link(struct dcgm_session *session, struct dcgm_link *link)
{
    lock_sessions();
    struct dcgm_link *spare = session->has_ended ? link : session->link;
    if (!session->has_ended)
        session->link = link;
    unlock_sessions();
    return spare;
}

bool session_has_ended(struct dcgm_session *session)
{
    lock_sessions();
    bool has_ended = session->has_ended;
    unlock_sessions();
    return has_ended;
}

/* With the lock held. It points to NULL if there is none. */
static struct dcgm_session **place_of(uint32_t handle)
{
    struct dcgm_session **place = &sessions;

    while (*place != NULL && (*place)->handle != handle)
        place = &(*place)->next;
    return place;
}

dcgmReturn_t session_publish(struct dcgm_session *session, bool is_embedded, dcgmHandle_t *handle)
{
    lock_sessions();
    last_handle = last_handle % (DCGM_EMBEDDED_HANDLE - 1) + 1;
    *handle = session->handle = is_embedded ? DCGM_EMBEDDED_HANDLE : last_handle;
    dcgmReturn_t result = is_initialised ? DCGM_ST_OK : DCGM_ST_UNINITIALIZED;
    /* Of two threads that start the embedded engine at once, the later one uses the earlier's. */
    struct dcgm_session **place = place_of(session->handle);
    bool is_wanted = is_initialised && *place == NULL;
    if (is_wanted)
        *place = session;
    unlock_sessions();
    if (!is_wanted)
        session_close(session);
    return result;
}

static dcgmReturn_t why_missing(uint32_t handle)
{
    return !is_initialised || handle == DCGM_EMBEDDED_HANDLE ? DCGM_ST_UNINITIALIZED
                                                             : DCGM_ST_CONNECTION_NOT_VALID;
}

dcgmReturn_t session_acquire(dcgmHandle_t handle, struct dcgm_session **out)
{
    lock_sessions();
    *out = *place_of(id_of(handle));
    dcgmReturn_t result = *out != NULL ? DCGM_ST_OK : why_missing(id_of(handle));
    if (*out != NULL)
        (*out)->users++;
    unlock_sessions();
    return result;
}

void session_retain(struct dcgm_session *session)
{
    lock_sessions();
    session->users++;
    unlock_sessions();
}

void session_release(struct dcgm_session *session)
{
    lock_sessions();
    bool is_last = --session->users == 0;
    unlock_sessions();
    if (!is_last)
        return;
    link_release(session->link);
    embedding_free(session->embedding);
    pthread_mutex_destroy(&session->callback_lock);
    free(session);
}

void session_close(struct dcgm_session *session)
{
    lock_sessions();
    session->has_ended = true; /* so its link stays the same from here on */
    unlock_sessions();
    wire_channel_end(session->link->channel);
    policy_stop_listening(session);
    embedding_end(session->embedding);
    spawned_engine_await_end(&session->link->engine);
    session_release(session);
}

dcgmReturn_t session_close_by_handle(dcgmHandle_t handle)
{
    lock_sessions();
    struct dcgm_session **place = place_of(id_of(handle)), *session = *place;
    dcgmReturn_t result = session != NULL ? DCGM_ST_OK : why_missing(id_of(handle));
    if (session != NULL)
        *place = session->next;
    unlock_sessions();
    if (session != NULL)
        session_close(session);
    return result;
}

dcgmReturn_t session_call_with(dcgmHandle_t handle, enum wire_command command, void *message,
                               struct wire_rest *rest, int64_t timeout_ns)
{
    struct dcgm_session *session;
    dcgmReturn_t result = session_acquire(handle, &session);

    if (rest != NULL)
        *rest = (struct wire_rest){0};
    if (session == NULL)
        return result;
    result = session->embedding != NULL
                 ? embedded_call(session, command, message, rest, timeout_ns)
                 : link_call(session->link, command, message, rest, timeout_ns);
    session_release(session);
    return result;
}

dcgmReturn_t session_call(dcgmHandle_t handle, enum wire_command command, void *message)
{
    return session_call_with(handle, command, message, NULL, WIRE_CALL_TIMEOUT_NS);
}

dcgmReturn_t session_check(dcgmHandle_t handle)
{
    return session_call(handle, WIRE_ENGINE_HEALTH, &(struct wire_engine_health){0});
}

dcgmReturn_t session_fetch(dcgmHandle_t handle, enum wire_command command, size_t offset,
                           void *given, uint32_t version, const struct fetch_argument *arguments,
                           size_t count)
{
    dcgmReturn_t result = check_version(given, version);

    if (result != DCGM_ST_OK)
        return result;
    /* Some are too large for the stack of a caller's thread. */
    char *message = calloc(1, wire_layouts[command].size);
    if (message == NULL)
        return DCGM_ST_MEMORY;
    for (size_t i = 0; i < count; i++)
        memcpy(message + arguments[i].offset, arguments[i].bytes, arguments[i].size);
    /* Only the word: the rest is whatever the caller's memory held, and no other host's business.
     */
    memcpy(message + offset, &version, sizeof(version));
    result = session_call(handle, command, message);
    if (result == DCGM_ST_OK) {
        memcpy(message + offset, &version, sizeof(version));
        memcpy(given, message + offset, version & SIZE_IN_VERSION);
    }
    free(message);
    return result;
}
