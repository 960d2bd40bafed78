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
    json_t *ids = json_array();

    gauge->count = load_check_count(load);
    gauge->since_ns = clock_wall_ns() + SETTLING_NS;
    for (size_t i = 0; i < gauge->count; i++) {
        gauge->fields[i] = (struct gauge_field){.id = load->checks[i].field_id};
        json_array_append_new(ids, json_integer(gauge->fields[i].id));
    }
    json_t *reply = client_call_json(
        gauge->client,
        json_pack("{ss so si}", "command", "watch", "fields", ids, "interval_ms", INTERVAL_MS),
        CLIENT_TIMEOUT_NS);
    bool answered = reply != NULL;
    json_decref(reply);
    return answered;
}

/* *now_ns is the engine's wall clock, from which the ages of the readings count back. */
static json_t *ask_for_status(const struct gauge *gauge, int64_t *now_ns)
{
    json_t *reply = client_call_json(
        gauge->client, json_pack("{ss s[s]}", "command", "status", "gpus", gauge->uuid),
        CLIENT_TIMEOUT_NS);
    json_t *gpu = NULL;
    double seconds = 0;

    if (reply != NULL &&
        json_unpack(reply, "{s{sF s[O]}}", "status", "time", &seconds, "gpus", &gpu) != 0)
        TEXT_COPY(gauge->client->error, "the engine no longer lists the GPU");
    json_decref(reply);
    *now_ns = (int64_t)(seconds * 1e9);
    return gpu;
}

json_t *gauge_gpu_status(const struct gauge *gauge)
{
    return ask_for_status(gauge, &(int64_t){0});
}

static void take_missing(const struct gauge *gauge, struct gauge_field *field, json_t *entry,
                         int64_t now_ns)
{
    const char *name = "", *text = "", *remedy = "";
    enum status status = STATUS_ERROR;

    json_unpack(entry, "{s{ss ss s?s}}", "reason", "status", &name, "text", &text, "remedy",
                &remedy);
    status_from_name(name, &status);
    field->span = (struct reading_span){0};
    if (status == STATUS_PENDING)
        return;
    if (field->missing_since_ns == 0)
        field->missing_since_ns = now_ns;
    if (gauge_is_refusal(status) || now_ns - field->missing_since_ns > gauge->patience_ns) {
        reason_set(&field->why, status, "%s", text);
        if (status != STATUS_UNSUPPORTED) /* that remedy is a flag of serve */
            TEXT_COPY(field->remedy, remedy);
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

static bool look(struct gauge *gauge)
{
    int64_t now_ns;
    json_t *gpu = ask_for_status(gauge, &now_ns);
    int sets = 1;

    if (gpu == NULL)
        return false;
    json_unpack(gpu, "{s{s{si}}}", "sources", "pm", "sets", &sets);
    for (size_t i = 0; i < gauge->count; i++) {
        json_t *entry = json_array_get(json_object_get(gpu, "fields"), i);
        double value, age_seconds;
        if (gauge->fields[i].why.status != STATUS_PENDING)
            continue;
        gauge->fields[i].span.has_gaps = sets > 1;
        if (json_unpack(entry, "{sF sF}", "value", &value, "age_seconds", &age_seconds) == 0)
            take_reading(gauge, &gauge->fields[i], value, now_ns - (int64_t)(age_seconds * 1e9),
                         now_ns);
        else
            take_missing(gauge, &gauge->fields[i], entry, now_ns);
    }
    gauge->looked_ns = now_ns;
    json_decref(gpu);
    return true;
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
