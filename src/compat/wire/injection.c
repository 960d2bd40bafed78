#include "compat/wire/injection.h"

#include "base/clock.h"
#include "base/log.h"

#include <string.h>

enum {
    MAX_SERIES = 1024,
    MAX_SAMPLES = 128, /* of one series; then the oldest makes way */
    MAX_FAKES = DCGM_MAX_HIERARCHY_INFO,
};

struct injected_series {
    struct entity_ref entity;
    const struct field *field;
    struct wire_sample *samples;
    size_t count;
    int64_t made_us, lasts_us; /* when the latest injection came, and its own time if later */
};

struct wire_injections {
    struct arena arena;
    ARRAY_OF(struct injected_series) series;
    ARRAY_OF(struct wire_fake) fakes;
};

static struct wire_injections *injections_of(struct wire_client *client)
{
    if (client->injections == NULL) {
        client->injections = xcalloc(1, sizeof(*client->injections));
        log_warn("INJECTED: %s makes up values or GPUs, which only its own connection sees",
                 client->name);
    }
    return client->injections;
}

static struct injected_series *find(const struct wire_client *client, struct entity_ref entity,
                                    unsigned field_id)
{
    if (client->injections == NULL)
        return NULL;
    FOR_EACH(series, client->injections->series) {
        if (entity_ref_equal(series->entity, entity) && series->field->id == field_id)
            return series;
    }
    return NULL;
}

static void drop_oldest(struct injected_series *series)
{
    if (wire_field_type(series->field) == DCGM_FT_STRING)
        free((char *)series->samples[0].text);
    memmove(series->samples, series->samples + 1, --series->count * sizeof(*series->samples));
}

int wire_inject(struct wire_client *client, struct entity_ref entity, const struct field *field,
                const struct wire_sample *sample)
{
    struct wire_injections *all = injections_of(client);
    struct injected_series *series = find(client, entity, field->id);

    if (series == NULL && all->series.count == MAX_SERIES)
        return DCGM_ST_MAX_LIMIT;
    if (series == NULL) {
        series = ARRAY_ADD(&all->arena, &all->series);
        *series = (struct injected_series){entity, .field = field};
    }
    if (series->count == MAX_SAMPLES)
        drop_oldest(series);
    series->samples = xrealloc(series->samples, series->count + 1, sizeof(*sample));

    size_t at = series->count++;
    for (; at > 0 && series->samples[at - 1].time_us > sample->time_us; at--)
        series->samples[at] = series->samples[at - 1];
    series->samples[at] = *sample;
    series->samples[at].is_injected = true;
    if (wire_field_type(field) == DCGM_FT_STRING)
        series->samples[at].text = xstrdup(sample->text);
    series->made_us = clock_wall_ns() / 1000;
    series->lasts_us = max_i64(series->made_us, sample->time_us);
    return DCGM_ST_OK;
}

size_t wire_injected(const struct wire_client *client, struct entity_ref entity, unsigned field_id,
                     const struct wire_sample **samples)
{
    const struct injected_series *series = find(client, entity, field_id);

    *samples = series != NULL ? series->samples : NULL;
    return series != NULL ? series->count : 0;
}

/* A real Xid is an event, which no injection may hide. */
bool wire_injection_hides(const struct wire_client *client, struct entity_ref entity,
                          unsigned field_id, int64_t time_us, int64_t interval_ns)
{
    const struct injected_series *series = find(client, entity, field_id);

    return series != NULL && field_id != FIELD_XID && time_us > series->made_us &&
           time_us - interval_ns / 1000 < series->lasts_us;
}

size_t wire_fakes(const struct wire_client *client, const struct wire_fake **fakes)
{
    *fakes = client->injections != NULL ? client->injections->fakes.items : NULL;
    return client->injections != NULL ? client->injections->fakes.count : 0;
}

bool wire_is_fake(const struct wire_client *client, struct entity_ref entity)
{
    const struct wire_fake *fakes;

    for (size_t i = wire_fakes(client, &fakes); i-- > 0;) {
        if (entity_ref_equal(fakes[i].ref, entity))
            return true;
    }
    return false;
}

static bool exists(const struct wire_client *client, struct entity_ref entity)
{
    return engine_entity(client->control->engine, entity) != NULL || wire_is_fake(client, entity);
}

int wire_add_fake(struct wire_client *client, enum entity_kind kind, struct entity_ref parent,
                  unsigned *id)
{
    struct wire_injections *all = injections_of(client);
    struct entity_ref ref = {kind, 0};

    if (kind != ENTITY_GPU &&
        (parent.kind != entity_kind_row(kind)->parent || !exists(client, parent)))
        return DCGM_ST_BADPARAM;
    while (exists(client, ref))
        ref.id++;
    if (all->fakes.count == MAX_FAKES || (kind == ENTITY_GPU && ref.id >= DCGM_MAX_NUM_DEVICES))
        return DCGM_ST_MAX_LIMIT;
    *ARRAY_ADD(&all->arena, &all->fakes) =
        (struct wire_fake){ref, kind == ENTITY_GPU ? ref : parent};
    *id = ref.id;
    return DCGM_ST_OK;
}

void wire_injections_free(struct wire_injections *injections)
{
    if (injections == NULL)
        return;
    FOR_EACH(series, injections->series) {
        while (series->count > 0)
            drop_oldest(series);
        free(series->samples);
    }
    arena_free(&injections->arena);
    free(injections);
}
