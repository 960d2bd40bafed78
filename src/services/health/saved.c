/* The service's state as JSON. docs/reference/health.md describes the form. Times are this boot's
 * own. */
#include "base/text.h"
#include "services/health/internal.h"
#include "sources/nvidia/xid/ledger_saved.h"

#include <string.h>

static const char *const place_names[] = {
    [PLACE_NONE] = "none", [PLACE_KMSG] = "kmsg", [PLACE_FILE] = "file"};

static const char *const remedy_names[REMEDY_COUNT] = {
    [REMEDY_INVESTIGATE] = "investigate", [REMEDY_NONE] = "none",
    [REMEDY_RESTART_JOB] = "restart_job", [REMEDY_COOL] = "cool",
    [REMEDY_CHECK_POWER] = "check_power", [REMEDY_RESET] = "reset",
    [REMEDY_REBOOT] = "reboot",           [REMEDY_SERVICE] = "service",
    [REMEDY_RESET_BUS] = "reset_bus",     [REMEDY_RECOVER_IMEX] = "recover_imex",
    [REMEDY_ASK_DRIVER] = "ask_driver"};

/* The times and durations of a card that hold within one boot. */
#define TIME(member)                           \
    {                                          \
#member, offsetof(struct card, member) \
    }
static const struct {
    const char *key;
    size_t offset;
} times[] = {TIME(missing_since_ns), TIME(lost_since_ns), TIME(driverless_since_ns),
             TIME(out_until_ns),     TIME(energy_ns),     TIME(open_until_ns),
             TIME(unwatched_ns)};

static json_t *printable(const char *text)
{
    char *copy = xstrdup(text);

    text_make_printable(copy);
    json_t *string = json_string(copy);
    free(copy);
    return string;
}

static json_t *save_xid_incidents(const struct xid_evidence *evidence, int64_t now_ns)
{
    json_t *list = json_array();

    for (const struct xid_record *at = evidence->records;
         at != NULL && at < evidence->records + evidence->count; at++) {
        if (at->level != HEALTH_WELL && now_ns < at->until_ns)
            json_array_append_new(
                list, json_pack("{si si ss ss sI sI sI so}", "xid", (int)at->code, "instance",
                                at->scope, "level", health_level_name(at->level), "remedy",
                                remedy_names[at->remedy], "since_ns", (json_int_t)at->since_ns,
                                "at_ns", (json_int_t)at->at_ns, "until_ns",
                                (json_int_t)at->until_ns, "evidence", printable(at->evidence)));
    }
    return list;
}

/* Those that hold, and the oldest count of one whose window is longer than an engine may run. */
static json_t *save_rules(const struct value_evidence *evidence, int64_t now_ns)
{
    json_t *list = json_array();

    for (size_t i = 0; i < RULE_COUNT; i++) {
        const struct rule *rule = health_rule(i);
        const struct rule_state *state = &evidence->rules[i];
        bool keeps_count = rule->window_ns > SLOWDOWN_WINDOW_NS && state->samples_taken > 0;
        size_t oldest =
            state->samples_taken > RISE_SAMPLES ? state->samples_taken % RISE_SAMPLES : 0;
        if (now_ns >= state->holds_until_ns && !keeps_count)
            continue;
        json_t *saved =
            json_pack("{si ss sf sI sI}", "field", (int)rule->field, "text", rule->text, "finding",
                      state->finding, "since_ns", (json_int_t)state->since_ns, "until_ns",
                      (json_int_t)state->holds_until_ns);
        if (keeps_count)
            json_object_set_new(saved, "count",
                                json_pack("[If]", (json_int_t)state->samples[oldest].at_ns,
                                          state->samples[oldest].value));
        json_array_append_new(list, saved);
    }
    return list;
}

static json_t *save_boot(const struct health_service *service, const struct card *card)
{
    const struct link_evidence *links = &card->health.values.links;
    int64_t now_ns = clock_now_ns();
    int64_t watched_until_ns = card->blind_since_ns != 0 ? card->blind_since_ns
                               : card->has_seen_xids     ? now_ns
                                                         : 0;
    json_t *saved = json_pack(
        "{sb sI sf sI sI sI sI sI so so so}", "in_log", card->in_log, "reset_asked_ns",
        (json_int_t)card->health.reset_asked_ns, "energy_mj", card->energy_mj, "watched_until_ns",
        (json_int_t)watched_until_ns, "reset_at_ns", (json_int_t)card->health.xids.reset_at_ns,
        "links_seen", (json_int_t)links->seen, "links_up", (json_int_t)links->up,
        "links_down_since_ns", (json_int_t)(links->verdict == LINKS_DOWN ? links->since_ns : 0),
        "xid_incidents", save_xid_incidents(&card->health.xids, now_ns), "rules",
        save_rules(&card->health.values, now_ns), "xids",
        xid_ledger_save(card->xids, service->reads_log, now_ns));

    for (size_t i = 0; i < ARRAY_LEN(times); i++)
        json_object_set_new(saved, times[i].key,
                            json_integer(*(const int64_t *)((const char *)card + times[i].offset)));
    return saved;
}

static json_int_t count_unnamed(const struct health_service *service)
{
    int64_t count = engine_driver(service->engine)->listed;

    for (size_t i = 0; i < service->card_count; i++)
        count -= service->cards[i]->uuid[0] != '\0';
    return max_i64(count, (int64_t)service->unnamed);
}

json_t *state_save(const struct health_service *service, const struct log_place *place)
{
    json_t *gpus = json_array();

    for (size_t i = 0; i < service->card_count; i++) {
        const struct card *card = service->cards[i];
        char bus_id[PCI_ADDRESS_TEXT_SIZE] = "";
        if (card->has_address)
            pci_address_format(&card->address, bus_id);
        json_array_append_new(gpus, json_pack("{so so ss sb sb so}", "uuid", printable(card->uuid),
                                              "name", printable(card->name), "bus_id", bus_id,
                                              "forgotten", card->is_forgotten, "of_earlier_boot",
                                              card->is_of_earlier_boot, "this_boot",
                                              save_boot(service, card)));
    }
    return json_pack("{so so s{ss sI sI sI sI sb} so sI sb}", "boot_id",
                     printable(service->boot_id), "driver", printable(service->driver_version),
                     "kernel_log", "kind", place_names[place->kind], "position",
                     (json_int_t)place->position, "digest", (json_int_t)place->digest, "at_ns",
                     (json_int_t)place->at_ns, "wall_ns", (json_int_t)place->wall_ns, "is_read",
                     service->reads_log, "gpus", gpus, "unnamed_gpus", count_unnamed(service),
                     "has_lost_state", service->has_lost_state);
}

static size_t position_of(const char *name, const char *const *names, size_t count)
{
    size_t at = 0;

    while (at < count && strcmp(name, names[at]) != 0)
        at++;
    return at;
}

static void restore_text(char *to, size_t size, const char *text)
{
    text_copy(to, size, text);
    text_make_printable(to);
}

/* A container may be given a clock that starts anew, so no saved moment is taken to lie ahead. */
static int64_t past(json_int_t at_ns)
{
    return max_i64(min_i64(at_ns, clock_now_ns()), 0);
}

static int64_t lapse(json_int_t until_ns, int64_t longest_ns)
{
    return until_ns == NEVER ? NEVER : max_i64(min_i64(until_ns, clock_now_ns() + longest_ns), 0);
}

static bool restore_xid_incident(struct xid_evidence *evidence, json_t *saved)
{
    const char *level, *remedy, *text;
    json_int_t since_ns, at_ns, until_ns;
    int code, scope;

    if (json_unpack(saved, "{si si ss ss sI sI sI ss}", "xid", &code, "instance", &scope, "level",
                    &level, "remedy", &remedy, "since_ns", &since_ns, "at_ns", &at_ns, "until_ns",
                    &until_ns, "evidence", &text) != 0 ||
        code < 0 || scope < XID_WHOLE_GPU || health_level_of(level) == HEALTH_UNKNOWN ||
        position_of(remedy, remedy_names, REMEDY_COUNT) == REMEDY_COUNT)
        return false;
    struct xid_record *record = xid_evidence_record(evidence, (unsigned)code);
    if (record->level >= health_level_of(level))
        return true;
    *record = (struct xid_record){
        .code = (unsigned)code,
        .level = health_level_of(level),
        .remedy = (enum xid_remedy)position_of(remedy, remedy_names, REMEDY_COUNT),
        .scope = scope,
        .since_ns = past(since_ns),
        .at_ns = past(at_ns),
        .until_ns = lapse(until_ns, XID_WARNING_LASTS_NS)};
    restore_text(record->evidence, sizeof(record->evidence), text);
    return true;
}

/* A rule that this version does not have is passed over: its field is judged afresh anyway. */
static bool restore_rule(struct value_evidence *evidence, json_t *saved)
{
    json_int_t since_ns, until_ns, counted_ns = 0;
    double finding, count = 0;
    const char *text;
    int field;

    if (json_unpack(saved, "{si ss sF sI sI s?[IF]}", "field", &field, "text", &text, "finding",
                    &finding, "since_ns", &since_ns, "until_ns", &until_ns, "count", &counted_ns,
                    &count) != 0)
        return false;
    for (size_t i = 0; i < RULE_COUNT; i++) {
        const struct rule *rule = health_rule(i);
        struct rule_state *state = &evidence->rules[i];
        if (rule->field != field || strcmp(rule->text, text) != 0 || state->read_ns != 0 ||
            rule->test == TEST_LINK_DROPPED)
            continue;
        *state = (struct rule_state){.value = count,
                                     .finding = finding,
                                     .since_ns = past(since_ns),
                                     .holds_until_ns = lapse(until_ns, rule->window_ns),
                                     .read_ns = past(counted_ns),
                                     .samples = {{past(counted_ns), count}},
                                     .samples_taken = counted_ns > 0};
    }
    return true;
}

/* What the card has shown since this engine started is newer, and stays. */
static bool restore_status(struct card *card, json_t *saved)
{
    json_int_t watched_until_ns, reset_asked_ns, reset_at_ns, seen, up, down_since_ns;
    int in_log;
    double energy_mj;

    if (json_unpack(saved, "{sb sI sF sI sI sI sI sI}", "in_log", &in_log, "reset_asked_ns",
                    &reset_asked_ns, "energy_mj", &energy_mj, "watched_until_ns", &watched_until_ns,
                    "reset_at_ns", &reset_at_ns, "links_seen", &seen, "links_up", &up,
                    "links_down_since_ns", &down_since_ns) != 0)
        return false;
    if (card->gpu != NULL)
        return true;
    for (size_t i = 0; i < ARRAY_LEN(times); i++)
        *(int64_t *)((char *)card + times[i].offset) =
            past(json_integer_value(json_object_get(saved, times[i].key)));
    card->in_log = in_log;
    card->energy_mj = energy_mj;
    card->blind_since_ns = past(watched_until_ns);
    card->has_seen_xids = card->is_blind_from_restart = card->blind_since_ns != 0;
    card->health.reset_asked_ns = past(reset_asked_ns);
    card->health.xids.reset_at_ns = past(reset_at_ns);
    card->health.values.links =
        (struct link_evidence){(uint32_t)seen, (uint32_t)up,
                               down_since_ns > 0 ? LINKS_DOWN : LINKS_UP, past(down_since_ns)};
    return true;
}

static bool restore_boot(struct card *card, json_t *saved, bool rereads_log)
{
    json_t *item;
    size_t i;

    json_array_foreach(json_object_get(saved, "xid_incidents"), i, item) {
        if (!restore_xid_incident(&card->health.xids, item))
            return false;
    }
    json_array_foreach(json_object_get(saved, "rules"), i, item) {
        if (!restore_rule(&card->health.values, item))
            return false;
    }
    return restore_status(card, saved) &&
           xid_ledger_restore(card->xids, json_object_get(saved, "xids"), rereads_log,
                              clock_now_ns());
}

static bool restore_card(struct health_service *service, json_t *saved, bool is_this_boot,
                         bool rereads_log)
{
    const char *saved_uuid, *name, *bus_id;
    char uuid[VALUE_TEXT_SIZE];
    int forgotten, of_earlier_boot;
    struct pci_address address = {0};

    if (json_unpack(saved, "{ss ss ss sb sb}", "uuid", &saved_uuid, "name", &name, "bus_id",
                    &bus_id, "forgotten", &forgotten, "of_earlier_boot", &of_earlier_boot) != 0)
        return false;
    restore_text(uuid, sizeof(uuid), saved_uuid);
    bool has_address = pci_address_parse(bus_id, &address);
    /* The bus and the log of this boot will show it again, if it is still there. */
    if (uuid[0] == '\0' && (!has_address || (!is_this_boot && !forgotten)))
        return true;

    struct card *card = card_with_uuid(service, uuid);
    if (card == NULL && has_address && card_at(service, &address) != NULL)
        return true; /* another card has taken its place */
    if (card == NULL) {
        if ((card = card_add(service)) == NULL)
            return false;
        TEXT_COPY(card->uuid, uuid);
        restore_text(card->name, sizeof(card->name), name);
        card->address = address;
        card->has_address = has_address;
        card->is_forgotten = forgotten;
        card->is_of_earlier_boot = of_earlier_boot || !is_this_boot;
    }
    return !is_this_boot || restore_boot(card, json_object_get(saved, "this_boot"), rereads_log);
}

bool state_restore(struct health_service *service, json_t *saved)
{
    const char *boot_id, *driver, *kind;
    json_int_t position, digest, at_ns = 0, wall_ns = 0;
    json_t *gpus, *gpu;
    int is_read = false;
    size_t i;

    if (json_unpack(saved, "{ss ss s{ss sI sI s?I s?I s?b} so}", "boot_id", &boot_id, "driver",
                    &driver, "kernel_log", "kind", &kind, "position", &position, "digest", &digest,
                    "at_ns", &at_ns, "wall_ns", &wall_ns, "is_read", &is_read, "gpus",
                    &gpus) != 0 ||
        position < 0 ||
        position_of(kind, place_names, ARRAY_LEN(place_names)) == ARRAY_LEN(place_names))
        return false;

    struct backlog_start *start = &service->backlog_start;
    start->place = (struct log_place){
        (enum place_kind)position_of(kind, place_names, ARRAY_LEN(place_names)), position,
        (uint32_t)digest, past(at_ns), max_i64(min_i64(wall_ns, NEVER / 2), 0)};
    start->is_of_this_boot = strcmp(boot_id, service->boot_id) == 0;
    service->log_was_read = is_read;
    service->has_lost_state =
        start->is_of_this_boot && json_is_true(json_object_get(saved, "has_lost_state"));
    service->unnamed = (size_t)max_i64(
        min_i64(json_integer_value(json_object_get(saved, "unnamed_gpus")), MAX_GPUS), 0);
    if (start->is_of_this_boot && service->driver_version[0] == '\0')
        TEXT_COPY(service->driver_version, driver);
    json_array_foreach(gpus, i, gpu) {
        if (!restore_card(service, gpu, start->is_of_this_boot, start->place.kind == PLACE_NONE))
            return false;
    }
    service->listing = 0;
    return true;
}
