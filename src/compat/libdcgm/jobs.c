/* Statistics of jobs and processes. */
#include "base/util.h"
#include "compat/libdcgm/session.h"

#include <string.h>

static dcgmReturn_t watch(dcgmHandle_t handle, dcgmWatchPredefinedType_t type, dcgmGpuGrp_t group,
                          int64_t interval_us, double keep_seconds, int32_t keep_samples)
{
    return session_call(handle, WIRE_WATCH_PREDEFINED,
                        &(struct wire_watch_predefined){.version = WIRE_PREDEFINED_VERSION,
                                                        .type = type,
                                                        .group = id_of(group),
                                                        .interval_us = interval_us,
                                                        .keep_seconds = keep_seconds,
                                                        .keep_samples = keep_samples});
}

dcgmReturn_t dcgmWatchPidFields(dcgmHandle_t handle, dcgmGpuGrp_t groupId, int64_t updateFreq,
                                double maxKeepAge, int32_t maxKeepSamples)
{
    return watch(handle, DCGM_WATCH_PREDEF_PID, groupId, updateFreq, maxKeepAge, maxKeepSamples);
}

dcgmReturn_t dcgmWatchJobFields(dcgmHandle_t handle, dcgmGpuGrp_t groupId, int64_t updateFreq,
                                double maxKeepAge, int32_t maxKeepSamples)
{
    return watch(handle, DCGM_WATCH_PREDEF_JOB, groupId, updateFreq, maxKeepAge, maxKeepSamples);
}

dcgmReturn_t dcgmGetPidInfo(dcgmHandle_t handle, dcgmGpuGrp_t groupId, dcgmPidInfo_v2 *pidInfo)
{
    const uint32_t group = id_of(groupId);

    if (pidInfo == NULL)
        return DCGM_ST_BADPARAM;
    const struct fetch_argument arguments[] = {ARGUMENT(wire_pid_info, group, &group),
                                               ARGUMENT(wire_pid_info, info.pid, &pidInfo->pid)};
    return session_fetch(handle, WIRE_PID_INFO, offsetof(struct wire_pid_info, info), pidInfo,
                         dcgmPidInfo_version2, arguments, ARRAY_LEN(arguments));
}

/* One that is too long is refused: cut short, it could be another job's. */
static bool name_job(struct wire_job *message, const char *id)
{
    if (id == NULL || id[0] == '\0' || strnlen(id, sizeof(message->id)) == sizeof(message->id))
        return false;
    TEXT_COPY(message->id, id);
    return true;
}

static dcgmReturn_t command_job(dcgmHandle_t handle, enum wire_command command, uint32_t group,
                                const char *id)
{
    struct wire_job message = {.group = group};

    return name_job(&message, id) ? session_call(handle, command, &message) : DCGM_ST_BADPARAM;
}

dcgmReturn_t dcgmJobStartStats(dcgmHandle_t handle, dcgmGpuGrp_t groupId, const char *jobId)
{
    return command_job(handle, WIRE_JOB_START, id_of(groupId), jobId);
}

dcgmReturn_t dcgmJobStopStats(dcgmHandle_t handle, const char *jobId)
{
    return command_job(handle, WIRE_JOB_STOP, 0, jobId);
}

dcgmReturn_t dcgmJobRemove(dcgmHandle_t handle, const char *jobId)
{
    return command_job(handle, WIRE_JOB_REMOVE, 0, jobId);
}

dcgmReturn_t dcgmJobRemoveAll(dcgmHandle_t handle)
{
    return session_call(handle, WIRE_JOB_REMOVE_ALL, &(struct wire_job){0});
}

dcgmReturn_t dcgmJobGetStats(dcgmHandle_t handle, const char *jobId, dcgmJobInfo_v3 *jobInfo)
{
    struct wire_job named = {0};
    const struct fetch_argument id = ARGUMENT(wire_job_stats, id, named.id);

    if (!name_job(&named, jobId))
        return DCGM_ST_BADPARAM;
    return session_fetch(handle, WIRE_JOB_STATS, offsetof(struct wire_job_stats, stats), jobInfo,
                         dcgmJobInfo_version3, &id, 1);
}
