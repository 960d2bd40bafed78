/* What an operator can tell the health service: that a fault is mended, or a GPU is gone for good.
 */
#include "services/health/internal.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

static bool is_named(const struct card *card, const char *name)
{
    struct pci_address address;
    int64_t number;

    if (name == NULL)
        return card->gpu != NULL || card_is_unlisted(card);
    if (parse_integer(name, 0, MAX_GPUS, &number))
        return card->gpu != NULL && card->gpu->id == number;
    if (pci_address_parse(name, &address))
        return card->has_address && pci_address_equal(&address, &card->address);
    return name[0] != '\0' && strcasecmp(name, card->uuid) == 0;
}

bool health_knows(const struct engine *engine, const char *name, struct buffer *error)
{
    const struct health_service *service = service_of(engine);

    for (size_t i = 0; i < service->card_count; i++) {
        if (is_named(service->cards[i], name))
            return true;
    }
    buffer_printf(error,
                  "there is no GPU \"%.100s\"; give a number, a UUID or a bus id that "
                  "`warpgauge health` shows",
                  name);
    return false;
}

static size_t finish(struct health_service *service, size_t count)
{
    service->has_changed = true;
    service_commit(service);
    return count;
}

static void tell(const struct card *card, const char *what, const char *by)
{
    char text[256];

    snprintf(text, sizeof(text), "%s by %s", what, by);
    card_tell(card, text);
}

static void clear(struct card *card)
{
    int64_t now_ns = clock_now_ns();

    health_note_cleared(&card->health, now_ns);
    xid_ledger_clear_latest(card->xids, now_ns);
    memset(card->failures, 0, sizeof(card->failures));
    card->unwatched_ns = 0;
    card->fed_fields = 0;
    if (card->blind_since_ns != 0)
        card->blind_since_ns = now_ns;
}

size_t health_clear(struct engine *engine, const char *name, const char *by, struct buffer *error)
{
    struct health_service *service = service_of(engine);
    size_t count = 0;

    (void)error;
    service->has_lost_state &= name != NULL;
    for (size_t i = 0; i < service->card_count; i++) {
        if (!is_named(service->cards[i], name))
            continue;
        clear(service->cards[i]);
        tell(service->cards[i], "health cleared", by);
        count++;
    }
    return finish(service, count);
}

/* The card stays, so that neither the bus nor the log makes it missing again. */
static void forget(struct card *card, const char *by)
{
    if (card->gpu != NULL)
        engine_remove_gpu(card->gpu);
    tell(card, "GPU forgotten", by);
    clear(card);
    card->is_forgotten = true;
    card->missing_since_ns = card->lost_since_ns = 0;
}

size_t health_forget(struct engine *engine, const char *name, const char *by, struct buffer *error)
{
    struct health_service *service = service_of(engine);
    size_t count = 0;

    for (size_t i = 0; i < service->card_count; i++) {
        struct card *card = service->cards[i];
        if (!is_named(card, name))
            continue;
        /* With no driver, no GPU is listed. That does not make them all removed. */
        if (name == NULL && card->gpu == NULL && card->missing_since_ns == 0)
            continue;
        if (card->gpu == NULL || gpu_has_left_list(card->gpu)) {
            forget(card, by);
            count++;
        } else if (name != NULL) {
            buffer_printf(error, "GPU %u is not missing: the driver lists it", card->gpu->id);
        }
    }
    return finish(service, count);
}
