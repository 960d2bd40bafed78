#include "inject/fault.h"

#include "base/clock.h"
#include "inject/fault_table.h"
#include "inject/whole_number.h"
#include "sources/nvidia/abi/cuda_abi.h"
#include "sources/nvidia/abi/cupti_abi.h"
#include "sources/nvidia/abi/nvml_abi.h"

#include <limits.h>
#include <string.h>

#define MAX_SECONDS 1000000
#define MAX_NUMBER 1000000

/* The keys that only some kinds take. */
enum {
    CALL = 1,
    CODE = 2,
    COUNT = 4,
    LOCK = 8,
    DELAY = 16,
    FIELD = 32,
    INSTANCE = 64
};

static const struct fault_kind_row {
    const char *name;
    unsigned keys;
    enum fault_until until;
    int code;
    const char *help;
} kinds[] = {
    [FAULT_XID] = {"xid", CODE | COUNT | INSTANCE, UNTIL_CLEARED, 31,
                   "NVML reports an Xid (default 31)"},
    [FAULT_FROZEN] = {"frozen", 0, UNTIL_SESSION, 0, "every activity counter stands still"},
    [FAULT_FROZEN_SM] = {"frozen-sm", 0, UNTIL_SESSION, 0,
                         "the same, but PCIe, NVLink and DRAM keep counting"},
    [FAULT_EMPTY] = {"empty", 0, UNTIL_SESSION, 0, "PM sampling decodes no samples"},
    [FAULT_STILL] = {"still", 0, UNTIL_SESSION, 0, "PM time stamps and elapsed cycles stand still"},
    [FAULT_OVERFLOW] = {"overflow", COUNT, UNTIL_SESSION, 0, "the PM sampling buffer overflows"},
    [FAULT_IMPOSSIBLE] = {"impossible", CALL | COUNT, UNTIL_CLEARED, 0,
                          "ratios read 129%, or the named call gives a huge placeholder"},
    [FAULT_BUSY] = {"busy", CALL | COUNT, UNTIL_CLEARED, 0, "another tool holds the counters"},
    [FAULT_DENIED] = {"denied", CALL | COUNT, UNTIL_CLEARED, 0, "the counters need more privilege"},
    [FAULT_ERROR] = {"error", CALL | CODE | COUNT | FIELD, UNTIL_CLEARED, 999,
                     "calls fail with a code (default 999)"},
    [FAULT_HANG] = {"hang", CALL | COUNT | LOCK, UNTIL_CLEARED, 0,
                    "calls block until the fault ends"},
    [FAULT_CRASH] = {"crash", CALL | COUNT, UNTIL_CLEARED, 0, "calls crash their process"},
    [FAULT_LOST] = {"lost", 0, UNTIL_CLEARED, 0, "the GPU has fallen off the bus"},
    [FAULT_NO_DRIVER] = {"no-driver", 0, UNTIL_CLEARED, 0, "the kernel driver is not loaded"},
    [FAULT_MISMATCH] = {"mismatch", 0, UNTIL_CLEARED, 0,
                        "the driver and its libraries differ in version"},
    [FAULT_SLOW] = {"slow", CALL | COUNT | LOCK | DELAY, UNTIL_CLEARED, 0,
                    "each call takes a while (default 1 s)"},
};
_Static_assert(ARRAY_LEN(kinds) == FAULT_KIND_COUNT, "a kind has no row");

static const char *const until_names[UNTIL_COUNT] = {"cleared", "session", "worker"};

#define NAME(symbol, ...) #symbol,
static const char *const call_names[] = {NVML_FUNCTIONS(NAME) CUDA_FUNCTIONS(NAME)
                                             CUPTI_FUNCTIONS(NAME)};

const char *fault_kind_name(enum fault_kind kind)
{
    return kinds[kind].name;
}

void fault_kinds_describe(struct buffer *out)
{
    for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
        buffer_printf(out, "  %-12s%s\n", kinds[i].name, kinds[i].help);
}

static bool is_text(const json_t *value, const char *text)
{
    return json_is_string(value) && strcmp(json_string_value(value), text) == 0;
}

/* Starts the message about a bad value; the caller goes on to say what would be good. */
static void complain(const char *key, const json_t *value, struct buffer *error)
{
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_COMPACT);

    buffer_printf(error, "the fault's \"%s\" is %.80s; it must be ", key,
                  text != NULL ? text : "missing");
    free(text);
}

static bool refuse(const char *key, const json_t *value, const char *wanted, struct buffer *error)
{
    complain(key, value, error);
    buffer_add(error, wanted);
    return false;
}

static bool parse_kind(const json_t *value, struct fault *out, struct buffer *error)
{
    for (enum fault_kind kind = 0; kind < FAULT_KIND_COUNT; kind++) {
        if (is_text(value, kinds[kind].name)) {
            *out = (struct fault){.kind = kind,
                                  .until = kinds[kind].until,
                                  .code = kinds[kind].code,
                                  .count = kind == FAULT_XID,
                                  .instance = UINT_MAX,
                                  .delay_ns = SECOND};
            return true;
        }
    }
    complain("kind", value, error);
    for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
        buffer_printf(error, "%s%s", i == 0 ? "one of " : ", ", kinds[i].name);
    return false;
}

static bool parse_until(const json_t *value, struct fault *out, struct buffer *error)
{
    for (out->until = 0; out->until < UNTIL_COUNT; out->until++) {
        if (is_text(value, until_names[out->until]))
            return true;
    }
    return refuse("until", value, "session, worker or cleared", error);
}

static bool parse_call(const json_t *value, struct fault *out, struct buffer *error)
{
    for (size_t i = 0; i < ARRAY_LEN(call_names); i++) {
        if (is_text(value, call_names[i])) {
            TEXT_COPY(out->call, call_names[i]);
            return true;
        }
    }
    return refuse("call", value,
                  "an NVML, CUDA or CUPTI function that warpgauge uses, such as nvmlInit_v2",
                  error);
}

static bool parse_seconds(const char *key, const json_t *value, int64_t *out_ns,
                          struct buffer *error)
{
    double seconds = json_number_value(value);

    if (!json_is_number(value) || seconds < 0 || seconds > MAX_SECONDS)
        return refuse(key, value, "a number of seconds from 0 to 1000000", error);
    *out_ns = (int64_t)(seconds * 1e9);
    return true;
}

static bool parse_number(const char *key, const json_t *value, int64_t *out, struct buffer *error)
{
    return (whole_number_of(value, out) && *out >= 1 && *out <= MAX_NUMBER) ||
           refuse(key, value, "a whole number from 1 to 1000000", error);
}

static bool takes(const struct fault *fault, unsigned flag, const char *key, struct buffer *error)
{
    if ((kinds[fault->kind].keys & flag) != 0)
        return true;
    buffer_printf(error, "the fault \"%s\" takes no \"%s\"", kinds[fault->kind].name, key);
    return false;
}

/* Leaves the delay in begin_ns and the duration in end_ns. */
static bool parse_key(const char *key, const json_t *value, struct fault *out, struct buffer *error)
{
    if (strcmp(key, "kind") == 0)
        return true;
    if (strcmp(key, "after") == 0)
        return parse_seconds(key, value, &out->begin_ns, error);
    if (strcmp(key, "seconds") == 0)
        return parse_seconds(key, value, &out->end_ns, error);
    if (strcmp(key, "until") == 0)
        return parse_until(value, out, error);
    if (strcmp(key, "call") == 0)
        return takes(out, CALL, key, error) && parse_call(value, out, error);
    if (strcmp(key, "count") == 0)
        return takes(out, COUNT, key, error) && parse_number(key, value, &out->count, error);
    if (strcmp(key, "delay") == 0)
        return takes(out, DELAY, key, error) && parse_seconds(key, value, &out->delay_ns, error);
    if (strcmp(key, "field") == 0)
        return takes(out, FIELD, key, error) && parse_number(key, value, &out->field, error);
    if (strcmp(key, "instance") == 0)
        return takes(out, INSTANCE, key, error) &&
               ((whole_number_of(value, &out->instance) && out->instance >= 0 &&
                 out->instance <= UINT8_MAX) ||
                refuse(key, value, "a whole number from 0 to 255", error));
    if (strcmp(key, "code") == 0) {
        int64_t code = 0;
        bool good = takes(out, CODE, key, error) && parse_number(key, value, &code, error);
        out->code = (int)code;
        return good;
    }
    if (strcmp(key, "lock") == 0) {
        out->lock = json_is_true(value);
        return takes(out, LOCK, key, error) &&
               (json_is_boolean(value) || refuse(key, value, "true or false", error));
    }
    buffer_printf(error,
                  "a fault has no key \"%.80s\"; its keys are kind, gpu, after, seconds, count, "
                  "call, code, until, lock, delay, field and instance",
                  key);
    return false;
}

static bool parse_object(const json_t *json, int64_t now_ns, struct fault *out,
                         struct buffer *error)
{
    const char *key;
    json_t *value;

    if (!json_is_object(json)) {
        buffer_add(error, "a fault must be a JSON object, such as {\"kind\": \"frozen\"}");
        return false;
    }
    if (json_object_get(json, "gpu") != NULL) {
        buffer_add(error, "name the GPU in \"gpus\", not in the fault");
        return false;
    }
    if (!parse_kind(json_object_get(json, "kind"), out, error))
        return false;
    out->end_ns = NEVER;
    json_object_foreach((json_t *)json, key, value) {
        if (!parse_key(key, value, out, error))
            return false;
    }
    out->begin_ns += now_ns;
    if (out->end_ns != NEVER)
        out->end_ns += out->begin_ns;
    return true;
}

bool fault_parse(const char *text, int64_t now_ns, struct fault *out, struct buffer *error)
{
    json_t *json = json_loads(text, 0, NULL);
    bool good = parse_object(json, now_ns, out, error);

    json_decref(json);
    return good;
}
