#include "sources/nvidia/nvml/peers.h"

#include "base/clock.h"
#include "model/topology.h"

struct peer_question {
    struct nvml_device *device;
    const int16_t *peers;
    int64_t give_up_ns;
    struct measurement *out;
};

static bool has_time(const struct peer_question *in)
{
    if (clock_now_ns() >= in->give_up_ns)
        in->out->attempt = ATTEMPT_GIVEN_UP;
    return in->out->attempt != ATTEMPT_GIVEN_UP;
}

/* NULL for one that must not be asked about. */
static struct nvml_device *find_peer(const struct peer_question *in, unsigned gpu)
{
    struct nvml_device *peer = NULL;

    if (in->peers[gpu] < 0 || !has_time(in) ||
        NVML(nvmlDeviceGetHandleByIndex_v2, ((unsigned)in->peers[gpu], &peer)) != NVML_OK)
        return NULL;
    return peer;
}

static void note_failure(const struct peer_question *in, int result)
{
    if (result != NVML_GPU_IS_LOST) /* which may be the peer's trouble */
        nvml_check(result, &in->out->why);
}

/* One character for each GPU: NVML's status as a digit, or '-' where there is no answer. */
static void read_access(const struct peer_question *in, char text[VALUE_TEXT_SIZE])
{
    for (unsigned gpu = 0; gpu < TOPOLOGY_MAX_GPUS; gpu++) {
        struct nvml_device *peer = find_peer(in, gpu);
        int status = 0;
        text[gpu] = '-';
        if (peer == NULL)
            continue;
        int result = NVML(nvmlDeviceGetP2PStatus, (in->device, peer, NVML_P2P_NVLINK, &status));
        if (result == NVML_OK && status >= 0 && status <= 9)
            text[gpu] = (char)('0' + status);
        else
            note_failure(in, result);
    }
}

static void read_access_mask(const struct peer_question *in)
{
    char text[VALUE_TEXT_SIZE];
    uint64_t mask = 0;

    read_access(in, text);
    for (unsigned gpu = 0; gpu < 64; gpu++)
        mask |= (uint64_t)(text[gpu] == '0') << gpu;
    in->out->value.integer = (int64_t)mask;
    in->out->value.real = (double)in->out->value.integer;
}

static enum pci_path path_of_level(int level)
{
    static const int levels[PATH_UNKNOWN] = {NVML_VIA_BOARD,     NVML_VIA_ONE_SWITCH,
                                             NVML_VIA_SWITCHES,  NVML_VIA_HOST_BRIDGE,
                                             NVML_VIA_NUMA_NODE, NVML_VIA_SYSTEM};
    enum pci_path path = PATH_BOARD;

    while (path < PATH_UNKNOWN && levels[path] != level)
        path++;
    return path;
}

static void read_paths(const struct peer_question *in)
{
    char *text = in->out->value.text;
    bool was_refused = false;

    for (unsigned gpu = 0; gpu < TOPOLOGY_MAX_GPUS; gpu++) {
        struct nvml_device *peer = find_peer(in, gpu);
        int level = -1;
        if (peer == NULL)
            continue;
        int result = NVML(nvmlDeviceGetTopologyCommonAncestor, (in->device, peer, &level));
        if (result == NVML_OK)
            topology_set_path(text, gpu, path_of_level(level));
        else if (result == NVML_NOT_SUPPORTED) /* which may be the peer's lack */
            was_refused = true;
        else
            note_failure(in, result);
    }
    if (was_refused && text[0] == '\0' && in->out->why.status == STATUS_OK)
        nvml_check(NVML_NOT_SUPPORTED, &in->out->why);
    topology_set_path(text, 0, PATH_UNKNOWN); /* so that it is never empty */
}

static bool is_same_place(const struct nvml_pci_info *a, const struct nvml_pci_info *b)
{
    return a->domain == b->domain && a->bus == b->bus && a->device == b->device;
}

/* Looking a GPU up by its address could touch one that hangs, so each fit one is asked instead. */
static void name_far_ends(const struct peer_question *in, struct link_ends *ends)
{
    struct nvml_pci_info far[MAX_LINKS], place;
    uint32_t unnamed = 0;

    for (unsigned link = 0; link < MAX_LINKS; link++) {
        if (ends->of[link] == LINK_TO_UNKNOWN && has_time(in) &&
            NVML(nvmlDeviceGetNvLinkRemotePciInfo_v2, (in->device, link, &far[link])) == NVML_OK)
            unnamed |= 1U << link;
    }
    for (unsigned gpu = 0; unnamed != 0 && gpu < TOPOLOGY_MAX_GPUS; gpu++) {
        struct nvml_device *peer = find_peer(in, gpu);
        if (peer == NULL || NVML(nvmlDeviceGetPciInfo_v3, (peer, &place)) != NVML_OK)
            continue;
        for (unsigned link = 0; link < MAX_LINKS; link++) {
            if ((unnamed >> link & 1) != 0 && is_same_place(&far[link], &place)) {
                ends->of[link] = (int)gpu;
                unnamed &= ~(1U << link);
            }
        }
    }
}

static void read_link_ends(const struct peer_question *in)
{
    struct link_ends ends;
    bool has_any = false;

    for (unsigned link = 0; link < MAX_LINKS; link++) {
        int up = 0, kind = -1;
        if (!has_time(in))
            return;
        int result = NVML(nvmlDeviceGetNvLinkState, (in->device, link, &up));
        ends.of[link] = LINK_ABSENT;
        if (result == NVML_NOT_SUPPORTED || result == NVML_INVALID_ARGUMENT)
            continue;
        if (result != NVML_OK) {
            nvml_check(result, &in->out->why);
            return;
        }
        has_any = true;
        if (up == 0)
            ends.of[link] = LINK_DOWN;
        else if (NVML(nvmlDeviceGetNvLinkRemoteDeviceType, (in->device, link, &kind)) == NVML_OK &&
                 kind == NVML_FAR_END_SWITCH)
            ends.of[link] = LINK_TO_SWITCH;
        else
            ends.of[link] = LINK_TO_UNKNOWN;
    }
    name_far_ends(in, &ends);
    topology_write_links(&ends, in->out->value.text);
    if (!has_any)
        nvml_check(NVML_NOT_SUPPORTED, &in->out->why);
}

void peers_read(struct nvml_device *device, const int16_t *peers, int64_t give_up_ns,
                struct measurement *out)
{
    const struct peer_question in = {device, peers, give_up_ns, out};

    out->why.status = STATUS_OK;
    if (out->field_id == FIELD_EXP_P2P) {
        read_access(&in, out->value.text);
        return;
    }
    if (out->field_id == FIELD_PCI_PATHS)
        read_paths(&in);
    else if (out->field_id == FIELD_LINK_ENDS)
        read_link_ends(&in);
    else
        read_access_mask(&in);
    /* Unlike the rows of FIELD_EXP_P2P, a value that leaves a GPU out would be wrong. */
    for (unsigned gpu = 0; gpu < TOPOLOGY_MAX_GPUS; gpu++) {
        if (peers[gpu] == PEER_OPENING && out->why.status == STATUS_OK)
            reason_set(&out->why, STATUS_PENDING, "another GPU is still being opened");
    }
}
