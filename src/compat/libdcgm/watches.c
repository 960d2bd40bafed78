/* Watching fields, and injecting values. */
#include "compat/libdcgm/policy.h"
#include "compat/libdcgm/values.h"

#include <string.h>

dcgmReturn_t dcgmWatchFields(dcgmHandle_t handle, dcgmGpuGrp_t groupId, dcgmFieldGrp_t fieldGroupId,
                             int64_t updateFreq, double maxKeepAge, int32_t maxKeepSamples)
{
    return session_call(handle, WIRE_WATCH,
                        &(struct wire_watch){.group = id_of(groupId),
                                             .field_group = id_of(fieldGroupId),
                                             .interval_us = updateFreq,
                                             .keep_seconds = maxKeepAge,
                                             .keep_samples = maxKeepSamples});
}

dcgmReturn_t dcgmUnwatchFields(dcgmHandle_t handle, dcgmGpuGrp_t groupId,
                               dcgmFieldGrp_t fieldGroupId)
{
    struct wire_watch message = {.group = id_of(groupId), .field_group = id_of(fieldGroupId)};

    return session_call(handle, WIRE_UNWATCH, &message);
}

dcgmReturn_t dcgmUpdateAllFields(dcgmHandle_t handle, int32_t waitForUpdate)
{
    return session_call(handle, WIRE_UPDATE, &(struct wire_update){.waits = waitForUpdate});
}

dcgmReturn_t dcgmWatchFieldValue(dcgmHandle_t handle, int32_t gpuId, uint16_t fieldId,
                                 int64_t updateFreq, double maxKeepAge, int32_t maxKeepSamples)
{
    return session_call(handle, WIRE_WATCH_ONE,
                        &(struct wire_watch_one){.entity_group = DCGM_FE_GPU,
                                                 .entity = (uint32_t)gpuId,
                                                 .field = fieldId,
                                                 .interval_us = updateFreq,
                                                 .keep_seconds = maxKeepAge,
                                                 .keep_samples = maxKeepSamples});
}

/* The samples may be another client's too, so `clearCache` clears nothing. */
dcgmReturn_t dcgmUnwatchFieldValue(dcgmHandle_t handle, int32_t gpuId, uint16_t fieldId,
                                   int32_t clearCache)
{
    (void)clearCache;
    return session_call(handle, WIRE_UNWATCH_ONE,
                        &(struct wire_watch_one){.entity_group = DCGM_FE_GPU,
                                                 .entity = (uint32_t)gpuId,
                                                 .field = fieldId});
}

dcgmReturn_t dcgmInjectEntityFieldValue(dcgmHandle_t handle,
                                        dcgm_field_entity_group_t entityGroupId, uint32_t entityId,
                                        const dcgmFieldValue_v1 *value)
{
    struct wire_inject message = {.entity_group = entityGroupId, .entity = entityId};
    struct dcgm_session *session;
    dcgmReturn_t result = check_version(value, dcgmFieldValue_version1);

    if (result != DCGM_ST_OK)
        return result;
    memcpy(&message.value, value,
           offsetof(dcgmFieldValue_v1, value) + value_size(value->fieldType, value->value.str));
    if (id_of(handle) != DCGM_EMBEDDED_HANDLE)
        return session_call(handle, WIRE_INJECT, &message);
    if ((result = session_acquire(handle, &session)) != DCGM_ST_OK)
        return result;
    /* Clients' tests expect an embedded engine to have called back by the time this returns. */
    pthread_mutex_lock(&session->callback_lock);
    result = session_call(handle, WIRE_INJECT, &message);
    policy_deliver(session);
    pthread_mutex_unlock(&session->callback_lock);
    session_release(session);
    return result;
}

dcgmReturn_t dcgmInjectFieldValue(dcgmHandle_t handle, uint32_t gpuId,
                                  const dcgmFieldValue_v1 *injectFieldValue)
{
    return dcgmInjectEntityFieldValue(handle, DCGM_FE_GPU, gpuId, injectFieldValue);
}

dcgmReturn_t dcgmProfGetSupportedMetricGroups(dcgmHandle_t handle,
                                              dcgmProfGetMetricGroups_v3 *metricGroups)
{
    if (metricGroups == NULL)
        return DCGM_ST_BADPARAM;
    const struct fetch_argument gpu =
        ARGUMENT(wire_metric_groups, groups.gpuId, &metricGroups->gpuId);
    return session_fetch(handle, WIRE_METRIC_GROUPS, offsetof(struct wire_metric_groups, groups),
                         metricGroups, dcgmProfGetMetricGroups_version3, &gpu, 1);
}

dcgmReturn_t dcgmProfPause(dcgmHandle_t handle)
{
    return session_call(handle, WIRE_PAUSE, &(struct wire_pause){.pauses = true});
}

dcgmReturn_t dcgmProfResume(dcgmHandle_t handle)
{
    return session_call(handle, WIRE_PAUSE, &(struct wire_pause){.pauses = false});
}

/* The counters are all that an engine holds which a diagnostic could want. */
dcgmReturn_t dcgmPauseTelemetryForDiag(dcgmHandle_t handle)
{
    return dcgmProfPause(handle);
}

dcgmReturn_t dcgmResumeTelemetryForDiag(dcgmHandle_t handle)
{
    return dcgmProfResume(handle);
}
