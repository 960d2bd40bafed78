/* Keeping track of which rules hold. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "model/fields/field.h"
#include "services/health/evidence.h"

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

/* Returns whether the rule has begun or ceased to hold, or holds for longer. */
static bool hold(struct rule_state *state, double finding, int64_t until_ns, int64_t now_ns)
{
    bool held = now_ns < state->holds_until_ns;
    bool changed = until_ns != state->holds_until_ns && (held || until_ns > now_ns);

    if (!held)
        state->since_ns = now_ns;
    state->finding = finding;
    state->holds_until_ns = until_ns;
    return changed;
}

static bool note_counter(const struct rule *rule, struct rule_state *state, double value,
                         double allowance, int64_t now_ns)
{
    bool grew = value > state->value, changed = false;

    /* After a long gap, nothing says that it grew within the window. */
    if (value < state->value || now_ns - state->read_ns > 3 * rule->window_ns)
        state->samples_taken = 0;
    state->has_rate = value == 0 || state->samples_taken > 0;
    state->value = value;
    double rise = rise_within(state, rule->window_ns, now_ns);
    if (grew && value >= rule->bound && rise > allowance)
        changed = hold(state, rise, now_ns + rule->window_ns, now_ns);

    int64_t spacing_ns = rule->window_ns / (RISE_SAMPLES - 2);
    if (state->samples_taken == 0 ||
        now_ns - state->samples[(state->samples_taken - 1) % RISE_SAMPLES].at_ns >= spacing_ns)
        state->samples[state->samples_taken++ % RISE_SAMPLES] = (struct rise_sample){now_ns, value};
    return changed;
}

static bool note_level(const struct rule *rule, struct rule_state *state, unsigned field_id,
                       double value, int64_t now_ns)
{
    if (field_id == rule->field)
        state->value = value;
    else
        state->addend = value;
    double sum = state->value + state->addend;
    bool holds = rule_holds_for(rule, sum);
    if (rule->window_ns != 0)
        return holds && hold(state, sum, now_ns + rule->window_ns, now_ns);
    return hold(state, sum, holds ? NEVER : 0, now_ns);
}

void link_evidence_judge(struct link_evidence *links, enum link_verdict verdict, int64_t now_ns)
{
    if (links->verdict != verdict)
        links->since_ns = now_ns;
    links->verdict = verdict;
}

void link_evidence_accept(struct link_evidence *links)
{
    links->seen = links->up;
    links->verdict = LINKS_UP;
}

static bool note_links(struct link_evidence *links, double value, int64_t now_ns)
{
    struct link_evidence before = *links;

    links->up = value >= 0 && value <= UINT32_MAX ? (uint32_t)value : 0;
    links->seen |= links->up;
    if (links->seen == links->up)
        link_evidence_judge(links, LINKS_UP, now_ns);
    else if (links->verdict == LINKS_UP)
        link_evidence_judge(links, LINKS_IN_DOUBT, now_ns);
    return links->seen != before.seen || links->verdict != before.verdict;
}

static void note_setting(struct value_evidence *evidence, unsigned field_id, double value)
{
    unsigned count = value >= 0 && value <= UINT16_MAX ? (unsigned)value : 0;

    if (field_id == FIELD_PCIE_GENERATION)
        evidence->pcie_generation = count;
    else if (field_id == FIELD_PCIE_LANES)
        evidence->pcie_lanes = count;
}

static bool is_on_growth(const struct rule *rule)
{
    return rule->test == TEST_GROWS || rule->test == TEST_GROWS_TOO_FAST_FOR_PCIE;
}

bool value_evidence_note(struct value_evidence *evidence, unsigned field_id, double value,
                         int64_t now_ns)
{
    bool changed = false;

    note_setting(evidence, field_id, value);
    for (size_t i = 0; i < RULE_COUNT; i++) {
        const struct rule *rule = health_rule(i);
        struct rule_state *state = &evidence->rules[i];
        if (field_id != rule->field && (rule->addend == 0 || field_id != rule->addend))
            continue;
        if (rule->test == TEST_GROWS)
            changed |= note_counter(rule, state, value, rule->rises_over, now_ns);
        else if (rule->test == TEST_GROWS_TOO_FAST_FOR_PCIE)
            changed |= note_counter(rule, state, value, replay_allowance(evidence, now_ns), now_ns);
        else if (rule->test == TEST_LINK_DROPPED)
            changed |= note_links(&evidence->links, value, now_ns);
        else
            changed |= note_level(rule, state, field_id, value, now_ns);
        state->read_ns = now_ns;
    }
    return changed;
}

bool value_evidence_note_unreadable(struct value_evidence *evidence, unsigned field_id,
                                    bool is_error, int64_t now_ns)
{
    const struct rule *rule = health_rule_on(field_id);

    note_setting(evidence, field_id, 0);
    return rule != NULL && rule->test == TEST_UNREADABLE &&
           hold(&evidence->rules[rule - health_rule(0)], 0, is_error ? NEVER : 0, now_ns);
}

bool value_evidence_lacks_rate(const struct value_evidence *evidence, unsigned field_id)
{
    const struct rule *rule = health_rule_on(field_id);

    /* A second reading a moment later says nothing of a week. */
    return rule != NULL && is_on_growth(rule) && rule->window_ns <= SLOWDOWN_WINDOW_NS &&
           !evidence->rules[rule - health_rule(0)].has_rate;
}

/* A rule on a level is left to its next reading, which alone can show that the reset cured it. */
void value_evidence_reset(struct value_evidence *evidence, int64_t at_ns)
{
    for (size_t i = 0; i < RULE_COUNT; i++) {
        const struct rule *rule = health_rule(i);
        struct rule_state *state = &evidence->rules[i];
        if (!rule->survives_reset && rule->window_ns != 0 &&
            state->holds_until_ns - rule->window_ns <= at_ns)
            state->holds_until_ns = 0;
    }
}

void value_evidence_clear(struct value_evidence *evidence)
{
    for (size_t i = 0; i < RULE_COUNT; i++) {
        struct rule_state *state = &evidence->rules[i];
        if (state->holds_until_ns != NEVER)
            state->holds_until_ns = 0;
        state->samples[0] = (struct rise_sample){state->read_ns, state->value};
        state->samples_taken = state->samples_taken > 0;
    }
    link_evidence_accept(&evidence->links);
}

static void describe(const struct rule *rule, double finding, char *text, size_t size)
{
    char name[FIELD_NAME_SIZE];

    field_familiar_name(field_by_id(rule->field), name);
    if (is_on_growth(rule))
        snprintf(text, size, "%s grew by %.0f within %s", name, ceil(finding),
                 rule->window_ns > SLOWDOWN_WINDOW_NS ? "a week"
                 : rule->window_ns > MINUTE           ? "two minutes"
                                                      : "a minute");
    else if (rule->test == TEST_UNREADABLE)
        snprintf(text, size, "%s gives an error or an impossible value", name);
    else if (rule->test == TEST_LINK_DROPPED)
        snprintf(text, size, "%s has lost the links of mask 0x%x", name, (uint32_t)finding);
    else if (rule->bits != 0)
        snprintf(text, size, "%s read 0x%x", name, (uint32_t)fmin(fabs(finding), UINT32_MAX));
    else if (rule->addend != 0)
        snprintf(text, size, "%s and field %u add up to %.0f", name, rule->addend, finding);
    else
        snprintf(text, size, "%s read %.15g", name, finding);
}

static void add_incident(struct health_report *report, const struct rule *rule, double finding,
                         int64_t since_ns, int64_t until_ns)
{
    struct incident incident = {.level = rule->level,
                                .system = rule->system,
                                .code = rule->code,
                                .remedy = xid_remedy_text(rule->remedy),
                                .is_beyond_reset = xid_remedy_is_beyond_reset(rule->remedy),
                                .since_ns = since_ns};

    TEXT_COPY(incident.text, rule->text);
    describe(rule, finding, incident.evidence, sizeof(incident.evidence));
    health_report_add(report, &incident, until_ns);
}

void value_evidence_report(const struct value_evidence *evidence, int64_t now_ns,
                           struct health_report *report)
{
    const struct link_evidence *links = &evidence->links;
    const struct rule *reported = NULL;

    for (size_t i = 0; i < RULE_COUNT; i++) {
        const struct rule *rule = health_rule(i);
        const struct rule_state *state = &evidence->rules[i];
        if (now_ns >= state->holds_until_ns ||
            (reported != NULL && rule->field == reported->field &&
             rule->system == reported->system))
            continue;
        add_incident(report, rule, state->finding, state->since_ns, state->holds_until_ns);
        reported = rule;
    }
    if (links->verdict == LINKS_DOWN)
        add_incident(report, health_rule_on(FIELD_LINKS_UP), links->seen & ~links->up,
                     links->since_ns, NEVER);
}
