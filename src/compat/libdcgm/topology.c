/* NVLinks, and the paths between GPUs. */
#include "base/util.h"
#include "compat/libdcgm/session.h"

#include <string.h>

enum {
    PCI_BITS = 0xff, /* of a path; above them, one bit gives the number of NVLinks */
    FIRST_NVLINK_BIT = 8,
};

dcgmReturn_t dcgmGetNvLinkLinkStatus(dcgmHandle_t handle, dcgmNvLinkStatus_v5 *linkStatus)
{
    bool is_old = check_version(linkStatus, dcgmNvLinkStatus_version4) == DCGM_ST_OK;

    return session_fetch(handle, is_old ? WIRE_LINKS_V3 : WIRE_LINKS, sizeof(struct wire_header),
                         linkStatus, is_old ? dcgmNvLinkStatus_version4 : dcgmNvLinkStatus_version5,
                         NULL, 0);
}

dcgmReturn_t dcgmGetNvLinkP2PStatus(dcgmHandle_t handle, dcgmNvLinkP2PStatus_v1 *linkStatus)
{
    return session_fetch(handle, WIRE_PEER_LINKS, offsetof(struct wire_peer_links, links),
                         linkStatus, dcgmNvLinkP2PStatus_version1, NULL, 0);
}

struct group_layout {
    struct wire_topology paths;
    struct wire_affinity affinity;
};

static dcgmReturn_t read_layout(dcgmHandle_t handle, uint32_t group, struct group_layout *out)
{
    *out = (struct group_layout){.paths.group = group, .affinity.group = group};
    dcgmReturn_t result = session_call(handle, WIRE_TOPOLOGY, &out->paths);
    if (result == DCGM_ST_OK)
        result = session_call(handle, WIRE_AFFINITY, &out->affinity);
    if (result == DCGM_ST_OK && (out->paths.count > ARRAY_LEN(out->paths.pairs) ||
                                 out->affinity.count > ARRAY_LEN(out->affinity.gpus)))
        return DCGM_ST_GENERIC_ERROR;
    return result;
}

/* Higher is faster: more NVLinks, and then fewer steps over PCIe. An unknown path is 0. */
static unsigned speed_of(uint64_t path)
{
    unsigned links = path >> FIRST_NVLINK_BIT != 0
                         ? 64 - (unsigned)__builtin_clzll(path >> FIRST_NVLINK_BIT)
                         : 0;
    unsigned nearness =
        (path & PCI_BITS) != 0 ? FIRST_NVLINK_BIT - (unsigned)__builtin_ctzll(path) : 0;

    return links * (FIRST_NVLINK_BIT + 1) + nearness;
}

/* The first version has bits for 18 links. */
static dcgmGpuTopologyLevel_v1_t old_path(uint64_t path)
{
    if (path >= DCGM_TOPOLOGY_NVLINK19)
        return (uint32_t)(path & PCI_BITS) | DCGM_TOPOLOGY_NVLINK18;
    return (uint32_t)path;
}

static void give_old_device_topology(const dcgmDeviceTopology_v2 *found, dcgmDeviceTopology_v1 *out)
{
    *out =
        (dcgmDeviceTopology_v1){.version = dcgmDeviceTopology_version1, .numGpus = found->numGpus};
    memcpy(out->cpuAffinityMask, found->cpuAffinityMask, sizeof(out->cpuAffinityMask));
    for (uint32_t i = 0; i < found->numGpus; i++) {
        out->gpuPaths[i].gpuId = found->gpuPaths[i].gpuId;
        out->gpuPaths[i].path = old_path(found->gpuPaths[i].path);
        out->gpuPaths[i].localNvLinkIds = (uint32_t)found->gpuPaths[i].localNvLinkIds;
    }
}

/* go-dcgm gives up on a GPU unless the answer for one that exists is "not supported". */
static dcgmReturn_t why_no_affinity(dcgmHandle_t handle, uint32_t gpu)
{
    DcgmEntityStatus_t status;
    dcgmReturn_t result = dcgmGetGpuStatus(handle, gpu, &status);

    if (result != DCGM_ST_OK)
        return result;
    return status == DcgmEntityStatusUnknown ? DCGM_ST_BADPARAM : DCGM_ST_NOT_SUPPORTED;
}

dcgmReturn_t dcgmGetDeviceTopology(dcgmHandle_t handle, uint32_t gpuId,
                                   dcgmDeviceTopology_v2 *deviceTopology)
{
    dcgmDeviceTopology_v2 found = {.version = dcgmDeviceTopology_version2};
    bool is_old = check_version(deviceTopology, dcgmDeviceTopology_version1) == DCGM_ST_OK;
    dcgmReturn_t result = is_old ? DCGM_ST_OK : check_version(deviceTopology, found.version);
    struct group_layout layout;
    uint32_t at = 0;

    if (result != DCGM_ST_OK ||
        (result = read_layout(handle, DCGM_GROUP_ALL_GPUS, &layout)) != DCGM_ST_OK)
        return result;
    while (at < layout.affinity.count && layout.affinity.gpus[at].gpu != gpuId)
        at++;
    if (at == layout.affinity.count)
        return why_no_affinity(handle, gpuId);
    memcpy(found.cpuAffinityMask, layout.affinity.gpus[at].cpus, sizeof(found.cpuAffinityMask));
    for (uint32_t i = 0; i < layout.paths.count && found.numGpus < ARRAY_LEN(found.gpuPaths); i++) {
        const struct wire_pair *pair = &layout.paths.pairs[i];
        bool is_a = pair->gpu_a == gpuId;
        if (!is_a && pair->gpu_b != gpuId)
            continue;
        found.gpuPaths[found.numGpus].gpuId = is_a ? pair->gpu_b : pair->gpu_a;
        found.gpuPaths[found.numGpus].path = pair->path;
        found.gpuPaths[found.numGpus++].localNvLinkIds =
            is_a ? pair->links_a_to_b : pair->links_b_to_a;
    }
    if (is_old)
        give_old_device_topology(&found, (dcgmDeviceTopology_v1 *)deviceTopology);
    else
        *deviceTopology = found;
    return DCGM_ST_OK;
}

dcgmReturn_t dcgmGetGroupTopology(dcgmHandle_t handle, dcgmGpuGrp_t groupId,
                                  dcgmGroupTopology_v2 *groupTopology)
{
    dcgmGroupTopology_v2 found = {.version = dcgmGroupTopology_version2};
    bool is_old = check_version(groupTopology, dcgmGroupTopology_version1) == DCGM_ST_OK;
    dcgmReturn_t result = is_old ? DCGM_ST_OK : check_version(groupTopology, found.version);
    struct group_layout layout;

    if (result != DCGM_ST_OK ||
        (result = read_layout(handle, id_of(groupId), &layout)) != DCGM_ST_OK)
        return result;
    found.numaOptimalFlag = layout.affinity.count > 0;
    for (uint32_t i = 0; i < layout.affinity.count; i++) {
        for (size_t word = 0; word < ARRAY_LEN(found.groupCpuAffinityMask); word++) {
            uint64_t cpus = layout.affinity.gpus[i].cpus[word];
            found.groupCpuAffinityMask[word] |= cpus;
            found.numaOptimalFlag &= cpus == layout.affinity.gpus[0].cpus[word];
        }
    }
    for (uint32_t i = 0; i < layout.paths.count; i++) {
        if (i == 0 || speed_of(layout.paths.pairs[i].path) < speed_of(found.slowestPath))
            found.slowestPath = layout.paths.pairs[i].path;
    }
    if (!is_old) {
        *groupTopology = found;
        return DCGM_ST_OK;
    }
    dcgmGroupTopology_v1 *old = (dcgmGroupTopology_v1 *)groupTopology;
    memcpy(old->groupCpuAffinityMask, found.groupCpuAffinityMask,
           sizeof(old->groupCpuAffinityMask));
    old->numaOptimalFlag = found.numaOptimalFlag;
    old->slowestPath = old_path(found.slowestPath);
    return DCGM_ST_OK;
}

static bool has_gpu(uint64_t mask, uint32_t gpu)
{
    return gpu < 64 && (mask >> gpu & 1) != 0;
}

/* The sum of the speeds of the paths among those GPUs. */
static unsigned closeness_of(const struct wire_topology *paths, uint64_t gpus)
{
    unsigned sum = 0;

    for (uint32_t i = 0; i < paths->count; i++) {
        if (has_gpu(gpus, paths->pairs[i].gpu_a) && has_gpu(gpus, paths->pairs[i].gpu_b))
            sum += speed_of(paths->pairs[i].path);
    }
    return sum;
}

/* From one GPU, keeps adding the candidate that is closest to those it has. */
static uint64_t grow(const struct wire_topology *paths, uint64_t chosen, uint64_t candidates,
                     uint32_t count)
{
    while ((uint32_t)__builtin_popcountll(chosen) < count) {
        uint64_t best = 0;
        for (uint64_t left = candidates & ~chosen; left != 0; left &= left - 1) {
            uint64_t with = chosen | (left & -left);
            if (best == 0 || closeness_of(paths, with) > closeness_of(paths, best))
                best = with;
        }
        chosen = best;
    }
    return chosen;
}

/* The GPUs of the mask, or all if it is 0, that the engine can use. */
static dcgmReturn_t find_candidates(dcgmHandle_t handle, uint64_t mask, bool ignores_health,
                                    uint64_t *out)
{
    uint32_t ids[DCGM_MAX_NUM_DEVICES];
    int32_t count = 0;
    dcgmReturn_t result = dcgmGetAllDevices(handle, ids, &count);

    *out = 0;
    for (int32_t i = 0; i < count && result == DCGM_ST_OK; i++) {
        DcgmEntityStatus_t status = DcgmEntityStatusOk;
        if (!has_gpu(mask != 0 ? mask : UINT64_MAX, ids[i]))
            continue;
        if (!ignores_health)
            result = dcgmGetGpuStatus(handle, ids[i], &status);
        if (status == DcgmEntityStatusOk || status == DcgmEntityStatusFake)
            *out |= UINT64_C(1) << ids[i];
    }
    return result;
}

dcgmReturn_t dcgmSelectGpusByTopology(dcgmHandle_t handle, uint64_t inputGpuIds, uint32_t numGpus,
                                      uint64_t *outputGpuIds, uint64_t hintFlags)
{
    struct group_layout layout;
    uint64_t candidates, best = 0;

    if (outputGpuIds == NULL)
        return DCGM_ST_BADPARAM;
    dcgmReturn_t result = find_candidates(
        handle, inputGpuIds, (hintFlags & DCGM_TOPO_HINT_F_IGNOREHEALTH) != 0, &candidates);
    if (result != DCGM_ST_OK)
        return result;
    uint32_t available = (uint32_t)__builtin_popcountll(candidates);
    if (numGpus == 0 || numGpus >= available) {
        *outputGpuIds = numGpus != 0 ? candidates : 0;
        return numGpus > available ? DCGM_ST_INSUFFICIENT_SIZE : DCGM_ST_OK;
    }
    if ((result = read_layout(handle, DCGM_GROUP_ALL_GPUS, &layout)) != DCGM_ST_OK)
        return result;
    for (uint64_t left = candidates; left != 0; left &= left - 1) {
        uint64_t grown = grow(&layout.paths, left & -left, candidates, numGpus);
        if (best == 0 || closeness_of(&layout.paths, grown) > closeness_of(&layout.paths, best))
            best = grown;
    }
    *outputGpuIds = best;
    return DCGM_ST_OK;
}
