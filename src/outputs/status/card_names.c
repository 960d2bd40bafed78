#include "outputs/status/card_names.h"

#include "sources/nvidia/xid/pci_address.h"

#include <strings.h>

bool card_is_named(const struct doc_card *card, const char *name)
{
    struct pci_address wanted, actual;
    int64_t number;

    if (parse_integer(name, 0, INT64_MAX, &number))
        return card->gpu.known && card->gpu.value == number;
    if (pci_address_parse(name, &wanted))
        return pci_address_parse(card->bus_id, &actual) && pci_address_equal(&wanted, &actual);
    return name[0] != '\0' && strcasecmp(name, card->uuid) == 0;
}

bool card_is_among(const struct doc_card *card, const scalar_array *names)
{
    FOR_EACH(name, *names) {
        if (card_is_named(card, name->text))
            return true;
    }
    return names->count == 0;
}
