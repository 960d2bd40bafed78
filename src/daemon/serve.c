/*
 * The long-running process. serve_run() reads the counters file and calls start(), run() and
 * stop(). The process has one event loop, and plays one of three parts:
 *
 * - An exporter serves HTTP. It attaches to the node's engine, or starts one if there is none.
 * - A host engine, nv-hostengine, always starts an engine, and serves only the control socket.
 * - A private engine serves the one command that started it, and ends with it.
 */
#include "daemon/serve.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/trouble.h"
#include "compat/wire/server.h"
#include "daemon/exporter.h"
#include "daemon/hand_over.h"
#include "daemon/reclaim.h"
#include "daemon/required_sources.h"
#include "daemon/serve_setup.h"
#include "daemon/systemd.h"
#include "engine/capabilities.h"
#include "engine/launcher.h"
#include "http/listen.h"
#include "http/secure/gate.h"
#include "http/server.h"
#include "inject/fault_table.h"
#include "rpc/server/entrance.h"
#include "rpc/server/recorder.h"
#include "rpc/server/server.h"
#include "services/health/service.h"
#include "services/jobs/records.h"

#include <errno.h>
#include <event2/event.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#define REQUIRED_WITHIN_NS (60 * SECOND)

static const int handled_signals[] = {SIGHUP, SIGINT, SIGTERM, SIGQUIT};

struct server {
    struct serve_options *options;
    const struct serve_role *role;
    struct buffer error;
    struct counters *counters; /* until the exporter takes them */
    struct fault_table *faults;
    struct launcher launcher;
    struct event_base *loop;
    struct event *signals[ARRAY_LEN(handled_signals)];
    struct engine *engine; /* NULL while it is attached, and so are the parts that use it */
    struct health_service *health;
    struct control_server *control;
    struct reclaim *reclaim; /* NULL unless it is a host engine */
    struct records *records;
    struct wire_server *wire;
    struct buffer wire_address; /* where that listens on TCP, if it does */
    struct exporter *exporter;
    struct http_server *http;
    struct event *watchdog;
    struct required_sources *required;
};

/* A command's private engine inherits the environment, but does not speak for the service. */
static bool is_service(const struct server *server)
{
    return server->role->client < 0;
}

static void on_signal(int signal_number, short what, void *argument)
{
    struct server *server = argument;

    (void)what;
    if (signal_number != SIGHUP || server->options->host_engine) {
        event_base_loopbreak(server->loop);
        return;
    }
    if (is_service(server))
        systemd_notify_reloading();
    exporter_reload(server->exporter);
    if (server->engine != NULL)
        engine_rediscover(server->engine);
    if (is_service(server))
        systemd_notify("READY=1");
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

static bool give_up_capabilities(struct server *server)
{
    if (capabilities_limit_to(ROLE_ENGINE))
        return true;
    buffer_printf(&server->error, "cannot give up capabilities: %s", strerror(errno));
    return false;
}

/* A command's private engine inherits the environment, but must not take the service's port. */
static bool serve_dcgm_protocol(struct server *server)
{
    const struct serve_options *options = server->options;
    const char *address = is_service(server) ? unless_none(options->dcgm_address) : NULL;

    server->wire = wire_server_new(control_server_shared(server->control), options->dcgm_trust,
                                   &server->error);
    if (server->wire == NULL || address == NULL)
        return server->wire != NULL;
    buffer_clear(&server->wire_address);
    int fd = http_listen(address, &server->wire_address, &server->error);
    if (fd < 0 && options->dcgm_address_is_default) {
        log_error("%s; DCGM's clients can use only the control socket", server->error.data);
        buffer_free(&server->error);
        return true;
    }
    if (fd < 0)
        return false;
    wire_server_listen(server->wire, fd);
    log_pairs(LEVEL_INFO, "serving DCGM's protocol",
              &(struct log_pair){"address", server->wire_address.data}, 1);
    return true;
}

/*
 * The exporter calls this at the start, or later if the engine that it attached to has gone. At the
 * start, the control socket is made before capabilities are given up, and the services after that.
 */
static struct control_server *start_engine(void *context, struct listener *claimed)
{
    struct server *server = context;
    const struct serve_options *options = server->options;
    const struct engine_settings settings = serve_engine_settings(options);
    struct buffer folder = {0};
    struct listener listener;

    if (options->host_engine && (options->socket == NULL || unless_none(options->socket) != NULL) &&
        hand_over_claim(&listener, options))
        claimed = &listener;
    state_folder_find(options->state_dir, settings.simulated, &folder);
    const struct control_settings control = {.path = options->socket,
                                             .group = options->control_group,
                                             .faults = server->faults,
                                             .state_folder = folder.data,
                                             .claimed = claimed,
                                             .is_host_engine = options->host_engine};
    server->engine = engine_new(server->loop, &server->launcher, &settings);
    server->control = control_server_new(server->loop, server->engine, &control, &server->error);
    if (!is_service(server)) {
        entrance_echo_trouble(folder.data);
        state_folder_act_as_owner(folder.data);
    }
    buffer_free(&folder);
    if (server->control == NULL || !give_up_capabilities(server))
        return NULL;
    if (options->host_engine && control_server_path(server->control) == NULL) {
        buffer_add(&server->error, "without a control socket nobody could use this engine");
        return NULL;
    }
    if (options->host_engine)
        server->reclaim = reclaim_new(server->loop, server->control, &server->error);
    server->health = serve_start_health(server->loop, server->engine, options, !is_service(server));
    server->records = records_open(server->loop, server->engine,
                                   is_service(server) ? options->state_dir : STATE_DIR_NONE);
    control_server_keep(server->control, server->records);
    if (is_service(server) && !options->no_recorder) {
        state_folder_find(options->state_dir, settings.simulated, &folder);
        recorder_start(control_server_shared(server->control), folder.data);
        buffer_free(&folder);
    }
    if (!serve_dcgm_protocol(server))
        return NULL;
    if (!is_service(server))
        control_server_adopt(server->control, server->role->client);
    return server->control;
}

static void free_engine(struct server *server)
{
    wire_server_free(server->wire);
    buffer_free(&server->wire_address);
    reclaim_free(server->reclaim);
    if (server->control != NULL)
        recorder_stop(control_server_shared(server->control));
    records_close(server->records);
    health_service_free(server->health);
    /* After those, so that the next engine to have the socket finds their files free. */
    control_server_free(server->control);
    engine_free(server->engine);
    server->wire = NULL;
    server->reclaim = NULL;
    server->records = NULL;
    server->health = NULL;
    server->control = NULL;
    server->engine = NULL;
}

/* Another process is to be the engine, and this one goes on as an attached exporter. */
static void stop_engine(void *context)
{
    struct server *server = context;

    free_engine(server);
    launcher_end_workers(&server->launcher);
    for (enum trouble trouble = 0; trouble < TROUBLE_COUNT; trouble++)
        trouble_set(trouble, NULL);
}

static bool serves_http(const struct server *server)
{
    const struct serve_options *options = server->options;

    return is_service(server) && !options->host_engine &&
           (options->systemd_socket || unless_none(options->address) != NULL);
}

static bool listen_for_http(struct server *server, int passed_sockets)
{
    server->http = server->options->systemd_socket
                       ? http_server_inherit(server->loop, passed_sockets, &server->error)
                       : http_server_new(server->loop, server->options->address, &server->error);
    if (server->http != NULL)
        http_server_allow(server->http, server->options->read_timeout_ns,
                          server->options->write_timeout_ns);
    return server->http != NULL;
}

/* Once capabilities are gone, since the files must stay readable for as long as we run. */
static bool secure_http(struct server *server)
{
    const char *path = server->options->web_config_file;

    if (path == NULL || !serves_http(server) ||
        (server->http != NULL ? http_server_secure(server->http, path, &server->error)
                              : gate_check(path, &server->error)))
        return true;
    buffer_add(&server->error, "\nthe web configuration and its keys are read after giving up all "
                               "capabilities, so even root needs their owner's or group's access");
    return false;
}

/*
 * The launcher is forked first, so that it keeps the capabilities which this process gives up. An
 * attached exporter has one too, for the day that it has to collect for itself.
 */
static bool start(struct server *server)
{
    struct serve_options *options = server->options;
    int passed_sockets = systemd_take_sockets();

    if (!serve_prepare_driver(options, &server->faults, &server->error))
        return false;
    if (!launcher_start(&server->launcher, unless_none(options->kmsg)) || !make_loop(server)) {
        buffer_printf(&server->error, "cannot start: %s", strerror(errno));
        return false;
    }
    if (serves_http(server) && !listen_for_http(server, passed_sockets))
        return false;

    const struct exporter_host host = {.loop = server->loop,
                                       .http = server->http,
                                       .may_attach = is_service(server) && !options->host_engine,
                                       .start_engine = start_engine,
                                       .stop_engine = stop_engine,
                                       .context = server};
    /* This attaches to an engine or calls start_engine(); election.c decides which. */
    server->exporter = exporter_new(&host, options, server->counters);
    server->counters = NULL;
    if (server->exporter == NULL || !give_up_capabilities(server) || !secure_http(server))
        return false;
    if (server->http != NULL) {
        const struct log_pair pairs[] = {{"address", http_server_address(server->http)},
                                         {"version", WARPGAUGE_VERSION}};
        log_pairs(LEVEL_INFO, "serving metrics", pairs, ARRAY_LEN(pairs));
    }
    if (server->engine == NULL && unless_none(options->dcgm_address) != NULL)
        log_warn("--dcgm-address is served only while this process collects, and it has attached "
                 "to another engine");
    if (server->role->on_ready != NULL)
        server->role->on_ready(control_server_path(server->control), server->wire_address.data);
    return true;
}

static void run(struct server *server)
{
    if (is_service(server)) {
        server->required =
            required_sources_new(server->loop, server->options, REQUIRED_WITHIN_NS, &server->error);
        server->watchdog = systemd_watchdog_new(server->loop);
        systemd_notify("READY=1");
    }
    /* Everything else happens in callbacks, until a signal or a fatal error ends the loop. */
    event_base_dispatch(server->loop);
    if (is_service(server))
        systemd_notify("STOPPING=1");
}

static void stop(struct server *server)
{
    required_sources_free(server->required);
    if (server->watchdog != NULL)
        event_free(server->watchdog);
    if (server->http != NULL)
        http_server_free(server->http);
    exporter_free(server->exporter);
    free_engine(server);
    counters_free(server->counters);
    if (server->launcher.pid > 0)
        launcher_stop(&server->launcher);
    for (size_t i = 0; i < ARRAY_LEN(server->signals) && server->loop != NULL; i++)
        event_free(server->signals[i]);
    if (server->loop != NULL)
        event_base_free(server->loop);
    if (server->faults != NULL)
        fault_table_unmap(server->faults);
}

int serve_run(struct serve_options *options, const struct serve_role *role)
{
    struct server server = {.options = options, .role = role};
    enum log_level level =
        options->least_logged > role->log_level ? options->least_logged : role->log_level;
    bool well = false;

    log_configure(options->debug && role->client < 0 ? LEVEL_DEBUG : level, options->log_json);
    if (!options->check)
        log_never_block();
    log_lines(LEVEL_WARN, options->warnings.data);
    buffer_free(&options->warnings);
    server.counters = serve_first_counters(options, &server.error);
    if (server.counters != NULL && !options->host_engine)
        serve_options_settle_release(options, server.counters);
    bool valid = server.counters != NULL &&
                 wire_settings_check(unless_none(options->dcgm_address), options->dcgm_trust,
                                     &server.error) &&
                 (options->web_config_file == NULL || !serves_http(&server) ||
                  gate_check(options->web_config_file, &server.error));
    if (valid && options->check) {
        well = give_up_capabilities(&server) && secure_http(&server);
        if (well)
            printf("The configuration is valid: %zu fields.\n", server.counters->count);
    } else if (valid && start(&server)) {
        run(&server);
        well = server.error.length == 0 &&
               (server.engine == NULL || !engine_driver(server.engine)->launcher_lost);
        log_info("stopping");
    }
    log_lines(LEVEL_ERROR, server.error.data);
    buffer_free(&server.error);
    stop(&server);
    return well ? 0 : 1;
}

int serve_status_of(enum parse_outcome outcome, const struct serve_options *options)
{
    if (outcome != PARSE_FAILED)
        return 0;
    return options->is_wrong_usage ? 2 : 1;
}

int serve_main(int count, char **arguments)
{
    struct serve_options options;
    enum parse_outcome outcome = serve_options_parse(count, arguments, &options);
    int status = serve_status_of(outcome, &options);

    if (outcome == PARSE_RUN)
        status = serve_run(&options, &(struct serve_role){.client = -1, .log_level = LEVEL_INFO});
    serve_options_free(&options);
    return status;
}
