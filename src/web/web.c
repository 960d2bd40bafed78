/* All viewers share one guest's subscription, which lapses soon after the last poll. */
#include "web/web.h"

#include "base/clock.h"
#include "control/subscription.h"
#include "web/files.h"

#include <event2/event.h>
#include <string.h>

#define INTERVAL_NS SECOND
#define LAPSE_NS (10 * SECOND)
#define REUSE_NS (200 * MS) /* bounds the work, however many viewers there are */

static const uint16_t shown_ids[] = {
    FIELD_GPU_UTIL,    FIELD_SM,           FIELD_TENSOR,       FIELD_DRAM,
    FIELD_PCIE_TX,     FIELD_PCIE_RX,      FIELD_NVLINK_TX,    FIELD_NVLINK_RX,
    FIELD_MEMORY_USED, FIELD_MEMORY_TOTAL, FIELD_POWER,        FIELD_POWER_LIMIT,
    FIELD_TEMPERATURE, FIELD_SM_CLOCK,     FIELD_MEMORY_CLOCK, FIELD_CLOCK_EVENTS};

struct web {
    const struct control *control;
    const struct serve_options *options;
    bool shows_names;
    struct event *lapse;
    struct subscription *subscription; /* NULL while nobody looks */
    struct http_body *body;            /* likewise */
    int64_t rendered_ns;
};

static void subscribe(struct web *web)
{
    const struct field *fields[ARRAY_LEN(shown_ids) + 1];

    for (size_t i = 0; i < ARRAY_LEN(shown_ids); i++)
        fields[i] = field_by_id(shown_ids[i]);
    fields[ARRAY_LEN(shown_ids)] = &processes_field;
    web->subscription = subscription_new(web->control, fields, ARRAY_LEN(fields), INTERVAL_NS, true,
                                         &web->options->devices);
}

static void unsubscribe(struct web *web)
{
    subscription_free(web->subscription);
    http_body_release(web->body);
    web->subscription = NULL;
    web->body = NULL;
}

static void on_lapse(evutil_socket_t fd, short events, void *web)
{
    (void)fd;
    (void)events;
    unsubscribe(web);
}

static void hide_process_names(json_t *status)
{
    const json_t *gpus = json_object_get(status, "gpus");

    for (size_t gpu = 0; gpu < json_array_size(gpus); gpu++) {
        const json_t *processes = json_object_get(json_array_get(gpus, gpu), "processes");
        const json_t *list = json_object_get(processes, "list");
        for (size_t i = 0; i < json_array_size(list); i++)
            json_object_set_new(json_array_get(list, i), "name", json_null());
    }
}

static struct http_body *render(const struct web *web)
{
    json_t *status = subscription_status(web->subscription);
    struct buffer body = {0};

    if (!web->shows_names)
        hide_process_names(status);
    json_object_set_new(status, "process_names", json_boolean(web->shows_names));
    char *text = json_dumps(status, JSON_COMPACT);
    buffer_add(&body, text != NULL ? text : "");
    free(text);
    json_decref(status);
    return http_body_new(&body);
}

static void serve_live(void *context, struct http_response *response)
{
    struct web *web = context;
    struct timeval lapse = clock_timeval(LAPSE_NS);
    int64_t now_ns = clock_now_ns();

    if (web->subscription == NULL)
        subscribe(web);
    evtimer_add(web->lapse, &lapse);
    if (web->body == NULL || now_ns - web->rendered_ns >= REUSE_NS) {
        http_body_release(web->body);
        web->body = render(web);
        web->rendered_ns = now_ns;
    }
    response->content_type = "application/json";
    response->header_name = "Cache-Control";
    response->header_value = "no-store";
    response->body = http_body_retain(web->body);
}

static bool is_loopback(const char *address)
{
    return strncmp(address, "127.", strlen("127.")) == 0 ||
           strncmp(address, "[::1]:", strlen("[::1]:")) == 0;
}

struct web *web_new(struct http_server *server, const struct control *control,
                    const struct serve_options *options)
{
    struct web *web = xcalloc(1, sizeof(*web));

    web->control = control;
    web->options = options;
    web->shows_names = options->process_names == NAMES_AUTO
                           ? is_loopback(http_server_address(server))
                           : options->process_names == NAMES_SHOW;
    web->lapse = evtimer_new(control->loop, on_lapse, web);
    web_add_file_routes(server);
    http_server_route(server, "/api/v1/live", serve_live, web);
    return web;
}

void web_free(struct web *web)
{
    if (web == NULL)
        return;
    unsubscribe(web);
    event_free(web->lapse);
    free(web);
}
