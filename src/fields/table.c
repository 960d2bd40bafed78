/* The field table. Its rows are in rows/, split by range of id. */
#include "fields/field.h"

#include "fields/catalog_fields.h"

#include <stdlib.h>

/* Far beyond any real GPU: these catch placeholders and garbage, not unusual readings. */
#define MAX_CELSIUS 200
#define MAX_MHZ 1e5
#define MAX_WATTS 2e4
#define MAX_MIB 1e8
#define MAX_REPAIRS 1e6
#define MAX_PCIE_RATE 2e12
#define MAX_LINK_RATE 2e13
#define MAX_COUNT 9e18 /* the placeholders for "no value" lie just under 2^63 */

/* GPM calls its PCIe unit MiB/s, but against the hardware's byte counters it is 1000 KiB/s. */
#define GPM_PCIE_UNIT 1024000

/* Every row starts with the id, the name and the aliases; most end with the help text. */
#define ROW(id_, name_, aliases_, kind_, type_, ...) \
    {.id = id_,                                      \
     .name = name_,                                  \
     .aliases = aliases_,                            \
     .kind = KIND_##kind_,                           \
     .type = TYPE_##type_,                           \
     __VA_ARGS__},

#define LACKING(id, name, aliases, type) \
    ROW(id, name, aliases, LACKING, type, .help = "A DCGM field that warpgauge does not collect.")
#define REPLACED(id, name, aliases, text) ROW(id, name, aliases, LACKING, INTEGER, .help = (text))
#define DERIVED(id, name, aliases, text) ROW(id, name, aliases, DERIVED, INTEGER, .help = (text))

/* Device fields. `call`, `argument` and `part` are those of struct nvml_recipe. */
#define SCALED(id, name, aliases, type, call, argument, part, factor, most, text)                  \
    ROW(id, name, aliases, DEVICE, type, .nvml = {CALL_##call, part, argument}, .scale = (factor), \
        .limit = (most), .help = (text))
#define INTEGER(id, name, aliases, call, argument, part, most, text) \
    SCALED(id, name, aliases, INTEGER, call, argument, part, 0, most, text)
#define TEXT(id, name, aliases, call, argument, text) \
    SCALED(id, name, aliases, TEXT, call, argument, 0, 0, 0, text)

/* Profiling fields. `gpm` is the id of the GPM metric. */
#define RATIO(id, name, aliases, gpm, busy_unit, text)                             \
    ROW(id, name, aliases, MEAN, REAL, .gpm_id = (gpm), .scale = 0.01, .limit = 1, \
        .unit = (busy_unit), .help = (text))
#define PERCENT(id, name, aliases, gpm, text) \
    ROW(id, name, aliases, MEAN, INTEGER, .gpm_id = (gpm), .limit = 100, .help = (text))
#define PCIE_RATE(id, name, aliases, gpm, text)                                    \
    ROW(id, name, aliases, MEAN, INTEGER, .gpm_id = (gpm), .scale = GPM_PCIE_UNIT, \
        .limit = MAX_PCIE_RATE, .help = (text))
#define LINK_RATE(id, name, aliases, gpm, text)                                                  \
    ROW(id, name, aliases, MEAN, INTEGER, .gpm_id = (gpm), .scale = MIB, .limit = MAX_LINK_RATE, \
        .help = (text))
#define PER_LINK(id, name, aliases, gpm, text)                                                   \
    ROW(id, name, aliases, MEAN, INTEGER, .gpm_id = (gpm), .scale = MIB, .limit = MAX_LINK_RATE, \
        .links = 18, .help = (text))
#define TOTAL(id, name, aliases, gpm, text) \
    ROW(id, name, aliases, CUMULATIVE, INTEGER, .gpm_id = (gpm), .limit = MAX_COUNT, .help = (text))

static const struct field fields[] = {
/* clang-format off */
#include "fields/rows/identity.inc"
#include "fields/rows/operation.inc"
#include "fields/rows/memory_errors.inc"
#include "fields/rows/nvlink.inc"
#include "fields/rows/virtual.inc"
#include "fields/rows/nvswitch.inc"
#include "fields/rows/profiling.inc"
#include "fields/rows/interconnect.inc"
#include "fields/rows/management.inc"
#include "fields/rows/exporter.inc"
    /* clang-format on */
};

size_t field_count(void)
{
    return ARRAY_LEN(fields);
}

const struct field *field_at(size_t index)
{
    return &fields[index];
}

size_t field_index(const struct field *field)
{
    return (size_t)(field - fields);
}

static int compare_id(const void *key, const void *row)
{
    unsigned wanted = *(const unsigned *)key;
    unsigned id = ((const struct field *)row)->id;

    return (wanted > id) - (wanted < id);
}

const struct field *field_by_id(unsigned id)
{
    if (id >= FIRST_CATALOG_FIELD)
        return catalog_field_by_id(id);
    return bsearch(&id, fields, ARRAY_LEN(fields), sizeof(fields[0]), compare_id);
}
