#include "sources/nvidia/nvml/mig.h"

#include <stdlib.h>
#include <string.h>

int mig_list_devices(struct nvml_device *gpu, struct mig_devices *out)
{
    unsigned current = 0, pending = 0;
    int result = NVML(nvmlDeviceGetMigMode, (gpu, &current, &pending));

    *out = (struct mig_devices){.mig_on = result == NVML_OK && current != 0};
    if (!out->mig_on)
        return result;
    result = NVML(nvmlDeviceGetMaxMigDeviceCount, (gpu, &out->capacity));
    for (unsigned i = 0; i < out->capacity && i < MAX_INSTANCES && result == NVML_OK; i++) {
        result = NVML(nvmlDeviceGetMigDeviceHandleByIndex, (gpu, i, &out->handles[out->count]));
        out->count += result == NVML_OK;
        if (result == NVML_NOT_FOUND || result == NVML_NO_PERMISSION)
            result = NVML_OK;
    }
    return result;
}

static int identify(struct nvml_device *device, struct instance *out)
{
    char uuid[NVML_TEXT_SIZE] = "";
    int result = NVML(nvmlDeviceGetGpuInstanceId, (device, &out->id));

    if (result == NVML_OK)
        result = NVML(nvmlDeviceGetUUID, (device, uuid, sizeof(uuid)));
    TEXT_COPY(out->uuid, uuid);
    return result;
}

/* A name is like "NVIDIA H100 80GB HBM3 MIG 1c.3g.40gb", where "1c." is the compute instance's. */
static int read_profile(struct nvml_device *device, struct instance *out,
                        struct compute_instance *part)
{
    char name[NVML_TEXT_SIZE] = "";
    int result = NVML(nvmlDeviceGetName, (device, name, sizeof(name)));
    const char *space = strrchr(name, ' ');
    const char *profile = space != NULL ? space + 1 : name;
    size_t digits = strspn(profile, "0123456789");

    TEXT_COPY(part->profile, profile);
    TEXT_COPY(out->profile, strncmp(profile + digits, "c.", 2) ? profile : profile + digits + 2);
    return result;
}

/* NVML numbers the plain profiles by size, and variants such as "+me" after them. */
static bool comes_before(const struct instance *a, const struct instance *b)
{
    bool a_is_variant = strpbrk(a->profile, "+-"), b_is_variant = strpbrk(b->profile, "+-");

    return a_is_variant != b_is_variant ? b_is_variant : strverscmp(a->profile, b->profile) < 0;
}

static void insert(struct layout *layout, const struct instance *instance)
{
    unsigned at = layout->count;

    for (unsigned i = 0; i < layout->count; i++) {
        if (layout->instances[i].id == instance->id)
            return;
    }
    for (layout->count++; at > 0 && comes_before(instance, &layout->instances[at - 1]); at--)
        layout->instances[at] = layout->instances[at - 1];
    layout->instances[at] = *instance;
}

static int read_compute_id(struct nvml_device *device, const struct compute_instances *known,
                           struct compute_instance *part)
{
    for (unsigned i = 0; i < known->count; i++) {
        if (strcmp(known->items[i].uuid, part->uuid) == 0) {
            part->id = known->items[i].id;
            return NVML_OK;
        }
    }
    return NVML(nvmlDeviceGetComputeInstanceId, (device, &part->id));
}

int mig_read_layout(struct nvml_device *gpu, const struct compute_instances *known,
                    struct layout *out)
{
    struct mig_devices devices;
    int result = mig_list_devices(gpu, &devices);

    *out = (struct layout){.mig_on = devices.mig_on, .capacity = devices.capacity};
    for (unsigned i = 0; i < devices.count && result == NVML_OK; i++) {
        struct instance instance = {0};
        struct compute_instance part = {0};
        result = identify(devices.handles[i], &instance);
        part.instance_id = instance.id;
        TEXT_COPY(part.uuid, instance.uuid);
        if (result == NVML_OK)
            result = read_profile(devices.handles[i], &instance, &part);
        if (result == NVML_OK)
            result = read_compute_id(devices.handles[i], known, &part);
        if (result != NVML_OK)
            break;
        insert(out, &instance);
        out->compute_instances.items[out->compute_instances.count++] = part;
    }
    out->known = result == NVML_OK || (result == NVML_NOT_SUPPORTED && !devices.mig_on);
    return result;
}

/* NVML_NOT_FOUND if the handle is dead, or another instance's. */
static int check_handle(struct nvml_device *device, const struct instance *instance)
{
    struct instance found = {0};
    int result = identify(device, &found);
    bool same = found.id == instance->id && strcmp(found.uuid, instance->uuid) == 0;

    return result == NVML_INVALID_ARGUMENT || (result == NVML_OK && !same) ? NVML_NOT_FOUND
                                                                           : result;
}

static void explain(int result, struct reason *why)
{
    if (result == NVML_NOT_FOUND)
        reason_set(why, STATUS_PENDING, "the MIG instance has been destroyed or made anew");
    else
        nvml_check(result, why);
}

struct nvml_device *mig_find_device(struct nvml_device *gpu, const struct instance *instance,
                                    struct reason *why)
{
    struct mig_devices devices;
    int result = mig_list_devices(gpu, &devices);

    if (result == NVML_OK)
        result = NVML_NOT_FOUND;
    for (unsigned i = 0; i < devices.count && result == NVML_NOT_FOUND; i++) {
        result = check_handle(devices.handles[i], instance);
        if (result == NVML_OK)
            return devices.handles[i];
    }
    explain(result, why);
    return NULL;
}

bool mig_is_gone(struct nvml_device *device, const struct instance *instance, struct reason *why)
{
    int result = check_handle(device, instance);

    if (result != NVML_OK)
        explain(result, why);
    return result != NVML_OK;
}
