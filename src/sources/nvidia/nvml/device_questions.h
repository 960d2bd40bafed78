/* The functions behind device_call() that take more than a line. */
#pragma once

#include "sources/nvidia/nvml/device_fields_calls.h"

struct question {
    struct nvml_device *device;
    int argument;
    int link; /* or ALL_LINKS */
    int64_t give_up_ns;
};

/* Each returns NVML's result, and may give a better reason for it in the answer. */
typedef int ask_function(struct question in, struct device_answer *answer);

/* device_questions_board.c */
ask_function ask_process_name, ask_gpu_count, ask_cuda_version, ask_brand, ask_visible_name,
    ask_pci, ask_compute_capability, ask_compute_mode, ask_mig_mode, ask_mig_capacity,
    ask_cpu_affinity, ask_memory_affinity, ask_confidential, ask_inforom_valid, ask_gpm_support,
    ask_vgpu_license;

/* device_questions_memory.c */
ask_function ask_memory, ask_bar1, ask_ecc_errors, ask_retired_pages, ask_sram_status,
    ask_spare_rows, ask_unrepairable;

/* device_questions_links.c */
ask_function ask_links_up, ask_link_errors, ask_fabric, ask_platform;

extern const struct reason driver_too_old;

/* For a call with a fixed argument, which a GPU or driver that lacks the thing calls invalid. */
static inline int invalid_is_unsupported(int result, struct device_answer *answer)
{
    if (result == NVML_INVALID_ARGUMENT) {
        nvml_check(result, &answer->why);
        answer->why.status = STATUS_UNSUPPORTED;
    }
    return result;
}
