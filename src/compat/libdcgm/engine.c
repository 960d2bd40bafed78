/* Questions and orders about the engine itself. */
#include "base/util.h"
#include "compat/libdcgm/session.h"
#include "compat/wire/protocol/version.h"

#define CPU_SPAN_NS (250 * MS)

dcgmReturn_t dcgmVersionInfo(dcgmVersionInfo_v2 *versionInfo)
{
    dcgmReturn_t result = check_version(versionInfo, dcgmVersionInfo_version2);

    if (result == DCGM_ST_OK)
        wire_describe_build(versionInfo);
    return result;
}

dcgmReturn_t dcgmHostengineVersionInfo(dcgmHandle_t handle, dcgmVersionInfo_v2 *versionInfo)
{
    return session_fetch(handle, WIRE_VERSION, offsetof(struct wire_version, info), versionInfo,
                         dcgmVersionInfo_version2, NULL, 0);
}

dcgmReturn_t dcgmHostengineIsHealthy(dcgmHandle_t handle, dcgmHostengineHealth_v1 *heHealth)
{
    struct wire_engine_health message = {0};
    dcgmReturn_t result = check_version(heHealth, dcgmHostengineHealth_version1);

    if (result == DCGM_ST_OK &&
        (result = session_call(handle, WIRE_ENGINE_HEALTH, &message)) == DCGM_ST_OK)
        heHealth->overallHealth = message.health;
    return result;
}

dcgmReturn_t dcgmHostengineEnvironmentVariableInfo(dcgmHandle_t handle,
                                                   dcgmEnvVarInfo_v1 *envVarInfo)
{
    struct wire_variable message = {0};
    dcgmReturn_t result = check_version(envVarInfo, dcgmEnvVarInfo_version1);

    if (result != DCGM_ST_OK)
        return result;
    TEXT_COPY(message.info.envVarName, envVarInfo->envVarName);
    envVarInfo->ret = session_call(handle, WIRE_VARIABLE, &message);
    TEXT_COPY(envVarInfo->envVarValue, message.info.envVarValue);
    return envVarInfo->ret;
}

/* The engine has one log, so the target does not matter. */
dcgmReturn_t dcgmHostengineSetLoggingSeverity(dcgmHandle_t handle,
                                              const dcgmSettingsSetLoggingSeverity_v2 *logging)
{
    dcgmReturn_t result = check_version(logging, dcgmSettingsSetLoggingSeverity_version2);

    if (result != DCGM_ST_OK)
        return result;
    return session_call(handle, WIRE_LOG_LEVEL,
                        &(struct wire_log_level){.severity = logging->targetSeverity});
}

dcgmReturn_t dcgmIntrospectGetHostengineMemoryUsage(dcgmHandle_t handle,
                                                    dcgmIntrospectMemory_v1 *memoryInfo,
                                                    int32_t waitIfNoData)
{
    struct wire_usage usage = {0};
    dcgmReturn_t result = check_version(memoryInfo, dcgmIntrospectMemory_version1);

    (void)waitIfNoData;
    if (result == DCGM_ST_OK && (result = session_call(handle, WIRE_USAGE, &usage)) == DCGM_ST_OK)
        memoryInfo->bytesUsed = usage.memory_bytes;
    return result;
}

/* In cores, as dcgmi introspect has it. The engine keeps no account, so this measures on the spot.
 */
dcgmReturn_t dcgmIntrospectGetHostengineCpuUtilization(dcgmHandle_t handle,
                                                       dcgmIntrospectCpuUtil_v1 *cpuUtil,
                                                       int32_t waitIfNoData)
{
    struct wire_usage before = {0}, after = {0};
    dcgmReturn_t result = check_version(cpuUtil, dcgmIntrospectCpuUtil_version1);

    (void)waitIfNoData;
    if (result != DCGM_ST_OK || (result = session_call(handle, WIRE_USAGE, &before)) != DCGM_ST_OK)
        return result;
    clock_sleep_ns(CPU_SPAN_NS);
    if ((result = session_call(handle, WIRE_USAGE, &after)) != DCGM_ST_OK)
        return result;
    /* A worker that ends takes its time with it. */
    if (after.cpu_seconds < before.cpu_seconds || after.at_ns <= before.at_ns)
        return DCGM_ST_NO_DATA;
    cpuUtil->total = (after.cpu_seconds - before.cpu_seconds) /
                     (to_seconds(after.at_ns) - to_seconds(before.at_ns));
    cpuUtil->kernel = cpuUtil->user = DCGM_FP64_NOT_SUPPORTED;
    return DCGM_ST_OK;
}

dcgmReturn_t dcgmModuleGetStatuses(dcgmHandle_t handle, dcgmModuleGetStatuses_v1 *moduleStatuses)
{
    return session_fetch(handle, WIRE_MODULE_STATUS, offsetof(struct wire_module_status, statuses),
                         moduleStatuses, dcgmModuleGetStatuses_version1, NULL, 0);
}

/* The engine loads no module later: one is either in use from the start, or never will be. */
dcgmReturn_t dcgmModuleDenylist(dcgmHandle_t handle, dcgmModuleId_t moduleId)
{
    dcgmModuleGetStatuses_v1 modules = {.version = dcgmModuleGetStatuses_version1};

    if (moduleId == DcgmModuleIdCore || moduleId >= DcgmModuleIdCount)
        return DCGM_ST_BADPARAM;
    dcgmReturn_t result = dcgmModuleGetStatuses(handle, &modules);
    dcgmModuleStatus_t status = modules.statuses[moduleId].status;
    return status == DcgmModuleStatusLoaded || status == DcgmModuleStatusPaused ? DCGM_ST_IN_USE
                                                                                : result;
}

dcgmReturn_t dcgmDetachDriver(dcgmHandle_t handle)
{
    return session_call(handle, WIRE_DETACH, &(struct wire_detach){.detaches = true});
}

dcgmReturn_t dcgmAttachDriver(dcgmHandle_t handle)
{
    return session_call(handle, WIRE_DETACH, &(struct wire_detach){.detaches = false});
}
