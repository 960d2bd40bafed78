/* What the engine's replies and lanes say of a card. */
#include "services/health/internal.h"

#include <event2/event.h>
#include <stdio.h>

#define SECOND_LOOK_NS SECOND
/* Links go down or train within this time of a change at their other end. */
#define LINKS_SETTLE_NS (10 * SECOND)
/* Less than any GPU that is kept open draws. */
#define LEAST_WATTS 2.0

enum {
    LEAST_FIELDS_IN_ERROR = 4
};

static void follow_reset(struct card *card, size_t open_before, const char *evidence)
{
    char text[128];

    xid_ledger_clear_latest(card->xids, card->health.xids.reset_at_ns);
    card->fed_fields = 0; /* a reset is also what turns ECC off */
    snprintf(text, sizeof(text), "Xid incidents ended: %s", evidence);
    if (xid_evidence_count_lasting(&card->health.xids) < open_before)
        card_tell(card, text);
}

void card_note_reset(struct card *card, int64_t at_ns, const char *evidence)
{
    size_t open_before = xid_evidence_count_lasting(&card->health.xids);

    health_note_reset(&card->health, at_ns);
    follow_reset(card, open_before, evidence);
}

/* Coming back shows no reset by itself. It must do for a GPU that has no energy count to tell. */
void card_note_return(struct card *card, int64_t out_until_ns)
{
    if (card->energy_ns == 0)
        card_note_reset(card, out_until_ns, "the GPU answers again");
    card->out_until_ns = max_i64(card->out_until_ns, out_until_ns);
}

/* A fall shows a reset, but not when. Only faults that surely came before it are cleared. */
static void note_energy(struct health_service *service, struct card *card, double energy_mj,
                        int64_t at_ns)
{
    if (energy_mj < card->energy_mj) {
        double longest_seconds = energy_mj / 1e3 / LEAST_WATTS;
        int64_t before_ns = card->has_stayed_open ? card->energy_ns : card->open_until_ns;
        if (longest_seconds < to_seconds(at_ns - before_ns))
            before_ns = at_ns - (int64_t)(longest_seconds * 1e9);
        card_note_reset(card, max_i64(before_ns, card->out_until_ns),
                        "the energy count has started again, as after a reset");
        card->unwatched_ns = 0;
    }
    service->has_changed |= energy_mj < card->energy_mj || !card->has_stayed_open ||
                            card->energy_ns < card->last_xid_ns;
    card->energy_mj = energy_mj;
    card->energy_ns = card->open_until_ns = at_ns;
    card->has_stayed_open = true;
}

static void look_again_soon(struct health_service *service)
{
    struct timeval delay = clock_timeval(SECOND_LOOK_NS);

    if (!evtimer_pending(service->second_look, NULL))
        evtimer_add(service->second_look, &delay);
}

static void take_measurement(struct health_service *service, struct card *card,
                             const struct measurement *measurement)
{
    const struct cell *cell = store_find(card->gpu->monitor.store, measurement->field_id);
    unsigned id = measurement->field_id;

    if (cell == NULL || cell_field(cell)->type == TYPE_TEXT || cell_was_read_for_recorder(cell))
        return;
    if (measurement->why.status != STATUS_OK || cell_latest(cell)->status == STATUS_IMPLAUSIBLE) {
        enum status status =
            measurement->why.status != STATUS_OK ? measurement->why.status : STATUS_IMPLAUSIBLE;
        service->has_changed |= health_note_missing(&card->health, id, status, clock_now_ns());
    } else if (cell_latest(cell)->status == STATUS_OK && id == FIELD_ENERGY) {
        note_energy(service, card, reading_number(cell_field(cell), cell_latest(cell)),
                    cell_latest(cell)->at_ns);
    } else if (cell_latest(cell)->status == STATUS_OK) {
        int64_t reset_at_ns = card->health.xids.reset_at_ns;
        size_t open_before = xid_evidence_count_lasting(&card->health.xids);
        service->has_changed |= health_note_value(
            &card->health, id, reading_number(cell_field(cell), cell_latest(cell)),
            cell_latest(cell)->at_ns);
        if (card->health.xids.reset_at_ns != reset_at_ns)
            follow_reset(card, open_before, "the driver no longer asks for a reset");
        card->fed_fields |= health_field_bit(id);
        if (id == FIELD_LINKS_UP && card->health.values.links.verdict == LINKS_UP)
            card->links_whole_ns = cell_latest(cell)->at_ns;
        if (value_evidence_lacks_rate(&card->health.values, id))
            look_again_soon(service);
    }
}

/* Fields in error are asked for again within a second, so two rounds tell a fault from a slip. */
static void count_errors(struct card *card)
{
    const struct store *store = card->gpu->monitor.store;
    const struct cell *cell;

    card->fields_in_error = card->fields_answered = 0;
    for (size_t i = 0; (cell = store_cell_at(store, i)) != NULL; i++) {
        if (!source_rows[cell_source(cell)].is_device || !cell_has_client(cell))
            continue;
        bool in_error = is_drivers_error(cell_latest(cell)->why);
        card->fields_in_error += in_error;
        card->fields_answered += in_error || cell_latest(cell)->status == STATUS_OK;
    }
    if (card->fields_in_error < LEAST_FIELDS_IN_ERROR ||
        card->fields_in_error * 5 < card->fields_answered)
        card->erring_rounds = 0;
    else if (card->erring_rounds++ == 0)
        card->erring_since_ns = clock_now_ns();
}

static bool has_mig_on(const struct gpu *gpu, int64_t since_ns)
{
    const struct reading *mode =
        cell_valid_since(store_find(gpu->monitor.store, FIELD_MIG_MODE), since_ns);

    return gpu->monitor.mig.on || (mode != NULL && mode->value.integer != 0);
}

static bool was_read_since(const struct gpu *gpu, unsigned field_id, int64_t since_ns)
{
    const struct cell *cell = store_find(gpu->monitor.store, field_id);

    if (cell_latest(cell)->status == STATUS_UNSUPPORTED)
        return gpu->monitor.lanes[SOURCE_NVML].success_ns > since_ns;
    return cell_valid_since(cell, since_ns + 1) != NULL;
}

static bool lacks_a_neighbour(const struct health_service *service, const struct card *card)
{
    for (size_t i = 0; i < service->card_count; i++) {
        const struct card *other = service->cards[i];
        if (other != card && (card_is_unlisted(other) ||
                              (other->gpu != NULL && !gpu_source_is_up(other->gpu, SOURCE_NVML) &&
                               other->gpu->monitor.lanes[SOURCE_NVML].failure != NULL)))
            return true;
    }
    return false;
}

/* Links that were up well after a GPU entered MIG mode do not depend on that GPU. */
static bool mig_may_explain(const struct gpu *gpu, const struct card *card)
{
    int64_t since_ns = card_of(gpu) != NULL ? card_of(gpu)->mig_since_ns : 0;

    return has_mig_on(gpu, card->health.values.links.since_ns) &&
           (since_ns == 0 || card->links_whole_ns < since_ns + LINKS_SETTLE_NS);
}

/* A link is down by this GPU's fault only if, afterwards, no GPU's mode or absence explains it. */
static void judge_links(struct health_service *service, struct card *card)
{
    struct link_evidence *links = &card->health.values.links;
    enum link_verdict before = links->verdict;
    bool any_mig = false, is_confirmed = was_read_since(card->gpu, FIELD_LINKS_UP, links->since_ns);

    FOR_EACH_GPU(gpu, service->engine) {
        any_mig |= mig_may_explain(gpu, card);
        is_confirmed &= was_read_since(gpu, FIELD_MIG_MODE, links->since_ns);
    }
    if (before != LINKS_DOWN && (any_mig || lacks_a_neighbour(service, card)))
        card->links_excused_ns = clock_now_ns();
    if (card->links_excused_ns != 0 && clock_now_ns() < card->links_excused_ns + LINKS_SETTLE_NS)
        link_evidence_judge(links, LINKS_EXCUSED, clock_now_ns());
    else if (before == LINKS_EXCUSED)
        link_evidence_judge(links, LINKS_IN_DOUBT, clock_now_ns());
    else if (is_confirmed)
        link_evidence_judge(links, LINKS_DOWN, clock_now_ns());
    service->has_changed |= links->verdict != before;
    if (links->verdict == LINKS_IN_DOUBT)
        look_again_soon(service);
}

/* What the driver supports depends on the mode. */
static void follow_mig_mode(struct card *card)
{
    if (card->gpu->monitor.mig.on == (card->mig_since_ns != 0))
        return;
    card->mig_since_ns = card->gpu->monitor.mig.on ? clock_now_ns() : 0;
    card->fed_fields = 0;
}

void readings_take(struct health_service *service, struct card *card, const struct reply *reply)
{
    follow_mig_mode(card);
    for (size_t i = 0; i < reply->count; i++)
        take_measurement(service, card, &reply->measurements[i]);
    if (reply->kind != REPLY_DONE)
        return;
    count_errors(card);
    for (size_t i = 0; i < service->card_count; i++) {
        struct card *other = service->cards[i];
        if (other->gpu != NULL && other->health.values.links.verdict != LINKS_UP)
            judge_links(service, other);
    }
}

static void follow_outage(struct health_service *service, struct card *card, enum status status,
                          int64_t *since_ns)
{
    const struct lane *lane = &card->gpu->monitor.lanes[SOURCE_NVML];

    if (lane->failure != NULL && lane->failure->status == status) {
        service->has_changed |= *since_ns == 0;
        *since_ns = *since_ns != 0 ? *since_ns : lane->failed_ns;
        card->out_until_ns = max_i64(card->out_until_ns, lane->failed_request_ns);
    } else if (*since_ns != 0 && gpu_source_is_up(card->gpu, SOURCE_NVML)) {
        card_note_return(card, card->out_until_ns);
        *since_ns = 0;
        service->has_changed = true;
    }
}

void readings_follow_lanes(struct health_service *service, struct card *card)
{
    const struct lane *lane = &card->gpu->monitor.lanes[SOURCE_NVML];

    follow_outage(service, card, STATUS_GPU_LOST, &card->lost_since_ns);
    follow_outage(service, card, STATUS_NO_DRIVER, &card->driverless_since_ns);
    /* We may hear late that a worker has died, and the GPU can have been reset meanwhile. */
    if (card->has_stayed_open && lane->failure != NULL && lane->failure->status == STATUS_CRASHED) {
        card->open_until_ns = card->energy_ns;
        service->has_changed = true;
    }
    card->has_stayed_open &= lane->phase == LANE_READY || lane->phase == LANE_COLLECTING;
    if (card->has_stayed_open)
        card->open_until_ns = clock_now_ns();
}
