/* Health watches. */
#include "compat/libdcgm/session.h"

enum {
    USUAL_INTERVAL_US = 30000000,
    USUAL_KEEP_SECONDS = 600,
};

dcgmReturn_t dcgmHealthSet_v2(dcgmHandle_t handle, const dcgmHealthSetParams_v2 *params)
{
    dcgmReturn_t result = check_version(params, dcgmHealthSetParams_version2);

    if (result != DCGM_ST_OK)
        return result;
    struct wire_health_set message = {.params = *params};
    message.params.groupId = id_of(params->groupId);
    return session_call(handle, WIRE_HEALTH_SET, &message);
}

dcgmReturn_t dcgmHealthSet(dcgmHandle_t handle, dcgmGpuGrp_t groupId, dcgmHealthSystems_t systems)
{
    const dcgmHealthSetParams_v2 params = {dcgmHealthSetParams_version2, groupId, systems,
                                           USUAL_INTERVAL_US, USUAL_KEEP_SECONDS};

    return dcgmHealthSet_v2(handle, &params);
}

dcgmReturn_t dcgmHealthGet(dcgmHandle_t handle, dcgmGpuGrp_t groupId, dcgmHealthSystems_t *systems)
{
    struct wire_health_get message = {.group = id_of(groupId)};

    if (systems == NULL)
        return DCGM_ST_BADPARAM;
    dcgmReturn_t result = session_call(handle, WIRE_HEALTH_GET, &message);
    if (result == DCGM_ST_OK)
        *systems = message.systems;
    return result;
}

dcgmReturn_t dcgmHealthCheck(dcgmHandle_t handle, dcgmGpuGrp_t groupId,
                             dcgmHealthResponse_v5 *results)
{
    const uint64_t group = id_of(groupId);
    const struct fetch_argument argument = ARGUMENT(wire_health_check, group, &group);

    return session_fetch(handle, WIRE_HEALTH_CHECK, offsetof(struct wire_health_check, response),
                         results, dcgmHealthResponse_version5, &argument, 1);
}
