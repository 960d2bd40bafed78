#include "tools/record/gpu.h"

#include "base/buffer.h"
#include "sources/nvidia/abi/cuda.h"
#include "sources/nvidia/sampler/session.h"

#include <stdlib.h>
#include <string.h>

static bool add_once(struct gpu_choice *choice, unsigned index)
{
    for (size_t i = 0; i < choice->count; i++) {
        if (choice->indexes[i] == index)
            return true;
    }
    if (choice->count == CAPTURE_MAX_GPUS)
        return false;
    choice->indexes[choice->count++] = index;
    return true;
}

bool record_parse_gpus(const char *list, struct gpu_choice *out)
{
    char *copy = xstrdup(list), *rest = strcmp(list, "all") == 0 ? NULL : copy;
    bool ok = true;
    int64_t index;

    out->count = 0;
    while (ok && rest != NULL)
        ok = parse_integer(strsep(&rest, ","), 0, UINT16_MAX, &index) &&
             add_once(out, (unsigned)index);
    free(copy);
    return ok;
}

static enum status count_gpus(unsigned *count, struct reason *why)
{
    if (nvml_start(why) != STATUS_OK)
        return why->status;
    return nvml_check(NVML(nvmlDeviceGetCount_v2, (count)), why);
}

enum status record_check_gpus(struct gpu_choice *choice, struct reason *why)
{
    unsigned count = 0;

    if (count_gpus(&count, why) != STATUS_OK)
        return why->status;
    for (size_t i = 0; i < choice->count; i++) {
        if (choice->indexes[i] >= count)
            return reason_set(why, STATUS_ERROR, "there is no such GPU as %u: this machine has %u",
                              choice->indexes[i], count);
    }
    if (choice->count > 0)
        return STATUS_OK;
    for (unsigned i = 0; i < count && i < CAPTURE_MAX_GPUS; i++)
        add_once(choice, i);
    return count > 0 ? STATUS_OK : reason_set(why, STATUS_NO_DRIVER, "this machine has no GPU");
}

enum status record_identify_gpu(unsigned index, struct nvml_device **gpu,
                                struct capture_header *header, struct reason *why)
{
    header->gpu_index = index;
    if (nvml_check(NVML(nvmlDeviceGetHandleByIndex_v2, (index, gpu)), why) != STATUS_OK ||
        nvml_check(NVML(nvmlDeviceGetUUID, (*gpu, header->gpu_uuid, sizeof(header->gpu_uuid))),
                   why) != STATUS_OK)
        return why->status;
    /* It only describes the capture, and stays empty on failure. */
    NVML(nvmlDeviceGetName, (*gpu, header->gpu_name, sizeof(header->gpu_name)));
    return STATUS_OK;
}

/* CUPTI samples only what CUDA shows to this process. */
static enum status show_only(const struct gpu_choice *choice, struct reason *why)
{
    struct capture_header header;
    struct nvml_device *gpu = NULL;
    struct buffer list = {0};
    bool ok = true;

    for (size_t i = 0; ok && i < choice->count; i++) {
        ok = record_identify_gpu(choice->indexes[i], &gpu, &header, why) == STATUS_OK;
        buffer_printf(&list, "%s%s", i > 0 ? "," : "", ok ? header.gpu_uuid : "");
    }
    if (ok && list.data != NULL)
        setenv("CUDA_VISIBLE_DEVICES", list.data, 1);
    buffer_free(&list);
    return ok ? sampler_start(why) : why->status;
}

static enum status refuse_list(const char *list, struct reason *why)
{
    return reason_set(why, STATUS_ERROR,
                      "CUDA_VISIBLE_DEVICES=\"%.80s\" names no whole GPU of this machine; "
                      "correct it, or give --gpu",
                      list);
}

/* CUDA is asked, since its numbers need not be NVML's, and the list has several forms. */
static enum status find_first_visible(const char *list, struct gpu_choice *out, struct reason *why)
{
    char uuid[CUDA_UUID_TEXT_SIZE];
    struct capture_header header;
    struct nvml_device *gpu = NULL;
    unsigned count = 0;

    if (count_gpus(&count, why) != STATUS_OK)
        return why->status;
    if (sampler_start(why) != STATUS_OK)
        return why->code == CUDA_NO_DEVICE ? refuse_list(list, why) : why->status;
    if (cuda_device_uuid(0, uuid, why) != STATUS_OK)
        return why->status;
    /* Another GPU's failure is no reason to give up on this one. */
    for (unsigned i = 0; i < count; i++) {
        if (record_identify_gpu(i, &gpu, &header, why) == STATUS_OK &&
            strcmp(header.gpu_uuid, uuid) == 0) {
            add_once(out, i);
            return STATUS_OK;
        }
    }
    return refuse_list(list, why);
}

enum status record_find_gpus(const char *list, struct gpu_choice *out, struct reason *why)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");

    out->count = 0;
    if (list == NULL && visible != NULL)
        return find_first_visible(visible, out, why);
    record_parse_gpus(list ? list : "0", out);
    return record_check_gpus(out, why) == STATUS_OK ? show_only(out, why) : why->status;
}

static int64_t attribute(int device, enum cuda_attribute which)
{
    int value = 0;

    return CUDA(cuDeviceGetAttribute, (&value, (int)which, device)) == CUDA_OK ? max_i64(value, 0)
                                                                               : 0;
}

void record_read_peaks(struct capture_header *header)
{
    struct reason ignored;
    int device;

    if (cuda_find_device(header->gpu_uuid, &device, &ignored) != STATUS_OK)
        return;
    header->sm_count = attribute(device, CUDA_SM_COUNT);
    header->max_sm_hz = attribute(device, CUDA_SM_KHZ) * 1000;
    /* The memory moves data twice a cycle. */
    header->dram_bytes_per_s =
        attribute(device, CUDA_MEMORY_KHZ) * 1000 * 2 * attribute(device, CUDA_MEMORY_BUS_BITS) / 8;
    header->compute_capability =
        10 * attribute(device, CUDA_CAPABILITY_MAJOR) + attribute(device, CUDA_CAPABILITY_MINOR);
}
