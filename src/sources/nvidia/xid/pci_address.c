#include "sources/nvidia/xid/pci_address.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *scan_hex(const char *text, size_t max_digits, unsigned *out)
{
    size_t length = strspn(text, "0123456789abcdefABCDEF");
    char digits[9] = "";

    if (length == 0 || length > max_digits)
        return NULL;
    memcpy(digits, text, length);
    *out = (unsigned)strtoul(digits, NULL, 16);
    return text + length;
}

const char *pci_address_scan(const char *text, struct pci_address *out)
{
    struct pci_address address;

    if (strncmp(text, "PCI:", 4) == 0)
        text += 4;
    text = scan_hex(text, 8, &address.domain);
    if (!text || *text != ':')
        return NULL;
    text = scan_hex(text + 1, 2, &address.bus);
    if (!text || *text != ':')
        return NULL;
    text = scan_hex(text + 1, 2, &address.device);
    if (!text)
        return NULL;
    *out = address;
    return text[0] == '.' && text[1] >= '0' && text[1] <= '7' ? text + 2 : text;
}

bool pci_address_parse(const char *text, struct pci_address *out)
{
    char whole[PCI_ADDRESS_TEXT_SIZE];
    const char *rest = pci_address_scan(text, out);

    if (!rest && snprintf(whole, sizeof(whole), "0:%s", text) < (int)sizeof(whole))
        rest = pci_address_scan(whole, out);
    return rest && *rest == '\0';
}

bool pci_address_equal(const struct pci_address *a, const struct pci_address *b)
{
    return a->domain == b->domain && a->bus == b->bus && a->device == b->device;
}

static uint64_t as_number(const struct pci_address *address)
{
    return (uint64_t)address->domain << 16 | address->bus << 8 | address->device;
}

int pci_address_compare(const struct pci_address *a, const struct pci_address *b)
{
    return (as_number(a) > as_number(b)) - (as_number(a) < as_number(b));
}

void pci_address_format(const struct pci_address *address, char text[PCI_ADDRESS_TEXT_SIZE])
{
    snprintf(text, PCI_ADDRESS_TEXT_SIZE, "%08X:%02X:%02X.0", address->domain, address->bus,
             address->device);
}
