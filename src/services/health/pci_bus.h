/* What the host's files say of its NVIDIA GPUs, without the driver's library. */
#pragma once

#include "sources/nvidia/xid/pci_address.h"

enum bus_state {
    BUS_ABSENT,
    BUS_UNBOUND,  /* no driver has taken it */
    BUS_GIVEN,    /* NVIDIA's driver has, and we may use it */
    BUS_WITHHELD, /* it has, but not for this container or cgroup */
    BUS_ELSEWHERE /* another driver has it, as for a virtual machine, or it is excluded */
};

enum {
    BUS_MAX_GPUS = 128
};

struct pci_bus {
    bool is_readable;
    bool is_confined; /* we were given only some GPUs, so a broken one may never have been ours */
    size_t count;
    struct bus_gpu {
        struct pci_address address;
        enum bus_state state;
        bool has_nouveau;
    } gpus[BUS_MAX_GPUS];
};

/* `root` is "" for this host; with NULL the bus is unreadable. */
void pci_bus_read(const char *root, struct pci_bus *out);
enum bus_state pci_bus_state(const struct pci_bus *bus, const struct pci_address *address);

/* The state that a GPU's `information` file gives it, and its minor number or -1. */
enum bus_state pci_bus_parse_information(const char *text, int *minor);
