#include "tools/counters/fields.h"

#include "model/fields/field.h"
#include "tools/counters/sets.h"

#include <stdio.h>
#include <string.h>

static enum parse_outcome want(const char *program, unsigned id, struct plan *plan)
{
    if (plan_want(plan, id, NULL))
        return PARSE_RUN;
    return flags_fail(program,
                      "a plan holds at most %d fields, among them 1001, 1005, 1009 and 1010",
                      PLAN_MAX_ITEMS);
}

static enum parse_outcome want_word(const char *program, const char *word, struct plan *plan)
{
    enum parse_outcome outcome = PARSE_RUN;
    char name[FIELD_NAME_SIZE];
    int64_t number;

    if (strcasecmp(word, "all") == 0) {
        for (unsigned id = FIELD_GRAPHICS; id <= FIELD_INTEGER && outcome == PARSE_RUN; id++)
            outcome = want(program, id, plan);
        return outcome;
    }
    bool is_id = parse_integer(word, 0, UINT16_MAX, &number);
    const struct field *field = is_id ? field_by_id((unsigned)number) : field_by_name(word, name);
    if (field == NULL && !is_id && *word != '\0') {
        field_nearest_name(word, name);
        return flags_fail(program, "there is no field \"%s\"; did you mean %s?", word, name);
    }
    if (field == NULL || (field->kind != KIND_MEAN && field->kind != KIND_CUMULATIVE))
        return flags_fail(program, "\"%s\" is not a profiling field, such as 1001 to 1016", word);
    return want(program, field->id, plan);
}

enum parse_outcome counters_want_fields(const char *program, char *list, struct plan *plan)
{
    enum parse_outcome outcome = PARSE_RUN;

    for (const char *word; outcome == PARSE_RUN && (word = strsep(&list, ",")) != NULL;)
        outcome = want_word(program, word, plan);
    return outcome;
}

static void add_field(struct counters_report *report, const struct plan *plan, size_t position)
{
    const struct plan_item *item = &plan->items[position];
    struct arena *arena = &report->arena;
    struct listed_field *field = ARRAY_ADD(arena, &report->fields);
    char name[FIELD_NAME_SIZE];

    field_familiar_name(field_by_id(item->field_id), name);
    *field = (struct listed_field){
        .id = item->field_id, .name = arena_text(arena, name), .status = item->why.status};
    for (size_t i = 0; i < plan->set_count; i++) {
        if ((plan->sets[i].items >> position & 1) != 0)
            *ARRAY_ADD(arena, &report->sets.items[i].fields) = item->field_id;
    }
    if (item->why.status != STATUS_OK) {
        field->reason = item->why.text;
        return;
    }
    for (size_t i = 0; i < RECIPE_MAX_TERMS && item->recipe.terms[i].metric != NULL; i++)
        *ARRAY_ADD(arena, &field->terms) =
            (struct listed_term){item->recipe.terms[i].metric, item->recipe.terms[i].weight};
}

static void print_fields(const struct counters_report *report)
{
    printf("Counter sampling on %s:\n\n", report->chip);
    FOR_EACH(field, report->fields) {
        printf("%u %s\n", field->id, field->name);
        if (field->reason != NULL)
            printf("  %s: %s\n", status_name(field->status), field->reason);
        FOR_EACH(term, field->terms)
            printf("  %+g * %s\n", term->weight, term->metric);
    }
    counters_print_sets(report);
}

int counters_plan_fields(const struct counters_options *options, const struct catalog *catalog,
                         struct plan *plan, enum packing packing)
{
    const struct chip *chip = catalog_chip(catalog);
    struct reason why;

    if (plan_make(plan, chip, packing, &why) != STATUS_OK)
        return counters_fail(options, &why, NULL);
    struct counters_report report = counters_report_of(catalog);
    for (size_t i = 0; i < plan->set_count; i++) {
        struct listed_set *set =
            counters_add_set(&report, chip, plan->sets[i].metrics, plan->sets[i].count);
        ARRAY_START(&report.arena, &set->fields);
    }
    /* The table is in order of id. */
    for (size_t row = 0; row < field_count(); row++) {
        for (size_t i = 0; i < plan->item_count; i++) {
            if (plan->items[i].field_id == field_at(row)->id && plan->items[i].wanted)
                add_field(&report, plan, i);
        }
    }
    return counters_print(options, &report, &field_plan_schema, print_fields);
}
