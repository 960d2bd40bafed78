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

static json_t *report_field(const struct plan_item *item)
{
    char name[FIELD_NAME_SIZE];

    field_familiar_name(field_by_id(item->field_id), name);
    json_t *field = json_pack("{si ss ss}", "id", item->field_id, "name", name, "status",
                              status_name(item->why.status));
    if (item->why.status != STATUS_OK) {
        json_object_set_new(field, "reason", json_string(item->why.text));
        return field;
    }
    json_t *terms = json_array();
    for (size_t i = 0; i < RECIPE_MAX_TERMS && item->recipe.terms[i].metric != NULL; i++)
        json_array_append_new(terms, json_pack("{ss sf}", "metric", item->recipe.terms[i].metric,
                                               "weight", item->recipe.terms[i].weight));
    json_object_set_new(field, "terms", terms);
    return field;
}

/* The wanted items among `items`, in order of id. */
static json_t *report_items(const struct plan *plan, uint64_t items,
                            json_t *(*report)(const struct plan_item *))
{
    json_t *list = json_array();

    for (size_t row = 0; row < field_count(); row++) {
        for (size_t i = 0; i < plan->item_count; i++) {
            const struct plan_item *item = &plan->items[i];
            if (item->field_id == field_at(row)->id && item->wanted && (items >> i & 1) != 0)
                json_array_append_new(list, report(item));
        }
    }
    return list;
}

static json_t *report_id(const struct plan_item *item)
{
    return json_integer(item->field_id);
}

static void print_field(const json_t *field)
{
    const json_t *term;
    size_t at;

    printf("%lld %s\n", integer_at(field, "id"), text_at(field, "name"));
    if (text_at(field, "reason") != NULL)
        printf("  %s: %s\n", text_at(field, "status"), text_at(field, "reason"));
    json_array_foreach(json_object_get(field, "terms"), at, term)
        printf("  %+g * %s\n", json_real_value(json_object_get(term, "weight")),
               text_at(term, "metric"));
}

static void print_fields(const json_t *report)
{
    const json_t *field;
    size_t at;

    printf("Counter sampling on %s:\n\n", text_at(report, "chip"));
    json_array_foreach(json_object_get(report, "fields"), at, field)
        print_field(field);
    counters_print_sets(report);
}

int counters_plan_fields(const struct counters_options *options, const struct catalog *catalog,
                         struct plan *plan, enum packing packing)
{
    const struct chip *chip = catalog_chip(catalog);
    struct reason why;

    if (plan_make(plan, chip, packing, &why) != STATUS_OK)
        return counters_fail(options, &why, NULL);
    json_t *report = counters_report_new(catalog);
    json_t *sets = json_array();
    for (size_t i = 0; i < plan->set_count; i++) {
        json_t *set = counters_set_new(chip, plan->sets[i].metrics, plan->sets[i].count);
        json_object_set_new(set, "fields", report_items(plan, plan->sets[i].items, report_id));
        json_array_append_new(sets, set);
    }
    json_object_set_new(report, "fields", report_items(plan, UINT64_MAX, report_field));
    json_object_set_new(report, "sets", sets);
    return counters_print(options, report, print_fields);
}
