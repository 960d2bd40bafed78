/* The tests of `warpgauge check` that a GPU has failed. A defect outlasts a reboot, so these do. */
#include "base/text.h"
#include "services/health/internal.h"

#include <stdio.h>

static const enum health_system systems[CHECK_TEST_COUNT] = {
    [CHECK_SOFTWARE] = SYSTEM_ALL, [CHECK_MEMORY] = SYSTEM_MEMORY, [CHECK_ARITHMETIC] = SYSTEM_SM,
    [CHECK_PCIE] = SYSTEM_PCIE,    [CHECK_SUSTAINED] = SYSTEM_ALL, [CHECK_PATTERNS] = SYSTEM_MEMORY,
    [CHECK_PEER] = SYSTEM_NVLINK,  [CHECK_NVLINK] = SYSTEM_NVLINK};

void test_failures_report(const struct card *card, struct health_report *report)
{
    for (enum check_test test = 0; test < CHECK_TEST_COUNT; test++) {
        const struct test_failure *failure = &card->failures[test];
        if (!failure->is_open)
            continue;
        const struct check_cause_row *cause = check_cause(failure->cause);
        int64_t age_ns = max_i64(clock_wall_ns() - failure->since_wall_ns, 0);
        struct incident incident = {.level = HEALTH_FAILED,
                                    .system = systems[test],
                                    .code = cause->code,
                                    .remedy = cause->remedy,
                                    .is_beyond_reset = true,
                                    .since_ns = clock_now_ns() - age_ns,
                                    .test = check_test_name(test),
                                    .cause = cause->name};
        snprintf(incident.text, sizeof(incident.text),
                 "The GPU failed the %s test of `warpgauge check`, and has not passed it since.",
                 incident.test);
        TEXT_COPY(incident.evidence, failure->evidence);
        health_report_add(report, &incident, NEVER);
    }
}

static void note_outcome(struct card *card, const struct test_outcome *outcome, const char *by)
{
    struct test_failure *failure = &card->failures[outcome->test];
    bool fails = outcome->cause != CHECK_CAUSE_COUNT;
    char text[160];

    if (!fails && !failure->is_open)
        return;
    if (!failure->is_open)
        failure->since_wall_ns = clock_wall_ns();
    failure->is_open = fails;
    failure->cause = outcome->cause;
    TEXT_COPY(failure->evidence, outcome->evidence);
    text_make_printable(failure->evidence); /* it may have been cut within a character */
    snprintf(text, sizeof(text), "the %s test %s, as reported by %s",
             check_test_name(outcome->test), fails ? "failed" : "passed", by);
    card_tell(card, text);
}

size_t health_note_tests(struct engine *engine, const struct test_outcome *outcomes, size_t count,
                         const char *by)
{
    struct health_service *service = service_of(engine);
    size_t known = 0;

    for (size_t i = 0; i < count; i++) {
        struct card *card = card_with_uuid(service, outcomes[i].uuid);
        if (card != NULL)
            note_outcome(card, &outcomes[i], by);
        known += card != NULL;
    }
    service->has_changed = true;
    service_commit(service);
    return known;
}
