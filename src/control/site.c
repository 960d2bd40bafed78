#include "control/site.h"

#include "control/live.h"
#include "exporter/publication.h"
#include "http/server.h"
#include "status/status.h"

struct site {
    struct control *control;
    struct serve_options options;
    char hostname_label[64];
    struct publication *publication;
    struct live *live;
    LIST_ENTRY(site) siblings;
};

const char *site_part_path(enum site_part part)
{
    static const char *const paths[PART_COUNT] = {"/metrics", "/ready", "/api/v1/status",
                                                  "/api/v1/live"};

    return paths[part];
}

struct site *site_new(struct control *control, const struct serve_options *options,
                      struct counters *counters)
{
    struct site *site = xcalloc(1, sizeof(*site));

    site->control = control;
    site->options = *options;
    TEXT_COPY(site->hostname_label, options->hostname_label);
    site->options.hostname_label = site->hostname_label;
    site->publication = publication_new(control->engine, &site->options, counters);
    site->live = live_new(control, &options->devices, options->process_names == NAMES_SHOW);
    LIST_INSERT_HEAD(&control->sites, site, siblings);
    return site;
}

void site_free(struct site *site)
{
    if (site == NULL)
        return;
    LIST_REMOVE(site, siblings);
    live_free(site->live);
    publication_free(site->publication);
    free(site);
}

void site_reload(struct site *site, struct counters *counters)
{
    publication_reload(site->publication, counters);
}

void site_set_claims(struct site *site, enum claim_kind kind, json_t *claims)
{
    publication_set_claims(site->publication, kind, claims);
}

const struct watch *control_configured_watch(const struct control *control)
{
    const struct site *site, *chosen = NULL;

    LIST_FOREACH(site, &control->sites, siblings) {
        if (chosen == NULL || !site->options.host_engine)
            chosen = site;
    }
    return chosen != NULL ? publication_watch(chosen->publication) : NULL;
}

bool control_is_exporting(const struct control *control)
{
    const struct site *site;

    LIST_FOREACH(site, &control->sites, siblings) {
        if (!site->options.host_engine)
            return true;
    }
    return false;
}

static void answer_ready(const struct engine *engine, struct http_response *response)
{
    bool ready = false;

    FOR_EACH_GPU(gpu, engine)
        ready |= gpu_source_is_up(gpu, SOURCE_NVML);
    response->status = ready ? 200 : 503;
    response->body =
        http_body_of(ready ? "OK" : "no GPU is giving readings; see `warpgauge doctor`\n");
}

void site_answer(struct site *site, enum site_part part, struct http_response *response)
{
    const struct engine *engine = site->control->engine;

    if (part == PART_METRICS)
        response->body = publication_page(site->publication);
    else if (part == PART_READY)
        answer_ready(engine, response);
    else if (part == PART_STATUS)
        response->body = json_body(status_json(engine, publication_watch(site->publication)));
    else
        response->body = live_readings(site->live);
}
