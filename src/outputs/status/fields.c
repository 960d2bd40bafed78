#include "outputs/status/fields.h"

#include "outputs/status/reason.h"

/* None for a field whose status is all there is to show. */
static struct scalar value_of(struct arena *arena, const struct field *field,
                              const struct reading *reading)
{
    if (reading->status != STATUS_OK ||
        (field->kind == KIND_DERIVED && (field->id != FIELD_XID || reading->value.integer == 0)))
        return (struct scalar){0};
    if (field->type == TYPE_TEXT)
        return scalar_text(arena_text(arena, reading->value.text));
    if (field->kind == KIND_MEAN || field->type == TYPE_REAL)
        return scalar_real(reading_number(field, reading));
    return scalar_integer(reading->value.integer);
}

static size_t count_of(const struct field_choice *choice, const struct entity *entity)
{
    const struct view *view = choice->watch != NULL ? watch_view(choice->watch, entity->gpu) : NULL;

    /* A GPU or a GPU instance is also read for the sake of its parts. */
    if (view == NULL || (entity != &entity->gpu->entity && !watch_selects(choice->watch, entity)))
        return 0;
    return choice->fields != NULL ? choice->count : view_shown(view);
}

static const struct field *chosen_field(const struct field_choice *choice,
                                        const struct entity *entity, size_t position)
{
    if (choice->fields != NULL)
        return choice->fields[position];
    return entry_field(view_at(watch_view(choice->watch, entity->gpu), position));
}

static struct doc_field describe_field(struct arena *arena, const struct entity *entity,
                                       const struct field_choice *choice, size_t position)
{
    const struct field *field = chosen_field(choice, entity, position);
    const struct entity *owner = entity_owner(entity, field);
    const struct cell *cell = store_find(owner->gpu->monitor.store, field->id);
    struct reading reading = choice->fields != NULL ? choice->read(choice->context, owner, position)
                                                    : watch_read(choice->watch, owner, field);
    struct doc_field out = {.id = field->id,
                            .status = reading.status,
                            .source = cell != NULL ? cell_source(cell) : SOURCE_COUNT,
                            .value = value_of(arena, field, &reading),
                            .of = owner != entity ? owner->ref.kind : ENTITY_KIND_COUNT};

    if (reading.status != STATUS_OK)
        out.reason = describe_reason(arena, reading.why, out.source, owner->gpu, field);
    if (out.value.kind != SCALAR_NONE)
        out.age_seconds = real_if(true, doc_seconds(clock_now_ns() - reading.at_ns));
    return out;
}

doc_fields describe_own_fields(struct arena *arena, const struct entity *entity,
                               const struct field_choice *choice)
{
    doc_fields fields = {0};
    char name[FIELD_NAME_SIZE];

    for (size_t i = 0, count = count_of(choice, entity); i < count; i++) {
        const struct field *field = chosen_field(choice, entity, i);
        if (field == &processes_field || entity_owner(entity, field) != entity)
            continue;
        struct doc_field *out = ARRAY_ADD(arena, &fields);
        *out = describe_field(arena, entity, choice, i);
        field_familiar_name(field, name);
        out->name = arena_text(arena, name);
    }
    return fields;
}

struct doc_readings *describe_readings(struct arena *arena, const struct engine *engine,
                                       const struct field_choice *choice)
{
    struct doc_readings *readings = arena_alloc(arena, 1, sizeof(*readings));

    readings->time = doc_seconds(clock_wall_ns());
    FOR_EACH_ENTITY_OF(entity, engine) {
        if (!watch_selects(choice->watch, entity))
            continue;
        struct doc_entity_readings *out = ARRAY_ADD(arena, &readings->entities);
        out->entity = entity->ref;
        out->uuid = entity->parent != NULL ? entity_uuid(entity) : "";
        for (size_t i = 0, count = count_of(choice, entity); i < count; i++) {
            if (chosen_field(choice, entity, i) != &processes_field)
                *ARRAY_ADD(arena, &out->fields) = describe_field(arena, entity, choice, i);
        }
    }
    return readings;
}
