/* The software test: the health service's verdict, and what it has no rule for. */
#include "check/judge/judging.h"

static bool is_ignored_slowdown(const struct check_request *request,
                                const struct doc_incident *incident)
{
    unsigned bits = strcmp(incident->code, "DCGM_FR_CLOCK_THROTTLE_POWER") == 0
                        ? SLOWDOWN_POWER_BRAKE
                    : strcmp(incident->code, "DCGM_FR_CLOCK_THROTTLE_THERMAL") == 0
                        ? SLOWDOWN_SOFTWARE_THERMAL | SLOWDOWN_HARDWARE_THERMAL
                        : 0;

    return (request->ignored_slowdowns & bits) != 0;
}

/* Whether this run has given the verdict that takes the place of an earlier check's failure. */
static bool is_superseded(const struct judging *j, const struct doc_incident *incident)
{
    const struct check_case of = {j->request, j->node, j->arena};

    for (enum check_test test = CHECK_MEMORY; test < CHECK_TEST_COUNT; test++) {
        if ((j->request->tests & CHECK_BIT(test)) == 0 ||
            strcmp(incident->test, check_test_name(test)) != 0)
            continue;
        struct check_result result = judge_test(&of, j->gpu, test);
        return result.verdict == CHECK_FAIL || result_ends_incident(&result, incident);
    }
    return false;
}

static void judge_health(struct judging *j)
{
    const struct doc_verdict *health = &j->gpu->card.health;

    FOR_EACH(incident, health->incidents) {
        if (!is_ignored_slowdown(j->request, incident) && !is_superseded(j, incident))
            add_incident(j, incident);
    }
    if (health->reason == NULL)
        return;
    struct check_finding *finding = add_finding(
        j, CHECK_NOT_RUN, FOUND_NO_EVIDENCE, "Its health is not known: %s.", health->reason->text);
    if (health->reason->remedy[0] != '\0')
        finding->remedy = arena_text(j->arena, health->reason->remedy);
}

void judge_software(struct judging *j)
{
    const struct gpu_readings *first = &j->gpu->first;
    enum check_verdict undedicated = j->request->wants_dedicated ? CHECK_WARN : CHECK_NOTE;

    judge_health(j);
    if (j->gpu->is_withheld)
        add_finding(j, CHECK_WARN, FOUND_NO_ACCESS, "This process may not open /dev/nvidia%.0f.",
                    first->of[READ_MINOR].value);
    if (reads_as(first, READ_PERSISTENCE, 0))
        add_finding(j, undedicated, FOUND_NO_PERSISTENCE,
                    "Persistence mode is off, so each job may wait for the driver to start.");
    if (first->drawing > 0)
        add_finding(j, undedicated, FOUND_DISPLAY, "%u graphics process%s the GPU.", first->drawing,
                    first->drawing > 1 ? "es use" : " uses");
    if (reads_as(first, READ_ECC_MODE, 0))
        add_finding(j, CHECK_NOTE, FOUND_SETTING, "ECC is off.");
    if (has_lowered_power(j->gpu))
        add_finding(
            j, CHECK_NOTE, FOUND_SETTING, "The power limit is lowered to %.0f W, from %.0f W.",
            j->gpu->latest.of[READ_MAX_WATTS].value, j->gpu->latest.of[READ_DEFAULT_WATTS].value);
}

void judge_node_software(struct judging *j)
{
    const struct node_evidence *node = j->node;
    const struct optional_integer *wanted = &j->request->gpu_count;
    int64_t listed = 0;

    FOR_EACH(gpu, node->gpus)
        listed += gpu->card.gpu.known;
    if (wanted->known && listed != wanted->value)
        add_finding(j, CHECK_FAIL, FOUND_GPU_COUNT, "The driver lists %lld GPU%s, and not %lld.",
                    (long long)listed, listed == 1 ? "" : "s", (long long)wanted->value);
    if (node->why_unlisted != NULL)
        add_finding(j, CHECK_NOT_RUN, FOUND_NO_EVIDENCE, "The list of GPUs may not be whole: %s.",
                    node->why_unlisted);
    FOR_EACH(address, node->nouveau_addresses)
        add_finding(j, CHECK_FAIL, FOUND_NOUVEAU, "The nouveau driver has the GPU at %s.",
                    *address);
    if (node->cuda.state != ATTEMPT_ANSWERED)
        judge_failed_attempt(j, &node->cuda);
    else if (node->cuda.outcome.why.status != STATUS_OK)
        add_finding(j, CHECK_FAIL, FOUND_NO_CUDA, "CUDA's library does not load: %s.",
                    node->cuda.outcome.why.text);
    FOR_EACH(name, node->cuda_variables)
        add_finding(j, CHECK_WARN, FOUND_CUDA_VARIABLE,
                    "%s is set, which changes how CUDA programs run.", *name);
}
