#include "policy/health_rules.h"

#define WEEK (MINUTE * 60 * 24 * 7)

#define AT_LEAST(value) .test = TEST_AT_LEAST, .bound = (value)
#define EXACTLY(value) .test = TEST_EXACTLY, .bound = (value)
#define GROWS .test = TEST_GROWS, .window_ns = MINUTE
#define FLAG_AT(bit) .test = TEST_BITS_EXACTLY, .bits = 3 << (bit), .bound = 1 << (bit)

#define VERDICT(level_, system_, code_, remedy_, text_)                              \
    .level = HEALTH_##level_, .system = SYSTEM_##system_, .code = "DCGM_FR_" #code_, \
    .remedy = REMEDY_##remedy_, .text = text_
#define LINK_ERRORS(text) GROWS, VERDICT(FAILED, NVLINK, NVLINK_ERROR_CRITICAL, INVESTIGATE, text)

/* clang-format off */
static const struct rule rules[] = {
    {.field = 84, EXACTLY(0), .survives_reset = true,
     VERDICT(WARNING, INFOROM, CORRUPT_INFOROM, SERVICE, "The InfoROM is corrupt.")},
    {.field = 155, .test = TEST_UNREADABLE,
     VERDICT(WARNING, POWER, POWER_UNREADABLE, INVESTIGATE, "The power draw cannot be read.")},
    {.field = 170, EXACTLY(1),
     VERDICT(FAILED, NVLINK, FABRIC_PROBE_STATE, INVESTIGATE, "The GPU has not begun to join the NVLink fabric.")},
    {.field = 170, EXACTLY(2),
     VERDICT(WARNING, NVLINK, FABRIC_PROBE_STATE, INVESTIGATE, "The GPU is still joining the NVLink fabric.")},
    {.field = 170, AT_LEAST(4),
     VERDICT(FAILED, NVLINK, FABRIC_PROBE_STATE, INVESTIGATE, "The GPU could not join the NVLink fabric.")},
    {.field = 174, FLAG_AT(0),
     VERDICT(FAILED, NVLINK, FIELD_VIOLATION, INVESTIGATE, "The NVLink fabric has reduced bandwidth.")},
    {.field = 174, FLAG_AT(2),
     VERDICT(FAILED, NVLINK, FIELD_VIOLATION, INVESTIGATE, "The NVLink fabric is recovering a route.")},
    {.field = 174, FLAG_AT(4),
     VERDICT(FAILED, NVLINK, FIELD_VIOLATION, INVESTIGATE, "The NVLink fabric has an unhealthy route.")},
    {.field = 174, FLAG_AT(6),
     VERDICT(FAILED, NVLINK, FIELD_VIOLATION, INVESTIGATE, "The NVLink fabric is recovering from a timeout.")},
    {.field = 174, .test = TEST_BITS_AT_LEAST, .bits = 0xf00, .bound = 0x200,
     VERDICT(FAILED, NVLINK, FIELD_VIOLATION, INVESTIGATE, "The NVLink fabric is configured wrongly.")},
    {.field = 202, .test = TEST_GROWS_TOO_FAST_FOR_PCIE, .window_ns = MINUTE,
     VERDICT(WARNING, PCIE, PCI_REPLAY_RATE, INVESTIGATE, "PCIe resent too many packets in a minute for its speed.")},
    {.field = 241, GROWS,
     VERDICT(WARNING, THERMAL, CLOCK_THROTTLE_THERMAL, COOL, "Heat slowed the GPU.")},
    {.field = 311, AT_LEAST(1),
     VERDICT(FAILED, MEMORY, VOLATILE_DBE_DETECTED, RESET, "Memory had an uncorrectable error.")},
    {.field = 390, .addend = 391, AT_LEAST(63), .survives_reset = true,
     VERDICT(FAILED, MEMORY, RETIRED_PAGES_LIMIT, SERVICE, "63 or more memory pages are retired.")},
    {.field = 391, .test = TEST_GROWS, .bound = 16, .rises_over = 1, .window_ns = WEEK, .survives_reset = true,
     VERDICT(FAILED, MEMORY, RETIRED_PAGES_DBE_LIMIT, SERVICE, "Uncorrectable errors keep retiring memory pages.")},
    {.field = 392, AT_LEAST(1),
     VERDICT(WARNING, MEMORY, PENDING_PAGE_RETIREMENTS, RESET, "A memory page waits to be retired.")},
    {.field = 393, AT_LEAST(512), .survives_reset = true,
     VERDICT(WARNING, MEMORY, UNCORRECTABLE_ROW_REMAP_LIMIT, SERVICE, "Uncorrectable errors have remapped 512 or more memory rows.")},
    {.field = 395, AT_LEAST(1), .survives_reset = true,
     VERDICT(FAILED, MEMORY, ROW_REMAP_FAILURE, SERVICE, "A memory row could not be remapped.")},
    {.field = 409, GROWS, .rises_over = 5999,
     VERDICT(FAILED, NVLINK, NVLINK_CRC_ERROR_THRESHOLD, SERVICE, "NVLink has 100 or more flit CRC errors a second.")},
    {.field = 409, GROWS,
     VERDICT(WARNING, NVLINK, NVLINK_ERROR_THRESHOLD, NONE, "NVLink had flit CRC errors.")},
    {.field = 419, GROWS, .rises_over = 5999,
     VERDICT(FAILED, NVLINK, NVLINK_CRC_ERROR_THRESHOLD, SERVICE, "NVLink has 100 or more data CRC errors a second.")},
    {.field = 419, GROWS,
     VERDICT(WARNING, NVLINK, NVLINK_ERROR_THRESHOLD, NONE, "NVLink had data CRC errors.")},
    {.field = 429, LINK_ERRORS("NVLink had replay errors.")},
    {.field = 439, LINK_ERRORS("An NVLink had to recover.")},
    {.field = 497, LINK_ERRORS("NVLink's data layer had CRC errors.")},
    {.field = 498, LINK_ERRORS("NVLink's data layer had to recover.")},
    {.field = 499, LINK_ERRORS("NVLink's data layer had replay errors.")},
    {.field = 1204, LINK_ERRORS("NVLink received malformed packets.")},
    {.field = 1205, LINK_ERRORS("NVLink dropped packets.")},
    {.field = 1206, LINK_ERRORS("NVLink received packets with errors.")},
    {.field = 1207, LINK_ERRORS("NVLink received packets marked as bad.")},
    {.field = 1208, LINK_ERRORS("NVLink received packets with wrong headers.")},
    {.field = 1209, LINK_ERRORS("NVLink had integrity errors.")},
    {.field = 1211, GROWS,
     VERDICT(WARNING, NVLINK, NVLINK_ERROR_CRITICAL, INVESTIGATE, "An NVLink recovered from a fault.")},
    {.field = 1212, LINK_ERRORS("An NVLink failed to recover.")},
    {.field = 1213, LINK_ERRORS("An NVLink went into recovery.")},
    {.field = 1214, LINK_ERRORS("NVLink had symbol errors.")},
    /* An error-free link reports up to 15e-238. */
    {.field = 1216, AT_LEAST(2e-237),
     VERDICT(FAILED, NVLINK, NVLINK_SYMBOL_BER_THRESHOLD, INVESTIGATE, "NVLink has a measurable rate of symbol errors.")},
    {.field = 1218, AT_LEAST(1.05e-12),
     VERDICT(FAILED, NVLINK, NVLINK_EFFECTIVE_BER_THRESHOLD, INVESTIGATE, "NVLink's bit error rate is above 1e-12 after correction.")},
    {.field = 1219, LINK_ERRORS("NVLink had errors that it could not correct.")},
    {.field = 1220, LINK_ERRORS("NVLink had data ECC errors.")},
    {.field = 1424, GROWS,
     VERDICT(WARNING, POWER, CLOCK_THROTTLE_POWER, INVESTIGATE, "An outside power brake slowed the GPU.")},
    {.field = 1507, AT_LEAST(1), .survives_reset = true,
     VERDICT(FAILED, MEMORY, FAULTY_MEMORY, SERVICE, "Memory has a fault that cannot be repaired.")},
    {.field = 1508, .test = TEST_LINK_DROPPED,
     VERDICT(FAILED, NVLINK, NVLINK_DOWN, RESET, "An NVLink that was up is down.")},
    {.field = 1523, EXACTLY(1),
     VERDICT(FAILED, DRIVER, GPU_RECOVERY_RESET, RESET, "The driver asks for a GPU reset.")},
    {.field = 1523, EXACTLY(2),
     VERDICT(FAILED, DRIVER, GPU_RECOVERY_REBOOT, REBOOT, "The driver asks for a reboot.")},
    {.field = 1523, EXACTLY(3),
     VERDICT(WARNING, DRIVER, GPU_RECOVERY_DRAIN_P2P, RESTART_JOB, "The driver asks for peer-to-peer traffic to stop.")},
    {.field = 1523, EXACTLY(4),
     VERDICT(FAILED, DRIVER, GPU_RECOVERY_DRAIN_RESET, RESET, "The driver asks for the GPU to be drained and reset.")},
};
/* clang-format on */
_Static_assert(ARRAY_LEN(rules) == RULE_COUNT, "every rule needs its state");

const struct rule *health_rule(size_t index)
{
    return &rules[index];
}

size_t health_fields(bool all, const uint16_t **ids)
{
    static const uint16_t cheap[] = {395, 1523};
    static const uint16_t every[] = {67,   84,   155,  170,  174,  202,  237,  238,  241,  311,
                                     390,  391,  392,  393,  395,  409,  419,  429,  439,  497,
                                     498,  499,  1204, 1205, 1206, 1207, 1208, 1209, 1211, 1212,
                                     1213, 1214, 1216, 1218, 1219, 1220, 1424, 1507, 1508, 1523};
    _Static_assert(ARRAY_LEN(every) <= HEALTH_MAX_FIELDS, "callers have no room for more");

    *ids = all ? every : cheap;
    return all ? ARRAY_LEN(every) : ARRAY_LEN(cheap);
}
