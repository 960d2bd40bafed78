#include "compat/libdcgm/policy.h"

#include "compat/libdcgm/embedded.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define WITHOUT_ENGINE_NS (50 * MS) /* between looks at whether to try for one again */

struct policy_listener {
    uint32_t request_id;
    fpRecvUpdates callback;
    uint64_t user_data;
    struct policy_listener *next;
};

dcgmReturn_t dcgmPolicySet(dcgmHandle_t handle, dcgmGpuGrp_t groupId, const dcgmPolicy_v1 *policy,
                           dcgmStatus_t statusHandle)
{
    dcgmReturn_t result = check_version(policy, dcgmPolicy_version1);

    (void)statusHandle;
    if (result != DCGM_ST_OK)
        return result;
    return session_call(handle, WIRE_POLICY_SET,
                        &(struct wire_policy_set){.group = id_of(groupId), .policy = *policy});
}

dcgmReturn_t dcgmPolicyGet(dcgmHandle_t handle, dcgmGpuGrp_t groupId, int32_t count,
                           dcgmPolicy_v1 *policy, dcgmStatus_t statusHandle)
{
    struct wire_policy_get message = {.group = id_of(groupId)};

    (void)statusHandle;
    if (policy == NULL || count < 1)
        return DCGM_ST_BADPARAM;
    for (int32_t i = 0; i < count; i++) {
        if (policy[i].version != dcgmPolicy_version1)
            return DCGM_ST_VER_MISMATCH;
    }
    dcgmReturn_t result = session_call(handle, WIRE_POLICY_GET, &message);
    if (result != DCGM_ST_OK)
        return result;
    if ((uint32_t)message.count > ARRAY_LEN(message.policies))
        return DCGM_ST_GENERIC_ERROR;
    memcpy(policy, message.policies,
           (size_t)(message.count < count ? message.count : count) * sizeof(*policy));
    return message.count > count ? DCGM_ST_INSUFFICIENT_SIZE : DCGM_ST_OK;
}

/* The engine judges every sample as it comes, so there is never a check left to start. */
dcgmReturn_t dcgmPolicyTrigger(dcgmHandle_t handle)
{
    return session_check(handle);
}

void policy_deliver(struct dcgm_session *session)
{
    struct wire_notice notice;

    pthread_mutex_lock(&session->callback_lock);
    bool was_in_callback = session->is_in_callback;
    session->is_in_callback = true;
    struct dcgm_link *link = session_link(session);
    while (wire_channel_take_notice(link->channel, &notice)) {
        uint32_t id = link_given_id(link, LINK_REGISTRATION, notice.request_id);
        const struct policy_listener *listener = session->listeners;
        while (listener != NULL && listener->request_id != id)
            listener = listener->next;
        if (listener != NULL)
            listener->callback(&notice.response, listener->user_data);
    }
    link_release(link);
    session->is_in_callback = was_in_callback;
    pthread_mutex_unlock(&session->callback_lock);
}

static void *listen_for_notices(void *argument)
{
    struct dcgm_session *session = argument;

    do {
        struct dcgm_link *link = session_link(session);
        while (wire_channel_await_notice(link->channel))
            policy_deliver(session);
        if (session->embedding != NULL && !embedded_recover(session, link) &&
            !session_has_ended(session))
            clock_sleep_ns(WITHOUT_ENGINE_NS);
        link_release(link);
    } while (session->embedding != NULL && !session_has_ended(session));
    session_release(session);
    return NULL;
}

/* With the callbacks' lock held. The thread blocks every signal, so it gets none of the caller's.
 */
static dcgmReturn_t start_thread(struct dcgm_session *session)
{
    sigset_t all, before;

    if (session->has_thread)
        return DCGM_ST_OK;
    session_retain(session);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    session->has_thread = pthread_create(&session->thread, NULL, listen_for_notices, session) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (session->has_thread)
        return DCGM_ST_OK;
    session_release(session);
    return DCGM_ST_INSUFFICIENT_RESOURCES;
}

static void forget_listeners(struct dcgm_session *session)
{
    for (struct policy_listener *listener; (listener = session->listeners) != NULL; free(listener))
        session->listeners = listener->next;
}

void policy_stop_listening(struct dcgm_session *session)
{
    pthread_mutex_lock(&session->callback_lock);
    forget_listeners(session);
    session->is_closing = true;
    bool has_thread = session->has_thread, is_in_callback = session->is_in_callback;
    pthread_mutex_unlock(&session->callback_lock);
    /* A callback that closes its own session holds the lock which the thread needs to end. */
    if (has_thread && is_in_callback)
        pthread_detach(session->thread);
    else if (has_thread)
        pthread_join(session->thread, NULL);
}

dcgmReturn_t dcgmPolicyRegister_v2(dcgmHandle_t handle, dcgmGpuGrp_t groupId,
                                   dcgmPolicyCondition_t condition, fpRecvUpdates callback,
                                   uint64_t userData)
{
    struct wire_policy_register message = {.group = id_of(groupId), .conditions = condition};
    struct wire_rest rest = {0};
    struct dcgm_session *session;

    if (callback == NULL)
        return DCGM_ST_BADPARAM;
    dcgmReturn_t result = session_acquire(handle, &session);
    if (result != DCGM_ST_OK)
        return result;
    struct policy_listener *listener = malloc(sizeof(*listener));
    /* Held throughout, so that a notice which overtakes the reply waits for its listener. */
    pthread_mutex_lock(&session->callback_lock);
    if (listener == NULL || session->is_closing)
        result = listener == NULL ? DCGM_ST_MEMORY : DCGM_ST_CONNECTION_NOT_VALID;
    else if ((result = start_thread(session)) == DCGM_ST_OK)
        result =
            session_call_with(handle, WIRE_POLICY_REGISTER, &message, &rest, WIRE_CALL_TIMEOUT_NS);
    if (result == DCGM_ST_OK) {
        *listener =
            (struct policy_listener){rest.request_id, callback, userData, session->listeners};
        session->listeners = listener;
    } else {
        free(listener);
    }
    pthread_mutex_unlock(&session->callback_lock);
    free(rest.memory);
    session_release(session);
    return result;
}

dcgmReturn_t dcgmPolicyUnregister(dcgmHandle_t handle, dcgmGpuGrp_t groupId,
                                  dcgmPolicyCondition_t condition)
{
    struct wire_policy_register message = {.group = id_of(groupId), .conditions = condition};
    struct dcgm_session *session;
    dcgmReturn_t result = session_acquire(handle, &session);

    if (result != DCGM_ST_OK)
        return result;
    /* Once this returns, the caller may free what its callbacks use. */
    pthread_mutex_lock(&session->callback_lock);
    result = session_call(handle, WIRE_POLICY_UNREGISTER, &message);
    forget_listeners(session);
    pthread_mutex_unlock(&session->callback_lock);
    session_release(session);
    return result;
}
