/*
 * Usage: bare_sampler decode|evaluate PERIOD_US DECODE_EVERY_MS BUFFER_MIB METRIC...
 * CUPTI's PM sampling on GPU 0, used the plain way, until SIGTERM. Prints the count of samples.
 */
#include "floor.h"
#include "sources/nvidia/abi/cupti_abi.h"

#include <signal.h>
#include <stdbool.h>

enum {
    MAX_METRICS = 64,
    SPARE_MS = 65
};

static struct {
#define X(symbol, block, last) int (*symbol)(struct block *);
    CUPTI_FUNCTIONS(X)
#undef X
} table;

static struct cupti_host *host;
static struct cupti_sampler *sampler;
static const char *const *metrics;
static size_t metric_count;
static uint8_t *availability, *config, *sample_image;
static volatile sig_atomic_t stopping;

#define X(symbol, block, last)                                                             \
    static inline void symbol(struct block *parameters)                                    \
    {                                                                                      \
        parameters->header.size = offsetof(struct block, last) + sizeof(parameters->last); \
        int result = table.symbol(parameters);                                             \
        if (result != CUPTI_OK)                                                            \
            fail(#symbol, result);                                                         \
    }
CUPTI_FUNCTIONS(X) /* NOLINT(bugprone-sizeof-expression): the last member may be a pointer */
#undef X

static void stop(int signal_number)
{
    stopping = signal_number;
}

/* Also after a failure, since a session that is left open can wedge the GPU. */
static void close_session(void)
{
    struct cupti_sampler_call call = {.header.size = sizeof(call), .sampler = sampler};

    table.cuptiPmSamplingStop(&call);
    table.cuptiPmSamplingDisable(&call);
    free(availability);
    free(config);
    free(sample_image);
}

static void load(void)
{
    int (*initialize_cuda)(unsigned);

    bind_symbol(open_library("libcuda.so.1"), "cuInit", &initialize_cuda);
    int result = initialize_cuda(0);
    if (result != 0)
        fail("cuInit", result);
    void *library = dlopen("libcupti.so.13", RTLD_LAZY);
    if (library == NULL)
        library = open_library("libcupti.so.12");
#define X(symbol, block, last) bind_symbol(library, #symbol, &table.symbol);
    CUPTI_FUNCTIONS(X)
#undef X
    cuptiProfilerInitialize(&(struct cupti_profiler_initialize){0});
}

static void open_session(uint64_t period_ns, size_t buffer_bytes)
{
    struct cupti_chip_name chip = {0};
    struct cupti_availability available = {0};
    struct cupti_enable enable = {0};

    cuptiDeviceGetChipName(&chip);
    cuptiPmSamplingGetCounterAvailability(&available);
    available.availability = availability = calloc(available.availability_size, 1);
    cuptiPmSamplingGetCounterAvailability(&available);

    struct cupti_host_initialize init = {.profiler_type = CUPTI_FOR_SAMPLING,
                                         .chip = chip.name,
                                         .availability = available.availability};
    cuptiProfilerHostInitialize(&init);
    host = init.host;
    cuptiProfilerHostConfigAddMetrics(
        &(struct cupti_add_metrics){.host = host, .names = metrics, .count = metric_count});

    struct cupti_config_size size = {.host = host};
    cuptiProfilerHostGetConfigImageSize(&size);
    config = calloc(size.config_size, 1);
    cuptiProfilerHostGetConfigImage(&(struct cupti_config_image){
        .host = host, .config_size = size.config_size, .config = config});
    cuptiPmSamplingEnable(&enable);
    sampler = enable.sampler;
    atexit(close_session);
    cuptiPmSamplingSetConfig(&(struct cupti_set_config){.sampler = sampler,
                                                        .config_size = size.config_size,
                                                        .config = config,
                                                        .buffer_bytes = buffer_bytes,
                                                        .interval = period_ns,
                                                        .trigger = CUPTI_TRIGGER_TIME});
}

static size_t decode(uint8_t *image, size_t size)
{
    struct cupti_decode call = {.sampler = sampler, .image = image, .image_size = size};
    struct cupti_image_info info = {.image = image, .image_size = size};

    cuptiPmSamplingDecodeData(&call);
    cuptiPmSamplingGetCounterDataInfo(&info);
    return info.completed;
}

static void evaluate(const uint8_t *image, size_t size, size_t sample)
{
    double values[MAX_METRICS];

    cuptiPmSamplingCounterDataGetSampleInfo(&(struct cupti_sample_info){
        .sampler = sampler, .image = image, .image_size = size, .sample = sample});
    cuptiProfilerHostEvaluateToGpuValues(&(struct cupti_evaluate){.host = host,
                                                                  .image = image,
                                                                  .image_size = size,
                                                                  .sample = sample,
                                                                  .names = metrics,
                                                                  .count = metric_count,
                                                                  .values = values});
}

int main(int count, char **arguments)
{
    if (count < 6 || count > 5 + MAX_METRICS)
        fail("usage: bare_sampler decode|evaluate PERIOD_US DECODE_EVERY_MS BUFFER_MIB METRIC...",
             0);
    bool evaluates = strcmp(arguments[1], "evaluate") == 0;
    int64_t period_us = strtol(arguments[2], NULL, 10), every_ms = strtol(arguments[3], NULL, 10);
    size_t samples = 0;

    metrics = (const char *const *)arguments + 5;
    metric_count = (size_t)count - 5;
    signal(SIGTERM, stop);
    signal(SIGINT, stop);
    load();
    open_session((uint64_t)period_us * 1000, strtoul(arguments[4], NULL, 10) << 20);

    /* What does not fit in the image is lost, so it has room for a late turn. */
    struct cupti_image_size size = {.sampler = sampler,
                                    .names = metrics,
                                    .count = metric_count,
                                    .max_samples =
                                        (uint32_t)((every_ms + SPARE_MS) * 1000 / period_us + 8)};
    cuptiPmSamplingGetCounterDataSize(&size);
    sample_image = calloc(size.image_size, 1);
    struct cupti_image_initialize empty = {
        .sampler = sampler, .image_size = size.image_size, .image = sample_image};
    cuptiPmSamplingCounterDataImageInitialize(&empty);
    cuptiPmSamplingStart(&(struct cupti_sampler_call){.sampler = sampler});
    int64_t started_ms = now_ms();
    say_ready();
    for (int64_t due_ms = started_ms + every_ms; !stopping; due_ms += every_ms) {
        sleep_until_ms(due_ms);
        size_t decoded = decode(empty.image, empty.image_size);
        for (size_t sample = 0; evaluates && sample < decoded; sample++)
            evaluate(empty.image, empty.image_size, sample);
        samples += decoded;
        cuptiPmSamplingCounterDataImageInitialize(&empty);
    }
    printf("%zu of %lld\n", samples, (long long)((now_ms() - started_ms) * 1000 / period_us));
    return 0;
}
