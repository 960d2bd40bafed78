#include "sources/nvidia/loads/copies.h"

#include "base/clock.h"
#include "sources/nvidia/loads/driver.h"
#include "sources/nvidia/loads/sweep.h"

#include <math.h>

#define HOST_BYTES (16 * MIB)
#define PEER_BYTES (256 * MIB)
#define BATCH_SECONDS 0.05
#define MOST_REPEATS 1024.0
enum {
    LEAST_BATCHES = 2
};

/* One end of a link: pinned host memory, or else one chunk of a GPU's. */
struct copy_end {
    uint64_t *host;
    struct swept_memory gpu;
};

struct copy_route {
    struct load_device *device; /* the GPU under test, which makes the copies */
    struct copy_end *from, *to;
    uint64_t bytes;
    struct copy_direction *result;
    double repeats;
};

static enum status fill(const struct copy_end *end, struct word_pattern pattern,
                        const struct bit_flip *flip, struct reason *why)
{
    struct sweep sweep = {.flags = SWEEP_WRITES, .write = pattern};
    double seconds = 0;

    if (end->host == NULL) {
        if (sweep_run(&end->gpu, &sweep, &seconds, &(struct wrong_words){0}, why) != STATUS_OK)
            return why->status;
        return flip->wanted ? swept_memory_flip(&end->gpu, flip, why) : STATUS_OK;
    }
    for (uint64_t i = 0, *words = end->host; i < HOST_BYTES / 8; i++)
        words[i] = pattern_word(pattern, i);
    if (flip->wanted)
        end->host[flip->offset / 8] ^= UINT64_C(1) << flip->bit;
    return STATUS_OK;
}

static enum status verify(const struct copy_end *end, struct word_pattern pattern,
                          struct wrong_words *wrong, struct reason *why)
{
    struct sweep sweep = {.name = "random", .flags = SWEEP_READS, .read = pattern};
    const uint64_t *words = end->host;
    double seconds = 0;

    if (words == NULL)
        return sweep_run(&end->gpu, &sweep, &seconds, wrong, why);
    for (uint64_t i = 0; i < HOST_BYTES / 8; i++) {
        uint64_t bits = words[i] ^ pattern_word(pattern, i);
        if (bits == 0)
            continue;
        wrong->count++;
        wrong->bits |= bits;
        wrong_words_list(wrong, &sweep, HOST_BYTES,
                         (struct wrong_word){
                             .offset = i * 8, .address = (uintptr_t)&words[i], .found = words[i]});
    }
    return STATUS_OK;
}

static int submit_copy(const struct copy_route *route)
{
    const struct copy_end *from = route->from, *to = route->to;

    if (from->host != NULL)
        return CUDA(cuMemcpyHtoDAsync_v2,
                    (to->gpu.chunks->address, from->host, route->bytes, NULL));
    if (to->host != NULL)
        return CUDA(cuMemcpyDtoHAsync_v2,
                    (to->host, from->gpu.chunks->address, route->bytes, NULL));
    return CUDA(cuMemcpyPeerAsync,
                (to->gpu.chunks->address, to->gpu.device->context, from->gpu.chunks->address,
                 from->gpu.device->context, route->bytes, NULL));
}

/* New data, copied several times to keep the link busy. The last copy is the one that is checked.
 */
static enum status run_batch(struct copy_route *route, uint64_t seed, const struct bit_flip *flip,
                             struct reason *why)
{
    struct word_pattern pattern = pattern_random(seed);
    struct copy_direction *result = route->result;
    double seconds = 0;

    if (fill(route->from, pattern, flip, why) != STATUS_OK ||
        load_device_enter(route->device, why) != STATUS_OK ||
        load_timer_start(route->device, why) != STATUS_OK)
        return why->status;
    for (unsigned i = 0; i < (unsigned)route->repeats; i++) {
        if (cuda_check(submit_copy(route), why) != STATUS_OK)
            return why->status;
    }
    if (load_timer_stop(route->device, &seconds, why) != STATUS_OK ||
        verify(route->to, pattern, &result->wrong, why) != STATUS_OK)
        return why->status;
    result->bytes += route->bytes;
    /* The best, because a link that was idle takes a moment to reach its speed. */
    result->bytes_per_s =
        fmax(result->bytes_per_s, route->repeats * (double)route->bytes / seconds);
    route->repeats = load_next_amount(route->repeats, seconds, BATCH_SECONDS, MOST_REPEATS);
    return STATUS_OK;
}

static enum status run_both_ways(struct load_device *device, struct copy_end *far, uint64_t bytes,
                                 const struct copy_request *request, struct copy_result *result,
                                 struct reason *why)
{
    struct copy_end near = {0};
    struct copy_route in = {device, far, &near, bytes, &result->in, 1};
    struct copy_route out = {device, &near, far, bytes, &result->out, 1};
    bool ran = bit_flip_check(&request->flip, bytes, why) == STATUS_OK &&
               swept_memory_open(&near.gpu, device, why) == STATUS_OK &&
               swept_memory_add(&near.gpu, bytes, why) == STATUS_OK;
    int64_t start_ns = clock_now_ns();
    bool goes_on = true;

    for (uint64_t batch = 1; ran && goes_on; batch++) {
        struct bit_flip flip = batch == 1 ? request->flip : (struct bit_flip){0};
        ran = run_batch(&in, 2 * batch, &flip, why) == STATUS_OK &&
              run_batch(&out, 2 * batch + 1, &(struct bit_flip){0}, why) == STATUS_OK;
        double done =
            fmin((double)batch / LEAST_BATCHES, load_time_done(start_ns, request->duration_ns));
        goes_on = load_report_progress(device, done) || done < 1;
    }
    swept_memory_free(&near.gpu);
    return ran ? STATUS_OK : why->status;
}

enum status load_test_pcie(struct load_device *device, const struct copy_request *request,
                           struct copy_result *result, struct reason *why)
{
    void *pinned = NULL;

    *result = (struct copy_result){0};
    if (!SUCCEEDS(cuMemAllocHost_v2, (&pinned, HOST_BYTES)))
        return why->status;
    enum status status =
        run_both_ways(device, &(struct copy_end){.host = pinned}, HOST_BYTES, request, result, why);
    CUDA(cuMemFreeHost, (pinned));
    return status;
}

/* Without this, CUDA would send the copies through host memory. */
static bool reaches(const struct load_device *from, const struct load_device *to,
                    struct reason *why)
{
    int can = 0;

    if (!SUCCEEDS(cuDeviceCanAccessPeer, (&can, from->handle, to->handle)) ||
        load_device_enter(from, why) != STATUS_OK)
        return false;
    if (!can) {
        reason_set(why, STATUS_UNSUPPORTED, "the two GPUs cannot reach each other's memory");
        return false;
    }
    int result = CUDA(cuCtxEnablePeerAccess, (to->context, 0));
    return result == CUDA_PEER_ACCESS_ALREADY_ENABLED || cuda_check(result, why) == STATUS_OK;
}

enum status load_test_peer(struct load_device *device, const char *peer_uuid,
                           const struct copy_request *request, struct copy_result *result,
                           struct reason *why)
{
    struct load_device peer;
    struct copy_end far = {0};

    *result = (struct copy_result){0};
    bool ran = load_device_open(&peer, peer_uuid, why) == STATUS_OK &&
               reaches(device, &peer, why) && reaches(&peer, device, why) &&
               swept_memory_open(&far.gpu, &peer, why) == STATUS_OK &&
               swept_memory_add(&far.gpu, PEER_BYTES, why) == STATUS_OK &&
               run_both_ways(device, &far, PEER_BYTES, request, result, why) == STATUS_OK;
    swept_memory_free(&far.gpu);
    load_device_close(&peer);
    CUDA(cuCtxSetCurrent, (device->context));
    return ran ? STATUS_OK : why->status;
}
