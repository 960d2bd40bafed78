#include "tools/health/print.h"

#include "outputs/status/health_text.h"

#include <stdio.h>

static void print_counts(const struct doc_node_health *node, const doc_cards *cards)
{
    size_t well = 0;

    FOR_EACH(card, *cards)
        well += card->health.level == HEALTH_WELL;
    if (node->gpus_expected > 0)
        printf(" %zu of %u GPU%s well.", well, node->gpus_expected,
               node->gpus_expected == 1 ? "" : "s");
}

static void print_place(const struct doc_card *card, const struct doc_incident *incident)
{
    fputs(card_title(card).text, stdout);
    if (incident->instance.known)
        printf(", MIG instance %lld", (long long)incident->instance.value);
}

static void print_worst(const struct doc_card *card)
{
    const struct doc_verdict *health = &card->health;

    if (health->incidents.count > 0) {
        putchar(' ');
        print_place(card, &health->incidents.items[0]);
        printf(": %s", health->incidents.items[0].text);
    } else if (health->reason != NULL) {
        printf(" %s is not judged: %s.", card_title(card).text, health->reason->text);
    }
}

/* It is all that Slurm, Nagios and Kubernetes show, so it names the worst thing too. */
static void print_headline(const struct doc_health *health, const doc_cards *cards)
{
    static const char *const words[] = {[HEALTH_WELL] = "WELL",
                                        [HEALTH_WARNING] = "WARNING",
                                        [HEALTH_FAILED] = "FAILED",
                                        [HEALTH_UNKNOWN] = "UNKNOWN"};
    const struct doc_node_health *node = &health->node;
    size_t worst = 0;

    while (worst < cards->count && cards->items[worst].health.level != node->level)
        worst++;
    printf("%s%s:", words[node->level], health->simulated ? " (simulated)" : "");
    print_counts(node, cards);
    if (node->level == HEALTH_UNKNOWN && node->reason != NULL)
        printf(" Not judged: %s.", node->reason->text);
    else if (node->level != HEALTH_WELL && worst < cards->count)
        print_worst(&cards->items[worst]);
    putchar('\n');
}

static void print_incident(const struct doc_card *card, const struct doc_incident *incident)
{
    putchar('\n');
    print_place(card, incident);
    printf(", %s for %s: %s\n", health_level_name(incident->level),
           duration_text(incident->age_seconds).text, incident->text);
    if (card->uuid[0] != '\0')
        printf("  GPU:      %s, %s\n", card->name, card->uuid);
    printf("  Evidence: %s\n  Remedy:   %s\n", incident->evidence, incident->remedy);
}

/* Only the ids, since a driver that does not answer leaves every field of every GPU unknown. */
static void print_unknown_fields(const struct doc_card *card)
{
    size_t count = 0;

    FOR_EACH(rule, card->rules) {
        if (rule->state == RULE_UNKNOWN)
            printf("%s%u", count++ == 0 ? "  Fields:   " : ", ", rule->field);
    }
    if (count > 0)
        putchar('\n');
}

static void print_rules(const struct doc_card *card, enum feed_state state, const char *title)
{
    FOR_EACH(rule, card->rules) {
        if (rule->state != state)
            continue;
        printf("  %-12s %4u %s\n", title, rule->field, rule->name);
        title = "";
    }
}

static void print_card(const struct doc_card *card, bool lists_rules)
{
    const struct doc_reason *reason = card->health.reason;

    FOR_EACH(incident, card->health.incidents)
        print_incident(card, incident);
    /* An incident has the one remedy that counts. */
    if (reason != NULL && card->health.incidents.count == 0) {
        printf("\n%s, unknown (%s): %s\n", card_title(card).text, status_name(reason->status),
               reason->text);
        print_unknown_fields(card);
        printf("  Remedy:   %s\n", reason->remedy);
    }
    if (lists_rules && card->gpu.known) {
        printf("\n%s, the fields that have rules:\n", card_title(card).text);
        print_rules(card, RULE_FED, "Read:");
        print_rules(card, RULE_UNSUPPORTED, "Unsupported:");
        print_rules(card, RULE_UNKNOWN, "Unknown:");
    }
}

static void print_limits(const struct doc_health_check *check, const doc_cards *cards)
{
    const char *lead = "\n";

    FOR_EACH(card, *cards) {
        if (!card->health.unwatched_seconds.known)
            continue;
        printf("%s%s: %s\n", lead, card_title(card).text, unwatched_sentence(&card->health).text);
        lead = "";
    }
    for (size_t i = 0; i < check->not_seen.count; i++, lead = "")
        printf("%s%s\n", lead, check->not_seen.items[i]);
    for (size_t i = 0; i < check->health.troubles.count; i++, lead = "")
        printf("%sTrouble: %s.\n", lead, check->health.troubles.items[i].text);
}

void health_print(const struct doc_health_check *check, bool lists_rules)
{
    const struct doc_reason *reason = check->health.node.reason;
    struct arena arena = {0};
    doc_cards cards = {0};

    FOR_EACH(card, check->health.gpus)
        *ARRAY_ADD(&arena, &cards) = *card;
    FOR_EACH(card, check->health.node.unlisted)
        *ARRAY_ADD(&arena, &cards) = *card;
    print_headline(&check->health, &cards);
    if (cards.count == 0 && reason != NULL && reason->remedy[0] != '\0')
        printf("  Remedy:   %s\n", reason->remedy);
    FOR_EACH(card, cards)
        print_card(card, lists_rules);
    print_limits(check, &cards);
    arena_free(&arena);
}
