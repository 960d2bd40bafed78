#include "tools/selftest/gauge.h"

#define INTERVAL_MS 250
#define POLL_NS (20 * MS)
/* A step takes 150 ms to reach its length. GPM's counters lag by up to 100 ms, and its readings
 * come 150 ms after their window ends. */
#define SETTLING_NS (450 * MS)
/* The time of one reading varies by less than this from one look to the next. */
#define SAME_READING_NS (40 * MS)
#define MEASURED_NS (900 * MS)
#define PATIENCE_FOR_READINGS_NS (20 * SECOND) /* for the first to come, and then enough */

bool gauge_is_refusal(enum status status)
{
    return status == STATUS_UNSUPPORTED || status == STATUS_NO_LIBRARY ||
           status == STATUS_NO_PERMISSION || status == STATUS_BUSY;
}

bool gauge_watch(struct gauge *gauge, const struct known_load *load)
{
    struct scalar ids[MAX_CHECKS];

    gauge->count = load_check_count(load);
    gauge->since_ns = clock_wall_ns() + SETTLING_NS;
    for (size_t i = 0; i < gauge->count; i++) {
        gauge->fields[i] = (struct gauge_field){.id = load->checks[i].field_id};
        ids[i] = scalar_integer(gauge->fields[i].id);
    }
    const struct rpc_request request = {
        .command = RPC_WATCH,
        .watch = {.fields = {ids, gauge->count, 0}, .interval_ms = INTERVAL_MS}};
    return client_call(gauge->client, &request, NULL, CLIENT_TIMEOUT_NS);
}

const struct doc_gpu *gauge_gpu_status(const struct gauge *gauge, struct rpc_reply *reply)
{
    struct scalar uuid = scalar_text(gauge->uuid);
    const struct rpc_request request = {.command = RPC_STATUS, .gpus = {&uuid, 1, 0}};

    if (!client_call(gauge->client, &request, reply, CLIENT_TIMEOUT_NS))
        return NULL;
    if (reply->status->gpus.count > 0)
        return reply->status->gpus.items;
    client_fail(gauge->client, "the engine no longer lists the GPU");
    return NULL;
}

static void take_missing(const struct gauge *gauge, struct gauge_field *field,
                         const struct doc_field *entry, int64_t now_ns)
{
    static const struct doc_reason unexplained = {.status = STATUS_ERROR, .text = "", .remedy = ""};
    const struct doc_reason *reason =
        entry != NULL && entry->reason != NULL ? entry->reason : &unexplained;
    enum status status = reason->status;

    field->span = (struct reading_span){0};
    if (status == STATUS_PENDING)
        return;
    if (field->missing_since_ns == 0)
        field->missing_since_ns = now_ns;
    if (gauge_is_refusal(status) || now_ns - field->missing_since_ns > gauge->patience_ns) {
        reason_set(&field->why, status, "%s", reason->text);
        if (status != STATUS_UNSUPPORTED) /* that remedy is a flag of serve */
            TEXT_COPY(field->remedy, reason->remedy);
    }
}

/* A reading is the mean since the one before, so that one's time is where its window begins. */
static void take_reading(const struct gauge *gauge, struct gauge_field *field, double value,
                         int64_t at_ns, int64_t now_ns)
{
    int64_t last_ns = field->span.to_ns;
    /* If we were held up, the reading before this one may have come and gone unseen. */
    bool may_have_missed_one = now_ns - gauge->looked_ns > INTERVAL_MS * MS / 2 &&
                               at_ns - last_ns > INTERVAL_MS * MS * 3 / 2;

    field->missing_since_ns = 0;
    if (at_ns < last_ns + SAME_READING_NS)
        return;
    if (last_ns < gauge->since_ns || may_have_missed_one) {
        field->span.from_ns = at_ns;
        field->sum = 0;
    } else {
        field->sum += value * to_seconds(at_ns - last_ns);
    }
    field->span.to_ns = at_ns;
    if (at_ns - field->span.from_ns >= MEASURED_NS)
        field->why.status = STATUS_OK;
}

/* `now_ns` is the engine's wall clock, from which the ages of the readings count back. */
static void take_status(struct gauge *gauge, const struct doc_gpu *gpu, int64_t now_ns)
{
    const struct doc_source *pm = gpu->sources.of[SOURCE_PM];

    for (struct gauge_field *field = gauge->fields; field < gauge->fields + gauge->count; field++) {
        const struct doc_field *entry = doc_find_field(&gpu->fields, field->id);
        struct optional_real number = doc_field_number(&gpu->fields, field->id);
        if (field->why.status != STATUS_PENDING)
            continue;
        field->span.has_gaps = pm != NULL && pm->sets.value > 1;
        if (number.known)
            take_reading(gauge, field, number.value,
                         now_ns - (int64_t)(entry->age_seconds.value * 1e9), now_ns);
        else
            take_missing(gauge, field, entry, now_ns);
    }
    gauge->looked_ns = now_ns;
}

static bool look(struct gauge *gauge)
{
    struct rpc_reply reply;
    const struct doc_gpu *gpu = gauge_gpu_status(gauge, &reply);
    bool answered = gpu != NULL;

    if (answered)
        take_status(gauge, gpu, (int64_t)(reply.status->time * 1e9));
    rpc_reply_free(&reply);
    return answered;
}

bool gauge_measure(struct gauge *gauge)
{
    int64_t limit_ns = PATIENCE_FOR_READINGS_NS + gauge->patience_ns;
    int64_t deadline_ns = clock_now_ns() + limit_ns;

    while (look(gauge)) {
        bool waiting = false;
        for (struct gauge_field *field = gauge->fields; field < gauge->fields + gauge->count;
             field++) {
            if (field->why.status != STATUS_PENDING)
                continue;
            if (clock_now_ns() < deadline_ns)
                waiting = true;
            else
                reason_set(&field->why, STATUS_STALLED, "too few readings came in %.0f s",
                           to_seconds(limit_ns));
        }
        if (!waiting)
            return true;
        clock_sleep_ns(POLL_NS);
    }
    return false;
}
