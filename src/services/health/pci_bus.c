#include "services/health/pci_bus.h"

#include "base/buffer.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEVICES "/sys/bus/pci/devices"

enum {
    MAX_FILE_BYTES = 4096
};

static bool starts_with(const char *root, const char *device, const char *file, const char *prefix)
{
    struct buffer text = {0};
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s" DEVICES "/%s/%s", root, device, file);
    bool found = buffer_read_file(&text, path, MAX_FILE_BYTES) == 0 && text.data != NULL &&
                 strncmp(text.data, prefix, strlen(prefix)) == 0;
    buffer_free(&text);
    return found;
}

/* A display controller, and not a virtual function of one. */
static bool is_gpu(const char *root, const char *device)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s" DEVICES "/%s/physfn", root, device);
    return starts_with(root, device, "vendor", "0x10de") &&
           starts_with(root, device, "class", "0x03") && access(path, F_OK) != 0;
}

static const char *value_of(const char *text, const char *key)
{
    const char *found = strstr(text, key);

    return found != NULL ? found + strlen(key) + strspn(found + strlen(key), " \t") : "";
}

enum bus_state pci_bus_parse_information(const char *text, int *minor)
{
    const char *number = value_of(text, "Device Minor:");
    long value = *number >= '0' && *number <= '9' ? strtol(number, NULL, 10) : -1;

    *minor = value <= UINT8_MAX ? (int)value : -1;
    return strncmp(value_of(text, "GPU Excluded:"), "Yes", 3) == 0 ? BUS_ELSEWHERE : BUS_GIVEN;
}

/*
 * A container runtime hides the other GPUs' folders or leaves out their device files, and a device
 * cgroup refuses access to those files. access() asks without opening the GPU.
 */
static enum bus_state state_under_nvidia(const char *root, const char *device)
{
    struct buffer text = {0};
    enum bus_state state = BUS_WITHHELD;
    char path[PATH_MAX];
    int minor = -1;

    snprintf(path, sizeof(path), "%s/proc/driver/nvidia/gpus/%s/information", root, device);
    if (buffer_read_file(&text, path, MAX_FILE_BYTES) == 0 && text.data != NULL)
        state = pci_bus_parse_information(text.data, &minor);
    buffer_free(&text);
    snprintf(path, sizeof(path), "%s/dev/nvidia%d", root, minor);
    return state == BUS_GIVEN && access(path, R_OK | W_OK) != 0 ? BUS_WITHHELD : state;
}

static enum bus_state state_of(const char *root, const char *device, bool *has_nouveau)
{
    char path[PATH_MAX], driver[PATH_MAX] = "";

    snprintf(path, sizeof(path), "%s" DEVICES "/%s/driver", root, device);
    if (readlink(path, driver, sizeof(driver) - 1) < 0)
        return BUS_UNBOUND;
    *has_nouveau = strcmp(basename(driver), "nouveau") == 0;
    return strcmp(basename(driver), "nvidia") == 0 ? state_under_nvidia(root, device)
                                                   : BUS_ELSEWHERE;
}

/* NVIDIA's container runtime leaves its list of GPUs in the environment. */
static bool was_given_a_list(void)
{
    const char *list = getenv("NVIDIA_VISIBLE_DEVICES");

    return list != NULL && *list != '\0' && strcmp(list, "all") != 0 && strcmp(list, "void") != 0;
}

void pci_bus_read(const char *root, struct pci_bus *out)
{
    char path[PATH_MAX];

    *out = (struct pci_bus){0};
    if (root == NULL)
        return;
    out->is_confined = was_given_a_list();
    snprintf(path, sizeof(path), "%s" DEVICES, root);
    DIR *folder = opendir(path);
    if (folder == NULL)
        return;
    out->is_readable = true;
    for (struct dirent *entry; out->count < BUS_MAX_GPUS && (entry = readdir(folder)) != NULL;) {
        struct bus_gpu *gpu = &out->gpus[out->count];
        if (!pci_address_parse(entry->d_name, &gpu->address) || !is_gpu(root, entry->d_name))
            continue;
        gpu->state = state_of(root, entry->d_name, &gpu->has_nouveau);
        out->is_confined |= gpu->state == BUS_WITHHELD;
        out->count++;
    }
    closedir(folder);
}

enum bus_state pci_bus_state(const struct pci_bus *bus, const struct pci_address *address)
{
    for (size_t i = 0; i < bus->count; i++) {
        if (pci_address_equal(&bus->gpus[i].address, address))
            return bus->gpus[i].state;
    }
    return BUS_ABSENT;
}
