#include "tool/loads.h"

#include "base/buffer.h"
#include "base/clock.h"

#include <math.h>
#include <string.h>

#define IDLE_PCIE_BYTES_PER_S 524288.0
#define MAX_BYTES_PER_S 1e13
#define MAX_PHASE_SECONDS 1e6

enum {
    POWER_CAP_EVENTS = 0x4,
    THERMAL_EVENTS = 0x60,
    MAX_CLOCK_EVENTS = 0xffff,
};

static const struct {
    const char *key;
    double max;
} settable[] = {
    [Q_UTIL] = {"util", 100},
    [Q_GRAPHICS] = {"graphics", 1},
    [Q_SM] = {"sm", 1},
    [Q_OCCUPANCY] = {"occupancy", 1},
    [Q_TENSOR] = {"tensor", 1},
    [Q_HMMA] = {"hmma", 1},
    [Q_IMMA] = {"imma", 1},
    [Q_DMMA] = {"dmma", 1},
    [Q_DRAM] = {"dram", 1},
    [Q_FP64] = {"fp64", 1},
    [Q_FP32] = {"fp32", 1},
    [Q_FP16] = {"fp16", 1},
    [Q_INTEGER] = {"integer", 1},
    [Q_PCIE_TX] = {"pcie_tx", MAX_BYTES_PER_S},
    [Q_PCIE_RX] = {"pcie_rx", MAX_BYTES_PER_S},
    [Q_NVLINK_TX] = {"nvlink_tx", MAX_BYTES_PER_S},
    [Q_NVLINK_RX] = {"nvlink_rx", MAX_BYTES_PER_S},
    [Q_POWER_W] = {"power_w", 1e4},
    [Q_TEMPERATURE_C] = {"temperature_c", 1e3},
    [Q_MEMORY_USED_MIB] = {"memory_used_mib", 0}, /* the limit is the profile's */
    [Q_CLOCK_EVENTS] = {"clock_events", MAX_CLOCK_EVENTS},
};

#define KERNELS(util, graphics, sm, occupancy)                                                \
    [Q_UTIL] = (util), [Q_GRAPHICS] = (graphics), [Q_SM] = (sm), [Q_OCCUPANCY] = (occupancy), \
    [Q_MEMORY_USED_MIB] = 2048

static const struct named_load {
    const char *name;
    bool one_sm; /* SM activity and occupancy are those of a single SM */
    struct quantities level;
} named_loads[] = {
    {"idle", false, {{0}}},
    {"tensor",
     false,
     {{KERNELS(98, 0.978, 0.943, 0.139), [Q_TENSOR] = 0.916, [Q_HMMA] = 0.916, [Q_DRAM] = 0.233}}},
    {"fp32", false, {{KERNELS(97, 0.978, 0.947, 0.118), [Q_FP32] = 0.76, [Q_DRAM] = 0.04}}},
    {"memory", false, {{KERNELS(99, 0.987, 0.981, 0.823), [Q_DRAM] = 0.887}}},
    {"one-thread", true, {{KERNELS(99, 0.991, 0.991, 0.991 / 64)}}},
    {"half-duty", true, {{KERNELS(48, 0.487, 0.487, 0.487 / 64)}}},
    {"copy", false, {{KERNELS(99, 0.0001, 0, 0), [Q_DRAM] = 0.016, [Q_PCIE_RX] = 52216.0 * MIB}}},
    {"tiny-copy", false, {{KERNELS(99, 0, 0, 0), [Q_PCIE_TX] = 2e6, [Q_PCIE_RX] = 4e6}}},
    {"ffma", false, {{KERNELS(100, 0.999, 0.995, 0.95), [Q_FP32] = 0.97}}},
    {"dfma", false, {{KERNELS(100, 0.999, 0.998, 0.95), [Q_FP64] = 0.996}}},
    {"hfma2", false, {{KERNELS(100, 0.999, 0.995, 0.95), [Q_FP16] = 0.92, [Q_TENSOR] = 0.92}}},
};

static bool fail_unknown_load(const struct place *place, const char *name)
{
    struct buffer names = {0};

    for (size_t i = 0; i < ARRAY_LEN(named_loads); i++)
        buffer_printf(&names, "%s%s", i ? ", " : "", named_loads[i].name);
    place_fail(place, "unknown load \"%s\"; the loads are %s", name, names.data);
    buffer_free(&names);
    return false;
}

static bool read_name(const struct place *place, const struct profile *profile,
                      struct quantities *level)
{
    const char *name = "idle";

    if (!read_text(place, 64, &name))
        return false;
    for (size_t i = 0; i < ARRAY_LEN(named_loads); i++) {
        if (strcmp(named_loads[i].name, name) != 0)
            continue;
        *level = named_loads[i].level;
        level->of[Q_POWER_W] = level->of[Q_TEMPERATURE_C] = NAN;
        if (named_loads[i].one_sm) {
            level->of[Q_SM] /= profile->sm_count;
            level->of[Q_OCCUPANCY] /= profile->sm_count;
        }
        return true;
    }
    return fail_unknown_load(place, name);
}

static bool read_values(const struct place *place, const struct profile *profile, bool is_phase,
                        struct quantities *level)
{
    const char *keys[ARRAY_LEN(settable) + 3] = {0};
    struct place like = place_member(place, "like");

    for (size_t q = 0; q < ARRAY_LEN(settable); q++)
        keys[q] = settable[q].key;
    keys[ARRAY_LEN(settable)] = "like";
    keys[ARRAY_LEN(settable) + 1] = is_phase ? "seconds" : NULL;
    if (!expect_object(place, keys) || !read_name(&like, profile, level))
        return false;
    for (size_t q = 0; q < ARRAY_LEN(settable); q++) {
        struct place value = place_member(place, settable[q].key);
        double max =
            q == Q_MEMORY_USED_MIB ? profile->memory_mib - profile->reserved_mib : settable[q].max;
        if (!read_number(&value, 0, max, &level->of[q]))
            return false;
    }
    return true;
}

/* Fills in what follows from the rest. */
static void derive(const struct profile *profile, double *of)
{
    double busiest = fmax(fmax(of[Q_TENSOR], of[Q_DRAM]), fmax(of[Q_FP32], of[Q_FP64]));
    double effort = 0.001 * of[Q_UTIL] + 0.25 * of[Q_SM] + 0.6 * busiest;
    unsigned events = (unsigned)of[Q_CLOCK_EVENTS];

    if (isnan(of[Q_POWER_W]))
        of[Q_POWER_W] = round(profile->idle_w + effort * (profile->limit_w - profile->idle_w));
    if (isnan(of[Q_TEMPERATURE_C]))
        of[Q_TEMPERATURE_C] = round(32 + 35 * effort);
    for (size_t q = Q_PCIE_TX; q <= Q_PCIE_RX; q++)
        if (of[q] == 0)
            of[q] = IDLE_PCIE_BYTES_PER_S;
    of[Q_POWER_CAPPED] = (events & POWER_CAP_EVENTS) != 0;
    of[Q_OVERHEATED] = (events & THERMAL_EVENTS) != 0;
}

static bool read_phase(const struct place *place, const struct profile *profile, struct phase *out)
{
    struct place duration = place_member(place, "seconds");
    double seconds = 0;

    if (!read_values(place, profile, true, &out->level))
        return false;
    if (duration.value == NULL)
        return place_fail(&duration, "missing; every phase needs a length");
    if (!read_number(&duration, 0.001, MAX_PHASE_SECONDS, &seconds))
        return false;
    out->duration_ns = llround(seconds * 1e9);
    return true;
}

static bool read_phases(const struct place *place, const struct profile *profile, struct load *out)
{
    size_t count = json_array_size(place->value);

    if (count == 0 || count > MAX_PHASES)
        return place_fail(place, "expected 1 to %d phases", MAX_PHASES);
    out->phase_count = (unsigned)count;
    for (size_t i = 0; i < count; i++) {
        struct place phase = place_element(place, i);
        if (!read_phase(&phase, profile, &out->phases[i]))
            return false;
    }
    return true;
}

bool read_load(const struct place *place, const struct profile *profile, struct load *out)
{
    bool ok;

    *out = (struct load){.phase_count = 1, .phases[0].duration_ns = SECOND};
    if (json_is_array(place->value))
        ok = read_phases(place, profile, out);
    else if (json_is_object(place->value))
        ok = read_values(place, profile, false, &out->phases[0].level);
    else if (place->value == NULL || json_is_string(place->value))
        ok = read_name(place, profile, &out->phases[0].level);
    else
        ok = place_fail(place, "expected a load's name, an object of values or an array of phases");
    for (unsigned i = 0; ok && i < out->phase_count; i++)
        derive(profile, out->phases[i].level.of);
    return ok;
}
