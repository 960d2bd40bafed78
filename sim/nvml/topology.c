/* How the GPUs are joined. It follows from their slots, as in a server with two sockets. */
#include "nvml/entry.h"

#include <string.h>

enum {
    P2P_OK = 0,
    P2P_NOT_SUPPORTED = 5,
    FAR_END_GPU = 0,
    SLOTS_PER_SWITCH = 2,
    SLOTS_PER_NODE = 4,
    CPUS_PER_NODE = 16,
};

static unsigned node_of(const struct gpu *gpu)
{
    return gpu->slot / SLOTS_PER_NODE % 2;
}

static int give_mask(uint64_t *words, unsigned count, uint64_t first)
{
    memset(words, 0, count * sizeof(*words));
    words[0] = first;
    return NVML_OK;
}

int nvmlDeviceGetCpuAffinity(struct nvml_device *device, unsigned count, uint64_t *words)
{
    ENTER_DEVICE(device, words && count > 0);
    return give_mask(words, count, UINT64_C(0xffff) << CPUS_PER_NODE * node_of(gpu_of(device)));
}

int nvmlDeviceGetMemoryAffinity(struct nvml_device *device, unsigned count, uint64_t *words,
                                unsigned scope)
{
    ENTER_DEVICE(device, words && count > 0 && scope <= 1);
    return give_mask(words, count, UINT64_C(1) << node_of(gpu_of(device)));
}

int nvmlDeviceGetTopologyCommonAncestor(struct nvml_device *device, struct nvml_device *peer,
                                        int *level)
{
    ENTER_DEVICE(device, level);
    ENTER_DEVICE(peer, true);
    const struct gpu *a = gpu_of(device), *b = gpu_of(peer);
    if (a->slot / SLOTS_PER_SWITCH == b->slot / SLOTS_PER_SWITCH)
        *level = NVML_VIA_ONE_SWITCH;
    else if (a->slot / SLOTS_PER_NODE == b->slot / SLOTS_PER_NODE)
        *level = NVML_VIA_HOST_BRIDGE;
    else
        *level = node_of(a) == node_of(b) ? NVML_VIA_NUMA_NODE : NVML_VIA_SYSTEM;
    return NVML_OK;
}

int nvmlDeviceGetP2PStatus(struct nvml_device *device, struct nvml_device *peer, int capability,
                           int *status)
{
    ENTER_DEVICE(device, status);
    ENTER_DEVICE(peer, true);
    bool linked = gpu_has(gpu_of(device), HAS_NVLINK) && gpu_has(gpu_of(peer), HAS_NVLINK);
    bool alike = profile_of(device) == profile_of(peer);
    *status = alike && (linked || capability != NVML_P2P_NVLINK) ? P2P_OK : P2P_NOT_SUPPORTED;
    return NVML_OK;
}

static int check_link(const struct gpu *gpu, unsigned link)
{
    if (!gpu_has(gpu, HAS_NVLINK))
        return NVML_NOT_SUPPORTED;
    return link < gpu_profile(gpu)->nvlinks ? NVML_OK : NVML_INVALID_ARGUMENT;
}

int nvmlDeviceGetNvLinkState(struct nvml_device *device, unsigned link, int *active)
{
    ENTER_DEVICE(device, active);
    RETURN_IF_REFUSED(check_link(gpu_of(device), link));
    *active = (gpu_of(device)->links_down >> link & 1) == 0;
    return NVML_OK;
}

/* Two to four GPUs of a model share their links out evenly. Otherwise it is a switch, and NULL. */
static const struct gpu *far_gpu(const struct gpu *gpu, unsigned link)
{
    const struct gpu *peers[MAX_GPUS];
    unsigned count = 0;

    for (unsigned i = 0; i < nvml_world()->gpu_count; i++) {
        const struct gpu *peer = &nvml_world()->gpus[i];
        if (peer != gpu && peer->profile == gpu->profile && gpu_has(peer, HAS_NVLINK))
            peers[count++] = peer;
    }
    return count >= 1 && count <= 3 ? peers[link * count / gpu_profile(gpu)->nvlinks] : NULL;
}

int nvmlDeviceGetNvLinkRemoteDeviceType(struct nvml_device *device, unsigned link, int *kind)
{
    ENTER_DEVICE(device, kind);
    RETURN_IF_REFUSED(check_link(gpu_of(device), link));
    *kind = far_gpu(gpu_of(device), link) != NULL ? FAR_END_GPU : NVML_FAR_END_SWITCH;
    return NVML_OK;
}

int nvmlDeviceGetNvLinkRemotePciInfo_v2(struct nvml_device *device, unsigned link,
                                        struct nvml_pci_info *info)
{
    ENTER_DEVICE(device, info);
    RETURN_IF_REFUSED(check_link(gpu_of(device), link));
    const struct gpu *peer = far_gpu(gpu_of(device), link);
    if (peer == NULL)
        return NVML_NOT_SUPPORTED;
    *info = pci_info(peer);
    return NVML_OK;
}
