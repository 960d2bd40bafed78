#include "compat/wire/sample.h"

#include "model/fields/dcgm_meta.h"

#include <string.h>

enum {
    BLANK_PLAIN,
    BLANK_NOT_FOUND,
    BLANK_NOT_SUPPORTED,
    BLANK_NO_PERMISSION,
    BLANK_COUNT,
    FIELD_CLOCK_LIST = 130,
};

static const char *const blank_texts[BLANK_COUNT] = {
    DCGM_STR_BLANK, DCGM_STR_NOT_FOUND, DCGM_STR_NOT_SUPPORTED, DCGM_STR_NOT_PERMISSIONED};

const struct field *wire_field_by_id(unsigned id)
{
    return id <= FIELD_LAST_OF_4_7 ? field_by_id(id) : NULL;
}

char wire_field_type(const struct field *field)
{
    const struct dcgm_field_row *row = dcgm_field_by_id(field->id);

    if (row != NULL)
        return row->type;
    if (field->type == TYPE_TEXT)
        return DCGM_FT_STRING;
    return field->type == TYPE_REAL ? DCGM_FT_DOUBLE : DCGM_FT_INT64;
}

struct wire_sample wire_blank(const struct field *field, int number, int64_t time_us)
{
    struct wire_sample sample = {.time_us = time_us, .integer = DCGM_INT64_BLANK + number};
    char type = wire_field_type(field);

    if (type == DCGM_FT_DOUBLE)
        sample.real = DCGM_FP64_BLANK + number;
    else if (type == DCGM_FT_STRING)
        sample.text = blank_texts[number];
    return sample;
}

int wire_blank_number(const struct field *field, const struct wire_sample *sample)
{
    char type = wire_field_type(field);

    for (int number = 0; number < BLANK_COUNT; number++) {
        if (type == DCGM_FT_STRING   ? strcmp(sample->text, blank_texts[number]) == 0
            : type == DCGM_FT_DOUBLE ? sample->real == DCGM_FP64_BLANK + number
                                     : sample->integer == DCGM_INT64_BLANK + number)
            return number;
    }
    return -1;
}

struct wire_sample wire_no_sample(const struct field *field, int status)
{
    struct wire_sample sample = wire_blank(field, BLANK_PLAIN, 0);

    sample.status = status;
    return sample;
}

static int blank_for(enum status status)
{
    switch (status) {
    case STATUS_UNSUPPORTED:
    case STATUS_NO_LIBRARY:
        return BLANK_NOT_SUPPORTED;
    case STATUS_NO_PERMISSION:
        return BLANK_NO_PERMISSION;
    default:
        return BLANK_PLAIN;
    }
}

struct wire_sample wire_sample_of(const struct field *field, const struct reading *reading,
                                  int64_t time_us)
{
    struct wire_sample sample = {.time_us = time_us};
    char type = wire_field_type(field);

    if (reading->status != STATUS_OK)
        return wire_blank(field, blank_for(reading->status), time_us);
    if (type == DCGM_FT_BINARY || (type == DCGM_FT_STRING) != (field->type == TYPE_TEXT))
        return wire_blank(field, BLANK_NOT_SUPPORTED, time_us);
    if (type == DCGM_FT_STRING)
        sample.text = reading->value.text;
    else if (type == DCGM_FT_DOUBLE)
        sample.real = reading_number(field, reading);
    else if (field->type == TYPE_REAL || field->kind == KIND_MEAN)
        sample.integer = (int64_t)reading->value.real;
    else
        sample.integer = reading->value.integer;
    return sample;
}

void wire_add_record(struct buffer *out, dcgmGroupEntityPair_t entity, const struct field *field,
                     const struct wire_sample *sample)
{
    static const uint32_t no_clocks[2] = {dcgmDeviceSupportedClockSets_version1}, nothing[2];
    struct wire_record record = {.version = WIRE_RECORD_VERSION,
                                 .type = (uint8_t)wire_field_type(field),
                                 .status = (int8_t)sample->status,
                                 .entity_group = (uint8_t)entity.entityGroupId,
                                 .field = field->id,
                                 .time_us = sample->time_us,
                                 .entity = entity.entityId,
                                 .marks = sample->is_injected ? WIRE_RECORD_INJECTED : 0};
    const void *value = &sample->integer;
    size_t size = sizeof(sample->integer);

    if (record.type == DCGM_FT_STRING) {
        value = sample->text;
        size = strlen(sample->text) + 1;
    }
    /* We collect no blob, and a blob has no blank. Clients expect a list of clocks, if empty. */
    if (record.type == DCGM_FT_BINARY) {
        value = field->id == FIELD_CLOCK_LIST ? no_clocks : nothing;
        if (field->id != FIELD_CLOCK_LIST && sample->status == DCGM_ST_OK)
            record.status = DCGM_ST_NOT_SUPPORTED;
    }
    record.length = (uint16_t)(sizeof(record) + size);
    buffer_append(out, &record, sizeof(record));
    buffer_append(out, value, size);
}
