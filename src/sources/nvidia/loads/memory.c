#include "sources/nvidia/loads/memory.h"

#include "base/clock.h"
#include "sources/nvidia/loads/driver.h"
#include "sources/nvidia/loads/sweep.h"

#include <inttypes.h>
#include <math.h>

#define LARGEST_CHUNK_BYTES (1024 * MIB) /* one kernel's work */
#define SMALLEST_CHUNK_BYTES (2 * MIB)
#define LEFT_FREE_BYTES (256 * MIB) /* for the driver, and a display */
#define EVERY_BYTE UINT64_C(0x0101010101010101)
enum {
    LEAST_CACHE_SIZES = 4, /* with less memory than this, the L2 cache could answer for it */
    QUICK_BACKGROUNDS = 3,
};

/* A random one is new each time that it is used. */
static const struct {
    const char *name;
    bool is_random;
    uint64_t word;
} backgrounds[] = {
    {"own address", true, 0},
    {"solid", false, 0},
    {"checkerboard", false, 0x55 * EVERY_BYTE},
    /* With the checkerboard, these set every two bits of a word against each other. */
    {"stripes of 2", false, 0x33 * EVERY_BYTE},
    {"stripes of 4", false, 0x0f * EVERY_BYTE},
    {"stripes of 8", false, UINT64_C(0x00ff00ff00ff00ff)},
    {"stripes of 16", false, UINT64_C(0x0000ffff0000ffff)},
    {"stripes of 32", false, UINT64_C(0x00000000ffffffff)},
    {"walking bit 0", false, EVERY_BYTE << 0},
    {"walking bit 1", false, EVERY_BYTE << 1},
    {"walking bit 2", false, EVERY_BYTE << 2},
    {"walking bit 3", false, EVERY_BYTE << 3},
    {"walking bit 4", false, EVERY_BYTE << 4},
    {"walking bit 5", false, EVERY_BYTE << 5},
    {"walking bit 6", false, EVERY_BYTE << 6},
    {"walking bit 7", false, EVERY_BYTE << 7},
    {"random", true, 0},
    {"random", true, 0},
    {"random", true, 0},
    {"random", true, 0},
};

/*
 * March C-, which is run on each background. A sweep that writes inverts what it read. The fourth
 * sweep is extra: after a turn the cache holds what comes first, and reading it all pushes that
 * out.
 */
static const struct {
    uint32_t flags;
    bool reads_inverse;
} march[] = {
    {SWEEP_WRITES, true},
    {SWEEP_READS | SWEEP_WRITES, false},
    {SWEEP_READS | SWEEP_WRITES, true},
    {SWEEP_DESCENDS | SWEEP_READS, false},
    {SWEEP_DESCENDS | SWEEP_READS | SWEEP_WRITES, false},
    {SWEEP_DESCENDS | SWEEP_READS | SWEEP_WRITES, true},
    {SWEEP_DESCENDS | SWEEP_READS, false},
};

static struct sweep nth_sweep(size_t number, size_t background_count)
{
    size_t marches = number / ARRAY_LEN(march), step = number % ARRAY_LEN(march);
    size_t at = marches % background_count;
    struct word_pattern read = backgrounds[at].is_random
                                   ? pattern_random(marches)
                                   : (struct word_pattern){0, backgrounds[at].word};

    if (march[step].reads_inverse)
        read.mask = ~read.mask;
    return (struct sweep){backgrounds[at].name, march[step].flags, read, {read.factor, ~read.mask}};
}

static enum status plan_bytes(const struct cuda_device_facts *facts, uint64_t max_bytes,
                              struct memory_result *result, struct reason *why)
{
    size_t free_bytes = 0, total_bytes = 0;

    if (!SUCCEEDS(cuMemGetInfo_v2, (&free_bytes, &total_bytes)))
        return why->status;
    result->free_bytes = free_bytes;
    result->total_bytes = total_bytes;
    uint64_t left = facts->shares_host_memory ? free_bytes / 2 : LEFT_FREE_BYTES;
    uint64_t wanted = free_bytes > left ? free_bytes - left : 0;
    if (max_bytes != 0 && max_bytes < wanted)
        wanted = max_bytes;
    result->wanted_bytes = wanted - wanted % SMALLEST_CHUNK_BYTES;
    return STATUS_OK;
}

static enum status take_memory(struct swept_memory *memory, uint64_t wanted, struct reason *why)
{
    uint64_t least = LEAST_CACHE_SIZES * memory->device->facts.l2_bytes;

    if (wanted == 0 || wanted < least)
        return reason_set(why, STATUS_ERROR,
                          "there are only %" PRIu64 " MiB to test, and it takes %" PRIu64
                          " MiB to get past the L2 cache",
                          wanted / MIB, (least + MIB - 1) / MIB);
    for (uint64_t size = LARGEST_CHUNK_BYTES; size >= SMALLEST_CHUNK_BYTES; size /= 2) {
        while (wanted - memory->bytes >= size) {
            if (swept_memory_add(memory, size, why) == STATUS_OK)
                continue;
            if (why->code != CUDA_OUT_OF_MEMORY)
                return why->status;
            break;
        }
    }
    /* Too little means that an allocation failed, and *why says so. */
    return memory->bytes == 0 || memory->bytes < least ? why->status : STATUS_OK;
}

static enum status run_sweeps(const struct swept_memory *memory,
                              const struct memory_request *request, struct memory_result *result,
                              struct reason *why)
{
    size_t background_count = request->thorough ? ARRAY_LEN(backgrounds) : QUICK_BACKGROUNDS;
    size_t least_sweeps = background_count * ARRAY_LEN(march);
    int64_t start_ns = clock_now_ns();
    double busy_seconds = 0, done = 0;

    while (result->wrong.count == 0 && (done < 1 || result->sweeps % ARRAY_LEN(march) != 0)) {
        struct sweep sweep = nth_sweep(result->sweeps, background_count);
        double seconds = 0;
        if (sweep_run(memory, &sweep, &seconds, &result->wrong, why) != STATUS_OK ||
            (result->sweeps++ == 0 && request->flip.wanted &&
             swept_memory_flip(memory, &request->flip, why) != STATUS_OK))
            return why->status;
        result->moved_bytes += (sweep.flags & SWEEP_READS ? memory->bytes : 0) +
                               (sweep.flags & SWEEP_WRITES ? memory->bytes : 0);
        busy_seconds += seconds;
        result->bytes_per_s = (double)result->moved_bytes / busy_seconds;
        done = fmin(result->sweeps / (double)least_sweeps,
                    load_time_done(start_ns, request->duration_ns));
        load_report_progress(memory->device, done);
    }
    return STATUS_OK;
}

enum status load_test_memory(struct load_device *device, const struct memory_request *request,
                             struct memory_result *result, struct reason *why)
{
    struct swept_memory memory;

    *result = (struct memory_result){0};
    bool ran = swept_memory_open(&memory, device, why) == STATUS_OK &&
               plan_bytes(&device->facts, request->max_bytes, result, why) == STATUS_OK &&
               take_memory(&memory, result->wanted_bytes, why) == STATUS_OK &&
               bit_flip_check(&request->flip, memory.bytes, why) == STATUS_OK &&
               run_sweeps(&memory, request, result, why) == STATUS_OK;
    result->covered_bytes = result->sweeps > 0 ? memory.bytes : 0;
    swept_memory_free(&memory);
    return ran ? STATUS_OK : why->status;
}
