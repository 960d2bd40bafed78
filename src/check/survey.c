/* Asking the engine which GPUs there are, how they are, and what they are doing. */
#include "check/internal.h"
#include "codec/documents.h"
#include "services/health/rules.h"

#include <string.h>

/* nvmlInit can take this long without persistence mode. */
#define DRIVER_START_NS (45 * SECOND)
#define FIRST_READINGS_NS (10 * SECOND)
/* A job that has just ended leaves its processes and its utilisation behind for a moment. */
#define REST_NS (3 * SECOND)
#define POLL_NS (50 * MS)

enum {
    INTERVAL_MS = 250,
    FIELD_SERIAL = 53,
};

/* As client_call, but it can be cancelled. */
static bool ask(struct checking *check, const struct rpc_request *request, struct rpc_reply *reply)
{
    struct client *engine = check->setting->engine;
    int64_t deadline_ns = clock_now_ns() + CLIENT_TIMEOUT_NS;
    enum client_step step;

    client_send(engine, request);
    while ((step = client_receive(engine, reply)) == CLIENT_WAITING) {
        if (!check_goes_on(check))
            return false;
        if (clock_now_ns() >= deadline_ns)
            return check_end(check, ENDED_NO_ENGINE, "the engine does not answer");
        client_wait(engine, clock_now_ns() + POLL_NS);
    }
    return step == CLIENT_REPLIED || check_end(check, ENDED_NO_ENGINE, engine->error);
}

static void add_field(struct arena *arena, scalar_array *fields, unsigned id)
{
    FOR_EACH(field, *fields) {
        if (field->integer == id)
            return;
    }
    *ARRAY_ADD(arena, fields) = scalar_integer(id);
}

/* The health service judges whatever is read, so with its fields a rule holds within a test. */
static scalar_array needed_fields(struct arena *arena)
{
    scalar_array fields = {0};
    const uint16_t *ids;

    add_field(arena, &fields, FIELD_SERIAL);
    for (enum check_reading reading = 0; reading < READ_COUNT; reading++)
        add_field(arena, &fields, reading_field_id(reading));
    for (size_t i = 0, count = health_fields(&ids); i < count; i++) {
        if (health_pace_of(ids[i]) < PACE_WEAR)
            add_field(arena, &fields, ids[i]);
    }
    return fields;
}

static bool watch(struct checking *check, scalar_array gpus, scalar_array fields)
{
    const struct rpc_request request = {
        .command = RPC_WATCH,
        .gpus = gpus,
        .watch = {.fields = fields, .interval_ms = INTERVAL_MS, .processes = true}};
    struct rpc_reply reply;

    if (!ask(check, &request, &reply))
        return false;
    check->interval_ns = reply.interval_ms * MS;
    rpc_reply_free(&reply);
    return true;
}

static void add_gpu(struct checking *check, const struct doc_card *card)
{
    struct gpu_evidence *gpu = ARRAY_ADD(&check->arena, &check->node.gpus);
    struct doc_card copy = *card;

    copy.gpu = integer_if(true, 0); /* the schema needs one */
    codec_copy(&card_schema, &copy, &check->arena, &gpu->card);
    gpu->card.gpu = card->gpu;
    gpu->serial = "";
    readings_start(&gpu->latest, &gpu->card, &check->arena);
}

static void take_health(struct checking *check, const struct doc_health *health)
{
    struct check_report *report = check->report;

    FOR_EACH(card, health->gpus)
        add_gpu(check, card);
    FOR_EACH(card, health->node.unlisted)
        add_gpu(check, card);
    check->progress = arena_alloc(&check->arena, check->node.gpus.count, sizeof(*check->progress));
    FOR_EACH(gpu, check->node.gpus)
        *progress_of(check, gpu) = (struct gpu_progress){.next = CHECK_MEMORY, .claim = NO_CLAIM};
    report->simulated = health->simulated;
    report->has_state_folder = health->node.has_state_folder;
    if (!health->node.reads_kernel_log && check->setting->is_own_engine && !health->simulated)
        *ARRAY_ADD(&report->arena, &report->notes) =
            "The kernel log could not be read, so Xids from before the check may be unknown.";
    if (check->setting->world != NULL && !health->simulated)
        check_end(check, ENDED_BAD_REQUEST,
                  "the engine reads real GPUs, and not the simulated ones");
    else if (check->setting->world == NULL && health->node.simulator)
        check_end(check, ENDED_BAD_REQUEST,
                  "the engine's GPUs are simulated; try 'warpgauge check --simulate idle'");
    else if (check->node.gpus.count == 0)
        check_end(check, ENDED_NO_GPUS,
                  arena_printf(&check->arena, "there is no GPU to check: %s",
                               health->node.reason != NULL ? health->node.reason->text
                                                           : "the driver lists none"));
    else if (health->node.reason != NULL)
        check->node.why_unlisted = arena_text(&check->arena, health->node.reason->text);
}

static bool read_health(struct checking *check)
{
    int64_t deadline_ns = clock_now_ns() + DRIVER_START_NS;
    struct rpc_reply reply;

    while (ask(check, &(struct rpc_request){.command = RPC_HEALTH}, &reply)) {
        const struct doc_reason *reason = reply.health->node.reason;
        bool waits =
            reason != NULL && reason->status == STATUS_PENDING && clock_now_ns() < deadline_ns;
        if (!waits)
            take_health(check, reply.health);
        rpc_reply_free(&reply);
        if (!waits)
            return check->node.ending == ENDED_WHOLE;
    }
    return false;
}

/* Numbers shift when a GPU goes missing, so the UUID decides. */
static const struct doc_gpu *status_of(const struct doc_status *status,
                                       const struct gpu_evidence *gpu)
{
    FOR_EACH(listed, status->gpus) {
        if (gpu->card.uuid[0] != '\0' && strcmp(listed->card.uuid, gpu->card.uuid) == 0)
            return listed;
    }
    return NULL;
}

void survey_take_status(struct checking *check, const struct doc_status *status, int64_t asked_ns)
{
    static const struct load_window no_load;

    FOR_EACH(gpu, check->node.gpus) {
        const struct gpu_progress *progress = progress_of(check, gpu);
        const struct test_run *run = progress->run;
        const struct doc_gpu *listed = status_of(status, gpu);
        struct observation others = {0}; /* what happens to a GPU that we have not touched */
        struct observation *seen = run != NULL            ? &gpu->tests[run->test].seen
                                   : progress->was_loaded ? &gpu->tests[CHECK_SOFTWARE].seen
                                                          : &others;
        if (listed != NULL)
            readings_observe(&gpu->latest, listed, asked_ns,
                             run != NULL && run->phase == RUN_WORKING ? &run->load : &no_load, seen,
                             &check->arena);
    }
}

static bool is_readable(const struct doc_gpu *listed)
{
    const struct doc_source *nvml = listed != NULL ? listed->sources.of[SOURCE_NVML] : NULL;

    return nvml != NULL && nvml->up;
}

static bool lacks_readings(const struct doc_gpu *listed)
{
    FOR_EACH(field, listed->fields) {
        if (field->status == STATUS_PENDING)
            return true;
    }
    return listed->processes != NULL && listed->processes->status == STATUS_PENDING;
}

static bool wants_load(const struct checking *check)
{
    return (check->request->tests & ~(CHECK_BIT(CHECK_SOFTWARE) | CHECK_BIT(CHECK_NVLINK))) != 0;
}

static bool is_worth_waiting(const struct checking *check, const struct doc_status *status,
                             int64_t waited_ns)
{
    FOR_EACH(gpu, check->node.gpus) {
        const struct doc_gpu *listed = status_of(status, gpu);
        if (!is_readable(listed))
            continue;
        if (waited_ns < FIRST_READINGS_NS && lacks_readings(listed))
            return true;
        if (waited_ns < REST_NS && gpu->is_chosen && wants_load(check) && !check->request->force &&
            !gpu->is_claimed && judge_is_busy(&gpu->latest, NULL))
            return true;
    }
    return false;
}

static void take_first_readings(struct checking *check, const struct doc_status *status)
{
    check->report->driver = arena_text(&check->report->arena, status->driver.version);
    FOR_EACH(gpu, check->node.gpus) {
        const struct doc_gpu *listed = status_of(status, gpu);
        gpu->is_readable = is_readable(listed);
        gpu->first = gpu->latest;
        if (!gpu->is_readable)
            continue;
        const struct doc_field *serial = doc_find_field(&listed->fields, FIELD_SERIAL);
        if (serial != NULL && serial->value.kind == SCALAR_TEXT)
            gpu->serial = arena_text(&check->arena, serial->value.text);
        FOR_EACH(field, listed->fields) {
            if (gpu->is_chosen && field->status != STATUS_UNSUPPORTED && field->id != FIELD_SERIAL)
                add_field(&check->arena, &check->supported_fields, field->id);
        }
    }
}

/* Returns whether it has to wait. */
static bool read_status(struct checking *check, bool chooses, int64_t since_ns)
{
    int64_t asked_ns = clock_now_ns();
    struct rpc_reply reply;

    if (!ask(check, &(struct rpc_request){.command = RPC_STATUS}, &reply))
        return false;
    survey_take_status(check, reply.status, asked_ns);
    bool waits = is_worth_waiting(check, reply.status, asked_ns - since_ns);
    if (!waits && chooses) {
        host_look(check);
        choose_gpus(check, reply.status);
    }
    if (!waits)
        take_first_readings(check, reply.status);
    rpc_reply_free(&reply);
    return waits;
}

static bool read_until_ready(struct checking *check, bool chooses)
{
    int64_t since_ns = clock_now_ns();

    while (read_status(check, chooses, since_ns))
        clock_sleep_ns(chooses ? POLL_NS : check->interval_ns);
    return check->node.ending == ENDED_WHOLE;
}

/* From here on the engine reads only the GPUs under test, and only the fields that they have. */
static bool narrow_watch(struct checking *check)
{
    scalar_array gpus = {0};

    FOR_EACH(gpu, check->node.gpus) {
        if (gpu->is_chosen && gpu->is_readable)
            *ARRAY_ADD(&check->arena, &gpus) = scalar_text(gpu->card.uuid);
    }
    return gpus.count == 0 || watch(check, gpus, check->supported_fields);
}

bool survey_node(struct checking *check)
{
    if (!watch(check, (scalar_array){0}, needed_fields(&check->arena)) || !read_health(check) ||
        !read_until_ready(check, true))
        return false;
    if (!wants_load(check))
        return true;
    FOR_EACH(gpu, check->node.gpus) {
        if (gpu->is_chosen && gpu->is_readable && !gpu->is_withheld)
            gpu->is_claimed = !claim_take(check, gpu->card.uuid, &progress_of(check, gpu)->claim);
    }
    return read_until_ready(check, false) && narrow_watch(check);
}
