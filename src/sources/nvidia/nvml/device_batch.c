#include "sources/nvidia/nvml/device_batch.h"

#include "base/clock.h"

#include <stdlib.h>

enum {
    SKIPPED = -1 /* the result of an entry until the driver writes one */
};

static const struct nvml_field_value *find(const struct value_batch *batch, unsigned id, int scope)
{
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->entries[i].id == id && batch->entries[i].scope == (unsigned)scope)
            return &batch->entries[i];
    }
    return NULL;
}

void batch_add(struct value_batch *batch, unsigned id, int scope)
{
    if (find(batch, id, scope) != NULL)
        return;
    if (batch->count == batch->capacity) {
        batch->capacity = 2 * batch->capacity + 16;
        batch->entries = xrealloc(batch->entries, batch->capacity, sizeof(*batch->entries));
    }
    batch->entries[batch->count++] =
        (struct nvml_field_value){.id = id, .scope = (unsigned)scope, .result = SKIPPED};
}

void batch_read(struct value_batch *batch, struct nvml_device *device)
{
    if (batch->count == 0)
        return;
    struct nvml_field_value *answers = xcalloc(batch->count, sizeof(*answers));
    for (size_t i = 0; i < batch->count; i++)
        answers[i] = batch->entries[i];
    batch->asked_ns = clock_now_ns();
    int result = NVML(nvmlDeviceGetFieldValues, (device, (int)batch->count, answers));
    batch->read_ns = clock_now_ns();
    batch->why.status = nvml_check(result, &batch->why);
    /* Only the results are taken, so that every entry can still be found. */
    for (size_t i = 0; i < batch->count; i++) {
        batch->entries[i].result = answers[i].result;
        batch->entries[i].type = answers[i].type;
        batch->entries[i].value = answers[i].value;
    }
    free(answers);
}

static bool decode_entry(const struct nvml_field_value *entry, struct number *out,
                         struct reason *why)
{
    if (entry->result == SKIPPED) {
        reason_set(why, STATUS_ERROR, "nvmlDeviceGetFieldValues left the field unanswered");
        why->layer = LAYER_DRIVER;
        return false;
    }
    if (nvml_check(entry->result, why) != STATUS_OK) {
        /* This is how a driver that is older than the field may answer. */
        if (entry->result == NVML_INVALID_ARGUMENT)
            why->status = STATUS_UNSUPPORTED;
        return false;
    }
    switch (entry->type) {
    case NVML_AS_DOUBLE:
        *out = from_real(entry->value.as_double);
        return true;
    case NVML_AS_UINT:
        *out = from_unsigned(entry->value.as_uint);
        return true;
    case NVML_AS_ULONG:
    case NVML_AS_ULONGLONG:
        *out = from_unsigned(entry->value.as_uint64);
        return true;
    case NVML_AS_LONGLONG:
        *out = from_signed(entry->value.as_int64);
        return true;
    case NVML_AS_INT:
        *out = from_real(entry->value.as_int);
        return true;
    case NVML_AS_USHORT:
        *out = from_unsigned(entry->value.as_ushort);
        return true;
    default:
        reason_set(why, STATUS_ERROR, "the driver gave a value of an unknown type");
        return false;
    }
}

bool batch_get(struct value_batch *batch, unsigned id, int scope, struct number *out,
               struct reason *why)
{
    if (batch->why.status != STATUS_OK) {
        *why = batch->why;
        return false;
    }
    const struct nvml_field_value *entry = find(batch, id, scope);
    batch->met_skipped |= entry->result == SKIPPED;
    return decode_entry(entry, out, why);
}

void batch_clear(struct value_batch *batch)
{
    free(batch->entries);
}

/* The later ids changed their meanings between drivers, last in 580.82. */
bool batch_id_is_known(unsigned id, char version[NVML_TEXT_SIZE], struct reason *why)
{
    char *rest;

    if (id < NVML_VALUE_FIRST_RENUMBERED)
        return true;
    if (version[0] == '\0' &&
        nvml_check(NVML(nvmlSystemGetDriverVersion, (version, NVML_TEXT_SIZE - 1)), why) !=
            STATUS_OK) {
        version[0] = '\0';
        return false;
    }
    long major = strtol(version, &rest, 10);
    if (major > 580 || (major == 580 && *rest == '.' && strtol(rest + 1, NULL, 10) >= 82))
        return true;
    reason_set(why, STATUS_UNSUPPORTED, "the field needs driver 580.82 or later");
    why->layer = LAYER_DRIVER;
    return false;
}
