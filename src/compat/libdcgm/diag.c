/* Diagnostics. */
#include "compat/libdcgm/diag.h"

#include "compat/libdcgm/session.h"

#include <stdlib.h>
#include <string.h>

/* Frees the message. A run that fails has a response too, which says why. */
static dcgmReturn_t run(dcgmHandle_t handle, struct wire_diag_run *message, void *response)
{
    uint32_t version = *(uint32_t *)response;
    bool is_v11 = version == dcgmDiagResponse_version11, is_old = diag_response_is_old(version);
    dcgmReturn_t result = DCGM_ST_VER_MISMATCH;

    if (is_v11 || is_old || version == dcgmDiagResponse_version12) {
        message->run.groupId = id_of(message->run.groupId);
        message->response.v12.version = is_old ? dcgmDiagResponse_version12 : version;
        result = session_call_with(handle, is_v11 ? WIRE_DIAG_RUN_V11 : WIRE_DIAG_RUN, message,
                                   NULL, NEVER);
        message->response.v12.version = version;
        if (!is_old)
            memcpy(response, &message->response, sizeof(message->response));
        else if (!diag_response_downgrade(&message->response.v12, response))
            result = DCGM_ST_MEMORY;
    }
    free(message);
    return result;
}

dcgmReturn_t dcgmActionValidate_v2(dcgmHandle_t handle, const dcgmRunDiag_v10 *drd,
                                   dcgmDiagResponse_v12 *response)
{
    if (drd == NULL || response == NULL)
        return DCGM_ST_BADPARAM;
    struct wire_diag_run *message = calloc(1, sizeof(*message));
    if (message == NULL)
        return DCGM_ST_MEMORY;
    if (diag_request_upgrade(drd, &message->run))
        return run(handle, message, response);
    free(message);
    return DCGM_ST_VER_MISMATCH;
}

dcgmReturn_t dcgmActionValidate(dcgmHandle_t handle, dcgmGpuGrp_t groupId,
                                dcgmPolicyValidation_t validate, dcgmDiagResponse_v12 *response)
{
    if (response == NULL || validate > DCGM_POLICY_VALID_SV_XLONG)
        return DCGM_ST_BADPARAM;
    struct wire_diag_run *message = calloc(1, sizeof(*message));
    if (message == NULL)
        return DCGM_ST_MEMORY;
    message->run.version = dcgmRunDiag_version10;
    message->run.groupId = groupId;
    message->run.validate = validate;
    return run(handle, message, response);
}

/* The levels are 10, 20, 30 and 40, and the validations 1 to 4. */
dcgmReturn_t dcgmRunDiagnostic(dcgmHandle_t handle, dcgmGpuGrp_t groupId,
                               dcgmDiagnosticLevel_t diagLevel, dcgmDiagResponse_v12 *diagResponse)
{
    if (diagLevel == DCGM_DIAG_LVL_INVALID || diagLevel % DCGM_DIAG_LVL_SHORT != 0)
        return DCGM_ST_BADPARAM;
    return dcgmActionValidate(handle, groupId, diagLevel / DCGM_DIAG_LVL_SHORT, diagResponse);
}

dcgmReturn_t dcgmStopDiagnostic(dcgmHandle_t handle)
{
    return session_call(handle, WIRE_DIAG_STOP, &(struct wire_bare){0});
}

dcgmReturn_t dcgmDiagSendHeartbeat(dcgmHandle_t handle)
{
    return session_call(handle, WIRE_DIAG_HEARTBEAT, &(struct wire_bare){0});
}
