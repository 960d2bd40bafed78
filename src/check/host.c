/* What a check learns from the host itself. */
#include "check/internal.h"
#include "services/health/pci_bus.h"

#include <unistd.h>

enum {
    MOST_LANES = 16,
    MAX_FILE_BYTES = 64,
};

/* The number that begins one of the files of the port above the GPU; 0 if there is none. */
static double port_number(struct checking *check, const struct pci_address *at, const char *file)
{
    const char *path =
        arena_printf(&check->arena, "%s/sys/bus/pci/devices/%04x:%02x:%02x.0/../%s",
                     check->setting->host_root, at->domain, at->bus, at->device, file);
    struct buffer text = {0};
    double number = buffer_read_file(&text, path, MAX_FILE_BYTES) == 0 && text.data != NULL
                        ? strtod(text.data, NULL)
                        : 0;

    buffer_free(&text);
    return number > 0 && number <= UINT16_MAX ? number : 0;
}

static struct upstream_port read_port(struct checking *check, const struct pci_address *at)
{
    /* Red Hat's for QEMU, VMware's, Microsoft's, Amazon's and Google's. */
    static const unsigned hypervisors[] = {0x1b36, 0x15ad, 0x1414, 0x1d0f, 0x1ae0};
    static const double gigatransfers[] = {2.5, 5, 8, 16, 32, 64, 128};
    struct upstream_port port = {(unsigned)port_number(check, at, "current_link_width"),
                                 (unsigned)port_number(check, at, "max_link_width"), 0};
    double speed = port_number(check, at, "max_link_speed");
    unsigned vendor = (unsigned)port_number(check, at, "vendor");
    bool is_real = port.lanes > 0 && port.max_lanes >= port.lanes && port.max_lanes <= MOST_LANES;

    for (size_t i = 0; i < ARRAY_LEN(hypervisors); i++)
        is_real &= vendor != hypervisors[i];
    for (size_t i = 0; i < ARRAY_LEN(gigatransfers); i++)
        port.max_generation += speed >= gigatransfers[i];
    return is_real ? port : (struct upstream_port){0};
}

static void look_at_gpu(struct checking *check, struct gpu_evidence *gpu)
{
    const struct optional_real *minor = &gpu->latest.of[READ_MINOR];
    struct pci_address address;

    if (pci_address_parse(gpu->card.bus_id, &address))
        gpu->port = read_port(check, &address);
    /* An engine of our own lists only the GPUs that we can open. */
    gpu->is_withheld = minor->known && !check->setting->is_own_engine &&
                       access(arena_printf(&check->arena, "%s/dev/nvidia%.0f",
                                           check->setting->host_root, minor->value),
                              R_OK | W_OK) != 0;
}

void host_look(struct checking *check)
{
    struct pci_bus bus;
    char address[PCI_ADDRESS_TEXT_SIZE];

    for (const char *const *name = cuda_debug_variables; *name != NULL; name++) {
        if (getenv(*name) != NULL)
            *ARRAY_ADD(&check->arena, &check->node.cuda_variables) = *name;
    }
    if (check->setting->host_root == NULL)
        return;
    FOR_EACH(gpu, check->node.gpus)
        look_at_gpu(check, gpu);
    pci_bus_read(check->setting->host_root, &bus);
    for (size_t i = 0; i < bus.count; i++) {
        pci_address_format(&bus.gpus[i].address, address);
        if (bus.gpus[i].has_nouveau)
            *ARRAY_ADD(&check->arena, &check->node.nouveau_addresses) =
                arena_text(&check->arena, address);
    }
}
