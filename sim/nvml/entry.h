/* The prototypes of the NVML stand-in, and the checks that its functions start with. */
#pragma once

#include "sources/nvidia/abi/nvml_abi.h"
#include "world/world.h"

#define X(symbol, ...) EXPORTED int symbol(__VA_ARGS__);
NVML_FUNCTIONS(X)
#undef X

/* NULL until NVML is initialised. */
struct world *nvml_world(void);

int check_call(bool arguments_valid);
int check_device(const struct nvml_device *device, bool arguments_valid, const char *function);

#define RETURN_IF_REFUSED(check) \
    do {                         \
        int refusal = (check);   \
        if (refusal != NVML_OK)  \
            return refusal;      \
    } while (0)

/* Each returns from the calling function if the call must fail. */
#define ENTER(arguments_valid) RETURN_IF_REFUSED(check_call(arguments_valid))
#define ENTER_DEVICE(device, arguments_valid) \
    RETURN_IF_REFUSED(check_device(device, arguments_valid, __func__))

/* A NULL text is not supported. */
int give_text(char *out, unsigned size, const char *text);

/* A GPU's handle is its address. A MIG device's adds its instance's birth to that. */
static inline size_t birth_of(const struct nvml_device *device)
{
    return ((uintptr_t)device - (uintptr_t)nvml_world()->gpus) % sizeof(struct gpu);
}

static inline const struct gpu *gpu_of(const struct nvml_device *device)
{
    return &nvml_world()
                ->gpus[((uintptr_t)device - (uintptr_t)nvml_world()->gpus) / sizeof(struct gpu)];
}

/* NULL for a whole GPU, and for an instance that has been destroyed. */
const struct instance *instance_of(const struct nvml_device *device);

/* What MIG does to a call with this handle: NVML_OK if nothing. */
int check_mig(const struct nvml_device *device, const char *function);

struct nvml_pci_info pci_info(const struct gpu *gpu);

int give_instance_uuid(const struct nvml_device *device, char *out, unsigned size);
int give_instance_name(const struct nvml_device *device, char *out, unsigned size);

static inline const struct profile *profile_of(const struct nvml_device *device)
{
    return gpu_profile(gpu_of(device));
}
