/* The prototypes of the NVML stand-in, and the checks that its functions start with. */
#pragma once

#include "driver/nvml_abi.h"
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

static inline const struct gpu *gpu_of(const struct nvml_device *device)
{
    return (const struct gpu *)device;
}

static inline const struct profile *profile_of(const struct nvml_device *device)
{
    return gpu_profile(gpu_of(device));
}
