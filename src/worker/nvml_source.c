/* Device fields, and who the GPU is. */
#include "base/clock.h"
#include "worker/device_fields.h"
#include "worker/mig.h"
#include "worker/process_list.h"
#include "worker/source.h"

#include <limits.h>
#include <stdlib.h>

#define LAYOUT_LIFETIME_NS (500 * MS)
#define MIG_OFF_LIFETIME_NS (25 * SECOND)

struct nvml_lane {
    struct nvml_device *device;
    struct device_reader *reader;
    bool mig_on;
    int64_t layout_due_ns;
    int64_t mig_off_until_ns; /* until then utilisation may vouch for it */
};

/* After an error the link is kept, so that its fields give a value or their own reason. */
static bool may_be_up(struct nvml_device *device, unsigned link)
{
    struct reason why;
    int up = 0;
    int result = NVML(nvmlDeviceGetNvLinkState, (device, link, &up));

    if (result == NVML_OK)
        return up != 0;
    return result != NVML_INVALID_ARGUMENT && nvml_check(result, &why) != STATUS_UNSUPPORTED;
}

static enum status identify(struct nvml_device *device, struct identity *gpu, struct reason *why)
{
    struct nvml_pci_info pci = {0};

    if (nvml_check(NVML(nvmlDeviceGetUUID, (device, gpu->uuid, sizeof(gpu->uuid))), why) !=
            STATUS_OK ||
        nvml_check(NVML(nvmlDeviceGetPciInfo_v3, (device, &pci)), why) != STATUS_OK ||
        nvml_check(NVML(nvmlDeviceGetIndex, (device, &gpu->index)), why) != STATUS_OK ||
        nvml_check(NVML(nvmlDeviceGetName, (device, gpu->name, sizeof(gpu->name))), why) !=
            STATUS_OK)
        return why->status;
    TEXT_COPY(gpu->bus_id, pci.bus_id);
    if (NVML(nvmlDeviceGetArchitecture, (device, &gpu->architecture)) != NVML_OK)
        gpu->architecture = UINT_MAX;
    for (unsigned link = 0; link < MAX_LINKS; link++) {
        if (may_be_up(device, link))
            gpu->links_up |= 1U << link;
    }
    return STATUS_OK;
}

static void follow_layout(struct nvml_lane *lane, struct layout *layout)
{
    int result = mig_read_layout(lane->device, layout);
    bool lacks_mig = layout->known && result == NVML_NOT_SUPPORTED;

    lane->layout_due_ns = lacks_mig ? NEVER : clock_now_ns() + LAYOUT_LIFETIME_NS;
    lane->mig_off_until_ns =
        layout->known && !layout->mig_on ? clock_now_ns() + MIG_OFF_LIFETIME_NS : 0;
    if (!layout->known || layout->mig_on == lane->mig_on)
        return;
    /* What the driver refuses depends on the mode, and the reader remembers refusals. */
    lane->mig_on = layout->mig_on;
    device_reader_free(lane->reader);
    lane->reader = device_reader_new(lane->device);
}

/* A GPU in MIG mode has no utilisation, which costs a hundredth as much to ask for as the mode. */
static bool layout_may_have_changed(const struct nvml_lane *lane)
{
    struct nvml_utilization rates;
    int64_t now_ns = clock_now_ns();

    return now_ns >= lane->layout_due_ns &&
           (now_ns >= lane->mig_off_until_ns ||
            NVML(nvmlDeviceGetUtilizationRates, (lane->device, &rates)) != NVML_OK);
}

static void *open_lane(const struct request *request, struct reply *reply)
{
    struct nvml_device *device = nvml_find_device(&request->gpu, &reply->why);

    if (device != NULL && is_instance(&request->gpu)) {
        device = mig_find_device(device, &request->gpu.instance, &reply->why);
        reply->gpu = request->gpu;
    } else if (device != NULL && identify(device, &reply->gpu, &reply->why) != STATUS_OK) {
        return NULL;
    }
    if (device == NULL)
        return NULL;
    struct nvml_lane *lane = xcalloc(1, sizeof(*lane));
    lane->device = device;
    lane->reader = device_reader_new(device);
    if (!is_instance(&request->gpu))
        follow_layout(lane, &reply->layout);
    return lane;
}

/* One character for each GPU: NVML's status as a digit, or '-' where there is no answer. */
static void read_peers(struct nvml_device *device, const int16_t *peers, struct measurement *out)
{
    out->why.status = STATUS_OK;
    for (size_t gpu = 0; gpu < sizeof(out->value.text) - 1; gpu++) {
        struct nvml_device *peer = NULL;
        int status = 0;
        out->value.text[gpu] = '-';
        if (peers[gpu] < 0 ||
            NVML(nvmlDeviceGetHandleByIndex_v2, ((unsigned)peers[gpu], &peer)) != NVML_OK)
            continue;
        int result = NVML(nvmlDeviceGetP2PStatus, (device, peer, NVML_P2P_NVLINK, &status));
        if (result == NVML_OK && status >= 0 && status <= 9)
            out->value.text[gpu] = (char)('0' + status);
        else if (result != NVML_GPU_IS_LOST) /* which may be the peer's trouble */
            nvml_check(result, &out->why);
    }
}

static void read_peer_mask(struct nvml_device *device, const int16_t *peers,
                           struct measurement *out)
{
    struct measurement each = {0};
    uint64_t mask = 0;

    read_peers(device, peers, &each);
    out->why = each.why;
    for (unsigned gpu = 0; gpu < 64; gpu++) {
        mask |= (uint64_t)(each.value.text[gpu] == '0') << gpu;
        if (peers[gpu] == PEER_OPENING && out->why.status == STATUS_OK)
            reason_set(&out->why, STATUS_PENDING, "another GPU is still being opened");
    }
    out->value.integer = (int64_t)mask;
    out->value.real = (double)out->value.integer;
}

static enum status collect(void *state, const struct request *request,
                           struct measurement *measurements, struct reply *reply)
{
    struct nvml_lane *lane = state;
    size_t count = request->field_count;

    if (!is_instance(&request->gpu) && (request->read_layout || layout_may_have_changed(lane)))
        follow_layout(lane, &reply->layout);
    /* Fields come in ascending id, which puts these two last. */
    if (count > 0 && measurements[count - 1].field_id == FIELD_EXP_P2P)
        read_peers(lane->device, request->peers, &measurements[--count]);
    if (count > 0 && measurements[count - 1].field_id == FIELD_PROCESSES)
        process_list_read(lane->device, lane->mig_on, &reply->processes,
                          &measurements[--count].why);
    device_reader_read(lane->reader, measurements, count);
    for (size_t i = 0; i < count; i++) {
        if (measurements[i].field_id == FIELD_NVLINK_PEERS)
            read_peer_mask(lane->device, request->peers, &measurements[i]);
        enum status status = measurements[i].why.status;
        if (status == STATUS_GPU_LOST || status == STATUS_NO_DRIVER) {
            reply->why = measurements[i].why;
            return status;
        }
    }
    if (is_instance(&request->gpu) &&
        mig_is_gone(lane->device, &request->gpu.instance, &reply->why))
        return reply->why.status;
    return STATUS_OK;
}

static void close_lane(void *state)
{
    struct nvml_lane *lane = state;

    device_reader_free(lane->reader);
    free(lane);
}

const struct source_methods nvml_source = {open_lane, collect, close_lane};
