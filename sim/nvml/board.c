/* A board's limits and modes. */
#include "nvml/entry.h"

enum {
    SLOWDOWN_C = 89,
    WORKING_LIMIT_C = 87,
    MEMORY_LIMIT_C = 95,
    SHUTDOWN_C = 95,
    VIDEO_PERMILLE = 781, /* of the SM clock */
};

/* A function that gives one number, where the condition holds. Both may use `gpu` and `profile`. */
#define NUMBER(symbol, condition, value)                  \
    int symbol(struct nvml_device *device, unsigned *out) \
    {                                                     \
        ENTER_DEVICE(device, out);                        \
        const struct gpu *gpu = gpu_of(device);           \
        const struct profile *profile = gpu_profile(gpu); \
        (void)profile;                                    \
        if (!(condition))                                 \
            return NVML_NOT_SUPPORTED;                    \
        *out = (unsigned)(value);                         \
        return NVML_OK;                                   \
    }

NUMBER(nvmlDeviceGetMinorNumber, true, gpu->minor)
NUMBER(nvmlDeviceGetComputeMode, true, gpu->compute_mode)
NUMBER(nvmlDeviceGetPersistenceMode, true, gpu->persistence)
NUMBER(nvmlDeviceGetVirtualizationMode, true, 0)
NUMBER(nvmlDeviceGetMaxMigDeviceCount, true, gpu->mig_on ? MIG_SLICES : 0)
NUMBER(nvmlDeviceGetInforomConfigurationChecksum, gpu_has(gpu, HAS_SERIAL), 0)
NUMBER(nvmlDeviceGetPerformanceState, true, 0)
NUMBER(nvmlDeviceGetFanSpeed, gpu_has(gpu, HAS_FAN), 33)
NUMBER(nvmlDeviceGetPowerManagementLimit, true, gpu->power_limit_w * 1000)
NUMBER(nvmlDeviceGetPowerManagementDefaultLimit, true, profile->limit_w * 1000)
NUMBER(nvmlDeviceGetMaxPcieLinkGeneration, true, profile->pcie_generation)
NUMBER(nvmlDeviceGetCurrPcieLinkGeneration, true, gpu_pcie_generation(gpu))
NUMBER(nvmlDeviceGetMaxPcieLinkWidth, true, gpu_pcie_slot_width(gpu))
NUMBER(nvmlDeviceGetCurrPcieLinkWidth, true, gpu_pcie_width(gpu))

int nvmlSystemGetCudaDriverVersion_v2(int *version)
{
    ENTER(version);
    *version = nvml_world()->driver == OLD_DRIVER ? 11040 : 13000;
    return NVML_OK;
}

int nvmlSystemGetConfComputeState(struct nvml_confidential *state)
{
    ENTER(state);
    *state = (struct nvml_confidential){0};
    return NVML_OK;
}

int nvmlDeviceGetCudaComputeCapability(struct nvml_device *device, int *major, int *minor)
{
    ENTER_DEVICE(device, major && minor);
    *major = (int)profile_of(device)->capability / 10;
    *minor = (int)profile_of(device)->capability % 10;
    return NVML_OK;
}

int nvmlDeviceGetMigMode(struct nvml_device *device, unsigned *current, unsigned *pending)
{
    ENTER_DEVICE(device, current && pending);
    if (!gpu_has(gpu_of(device), HAS_REMAPPED_ROWS))
        return NVML_NOT_SUPPORTED;
    *current = *pending = gpu_of(device)->mig_on;
    return NVML_OK;
}

int nvmlDeviceValidateInforom(struct nvml_device *device)
{
    ENTER_DEVICE(device, true);
    return gpu_has(gpu_of(device), HAS_SERIAL) ? NVML_OK : NVML_NOT_SUPPORTED;
}

/* Only Blackwell has it. */
int nvmlDeviceGetPlatformInfo(struct nvml_device *device, struct nvml_platform *platform)
{
    ENTER_DEVICE(device, platform);
    return platform->version == NVML_PLATFORM_VERSION ? NVML_NOT_SUPPORTED
                                                      : NVML_ARGUMENT_VERSION_MISMATCH;
}

static unsigned top_clock(const struct profile *profile, int kind)
{
    if (kind == NVML_CLOCK_OF_VIDEO)
        return profile->sm_mhz * VIDEO_PERMILLE / 1000;
    return kind == NVML_CLOCK_OF_MEMORY ? profile->memory_mhz : profile->sm_mhz;
}

int nvmlDeviceGetMaxClockInfo(struct nvml_device *device, int kind, unsigned *mhz)
{
    ENTER_DEVICE(device, mhz && (unsigned)kind <= NVML_CLOCK_OF_VIDEO);
    *mhz = top_clock(profile_of(device), kind);
    return NVML_OK;
}

int nvmlDeviceGetApplicationsClock(struct nvml_device *device, int kind, unsigned *mhz)
{
    ENTER_DEVICE(device, mhz && (unsigned)kind <= NVML_CLOCK_OF_VIDEO);
    if (!gpu_has(gpu_of(device), HAS_SERIAL))
        return NVML_NOT_SUPPORTED;
    *mhz = top_clock(profile_of(device), kind);
    return NVML_OK;
}

int nvmlDeviceGetAutoBoostedClocksEnabled(struct nvml_device *device, unsigned *now,
                                          unsigned *usual)
{
    ENTER_DEVICE(device, now);
    if (profile_of(device)->architecture != NVML_ARCH_KEPLER)
        return NVML_NOT_SUPPORTED;
    *now = 1;
    if (usual != NULL)
        *usual = 1;
    return NVML_OK;
}

int nvmlDeviceGetTemperatureThreshold(struct nvml_device *device, int kind, unsigned *celsius)
{
    static const unsigned limits[] = {SHUTDOWN_C, SLOWDOWN_C, MEMORY_LIMIT_C, WORKING_LIMIT_C};

    ENTER_DEVICE(device, celsius && (size_t)kind < ARRAY_LEN(limits));
    if (kind == NVML_LIMIT_OF_MEMORY && !gpu_has(gpu_of(device), HAS_MEMORY_SENSOR))
        return NVML_NOT_SUPPORTED;
    *celsius = limits[kind];
    return NVML_OK;
}

int nvmlDeviceGetMarginTemperature(struct nvml_device *device, struct nvml_margin *margin)
{
    unsigned celsius;

    ENTER_DEVICE(device, margin);
    if (margin->version != NVML_MARGIN_VERSION)
        return NVML_ARGUMENT_VERSION_MISMATCH;
    if (profile_of(device)->architecture < NVML_ARCH_ADA)
        return NVML_NOT_SUPPORTED;
    RETURN_IF_REFUSED(nvmlDeviceGetTemperature(device, 0, &celsius));
    margin->celsius = WORKING_LIMIT_C - (int)celsius;
    return NVML_OK;
}

int nvmlDeviceGetPowerManagementLimitConstraints(struct nvml_device *device, unsigned *lowest,
                                                 unsigned *highest)
{
    ENTER_DEVICE(device, lowest && highest);
    *lowest = (unsigned)(profile_of(device)->lowest_limit_w * 1000);
    *highest = (unsigned)(profile_of(device)->limit_w * 1000);
    return NVML_OK;
}

int nvmlDeviceGetBAR1MemoryInfo(struct nvml_device *device, struct nvml_bar1 *info)
{
    ENTER_DEVICE(device, info);
    const struct instance *instance = instance_of(device);
    uint64_t total = (uint64_t)profile_of(device)->bar1_mib * MIB;
    if (instance != NULL)
        total = total * instance->slices / MIG_SLICES;
    uint64_t used = 3 * MIB / 2;
    *info = (struct nvml_bar1){total, total - used, used};
    return NVML_OK;
}
