/* Where a GPU sits on the bus. The function number is left out, as in most Xid lines. */
#pragma once

#include "base/util.h"

struct pci_address {
    unsigned domain, bus, device;
};

/* Reads NVML's "00000000:1B:00.0", the kernel's forms, and lspci's "1b:00.0" for domain 0. */
bool pci_address_parse(const char *text, struct pci_address *out);

/* The same at the start of a longer text. Returns what follows the address, or NULL. */
const char *pci_address_scan(const char *text, struct pci_address *out);

bool pci_address_equal(const struct pci_address *a, const struct pci_address *b);
int pci_address_compare(const struct pci_address *a, const struct pci_address *b);

enum {
    PCI_ADDRESS_TEXT_SIZE = 32
};

/* In NVML's form. */
void pci_address_format(const struct pci_address *address, char text[PCI_ADDRESS_TEXT_SIZE]);
