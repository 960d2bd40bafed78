#include "outputs/prometheus/publication.h"

#include "base/clock.h"
#include "http/server.h"
#include "outputs/prometheus/page.h"

#include <stdlib.h>

enum {
    MOST_HELPERS = HEALTH_MAX_FIELDS
};

struct publication {
    struct engine *engine;
    struct counters *counters;
    struct watch *watch;
    struct page_input input;
    struct http_body *page; /* NULL until a scrape asks for it */
    uint64_t page_generation;
    bool counts_clock_starts;
};

static void on_change(void *context)
{
    struct publication *publication = context;

    xid_holders_follow(&publication->input);
    if (publication->counts_clock_starts)
        clock_starts_follow(&publication->input.clock_starts, publication->engine,
                            publication->watch);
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

/* A field that helps to work out others is read as often as the most frequent of them needs it. */
static int64_t interval_of(const struct counters *counters, const struct field *field,
                           int64_t usual_ns)
{
    int64_t interval_ns = NEVER;
    bool is_listed = false, helps_usual = false;

    for (const struct counter *row = counters->rows; row < counters->rows + counters->count;
         row++) {
        const struct field *helpers[MOST_HELPERS];
        bool helps = false;
        for (size_t i = page_helper_fields(row->field, helpers); i-- > 0;)
            helps |= helpers[i] == field;
        if (row->field == field || (helps && row->interval_ns > 0))
            interval_ns = min_i64(interval_ns, row->interval_ns > 0 ? row->interval_ns : usual_ns);
        is_listed |= row->field == field;
        helps_usual |= helps && row->interval_ns == 0;
    }
    return !is_listed && (helps_usual || interval_ns == NEVER) ? min_i64(interval_ns, usual_ns)
                                                               : interval_ns;
}

static void set_intervals(struct watch *watch, const struct counters *counters,
                          const struct field *const *fields, size_t count, int64_t usual_ns)
{
    bool has_any = false;

    for (size_t row = 0; row < counters->count; row++)
        has_any |= counters->rows[row].interval_ns > 0;
    for (size_t i = 0; has_any && i < count; i++) {
        int64_t interval_ns = interval_of(counters, fields[i], usual_ns);
        if (interval_ns != usual_ns)
            watch_set_interval(watch, i, interval_ns);
    }
}

static struct watch *watch_counters(struct publication *publication,
                                    const struct counters *counters)
{
    const struct serve_options *options = publication->input.options;
    const struct field **fields =
        xcalloc(field_count() + counters->count + 1, sizeof(struct field *));
    size_t count = 0;
    bool counts_clock_events = false, counts_clock_starts = false;

    for (; count < counters->count; count++)
        fields[count] = counters->rows[count].field;
    for (size_t row = 0; row < counters->count; row++) {
        const struct field *helpers[MOST_HELPERS];
        for (size_t i = page_helper_fields(fields[row], helpers); i-- > 0;)
            count = add_unique(fields, count, helpers[i]);
        counts_clock_events |= fields[row]->id == FIELD_EXP_CLOCK_EVENTS;
        counts_clock_starts |= fields[row]->id == FIELD_EXP_CLOCK_EVENTS_TOTAL;
    }
    count = add_unique(fields, count, field_by_id(FIELD_RECOVERY_ACTION));
    if (options->has_claims)
        count = add_unique(fields, count, field_by_id(FIELD_MINOR_NUMBER));
    if (options->virtual_gpus || options->container_labels || options->jobs_from_cgroups ||
        options->process_metrics > 0)
        fields[count++] = &processes_field;

    struct watch *watch = (options->is_guest ? watch_new_for_guest : watch_new)(
        publication->engine, fields, count, options->interval_ns, &options->devices);
    set_intervals(watch, counters, fields, count, options->interval_ns);
    watch_show_only(watch, counters->count);
    if (counts_clock_events)
        watch_keep_history(watch, FIELD_CLOCK_EVENTS, options->clock_events_window_ns);
    publication->counts_clock_starts = counts_clock_starts;
    if (publication->input.xid_holders != NULL || counts_clock_starts)
        watch_on_change(watch, on_change, publication);
    free(fields);
    return watch;
}

void publication_reload(struct publication *publication, struct counters *counters)
{
    publication->input.last_reload_failed = counters == NULL;
    http_body_release(publication->page);
    publication->page = NULL;
    if (counters == NULL)
        return;

    /* The new watch comes before the old one goes, so that sessions carry on. */
    struct watch *watch = watch_counters(publication, counters);
    watch_free(publication->watch);
    counters_free(publication->counters);
    publication->input.watch = publication->watch = watch;
    publication->input.counters = publication->counters = counters;
}

void publication_set_claims(struct publication *publication, enum claim_kind kind,
                            struct claim_set *claims)
{
    xid_holders_follow(&publication->input);
    claim_index_set(publication->input.claims, kind, claims);
    http_body_release(publication->page);
    publication->page = NULL;
}

struct publication *publication_new(struct engine *engine, const struct policies *policies,
                                    const struct serve_options *options, struct counters *counters)
{
    struct publication *publication = xcalloc(1, sizeof(*publication));

    publication->engine = engine;
    publication->input = (struct page_input){.engine = engine,
                                             .policies = policies,
                                             .options = options,
                                             .claims = claim_index_new(options)};
    if ((options->has_claims || options->jobs_from_cgroups) && !options->join_only)
        publication->input.xid_holders = xid_holders_new();
    publication_reload(publication, counters);
    return publication;
}

void publication_free(struct publication *publication)
{
    if (publication == NULL)
        return;
    http_body_release(publication->page);
    watch_free(publication->watch);
    counters_free(publication->counters);
    claim_index_free(publication->input.claims);
    xid_holders_free(publication->input.xid_holders);
    clock_starts_free(&publication->input.clock_starts);
    free(publication);
}

const struct watch *publication_watch(const struct publication *publication)
{
    return publication->watch;
}

struct holder_list *publication_holders(const struct publication *publication,
                                        const struct gpu *gpu)
{
    if (watch_view(publication->watch, gpu) == NULL)
        return NULL;
    struct page_gpu device = gpu->parent != NULL
                                 ? page_gpu_of(&publication->input, gpu->parent, gpu)
                                 : page_gpu_of(&publication->input, gpu, NULL);
    return holders_describe(&publication->input, &device, 0);
}

struct http_body *publication_page(struct publication *publication)
{
    uint64_t generation = engine_generation(publication->engine);

    if (publication->page == NULL || publication->page_generation != generation) {
        struct buffer text = {0};
        on_change(publication);
        page_render(&publication->input, &text);
        http_body_release(publication->page);
        publication->page = http_body_new(&text);
        publication->page_generation = generation;
    }
    return http_body_retain(publication->page);
}
