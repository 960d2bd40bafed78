/* The `state` of health.json: taken up by an engine, saved again, and taken up by the next. */
#include "rig_publisher.h"
#include "services/health/internal.h"

enum {
    TURNS = 4
};

static bool start_with(struct rig *rig, const struct saved_state *state)
{
    *rig = (struct rig){0};
    rig_start(rig, NULL);
    TEXT_COPY(rig->health->boot_id, "this-boot");
    return state_restore(rig->health, state);
}

static bool read_state(const char *text, size_t length, struct saved_state *out)
{
    struct buffer error = {0};
    bool fits = codec_read(&saved_state_schema, text, length, &out->arena, out, &error);

    REQUIRE(fits == (error.length == 0));
    buffer_free(&error);
    return fits;
}

/* By way of its text, as the file has it. */
static struct saved_state save(const struct health_service *service)
{
    struct saved_state state = state_save(service, &service->backlog_start.place), read = {0};
    struct buffer text = {0};

    codec_write(&saved_state_schema, &state, &text);
    REQUIRE(read_state(text.data, text.length, &read) && read.gpus.count == service->card_count);
    arena_free(&state.arena);
    buffer_free(&text);
    return read;
}

static void require_same_card(const struct card *card, const struct card *again)
{
    const struct xid_tally *tallies, *tallies_again;
    size_t count = xid_ledger_tallies(card->xids, &tallies);
    const struct xid *latest = xid_ledger_latest(card->xids, XID_WHOLE_GPU);
    const struct xid *latest_again = xid_ledger_latest(again->xids, XID_WHOLE_GPU);
    struct health_report report = {0}, report_again = {0};
    int64_t now_ns = clock_now_ns();

    REQUIRE(strcmp(card->uuid, again->uuid) == 0 && card->is_forgotten == again->is_forgotten);
    REQUIRE(xid_ledger_tallies(again->xids, &tallies_again) == count);
    for (size_t i = 0; i < count; i++)
        REQUIRE(tallies[i].code == tallies_again[i].code &&
                tallies[i].total == tallies_again[i].total);
    REQUIRE(latest == NULL ? latest_again == NULL
                           : latest_again != NULL && latest->code == latest_again->code);
    health_evaluate(&card->health, now_ns, &report);
    health_evaluate(&again->health, now_ns, &report_again);
    REQUIRE(report.level == report_again.level && report.count == report_again.count);
}

/* What an engine saves, the next one accepts, and it knows the same of every GPU. */
static void hand_over(const struct health_service *service)
{
    struct saved_state state = save(service);
    struct rig next;

    REQUIRE(start_with(&next, &state));
    REQUIRE(next.health->card_count == service->card_count);
    for (size_t i = 0; i < service->card_count; i++)
        require_same_card(service->cards[i], next.health->cards[i]);
    rig_stop(&next);
    arena_free(&state.arena);
}

static void run(struct rig *rig)
{
    struct publisher *publisher = open_publisher(rig);

    for (int turn = 0; turn < TURNS; turn++)
        rig_turn(rig, MS);
    FOR_EACH_GPU(gpu, rig->engine) {
        struct xid xid = {.origin = XID_FROM_NVML, .code = 48, .at_ns = clock_now_ns()};
        xids_take_event(rig->health, gpu, &xid);
    }
    check_outputs(publisher);
    publisher_free(publisher);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct saved_state state = {0};
    struct rig rig;

    if (!read_state((const char *)data, size, &state)) {
        arena_free(&state.arena);
        return 0;
    }
    rig_now_ns = RIG_START_NS;
    /* An engine goes on with as much of a refused state as it had taken. */
    start_with(&rig, &state);
    hand_over(rig.health);
    run(&rig);
    hand_over(rig.health);
    rig_stop(&rig);
    arena_free(&state.arena);
    return 0;
}
