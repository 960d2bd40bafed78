/* Memory: its use, its errors and their repair. */
#include "sources/nvidia/nvml/device_questions.h"

static uint64_t used_billionths(const struct nvml_memory_v2 *info)
{
    if (info->total <= info->reserved || info->used > info->total)
        return UINT64_MAX;
    return (uint64_t)((double)info->used / (double)(info->total - info->reserved) * 1e9);
}

int ask_memory(struct question in, struct device_answer *answer)
{
    struct nvml_memory_v2 info = {.version = NVML_MEMORY_V2_VERSION};
    int result = NVML(nvmlDeviceGetMemoryInfo_v2, (in.device, &info));

    if (result == NVML_FUNCTION_NOT_FOUND || result == NVML_ARGUMENT_VERSION_MISMATCH) {
        struct nvml_memory old = {0};
        result = NVML(nvmlDeviceGetMemoryInfo, (in.device, &old));
        info = (struct nvml_memory_v2){.total = old.total, .free = old.free, .used = old.used};
        answer->missing[MEMORY_RESERVED] = &driver_too_old;
    }
    answer->parts[MEMORY_TOTAL] = info.total;
    answer->parts[MEMORY_FREE] = info.free;
    answer->parts[MEMORY_USED] = info.used;
    answer->parts[MEMORY_RESERVED] = info.reserved;
    answer->parts[MEMORY_USED_BILLIONTHS] = used_billionths(&info);
    if (result == NVML_NOT_SUPPORTED || (result == NVML_OK && info.total == 0)) {
        reason_set(
            &answer->why, STATUS_UNSUPPORTED,
            "the driver reports no device memory: this GPU's memory is shared with the host");
        answer->why.code = result;
    }
    return result;
}

int ask_retired_pages(struct question in, struct device_answer *answer)
{
    uint64_t addresses[64];
    unsigned count = ARRAY_LEN(addresses);
    int result = NVML(nvmlDeviceGetRetiredPages, (in.device, in.argument, &count, addresses));

    /* The count is right even when the addresses do not fit. */
    answer->parts[0] = count;
    return result == NVML_INSUFFICIENT_SIZE && count > ARRAY_LEN(addresses) ? NVML_OK : result;
}

int ask_bar1(struct question in, struct device_answer *answer)
{
    struct nvml_bar1 info = {0};
    int result = NVML(nvmlDeviceGetBAR1MemoryInfo, (in.device, &info));

    answer->parts[MEMORY_TOTAL] = info.total;
    answer->parts[MEMORY_FREE] = info.free;
    answer->parts[MEMORY_USED] = info.used;
    return result;
}

int ask_ecc_errors(struct question in, struct device_answer *answer)
{
    int kind = in.argument >> 8;
    int span = in.argument >> 4 & 0xf;
    int place = in.argument & 0xf;
    int result =
        NVML(nvmlDeviceGetMemoryErrorCounter, (in.device, kind, span, place, answer->parts));

    return invalid_is_unsupported(result, answer);
}

int ask_sram_status(struct question in, struct device_answer *answer)
{
    struct nvml_sram_status status = {.version = NVML_SRAM_STATUS_VERSION};
    int result = NVML(nvmlDeviceGetSramEccErrorStatus, (in.device, &status));

    answer->parts[0] = status.over_limit;
    return result;
}

int ask_spare_rows(struct question in, struct device_answer *answer)
{
    struct nvml_spare_rows banks = {0};
    int result = NVML(nvmlDeviceGetRowRemapperHistogram, (in.device, &banks));
    const unsigned counts[] = {banks.all, banks.most, banks.some, banks.few, banks.none};

    for (size_t i = 0; i < ARRAY_LEN(counts); i++)
        answer->parts[i] = counts[i];
    return result;
}

int ask_unrepairable(struct question in, struct device_answer *answer)
{
    struct nvml_unrepairable status = {0};
    int result = NVML(nvmlDeviceGetUnrepairableMemoryFlag_v1, (in.device, &status));

    answer->parts[0] = status.flag;
    return result;
}
