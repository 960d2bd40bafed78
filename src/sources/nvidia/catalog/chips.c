#include "sources/nvidia/catalog/chips.h"

#include "sources/nvidia/abi/cuda.h"
#include "sources/nvidia/abi/nvml.h"
#include "sources/nvidia/catalog/products.h"
#include "sources/nvidia/sampler/session.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <strings.h>

/* Even asking for its version would crash it, so it is known by a symbol. */
#define NEW_IN_CUPTI_13_2 "cuptiProfilerHostGetSinglePassSets"

enum {
    CUDA_13 = 13000
};

struct chip_identity {
    char uuid[96];
    char product[96];
};

/* From 13.2 on, CUPTI routes every call through the driver, and with none it recurses to death. */
static bool library_needs_driver(void)
{
    void *library = dlopen(cupti_path(), RTLD_LAZY | RTLD_NOLOAD);

    if (library == NULL)
        return false;
    bool needs = dlsym(library, NEW_IN_CUPTI_13_2) != NULL;
    dlclose(library);
    return needs;
}

enum status chips_load_library(struct reason *why)
{
    int version = 0;

    if (cupti_path()[0] == '\0' && cupti_load(0, why) != STATUS_OK)
        return why->status;
    if (library_needs_driver() && (cuda_load(&version, why) != STATUS_OK || version < CUDA_13))
        return reason_set(why, STATUS_NO_LIBRARY,
                          "CUPTI 13.2 and later work only with a driver for CUDA 13, and there is "
                          "none here for %s",
                          cupti_path());
    return STATUS_OK;
}

enum status chips_list(const char *const **names, size_t *count, struct reason *why)
{
    struct cupti_supported_chips chips = {0};

    *names = NULL;
    *count = 0;
    if (chips_load_library(why) != STATUS_OK ||
        !CUPTI(cuptiProfilerHostGetSupportedChips, &chips, why))
        return why->status;
    *names = chips.names;
    *count = chips.count;
    return STATUS_OK;
}

static enum status name_chip(struct chip *out, const char *name)
{
    *out = (struct chip){0};
    TEXT_COPY(out->name, name);
    return STATUS_OK;
}

enum status chip_resolve(const char *text, struct chip *out, struct suggestions *similar,
                         struct reason *why)
{
    const struct product *product = product_by_name(text);
    const char *const *names;
    size_t count;

    similar->count = 0;
    if (product != NULL)
        return name_chip(out, product->chip);
    for (size_t i = 0; i < product_count(); i++) {
        if (strcasecmp(text, product_at(i)->chip) == 0)
            return name_chip(out, product_at(i)->chip);
    }
    if (chips_list(&names, &count, why) != STATUS_OK)
        return why->status;
    for (size_t i = 0; i < count; i++) {
        if (strcasecmp(text, names[i]) == 0)
            return name_chip(out, names[i]);
    }
    for (size_t i = 0; i < count; i++)
        suggestions_offer(similar, text, names[i]);
    for (size_t i = 0; i < product_count(); i++)
        suggestions_offer(similar, text, product_at(i)->name);
    return reason_set(why, STATUS_UNSUPPORTED, "no chip or product is known as \"%.100s\"", text);
}

static enum status identify(unsigned index, struct chip_identity *out, struct reason *why)
{
    struct nvml_device *device = NULL;
    unsigned count = 0;

    if (nvml_start(why) != STATUS_OK ||
        nvml_check(NVML(nvmlDeviceGetCount_v2, (&count)), why) != STATUS_OK)
        return why->status;
    if (index >= count)
        return reason_set(why, STATUS_ERROR, "there is no GPU %u: this machine has %u", index,
                          count);
    if (nvml_check(NVML(nvmlDeviceGetHandleByIndex_v2, (index, &device)), why) != STATUS_OK ||
        nvml_check(NVML(nvmlDeviceGetUUID, (device, out->uuid, sizeof(out->uuid))), why) !=
            STATUS_OK)
        return why->status;
    return nvml_check(NVML(nvmlDeviceGetName, (device, out->product, sizeof(out->product))), why);
}

static enum status ask_cupti(const char *uuid, struct chip *out, struct reason *why)
{
    int ordinal = 0;

    /* The caller's own list may leave this GPU out. */
    setenv("CUDA_VISIBLE_DEVICES", uuid, 1);
    if (sampler_start(why) != STATUS_OK || cuda_find_device(uuid, &ordinal, why) != STATUS_OK)
        return why->status;
    struct cupti_chip_name chip = {.device = (size_t)ordinal};
    if (!CUPTI(cuptiDeviceGetChipName, &chip, why))
        return why->status;
    return name_chip(out, chip.name != NULL ? chip.name : "");
}

enum status chip_of_gpu(unsigned index, struct chip *out, struct reason *why)
{
    struct chip_identity gpu = {0};

    if (identify(index, &gpu, why) != STATUS_OK)
        return why->status;
    if (ask_cupti(gpu.uuid, out, why) == STATUS_OK)
        return STATUS_OK;
    /* CUPTI is silent on an old chip or without permission, but the product's name still tells. */
    const struct product *product = product_by_name(gpu.product);
    return product != NULL ? name_chip(out, product->chip) : why->status;
}
