/* Why a value is missing: codes for programs and a sentence for people. */
#pragma once

#include "base/util.h"

/* Zeroed memory is pending, never valid. The names are public. */
enum status {
    STATUS_PENDING,
    STATUS_OK,
    STATUS_UNSUPPORTED,
    STATUS_NO_DRIVER,
    STATUS_NO_LIBRARY,
    STATUS_NO_PERMISSION,
    STATUS_BUSY,
    STATUS_PAUSED,
    STATUS_RELEASED,
    STATUS_STALLED,
    STATUS_IMPLAUSIBLE,
    STATUS_HUNG,
    STATUS_CRASHED,
    STATUS_GPU_LOST,
    STATUS_ERROR,
    STATUS_COUNT
};

/* Who refused. */
enum layer {
    LAYER_ENGINE,
    LAYER_LIBRARY,
    LAYER_DRIVER,
    LAYER_PERMISSION,
    LAYER_CHIP,
    LAYER_OTHER_TOOL,
    LAYER_COUNT
};

/* What went wrong, where the status and the layer do not say enough. The names are public. */
enum cause {
    CAUSE_OTHER,
    CAUSE_DRIVER_STARTING,
    CAUSE_DRIVER_LATE,
    CAUSE_NO_NVML,
    CAUSE_VERSION_MISMATCH,
    CAUSE_NO_CUDA,
    CAUSE_NO_CUPTI,
    CAUSE_NO_SHIM,
    CAUSE_NO_GPM,
    CAUSE_SOURCE_OFF,
    CAUSE_NOT_COLLECTED,
    CAUSE_WHOLE_ONLY,
    CAUSE_RESOURCE_LIMIT,
    CAUSE_STATE_UNREADABLE,
    CAUSE_STATE_DAMAGED,
    CAUSE_COUNT
};

/* Plain data, so that it can cross a socket. */
struct reason {
    enum status status;
    enum layer layer;
    enum cause cause;
    int code;       /* the vendor library's own, or 0 */
    char text[244]; /* for people only: no code may decide by it */
};

/* Initialises a constant that has no cause of its own. */
#define FIXED_REASON(status, layer, text)   \
    {                                       \
        status, layer, CAUSE_OTHER, 0, text \
    }

const char *status_name(enum status status);
const char *layer_name(enum layer layer);
const char *cause_name(enum cause cause);

/* Fills *why, with the layer that usually gives this status, and returns the status. */
enum status reason_set(struct reason *why, enum status status, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* The same, with the status and the layer that go with the cause. */
enum status reason_set_cause(struct reason *why, enum cause cause, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* A lasting copy. Equal reasons share one, so pointers can be compared. Not thread-safe. */
const struct reason *reason_intern(const struct reason *why);
const struct reason *reason_of(enum status status, const char *format, ...) PRINTF_LIKE(2, 3);
const struct reason *reason_of_cause(enum cause cause, const char *text);

/* The same for trouble of warpgauge's own processes, which says nothing of a GPU or its driver. */
const struct reason *reason_ours(enum status status, const char *format, ...) PRINTF_LIKE(2, 3);
