#include "tools/health/print.h"

#include "codec/json_text.h"
#include "outputs/status/health_text.h"
#include "services/health/report.h"

#include <stdio.h>

static enum health_level level_of(const json_t *gpu)
{
    return health_level_of(member_text(json_object_get(gpu, "health"), "level"));
}

static json_t *all_gpus(const json_t *document)
{
    json_t *gpus = json_copy(json_object_get(document, "gpus"));

    json_array_extend(gpus, json_object_get(document, "unlisted"));
    return gpus;
}

static void print_counts(const json_t *document, const json_t *gpus)
{
    size_t well = 0;

    for (size_t i = 0; i < json_array_size(gpus); i++)
        well += level_of(json_array_get(gpus, i)) == HEALTH_WELL;
    long long expected = json_integer_value(json_object_get(document, "gpus_expected"));
    if (expected > 0)
        printf(" %zu of %lld GPU%s well.", well, expected, expected == 1 ? "" : "s");
}

/* It is all that Slurm, Nagios and Kubernetes show, so it names the worst thing too. */
static void print_headline(const json_t *document, const json_t *gpus)
{
    static const char *const words[] = {[HEALTH_WELL] = "WELL",
                                        [HEALTH_WARNING] = "WARNING",
                                        [HEALTH_FAILED] = "FAILED",
                                        [HEALTH_UNKNOWN] = "UNKNOWN"};
    enum health_level level = health_level_of(member_text(document, "level"));
    const json_t *reason = json_object_get(document, "reason");
    bool is_told = level == HEALTH_WELL;

    printf("%s%s:", words[level],
           json_is_true(json_object_get(document, "simulated")) ? " (simulated)" : "");
    print_counts(document, gpus);
    if (level == HEALTH_UNKNOWN && reason != NULL)
        is_told = printf(" Not judged: %s.", member_text(reason, "text")) > 0;
    for (size_t i = 0; !is_told && i < json_array_size(gpus); i++) {
        const json_t *gpu = json_array_get(gpus, i), *health = json_object_get(gpu, "health");
        const json_t *worst = json_array_get(json_object_get(health, "incidents"), 0);
        is_told = level_of(gpu) == level;
        if (is_told && worst != NULL)
            printf(" %s: %s", gpu_title(gpu).text, member_text(worst, "text"));
        else if (is_told)
            printf(" %s is not judged: %s.", gpu_title(gpu).text,
                   member_text(json_object_get(health, "reason"), "text"));
    }
    putchar('\n');
}

static void print_incident(const json_t *gpu, const json_t *incident)
{
    const json_t *instance = json_object_get(incident, "instance");

    printf("\n%s", gpu_title(gpu).text);
    if (instance != NULL)
        printf(", MIG instance %lld", (long long)json_integer_value(instance));
    printf(", %s for %s: %s\n", member_text(incident, "level"),
           duration_text(json_number_value(json_object_get(incident, "age_seconds"))).text,
           member_text(incident, "text"));
    if (!member_is(gpu, "uuid", ""))
        printf("  GPU:      %s, %s\n", member_text(gpu, "name"), member_text(gpu, "uuid"));
    printf("  Evidence: %s\n  Remedy:   %s\n", member_text(incident, "evidence"),
           member_text(incident, "remedy"));
}

static void print_rules(const json_t *gpu, const char *state, const char *title)
{
    const json_t *rules = json_object_get(gpu, "rules");
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(rules); i++) {
        const json_t *rule = json_array_get(rules, i);
        if (member_is(rule, "state", state))
            printf("%s%lld", count++ == 0 ? title : ", ",
                   (long long)json_integer_value(json_object_get(rule, "field")));
    }
    if (count > 0)
        putchar('\n');
}

static void print_gpu(const json_t *gpu, bool lists_unsupported_rules)
{
    const json_t *health = json_object_get(gpu, "health"),
                 *reason = json_object_get(health, "reason");
    const json_t *incidents = json_object_get(health, "incidents");

    for (size_t i = 0; i < json_array_size(incidents); i++)
        print_incident(gpu, json_array_get(incidents, i));
    /* An incident has the one remedy that counts. */
    if (reason != NULL && json_array_size(incidents) == 0) {
        printf("\n%s, unknown (%s): %s\n", gpu_title(gpu).text, member_text(reason, "status"),
               member_text(reason, "text"));
        print_rules(gpu, "unknown", "  Fields:   ");
        printf("  Remedy:   %s\n", member_text(reason, "remedy"));
    }
    if (lists_unsupported_rules && json_object_get(gpu, "rules") != NULL) {
        printf("\n%s, the fields that have rules:\n", gpu_title(gpu).text);
        print_rules(gpu, "fed", "  Read:        ");
        print_rules(gpu, "unsupported", "  Unsupported: ");
        print_rules(gpu, "unknown", "  Unknown:     ");
    }
}

static void print_limits(const json_t *document, const json_t *gpus)
{
    const json_t *limits = json_object_get(document, "not_seen"),
                 *troubles = json_object_get(document, "troubles");
    const char *lead = "\n";

    for (size_t i = 0; i < json_array_size(gpus); i++) {
        struct phrase unwatched =
            unwatched_text(json_object_get(json_array_get(gpus, i), "health"));
        if (unwatched.text[0] == '\0')
            continue;
        printf("%s%s: %s\n", lead, gpu_title(json_array_get(gpus, i)).text, unwatched.text);
        lead = "";
    }
    for (size_t i = 0; i < json_array_size(limits); i++, lead = "")
        printf("%s%s\n", lead, json_string_value(json_array_get(limits, i)));
    for (size_t i = 0; i < json_array_size(troubles); i++, lead = "")
        printf("%sTrouble: %s.\n", lead, member_text(json_array_get(troubles, i), "text"));
}

void health_print(const json_t *document, bool lists_unsupported_rules)
{
    const json_t *reason = json_object_get(document, "reason");
    json_t *gpus = all_gpus(document);

    print_headline(document, gpus);
    if (json_array_size(gpus) == 0 && !member_is(reason, "remedy", ""))
        printf("  Remedy:   %s\n", member_text(reason, "remedy"));
    for (size_t i = 0; i < json_array_size(gpus); i++)
        print_gpu(json_array_get(gpus, i), lists_unsupported_rules);
    print_limits(document, gpus);
    json_decref(gpus);
}
