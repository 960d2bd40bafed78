#include "placeholders.h"

#include "match.h"

#define HUGE_32 UINT32_C(0x7ffffff0)
#define HUGE_64 UINT64_C(0x7ffffffffffffff0)

static void overwrite_field(struct nvml_field_value *field)
{
    if (field->type == NVML_AS_DOUBLE)
        field->value.as_double = 0x1p47;
    else if (field->type == NVML_AS_UINT || field->type == NVML_AS_INT)
        field->value.as_uint = HUGE_32;
    else
        field->value.as_uint64 = HUGE_64;
}

static void overwrite(const struct call *call)
{
    unsigned *narrow = call_argument(call, "unsigned *");
    uint64_t *wide = call_argument(call, "uint64_t *");
    struct nvml_utilization *utilization = call_argument(call, "struct nvml_utilization *");
    struct nvml_memory *memory = call_argument(call, "struct nvml_memory *");
    struct nvml_memory_v2 *memory_v2 = call_argument(call, "struct nvml_memory_v2 *");
    struct nvml_field_value *fields = call_argument(call, "struct nvml_field_value *");

    if (narrow != NULL)
        *narrow = HUGE_32;
    else if (wide != NULL)
        *wide = HUGE_64;
    else if (utilization != NULL)
        *utilization = (struct nvml_utilization){HUGE_32, HUGE_32};
    else if (memory != NULL)
        *memory = (struct nvml_memory){HUGE_64, HUGE_64, HUGE_64};
    else if (memory_v2 != NULL)
        *memory_v2 =
            (struct nvml_memory_v2){memory_v2->version, HUGE_64, HUGE_64, HUGE_64, HUGE_64};
    for (int i = 0; fields != NULL && i < (int)call->arguments[1].word; i++)
        overwrite_field(&fields[i]);
}

void placeholders_apply(const struct call *call)
{
    struct fault_entry entry;

    if (call->symbol == SYMBOL_nvmlGpmMetricsGet)
        return;
    for (size_t cursor = 0; match_next(call, &cursor, &entry);) {
        const struct fault *fault = &entry.fault;

        if (fault->kind == FAULT_IMPOSSIBLE && fault->call[0] != '\0' && match_is_active(&entry) &&
            match_fire(&entry)) {
            overwrite(call);
            return;
        }
    }
}
