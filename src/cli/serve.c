#include "cli/serve.h"

#include "base/log.h"
#include "cli/commands.h"
#include "cli/simulation.h"
#include "control/server.h"
#include "engine/launcher.h"
#include "engine/process_limits.h"
#include "exporter/exporter.h"
#include "http/server.h"
#include "inject/fault_table.h"
#include "jobs/records.h"
#include "web/web.h"

#include <errno.h>
#include <event2/event.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static const int handled_signals[] = {SIGHUP, SIGINT, SIGTERM, SIGQUIT};

struct server {
    const struct serve_options *options;
    struct counters *counters; /* until the exporter takes them */
    struct fault_table *faults;
    struct launcher launcher;
    struct event_base *loop;
    struct event *signals[ARRAY_LEN(handled_signals)];
    struct engine *engine;
    struct control_server *control;
    struct records *records;
    struct exporter *exporter;
    struct http_server *http;
    struct web *web;
};

static const char *unless_none(const char *value)
{
    return value != NULL && strcmp(value, "none") != 0 ? value : NULL;
}

static void on_signal(int signal_number, short what, void *argument)
{
    struct server *server = argument;

    (void)what;
    if (signal_number != SIGHUP) {
        event_base_loopbreak(server->loop);
        return;
    }
    exporter_reload(server->exporter);
    engine_rediscover(server->engine);
}

static bool prepare_driver(struct server *server, struct buffer *error)
{
    const struct serve_options *options = server->options;

    if (options->simulate == NULL && !options->allow_injection)
        return true;
    int fd = options->simulate != NULL ? simulation_enter(options->simulate, error)
                                       : simulation_wrap_driver(error);
    if (fd < 0)
        return false;
    if (options->simulate != NULL)
        log_warn("SIMULATED: all data comes from the scenario %s, not from a GPU",
                 options->simulate);
    if (!options->allow_injection)
        return true;
    log_warn("fault injection is allowed, so readings are marked as simulated");
    server->faults = fault_table_map(fd, error);
    return server->faults != NULL;
}

static bool make_loop(struct server *server)
{
    struct event_config *config = event_config_new();

    /* The coarse clock would wake us early, and then again. */
    event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER | EVENT_BASE_FLAG_NOLOCK);
    server->loop = event_base_new_with_config(config);
    event_config_free(config);
    if (server->loop == NULL)
        return false;
    signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < ARRAY_LEN(handled_signals); i++) {
        server->signals[i] = evsignal_new(server->loop, handled_signals[i], on_signal, server);
        event_add(server->signals[i], NULL);
    }
    return true;
}

static struct engine_settings settings_from(const struct serve_options *options)
{
    enum profiling_source source = options->profiling_source;

    return (struct engine_settings){
        .monitor = {.use_gpm = source == PROFILING_AUTO || source == PROFILING_GPM,
                    .use_pm = source == PROFILING_AUTO || source == PROFILING_PM,
                    .force_sysclk = options->pm_sysclk,
                    .buffer_cap_bytes = options->pm_memory_bytes},
        .driver_timeout_ns = options->driver_timeout_ns,
        .kernel_log = unless_none(options->kmsg),
        .simulated = options->simulate != NULL || options->allow_injection};
}

static void show_watch(void *control, const struct watch *watch)
{
    control_server_show(control, watch);
}

static bool start(struct server *server, struct buffer *error)
{
    const struct serve_options *options = server->options;
    struct engine_settings settings = settings_from(options);

    if (!prepare_driver(server, error))
        return false;
    if (!launcher_start(&server->launcher, settings.kernel_log) || !make_loop(server)) {
        buffer_printf(error, "cannot start: %s", strerror(errno));
        return false;
    }
    if (unless_none(options->address) != NULL &&
        (server->http = http_server_new(server->loop, options->address, error)) == NULL)
        return false;
    server->engine = engine_new(server->loop, &server->launcher, &settings);

    const struct control_settings control = {options->socket, options->control_group,
                                             server->faults};
    server->control = control_server_new(server->loop, server->engine, &control, error);
    if (server->control == NULL)
        return false;
    server->exporter = exporter_new(server->loop, server->engine, options, server->counters,
                                    show_watch, server->control);
    server->counters = NULL;
    if (!drop_capabilities()) {
        buffer_printf(error, "cannot give up capabilities: %s", strerror(errno));
        return false;
    }
    server->records = records_open(server->loop, server->engine, options->state_dir);
    control_server_keep(server->control, server->records);
    if (server->http != NULL) {
        const struct log_pair pairs[] = {{"address", http_server_address(server->http)},
                                         {"version", WARPGAUGE_VERSION}};
        exporter_add_routes(server->exporter, server->http);
        server->web = web_new(server->http, control_server_shared(server->control), options);
        log_pairs(LEVEL_INFO, "serving metrics", pairs, ARRAY_LEN(pairs));
    }
    return true;
}

static void stop(struct server *server)
{
    if (server->http != NULL)
        http_server_free(server->http);
    web_free(server->web);
    if (server->control != NULL)
        control_server_free(server->control);
    records_close(server->records);
    exporter_free(server->exporter);
    counters_free(server->counters);
    engine_free(server->engine);
    if (server->launcher.pid > 0)
        launcher_stop(&server->launcher);
    for (size_t i = 0; i < ARRAY_LEN(server->signals) && server->loop != NULL; i++)
        event_free(server->signals[i]);
    if (server->loop != NULL)
        event_base_free(server->loop);
    if (server->faults != NULL)
        fault_table_unmap(server->faults);
}

int serve_run(struct serve_options *options, int client)
{
    struct server server = {.options = options};
    struct buffer error = {0};
    bool well = false;

    log_configure(client >= 0      ? LEVEL_ERROR
                  : options->debug ? LEVEL_DEBUG
                                   : LEVEL_INFO,
                  options->log_json);
    log_lines(LEVEL_WARN, options->warnings.data);
    buffer_free(&options->warnings);
    server.counters = exporter_read_counters(options);
    if (server.counters != NULL && options->check) {
        printf("The configuration is valid: %zu fields.\n", server.counters->count);
        well = true;
    } else if (server.counters != NULL && start(&server, &error)) {
        if (client >= 0)
            control_server_adopt(server.control, client);
        event_base_dispatch(server.loop);
        well = !engine_driver(server.engine)->launcher_lost;
        log_info("stopping");
    }
    log_lines(LEVEL_ERROR, error.data);
    buffer_free(&error);
    stop(&server);
    return well ? 0 : 1;
}

int serve_main(int count, char **arguments)
{
    struct serve_options options;
    enum parse_outcome outcome = serve_options_parse(count, arguments, &options);

    return outcome == PARSE_RUN ? serve_run(&options, -1) : outcome == PARSE_FAILED;
}
