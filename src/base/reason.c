#include "base/reason.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    INTERN_SLOTS = 4096,
    INTERN_LIMIT = INTERN_SLOTS / 2
};

static const struct {
    const char *name;
    enum layer layer;
} statuses[STATUS_COUNT] = {
    [STATUS_PENDING] = {"pending", LAYER_ENGINE},
    [STATUS_OK] = {"ok", LAYER_ENGINE},
    [STATUS_UNSUPPORTED] = {"unsupported", LAYER_CHIP},
    [STATUS_NO_DRIVER] = {"no_driver", LAYER_DRIVER},
    [STATUS_NO_LIBRARY] = {"no_library", LAYER_LIBRARY},
    [STATUS_NO_PERMISSION] = {"no_permission", LAYER_PERMISSION},
    [STATUS_BUSY] = {"busy", LAYER_OTHER_TOOL},
    [STATUS_PAUSED] = {"paused", LAYER_ENGINE},
    [STATUS_RELEASED] = {"released", LAYER_ENGINE},
    [STATUS_STALLED] = {"stalled", LAYER_DRIVER},
    [STATUS_IMPLAUSIBLE] = {"implausible", LAYER_DRIVER},
    [STATUS_HUNG] = {"hung", LAYER_DRIVER},
    [STATUS_CRASHED] = {"crashed", LAYER_LIBRARY},
    [STATUS_GPU_LOST] = {"gpu_lost", LAYER_CHIP},
    [STATUS_ERROR] = {"error", LAYER_DRIVER},
};

static const struct {
    const char *name;
    enum status status;
    enum layer layer;
} causes[CAUSE_COUNT] = {
    [CAUSE_OTHER] = {"other", STATUS_ERROR, LAYER_DRIVER},
    [CAUSE_DRIVER_STARTING] = {"driver_starting", STATUS_PENDING, LAYER_DRIVER},
    [CAUSE_DRIVER_LATE] = {"driver_late", STATUS_PENDING, LAYER_DRIVER},
    [CAUSE_NO_NVML] = {"no_nvml", STATUS_NO_DRIVER, LAYER_DRIVER},
    [CAUSE_VERSION_MISMATCH] = {"version_mismatch", STATUS_NO_DRIVER, LAYER_DRIVER},
    [CAUSE_NO_CUDA] = {"no_cuda", STATUS_NO_LIBRARY, LAYER_LIBRARY},
    [CAUSE_NO_CUPTI] = {"no_cupti", STATUS_NO_LIBRARY, LAYER_LIBRARY},
    [CAUSE_NO_SHIM] = {"no_shim", STATUS_NO_LIBRARY, LAYER_LIBRARY},
    [CAUSE_NO_GPM] = {"no_gpm", STATUS_UNSUPPORTED, LAYER_CHIP},
    [CAUSE_SOURCE_OFF] = {"source_off", STATUS_UNSUPPORTED, LAYER_ENGINE},
    [CAUSE_NOT_COLLECTED] = {"not_collected", STATUS_UNSUPPORTED, LAYER_ENGINE},
    [CAUSE_WHOLE_ONLY] = {"whole_only", STATUS_UNSUPPORTED, LAYER_ENGINE},
    [CAUSE_RESOURCE_LIMIT] = {"resource_limit", STATUS_ERROR, LAYER_ENGINE},
    [CAUSE_STATE_UNREADABLE] = {"state_unreadable", STATUS_ERROR, LAYER_ENGINE},
    [CAUSE_STATE_DAMAGED] = {"state_damaged", STATUS_ERROR, LAYER_ENGINE},
};

const char *status_name(enum status status)
{
    return statuses[status].name;
}

const char *layer_name(enum layer layer)
{
    static const char *const names[LAYER_COUNT] = {
        [LAYER_ENGINE] = "engine", [LAYER_LIBRARY] = "library",
        [LAYER_DRIVER] = "driver", [LAYER_PERMISSION] = "permission",
        [LAYER_CHIP] = "chip",     [LAYER_OTHER_TOOL] = "other_tool",
    };

    return names[layer];
}

const char *cause_name(enum cause cause)
{
    return causes[cause].name;
}

PRINTF_LIKE(3, 0)
static void fill(struct reason *why, enum status status, const char *format, va_list arguments)
{
    /* Built apart, because an argument may be the text that is being replaced. */
    struct reason fresh = {.status = status, .layer = statuses[status].layer};

    vsnprintf(fresh.text, sizeof(fresh.text), format, arguments);
    *why = fresh;
}

enum status reason_set(struct reason *why, enum status status, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    fill(why, status, format, arguments);
    va_end(arguments);
    return status;
}

enum status reason_set_cause(struct reason *why, enum cause cause, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    fill(why, causes[cause].status, format, arguments);
    va_end(arguments);
    why->layer = causes[cause].layer;
    why->cause = cause;
    return why->status;
}

static bool same(const struct reason *a, const struct reason *b)
{
    return a->status == b->status && a->layer == b->layer && a->cause == b->cause &&
           a->code == b->code && strcmp(a->text, b->text) == 0;
}

const struct reason *reason_intern(const struct reason *why)
{
    static struct reason *slots[INTERN_SLOTS];
    static struct reason brief[STATUS_COUNT];
    static size_t used;
    size_t at = why->status;

    for (const char *c = why->text; *c != '\0'; c++)
        at = at * 31 + (unsigned char)*c;
    for (at %= INTERN_SLOTS; slots[at] != NULL; at = (at + 1) % INTERN_SLOTS) {
        if (same(slots[at], why))
            return slots[at];
    }
    /* Ever-changing sentences must not grow the process: past the limit only the status stays. */
    if (used == INTERN_LIMIT) {
        reason_set(&brief[why->status], why->status, "%s", status_name(why->status));
        return &brief[why->status];
    }
    used++;
    slots[at] = xcalloc(1, sizeof(*why));
    *slots[at] = *why;
    return slots[at];
}

const struct reason *reason_of(enum status status, const char *format, ...)
{
    struct reason why;
    va_list arguments;

    va_start(arguments, format);
    fill(&why, status, format, arguments);
    va_end(arguments);
    return reason_intern(&why);
}

const struct reason *reason_of_cause(enum cause cause, const char *text)
{
    struct reason why;

    reason_set_cause(&why, cause, "%s", text);
    return reason_intern(&why);
}

const struct reason *reason_ours(enum status status, const char *format, ...)
{
    struct reason why;
    va_list arguments;

    va_start(arguments, format);
    fill(&why, status, format, arguments);
    va_end(arguments);
    why.layer = LAYER_ENGINE;
    return reason_intern(&why);
}
