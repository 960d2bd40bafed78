/* One test's verdict from its findings, and the node's from its tests. */
#include "check/judge/judging.h"

static void judge_load(struct judging *j)
{
    static void (*const judges[CHECK_TEST_COUNT])(struct judging *) = {
        [CHECK_MEMORY] = judge_memory,   [CHECK_ARITHMETIC] = judge_arithmetic,
        [CHECK_PCIE] = judge_pcie,       [CHECK_SUSTAINED] = judge_sustained,
        [CHECK_PATTERNS] = judge_memory, [CHECK_PEER] = judge_peer};
    enum check_test test = j->result.test;
    bool was_made = j->test->attempt.state != ATTEMPT_NOT_MADE;

    if (!was_made && test != CHECK_PEER && judge_obstacle(j))
        return;
    judges[test](j);
    if (!was_made)
        return;
    judge_meanwhile(j);
    if (!j->test->was_watched && !j->is_incomplete)
        add_finding(j, CHECK_NOT_RUN, FOUND_NO_EVIDENCE,
                    "The GPU's counts of errors were not read after the test.");
}

static bool does_not_apply(const struct check_result *result)
{
    FOR_EACH(finding, result->findings) {
        if (finding->verdict == CHECK_NOT_APPLICABLE)
            return true;
    }
    return false;
}

static struct judging judged(const struct check_case *of, const struct gpu_evidence *gpu,
                             enum check_test test)
{
    struct judging j = {of->request, of->node,
                        gpu,         &gpu->tests[test],
                        of->arena,   .result = {.test = test, .seconds = gpu->tests[test].seconds}};
    struct check_result *result = &j.result;

    if (test == CHECK_SOFTWARE) {
        judge_software(&j);
        judge_meanwhile(&j);
    } else if (test == CHECK_NVLINK) {
        judge_nvlink(&j);
    } else {
        judge_load(&j);
    }
    result->verdict = settle_findings(&result->findings, &gpu->exempt_causes);
    /* What was found, but ignored or excused, has not gone away. */
    FOR_EACH(finding, result->findings)
        leave_unjudged(&j, finding->cause);
    if (j.is_incomplete && result->verdict < CHECK_NOT_RUN) {
        add_finding(&j, CHECK_NOT_RUN, FOUND_CANNOT_RUN, "The test did not come to its end.");
        result->verdict = CHECK_NOT_RUN;
    }
    if (result->verdict == CHECK_PASS && does_not_apply(result))
        result->verdict = CHECK_NOT_APPLICABLE;
    return j;
}

struct check_result judge_test(const struct check_case *of, const struct gpu_evidence *gpu,
                               enum check_test test)
{
    return judged(of, gpu, test).result;
}

bool judge_may_load(const struct check_case *of, const struct gpu_evidence *gpu,
                    enum check_test test)
{
    struct judging j = {of->request,       of->node,  gpu,
                        &gpu->tests[test], of->arena, .result.test = test};

    return gpu->is_chosen && !judge_obstacle(&j);
}

bool judge_wants_repeat(const struct check_case *of, const struct gpu_evidence *gpu,
                        enum check_test test)
{
    return gpu->tests[test].attempt.state == ATTEMPT_ANSWERED && judged(of, gpu, test).wants_repeat;
}

struct check_gpu judge_identity(struct arena *arena, const struct gpu_evidence *gpu)
{
    const struct optional_real *ids = &gpu->first.of[READ_DEVICE_ID];

    return (struct check_gpu){.gpu = gpu->card.gpu,
                              .uuid = arena_text(arena, gpu->card.uuid),
                              .name = arena_text(arena, gpu->card.name),
                              .bus_id = arena_text(arena, gpu->card.bus_id),
                              .serial = arena_text(arena, gpu->serial),
                              .device_id = integer_if(ids->known, (int64_t)ids->value >> 16)};
}

static enum check_verdict judge_host(const struct check_case *of, check_findings *findings)
{
    struct judging j = {.request = of->request, .node = of->node, .arena = of->arena};
    text_array exempt = {0};

    FOR_EACH(exemption, of->request->exemptions) {
        if (exemption->gpu == NULL)
            *ARRAY_ADD(of->arena, &exempt) = exemption->cause;
    }
    judge_node_software(&j);
    *findings = j.result.findings;
    return settle_findings(findings, &exempt);
}

void judge_node(const struct check_request *request, const struct node_evidence *node,
                struct check_report *report)
{
    const struct check_case of = {request, node, &report->arena};

    report->verdict = judge_host(&of, &report->findings);
    FOR_EACH(gpu, node->gpus) {
        if (!gpu->is_chosen)
            continue;
        struct check_gpu *out = ARRAY_ADD(of.arena, &report->gpus);
        *out = judge_identity(of.arena, gpu);
        for (enum check_test test = 0; test < CHECK_TEST_COUNT; test++) {
            if (test != CHECK_SOFTWARE && (request->tests & CHECK_BIT(test)) == 0)
                continue;
            struct check_result *result = ARRAY_ADD(of.arena, &out->tests);
            *result = judge_test(&of, gpu, test);
            out->verdict = check_worse(out->verdict, result->verdict);
        }
        report->verdict = check_worse(report->verdict, out->verdict);
    }
    if (report->gpus.count == 0 || node->ending != ENDED_WHOLE)
        report->verdict = check_worse(report->verdict, CHECK_NOT_RUN);
}

bool result_ends_incident(const struct check_result *result, const struct doc_incident *incident)
{
    return (result->verdict == CHECK_PASS || result->verdict == CHECK_WARN) &&
           strcmp(incident->test, check_test_name(result->test)) == 0 &&
           (result->unjudged >> cause_named(incident->cause) & 1) == 0;
}

size_t judge_outcomes(const struct check_gpu *gpu, const struct doc_verdict *health,
                      struct test_outcome outcomes[CHECK_TEST_COUNT])
{
    size_t count = 0;

    FOR_EACH(result, gpu->tests) {
        struct test_outcome outcome = {gpu->uuid, result->test, CHECK_CAUSE_COUNT, ""};
        bool is_news = false;
        /* What the software test finds is an incident already, or is not the GPU's fault. */
        if (result->test == CHECK_SOFTWARE || !gpu->gpu.known || gpu->uuid[0] == '\0')
            continue;
        FOR_EACH(finding, result->findings) {
            if (finding->verdict != CHECK_FAIL || is_news)
                continue;
            outcome.cause = finding->cause;
            outcome.evidence = finding->text;
            is_news = true;
        }
        FOR_EACH(incident, health->incidents)
            is_news |= result_ends_incident(result, incident);
        if (is_news)
            outcomes[count++] = outcome;
    }
    return count;
}
