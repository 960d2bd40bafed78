#include "sources/nvidia/nvml/device_values.h"

static bool is_unset_override(unsigned id, struct number number)
{
    return id >= NVML_VALUE_FIRST_OVERRIDE && id <= NVML_VALUE_LAST_OVERRIDE &&
           number.integer == NVML_OVERRIDE_NOT_SET;
}

static void take_value(struct value_batch *batch, const struct field *field, bool had_value,
                       struct measurement *out)
{
    struct nvml_recipe recipe = field->nvml;
    struct reason *why = &out->why;
    struct number number;

    if (!batch_get(batch, recipe.argument, recipe.part, &number, why))
        return;
    if (recipe.call == CALL_ERROR_RATE && number.integer >= 0 && number.real < UINT32_MAX)
        number = from_real((double)(number.integer >> 8 & 0xf) /
                           pow(10, (double)(number.integer & 0xff)));
    if (is_unset_override(recipe.argument, number))
        reason_set(why, STATUS_PENDING, "the administrator has set no such override");
    else if (recipe.call != CALL_SENSOR || number.real != 0)
        number_publish(number, field, out);
    else if (had_value)
        reason_set(why, STATUS_IMPLAUSIBLE, "the sensor gave no reading");
    else
        reason_set(why, STATUS_UNSUPPORTED, "this GPU has no such sensor");
}

static void take_link_sum(struct value_batch *batch, const struct field *field,
                          struct measurement *out)
{
    struct reason *why = &out->why;
    double sum = 0;
    bool any = false;

    for (int link = 0; link < MAX_LINKS; link++) {
        struct number number;
        if (batch_get(batch, field->nvml.argument, link, &number, why)) {
            sum += number.real;
            any = true;
        } else if (why->status != STATUS_UNSUPPORTED) {
            return;
        }
    }
    if (any) {
        *why = (struct reason){0};
        number_publish(from_real(sum), field, out);
    }
}

static void take_links_up(struct value_batch *batch, const struct field *field,
                          struct measurement *out)
{
    struct reason *why = &out->why;
    uint64_t mask = 0;
    bool any = false;

    for (int link = 0; link < MAX_LINKS; link++) {
        struct number state;
        if (batch_get(batch, NVML_VALUE_LINK_STATE, link, &state, why)) {
            mask |= (uint64_t)(state.integer != 0) << link;
            any = true;
        } else if (why->status != STATUS_UNSUPPORTED) {
            return;
        }
    }
    if (any) {
        *why = (struct reason){0};
        number_publish(from_unsigned(mask), field, out);
    }
}

static const struct {
    enum link_way way;
    unsigned id;
} link_totals[] = {{WAY_SENT, NVML_VALUE_LINK_SENT}, {WAY_RECEIVED, NVML_VALUE_LINK_RECEIVED}};

static void take_totals(struct value_batch *batch, const struct field *field,
                        struct measurement *out)
{
    for (size_t i = 0; i < ARRAY_LEN(link_totals); i++) {
        struct number total;
        if ((field->nvml.argument & link_totals[i].way) == 0)
            continue;
        if (!batch_get(batch, link_totals[i].id, field->nvml.part, &total, &out->why))
            return;
        out->totals.of[i] = total.integer;
    }
    out->totals.call_ns = batch->read_ns - batch->asked_ns;
    out->why.status = STATUS_OK;
}

void values_ask(struct value_batch *batch, struct nvml_recipe recipe)
{
    if (recipe.call == CALL_THROUGHPUT) {
        for (size_t i = 0; i < ARRAY_LEN(link_totals); i++) {
            if (recipe.argument & link_totals[i].way)
                batch_add(batch, link_totals[i].id, recipe.part);
        }
    } else if (recipe.call == CALL_LINK_SUM) {
        for (int link = 0; link < MAX_LINKS; link++)
            batch_add(batch, recipe.argument, link);
    } else if (recipe.call == CALL_LINKS_UP) {
        for (int link = 0; link < MAX_LINKS; link++)
            batch_add(batch, NVML_VALUE_LINK_STATE, link);
    } else {
        batch_add(batch, recipe.argument, recipe.part);
    }
}

void values_take(struct value_batch *batch, const struct field *field, bool had_value,
                 struct measurement *out)
{
    if (field->nvml.call == CALL_THROUGHPUT)
        take_totals(batch, field, out);
    else if (field->nvml.call == CALL_LINK_SUM)
        take_link_sum(batch, field, out);
    else if (field->nvml.call == CALL_LINKS_UP)
        take_links_up(batch, field, out);
    else
        take_value(batch, field, had_value, out);
}
