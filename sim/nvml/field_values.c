/* NVML's numbered fields, and the functions that report the same counts. */
#include "base/clock.h"
#include "nvml/entry.h"

#include <limits.h>

#define JUNK UINT64_C(0x7ffffffffffffff2)

enum {
    FIELD_FIRST_ECC_TOTAL = 3,
    FIELD_RETIRED_SBE = 29,
    FIELD_RETIRED_DBE = 30,
    FIELD_FLIT_ERRORS = 32, /* of link 0, as are the next three */
    FIELD_DATA_ERRORS = 39,
    FIELD_LINK_REPLAYS = 46,
    FIELD_LINK_RECOVERIES = 53,
    FIELD_LINK_COUNT = 91,
    FIELD_PCIE_REPLAYS = 94,
    FIELD_C2C_ERRORS = 231,
    FIELD_FIRST_AFTER_470 = 161,
    FIELD_RECOVERY_ACTION = 230,
    LINKS_WITH_FIELDS = 6,
    MEMORY_COOLER_BY_C = 4,
};

enum source {
    ZERO,
    ONE,
    LEVEL,
    TOTAL,
    ENERGY,
    LINK_TOTAL, /* the scope is one link, or UINT_MAX for all */
    MEMORY_TEMPERATURE,
    LINK_COUNT,
    LINK_STATE,
};

static const struct field {
    unsigned first_id, last_id;
    unsigned needs;
    enum nvml_value_type type;
    enum source source;
    enum quantity quantity;
    double scale;
} fields[] = {
#define COUNT(first, last, features, as)           \
    {                                              \
        first, last, features, as, ZERO, Q_UTIL, 0 \
    }
    {1, 2, HAS_ECC, NVML_AS_UINT, ONE, Q_UTIL, 1},
    COUNT(FIELD_FIRST_ECC_TOTAL, 6, HAS_ECC, NVML_AS_ULONGLONG),
    COUNT(FIELD_RETIRED_SBE, 31, HAS_RETIRED_PAGES, NVML_AS_UINT),
    COUNT(32, 59, HAS_NVLINK, NVML_AS_ULONGLONG), /* link errors */
    COUNT(76, 81, 0, NVML_AS_ULONGLONG),          /* time held back for other causes */
    COUNT(FIELD_PCIE_REPLAYS, FIELD_PCIE_REPLAYS, 0, NVML_AS_UINT),
    COUNT(142, 145, HAS_REMAPPED_ROWS, NVML_AS_UINT),
    COUNT(160, 163, HAS_NVLINK, NVML_AS_ULONGLONG), /* more link errors */
    COUNT(173, 173, 0, NVML_AS_UINT),               /* corrected PCIe errors */
    COUNT(270, 271, 0, NVML_AS_ULONGLONG),          /* time held back by the hardware */
    COUNT(FIELD_RECOVERY_ACTION, FIELD_RECOVERY_ACTION, 0, NVML_AS_UINT),
    {74, 74, 0, NVML_AS_ULONGLONG, TOTAL, Q_POWER_CAPPED, 1e9},
    {75, 75, 0, NVML_AS_ULONGLONG, TOTAL, Q_OVERHEATED, 1e9},
    {82, 82, HAS_MEMORY_SENSOR, NVML_AS_UINT, MEMORY_TEMPERATURE, Q_TEMPERATURE_C, 1},
    {83, 83, HAS_ENERGY, NVML_AS_ULONGLONG, ENERGY, Q_POWER_W, 1e3},
    {FIELD_LINK_COUNT, FIELD_LINK_COUNT, HAS_NVLINK, NVML_AS_UINT, LINK_COUNT, Q_UTIL, 1},
    {138, 138, HAS_NVLINK, NVML_AS_ULONGLONG, LINK_TOTAL, Q_NVLINK_TX, 1.0 / 1024},
    {139, 139, HAS_NVLINK, NVML_AS_ULONGLONG, LINK_TOTAL, Q_NVLINK_RX, 1.0 / 1024},
    {165, 165, HAS_NVLINK, NVML_AS_UINT, LINK_STATE, Q_UTIL, 1},
    {186, 186, 0, NVML_AS_UINT, LEVEL, Q_POWER_W, 1e3},
    {269, 269, 0, NVML_AS_ULONGLONG, TOTAL, Q_OVERHEATED, 1e9},
};

static const struct field *find_field(unsigned id)
{
    for (size_t i = 0; i < ARRAY_LEN(fields); i++)
        if (id >= fields[i].first_id && id <= fields[i].last_id)
            return &fields[i];
    return NULL;
}

static double measure(const struct gpu *gpu, const struct field *field, unsigned scope)
{
    int64_t now_ns = clock_now_ns();
    double total = timeline_total(&gpu->timeline, now_ns).of[field->quantity] * field->scale;
    double level = timeline_level(&gpu->timeline, now_ns).of[field->quantity];

    switch (field->source) {
    case ONE:
        return 1;
    case LEVEL:
        return level * field->scale;
    case TOTAL:
        return total;
    case ENERGY:
        return gpu_joules(gpu, now_ns) * field->scale;
    case LINK_TOTAL:
        return scope == UINT_MAX ? total : total / gpu_profile(gpu)->nvlinks;
    case MEMORY_TEMPERATURE:
        return level > MEMORY_COOLER_BY_C ? level - MEMORY_COOLER_BY_C : 0;
    case LINK_COUNT:
        return gpu_profile(gpu)->nvlinks;
    case LINK_STATE:
        return (gpu->links_down >> scope & 1) == 0;
    default:
        return 0;
    }
}

static int read_field(const struct gpu *gpu, unsigned id, unsigned scope, uint64_t *value)
{
    const struct field *field = find_field(id);

    for (unsigned i = 0; i < gpu->field_count; i++) {
        if (gpu->fields[i].id == id) {
            *value = (uint64_t)gpu->fields[i].value;
            return gpu->fields[i].supported ? NVML_OK : NVML_NOT_SUPPORTED;
        }
    }
    if (field == NULL || !gpu_has(gpu, field->needs) ||
        (id >= FIELD_FIRST_AFTER_470 && nvml_world()->driver == OLD_DRIVER))
        return NVML_NOT_SUPPORTED;
    if (field->source == LINK_TOTAL && scope != UINT_MAX && scope >= gpu_profile(gpu)->nvlinks)
        return NVML_INVALID_ARGUMENT;
    if (field->source == LINK_STATE && scope >= gpu_profile(gpu)->nvlinks)
        return NVML_INVALID_ARGUMENT;
    *value = (uint64_t)measure(gpu, field, scope);
    return NVML_OK;
}

static void fill_entry(const struct gpu *gpu, struct nvml_field_value *entry)
{
    const struct field *field = find_field(entry->id);
    uint64_t value = 0;

    entry->result = read_field(gpu, entry->id, entry->scope, &value);
    entry->timestamp_us = clock_wall_ns() / 1000;
    entry->latency_us = 0;
    entry->type = field ? (int)field->type : NVML_AS_ULONGLONG;
    entry->value.as_uint64 = JUNK; /* stays in a failed entry, and beside a 32-bit value */
    if (entry->result == NVML_OK && entry->type == NVML_AS_UINT)
        entry->value.as_uint = (unsigned)value;
    else if (entry->result == NVML_OK)
        entry->value.as_uint64 = value;
}

int nvmlDeviceGetFieldValues(struct nvml_device *device, int count,
                             struct nvml_field_value *entries)
{
    ENTER_DEVICE(device, entries && count > 0);
    for (int i = 0; i < count; i++) {
        fill_entry(gpu_of(device), &entries[i]);
        /* As driver 580 does on an H100. */
        if (entries[i].id == FIELD_C2C_ERRORS && entries[i].result == NVML_NOT_SUPPORTED)
            break;
    }
    return NVML_OK;
}

int nvmlDeviceGetPcieReplayCounter(struct nvml_device *device, unsigned *count)
{
    uint64_t replays;

    ENTER_DEVICE(device, count);
    RETURN_IF_REFUSED(read_field(gpu_of(device), FIELD_PCIE_REPLAYS, 0, &replays));
    *count = (unsigned)replays;
    return NVML_OK;
}

int nvmlDeviceGetRetiredPages(struct nvml_device *device, int cause, unsigned *count,
                              uint64_t *addresses)
{
    unsigned id = cause == 0 ? FIELD_RETIRED_SBE : FIELD_RETIRED_DBE;
    uint64_t pages;

    ENTER_DEVICE(device, count && (addresses || *count == 0) && (cause == 0 || cause == 1));
    RETURN_IF_REFUSED(read_field(gpu_of(device), id, 0, &pages));
    unsigned room = *count;
    *count = (unsigned)pages;
    if (pages > room)
        return NVML_INSUFFICIENT_SIZE;
    for (unsigned i = 0; i < pages; i++)
        addresses[i] = (uint64_t)(i + 1) << 16;
    return NVML_OK;
}

/* Every error that a scenario sets is in device memory. */
int nvmlDeviceGetMemoryErrorCounter(struct nvml_device *device, int kind, int span, int place,
                                    uint64_t *count)
{
    ENTER_DEVICE(device, count && (unsigned)kind <= 1 && (unsigned)span <= 1 &&
                             (unsigned)place <= NVML_IN_SRAM);
    unsigned total = FIELD_FIRST_ECC_TOTAL + (unsigned)(2 * span + kind);
    bool merged = profile_of(device)->architecture >= NVML_ARCH_TURING;

    if (place != NVML_IN_DRAM && (merged ? place != NVML_IN_SRAM : place > NVML_IN_TEXTURE))
        return NVML_NOT_SUPPORTED;
    RETURN_IF_REFUSED(read_field(gpu_of(device), total, 0, count));
    if (place != NVML_IN_DRAM)
        *count = 0;
    return NVML_OK;
}

int nvmlDeviceGetNvLinkErrorCounter(struct nvml_device *device, unsigned link, int kind,
                                    uint64_t *count)
{
    static const unsigned first_ids[] = {FIELD_LINK_REPLAYS, FIELD_LINK_RECOVERIES,
                                         FIELD_FLIT_ERRORS, FIELD_DATA_ERRORS};

    ENTER_DEVICE(device, count && (size_t)kind < ARRAY_LEN(first_ids));
    if (!gpu_has(gpu_of(device), HAS_NVLINK))
        return NVML_NOT_SUPPORTED;
    if (link >= profile_of(device)->nvlinks)
        return NVML_INVALID_ARGUMENT;
    *count = 0;
    return link < LINKS_WITH_FIELDS ? read_field(gpu_of(device), first_ids[kind] + link, 0, count)
                                    : NVML_OK;
}
