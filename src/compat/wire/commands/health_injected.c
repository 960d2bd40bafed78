#include "compat/wire/commands/health_injected.h"

#include "compat/wire/injection.h"
#include "services/health/judge.h"

/* With no reset to be had, a later Xid of 0 is how a test takes its Xids back. */
static void note_xid(struct health *health, const struct wire_sample *sample)
{
    if (sample->integer <= 0 || sample->integer > UINT16_MAX)
        xid_evidence_clear(&health->xids, wire_sample_time_ns(sample));
    else
        health_note_xid(health, &(struct xid){.code = (unsigned)sample->integer,
                                              .at_ns = wire_sample_time_ns(sample)});
}

static void note_field(struct health *health, const struct wire_client *client,
                       struct entity_ref entity, unsigned id)
{
    const struct field *field = field_by_id(id);
    const struct wire_sample *samples;
    size_t count = wire_injected(client, entity, id, &samples);
    bool is_real = wire_field_type(field) == DCGM_FT_DOUBLE;

    for (const struct wire_sample *sample = samples; count-- > 0; sample++) {
        bool is_unsupported = is_real ? sample->real == DCGM_FP64_NOT_SUPPORTED
                                      : sample->integer == DCGM_INT64_NOT_SUPPORTED;
        if (id == FIELD_XID)
            note_xid(health, sample);
        else if (wire_sample_is_blank(field, sample))
            health_note_missing(health, id, is_unsupported ? STATUS_UNSUPPORTED : STATUS_ERROR,
                                wire_sample_time_ns(sample));
        else
            health_note_value(health, id, is_real ? sample->real : (double)sample->integer,
                              wire_sample_time_ns(sample));
    }
}

bool health_of_injected(const struct wire_client *client, struct entity_ref entity,
                        struct health_report *out)
{
    struct health health = {0};
    const uint16_t *ids;
    size_t count = health_fields(&ids);

    if (client->injections == NULL)
        return false;
    note_field(&health, client, entity, FIELD_XID);
    /* Those that only help to judge others come first. */
    for (int has_rule = 0; has_rule <= 1; has_rule++) {
        for (size_t i = 0; i < count; i++) {
            if ((health_rule_on(ids[i]) != NULL) == has_rule)
                note_field(&health, client, entity, ids[i]);
        }
    }
    health_evaluate(&health, clock_wall_ns(), out);
    health_free_evidence(&health);
    for (size_t i = 0; i < out->count; i++) {
        if (out->incidents[i].xid != 0)
            out->incidents[i].evidence[0] = '\0'; /* which would name NVML */
    }
    return true;
}
