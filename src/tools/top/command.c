/* top: each GPU's activity, live. */
#include "codec/documents.h"
#include "tools/common/commands.h"
#include "tools/doctor/engine_status.h"
#include "tools/top/plain.h"
#include "tools/top/screen.h"

#include <locale.h>
#include <unistd.h>

#define READING_NS (100 * MS) /* from the end of an interval to its readings */

struct top_command_options {
    struct connect_options connect;
    struct buffer gpus;
    int64_t interval_ns;
    bool json;
};

static int print_once(struct top_feed *feed, bool as_json)
{
    /* Until the watch's first interval ends, it shows the readings of a slower one. */
    if (!feed->link.is_private)
        clock_sleep_ns(min_i64(feed->interval_ns, PENDING_WAIT_NS) + READING_NS);
    if (!feed_await_status(feed, PENDING_WAIT_NS))
        return 1;
    if (as_json)
        codec_print(&status_schema, feed->latest.status, stdout);
    else
        top_print_plain(feed->latest.status);
    return feed->latest.status->gpus.count > 0 ? 0 : 1;
}

static int show(struct top_feed *feed, bool as_json)
{
    if (!feed_watch(feed))
        return 1;
    if (as_json || !isatty(STDOUT_FILENO))
        return print_once(feed, as_json);

    /* A wrong --gpu is refused before the screen is taken over. */
    if (!feed_await_status(feed, feed->gpus.count > 0 ? PENDING_WAIT_NS : SECOND / 2))
        return 1;
    return top_run_screen(feed) ? 0 : print_once(feed, false);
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
    struct arena arena = {0};
    struct top_feed feed = {.socket = options.connect.socket,
                            .gpus = gpu_names(&arena, &options.gpus),
                            .interval_ns = options.interval_ns};
    int exit_status = outcome != PARSE_DONE;

    if (outcome == PARSE_RUN && link_open(&feed.link, arguments[0], &options.connect)) {
        setlocale(LC_CTYPE, "");
        exit_status = show(&feed, options.json);
        link_close(&feed.link);
    }
    rpc_reply_free(&feed.latest);
    arena_free(&arena);
    buffer_free(&options.gpus);
    return exit_status;
}
