/* Copies between GPUs. Each GPU is in up to two pairs, which shows which end is at fault. */
#include "check/judge/judging.h"

static bool is_unreachable(const struct peer_pair *pair)
{
    return pair->attempt.state == ATTEMPT_ANSWERED &&
           pair->attempt.outcome.why.status == STATUS_UNSUPPORTED;
}

static bool is_sound(const struct peer_pair *pair)
{
    const struct load_outcome *outcome = &pair->attempt.outcome;

    return pair->attempt.state == ATTEMPT_ANSWERED && outcome->why.status == STATUS_OK &&
           outcome->copies.in.wrong.count == 0 && outcome->copies.out.wrong.count == 0;
}

static bool has_sound_pair(const struct node_evidence *node, size_t position)
{
    FOR_EACH(pair, node->pairs) {
        if ((pair->from == position || pair->to == position) && is_sound(pair))
            return true;
    }
    return false;
}

static bool has_pair_to_come(const struct node_evidence *node, size_t position)
{
    FOR_EACH(pair, node->pairs) {
        if ((pair->from == position || pair->to == position) &&
            (pair->attempt.state == ATTEMPT_NOT_MADE || pair->attempt.state == ATTEMPT_STOPPED))
            return true;
    }
    return false;
}

static void judge_pair(struct judging *j, const struct peer_pair *pair, size_t own)
{
    const struct copy_result *copies = &pair->attempt.outcome.copies;
    size_t other = pair->from == own ? pair->to : pair->from, first = j->result.findings.count;
    const struct copy_direction *in = pair->from == own ? &copies->in : &copies->out;
    const struct copy_direction *out = pair->from == own ? &copies->out : &copies->in;
    int64_t peer = j->node->gpus.items[other].card.gpu.value;
    const char *name = arena_printf(j->arena, "GPU %lld", (long long)peer);

    if (is_sound(pair)) {
        add_measure(j, MEASURED_COPY_IN, name, in->bytes_per_s, BASIS_PEAK, 0);
        add_measure(j, MEASURED_COPY_OUT, name, out->bytes_per_s, BASIS_PEAK, 0);
    } else if (has_sound_pair(j->node, own) && !has_sound_pair(j->node, other)) {
        add_finding(j, CHECK_NOTE, FOUND_WRONG_PEER_COPY,
                    "Copies with %s did not pass, but those with another GPU did.", name);
    } else {
        if (in->wrong.count > 0)
            add_wrong_words(j, FOUND_WRONG_PEER_COPY,
                            arena_printf(j->arena, "A copy from %s", name), &in->wrong);
        if (out->wrong.count > 0)
            add_wrong_words(j, FOUND_WRONG_PEER_COPY, arena_printf(j->arena, "A copy to %s", name),
                            &out->wrong);
        judge_failed_attempt(j, &pair->attempt);
    }
    for (size_t i = first; i < j->result.findings.count; i++) {
        struct check_finding *finding = &j->result.findings.items[i];
        finding->peer = integer_if(true, peer);
        /* Its other pair might have cleared it. */
        if (finding->verdict == CHECK_FAIL && has_pair_to_come(j->node, own))
            finding->verdict = CHECK_NOT_RUN;
    }
}

void judge_peer(struct judging *j)
{
    size_t own = (size_t)(j->gpu - j->node->gpus.items), chosen = 0, pairs = 0, reachable = 0;

    FOR_EACH(gpu, j->node->gpus)
        chosen += gpu->is_chosen;
    FOR_EACH(pair, j->node->pairs) {
        if (pair->from != own && pair->to != own)
            continue;
        pairs++;
        reachable += !is_unreachable(pair);
        if (!is_unreachable(pair))
            judge_pair(j, pair, own);
    }
    if (chosen == 1)
        add_finding(j, CHECK_NOT_APPLICABLE, FOUND_NO_HARDWARE, "Only one GPU is being checked.");
    else if (pairs > 0 && reachable == 0)
        add_finding(j, CHECK_NOT_APPLICABLE, FOUND_NO_HARDWARE,
                    "The GPU cannot reach the memory of the GPUs next to it.");
    if (chosen == 1 || pairs > 0 || judge_obstacle(j))
        return;
    if (j->node->ending != ENDED_WHOLE)
        judge_failed_attempt(j, &j->test->attempt);
    else /* the others' tests are not run, so the whole is no pass */
        add_finding(j, CHECK_NOT_APPLICABLE, FOUND_NO_HARDWARE, "No other GPU was free and fit.");
}
