/* Keeping track of which rules hold. */
#include <math.h>
#include <string.h>

#include "fields/field.h"
#include "policy/health_evidence.h"

/* An idle link slows down, so the replays of a minute are held against its best speed in it. */
static double replay_allowance(struct value_evidence *evidence, int64_t now_ns)
{
    static const double gigatransfers[] = {32 /* if unknown */, 2.5, 5, 8, 16, 32, 64, 128};
    size_t generation = evidence->pcie_generation < ARRAY_LEN(gigatransfers)
                            ? evidence->pcie_generation
                            : ARRAY_LEN(gigatransfers) - 1;
    unsigned lanes = evidence->pcie_lanes != 0 ? evidence->pcie_lanes : 16;
    double allowance = ceil(0.06 * gigatransfers[generation] * lanes);

    if (evidence->pcie_generation == 0)
        return allowance;
    if (allowance >= evidence->replay_allowance || now_ns - evidence->allowance_ns > MINUTE) {
        evidence->replay_allowance = allowance;
        evidence->allowance_ns = now_ns;
    }
    return evidence->replay_allowance;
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
                         double allowance, int64_t now_ns)
{
    bool grew = value > state->value;

    if (value < state->value) /* the counter started again */
        state->samples_taken = 0;
    state->value = value;
    if (grew && value >= rule->bound && rise_within(state, rule->window_ns, now_ns) > allowance)
        state->holds_until_ns = now_ns + rule->window_ns;

    int64_t spacing_ns = rule->window_ns / (RISE_SAMPLES - 2);
    if (state->samples_taken == 0 ||
        now_ns - state->samples[(state->samples_taken - 1) % RISE_SAMPLES].at_ns >= spacing_ns)
        state->samples[state->samples_taken++ % RISE_SAMPLES] = (struct rise_sample){now_ns, value};
}

static bool level_holds(const struct rule *rule, double value)
{
    if (rule->bits != 0)
        value = value >= 0 && value <= UINT32_MAX ? (uint32_t)value & rule->bits : 0;
    if (rule->test == TEST_EXACTLY || rule->test == TEST_BITS_EXACTLY)
        return value == rule->bound;
    return rule->test != TEST_UNREADABLE && value >= rule->bound;
}

static void note_level(const struct rule *rule, struct rule_state *state, unsigned field_id,
                       double value)
{
    if (field_id == rule->field)
        state->value = value;
    else
        state->addend = value;
    state->holds_until_ns = level_holds(rule, state->value + state->addend) ? NEVER : 0;
}

/* MIG takes the links down on purpose. */
static void note_links(struct rule_state *state, double value, bool mig_is_off)
{
    uint32_t up = value >= 0 && value <= UINT32_MAX ? (uint32_t)value : 0;

    state->links_seen = mig_is_off ? state->links_seen | up : up;
    state->holds_until_ns = state->links_seen != up ? NEVER : 0;
}

static void note_setting(struct value_evidence *evidence, unsigned field_id, bool known,
                         double value)
{
    unsigned count = known && value >= 0 && value <= UINT16_MAX ? (unsigned)value : 0;

    if (field_id == FIELD_MIG_MODE)
        evidence->mig_is_off = known && value == 0;
    else if (field_id == FIELD_PCIE_GENERATION)
        evidence->pcie_generation = count;
    else if (field_id == FIELD_PCIE_LANES)
        evidence->pcie_lanes = count;
}

static bool uses(const struct rule *rule, unsigned field_id)
{
    return field_id == rule->field || (rule->addend != 0 && field_id == rule->addend);
}

void value_evidence_note(struct value_evidence *evidence, unsigned field_id, double value,
                         int64_t now_ns)
{
    note_setting(evidence, field_id, true, value);
    for (size_t i = 0; i < RULE_COUNT; i++) {
        const struct rule *rule = health_rule(i);
        struct rule_state *state = &evidence->rules[i];
        if (!uses(rule, field_id))
            continue;
        if (rule->test == TEST_GROWS)
            note_counter(rule, state, value, rule->rises_over, now_ns);
        else if (rule->test == TEST_GROWS_TOO_FAST_FOR_PCIE)
            note_counter(rule, state, value, replay_allowance(evidence, now_ns), now_ns);
        else if (rule->test == TEST_LINK_DROPPED)
            note_links(state, value, evidence->mig_is_off);
        else
            note_level(rule, state, field_id, value);
    }
}

void value_evidence_note_unreadable(struct value_evidence *evidence, unsigned field_id)
{
    for (size_t i = 0; i < RULE_COUNT; i++) {
        if (health_rule(i)->field == field_id && health_rule(i)->test == TEST_UNREADABLE)
            evidence->rules[i].holds_until_ns = NEVER;
    }
}

/* Earlier counts and links are kept, to compare with if the field is read again. */
void value_evidence_forget(struct value_evidence *evidence, unsigned field_id)
{
    note_setting(evidence, field_id, false, 0);
    for (size_t i = 0; i < RULE_COUNT; i++) {
        const struct rule *rule = health_rule(i);
        if (!uses(rule, field_id))
            continue;
        if (rule->addend != 0)
            note_level(rule, &evidence->rules[i], field_id, 0);
        else
            evidence->rules[i].holds_until_ns = 0;
    }
}

void value_evidence_reset(struct value_evidence *evidence)
{
    for (size_t i = 0; i < RULE_COUNT; i++)
        if (!health_rule(i)->survives_reset)
            memset(&evidence->rules[i], 0, sizeof(evidence->rules[i]));
}

void value_evidence_report(const struct value_evidence *evidence, int64_t now_ns,
                           struct health_report *report)
{
    unsigned reported_field = 0;

    for (size_t i = 0; i < RULE_COUNT; i++) {
        const struct rule *rule = health_rule(i);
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
