/* Device fields, and who the GPU is. */
#include "sources/nvidia/common/source.h"
#include "base/clock.h"
#include "sources/nvidia/nvml/device_fields.h"
#include "sources/nvidia/nvml/identity.h"
#include "sources/nvidia/nvml/mig.h"
#include "sources/nvidia/nvml/peers.h"
#include "sources/nvidia/nvml/power_samples.h"
#include "sources/nvidia/nvml/process_list.h"

#include <stdlib.h>

#define LAYOUT_LIFETIME_NS (500 * MS)
#define MIG_OFF_LIFETIME_NS (25 * SECOND)
#define SLOW_LAYOUT_LIFETIME_NS (200 * SECOND)
#define LONGEST_REFUSAL_NS (600 * SECOND)
/* Under a slow driver, values go out this often and the engine chooses what is most urgent. */
#define ROUND_NS (250 * MS)
enum {
    LAYOUT_SHARE = 10 /* following the layout gets at most a tenth of the lane's time */
};

struct nvml_lane {
    struct nvml_device *device;
    struct device_reader *reader;
    bool mig_on;
    struct compute_instances compute_instances; /* as last seen */
    int64_t layout_due_ns;
    int64_t mig_off_until_ns; /* until then utilisation may vouch for it */
    int64_t mig_refusal_ns;   /* how long the last refusal to tell the mode is believed */
    struct identity identity;
    int64_t identity_due_ns, identity_refusal_ns; /* the same for what it lacks */
    struct kept_processes processes;              /* for the recorder */
};

struct collection {
    struct nvml_lane *lane;
    const struct request *request;
    struct reply *reply;
};

static int64_t believe_longer(int64_t *refusal_ns)
{
    *refusal_ns = min_i64(max_i64(4 * *refusal_ns, 2 * SECOND), LONGEST_REFUSAL_NS);
    return clock_now_ns() + *refusal_ns;
}

static void complete_identity(struct nvml_lane *lane, struct reply *reply)
{
    bool complete = identity_complete(lane->device, &lane->identity);

    lane->identity_due_ns = complete ? NEVER : believe_longer(&lane->identity_refusal_ns);
    reply->gpu = lane->identity;
}

static void follow_layout(struct nvml_lane *lane, struct layout *layout)
{
    int64_t began_ns = clock_now_ns();
    int result = mig_read_layout(lane->device, &lane->compute_instances, layout);
    int64_t now_ns = clock_now_ns();
    bool lacks_mig = layout->known && result == NVML_NOT_SUPPORTED;
    int64_t lifetime_ns = min_i64(LAYOUT_SHARE * (now_ns - began_ns), MIG_OFF_LIFETIME_NS);

    lane->layout_due_ns = lacks_mig ? believe_longer(&lane->mig_refusal_ns)
                                    : now_ns + max_i64(lifetime_ns, LAYOUT_LIFETIME_NS);
    lane->compute_instances = layout->compute_instances;
    if (!lacks_mig)
        lane->mig_refusal_ns = 0;
    lane->mig_off_until_ns = layout->known && !layout->mig_on ? now_ns + MIG_OFF_LIFETIME_NS : 0;
    if (!layout->known || layout->mig_on == lane->mig_on)
        return;
    /* What the driver answers depends on the mode, and the reader remembers answers. */
    lane->mig_on = layout->mig_on;
    device_reader_free(lane->reader);
    lane->reader = device_reader_new(lane->device);
}

/* A GPU in MIG mode has no utilisation, which costs a hundredth as much to ask for as the mode. */
static bool layout_may_have_changed(struct nvml_lane *lane, bool driver_is_slow)
{
    struct nvml_utilization rates;
    int64_t now_ns = clock_now_ns();

    if (now_ns < lane->layout_due_ns + (driver_is_slow ? SLOW_LAYOUT_LIFETIME_NS : 0))
        return false;
    if (now_ns >= lane->mig_off_until_ns ||
        NVML(nvmlDeviceGetUtilizationRates, (lane->device, &rates)) != NVML_OK)
        return true;
    lane->layout_due_ns =
        min_i64(now_ns + LAYOUT_SHARE * (clock_now_ns() - now_ns), lane->mig_off_until_ns);
    return false;
}

static void *open_lane(const struct request *request, struct reply *reply)
{
    struct identity identity = request->gpu;
    struct nvml_device *device = is_instance(&identity)
                                     ? nvml_find_device(&request->gpu, &reply->why)
                                     : identity_find(&request->gpu, &identity, &reply->why);

    if (device != NULL && is_instance(&identity)) {
        device = mig_find_device(device, &identity.instance, &reply->why);
        reply->gpu = identity;
    }
    if (device == NULL)
        return NULL;
    struct nvml_lane *lane = xcalloc(1, sizeof(*lane));
    lane->device = device;
    lane->reader = device_reader_new(device);
    lane->identity = identity;
    if (is_instance(&identity))
        return lane;
    complete_identity(lane, reply);
    follow_layout(lane, &reply->layout);
    return lane;
}

static void read_other(void *context, struct measurement *out, int64_t give_up_ns)
{
    const struct collection *collection = context;
    const struct nvml_lane *lane = collection->lane;

    if (out->field_id == FIELD_PROCESSES)
        process_list_read(lane->device, lane->mig_on, &collection->reply->processes, &out->why);
    else
        peers_read(lane->device, collection->request->peers, give_up_ns, out);
}

static const struct measurement *find_field(const struct request *request,
                                            const struct measurement *measurements, unsigned id)
{
    for (size_t i = 0; i < request->field_count; i++) {
        if (measurements[i].field_id == id)
            return &measurements[i];
    }
    return NULL;
}

/* A list that a client has asked for in this round serves the recorder too. */
static void list_for_recorder(struct nvml_lane *lane, const struct request *request,
                              const struct measurement *measurements, struct reply *reply)
{
    const struct measurement *listed = find_field(request, measurements, FIELD_PROCESSES);
    const struct measurement *used = find_field(request, measurements, FIELD_MEMORY_USED);
    int64_t used_mib = used != NULL && used->why.status == STATUS_OK ? used->value.integer : -1;

    /* The kept list must not be older than a client's. */
    if (listed != NULL) {
        lane->processes.holds_until_ns = 0;
        reply->lists_processes = listed->why.status == STATUS_OK;
        return;
    }
    reply->lists_processes =
        process_list_renew(lane->device, lane->mig_on, used_mib, clock_now_ns(), &lane->processes);
    reply->processes = lane->processes.list;
}

static enum status collect(void *state, const struct request *request,
                           struct measurement *measurements, struct reply *reply)
{
    struct nvml_lane *lane = state;
    struct collection collection = {lane, request, reply};
    const struct round_terms terms = {clock_now_ns() + ROUND_NS, request->guest_count,
                                      request->guest_patience_ns, read_other, &collection};

    /* First, since the driver keeps them for only two seconds. */
    if (request->read_power_samples)
        power_samples_read(lane->device, &reply->power);
    if (request->renew_processes)
        lane->processes.holds_until_ns = 0;
    if (!is_instance(&request->gpu) && clock_now_ns() >= lane->identity_due_ns)
        complete_identity(lane, reply);
    if (!is_instance(&request->gpu) && !request->for_recorder &&
        (request->read_layout || layout_may_have_changed(lane, request->driver_is_slow)))
        follow_layout(lane, &reply->layout);
    device_reader_read(lane->reader, measurements, request->field_count, &terms);
    for (size_t i = 0; i < request->field_count; i++) {
        enum status status = measurements[i].why.status;
        if (status == STATUS_GPU_LOST || status == STATUS_NO_DRIVER) {
            reply->why = measurements[i].why;
            return status;
        }
    }
    if (is_instance(&request->gpu) &&
        mig_is_gone(lane->device, &request->gpu.instance, &reply->why))
        return reply->why.status;
    if (request->list_processes && clock_now_ns() < terms.stop_ns)
        list_for_recorder(lane, request, measurements, reply);
    return STATUS_OK;
}

static void close_lane(void *state)
{
    struct nvml_lane *lane = state;

    device_reader_free(lane->reader);
    free(lane);
}

const struct source_methods nvml_source = {open_lane, collect, close_lane};
