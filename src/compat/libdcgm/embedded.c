/* Embedded mode: the node's engine if one is running, or else a private one in another process. */
#include "compat/libdcgm/embedded.h"

#include "compat/libdcgm/setup.h"
#include "rpc/client/client.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define LEAVING_NS (5 * SECOND)
#define RETURN_NS (5 * SECOND) /* for a service manager to restart the node's engine */
#define POLL_NS (20 * MS)
#define AFTER_FAILURE_NS (10 * SECOND)
#define LOOK_NS SECOND /* for a node's engine, while a private one has the counters */
#define LOOK_AFTER_REFUSAL_NS (60 * SECOND)

enum {
    MOST_ATTEMPTS = 3 /* at one call, in case that is what ends each engine */
};

struct embedded_terms {
    dcgmOperationMode_t mode;
    const char *log_file;
    DcgmLoggingSeverity_t severity;
    const uint32_t *denied;
    uint32_t denied_count;
};

struct dcgm_embedding {
    dcgmOperationMode_t mode;
    char severity[16], log_file[PATH_MAX];
    bool denies_profiling;
    atomic_bool must_stay; /* its engine has something that no other could be given */
    _Atomic int64_t look_at_ns;
    atomic_int listening_fd;

    /* Held while the setup or the link changes, and taken after the callbacks' lock. */
    pthread_mutex_t lock;
    struct dcgm_setup setup;
    int64_t recover_at_ns;
    bool has_said_why_not;
};

static bool is_set(const char *variable)
{
    const char *value = secure_getenv(variable);

    return value != NULL && value[0] != '\0';
}

static enum client_outcome connect_to_node(struct client *client)
{
    return is_set("WARPGAUGE_SIMULATE") && !is_set(SOCKET_VARIABLE) ? CLIENT_NO_ENGINE
                                                                    : client_connect(client, NULL);
}

/* DCGM_ST_OK with no link if there is no engine. */
static dcgmReturn_t join_running_engine(struct dcgm_link **out)
{
    int64_t deadline_ns = clock_now_ns() + LEAVING_NS;
    struct client client;

    *out = NULL;
    for (enum client_outcome outcome; (outcome = connect_to_node(&client)) != CLIENT_NO_ENGINE;
         clock_sleep_ns(5 * MS)) {
        if (outcome == CLIENT_FAILED) {
            fprintf(stderr, "libdcgm: %s\n", client.error);
            return DCGM_ST_INIT_ERROR;
        }
        dcgmReturn_t result =
            link_open(client.fd, false, clock_now_ns() + WIRE_CALL_TIMEOUT_NS, out);
        if (result == DCGM_ST_OK)
            return result;
        /* One that has been told to stop still takes connections, and then hangs up. */
        if (result != DCGM_ST_CONNECTION_NOT_VALID || clock_now_ns() >= deadline_ns) {
            fprintf(stderr, "libdcgm: the running engine does not answer DCGM's protocol: %s\n",
                    errorString(result));
            return DCGM_ST_INIT_ERROR;
        }
    }
    return DCGM_ST_OK;
}

/* One quiet attempt. NULL if it fails. */
static struct dcgm_link *try_node_engine(int64_t patience_ns)
{
    struct dcgm_link *link = NULL;
    struct client client;

    if (connect_to_node(&client) == CLIENT_CONNECTED)
        link_open(client.fd, false, clock_now_ns() + patience_ns, &link);
    return link;
}

static dcgmReturn_t start_private_engine(const struct dcgm_embedding *embedding,
                                         struct dcgm_link **out)
{
    const char *arguments[] = {embedding->severity, embedding->log_file,
                               embedding->denies_profiling ? "--profiling-source=none" : NULL,
                               NULL};
    struct spawned_engine engine = {0};
    int fd = spawned_engine_start(&engine, arguments);

    *out = NULL;
    if (fd < 0)
        return DCGM_ST_INIT_ERROR;
    if (link_open(fd, false, clock_now_ns() + WIRE_CALL_TIMEOUT_NS, out) != DCGM_ST_OK) {
        spawned_engine_await_end(&engine); /* it has said why */
        return DCGM_ST_INIT_ERROR;
    }
    (*out)->engine = engine;
    return DCGM_ST_OK;
}

static bool is_private(const struct dcgm_link *link)
{
    return link->engine.pid > 0;
}

static dcgmReturn_t set_mode(const struct dcgm_embedding *embedding, struct dcgm_link *link)
{
    return link_ask(link, WIRE_MODE, &(struct wire_mode){.mode = embedding->mode});
}

static dcgmReturn_t pass_socket(struct dcgm_link *link, int fd)
{
    return wire_channel_pass(link->channel, WIRE_LISTEN, &(struct wire_bare){0}, fd,
                             clock_now_ns() + WIRE_CALL_TIMEOUT_NS);
}

/* With the lock held. Takes the link, which is the session's once its engine has the setup. */
static dcgmReturn_t move_to(struct dcgm_session *session, struct dcgm_link *link)
{
    struct dcgm_embedding *embedding = session->embedding;
    dcgmReturn_t result = set_mode(embedding, link);

    if (result == DCGM_ST_OK)
        result = setup_restore(&embedding->setup, link);
    if (result == DCGM_ST_OK && embedding->listening_fd >= 0)
        result = pass_socket(link, embedding->listening_fd);
    link_close(result == DCGM_ST_OK ? session_change_link(session, link) : link);
    return result;
}

static dcgmReturn_t find_engine(struct dcgm_session *session, bool waits_for_node)
{
    int64_t deadline_ns = clock_now_ns() + (waits_for_node ? RETURN_NS : 0);
    dcgmReturn_t result = DCGM_ST_CONNECTION_NOT_VALID;
    struct dcgm_link *link;

    while (!session_has_ended(session)) {
        if ((link = try_node_engine(LEAVING_NS)) != NULL)
            result = move_to(session, link);
        if (result == DCGM_ST_OK || result == DCGM_ST_GPU_IS_LOST)
            return result;
        if (result != DCGM_ST_CONNECTION_NOT_VALID || clock_now_ns() >= deadline_ns) {
            result = start_private_engine(session->embedding, &link);
            return result == DCGM_ST_OK ? move_to(session, link) : result;
        }
        clock_sleep_ns(POLL_NS);
    }
    return result;
}

bool embedded_recover(struct dcgm_session *session, struct dcgm_link *lost)
{
    struct dcgm_embedding *embedding = session->embedding;

    pthread_mutex_lock(&embedding->lock);
    struct dcgm_link *present = session_link(session);
    bool has_other = present != lost;
    link_release(present);
    if (!has_other && clock_now_ns() >= embedding->recover_at_ns) {
        dcgmReturn_t result =
            find_engine(session, !is_private(lost) && !embedding->has_said_why_not);
        has_other = result == DCGM_ST_OK;
        if (!has_other && !embedding->has_said_why_not && !session_has_ended(session))
            fprintf(stderr, "libdcgm: the engine has ended, and no other can take its place: %s\n",
                    result == DCGM_ST_GPU_IS_LOST ? "the GPUs or their numbers have changed"
                                                  : errorString(result));
        embedding->has_said_why_not = !has_other;
        embedding->recover_at_ns = has_other ? 0 : clock_now_ns() + AFTER_FAILURE_NS;
    }
    pthread_mutex_unlock(&embedding->lock);
    return has_other && !session_has_ended(session);
}

/* A GPU's counters have one user at a time, and only the node's engine can share them. */
static void yield_counters(struct dcgm_session *session)
{
    struct dcgm_embedding *embedding = session->embedding;
    struct wire_hardware hardware = {0};

    if (embedding->must_stay || clock_now_ns() < embedding->look_at_ns ||
        pthread_mutex_trylock(&embedding->lock) != 0)
        return;
    struct dcgm_link *own = session_link(session), *node = NULL;
    if (is_private(own) && embedding->setup.items != NULL &&
        link_ask(own, WIRE_HARDWARE, &hardware) == DCGM_ST_OK && hardware.holds_counters)
        node = try_node_engine(LOOK_NS);
    link_release(own);
    dcgmReturn_t result = node != NULL ? move_to(session, node) : DCGM_ST_OK;
    embedding->look_at_ns =
        clock_now_ns() + (result == DCGM_ST_OK ? LOOK_NS : LOOK_AFTER_REFUSAL_NS);
    pthread_mutex_unlock(&embedding->lock);
}

/* Gives the link that was used, for the caller to release. */
static struct dcgm_link *call_once(struct dcgm_session *session, enum wire_command command,
                                   void *message, struct wire_rest *rest, int64_t timeout_ns,
                                   dcgmReturn_t *result)
{
    struct dcgm_embedding *embedding = session->embedding;
    bool changes_setup = setup_is_changed_by(command);

    if (changes_setup)
        pthread_mutex_lock(&embedding->lock);
    struct dcgm_link *link = session_link(session);
    *result = link_call(link, command, message, rest, timeout_ns);
    if (changes_setup && *result == DCGM_ST_OK)
        *result = setup_note(&embedding->setup, link, command, message, rest);
    if (changes_setup)
        pthread_mutex_unlock(&embedding->lock);
    return link;
}

dcgmReturn_t embedded_call(struct dcgm_session *session, enum wire_command command, void *message,
                           struct wire_rest *rest, int64_t timeout_ns)
{
    bool is_diagnostic = command == WIRE_DIAG_RUN || command == WIRE_DIAG_RUN_V11;
    dcgmReturn_t result;
    int cancellable;

    /* A diagnostic that was cut short is not begun again, so it needs a live engine first. */
    if (is_diagnostic && (result = session_check(session->handle)) != DCGM_ST_OK)
        return result;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
    yield_counters(session);
    if (is_diagnostic || command == WIRE_INJECT || command == WIRE_FAKE_ENTITIES ||
        command == WIRE_JOB_START)
        session->embedding->must_stay = true;
    for (int attempts = 1;; attempts++) {
        struct dcgm_link *link = call_once(session, command, message, rest, timeout_ns, &result);
        bool repeats = result == DCGM_ST_CONNECTION_NOT_VALID && !is_diagnostic &&
                       attempts < MOST_ATTEMPTS && embedded_recover(session, link);
        link_release(link);
        if (!repeats)
            break;
        if (rest != NULL)
            free(rest->memory);
    }
    pthread_setcancelstate(cancellable, NULL);
    return result;
}

dcgmReturn_t embedded_listen(struct dcgm_session *session, int fd)
{
    struct dcgm_embedding *embedding = session->embedding;
    dcgmReturn_t result = session_check(session->handle);
    int kept = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

    close(fd);
    if (kept < 0)
        return DCGM_ST_INSUFFICIENT_RESOURCES;
    pthread_mutex_lock(&embedding->lock);
    struct dcgm_link *link = session_link(session);
    if (result == DCGM_ST_OK)
        result = pass_socket(link, kept);
    link_release(link);
    if (result == DCGM_ST_OK) {
        embedding->must_stay = true; /* a move would cut off the socket's clients */
        embedding->listening_fd = kept;
    } else {
        close(kept);
    }
    pthread_mutex_unlock(&embedding->lock);
    return result;
}

void embedding_abandon(struct dcgm_embedding *embedding)
{
    int fd = embedding != NULL ? atomic_exchange(&embedding->listening_fd, -1) : -1;

    if (fd >= 0)
        close(fd);
}

void embedding_end(struct dcgm_embedding *embedding)
{
    if (embedding == NULL)
        return;
    pthread_mutex_lock(&embedding->lock);
    embedding_abandon(embedding);
    pthread_mutex_unlock(&embedding->lock);
}

void embedding_free(struct dcgm_embedding *embedding)
{
    if (embedding == NULL)
        return;
    setup_clear(&embedding->setup);
    pthread_mutex_destroy(&embedding->lock);
    free(embedding);
}

static struct dcgm_embedding *embedding_new(const struct embedded_terms *terms)
{
    struct dcgm_embedding *embedding = calloc(1, sizeof(*embedding));

    if (embedding == NULL)
        return NULL;
    embedding->mode = terms->mode;
    snprintf(embedding->severity, sizeof(embedding->severity), "%d", terms->severity);
    TEXT_COPY(embedding->log_file, terms->log_file != NULL ? terms->log_file : "-");
    for (uint32_t i = 0; i < terms->denied_count; i++)
        embedding->denies_profiling |= terms->denied[i] == DcgmModuleIdProfiling;
    embedding->listening_fd = -1;
    pthread_mutex_init(&embedding->lock, NULL);
    return embedding;
}

static dcgmReturn_t start(const struct embedded_terms *terms, dcgmHandle_t *handle)
{
    struct dcgm_session *session;
    struct dcgm_link *link;

    if (handle == NULL ||
        (terms->mode != DCGM_OPERATION_MODE_AUTO && terms->mode != DCGM_OPERATION_MODE_MANUAL))
        return DCGM_ST_BADPARAM;
    if (!sessions_are_allowed())
        return DCGM_ST_UNINITIALIZED;
    if (session_acquire(DCGM_EMBEDDED_HANDLE, &session) == DCGM_ST_OK) {
        session_release(session);
        *handle = DCGM_EMBEDDED_HANDLE;
        return DCGM_ST_OK;
    }
    struct dcgm_embedding *embedding = embedding_new(terms);
    if (embedding == NULL)
        return DCGM_ST_MEMORY;
    dcgmReturn_t result = join_running_engine(&link);
    if (result == DCGM_ST_OK && link == NULL)
        result = start_private_engine(embedding, &link);
    if (result != DCGM_ST_OK || (result = session_new(link, &session)) != DCGM_ST_OK) {
        embedding_free(embedding);
        return result;
    }
    session->embedding = embedding;
    result = set_mode(embedding, link);
    if (result == DCGM_ST_OK)
        return session_publish(session, true, handle);
    session_close(session);
    return result;
}

dcgmReturn_t dcgmStartEmbedded(dcgmOperationMode_t opMode, dcgmHandle_t *handle)
{
    return start(&(struct embedded_terms){.mode = opMode, .severity = DcgmLoggingSeverityError},
                 handle);
}

/* The versions differ only in what follows the count. No version's service account is used. */
dcgmReturn_t dcgmStartEmbedded_v2(dcgmStartEmbeddedV2Params_v1 *params)
{
    if (params == NULL)
        return DCGM_ST_BADPARAM;
    const uint32_t *denied = params->denyList;
    uint32_t room = DCGM_MODULE_ID_COUNT_V1;
    if (params->version == dcgmStartEmbeddedV2Params_version2) {
        denied = ((dcgmStartEmbeddedV2Params_v2 *)params)->denyList;
    } else if (params->version == dcgmStartEmbeddedV2Params_version3) {
        denied = ((dcgmStartEmbeddedV2Params_v3 *)params)->denyList;
        room = DCGM_MODULE_ID_COUNT_V2;
    } else if (params->version != dcgmStartEmbeddedV2Params_version1) {
        return DCGM_ST_VER_MISMATCH;
    }
    if (params->denyListCount > room)
        return DCGM_ST_BADPARAM;
    return start(&(struct embedded_terms){params->opMode, params->logFile, params->severity, denied,
                                          params->denyListCount},
                 &params->dcgmHandle);
}

dcgmReturn_t dcgmStopEmbedded(dcgmHandle_t handle)
{
    if (id_of(handle) != DCGM_EMBEDDED_HANDLE)
        return sessions_are_allowed() ? DCGM_ST_BADPARAM : DCGM_ST_UNINITIALIZED;
    return session_close_by_handle(handle);
}
