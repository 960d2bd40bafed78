/* Every field that we know, one row each. Exporter, commands and reference all walk this table. */
#pragma once

#include "model/entity.h"
#include "model/fields/nvml_recipe.h"

/* The fields that code refers to by id. Ids are DCGM's. */
enum field_id {
    FIELD_MINOR_NUMBER = 55,
    FIELD_PCI_PATHS = 60,
    FIELD_LINK_ENDS = 61,
    FIELD_NVLINK_PEERS = 64,
    FIELD_MIG_MODE = 67,
    FIELD_INFOROM_VALID = 84,
    FIELD_SM_CLOCK = 100,
    FIELD_MEMORY_CLOCK = 101,
    FIELD_CLOCK_EVENTS = 112,
    FIELD_TEMPERATURE = 150,
    FIELD_POWER = 155,
    FIELD_ENERGY = 156,
    FIELD_POWER_LIMIT = 164,
    FIELD_GPU_UTIL = 203,
    FIELD_XID = 230,
    FIELD_PCIE_GENERATION = 237,
    FIELD_PCIE_LANES = 238,
    FIELD_MEMORY_TOTAL = 250,
    FIELD_MEMORY_USED = 252,
    FIELD_SRAM_EXCEEDED = 346,
    FIELD_NVLINK_DATA = 449,
    FIELD_GRAPHICS = 1001,
    FIELD_SM = 1002,
    FIELD_OCCUPANCY = 1003,
    FIELD_TENSOR = 1004,
    FIELD_DRAM = 1005,
    FIELD_FP64 = 1006,
    FIELD_FP32 = 1007,
    FIELD_FP16 = 1008,
    FIELD_PCIE_TX = 1009,
    FIELD_PCIE_RX = 1010,
    FIELD_NVLINK_TX = 1011,
    FIELD_NVLINK_RX = 1012,
    FIELD_IMMA = 1013,
    FIELD_HMMA = 1014,
    FIELD_DFMA = 1015,
    FIELD_INTEGER = 1016,
    FIELD_LINKS_UP = 1508,
    FIELD_RECOVERY_ACTION = 1523,
    FIELD_FIRST_OF_4_7 = 1600, /* from here to the last, DCGM 4.7's fields in base units */
    FIELD_GPU_UTIL_RATIO = 1613,
    FIELD_MEMORY_USED_BYTES = 1627,
    FIELD_LAST_OF_4_7 = 1650,
    FIELD_PROCESSES = 9000, /* ours; see processes.h */
    FIELD_EXP_CLOCK_EVENTS = 9001,
    FIELD_EXP_XID_COUNT = 9002,
    FIELD_EXP_HEALTH = 9003,
    FIELD_EXP_P2P = 9004,
    FIELD_EXP_XID_TOTAL = 9005,
    FIELD_EXP_CLOCK_EVENTS_TOTAL = 9006,
    FIELD_EXP_SYSTEM_HEALTH = 9007,
    FIELD_EXP_POLICY_ENABLED = 9008,
    FIELD_EXP_POLICY_VALUE = 9009,
    FIELD_EXP_POLICY_THRESHOLD = 9010,
    FIELD_EXP_POLICY_COUNT = 9011,
    FIELD_EXP_LAST_POLICY = 9012,
};

enum field_type {
    TYPE_INTEGER,
    TYPE_REAL,
    TYPE_TEXT,
};

enum field_kind {
    KIND_LACKING,    /* a real DCGM name that we do not collect */
    KIND_DEVICE,     /* NVML's reading of the moment */
    KIND_MEAN,       /* profiling: the mean over the validly measured time of an interval */
    KIND_CUMULATIVE, /* profiling: a running total that GPM reports */
    KIND_DERIVED,    /* worked out by the engine from events and other fields */
};

/* Packed into 64 bytes: rows hold pointers, so every process has its own copy of the table. */
struct field {
    uint16_t id;
    enum field_kind kind : 8;
    enum field_type type : 8;
    struct nvml_recipe nvml;
    const char *name;    /* DCGM's, from 4.6 on */
    const char *aliases; /* the other accepted names, separated by spaces; or NULL */
    const char *help;
    const char *unit; /* for the busy-time counters of a ratio, such as "tensor"; or NULL */
    double limit;     /* a value above it, or below 0, cannot be true; 0 if there is no bound */
    double scale;     /* from the driver's unit to the field's; 0 if they are the same */
    uint16_t gpm_id;  /* for a link's field, that of link 0; link n has gpm_id + 2n */
    bool is_signed;   /* the lower bound is -limit */
    enum entity_kind entity : 8; /* it and the kinds above it have values of their own */
};

/* Rows are in ascending id. */
size_t field_count(void);
const struct field *field_at(size_t index);
size_t field_index(const struct field *field);

const struct field *field_by_id(unsigned id); /* NULL if there is none */

/* For a link's field: the GPU's field that holds one link's value, or itself if it is a mask. */
const struct field *field_of_link(const struct field *field, unsigned link);

/* Whether its source sends running totals, from which the store makes each watcher's rate. */
static inline bool field_is_rate(const struct field *field)
{
    return field->nvml.call == CALL_THROUGHPUT;
}

/* Whether reading it takes questions about the other GPUs. */
static inline bool field_is_of_peers(unsigned id)
{
    return id == FIELD_PCI_PATHS || id == FIELD_LINK_ENDS || id == FIELD_NVLINK_PEERS ||
           id == FIELD_EXP_P2P;
}

static inline bool field_is_of_policies(const struct field *field)
{
    return field->id >= FIELD_EXP_POLICY_ENABLED && field->id <= FIELD_EXP_LAST_POLICY;
}

/* Whether each GPU instance's own lanes measure it. */
static inline bool field_is_per_instance(const struct field *field)
{
    return field->kind != KIND_DERIVED && entity_kind_is_within(field->entity, ENTITY_GPU_INSTANCE);
}

enum {
    FIELD_NAME_SIZE = 160
};

/*
 * Looks up any accepted name, in any letter case, and gives its proper spelling; NULL if there is
 * none. Where two names differ only in case, an exact match wins.
 */
const struct field *field_by_name(const char *name, char spelling[FIELD_NAME_SIZE]);

/* The accepted name that is most like `name`. */
void field_nearest_name(const char *name, char nearest[FIELD_NAME_SIZE]);

/* The name that dcgm-exporter's own files use, which is the one that people know. */
void field_familiar_name(const struct field *field, char name[FIELD_NAME_SIZE]);

/* The texts last, and none is NULL. */
struct dmon_column {
    const char *tag, *unit, *long_tag;
    unsigned width;
};

/* Where DCGM's are not known, the tag is OTHER and the long tag is the field's name. */
struct dmon_column field_dmon_column(const struct field *field);

static inline bool field_is_profiling(const struct field *field)
{
    return field->kind == KIND_MEAN || field->kind == KIND_CUMULATIVE;
}
