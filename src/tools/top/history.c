#include "tools/top/history.h"

#include <math.h>
#include <stdlib.h>

static size_t slot(enum top_measure measure, size_t interval)
{
    return (size_t)measure * HISTORY_LENGTH + interval % HISTORY_LENGTH;
}

static float *new_rings(void)
{
    const size_t count = (size_t)MEASURE_COUNT * HISTORY_LENGTH;
    float *values = xcalloc(count, sizeof(*values));

    for (size_t i = 0; i < count; i++)
        values[i] = NAN;
    return values;
}

static void put(float *values, size_t interval, const json_t *gpu)
{
    for (enum top_measure measure = 0; measure < MEASURE_COUNT; measure++)
        values[slot(measure, interval)] = (float)measure_value(gpu, measure);
}

void history_add(struct history *history, const json_t *status)
{
    const json_t *gpus = json_object_get(status, "gpus");

    for (size_t id = 0; id < MAX_GPUS; id++) {
        if (history->values[id] != NULL)
            put(history->values[id], history->count, NULL);
    }
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        unsigned id = (unsigned)gpu_number(json_array_get(gpus, i));
        if (id >= MAX_GPUS)
            continue;
        if (history->values[id] == NULL)
            history->values[id] = new_rings();
        put(history->values[id], history->count, json_array_get(gpus, i));
    }
    history->count++;
}

void history_clear(struct history *history)
{
    for (size_t id = 0; id < MAX_GPUS; id++)
        free(history->values[id]);
    *history = (struct history){0};
}

double history_at(const struct history *history, int gpu, enum top_measure measure, size_t age)
{
    if ((unsigned)gpu >= MAX_GPUS || history->values[gpu] == NULL || age >= history->count ||
        age >= HISTORY_LENGTH)
        return NAN;
    return history->values[gpu][slot(measure, history->count - 1 - age)];
}
