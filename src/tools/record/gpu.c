#include "tools/record/gpu.h"

#include "sources/nvidia/abi/cuda.h"
#include "sources/nvidia/sampler/session.h"

#include <stdlib.h>
#include <string.h>

static enum status identify(unsigned index, struct nvml_device **gpu, struct capture_header *header,
                            struct reason *why)
{
    if (nvml_check(NVML(nvmlDeviceGetHandleByIndex_v2, (index, gpu)), why) != STATUS_OK)
        return why->status;
    return nvml_check(NVML(nvmlDeviceGetUUID, (*gpu, header->gpu_uuid, sizeof(header->gpu_uuid))),
                      why);
}

static enum status find_by_number(unsigned count, struct nvml_device **gpu,
                                  struct capture_header *header, struct reason *why)
{
    if (header->gpu_index >= count)
        return reason_set(why, STATUS_ERROR, "there is no such GPU: this machine has %u", count);
    if (identify((unsigned)header->gpu_index, gpu, header, why) != STATUS_OK)
        return why->status;
    /* CUPTI samples only what CUDA shows to this process. */
    setenv("CUDA_VISIBLE_DEVICES", header->gpu_uuid, 1);
    return sampler_start(why);
}

static enum status refuse_list(const char *list, struct reason *why)
{
    return reason_set(why, STATUS_ERROR,
                      "CUDA_VISIBLE_DEVICES=\"%.80s\" names no whole GPU of this machine; "
                      "correct it, or give --gpu",
                      list);
}

/* CUDA is asked, since its numbers need not be NVML's, and the list has several forms. */
static enum status find_first_visible(const char *list, unsigned count, struct nvml_device **gpu,
                                      struct capture_header *header, struct reason *why)
{
    char uuid[CUDA_UUID_TEXT_SIZE];

    if (sampler_start(why) != STATUS_OK)
        return why->code == CUDA_NO_DEVICE ? refuse_list(list, why) : why->status;
    if (cuda_device_uuid(0, uuid, why) != STATUS_OK)
        return why->status;
    /* Another GPU's failure is no reason to give up on this one. */
    for (unsigned i = 0; i < count; i++) {
        if (identify(i, gpu, header, why) == STATUS_OK && strcmp(header->gpu_uuid, uuid) == 0) {
            header->gpu_index = i;
            return STATUS_OK;
        }
    }
    return refuse_list(list, why);
}

enum status record_find_gpu(int64_t given, struct nvml_device **gpu, struct capture_header *header,
                            struct reason *why)
{
    const char *list = given == NO_GPU_GIVEN ? getenv("CUDA_VISIBLE_DEVICES") : NULL;
    unsigned count = 0;

    header->gpu_index = list != NULL ? NO_GPU_GIVEN : max_i64(given, 0);
    if (nvml_start(why) != STATUS_OK ||
        nvml_check(NVML(nvmlDeviceGetCount_v2, (&count)), why) != STATUS_OK ||
        (list != NULL ? find_first_visible(list, count, gpu, header, why)
                      : find_by_number(count, gpu, header, why)) != STATUS_OK)
        return why->status;
    /* These two only describe the capture, and stay empty on failure. */
    NVML(nvmlDeviceGetName, (*gpu, header->gpu_name, sizeof(header->gpu_name)));
    NVML(nvmlSystemGetDriverVersion, (header->driver, sizeof(header->driver)));
    return STATUS_OK;
}
