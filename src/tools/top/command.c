/* top: each GPU's activity, live. */
#include "tools/common/commands.h"
#include "tools/common/connect.h"
#include "tools/doctor/engine_status.h"
#include "tools/top/measures.h"
#include "tools/top/plain.h"
#include "tools/top/screen.h"

#include <locale.h>
#include <unistd.h>

#define READING_NS (100 * MS)    /* from the end of an interval to its readings */
#define PATIENCE_NS (2 * SECOND) /* keys go unanswered meanwhile */

struct top_command_options {
    struct connect_options connect;
    struct buffer gpus;
    int64_t interval_ns;
    bool json;
};

struct feed {
    const struct top_command_options *options;
    struct engine_link link;
    struct top_source source;
    bool is_watching;
};

/* A private engine ends when its connection does, so it is given up last. */
static int64_t timeout_ns(const struct feed *feed)
{
    return feed->link.is_private ? CLIENT_TIMEOUT_NS : PATIENCE_NS;
}

static bool start_watch(struct feed *feed)
{
    json_t *request =
        json_pack("{ss so sI sb}", "command", "watch", "fields", measure_field_ids(), "interval_ms",
                  (json_int_t)(feed->options->interval_ns / MS), "processes", true);
    json_t *reply = client_call_json(&feed->link.client, request, timeout_ns(feed));
    json_int_t granted_ms = json_integer_value(json_object_get(reply, "interval_ms"));

    feed->is_watching = reply != NULL;
    feed->source.interval_ns = max_i64(granted_ms * MS, feed->options->interval_ns);
    json_decref(reply);
    return feed->is_watching;
}

static bool reconnect(struct feed *feed)
{
    if (feed->link.is_private)
        return false;
    client_close(&feed->link.client);
    return client_connect(&feed->link.client, feed->options->connect.socket) == CLIENT_CONNECTED &&
           start_watch(feed);
}

static json_t *fetch_for_screen(void *context, const char **error)
{
    struct feed *feed = context;
    json_t *status =
        feed->is_watching || reconnect(feed)
            ? engine_status_fetch(&feed->link.client, &feed->options->gpus, timeout_ns(feed))
            : NULL;

    feed->is_watching = status != NULL;
    if (status == NULL)
        *error = feed->link.client.error;
    return status;
}

/* NULL after printing why. */
static json_t *await_status(struct feed *feed, int64_t longest_ns)
{
    json_t *status =
        engine_status_await(&feed->link.client, &feed->options->gpus, timeout_ns(feed), longest_ns);

    if (status == NULL)
        link_report_failure(&feed->link);
    return status;
}

static int print_once(struct feed *feed)
{
    /* Until the watch's first interval ends, it shows the readings of a slower one. */
    if (!feed->link.is_private)
        clock_sleep_ns(min_i64(feed->source.interval_ns, PENDING_WAIT_NS) + READING_NS);

    json_t *status = await_status(feed, PENDING_WAIT_NS);
    bool has_gpus = json_array_size(json_object_get(status, "gpus")) > 0;

    if (status == NULL)
        return 1;
    if (feed->options->json)
        print_json(status, stdout);
    else
        top_print_plain(status);
    json_decref(status);
    return has_gpus ? 0 : 1;
}

static int show(struct feed *feed)
{
    const struct top_command_options *options = feed->options;

    if (!start_watch(feed))
        return !link_report_failure(&feed->link);
    if (options->json || !isatty(STDOUT_FILENO))
        return print_once(feed);

    /* A wrong --gpu is refused before the screen is taken over. */
    json_t *status = await_status(feed, options->gpus.data != NULL ? PENDING_WAIT_NS : SECOND / 2);
    if (status == NULL)
        return 1;
    json_decref(status);
    return top_run_screen(&feed->source) ? 0 : print_once(feed);
}

int top_main(int count, char **arguments)
{
    struct top_command_options options = {.interval_ns = SECOND};
    const struct flag flags[] = {
        GPU_FLAG(&options.gpus),
        {"interval", NULL, NULL, FLAG_DURATION, &options.interval_ns, "DURATION",
         "How often to read (default 1s).", 200 * MS, 3600 * SECOND},
        JSON_FLAG(&options.json),
        CONNECT_FLAGS(&options.connect),
    };
    struct command_line line = {
        .usage = "warpgauge top [flags]",
        .summary = "Show each GPU's activity, power, clocks and processes, live. With no engine\n"
                   "running, it collects for itself. When piped, it prints one table and ends.\n\n"
                   "Keys: up and down choose a GPU, w says why something is missing, q quits.",
        .example = "warpgauge top --simulate demo",
        .flags = flags,
        .flag_count = ARRAY_LEN(flags)};
    enum parse_outcome outcome = flags_parse(&line, count, arguments);
    struct feed feed = {.options = &options, .source = {fetch_for_screen, &feed, 0}};
    int exit_status = outcome != PARSE_DONE;

    if (outcome == PARSE_RUN && link_open(&feed.link, arguments[0], &options.connect)) {
        setlocale(LC_CTYPE, "");
        exit_status = show(&feed);
        link_close(&feed.link);
    }
    buffer_free(&options.gpus);
    return exit_status;
}
