#include "sources/nvidia/nvml/identity.h"

#include "sources/nvidia/common/source.h"

#include <limits.h>
#include <string.h>

static enum status read_uuid(struct nvml_device *device, struct identity *out, struct reason *why)
{
    if (nvml_check(NVML(nvmlDeviceGetUUID, (device, out->uuid, sizeof(out->uuid) - 1)), why) !=
        STATUS_OK)
        return why->status;
    return out->uuid[0] != '\0' ? STATUS_OK
                                : reason_set(why, STATUS_ERROR, "the driver gave an empty UUID");
}

static struct nvml_device *at_index(unsigned index, struct identity *out, struct reason *why)
{
    struct nvml_device *device = NULL;

    *out = (struct identity){.index = index, .architecture = UINT_MAX};
    if (nvml_check(NVML(nvmlDeviceGetHandleByIndex_v2, (index, &device)), why) != STATUS_OK ||
        read_uuid(device, out, why) != STATUS_OK)
        return NULL;
    return device;
}

static struct nvml_device *at_address(const struct identity *gpu, struct identity *out,
                                      struct reason *why)
{
    struct nvml_device *device = NULL;

    *out = (struct identity){.index = UINT_MAX, .architecture = UINT_MAX};
    TEXT_COPY(out->bus_id, gpu->bus_id);
    if (nvml_check(NVML(nvmlDeviceGetHandleByPciBusId_v2, (gpu->bus_id, &device)), why) !=
            STATUS_OK ||
        read_uuid(device, out, why) != STATUS_OK)
        return NULL;
    return device;
}

/* NVML's own search by UUID fails for every GPU once any is lost. */
static struct nvml_device *search(const char *uuid, struct identity *out)
{
    struct identity found;
    struct reason ignored;
    unsigned count = 0;

    if (NVML(nvmlDeviceGetCount_v2, (&count)) != NVML_OK)
        return NULL;
    for (unsigned index = 0; index < count && index < MAX_GPUS; index++) {
        struct nvml_device *device = at_index(index, &found, &ignored);
        if (device != NULL && strcmp(found.uuid, uuid) == 0) {
            *out = found;
            return device;
        }
    }
    return NULL;
}

static struct nvml_device *gone(struct reason *why)
{
    reason_set(why, STATUS_GPU_LOST, "the driver no longer lists this GPU");
    why->code = NVML_NOT_FOUND;
    return NULL;
}

/* Where it last was comes first, since a search shares in the trouble of every other GPU. */
static struct nvml_device *locate(const struct identity *gpu, struct identity *out,
                                  struct reason *why)
{
    bool by_address = gpu->bus_id[0] != '\0';
    struct nvml_device *there =
        by_address ? at_address(gpu, out, why) : at_index(gpu->index, out, why);

    if (gpu->uuid[0] == '\0' || (there != NULL && strcmp(out->uuid, gpu->uuid) == 0))
        return there;

    bool absent =
        there != NULL || why->code == (by_address ? NVML_NOT_FOUND : NVML_INVALID_ARGUMENT);
    if (!absent && by_address && why->status != STATUS_UNSUPPORTED)
        return NULL;
    struct nvml_device *moved = search(gpu->uuid, out);
    if (moved != NULL)
        return moved;
    if (there != NULL && by_address)
        return there;
    return absent ? gone(why) : NULL;
}

struct nvml_device *nvml_find_device(const struct identity *gpu, struct reason *why)
{
    struct identity found;
    struct nvml_device *device = locate(gpu, &found, why);

    return device == NULL || strcmp(found.uuid, gpu->uuid) == 0 ? device : gone(why);
}

struct nvml_device *identity_find(const struct identity *gpu, struct identity *out,
                                  struct reason *why)
{
    struct identity found;
    struct nvml_device *device = locate(gpu, &found, why);

    if (device == NULL)
        return NULL;
    if (found.index == UINT_MAX && NVML(nvmlDeviceGetIndex, (device, &found.index)) != NVML_OK &&
        search(found.uuid, &found) == NULL)
        found.index = gpu->index;
    if (strcmp(found.uuid, gpu->uuid) == 0) {
        TEXT_COPY(found.name, gpu->name);
        found.architecture = gpu->architecture;
    }
    *out = found;
    return device;
}

bool identity_complete(struct nvml_device *device, struct identity *gpu)
{
    struct nvml_pci_info pci = {0};
    char name[sizeof(gpu->name)] = "";
    unsigned architecture = UINT_MAX;

    if (gpu->bus_id[0] == '\0' && NVML(nvmlDeviceGetPciInfo_v3, (device, &pci)) == NVML_OK)
        TEXT_COPY(gpu->bus_id, pci.bus_id);
    if (gpu->name[0] == '\0' && NVML(nvmlDeviceGetName, (device, name, sizeof(name))) == NVML_OK)
        TEXT_COPY(gpu->name, name);
    if (gpu->architecture == UINT_MAX &&
        NVML(nvmlDeviceGetArchitecture, (device, &architecture)) == NVML_OK)
        gpu->architecture = architecture;
    return gpu->bus_id[0] != '\0' && gpu->name[0] != '\0' && gpu->architecture != UINT_MAX;
}
