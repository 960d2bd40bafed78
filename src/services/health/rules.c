#include "services/health/rules.h"

#include "model/fields/field.h"

#define WEEK (MINUTE * 60 * 24 * 7)

#define AT_LEAST(value) .test = TEST_AT_LEAST, .bound = (value)
#define EXACTLY(value) .test = TEST_EXACTLY, .bound = (value)
#define GROWS .test = TEST_GROWS, .window_ns = MINUTE
#define HELD_BACK .test = TEST_GROWS, .window_ns = SLOWDOWN_WINDOW_NS
#define ANY_BIT(mask) .test = TEST_ANY_BIT, .bits = (mask), .window_ns = MINUTE
#define FLAG_AT(bit) .test = TEST_BITS_EXACTLY, .bits = 3 << (bit), .bound = 1 << (bit)

#define VERDICT(level_, system_, code_, remedy_, text_)                              \
    .level = HEALTH_##level_, .system = SYSTEM_##system_, .code = "DCGM_FR_" #code_, \
    .remedy = REMEDY_##remedy_, .text = text_
#define LINK_ERRORS(text) GROWS, VERDICT(FAILED, NVLINK, NVLINK_ERROR_CRITICAL, INVESTIGATE, text)
#define HOT VERDICT(WARNING, THERMAL, CLOCK_THROTTLE_THERMAL, COOL, "Heat slowed the GPU.")
#define BRAKED                                                 \
    VERDICT(WARNING, POWER, CLOCK_THROTTLE_POWER, CHECK_POWER, \
            "An outside power brake slowed the GPU.")
#define STRANGE_FABRIC                                    \
    VERDICT(WARNING, NVLINK, FIELD_VIOLATION, ASK_DRIVER, \
            "The NVLink fabric is in a state that warpgauge does not know.")

/* clang-format off */
static const struct rule rules[] = {
    {.field = 84, EXACTLY(0), .survives_reset = true,
     VERDICT(WARNING, INFOROM, CORRUPT_INFOROM, SERVICE, "The InfoROM is corrupt.")},
    {.field = 112, ANY_BIT(0x60), HOT},
    {.field = 112, ANY_BIT(0x80), BRAKED},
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
    {.field = 174, .test = TEST_UNKNOWN_FLAG, .bits = 0xff, STRANGE_FABRIC},
    {.field = 175, EXACTLY(2),
     VERDICT(FAILED, NVLINK, FIELD_VIOLATION, INVESTIGATE, "The NVLink fabric is unhealthy.")},
    {.field = 175, EXACTLY(3),
     VERDICT(WARNING, NVLINK, FIELD_VIOLATION, INVESTIGATE, "The NVLink fabric has reduced capacity.")},
    {.field = 175, AT_LEAST(4), STRANGE_FABRIC},
    {.field = 202, .test = TEST_GROWS_TOO_FAST_FOR_PCIE, .window_ns = MINUTE,
     VERDICT(WARNING, PCIE, PCI_REPLAY_RATE, INVESTIGATE, "PCIe resent too many packets in a minute for its speed.")},
    {.field = 241, HELD_BACK, HOT},
    {.field = 310, GROWS, .rises_over = 999,
     VERDICT(WARNING, MEMORY, VOLATILE_SBE_DETECTED, RESET, "ECC corrected 1,000 or more memory errors in a minute.")},
    {.field = 311, AT_LEAST(1),
     VERDICT(FAILED, MEMORY, VOLATILE_DBE_DETECTED, RESET, "Memory had an uncorrectable error.")},
    {.field = 346, AT_LEAST(1), .survives_reset = true,
     VERDICT(FAILED, MEMORY, SRAM_THRESHOLD, SERVICE, "On-chip memory has had too many uncorrectable errors.")},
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
    {.field = 396, AT_LEAST(1),
     VERDICT(WARNING, MEMORY, PENDING_ROW_REMAP, RESET, "A memory row waits for a reset to be remapped.")},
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
    {.field = 1400, GROWS,
     VERDICT(WARNING, NVLINK, NVLINK_ERROR_THRESHOLD, NONE, "The chip-to-chip link had CRC errors.")},
    {.field = 1423, HELD_BACK, HOT},
    {.field = 1424, HELD_BACK, BRAKED},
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
    {.field = 1523, EXACTLY(5),
     VERDICT(WARNING, DRIVER, IMEX_UNHEALTHY, RECOVER_IMEX, "The driver asks for the IMEX domain to be recovered.")},
    {.field = 1523, EXACTLY(6),
     VERDICT(FAILED, DRIVER, GPU_RECOVERY_RESET, RESET_BUS, "The driver asks for a reset of the GPU's bus.")},
    {.field = 1523, EXACTLY(7),
     VERDICT(FAILED, DRIVER, GPU_RECOVERY_REBOOT, REBOOT, "The driver asks for a reboot of the whole system.")},
    {.field = 1523, AT_LEAST(8),
     VERDICT(WARNING, DRIVER, UNRECOGNIZED, ASK_DRIVER, "The driver asks for a recovery action that warpgauge does not know.")},
};
/* clang-format on */
_Static_assert(ARRAY_LEN(rules) == RULE_COUNT, "every rule needs its state");

const struct rule *health_rule(size_t index)
{
    return &rules[index];
}

bool rule_holds_for(const struct rule *rule, double value)
{
    uint32_t bits = value >= 0 && value <= UINT32_MAX ? (uint32_t)value & rule->bits : 0;

    switch (rule->test) {
    case TEST_AT_LEAST:
        return value >= rule->bound;
    case TEST_EXACTLY:
        return value == rule->bound;
    case TEST_BITS_EXACTLY:
        return bits == rule->bound;
    case TEST_BITS_AT_LEAST:
        return bits >= rule->bound;
    case TEST_UNKNOWN_FLAG:
        return (bits & bits >> 1 & 0x5555) != 0;
    case TEST_ANY_BIT:
        return bits != 0;
    default:
        return false;
    }
}

const struct rule *health_rule_for_action(double action)
{
    for (const struct rule *rule = rules; rule < rules + RULE_COUNT; rule++) {
        if (rule->field == FIELD_RECOVERY_ACTION && rule_holds_for(rule, action))
            return rule;
    }
    return NULL;
}

const struct rule *health_rule_on(unsigned field_id)
{
    /* Every verdict looks here several times for each field. 0 is for none. */
    static uint8_t number_of_first[RULE_FIELD_LIMIT];
    static bool is_filled;

    for (uint8_t number = RULE_COUNT; !is_filled && number > 0; number--)
        number_of_first[rules[number - 1].field] = number;
    is_filled = true;
    if (field_id >= RULE_FIELD_LIMIT || number_of_first[field_id] == 0)
        return NULL;
    return &rules[number_of_first[field_id] - 1];
}

int64_t health_pace_ns(enum health_pace pace)
{
    static const int64_t intervals[PACE_COUNT] = {[PACE_WINDOW] = MINUTE / 2,
                                                  [PACE_SLOWDOWN] = SLOWDOWN_WINDOW_NS / 2,
                                                  [PACE_WEAR] = 10 * MINUTE,
                                                  [PACE_HOURLY] = 60 * MINUTE};

    return intervals[pace];
}

enum health_pace health_pace_of(unsigned field_id)
{
    const struct rule *rule = health_rule_on(field_id);

    if (field_id == FIELD_INFOROM_VALID || field_id == FIELD_ENERGY)
        return PACE_HOURLY;
    if (field_id == FIELD_MIG_MODE || (rule != NULL && rule->survives_reset))
        return PACE_WEAR;
    return rule != NULL && rule->window_ns == SLOWDOWN_WINDOW_NS ? PACE_SLOWDOWN : PACE_WINDOW;
}

/* Besides the rules' own: MIG mode and the PCIe link help to judge, and energy shows a reset. */
size_t health_fields(const uint16_t **ids)
{
    static const uint16_t fields[] = {67,   84,   112,  155,  156,  170,  174,  175,  202,  237,
                                      238,  241,  310,  311,  346,  390,  391,  392,  393,  395,
                                      396,  409,  419,  429,  439,  497,  498,  499,  1204, 1205,
                                      1206, 1207, 1208, 1209, 1211, 1212, 1213, 1214, 1216, 1218,
                                      1219, 1220, 1400, 1423, 1424, 1507, 1508, 1523};
    _Static_assert(ARRAY_LEN(fields) <= HEALTH_MAX_FIELDS, "callers have no room for more");

    *ids = fields;
    return ARRAY_LEN(fields);
}

uint64_t health_field_bit(unsigned field_id)
{
    const uint16_t *ids;

    for (size_t i = health_fields(&ids); i-- > 0;) {
        if (ids[i] == field_id)
            return UINT64_C(1) << i;
    }
    return 0;
}
