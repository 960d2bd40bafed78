/* The part of CUPTI's binary interface that we use, in the layouts of 12.9, which 13 accepts. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum cupti_result {
    CUPTI_OK = 0,
    CUPTI_INVALID_PARAMETER = 1,
    CUPTI_INVALID_DEVICE = 2,
    CUPTI_INVALID_OPERATION = 7,
    CUPTI_OUT_OF_MEMORY = 8,
    CUPTI_HARDWARE = 9,
    CUPTI_PARAMETER_SIZE_NOT_SUFFICIENT = 10,
    CUPTI_API_NOT_IMPLEMENTED = 11,
    CUPTI_MAX_LIMIT_REACHED = 12,
    CUPTI_NOT_READY = 13,
    CUPTI_NOT_COMPATIBLE = 14,
    CUPTI_NOT_INITIALIZED = 15,
    CUPTI_INVALID_METRIC_NAME = 17,
    CUPTI_DISABLED = 23,
    CUPTI_HARDWARE_BUSY = 26,
    CUPTI_NOT_SUPPORTED = 27,
    CUPTI_VIRTUALIZED_DEVICE_NOT_SUPPORTED = 33,
    CUPTI_INSUFFICIENT_PRIVILEGES = 35,
    CUPTI_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED = 39,
    CUPTI_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES = 40,
    CUPTI_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED = 41,
    CUPTI_CMP_DEVICE_NOT_SUPPORTED = 42,
    CUPTI_MIG_DEVICE_NOT_SUPPORTED = 43,
    CUPTI_SLI_DEVICE_NOT_SUPPORTED = 44,
    CUPTI_WSL_DEVICE_NOT_SUPPORTED = 45,
    CUPTI_INVALID_CHIP_NAME = 46,
    CUPTI_UNKNOWN = 999,
};

enum cupti_profiler_type {
    CUPTI_FOR_RANGES = 0,
    CUPTI_FOR_SAMPLING = 1,
};

enum cupti_metric_type {
    CUPTI_COUNTER = 0,
    CUPTI_RATIO = 1,
    CUPTI_THROUGHPUT = 2,
};

enum cupti_trigger {
    CUPTI_TRIGGER_SYSCLK = 0, /* the interval is in cycles */
    CUPTI_TRIGGER_TIME = 1,   /* the interval is in nanoseconds; not on Turing or GA100 */
};

enum cupti_stop_reason {
    CUPTI_STOP_OTHER = 0,
    CUPTI_STOP_IMAGE_FULL = 1,
    CUPTI_STOP_END_OF_RECORDS = 2,
};

struct cupti_host;
struct cupti_sampler;

/* Starts every parameter block. `size` is the offset at which the block's last member ends. */
struct cupti_header {
    size_t size;
    void *reserved;
};

struct cupti_profiler_initialize {
    struct cupti_header header;
};

struct cupti_chip_name {
    struct cupti_header header;
    size_t device;
    const char *name;
};

struct cupti_host_initialize {
    struct cupti_header header;
    int profiler_type;
    const char *chip;
    const uint8_t *availability;
    struct cupti_host *host;
};

struct cupti_host_deinitialize {
    struct cupti_header header;
    struct cupti_host *host;
};

struct cupti_supported_chips {
    struct cupti_header header;
    size_t count;
    const char *const *names;
};

struct cupti_base_metrics {
    struct cupti_header header;
    struct cupti_host *host;
    int metric_type;
    const char **names;
    size_t count;
};

struct cupti_sub_metrics {
    struct cupti_header header;
    struct cupti_host *host;
    int metric_type;
    const char *metric;
    size_t count;
    const char **names;
};

struct cupti_metric_properties {
    struct cupti_header header;
    struct cupti_host *host;
    const char *metric;
    const char *description;
    const char *hardware_unit;
    const char *unit;
    int metric_type;
};

struct cupti_add_metrics {
    struct cupti_header header;
    struct cupti_host *host;
    const char *const *names;
    size_t count;
};

struct cupti_config_size {
    struct cupti_header header;
    struct cupti_host *host;
    size_t config_size;
};

struct cupti_config_image {
    struct cupti_header header;
    struct cupti_host *host;
    size_t config_size;
    uint8_t *config;
};

struct cupti_pass_count {
    struct cupti_header header;
    size_t config_size;
    uint8_t *config;
    size_t passes;
};

struct cupti_evaluate {
    struct cupti_header header;
    struct cupti_host *host;
    const uint8_t *image;
    size_t image_size;
    size_t sample;
    const char *const *names;
    size_t count;
    double *values;
};

struct cupti_availability {
    struct cupti_header header;
    size_t device;
    size_t availability_size;
    uint8_t *availability;
};

struct cupti_enable {
    struct cupti_header header;
    size_t device;
    struct cupti_sampler *sampler;
};

struct cupti_set_config {
    struct cupti_header header;
    struct cupti_sampler *sampler;
    size_t config_size;
    const uint8_t *config;
    size_t buffer_bytes;
    uint64_t interval;
    int trigger;
    int append_mode;
};

struct cupti_sampler_call {
    struct cupti_header header;
    struct cupti_sampler *sampler;
};

struct cupti_image_size {
    struct cupti_header header;
    struct cupti_sampler *sampler;
    const char *const *names;
    size_t count;
    uint32_t max_samples;
    size_t image_size;
};

struct cupti_image_initialize {
    struct cupti_header header;
    struct cupti_sampler *sampler;
    size_t image_size;
    uint8_t *image;
};

struct cupti_decode {
    struct cupti_header header;
    struct cupti_sampler *sampler;
    uint8_t *image;
    size_t image_size;
    int stop_reason;
    uint8_t overflow;
};

struct cupti_image_info {
    struct cupti_header header;
    const uint8_t *image;
    size_t image_size;
    size_t total;
    size_t populated;
    size_t completed;
};

struct cupti_sample_info {
    struct cupti_header header;
    struct cupti_sampler *sampler;
    const uint8_t *image;
    size_t image_size;
    size_t sample;
    uint64_t start_ns;
    uint64_t end_ns;
};

/* X(symbol, parameter block, its last member). Each returns an enum cupti_result as an int. */
#define CUPTI_FUNCTIONS(X)                                                        \
    X(cuptiProfilerInitialize, cupti_profiler_initialize, header)                 \
    X(cuptiDeviceGetChipName, cupti_chip_name, name)                              \
    X(cuptiProfilerHostInitialize, cupti_host_initialize, host)                   \
    X(cuptiProfilerHostDeinitialize, cupti_host_deinitialize, host)               \
    X(cuptiProfilerHostGetSupportedChips, cupti_supported_chips, names)           \
    X(cuptiProfilerHostGetBaseMetrics, cupti_base_metrics, count)                 \
    X(cuptiProfilerHostGetSubMetrics, cupti_sub_metrics, names)                   \
    X(cuptiProfilerHostGetMetricProperties, cupti_metric_properties, metric_type) \
    X(cuptiProfilerHostConfigAddMetrics, cupti_add_metrics, count)                \
    X(cuptiProfilerHostGetConfigImageSize, cupti_config_size, config_size)        \
    X(cuptiProfilerHostGetConfigImage, cupti_config_image, config)                \
    X(cuptiProfilerHostGetNumOfPasses, cupti_pass_count, passes)                  \
    X(cuptiProfilerHostEvaluateToGpuValues, cupti_evaluate, values)               \
    X(cuptiPmSamplingGetCounterAvailability, cupti_availability, availability)    \
    X(cuptiPmSamplingEnable, cupti_enable, sampler)                               \
    X(cuptiPmSamplingSetConfig, cupti_set_config, append_mode)                    \
    X(cuptiPmSamplingStart, cupti_sampler_call, sampler)                          \
    X(cuptiPmSamplingStop, cupti_sampler_call, sampler)                           \
    X(cuptiPmSamplingDisable, cupti_sampler_call, sampler)                        \
    X(cuptiPmSamplingGetCounterDataSize, cupti_image_size, image_size)            \
    X(cuptiPmSamplingCounterDataImageInitialize, cupti_image_initialize, image)   \
    X(cuptiPmSamplingDecodeData, cupti_decode, overflow)                          \
    X(cuptiPmSamplingGetCounterDataInfo, cupti_image_info, completed)             \
    X(cuptiPmSamplingCounterDataGetSampleInfo, cupti_sample_info, end_ns)
