#include "daemon/exporter.h"

#include "base/log.h"
#include "config/counters_source.h"
#include "daemon/file_watch.h"
#include "daemon/relay.h"
#include "daemon/route_budget.h"
#include "http/server.h"
#include "outputs/page/files.h"
#include "outputs/prometheus/exposition.h"
#include "services/workloads/job_files.h"
#include "services/workloads/kubernetes/kubernetes.h"

#include <event2/event.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Long enough for a service manager to restart the engine; taking its socket would prevent that. */
#define ENGINE_RETURN_NS (10 * SECOND)
/* An engine that leaves this soon after our start is one that we were started to replace. */
#define REPLACING_NS (5 * SECOND)
#define RETRY_NS (250 * MS)

struct exporter {
    struct exporter_host host;
    const struct serve_options *options;
    struct file_watch *file_watch;
    struct job_files *job_files;
    struct kubernetes *kubernetes;
    json_t *claims[CLAIM_KINDS]; /* the latest, for the next engine; or NULL */
    struct exporter_route {
        struct exporter *exporter;
        enum publisher_part part;
        struct route_budget budget;
    } routes[PART_COUNT];

    struct publisher *publisher; /* with an engine of its own; then what follows is unused */
    struct counters *counters;
    bool reload_failed;
    struct client engine;
    struct event *hang_up, *retry;
    int64_t started_ns, lost_ns;
};

static bool collect_for_itself(struct exporter *exporter)
{
    struct control *control = exporter->host.start_engine(exporter->host.context);

    if (control == NULL)
        return false;
    exporter->publisher = publisher_new(control, exporter->options, exporter->counters);
    exporter->counters = NULL;
    if (exporter->reload_failed)
        publisher_reload(exporter->publisher, NULL);
    for (enum claim_kind kind = 0; kind < CLAIM_KINDS; kind++)
        publisher_set_claims(exporter->publisher, kind, exporter->claims[kind]);
    return true;
}

static bool replaces_engine(const struct exporter *exporter)
{
    return exporter->options->remote == NULL &&
           exporter->lost_ns - exporter->started_ns < REPLACING_NS;
}

static void lose_engine(struct exporter *exporter)
{
    exporter->lost_ns = clock_now_ns();

    struct timeval delay = clock_timeval(replaces_engine(exporter) ? 0 : RETRY_NS);
    if (!replaces_engine(exporter))
        log_warn("the engine has gone; waiting for it to return");
    event_free(exporter->hang_up);
    exporter->hang_up = NULL;
    client_close(&exporter->engine);
    evtimer_add(exporter->retry, &delay);
}

/* The engine never speaks unasked, so anything to read is the end of the connection. */
static void on_hang_up(int fd, short what, void *exporter)
{
    (void)fd;
    (void)what;
    lose_engine(exporter);
}

static enum client_outcome attach(struct exporter *exporter)
{
    enum client_outcome outcome =
        relay_attach(&exporter->engine, exporter->options, exporter->counters);

    if (outcome != CLIENT_CONNECTED)
        return outcome;
    if (exporter->reload_failed && !relay_reload(&exporter->engine, NULL))
        return CLIENT_FAILED;
    for (enum claim_kind kind = 0; kind < CLAIM_KINDS; kind++) {
        if (exporter->claims[kind] != NULL &&
            !relay_claims(&exporter->engine, kind, exporter->claims[kind]))
            return CLIENT_FAILED;
    }
    log_info("attached to the running engine, whose own flags decide how it collects");
    exporter->hang_up =
        event_new(exporter->host.loop, exporter->engine.fd, EV_READ, on_hang_up, exporter);
    event_add(exporter->hang_up, NULL);
    return outcome;
}

static void on_retry(int fd, short what, void *argument)
{
    struct exporter *exporter = argument;
    struct timeval delay = clock_timeval(RETRY_NS);

    (void)fd;
    (void)what;
    if (attach(exporter) == CLIENT_CONNECTED)
        return;
    if (replaces_engine(exporter)) {
        log_info("the engine has left, and this exporter takes its place");
    } else if (clock_now_ns() - exporter->lost_ns >= ENGINE_RETURN_NS) {
        log_warn("the engine has not returned, so this exporter collects for itself");
    } else {
        evtimer_add(exporter->retry, &delay);
        return;
    }
    if (!collect_for_itself(exporter))
        event_base_loopbreak(exporter->host.loop);
}

static void replace_counters(void *context, struct counters *counters)
{
    struct exporter *exporter = context;

    if (counters == NULL)
        log_error("the counters file was not reloaded: the previous configuration stays in use");
    else
        log_info("reloaded the counters file: %zu fields", counters->count);
    if (exporter->publisher != NULL) {
        publisher_reload(exporter->publisher, counters);
        return;
    }
    exporter->reload_failed = counters == NULL;
    if (exporter->hang_up != NULL && !relay_reload(&exporter->engine, counters))
        lose_engine(exporter);
    if (counters != NULL) {
        counters_free(exporter->counters);
        exporter->counters = counters;
    }
}

/* Such a file has been read to its end, and reading it again could block. */
static bool is_stream(const char *path)
{
    struct stat file;

    return stat(path, &file) == 0 && (S_ISFIFO(file.st_mode) || S_ISCHR(file.st_mode));
}

void exporter_reload(struct exporter *exporter)
{
    kubernetes_reload(exporter->kubernetes);
    if (exporter->options->cluster.configmap != NULL)
        return;
    if (is_stream(counters_path(exporter->options)))
        log_info("the counters came from a pipe or a terminal, so they stay as they are");
    else
        replace_counters(exporter, counters_read(exporter->options));
}

static void set_claims(struct exporter *exporter, enum claim_kind kind, json_t *claims)
{
    if (!claims_fit(claims)) {
        log_warn("the labels of %s are left out: they take more than %zu MiB",
                 claim_kind_name(kind), MAX_CLAIMS_BYTES / MIB);
        json_decref(claims);
        claims = json_array();
    }
    if (json_equal(claims, exporter->claims[kind])) {
        json_decref(claims);
        return;
    }
    json_decref(exporter->claims[kind]);
    exporter->claims[kind] = claims;
    if (exporter->publisher != NULL)
        publisher_set_claims(exporter->publisher, kind, claims);
    else if (exporter->hang_up != NULL && !relay_claims(&exporter->engine, kind, claims))
        lose_engine(exporter);
}

static void on_pods(void *exporter, json_t *claims)
{
    set_claims(exporter, CLAIMS_PODS, claims);
}

static void on_jobs(void *exporter, json_t *claims)
{
    set_claims(exporter, CLAIMS_JOBS, claims);
}

static void on_file_change(void *exporter)
{
    exporter_reload(exporter);
}

static void answer_part(const struct exporter_route *route, struct http_response *response)
{
    struct exporter *exporter = route->exporter;

    if (exporter->publisher != NULL)
        publisher_answer(exporter->publisher, route->part, response);
    else if (exporter->hang_up != NULL && !relay_fetch(&exporter->engine, route->part, response))
        lose_engine(exporter);
    if (response->body == NULL) {
        response->status = 503;
        response->body = http_body_of("the engine that this exporter was attached to has gone\n");
    } else if (route->part == PART_METRICS) {
        response->content_type = EXPOSITION_CONTENT_TYPE;
    } else if (route->part != PART_READY) {
        response->content_type = "application/json";
        response->header_name = "Cache-Control";
        response->header_value = "no-store";
    }
}

static void serve_part(void *context, struct http_response *response)
{
    struct exporter_route *route = context;
    int64_t begun_ns = clock_now_ns();

    if (route_budget_repeat(&route->budget, begun_ns, response))
        return;
    answer_part(route, response);
    route_budget_charge(&route->budget, begun_ns, clock_now_ns(), response);
}

/* Liveness says nothing of the GPUs: restarting us would only hide their trouble. */
static void serve_health(void *context, struct http_response *response)
{
    (void)context;
    response->header_name = "X-Registry-Available";
    response->header_value = "true";
    response->body = http_body_of("OK");
}

static void add_routes(struct exporter *exporter, struct http_server *http)
{
    for (enum publisher_part part = 0; part < PART_COUNT; part++) {
        exporter->routes[part] = (struct exporter_route){.exporter = exporter, .part = part};
        http_server_route(http, publisher_part_path(part), serve_part, &exporter->routes[part]);
    }
    http_server_route(http, "/health", serve_health, NULL);
    web_add_file_routes(http);
}

static bool find_engine(struct exporter *exporter)
{
    enum client_outcome outcome = exporter->host.may_attach ? attach(exporter) : CLIENT_NO_ENGINE;

    if (outcome == CLIENT_CONNECTED)
        return true;
    if ((outcome == CLIENT_FAILED && !exporter->engine.hung_up) ||
        (exporter->host.may_attach && exporter->options->remote != NULL))
        log_warn("not attaching, so this exporter collects from this machine's GPUs itself: %s",
                 exporter->engine.error);
    return collect_for_itself(exporter);
}

struct exporter *exporter_new(const struct exporter_host *host, struct serve_options *options,
                              struct counters *counters)
{
    struct exporter *exporter = xcalloc(1, sizeof(*exporter));

    if (options->process_names == NAMES_AUTO)
        options->process_names =
            host->http && http_server_is_local(host->http) ? NAMES_SHOW : NAMES_HIDE;
    exporter->host = *host;
    exporter->options = options;
    exporter->counters = counters;
    exporter->engine.fd = -1;
    exporter->started_ns = clock_now_ns();
    exporter->retry = evtimer_new(host->loop, on_retry, exporter);
    if (!find_engine(exporter)) {
        exporter_free(exporter);
        return NULL;
    }
    if (host->http != NULL)
        add_routes(exporter, host->http);
    if (options->host_engine)
        return exporter;
    exporter->kubernetes = kubernetes_new(
        host->loop, options, &(struct kubernetes_listener){on_pods, replace_counters, exporter});
    if (options->cluster.configmap == NULL && access(counters_path(options), F_OK) == 0 &&
        !is_stream(counters_path(options)))
        exporter->file_watch =
            file_watch_new(host->loop, counters_path(options), on_file_change, exporter);
    if (options->job_directory != NULL)
        exporter->job_files = job_files_new(host->loop, options->job_directory, on_jobs, exporter);
    return exporter;
}

void exporter_free(struct exporter *exporter)
{
    if (exporter == NULL)
        return;
    if (exporter->hang_up != NULL)
        event_free(exporter->hang_up);
    event_free(exporter->retry);
    client_close(&exporter->engine);
    kubernetes_free(exporter->kubernetes);
    file_watch_free(exporter->file_watch);
    job_files_free(exporter->job_files);
    publisher_free(exporter->publisher);
    counters_free(exporter->counters);
    for (enum claim_kind kind = 0; kind < CLAIM_KINDS; kind++)
        json_decref(exporter->claims[kind]);
    for (enum publisher_part part = 0; part < PART_COUNT; part++)
        route_budget_forget(&exporter->routes[part].budget);
    free(exporter);
}
