#include "exporter/exporter.h"

#include "base/log.h"
#include "exporter/file_watch.h"
#include "exporter/page.h"
#include "http/server.h"
#include "status/status.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SHIPPED_DIRECTORY "/etc/dcgm-exporter/"
enum {
    MOST_HELPERS = 32
};

struct exporter {
    struct engine *engine;
    struct counters *counters;
    struct watch *watch;
    struct file_watch *file_watch;
    struct page_input input;
    struct clock_history clock_histories[MAX_GPUS];
    struct http_body *page; /* NULL until a scrape asks for it */
    uint64_t page_generation;
    void (*on_watch)(void *context, const struct watch *watch);
    void *context;
};

static const char *counters_path(const struct serve_options *options)
{
    return options->collectors ? options->collectors : SHIPPED_DIRECTORY "default-counters.csv";
}

struct counters *exporter_read_counters(const struct serve_options *options)
{
    const char *path = counters_path(options);
    struct counters *counters = NULL;
    struct buffer errors = {0};

    /* Removing dcgm-exporter's package takes its files along, but not the flags that name them. */
    if (strncmp(path, SHIPPED_DIRECTORY, strlen(SHIPPED_DIRECTORY)) == 0 &&
        access(path, F_OK) != 0 && errno == ENOENT)
        counters = counters_builtin(path + strlen(SHIPPED_DIRECTORY));
    if (counters != NULL && options->collectors != NULL)
        log_info("%s does not exist, so the built-in file of that name is used", path);
    if (counters == NULL)
        counters = counters_load(path, &errors);
    log_lines(LEVEL_ERROR, errors.data);
    buffer_free(&errors);
    if (counters != NULL)
        log_lines(LEVEL_WARN, counters->warnings.data);
    return counters;
}

static void remember_clock_events(void *context)
{
    struct exporter *exporter = context;

    FOR_EACH_GPU(gpu, exporter->engine) {
        const struct view *view = watch_view(exporter->watch, gpu);
        const struct reading *reading = view ? &view_find(view, FIELD_CLOCK_EVENTS)->reading : NULL;
        if (reading != NULL && reading->status == STATUS_OK)
            clock_history_add(&exporter->clock_histories[gpu->id], reading->at_ns,
                              (uint64_t)reading->value.integer,
                              exporter->input.options->clock_events_window_ns);
    }
}

static size_t add_unique(const struct field **fields, size_t count, const struct field *field)
{
    for (size_t i = 0; i < count; i++) {
        if (fields[i] == field)
            return count;
    }
    fields[count] = field;
    return count + 1;
}

static struct watch *watch_counters(struct exporter *exporter, const struct counters *counters)
{
    const struct serve_options *options = exporter->input.options;
    const struct field **fields = xcalloc(field_count() + counters->count, sizeof(struct field *));
    const uint16_t *health_ids;
    size_t count = 0;
    bool counts_clock_events = false;

    for (; count < counters->count; count++)
        fields[count] = counters->rows[count].field;
    for (size_t row = 0; row < counters->count; row++) {
        const struct field *helpers[MOST_HELPERS];
        for (size_t i = page_helper_fields(fields[row], helpers); i-- > 0;)
            count = add_unique(fields, count, helpers[i]);
        counts_clock_events |= fields[row]->id == FIELD_EXP_CLOCK_EVENTS;
    }
    for (size_t i = health_fields(false, &health_ids); i-- > 0;)
        count = add_unique(fields, count, field_by_id(health_ids[i]));

    struct watch *watch =
        watch_new(exporter->engine, fields, count, options->interval_ns, &options->devices);
    watch_show_only(watch, counters->count);
    if (counts_clock_events)
        watch_on_change(watch, remember_clock_events, exporter);
    free(fields);
    return watch;
}

/* The new watch comes before the old one goes, so that sessions carry on. */
static void use_counters(struct exporter *exporter, struct counters *counters)
{
    struct watch *watch = watch_counters(exporter, counters);

    exporter->on_watch(exporter->context, watch);
    watch_free(exporter->watch);
    counters_free(exporter->counters);
    exporter->input.watch = exporter->watch = watch;
    exporter->input.counters = exporter->counters = counters;
}

static bool is_a_pipe(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
}

void exporter_reload(struct exporter *exporter)
{
    if (is_a_pipe(counters_path(exporter->input.options)))
        return;

    struct counters *counters = exporter_read_counters(exporter->input.options);
    exporter->input.last_reload_failed = counters == NULL;
    http_body_release(exporter->page);
    exporter->page = NULL;
    if (counters == NULL) {
        log_error("the counters file was not reloaded: the previous configuration stays in use");
        return;
    }
    use_counters(exporter, counters);
    log_info("reloaded the counters file: %zu fields", counters->count);
}

static void on_file_change(void *exporter)
{
    exporter_reload(exporter);
}

struct exporter *exporter_new(struct event_base *loop, struct engine *engine,
                              const struct serve_options *options, struct counters *counters,
                              void (*on_watch)(void *context, const struct watch *watch),
                              void *context)
{
    struct exporter *exporter = xcalloc(1, sizeof(*exporter));
    const char *path = counters_path(options);

    exporter->engine = engine;
    exporter->input = (struct page_input){
        .engine = engine, .options = options, .clock_histories = exporter->clock_histories};
    exporter->on_watch = on_watch;
    exporter->context = context;
    use_counters(exporter, counters);
    if (access(path, F_OK) == 0)
        exporter->file_watch = file_watch_new(loop, path, on_file_change, exporter);
    return exporter;
}

void exporter_free(struct exporter *exporter)
{
    if (exporter == NULL)
        return;
    for (size_t i = 0; i < MAX_GPUS; i++)
        clock_history_clear(&exporter->clock_histories[i]);
    file_watch_free(exporter->file_watch);
    http_body_release(exporter->page);
    watch_free(exporter->watch);
    counters_free(exporter->counters);
    free(exporter);
}

static void serve_metrics(void *context, struct http_response *response)
{
    struct exporter *exporter = context;
    uint64_t generation = engine_generation(exporter->engine);

    if (exporter->page == NULL || exporter->page_generation != generation) {
        struct buffer text = {0};
        page_render(&exporter->input, &text);
        http_body_release(exporter->page);
        exporter->page = http_body_new(&text);
        exporter->page_generation = generation;
    }
    response->content_type = EXPOSITION_CONTENT_TYPE;
    response->body = http_body_retain(exporter->page);
}

static struct http_body *body_of(const char *text)
{
    struct buffer buffer = {0};

    buffer_add(&buffer, text);
    return http_body_new(&buffer);
}

/* Liveness says nothing of the GPUs: restarting us would only hide their trouble. */
static void serve_health(void *context, struct http_response *response)
{
    (void)context;
    response->header_name = "X-Registry-Available";
    response->header_value = "true";
    response->body = body_of("OK");
}

static void serve_ready(void *context, struct http_response *response)
{
    const struct exporter *exporter = context;
    bool ready = false;

    FOR_EACH_GPU(gpu, exporter->engine)
        ready |= gpu_source_is_up(gpu, SOURCE_NVML);
    response->status = ready ? 200 : 503;
    response->body = body_of(ready ? "OK" : "no GPU is giving readings; see `warpgauge doctor`\n");
}

static void serve_status(void *context, struct http_response *response)
{
    const struct exporter *exporter = context;
    json_t *status = status_json(exporter->engine, exporter->watch);
    char *text = json_dumps(status, JSON_COMPACT);

    response->content_type = "application/json";
    response->body = body_of(text != NULL ? text : "");
    free(text);
    json_decref(status);
}

void exporter_add_routes(struct exporter *exporter, struct http_server *server)
{
    http_server_route(server, "/metrics", serve_metrics, exporter);
    http_server_route(server, "/health", serve_health, exporter);
    http_server_route(server, "/ready", serve_ready, exporter);
    http_server_route(server, "/api/v1/status", serve_status, exporter);
}
