/* Embedded mode: the node's engine if one is running, or else a private one in another process. */
#include "compat/libdcgm/session.h"
#include "rpc/client/client.h"

#include <stdio.h>

#define LEAVING_NS (5 * SECOND)

struct embedded_terms {
    dcgmOperationMode_t mode;
    const char *log_file;
    DcgmLoggingSeverity_t severity;
    const uint32_t *denied;
    uint32_t denied_count;
};

static bool is_set(const char *variable)
{
    const char *value = secure_getenv(variable);

    return value != NULL && value[0] != '\0';
}

/* DCGM_ST_OK with no session if there is no engine. */
static dcgmReturn_t join_running_engine(struct dcgm_session **out)
{
    int64_t deadline_ns = clock_now_ns() + LEAVING_NS;
    struct client client;

    *out = NULL;
    if (is_set("WARPGAUGE_SIMULATE") && !is_set(SOCKET_VARIABLE))
        return DCGM_ST_OK;
    for (enum client_outcome outcome; (outcome = client_connect(&client, NULL)) != CLIENT_NO_ENGINE;
         clock_sleep_ns(5 * MS)) {
        if (outcome == CLIENT_FAILED) {
            fprintf(stderr, "libdcgm: %s\n", client.error);
            return DCGM_ST_INIT_ERROR;
        }
        dcgmReturn_t result =
            session_open(client.fd, false, clock_now_ns() + WIRE_CALL_TIMEOUT_NS, out);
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

static dcgmReturn_t start_private_engine(const struct embedded_terms *terms,
                                         struct dcgm_session **out)
{
    const char *arguments[] = {NULL, terms->log_file != NULL ? terms->log_file : "-", NULL, NULL};
    struct spawned_engine engine = {0};
    char severity[16];

    snprintf(severity, sizeof(severity), "%d", terms->severity);
    arguments[0] = severity;
    for (uint32_t i = 0; i < terms->denied_count; i++) {
        if (terms->denied[i] == DcgmModuleIdProfiling)
            arguments[2] = "--profiling-source=none";
    }
    int fd = spawned_engine_start(&engine, arguments);
    if (fd < 0)
        return DCGM_ST_INIT_ERROR;
    if (session_open(fd, false, clock_now_ns() + WIRE_CALL_TIMEOUT_NS, out) != DCGM_ST_OK) {
        spawned_engine_await_end(&engine); /* it has said why */
        return DCGM_ST_INIT_ERROR;
    }
    (*out)->engine = engine;
    return DCGM_ST_OK;
}

static dcgmReturn_t start(const struct embedded_terms *terms, dcgmHandle_t *handle)
{
    struct wire_mode mode = {.mode = terms->mode};
    struct dcgm_session *session;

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
    dcgmReturn_t result = join_running_engine(&session);
    if (result == DCGM_ST_OK && session == NULL)
        result = start_private_engine(terms, &session);
    if (result != DCGM_ST_OK)
        return result;
    result = wire_channel_call(session->channel, WIRE_MODE, &mode, NULL,
                               clock_now_ns() + WIRE_CALL_TIMEOUT_NS);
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
