/* What the rows of the field table are written in. Only table.c includes this. */
#pragma once

#include "model/fields/field.h"
#include "sources/nvidia/abi/nvml_abi.h"

/* Far beyond any real GPU: these catch placeholders and garbage, not unusual readings. */
#define MAX_CELSIUS 200
#define MAX_MHZ 1e5
#define MAX_WATTS 2e4
#define MAX_MIB 1e8
#define MAX_SMALL 65535
#define MAX_MASK 1e19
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

/* These follow the help text: for a field that parts of a GPU have too, or that can be negative. */
#define OF_EACH(kind) .entity = ENTITY_##kind
#define SIGNED .is_signed = true

#define LACKING(id, name, aliases, type, why) \
    ROW(id, name, aliases, LACKING, type, .help = WHY_##why)
#define WHY_ACCOUNTING "It needs accounting mode, and warpgauge changes no driver setting."
#define WHY_ADAPTER "warpgauge does not read network adapters."
#define WHY_BINARY "It is a binary record, with no one number or text to show."
#define WHY_BINDING "It reports on DCGM's own restarts; warpgauge logs GPUs that come and go."
#define WHY_CPU "warpgauge does not read CPUs."
#define WHY_DIAGNOSTIC "It is a result of a diagnostic, which dcgmi diag prints and does not keep."
#define WHY_IMEX "It comes from running nvidia-imex-ctl, which warpgauge does not do."
#define WHY_NEVER_FILLED "DCGM never fills this field either."
#define WHY_PER_PROCESS "It has a value for each process, and none for the GPU."
#define WHY_PORT_REGISTER \
    "It comes from an NVLink's raw port registers, which warpgauge does not read."
#define WHY_SWITCH "warpgauge does not read NVSwitches."
#define WHY_VGPU "warpgauge does not read the virtual GPUs of a host."

#define REPLACED(id, name, aliases, text) ROW(id, name, aliases, LACKING, INTEGER, .help = (text))
#define DERIVED(id, name, aliases, ...) \
    ROW(id, name, aliases, DERIVED, INTEGER, .help = __VA_ARGS__)

/* Device fields. `call`, `argument` and `part` are those of struct nvml_recipe. */
#define SCALED(id, name, aliases, type, call, argument, part, factor, most, ...)                   \
    ROW(id, name, aliases, DEVICE, type, .nvml = {CALL_##call, part, argument}, .scale = (factor), \
        .limit = (most), .help = __VA_ARGS__)
#define INTEGER(id, name, aliases, call, argument, part, most, ...) \
    SCALED(id, name, aliases, INTEGER, call, argument, part, 0, most, __VA_ARGS__)
#define TEXT(id, name, aliases, call, argument, ...) \
    SCALED(id, name, aliases, TEXT, call, argument, 0, 0, 0, __VA_ARGS__)

#define ECC_ERRORS(id, name, aliases, kind, span, place)                                  \
    INTEGER(id, name, aliases, ECC_ERRORS,                                                \
            ECC_COUNTER(NVML_ECC_##kind, NVML_ECC_##span, NVML_IN_##place), 0, MAX_COUNT, \
            SAY_##kind " errors in " SAY_##place ", " SAY_##span ".")
#define SAY_CORRECTED "Corrected"
#define SAY_UNCORRECTED "Uncorrectable"
#define SAY_SINCE_LOAD "since the driver loaded"
#define SAY_LIFETIME "in the GPU's lifetime"
#define SAY_L1 "the L1 caches"
#define SAY_L2 "the L2 cache"
#define SAY_DRAM "device memory"
#define SAY_REGISTERS "the register files"
#define SAY_TEXTURE "texture memory"
#define SAY_SHARED "shared memory"
#define SAY_CBU "the convergence barrier units"
#define SAY_SRAM "on-chip memory"

/* A field with a value for each NVLink. */
#define EACH_LINK(id, name, aliases, call, argument, most, text)                        \
    ROW(id, name, aliases, DEVICE, INTEGER, .nvml = {CALL_##call, ALL_LINKS, argument}, \
        .limit = (most), .entity = ENTITY_LINK, .help = (text))
#define SAY_EACH_LINK " For the GPU as a whole, their sum."

#define LINK_ERRORS(id, name, aliases, kind, link)                             \
    INTEGER(id, name, aliases, LINK_ERRORS, NVML_LINK_##kind, link, MAX_COUNT, \
            SAY_##kind " on NVLink " #link ".")
#define EACH_LINK_ERRORS(id, name, aliases, kind)                          \
    EACH_LINK(id, name, aliases, LINK_ERRORS, NVML_LINK_##kind, MAX_COUNT, \
              SAY_##kind " on each NVLink." SAY_EACH_LINK)
#define SAY_CRC_FLIT "Flow-control checksum errors"
#define SAY_CRC_DATA "Data checksum errors"
#define SAY_REPLAY "Repeated transmissions"
#define SAY_RECOVERY "Recoveries"

#define LINK_THROUGHPUT(id, name, aliases, way, link, owner, text)                      \
    ROW(id, name, aliases, DEVICE, INTEGER, .nvml = {CALL_THROUGHPUT, link, WAY_##way}, \
        .scale = 1e-3, .limit = MAX_LINK_DATA, .entity = ENTITY_##owner, .help = (text))
#define LINK_DATA(id, name, aliases, way, link) \
    LINK_THROUGHPUT(id, name, aliases, way, link, GPU, SAY_##way " on NVLink " #link SAY_DATA_UNIT)
#define ALL_LINK_DATA(id, name, aliases, way)               \
    LINK_THROUGHPUT(id, name, aliases, way, ALL_LINKS, GPU, \
                    SAY_##way " on all NVLinks" SAY_DATA_UNIT)
#define EACH_LINK_DATA(id, name, aliases, way)               \
    LINK_THROUGHPUT(id, name, aliases, way, ALL_LINKS, LINK, \
                    SAY_##way " on each NVLink" SAY_DATA_UNIT SAY_EACH_LINK)
#define MAX_LINK_DATA (MAX_LINK_RATE / 1024000)
#define SAY_SENT "Data sent"
#define SAY_RECEIVED "Data received"
#define SAY_BOTH "Data sent and received"
#define SAY_DATA_UNIT ", in units of 1000 KiB a second."

/* Device fields in base units, where the driver gives MHz, percent, nanoseconds or KiB. */
#define BYTES(id, name, call, part, text) \
    INTEGER(id, name, NULL, call, 0, part, (MAX_MIB * MIB), text, OF_EACH(GPU_INSTANCE))
#define HERTZ(id, name, call, clock, text) \
    SCALED(id, name, NULL, INTEGER, call, clock, 0, 1e6, MAX_MHZ * 1e6, text)
#define SHARE(id, name, call, part, most, text) \
    SCALED(id, name, NULL, REAL, call, 0, part, 0.01, most, text)
#define SECONDS(id, name, value_id, text) \
    SCALED(id, name, NULL, REAL, VALUE, value_id, 0, 1e-9, MAX_COUNT / 1e9, text)
#define BYTE_RATE(id, name, link, text) \
    SCALED(id, name, NULL, INTEGER, THROUGHPUT, WAY_BOTH, link, 1024, MAX_LINK_RATE, text)
#define LINK_BYTES(id, name, link) \
    BYTE_RATE(id, name, link, "Bytes a second sent and received on NVLink " #link ".")

/* Profiling fields. `gpm` is the id of the GPM metric. */
#define RATIO(id, name, aliases, gpm, busy_unit, ...)                              \
    ROW(id, name, aliases, MEAN, REAL, .gpm_id = (gpm), .scale = 0.01, .limit = 1, \
        .unit = (busy_unit), .help = __VA_ARGS__)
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
        .entity = ENTITY_LINK, .help = (text))
#define TOTAL(id, name, aliases, gpm, text) \
    ROW(id, name, aliases, CUMULATIVE, INTEGER, .gpm_id = (gpm), .limit = MAX_COUNT, .help = (text))
