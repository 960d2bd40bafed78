/* How a GPU is joined to the others, and how fields 60 and 61 hold that as text. */
#pragma once

#include "model/fields/measurement.h"
#include "model/fields/nvml_recipe.h"

enum {
    TOPOLOGY_MAX_GPUS = VALUE_TEXT_SIZE - 1,
};

/* The way over PCIe, from the nearest to the farthest. */
enum pci_path {
    PATH_BOARD,
    PATH_ONE_SWITCH,
    PATH_SWITCHES,
    PATH_HOST_BRIDGE,
    PATH_NUMA_NODE,
    PATH_SYSTEM,
    PATH_UNKNOWN,
};

/* The text starts zeroed, and takes the GPUs in ascending order. */
void topology_set_path(char text[VALUE_TEXT_SIZE], unsigned gpu, enum pci_path path);
enum pci_path topology_path(const char *text, unsigned gpu);

/* Where an NVLink leads: one of these, or from 0 up a GPU's id. */
enum {
    LINK_ABSENT = -4,
    LINK_DOWN = -3,
    LINK_TO_UNKNOWN = -2, /* it is up */
    LINK_TO_SWITCH = -1,
};

struct link_ends {
    int of[MAX_LINKS];
};

void topology_write_links(const struct link_ends *ends, char text[VALUE_TEXT_SIZE]);
struct link_ends topology_links(const char *text);

/* The mask of a GPU's links that reach a peer, directly or through the switches. */
uint32_t topology_links_to(const struct link_ends *own, unsigned peer,
                           const struct link_ends *peers);
