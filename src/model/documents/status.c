#include "model/documents/status.h"

const struct doc_gpu *doc_find_gpu(const struct doc_status *status, unsigned id)
{
    FOR_EACH(gpu, status->gpus) {
        if (doc_gpu_id(gpu) == id)
            return gpu;
    }
    return NULL;
}

const struct doc_field *doc_find_field(const doc_fields *fields, unsigned id)
{
    FOR_EACH(field, *fields) {
        if (field->id == id)
            return field;
    }
    return NULL;
}

struct optional_real doc_field_number(const doc_fields *fields, unsigned id)
{
    const struct doc_field *field = doc_find_field(fields, id);

    return field != NULL && field->status == STATUS_OK ? scalar_number(field->value)
                                                       : real_if(false, 0);
}

void doc_hide_process_names(struct doc_status *status)
{
    FOR_EACH(gpu, status->gpus) {
        for (size_t i = 0; gpu->processes != NULL && i < gpu->processes->list.count; i++)
            gpu->processes->list.items[i].name = "";
    }
}
