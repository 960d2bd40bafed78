/* What a status means, and lists of them. */
#include "base/util.h"
#include "compat/libdcgm/session.h"

#define TEXT(status, text) [-DCGM_ST_##status] = text

/* dcgm-exporter looks for the words of NOT_CONFIGURED, NOT_WATCHED and NVML_NOT_LOADED. */
static const char *const texts[] = {
    TEXT(OK, "Success"),
    TEXT(BADPARAM, "Bad parameter passed to function"),
    TEXT(GENERIC_ERROR, "An error of no particular kind"),
    TEXT(MEMORY, "Out of memory"),
    TEXT(NOT_CONFIGURED, "Setting not configured"),
    TEXT(NOT_SUPPORTED, "Feature not supported"),
    TEXT(INIT_ERROR, "The engine could not be started"),
    TEXT(NVML_ERROR, "NVML gave an error"),
    TEXT(PENDING, "The answer is not ready yet"),
    TEXT(UNINITIALIZED, "The library or the embedded engine has not been started"),
    TEXT(TIMEOUT, "No answer came in time"),
    TEXT(VER_MISMATCH, "The struct's version word is not one that is known"),
    TEXT(UNKNOWN_FIELD, "There is no such field"),
    TEXT(NO_DATA, "No data is available"),
    TEXT(STALE_DATA, "The data is too old"),
    TEXT(NOT_WATCHED, "Field is not being watched"),
    TEXT(NO_PERMISSION, "No permission"),
    TEXT(GPU_IS_LOST, "The GPU can no longer be reached"),
    TEXT(RESET_REQUIRED, "The GPU needs a reset"),
    TEXT(FUNCTION_NOT_FOUND, "The engine does not know this request"),
    TEXT(CONNECTION_NOT_VALID, "There is no connection to the engine"),
    TEXT(GPU_NOT_SUPPORTED, "This GPU is not supported"),
    TEXT(GROUP_INCOMPATIBLE, "The group's GPUs are of different models"),
    TEXT(MAX_LIMIT, "A limit was reached"),
    TEXT(LIBRARY_NOT_FOUND, "A library is missing"),
    TEXT(DUPLICATE_KEY, "That name is taken"),
    TEXT(GPU_IN_SYNC_BOOST_GROUP, "The GPU is in a sync boost group already"),
    TEXT(GPU_NOT_IN_SYNC_BOOST_GROUP, "The GPU is in no sync boost group"),
    TEXT(REQUIRES_ROOT, "This takes root"),
    TEXT(NVVS_ERROR, "The diagnostic did not pass"),
    TEXT(INSUFFICIENT_SIZE, "There is too little room for the answer"),
    TEXT(FIELD_UNSUPPORTED_BY_API, "This function does not take that field"),
    TEXT(MODULE_NOT_LOADED, "The module for this request is not currently loaded"),
    TEXT(IN_USE, "It is in use"),
    TEXT(GROUP_IS_EMPTY, "The group is empty"),
    TEXT(PROFILING_NOT_SUPPORTED, "These GPUs give no profiling fields"),
    TEXT(PROFILING_LIBRARY_ERROR, "The profiling library gave an error"),
    TEXT(PROFILING_MULTI_PASS, "These fields cannot be measured together"),
    TEXT(DIAG_ALREADY_RUNNING, "Another diagnostic is running"),
    TEXT(DIAG_BAD_JSON, "The diagnostic's output could not be read"),
    TEXT(DIAG_BAD_LAUNCH, "The diagnostic could not be started"),
    TEXT(DIAG_UNUSED, "This status is not in use"),
    TEXT(DIAG_THRESHOLD_EXCEEDED, "A value went over its threshold"),
    TEXT(INSUFFICIENT_DRIVER_VERSION, "The driver is too old"),
    TEXT(INSTANCE_NOT_FOUND, "There is no such GPU instance"),
    TEXT(COMPUTE_INSTANCE_NOT_FOUND, "There is no such compute instance"),
    TEXT(CHILD_NOT_KILLED, "A child process could not be ended"),
    TEXT(3RD_PARTY_LIBRARY_ERROR, "Another maker's library gave an error"),
    TEXT(INSUFFICIENT_RESOURCES, "The system has too few resources"),
    TEXT(PLUGIN_EXCEPTION, "A test ended unexpectedly"),
    TEXT(NVVS_ISOLATE_ERROR, "The diagnostic found a fault for which the GPU must be isolated"),
    TEXT(NVVS_BINARY_NOT_FOUND, "The diagnostic's program is missing"),
    TEXT(NVVS_KILLED, "The diagnostic was killed"),
    TEXT(PAUSED, "The engine is paused"),
    TEXT(ALREADY_INITIALIZED, "It has been started already"),
    TEXT(NVML_NOT_LOADED, "NVML doesn't exist on this node, or could not be loaded"),
    TEXT(NVML_DRIVER_TIMEOUT, "The driver did not answer in time"),
    TEXT(NVVS_NO_AVAILABLE_TEST, "There is no such test"),
    TEXT(MNDIAG_CONNECTION_NOT_AVAILABLE, "Another node could not be reached"),
    TEXT(MNDIAG_CONNECTION_UNAUTHORIZED, "Another node refused the connection"),
    TEXT(REMOTE_SSH_CONNECTION_FAILED, "SSH could not connect"),
    TEXT(CHILD_SPAWN_FAILED, "A child process could not be started"),
    TEXT(FILE_IO_ERROR, "A file could not be read or written"),
    TEXT(CHILD_SIGNAL_RECEIVED, "A signal ended a child process"),
    TEXT(CALLER_ALREADY_STOPPED, "The caller has stopped"),
    TEXT(DIAG_STOPPED, "The diagnostic was stopped"),
    TEXT(GPUS_DETACHED, "The GPUs are detached"),
};

const char *errorString(dcgmReturn_t result)
{
    bool is_known = result <= 0 && result > -(int)ARRAY_LEN(texts) && texts[-result] != NULL;

    return is_known ? texts[-result] : "Unknown status";
}

/*
 * DCGM lists each GPU's errors from a change of settings. No function here succeeds on some GPUs
 * and fails on others, so its result says all, and every list is the one empty list.
 */
enum {
    EMPTY_LIST = 1
};

dcgmReturn_t dcgmStatusCreate(dcgmStatus_t *statusHandle)
{
    if (statusHandle == NULL)
        return DCGM_ST_BADPARAM;
    *statusHandle = EMPTY_LIST;
    return DCGM_ST_OK;
}

dcgmReturn_t dcgmStatusClear(dcgmStatus_t statusHandle)
{
    return id_of(statusHandle) == EMPTY_LIST ? DCGM_ST_OK : DCGM_ST_BADPARAM;
}

dcgmReturn_t dcgmStatusDestroy(dcgmStatus_t statusHandle)
{
    return dcgmStatusClear(statusHandle);
}

dcgmReturn_t dcgmStatusGetCount(dcgmStatus_t statusHandle, uint32_t *count)
{
    if (id_of(statusHandle) != EMPTY_LIST || count == NULL)
        return DCGM_ST_BADPARAM;
    *count = 0;
    return DCGM_ST_OK;
}

dcgmReturn_t dcgmStatusPopError(dcgmStatus_t statusHandle, dcgmErrorInfo_t *errorInfo)
{
    return id_of(statusHandle) == EMPTY_LIST && errorInfo != NULL ? DCGM_ST_NO_DATA
                                                                  : DCGM_ST_BADPARAM;
}
