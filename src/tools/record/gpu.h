/* Which GPUs `record` samples, and what a capture says about one. */
#pragma once

#include "sources/nvidia/abi/nvml.h"
#include "tools/capture/capture.h"

struct gpu_choice {
    unsigned indexes[CAPTURE_MAX_GPUS]; /* as in nvidia-smi */
    size_t count;
};

/* "all", or numbers separated by commas. False if it is neither. "all" gives an empty choice. */
bool record_parse_gpus(const char *list, struct gpu_choice *out);

/* Starts NVML, and checks the choice against the machine. An empty one becomes every GPU. */
enum status record_check_gpus(struct gpu_choice *choice, struct reason *why);

/*
 * Takes what the flag gives. Without it, takes the first GPU of CUDA_VISIBLE_DEVICES, or else GPU
 * 0. It starts CUDA and CUPTI, and may change that variable.
 */
enum status record_find_gpus(const char *list, struct gpu_choice *out, struct reason *why);

/* Fills in the GPU's index, UUID and name. */
enum status record_identify_gpu(unsigned index, struct nvml_device **gpu,
                                struct capture_header *header, struct reason *why);

/* Fills in the chip's size and peaks, if CUDA has been started and shows this GPU. */
void record_read_peaks(struct capture_header *header);
