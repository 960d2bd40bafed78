/* All viewers share one guest's subscription, which lapses soon after the last poll. */
#include "rpc/server/live.h"

#include "base/clock.h"
#include "codec/documents.h"
#include "http/server.h"
#include "rpc/server/recorder.h"
#include "rpc/server/subscription.h"
#include "services/jobs/records.h"

#include <event2/event.h>

#define INTERVAL_NS SECOND
#define LAPSE_NS (10 * SECOND)
#define REUSE_NS (200 * MS) /* bounds the work, however many viewers there are */

static const uint16_t shown_ids[] = {
    FIELD_GPU_UTIL,    FIELD_SM,           FIELD_TENSOR,       FIELD_DRAM,
    FIELD_PCIE_TX,     FIELD_PCIE_RX,      FIELD_NVLINK_TX,    FIELD_NVLINK_RX,
    FIELD_MEMORY_USED, FIELD_MEMORY_TOTAL, FIELD_POWER,        FIELD_POWER_LIMIT,
    FIELD_TEMPERATURE, FIELD_SM_CLOCK,     FIELD_MEMORY_CLOCK, FIELD_CLOCK_EVENTS};

struct live {
    struct control *control;
    struct publisher *publisher; /* which owns this */
    struct selector gpus;
    bool shows_names;
    struct event *lapse;
    struct subscription *subscription; /* NULL while nobody looks */
    struct http_body *body;            /* likewise */
    int64_t rendered_ns;
};

static void subscribe(struct live *live)
{
    const struct field *fields[ARRAY_LEN(shown_ids) + 1];

    for (size_t i = 0; i < ARRAY_LEN(shown_ids); i++)
        fields[i] = field_by_id(shown_ids[i]);
    fields[ARRAY_LEN(shown_ids)] = &processes_field;
    live->subscription = subscription_new(live->control, fields, ARRAY_LEN(fields), INTERVAL_NS,
                                          true, &live->gpus, &(entity_refs){0});
}

static void unsubscribe(struct live *live)
{
    subscription_free(live->subscription);
    http_body_release(live->body);
    live->subscription = NULL;
    live->body = NULL;
}

static void on_lapse(evutil_socket_t fd, short events, void *live)
{
    (void)fd;
    (void)events;
    unsubscribe(live);
}

static struct http_body *render(const struct live *live)
{
    struct arena arena = {0};
    struct doc_live document = {*subscription_status(live->subscription, &arena),
                                live->shows_names};

    publisher_add_holders(live->publisher, &document.status, &arena);
    if (!live->shows_names)
        doc_hide_process_names(&document.status);
    struct http_body *body = document_body(&live_schema, &document);
    arena_free(&arena);
    return body;
}

static struct http_body *live_readings(void *context)
{
    struct live *live = context;
    struct timeval lapse = clock_timeval(LAPSE_NS);
    int64_t now_ns = clock_now_ns();

    if (live->subscription == NULL)
        subscribe(live);
    evtimer_add(live->lapse, &lapse);
    if (live->body == NULL || now_ns - live->rendered_ns >= REUSE_NS) {
        http_body_release(live->body);
        live->body = render(live);
        live->rendered_ns = now_ns;
    }
    return http_body_retain(live->body);
}

static void recall(void *context, enum publisher_part part, const char *query,
                   struct http_response *response)
{
    struct live *live = context;

    recorder_answer(&(struct recorder_viewer){live->control, &live->gpus, live->shows_names}, part,
                    query, response);
}

static void live_free(void *context)
{
    struct live *live = context;

    unsubscribe(live);
    event_free(live->lapse);
    free(live);
}

struct publisher *live_publisher_new(struct control *control, const struct serve_options *options,
                                     struct counters *counters)
{
    struct live *live = xcalloc(1, sizeof(*live));

    live->control = control;
    live->gpus = options->devices;
    live->shows_names = options->process_names == NAMES_SHOW;
    live->lapse = evtimer_new(control->loop, on_lapse, live);
    live->publisher =
        publisher_new(&control->publishers, control->engine, control->records->policies, options,
                      counters, (struct live_source){live_readings, live_free, live, recall});
    return live->publisher;
}
