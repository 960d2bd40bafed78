/* From the service to its saved state, and back. */
#include "services/health/saved.h"

#include "base/text.h"
#include "services/health/internal.h"

#include <string.h>

static const char *printable(struct arena *arena, const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = memcpy(arena_alloc(arena, size, 1), text, size);

    text_make_printable(copy);
    return copy;
}

static void save_xid_incidents(const struct xid_evidence *evidence, int64_t now_ns,
                               struct arena *arena, struct saved_boot *out)
{
    for (size_t i = 0; i < evidence->count; i++) {
        const struct xid_record *record = &evidence->records[i];
        if (record->level != HEALTH_WELL && now_ns < record->until_ns)
            *ARRAY_ADD(arena, &out->xid_incidents) =
                (struct saved_incident){.xid = (int)record->code,
                                        .instance = record->scope,
                                        .level = record->level,
                                        .remedy = record->remedy,
                                        .since_ns = record->since_ns,
                                        .at_ns = record->at_ns,
                                        .until_ns = record->until_ns,
                                        .evidence = printable(arena, record->evidence)};
    }
}

/* Those that hold, and the oldest count of one whose window is longer than an engine may run. */
static void save_rules(const struct value_evidence *evidence, int64_t now_ns, struct arena *arena,
                       struct saved_boot *out)
{
    for (size_t i = 0; i < RULE_COUNT; i++) {
        const struct rule *rule = health_rule(i);
        const struct rule_state *state = &evidence->rules[i];
        bool keeps_count = rule->window_ns > SLOWDOWN_WINDOW_NS && state->samples_taken > 0;
        size_t oldest =
            state->samples_taken > RISE_SAMPLES ? state->samples_taken % RISE_SAMPLES : 0;
        if (now_ns >= state->holds_until_ns && !keeps_count)
            continue;
        struct saved_rule *saved = ARRAY_ADD(arena, &out->rules);
        *saved = (struct saved_rule){.field = rule->field,
                                     .text = rule->text,
                                     .finding = state->finding,
                                     .since_ns = state->since_ns,
                                     .until_ns = state->holds_until_ns};
        if (keeps_count)
            saved->count =
                (struct saved_count){state->samples[oldest].at_ns, state->samples[oldest].value};
    }
}

static struct saved_boot *save_boot(const struct health_service *service, const struct card *card,
                                    struct arena *arena)
{
    const struct link_evidence *links = &card->health.values.links;
    struct saved_boot *saved = arena_alloc(arena, 1, sizeof(*saved));
    int64_t now_ns = clock_now_ns();
    int64_t watched_until_ns = card->blind_since_ns != 0 ? card->blind_since_ns
                               : card->has_seen_xids     ? now_ns
                                                         : 0;

    *saved = (struct saved_boot){
        .in_log = card->in_log,
        .energy_mj = card->energy_mj,
        .reset_asked_ns = card->health.reset_asked_ns,
        .reset_at_ns = card->health.xids.reset_at_ns,
        .watched_until_ns = watched_until_ns,
        .links_seen = links->seen,
        .links_up = links->up,
        .links_down_since_ns = links->verdict == LINKS_DOWN ? links->since_ns : 0,
        .missing_since_ns = card->missing_since_ns,
        .lost_since_ns = card->lost_since_ns,
        .driverless_since_ns = card->driverless_since_ns,
        .out_until_ns = card->out_until_ns,
        .energy_ns = card->energy_ns,
        .open_until_ns = card->open_until_ns,
        .unwatched_ns = card->unwatched_ns,
        .xids = xid_ledger_save(card->xids, service->reads_log, now_ns, arena)};
    save_xid_incidents(&card->health.xids, now_ns, arena, saved);
    save_rules(&card->health.values, now_ns, arena, saved);
    return saved;
}

static void save_failures(const struct card *card, struct arena *arena, struct saved_card *out)
{
    for (enum check_test test = 0; test < CHECK_TEST_COUNT; test++) {
        const struct test_failure *failure = &card->failures[test];
        if (failure->is_open)
            *ARRAY_ADD(arena, &out->failed_tests) = (struct saved_failure){
                test, failure->cause, failure->since_wall_ns, printable(arena, failure->evidence)};
    }
}

static int64_t count_unnamed(const struct health_service *service)
{
    int64_t count = engine_driver(service->engine)->listed;

    for (size_t i = 0; i < service->card_count; i++)
        count -= service->cards[i]->uuid[0] != '\0';
    return max_i64(count, (int64_t)service->unnamed);
}

struct saved_state state_save(const struct health_service *service, const struct log_place *place)
{
    struct saved_state state = {.kernel_log = {*place, service->reads_log},
                                .unnamed_gpus = count_unnamed(service),
                                .has_lost_state = service->has_lost_state};
    struct arena *arena = &state.arena;

    state.boot_id = printable(arena, service->boot_id);
    state.driver = printable(arena, service->driver_version);
    for (size_t i = 0; i < service->card_count; i++) {
        const struct card *card = service->cards[i];
        struct saved_card *saved = ARRAY_ADD(arena, &state.gpus);
        char bus_id[PCI_ADDRESS_TEXT_SIZE] = "";
        if (card->has_address)
            pci_address_format(&card->address, bus_id);
        saved->uuid = printable(arena, card->uuid);
        saved->name = printable(arena, card->name);
        saved->bus_id = arena_text(arena, bus_id);
        saved->forgotten = card->is_forgotten;
        saved->of_earlier_boot = card->is_of_earlier_boot;
        save_failures(card, arena, saved);
        saved->this_boot = save_boot(service, card, arena);
    }
    return state;
}

static void restore_text(char *to, size_t size, const char *text)
{
    text_copy(to, size, text);
    text_make_printable(to);
}

/* A container may be given a clock that starts anew, so no saved moment is taken to lie ahead. */
static int64_t past(int64_t at_ns)
{
    return max_i64(min_i64(at_ns, clock_now_ns()), 0);
}

static int64_t lapse(int64_t until_ns, int64_t longest_ns)
{
    return until_ns == NEVER ? NEVER : max_i64(min_i64(until_ns, clock_now_ns() + longest_ns), 0);
}

static bool restore_xid_incident(struct xid_evidence *evidence, const struct saved_incident *saved)
{
    if (saved->level >= HEALTH_UNKNOWN || saved->remedy == REMEDY_COUNT)
        return false;
    struct xid_record *record = xid_evidence_record(evidence, (unsigned)saved->xid);
    if (record->level >= saved->level)
        return true;
    *record = (struct xid_record){.code = (unsigned)saved->xid,
                                  .level = saved->level,
                                  .remedy = saved->remedy,
                                  .scope = saved->instance,
                                  .since_ns = past(saved->since_ns),
                                  .at_ns = past(saved->at_ns),
                                  .until_ns = lapse(saved->until_ns, XID_WARNING_LASTS_NS)};
    restore_text(record->evidence, sizeof(record->evidence), saved->evidence);
    return true;
}

/* A rule that this version does not have is passed over: its field is judged afresh anyway. */
static void restore_rule(struct value_evidence *evidence, const struct saved_rule *saved)
{
    for (size_t i = 0; i < RULE_COUNT; i++) {
        const struct rule *rule = health_rule(i);
        struct rule_state *state = &evidence->rules[i];
        if (rule->field != saved->field || strcmp(rule->text, saved->text) != 0 ||
            state->read_ns != 0 || rule->test == TEST_LINK_DROPPED)
            continue;
        *state = (struct rule_state){.value = saved->count.value,
                                     .finding = saved->finding,
                                     .since_ns = past(saved->since_ns),
                                     .holds_until_ns = lapse(saved->until_ns, rule->window_ns),
                                     .read_ns = past(saved->count.at_ns),
                                     .samples = {{past(saved->count.at_ns), saved->count.value}},
                                     .samples_taken = saved->count.at_ns > 0};
    }
}

static void restore_status(struct card *card, const struct saved_boot *saved)
{
    card->missing_since_ns = past(saved->missing_since_ns);
    card->lost_since_ns = past(saved->lost_since_ns);
    card->driverless_since_ns = past(saved->driverless_since_ns);
    card->out_until_ns = past(saved->out_until_ns);
    card->energy_ns = past(saved->energy_ns);
    card->open_until_ns = past(saved->open_until_ns);
    card->unwatched_ns = past(saved->unwatched_ns);
    card->in_log = saved->in_log;
    card->energy_mj = saved->energy_mj;
    card->blind_since_ns = past(saved->watched_until_ns);
    card->has_seen_xids = card->is_blind_from_restart = card->blind_since_ns != 0;
    card->health.reset_asked_ns = past(saved->reset_asked_ns);
    card->health.xids.reset_at_ns = past(saved->reset_at_ns);
    card->health.values.links = (struct link_evidence){
        (uint32_t)saved->links_seen, (uint32_t)saved->links_up,
        saved->links_down_since_ns > 0 ? LINKS_DOWN : LINKS_UP, past(saved->links_down_since_ns)};
}

static bool restore_boot(struct card *card, const struct saved_boot *saved, bool rereads_log)
{
    if (saved == NULL)
        return false;
    FOR_EACH(incident, saved->xid_incidents) {
        if (!restore_xid_incident(&card->health.xids, incident))
            return false;
    }
    FOR_EACH(rule, saved->rules)
        restore_rule(&card->health.values, rule);
    /* What the card has shown since this engine started is newer, and stays. */
    if (card->gpu == NULL)
        restore_status(card, saved);
    return xid_ledger_restore(card->xids, &saved->xids, rereads_log, clock_now_ns());
}

/* A test that only a later version has is passed over. */
static void restore_failures(struct card *card, const struct saved_card *saved)
{
    FOR_EACH(failed, saved->failed_tests) {
        if (failed->test == CHECK_TEST_COUNT || card->failures[failed->test].is_open)
            continue;
        struct test_failure *failure = &card->failures[failed->test];
        *failure = (struct test_failure){
            .is_open = true,
            .cause = failed->cause,
            .since_wall_ns = max_i64(min_i64(failed->since_wall_ns, clock_wall_ns()), 0)};
        restore_text(failure->evidence, sizeof(failure->evidence), failed->evidence);
    }
}

static bool restore_card(struct health_service *service, const struct saved_card *saved,
                         bool is_this_boot, bool rereads_log)
{
    char uuid[VALUE_TEXT_SIZE];
    struct pci_address address = {0};
    bool has_address = pci_address_parse(saved->bus_id, &address);

    restore_text(uuid, sizeof(uuid), saved->uuid);
    /* The bus and the log of this boot will show it again, if it is still there. */
    if (uuid[0] == '\0' && (!has_address || (!is_this_boot && !saved->forgotten)))
        return true;

    struct card *card = card_with_uuid(service, uuid);
    if (card == NULL && has_address && card_at(service, &address) != NULL)
        return true; /* another card has taken its place */
    if (card == NULL) {
        if ((card = card_add(service)) == NULL)
            return false;
        TEXT_COPY(card->uuid, uuid);
        restore_text(card->name, sizeof(card->name), saved->name);
        card->address = address;
        card->has_address = has_address;
        card->is_forgotten = saved->forgotten;
        card->is_of_earlier_boot = saved->of_earlier_boot || !is_this_boot;
    }
    restore_failures(card, saved);
    return !is_this_boot || restore_boot(card, saved->this_boot, rereads_log);
}

bool state_restore(struct health_service *service, const struct saved_state *saved)
{
    struct backlog_start *start = &service->backlog_start;

    if (saved->kernel_log.place.kind > PLACE_FILE)
        return false;
    start->place = saved->kernel_log.place;
    start->place.at_ns = past(start->place.at_ns);
    start->place.wall_ns = max_i64(min_i64(start->place.wall_ns, NEVER / 2), 0);
    start->is_of_this_boot = strcmp(saved->boot_id, service->boot_id) == 0;
    service->log_was_read = saved->kernel_log.is_read;
    service->has_lost_state = start->is_of_this_boot && saved->has_lost_state;
    service->unnamed = (size_t)max_i64(min_i64(saved->unnamed_gpus, MAX_GPUS), 0);
    if (start->is_of_this_boot && service->driver_version[0] == '\0')
        TEXT_COPY(service->driver_version, saved->driver);
    FOR_EACH(gpu, saved->gpus) {
        if (!restore_card(service, gpu, start->is_of_this_boot, start->place.kind == PLACE_NONE))
            return false;
    }
    service->listing = 0;
    return true;
}
