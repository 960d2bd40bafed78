#include "daemon/exporter.h"

#include "base/clock.h"
#include "base/log.h"
#include "config/counters_source.h"
#include "daemon/election.h"
#include "daemon/file_watch.h"
#include "daemon/relay.h"
#include "daemon/route_budget.h"
#include "http/server.h"
#include "outputs/page/files.h"
#include "outputs/prometheus/exposition.h"
#include "services/workloads/container_runtime.h"
#include "services/workloads/job_files.h"
#include "services/workloads/kubernetes/kubernetes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct exporter {
    struct exporter_host host;
    const struct serve_options *options;
    struct file_watch *file_watch, *config_watch;
    struct job_files *job_files;
    struct kubernetes *kubernetes;
    struct container_runtime *containers;
    struct export_setup setup;
    struct exporter_route {
        struct exporter *exporter;
        enum publisher_part part;
        struct route_budget budget;
    } routes[PART_COUNT];

    struct publisher *publisher; /* NULL unless it has an engine of its own */
    struct relay *relay;
    struct election *election;
};

static struct control_server *start_collecting(void *context, struct listener *claimed)
{
    struct exporter *exporter = context;
    const struct export_setup *setup = &exporter->setup;
    struct control_server *server = exporter->host.start_engine(exporter->host.context, claimed);

    if (server == NULL)
        return NULL;
    exporter->publisher = live_publisher_new(control_server_shared(server), exporter->options,
                                             counters_copy(setup->counters));
    if (setup->reload_failed)
        publisher_reload(exporter->publisher, NULL);
    for (enum claim_kind kind = 0; kind < CLAIM_KINDS; kind++)
        publisher_set_claims(exporter->publisher, kind, setup->claims[kind]);
    return server;
}

static void stop_collecting(void *context)
{
    struct exporter *exporter = context;

    publisher_free(exporter->publisher);
    exporter->publisher = NULL;
    exporter->host.stop_engine(exporter->host.context);
}

static void replace_counters(void *context, struct counters *counters)
{
    struct exporter *exporter = context;

    counters = counters_with_overrides(counters, exporter->options);
    if (counters == NULL)
        log_error("the counters file was not reloaded: the previous configuration stays in use");
    else
        log_info("reloaded the counters file: %zu fields", counters->count);
    exporter->setup.reload_failed = counters == NULL;
    if (counters != NULL) {
        counters_free(exporter->setup.counters);
        exporter->setup.counters = counters;
    }
    if (exporter->publisher != NULL)
        publisher_reload(exporter->publisher, counters != NULL ? counters_copy(counters) : NULL);
    relay_send_counters(exporter->relay);
}

/* Such a file has been read to its end, and reading it again could block. */
static bool is_stream(const char *path)
{
    struct stat file;

    return stat(path, &file) == 0 && (S_ISFIFO(file.st_mode) || S_ISCHR(file.st_mode));
}

static bool reads_counters_file(const struct serve_options *options)
{
    return options->cluster.configmap == NULL && options->listed_fields.count == 0;
}

void exporter_reload(struct exporter *exporter)
{
    kubernetes_reload(exporter->kubernetes);
    if (!reads_counters_file(exporter->options))
        return;
    if (is_stream(counters_path(exporter->options)))
        log_info("the counters came from a pipe or a terminal, so they stay as they are");
    else
        replace_counters(exporter, counters_read(exporter->options));
}

static void set_claims(struct exporter *exporter, enum claim_kind kind, struct claim_set *claims)
{
    struct claim_set *before = exporter->setup.claims[kind];

    if (before != NULL && claim_set_equal(claims, before)) {
        claim_set_release(claims);
        return;
    }
    if (!claim_set_fits(claims)) {
        log_warn("the labels of %s are left out: they take more than %zu MiB",
                 claim_kind_name(kind), MAX_CLAIMS_BYTES / MIB);
        claim_set_release(claims);
        claims = claim_set_new();
    }
    claim_set_release(before);
    exporter->setup.claims[kind] = claims;
    if (exporter->publisher != NULL)
        publisher_set_claims(exporter->publisher, kind, claims);
    relay_send_claims(exporter->relay, kind);
}

static void on_pods(void *exporter, struct claim_set *claims)
{
    set_claims(exporter, CLAIMS_PODS, claims);
}

static void on_jobs(void *exporter, struct claim_set *claims)
{
    set_claims(exporter, CLAIMS_JOBS, claims);
}

static void on_containers(void *exporter, struct claim_set *claims)
{
    set_claims(exporter, CLAIMS_CONTAINERS, claims);
}

static void follow_containers(struct exporter *exporter)
{
    const struct serve_options *options = exporter->options;
    const char *path = options->container_socket;

    if (options->kubernetes)
        log_info("the container runtime is not asked, since pods give the container labels");
    else if (path == NULL)
        log_info("no container labels: a simulation asks only a runtime whose socket is named");
    else
        exporter->containers = container_runtime_new(exporter->host.loop, path,
                                                     options->interval_ns, on_containers, exporter);
}

static void on_file_change(void *exporter)
{
    exporter_reload(exporter);
}

static void on_config_change(void *context)
{
    const struct serve_options *options = context;

    log_warn("%s has changed, but it is read only at the start: restart to apply it",
             options->config_file);
}

static void finish_page(struct exporter_route *route, int64_t begun_ns,
                        struct http_response *response)
{
    if (route->part == PART_METRICS) {
        response->content_type = EXPOSITION_CONTENT_TYPE;
    } else if (response->status == 429) {
        response->header_name = "Retry-After";
        response->header_value = "1";
    } else if (route->part != PART_READY && response->status == 200) {
        response->content_type = "application/json";
        response->header_name = "Cache-Control";
        response->header_value = "no-store";
    }
    if (route->part >=
        PART_HISTORY) /* each query has its own answer, and the engine sets the rate */
        return;
    route_budget_forget(&route->budget);
    route_budget_charge(&route->budget, begun_ns, clock_now_ns(), response);
}

static void on_relayed_page(void *context, enum publisher_part part, uint64_t ticket,
                            int64_t asked_ns, struct http_response *response)
{
    struct exporter *exporter = context;

    if (asked_ns != 0)
        finish_page(&exporter->routes[part], asked_ns, response);
    http_server_complete(exporter->host.http, ticket, response);
}

static void serve_part(void *context, struct http_response *response)
{
    struct exporter_route *route = context;
    struct exporter *exporter = route->exporter;
    int64_t begun_ns = clock_now_ns();

    if (route_budget_repeat(&route->budget, begun_ns, response))
        return;
    if (response->query != NULL && route->part >= PART_HISTORY &&
        strlen(response->query) > MAX_QUERY_BYTES) {
        response->status = 400;
        response->body = http_body_of("a query may be 1024 bytes long at most\n");
        return;
    }
    if (exporter->publisher == NULL) {
        relay_fetch(exporter->relay, route->part, response);
        return;
    }
    publisher_answer(exporter->publisher, route->part, response);
    finish_page(route, begun_ns, response);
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
    if (exporter->options->health_requires_gpus)
        http_server_route(http, "/health", serve_part, &exporter->routes[PART_READY]);
    else
        http_server_route(http, "/health", serve_health, NULL);
    web_add_file_routes(http);
}

static bool find_engine(struct exporter *exporter)
{
    if (!exporter->host.may_attach)
        return start_collecting(exporter, NULL) != NULL;
    exporter->election =
        election_new(exporter->host.loop, exporter->options, exporter->relay,
                     &(struct election_user){start_collecting, stop_collecting, exporter});
    return exporter->election != NULL;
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
    exporter->setup = (struct export_setup){.options = options, .counters = counters};
    exporter->relay = relay_new(host->loop, &exporter->setup, on_relayed_page, exporter);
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
    if (reads_counters_file(options) && access(counters_path(options), F_OK) == 0 &&
        !is_stream(counters_path(options)))
        exporter->file_watch =
            file_watch_new(host->loop, counters_path(options), on_file_change, exporter);
    if (options->config_file != NULL && !is_stream(options->config_file))
        exporter->config_watch =
            file_watch_new(host->loop, options->config_file, on_config_change, options);
    if (options->container_labels)
        follow_containers(exporter);
    if (options->job_directory != NULL)
        exporter->job_files =
            job_files_new(host->loop, options->job_directory,
                          (struct job_limits){options->job_file_bytes, options->job_id_bytes,
                                              options->jobs_per_file,
                                              release_form(options->release)->zero_is_no_job},
                          on_jobs, exporter);
    return exporter;
}

void exporter_free(struct exporter *exporter)
{
    if (exporter == NULL)
        return;
    election_free(exporter->election);
    relay_free(exporter->relay);
    kubernetes_free(exporter->kubernetes);
    file_watch_free(exporter->file_watch);
    file_watch_free(exporter->config_watch);
    container_runtime_free(exporter->containers);
    job_files_free(exporter->job_files);
    publisher_free(exporter->publisher);
    counters_free(exporter->setup.counters);
    for (enum claim_kind kind = 0; kind < CLAIM_KINDS; kind++)
        claim_set_release(exporter->setup.claims[kind]);
    for (enum publisher_part part = 0; part < PART_COUNT; part++)
        route_budget_forget(&exporter->routes[part].budget);
    free(exporter);
}
