#include "services/policy/condition.h"

#include "model/fields/field.h"

const uint16_t condition_fields[POLICY_CONDITION_COUNT][CONDITION_MAX_INPUTS + 1] = {
    [POLICY_ECC] = {319},           [POLICY_PCIE] = {202},
    [POLICY_PAGES] = {390, 391},    [POLICY_TEMPERATURE] = {FIELD_TEMPERATURE},
    [POLICY_POWER] = {FIELD_POWER}, [POLICY_NVLINK] = {409, 419, 429, 439},
};

int64_t condition_sum(const struct optional_integer inputs[CONDITION_MAX_INPUTS])
{
    int64_t sum = 0;

    for (size_t i = 0; i < CONDITION_MAX_INPUTS; i++)
        sum += min_i64(inputs[i].value, INT64_MAX - sum);
    return sum;
}

static bool has_grown(struct optional_integer *told, int64_t value, bool is_quiet)
{
    if (!told->known)
        *told = integer_if(true, value);
    /* A counter that goes back has started again, as after a reset. */
    if (value < told->value)
        told->value = 0;
    if (is_quiet || value == told->value)
        return false;
    told->value = value;
    return true;
}

size_t condition_judge(struct condition_state *state, const struct policy_terms *terms,
                       enum policy_condition condition,
                       const struct optional_integer inputs[CONDITION_MAX_INPUTS], int64_t now_ns,
                       struct violation out[CONDITION_MAX_INPUTS])
{
    const uint16_t *fields = condition_fields[condition];
    struct optional_integer threshold = policy_threshold(terms, condition);
    bool is_quiet = now_ns < state->quiet_until_ns;
    size_t count = 0;

    if (threshold.known && !is_quiet && condition_sum(inputs) > threshold.value)
        out[count++] = (struct violation){fields[0], condition_sum(inputs), inputs[1].value};
    for (size_t i = 0; !threshold.known && fields[i] != 0; i++) {
        if (inputs[i].known && has_grown(&state->told[i], inputs[i].value, is_quiet))
            out[count++] = (struct violation){fields[i], inputs[i].value, 0};
    }
    if (count > 0)
        state->quiet_until_ns = now_ns + POLICY_QUIET_NS;
    return count;
}

size_t condition_judge_xids(struct xid_state *state, const struct xid_tally *tallies, size_t count,
                            int64_t now_ns, struct violation out[CONDITION_XID_CODES])
{
    struct xid_tally now[CONDITION_XID_CODES] = {0};
    size_t found = 0;

    if (now_ns < state->quiet_until_ns)
        return 0;
    for (size_t i = 0; i < count; i++) {
        struct xid_tally *place = &now[min_i64(tallies[i].code, CONDITION_XID_CODES - 1)];
        *place = (struct xid_tally){tallies[i].code, place->total + tallies[i].total};
    }
    for (size_t i = 0; i < CONDITION_XID_CODES; i++) {
        if (state->has_begun && now[i].total > state->told[i])
            out[found++] = (struct violation){FIELD_XID, now[i].code, 0};
        state->told[i] = now[i].total;
    }
    state->has_begun = true;
    if (found > 0)
        state->quiet_until_ns = now_ns + POLICY_QUIET_NS;
    return found;
}
