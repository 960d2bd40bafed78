/* Which GPUs the node should have, and which of the engine's each of them is. */
#include "base/log.h"
#include "services/health/internal.h"

#include <stdlib.h>
#include <string.h>

struct card *card_add(struct health_service *service)
{
    if (service->card_count == MAX_CARDS)
        return NULL;
    struct card *card = xcalloc(1, sizeof(*card));
    card->xids = xid_ledger_new();
    service->has_changed = true;
    return service->cards[service->card_count++] = card;
}

static void detach(struct health_service *service, struct card *card)
{
    if (card->gpu != NULL)
        service->card_of[card->gpu->id] = NULL;
    card->gpu = NULL;
    card->has_stayed_open = false;
}

void card_remove(struct health_service *service, struct card *card)
{
    size_t at = 0;

    while (service->cards[at] != card)
        at++;
    memmove(&service->cards[at], &service->cards[at + 1],
            (--service->card_count - at) * sizeof(struct card *));
    detach(service, card);
    health_free_evidence(&card->health);
    xid_ledger_free(card->xids);
    free(card);
    service->has_changed = true;
}

struct card *card_with_uuid(const struct health_service *service, const char *uuid)
{
    for (size_t i = 0; uuid[0] != '\0' && i < service->card_count; i++) {
        if (strcmp(service->cards[i]->uuid, uuid) == 0)
            return service->cards[i];
    }
    return NULL;
}

struct card *card_at(const struct health_service *service, const struct pci_address *address)
{
    for (size_t i = 0; i < service->card_count; i++) {
        if (service->cards[i]->has_address &&
            pci_address_equal(&service->cards[i]->address, address))
            return service->cards[i];
    }
    return NULL;
}

/* Half the room stays for GPUs that answer, whatever addresses a log names. */
struct card *card_at_or_new(struct health_service *service, const struct pci_address *address)
{
    struct card *card = card_at(service, address);

    if (card == NULL && service->card_count < MAX_CARDS / 2 && (card = card_add(service)) != NULL) {
        card->address = *address;
        card->has_address = true;
        service->listing = 0;
    }
    return card;
}

bool card_is_unlisted(const struct card *card)
{
    return card->gpu == NULL && !card->is_withheld && !card->is_forgotten;
}

void card_tell(const struct card *card, const char *text)
{
    char bus_id[PCI_ADDRESS_TEXT_SIZE];

    pci_address_format(&card->address, bus_id);
    const struct log_pair pairs[] = {{"event", "control"},
                                     {"bus_id", card->has_address ? bus_id : NULL}};
    if (card->gpu != NULL)
        journal_add_control(&card->gpu->journal, text);
    else
        log_pairs(LEVEL_INFO, text, pairs, ARRAY_LEN(pairs));
}

static void swap_faults(struct card *a, struct card *b)
{
    struct card first = *a;

    a->health = b->health;
    a->xids = b->xids;
    b->health = first.health;
    b->xids = first.xids;
}

/*
 * The log names GPUs by address, so this boot's Xids belong to whichever card is at it now. Returns
 * the card for the GPU, or NULL if there is no room.
 */
static struct card *find_card(struct health_service *service, const char *uuid,
                              const struct pci_address *address)
{
    struct card *known = card_with_uuid(service, uuid);
    struct card *there = address != NULL ? card_at(service, address) : NULL;

    if (there == NULL || there == known)
        return known != NULL ? known : card_add(service);
    if (known == NULL && there->uuid[0] == '\0')
        return there;
    bool has_moved = known != NULL;
    if (known == NULL && (known = card_add(service)) == NULL)
        return NULL;
    if (there->uuid[0] == '\0' ? known->is_of_earlier_boot : there->is_of_earlier_boot)
        swap_faults(known, there);
    if (there->uuid[0] == '\0' || !has_moved) {
        card_remove(service, there); /* replaced: the new card does not answer for its faults */
    } else {
        there->address = known->address; /* until it turns up somewhere else */
        there->has_address = known->has_address;
    }
    return known;
}

static void attach(struct health_service *service, struct card *card, struct gpu *gpu)
{
    detach(service, card);
    card->gpu = gpu;
    service->card_of[gpu->id] = card;
}

void inventory_identify(struct health_service *service, struct gpu *gpu)
{
    const struct identity *identity = &gpu->monitor.identity;
    struct card *card = service->card_of[gpu->id];
    struct pci_address address = {0};
    bool has_address = pci_address_parse(identity->bus_id, &address);

    if (card != NULL && strcmp(card->uuid, identity->uuid) == 0 && !card->is_of_earlier_boot &&
        card->missing_since_ns == 0 &&
        (!has_address || (card->has_address && pci_address_equal(&card->address, &address))))
        return;
    if (card != NULL)
        detach(service, card);
    const struct card *there = has_address ? card_at(service, &address) : NULL;
    bool takes_a_place = there != NULL && there->uuid[0] != '\0';
    card = find_card(service, identity->uuid, has_address ? &address : NULL);
    if (card == NULL)
        return;
    card->is_new = card->uuid[0] == '\0' && !takes_a_place;
    TEXT_COPY(card->uuid, identity->uuid);
    TEXT_COPY(card->name, identity->name);
    if (has_address)
        card->address = address;
    card->has_address |= has_address;
    if (card->missing_since_ns != 0)
        card_note_return(card, card->missing_since_ns);
    card->missing_since_ns = 0;
    card->is_logged_as_missing = false;
    card->is_of_earlier_boot = card->is_withheld = card->is_forgotten = card->in_log = false;
    attach(service, card, gpu);
    service->has_changed = true;
}

static bool is_unidentified(const struct gpu *gpu)
{
    return !monitor_is_identified(&gpu->monitor);
}

void inventory_look_at_bus(struct health_service *service)
{
    struct pci_bus bus;

    pci_bus_read(service->host_root, &bus);
    service->reads_pci_bus = bus.is_readable;
    for (size_t i = 0; i < bus.count; i++) {
        if (bus.gpus[i].state == BUS_GIVEN ||
            (bus.gpus[i].state == BUS_UNBOUND && !bus.is_confined))
            card_at_or_new(service, &bus.gpus[i].address);
    }
    for (size_t i = service->card_count; i-- > 0;) {
        struct card *card = service->cards[i];
        enum bus_state state = card->has_address ? pci_bus_state(&bus, &card->address) : BUS_ABSENT;
        bool was_ours = card->uuid[0] != '\0';
        card->on_bus = state != BUS_ABSENT;
        card->is_withheld =
            card->gpu == NULL && (state == BUS_WITHHELD || state == BUS_ELSEWHERE ||
                                  (bus.is_confined && state != BUS_GIVEN && !was_ours));
    }
}

static int by_address(const void *a, const void *b)
{
    return pci_address_compare(&(*(struct card *const *)a)->address,
                               &(*(struct card *const *)b)->address);
}

/* NVML lists GPUs in the order of the bus, so those that never answer are told by elimination. */
static void pair_silent_gpus(struct health_service *service)
{
    struct card *unlisted[MAX_CARDS];
    size_t count = 0, silent = 0;

    for (size_t i = 0; i < service->card_count; i++) {
        if (card_is_unlisted(service->cards[i]))
            unlisted[count++] = service->cards[i];
    }
    FOR_EACH_GPU(gpu, service->engine)
        silent += is_unidentified(gpu);
    if (silent != count)
        return;
    qsort(unlisted, count, sizeof(struct card *), by_address);
    count = 0;
    FOR_EACH_GPU(gpu, service->engine) {
        if (is_unidentified(gpu))
            attach(service, unlisted[count++], gpu);
    }
}

/* A cloud machine comes back from a stop with other cards, perhaps at other addresses. */
static void drop_exchanged_cards(struct health_service *service)
{
    size_t arrivals = 0;

    for (size_t i = 0; i < service->card_count; i++) {
        arrivals += service->cards[i]->is_new;
        service->cards[i]->is_new = false;
    }
    arrivals -= arrivals < service->unnamed ? arrivals : service->unnamed;
    service->unnamed = 0;
    for (size_t i = service->card_count; arrivals > 0 && i-- > 0;) {
        struct card *card = service->cards[i];
        if (card->gpu == NULL && card->is_of_earlier_boot && !card->on_bus && !card->in_log) {
            card_remove(service, card);
            arrivals--;
        }
    }
}

static void note_missing(struct health_service *service, struct card *card)
{
    char bus_id[PCI_ADDRESS_TEXT_SIZE];

    if (card->missing_since_ns == 0)
        card->missing_since_ns = clock_now_ns();
    service->has_changed = true;
    pci_address_format(&card->address, bus_id);
    const struct log_pair pairs[] = {{"event", "missing_gpu"},
                                     {"bus_id", card->has_address ? bus_id : NULL},
                                     {"uuid", card->uuid[0] != '\0' ? card->uuid : NULL}};
    log_pairs(LEVEL_ERROR, "a GPU is missing: the driver does not list it", pairs,
              ARRAY_LEN(pairs));
}

static uint64_t mix(uint64_t digest, uint64_t value)
{
    return digest * 1000003 + value + 1;
}

/* Returns a digest of the driver's list, which is 0 while that may still change by itself. */
static uint64_t match_identified(struct health_service *service, size_t *silent)
{
    const struct driver_state *driver = engine_driver(service->engine);
    bool is_settled = driver->why != NULL ? driver->why->status != STATUS_PENDING
                                          : engine_next_gpu(service->engine, NULL) != NULL;
    uint64_t digest = mix(driver->why != NULL, driver->lists_none);

    FOR_EACH_GPU(gpu, service->engine) {
        if (!is_unidentified(gpu))
            inventory_identify(service, gpu);
        else if (gpu->monitor.lanes[SOURCE_NVML].failure == NULL)
            is_settled = false;
        *silent += is_unidentified(gpu);
        digest = mix(mix(digest, gpu->id), is_unidentified(gpu) ? 0 : (uintptr_t)card_of(gpu));
    }
    return is_settled && !engine_is_discovering(service->engine) ? digest | 1 : 0;
}

void inventory_update(struct health_service *service)
{
    const struct driver_state *driver = engine_driver(service->engine);
    size_t silent = 0;
    uint64_t listing = match_identified(service, &silent);

    if (listing == 0 || listing == service->listing || service_is_catching_up(service))
        return;
    FOR_EACH_GPU(gpu, service->engine) {
        if (is_unidentified(gpu) && card_of(gpu) != NULL)
            detach(service, card_of(gpu));
    }
    inventory_look_at_bus(service);
    if (driver->why == NULL && silent == 0)
        drop_exchanged_cards(service);
    pair_silent_gpus(service);
    service->listing = listing;
    service->has_changed = true;
    if (service->listed_ns == 0)
        service->listed_ns = clock_now_ns();
    bool is_complete = (driver->why == NULL || driver->lists_none) && silent == 0;
    for (size_t i = 0; is_complete && i < service->card_count; i++) {
        struct card *card = service->cards[i];
        if (card_is_unlisted(card) && !card->is_logged_as_missing) {
            card->is_logged_as_missing = true;
            note_missing(service, card);
        }
    }
}

void inventory_drop_gpu(struct health_service *service, const struct gpu *gpu)
{
    if (service->card_of[gpu->id] != NULL)
        detach(service, service->card_of[gpu->id]);
    service->listing = 0;
}
