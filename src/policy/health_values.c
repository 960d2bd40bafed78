/* What field values say about a GPU. A rule is one row. */
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "policy/health_evidence.h"
#include "xid/catalog.h"

#define MINUTE (60 * SECOND)
#define WEEK (MINUTE * 60 * 24 * 7)

/* The rules for one field stand together, and only the first that holds is reported. */
struct rule {
    uint16_t field;
    uint16_t addend; /* another field, added to the first */
    double at_least;
    bool exactly;
    double rises_over; /* with a window: it must also grow by more than this within it */
    int64_t window_ns;
    bool survives_reset;
    enum health_level level;
    enum health_system system;
    const char *code;
    const char *text;
    enum xid_remedy remedy;
};

#define VERDICT(level_, system_, code_, remedy_, text_)                              \
    .level = HEALTH_##level_, .system = SYSTEM_##system_, .code = "DCGM_FR_" #code_, \
    .remedy = REMEDY_##remedy_, .text = text_

static const struct rule rules[] = {
    /* The allowance of a generation 5 link of 16 lanes. */
    {.field = 202,
     .rises_over = 31,
     .window_ns = MINUTE,
     VERDICT(WARNING, PCIE, PCI_REPLAY_RATE, INVESTIGATE,
             "PCIe resent over 31 packets in a minute.")},
    {.field = 241,
     .window_ns = MINUTE,
     VERDICT(WARNING, THERMAL, CLOCK_THROTTLE_THERMAL, COOL, "Heat slowed the GPU.")},
    {.field = 311,
     .at_least = 1,
     VERDICT(FAILED, MEMORY, VOLATILE_DBE_DETECTED, RESET, "Memory had an uncorrectable error.")},
    {.field = 390,
     .addend = 391,
     .at_least = 63,
     .survives_reset = true,
     VERDICT(FAILED, MEMORY, RETIRED_PAGES_LIMIT, SERVICE, "63 or more memory pages are retired.")},
    {.field = 391,
     .at_least = 16,
     .rises_over = 1,
     .window_ns = WEEK,
     .survives_reset = true,
     VERDICT(FAILED, MEMORY, RETIRED_PAGES_DBE_LIMIT, SERVICE,
             "Uncorrectable errors keep retiring memory pages.")},
    {.field = 392,
     .at_least = 1,
     VERDICT(WARNING, MEMORY, PENDING_PAGE_RETIREMENTS, RESET,
             "A memory page waits to be retired.")},
    {.field = 393,
     .at_least = 512,
     .survives_reset = true,
     VERDICT(WARNING, MEMORY, UNCORRECTABLE_ROW_REMAP_LIMIT, SERVICE,
             "Uncorrectable errors have remapped 512 or more memory rows.")},
    {.field = 395,
     .at_least = 1,
     .survives_reset = true,
     VERDICT(FAILED, MEMORY, ROW_REMAP_FAILURE, SERVICE, "A memory row could not be remapped.")},
    {.field = 409,
     .rises_over = 5999,
     .window_ns = MINUTE,
     VERDICT(FAILED, NVLINK, NVLINK_CRC_ERROR_THRESHOLD, SERVICE,
             "NVLink has 100 or more flit CRC errors a second.")},
    {.field = 409,
     .window_ns = MINUTE,
     VERDICT(WARNING, NVLINK, NVLINK_ERROR_THRESHOLD, NONE, "NVLink had flit CRC errors.")},
    {.field = 419,
     .rises_over = 5999,
     .window_ns = MINUTE,
     VERDICT(FAILED, NVLINK, NVLINK_CRC_ERROR_THRESHOLD, SERVICE,
             "NVLink has 100 or more data CRC errors a second.")},
    {.field = 419,
     .window_ns = MINUTE,
     VERDICT(WARNING, NVLINK, NVLINK_ERROR_THRESHOLD, NONE, "NVLink had data CRC errors.")},
    {.field = 429,
     .window_ns = MINUTE,
     VERDICT(FAILED, NVLINK, NVLINK_ERROR_CRITICAL, INVESTIGATE, "NVLink had replay errors.")},
    {.field = 439,
     .window_ns = MINUTE,
     VERDICT(FAILED, NVLINK, NVLINK_ERROR_CRITICAL, INVESTIGATE, "An NVLink had to recover.")},
    {.field = 1523,
     .at_least = 1,
     .exactly = true,
     VERDICT(FAILED, DRIVER, GPU_RECOVERY_RESET, RESET, "The driver asks for a GPU reset.")},
    {.field = 1523,
     .at_least = 2,
     .exactly = true,
     VERDICT(FAILED, DRIVER, GPU_RECOVERY_REBOOT, REBOOT, "The driver asks for a reboot.")},
    {.field = 1523,
     .at_least = 3,
     .exactly = true,
     VERDICT(WARNING, DRIVER, GPU_RECOVERY_DRAIN_P2P, RESTART_JOB,
             "The driver asks for peer-to-peer traffic to stop.")},
    {.field = 1523,
     .at_least = 4,
     .exactly = true,
     VERDICT(FAILED, DRIVER, GPU_RECOVERY_DRAIN_RESET, RESET,
             "The driver asks for the GPU to be drained and reset.")},
};
_Static_assert(ARRAY_LEN(rules) == VALUE_RULE_COUNT, "every rule needs its state");

size_t health_fields(bool all, const uint16_t **ids)
{
    static const uint16_t cheap[] = {395, 1523};
    static const uint16_t every[] = {202, 241, 311, 390, 391, 392, 393,
                                     395, 409, 419, 429, 439, 1523};

    *ids = all ? every : cheap;
    return all ? ARRAY_LEN(every) : ARRAY_LEN(cheap);
}

/* Growth over a longer span than the window is scaled down to it; shorter is not scaled up. */
static double rise_within(const struct rule_state *state, int64_t window_ns, int64_t now_ns)
{
    double rise = 0;

    for (size_t i = 0; i < state->samples_taken && i < RISE_SAMPLES; i++) {
        const struct rise_sample *sample = &state->samples[i];
        double share = (double)window_ns / (double)max_i64(now_ns - sample->at_ns, window_ns);
        rise = fmax(rise, (state->value - sample->value) * share);
    }
    return rise;
}

static void note_counter(const struct rule *rule, struct rule_state *state, double value,
                         int64_t now_ns)
{
    bool grew = value > state->value;

    if (value < state->value) /* the counter started again */
        state->samples_taken = 0;
    state->value = value;
    if (grew && value >= rule->at_least &&
        rise_within(state, rule->window_ns, now_ns) > rule->rises_over)
        state->holds_until_ns = now_ns + rule->window_ns;

    int64_t spacing_ns = rule->window_ns / (RISE_SAMPLES - 2);
    if (state->samples_taken == 0 ||
        now_ns - state->samples[(state->samples_taken - 1) % RISE_SAMPLES].at_ns >= spacing_ns)
        state->samples[state->samples_taken++ % RISE_SAMPLES] = (struct rise_sample){now_ns, value};
}

static void note_level(const struct rule *rule, struct rule_state *state, unsigned field_id,
                       double value)
{
    if (field_id == rule->field)
        state->value = value;
    else
        state->addend = value;
    double sum = state->value + state->addend;
    bool holds = rule->exactly ? sum == rule->at_least : sum >= rule->at_least;
    state->holds_until_ns = holds ? NEVER : 0;
}

void value_evidence_note(struct value_evidence *evidence, unsigned field_id, double value,
                         int64_t now_ns)
{
    for (size_t i = 0; i < ARRAY_LEN(rules); i++) {
        const struct rule *rule = &rules[i];
        if (field_id != rule->field && !(rule->addend && field_id == rule->addend))
            continue;
        if (rule->window_ns)
            note_counter(rule, &evidence->rules[i], value, now_ns);
        else
            note_level(rule, &evidence->rules[i], field_id, value);
    }
}

void value_evidence_reset(struct value_evidence *evidence)
{
    for (size_t i = 0; i < ARRAY_LEN(rules); i++)
        if (!rules[i].survives_reset)
            memset(&evidence->rules[i], 0, sizeof(evidence->rules[i]));
}

void value_evidence_report(const struct value_evidence *evidence, int64_t now_ns,
                           struct health_report *report)
{
    unsigned reported_field = 0;

    for (size_t i = 0; i < ARRAY_LEN(rules); i++) {
        const struct rule *rule = &rules[i];
        if (now_ns >= evidence->rules[i].holds_until_ns || rule->field == reported_field)
            continue;
        struct incident incident = {.level = rule->level,
                                    .system = rule->system,
                                    .code = rule->code,
                                    .remedy = xid_remedy_text(rule->remedy)};
        TEXT_COPY(incident.text, rule->text);
        health_report_add(report, &incident, evidence->rules[i].holds_until_ns);
        reported_field = rule->field;
    }
}
