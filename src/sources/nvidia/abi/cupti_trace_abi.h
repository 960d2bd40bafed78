/* The part of CUPTI that runs inside a traced program: activity records, callbacks and ranges. */
#pragma once

#include "sources/nvidia/abi/cuda_abi.h"
#include "sources/nvidia/abi/cupti_abi.h"

enum cupti_activity {
    CUPTI_ACTIVITY_COPY = 1,
    CUPTI_ACTIVITY_MEMSET = 2,
    CUPTI_ACTIVITY_KERNEL = 10, /* the kind that lets kernels overlap */
    CUPTI_ACTIVITY_PEER_COPY = 22,
};

enum {
    CUPTI_FLUSH_FORCED = 1, /* buffers with unfinished records too */
    CUPTI_COPY_TO_DEVICE = 1,
    CUPTI_COPY_TO_HOST = 2,
    CUPTI_COPY_WITHIN_DEVICE = 8,
    CUPTI_COPY_TO_PEER = 10,
    CUPTI_MEMORY_PAGEABLE = 1,
    CUPTI_DOMAIN_DRIVER = 1,
    CUPTI_DOMAIN_RESOURCE = 3,
    CUPTI_CONTEXT_CREATED = 1,
    CUPTI_CALL_ENTER = 0,
    CUPTI_CALL_EXIT = 1,
    CUPTI_RANGE_EACH_KERNEL = 1,
    CUPTI_RANGE_OF_USER = 2,
    CUPTI_REPLAY_KERNEL = 2,
    CUPTI_REPLAY_BY_USER = 3,
};

struct cupti_subscriber;
struct cupti_ranges;

/* Each version of a record adds members at the end. These are the beginnings that all share. */
struct cupti_record {
    uint32_t kind;
};

struct cupti_kernel_record {
    uint32_t kind;
    uint8_t unused_cache[12];
    uint64_t start_ns, end_ns, unused_completed;
    uint32_t device, unused_context, stream;
    int32_t grid_x, grid_y, grid_z;
    uint8_t unused_sizes[28];
    uint32_t correlation;
    int64_t unused_grid;
    const char *name;
    uint8_t unused_launch[44];
    uint32_t graph;
};

struct cupti_copy_record {
    uint32_t kind;
    uint8_t direction, from_memory, to_memory, unused_flags;
    uint64_t bytes, start_ns, end_ns;
    uint32_t device, unused_context, stream, correlation;
    uint8_t unused_node[24];
    uint32_t graph;
};

struct cupti_peer_copy_record {
    uint32_t kind, unused_memory;
    uint64_t bytes, start_ns, end_ns;
    uint32_t device, unused_context, stream, unused_ends[4], correlation;
    uint8_t unused_node[16];
    uint32_t graph;
};

struct cupti_memset_record {
    uint32_t kind, unused_value;
    uint64_t bytes, start_ns, end_ns;
    uint32_t device, unused_context, stream, correlation;
    uint8_t unused_node[24];
    uint32_t graph;
};

struct cupti_driver_call {
    int site;
    const char *function;
    const void *unused_arguments[2];
    const char *kernel;
    struct cuda_context *context;
    uint32_t unused_context;
    uint64_t *unused_data;
    uint32_t correlation;
};

struct cupti_resource {
    struct cuda_context *context;
};

typedef void cupti_buffer_wanted(uint8_t **buffer, size_t *size, size_t *most_records);
typedef void cupti_buffer_filled(struct cuda_context *context, uint32_t stream, uint8_t *buffer,
                                 size_t size, size_t used);
typedef void cupti_callback(void *user, int domain, uint32_t id, const void *data);

/* X(symbol, parameter types...). Each returns an enum cupti_result as an int. */
#define CUPTI_TRACE_FUNCTIONS(X)                                                    \
    X(cuptiSubscribe, struct cupti_subscriber **, cupti_callback *, void *)         \
    X(cuptiUnsubscribe, struct cupti_subscriber *)                                  \
    X(cuptiEnableCallback, uint32_t, struct cupti_subscriber *, int, uint32_t)      \
    X(cuptiGetCallbackName, int, uint32_t, const char **)                           \
    X(cuptiGetDeviceId, struct cuda_context *, uint32_t *)                          \
    X(cuptiActivityRegisterCallbacks, cupti_buffer_wanted *, cupti_buffer_filled *) \
    X(cuptiActivityEnable, int)                                                     \
    X(cuptiActivityDisable, int)                                                    \
    X(cuptiActivityFlushAll, uint32_t)                                              \
    X(cuptiActivityGetNextRecord, uint8_t *, size_t, struct cupti_record **)        \
    X(cuptiActivityGetNumDroppedRecords, struct cuda_context *, uint32_t, size_t *)

struct cupti_context_availability {
    struct cupti_header header;
    struct cuda_context *context;
    size_t availability_size;
    uint8_t *availability;
};

struct cupti_ranges_enable {
    struct cupti_header header;
    struct cuda_context *context;
    struct cupti_ranges *ranges;
};

struct cupti_ranges_call {
    struct cupti_header header;
    struct cupti_ranges *ranges;
};

struct cupti_ranges_image_size {
    struct cupti_header header;
    struct cupti_ranges *ranges;
    const char *const *names;
    size_t count, most_ranges;
    uint32_t most_nodes;
    size_t image_size;
};

struct cupti_ranges_image {
    struct cupti_header header;
    struct cupti_ranges *ranges;
    size_t image_size;
    uint8_t *image;
};

struct cupti_ranges_config {
    struct cupti_header header;
    struct cupti_ranges *ranges;
    size_t config_size;
    const uint8_t *config;
    size_t image_size;
    uint8_t *image;
    int range_mode, replay_mode;
    size_t most_ranges;
    uint16_t levels, first_level;
    size_t pass;
    uint16_t target_level;
};

struct cupti_ranges_push {
    struct cupti_header header;
    struct cupti_ranges *ranges;
    const char *name;
};

struct cupti_ranges_stop {
    struct cupti_header header;
    struct cupti_ranges *ranges;
    size_t pass, target_level;
    uint8_t is_complete;
};

struct cupti_ranges_decode {
    struct cupti_header header;
    struct cupti_ranges *ranges;
    size_t dropped;
};

struct cupti_ranges_info {
    struct cupti_header header;
    const uint8_t *image;
    size_t image_size;
    size_t count;
};

/* As CUPTI_FUNCTIONS. The fault-injection shim leaves these alone. */
#define CUPTI_RANGE_FUNCTIONS(X)                                                     \
    X(cuptiProfilerGetCounterAvailability, cupti_context_availability, availability) \
    X(cuptiRangeProfilerEnable, cupti_ranges_enable, ranges)                         \
    X(cuptiRangeProfilerDisable, cupti_ranges_call, ranges)                          \
    X(cuptiRangeProfilerGetCounterDataSize, cupti_ranges_image_size, image_size)     \
    X(cuptiRangeProfilerCounterDataImageInitialize, cupti_ranges_image, image)       \
    X(cuptiRangeProfilerSetConfig, cupti_ranges_config, target_level)                \
    X(cuptiRangeProfilerStart, cupti_ranges_call, ranges)                            \
    X(cuptiRangeProfilerStop, cupti_ranges_stop, is_complete)                        \
    X(cuptiRangeProfilerPushRange, cupti_ranges_push, name)                          \
    X(cuptiRangeProfilerPopRange, cupti_ranges_call, ranges)                         \
    X(cuptiRangeProfilerDecodeData, cupti_ranges_decode, dropped)                    \
    X(cuptiRangeProfilerGetCounterDataInfo, cupti_ranges_info, count)
