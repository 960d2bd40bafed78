/* What the system and the board are, and how they are set up. */
#include "sources/nvidia/nvml/device_questions.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum {
    AFFINITY_WORDS = 4
};

int ask_process_name(struct question in, struct device_answer *answer)
{
    (void)in;
    TEXT_COPY(answer->texts[0], program_invocation_short_name);
    return NVML_OK;
}

int ask_gpu_count(struct question in, struct device_answer *answer)
{
    unsigned count = 0;
    int result = NVML(nvmlDeviceGetCount_v2, (&count));

    (void)in;
    answer->parts[0] = count;
    return result;
}

int ask_cuda_version(struct question in, struct device_answer *answer)
{
    int version = 0;
    int result = NVML(nvmlSystemGetCudaDriverVersion_v2, (&version));

    (void)in;
    answer->parts[0] = (uint64_t)version;
    /* From any other call this result means that the driver is gone. */
    if (result == NVML_LIBRARY_NOT_FOUND) {
        reason_set(&answer->why, STATUS_UNSUPPORTED, "NVML cannot find libcuda.so.1");
        answer->why.layer = LAYER_LIBRARY;
        answer->why.code = result;
    }
    return result;
}

int ask_brand(struct question in, struct device_answer *answer)
{
    static const char *const names[] = {
        "Unknown",
        "Quadro",
        "Tesla",
        "NVS",
        "Grid",
        "GeForce",
        "Titan",
        "NVIDIA Virtual Applications",
        "NVIDIA Virtual PC",
        "NVIDIA Virtual Compute Server",
        "NVIDIA RTX Virtual Workstation",
        "NVIDIA vGaming",
        "Quadro RTX",
        "NVIDIA RTX",
        "NVIDIA",
        "GeForce RTX",
        "Titan RTX",
    };
    int code = 0;
    int result = NVML(nvmlDeviceGetBrand, (in.device, &code));

    TEXT_COPY(answer->texts[0], names[(unsigned)code < ARRAY_LEN(names) ? code : 0]);
    return result;
}

int ask_pci(struct question in, struct device_answer *answer)
{
    struct nvml_pci_info pci = {0};
    int result = NVML(nvmlDeviceGetPciInfo_v3, (in.device, &pci));

    snprintf(answer->texts[PCI_BUS_ID], VALUE_TEXT_SIZE, "%.*s", (int)sizeof(pci.bus_id),
             pci.bus_id);
    answer->parts[PCI_DEVICE_ID] = pci.device_id;
    answer->parts[PCI_SUBSYSTEM_ID] = pci.subsystem_id;
    return result;
}

int ask_compute_capability(struct question in, struct device_answer *answer)
{
    int major = 0;
    int minor = 0;
    int result = NVML(nvmlDeviceGetCudaComputeCapability, (in.device, &major, &minor));

    answer->parts[0] = (uint64_t)major << 16 | (uint64_t)minor;
    return result;
}

int ask_compute_mode(struct question in, struct device_answer *answer)
{
    static const unsigned in_dcgm_order[] = {NVML_COMPUTE_SHARED, NVML_COMPUTE_PROHIBITED,
                                             NVML_COMPUTE_EXCLUSIVE};
    unsigned mode = 0;
    int result = NVML(nvmlDeviceGetComputeMode, (in.device, &mode));

    while (answer->parts[0] < ARRAY_LEN(in_dcgm_order) && in_dcgm_order[answer->parts[0]] != mode)
        answer->parts[0]++;
    return result;
}

/* For whether a feature is on: on a GPU or driver that lacks it, it is not. */
static int lacking_is_off(int result)
{
    return result == NVML_NOT_SUPPORTED || result == NVML_FUNCTION_NOT_FOUND ? NVML_OK : result;
}

int ask_mig_mode(struct question in, struct device_answer *answer)
{
    unsigned current = 0;
    unsigned pending = 0;
    int result = NVML(nvmlDeviceGetMigMode, (in.device, &current, &pending));

    answer->parts[0] = result == NVML_OK ? current : 0;
    return lacking_is_off(result);
}

int ask_mig_capacity(struct question in, struct device_answer *answer)
{
    unsigned count = 0;
    int result = ask_mig_mode(in, answer);

    if (answer->parts[0] != 0)
        result = NVML(nvmlDeviceGetMaxMigDeviceCount, (in.device, &count));
    answer->parts[0] = count;
    return result;
}

int ask_visible_name(struct question in, struct device_answer *answer)
{
    char uuid[NVML_TEXT_SIZE] = "";
    int result = NVML(nvmlDeviceGetUUID, (in.device, uuid, sizeof(uuid)));

    answer->parts[0] = 0;
    if (result == NVML_OK && strncmp(uuid, "MIG-", 4) != 0)
        result = ask_mig_mode(in, answer);
    snprintf(answer->texts[0], VALUE_TEXT_SIZE, "%s%.80s", answer->parts[0] ? "MIG-" : "", uuid);
    return result;
}

int ask_cpu_affinity(struct question in, struct device_answer *answer)
{
    answer->is_signed = true;
    return NVML(nvmlDeviceGetCpuAffinity, (in.device, AFFINITY_WORDS, answer->parts));
}

int ask_memory_affinity(struct question in, struct device_answer *answer)
{
    answer->is_signed = true;
    return NVML(nvmlDeviceGetMemoryAffinity,
                (in.device, AFFINITY_WORDS, answer->parts, NVML_NEAR_NODE));
}

int ask_confidential(struct question in, struct device_answer *answer)
{
    struct nvml_confidential state = {0};
    int result = NVML(nvmlSystemGetConfComputeState, (&state));

    (void)in;
    answer->parts[0] = state.enabled;
    return result;
}

int ask_inforom_valid(struct question in, struct device_answer *answer)
{
    int result = NVML(nvmlDeviceValidateInforom, (in.device));

    answer->parts[0] = result == NVML_OK;
    return result == NVML_CORRUPTED_INFOROM ? NVML_OK : result;
}

int ask_gpm_support(struct question in, struct device_answer *answer)
{
    struct nvml_gpm_support support = {.version = NVML_GPM_VERSION};
    int result = NVML(nvmlGpmQueryDeviceSupport, (in.device, &support));

    answer->parts[0] = result == NVML_OK && support.supported;
    return lacking_is_off(result);
}

int ask_vgpu_license(struct question in, struct device_answer *answer)
{
    struct nvml_grid_features grid = {0};
    int result = NVML(nvmlDeviceGetGridLicensableFeatures_v4, (in.device, &grid));

    for (size_t i = 0; grid.supported && i < grid.count && i < ARRAY_LEN(grid.features); i++) {
        if (grid.features[i].code == NVML_GRID_FEATURE_VGPU && grid.features[i].state > 0)
            answer->parts[0] = 1;
    }
    answer->is_fixed = !grid.supported;
    return result;
}
