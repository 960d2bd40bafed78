#include "tools/top/history.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct row_key {
    char text[128];
};

struct row_history {
    struct row_history *next;
    struct row_key key;
    size_t count;  /* of intervals so far */
    size_t absent; /* for how many of the latest it has had no row */
    float values[HISTORY_LENGTH][MEASURE_COUNT];
};

/* A new MIG layout may give an instance's number to another. */
static struct row_key key_of(const struct top_row *row)
{
    struct row_key key;

    snprintf(key.text, sizeof(key.text), "%s %.100s", row->label,
             row->instance != NULL ? row->instance->uuid : "");
    return key;
}

struct row_history *history_of(const struct history *history, const struct top_row *row)
{
    struct row_key key = key_of(row);
    struct row_history *past = history->first;

    while (past != NULL && strcmp(past->key.text, key.text) != 0)
        past = past->next;
    return past;
}

static void set_newest(struct row_history *past, const doc_fields *fields)
{
    for (enum top_measure measure = 0; measure < MEASURE_COUNT; measure++)
        past->values[(past->count - 1) % HISTORY_LENGTH][measure] =
            (float)measure_value(fields, measure);
}

static void add_gaps(struct history *history)
{
    for (struct row_history **link = &history->first, *past; (past = *link) != NULL;) {
        if (++past->absent > HISTORY_LENGTH) {
            *link = past->next;
            free(past);
            continue;
        }
        past->count++;
        set_newest(past, &(doc_fields){0});
        link = &past->next;
    }
}

void history_add(struct history *history, const top_rows *rows)
{
    add_gaps(history);
    FOR_EACH(row, *rows) {
        struct row_history *past = history_of(history, row);
        if (past == NULL) {
            past = xcalloc(1, sizeof(*past));
            past->next = history->first;
            past->key = key_of(row);
            past->count = 1;
            history->first = past;
        }
        past->absent = 0;
        set_newest(past, row->fields);
    }
}

void history_clear(struct history *history)
{
    for (struct row_history *past; (past = history->first) != NULL;) {
        history->first = past->next;
        free(past);
    }
}

double history_at(const struct row_history *past, enum top_measure measure, size_t age)
{
    if (past == NULL || age >= past->count || age >= HISTORY_LENGTH)
        return NAN;
    return past->values[(past->count - 1 - age) % HISTORY_LENGTH][measure];
}
