/* The /metrics page: what its parts are rendered from. */
#pragma once

#include "config/counters_file.h"
#include "config/serve_options.h"
#include "outputs/prometheus/clock_starts.h"
#include "outputs/prometheus/exposition.h"
#include "outputs/prometheus/holders.h"
#include "outputs/prometheus/xid_holders.h"
#include "services/health/service.h"

/* The watch's first entries are the counters' rows, in order; those it needs besides follow. */
struct page_input {
    const struct engine *engine;
    const struct policies *policies;
    const struct serve_options *options;
    const struct counters *counters;
    const struct watch *watch;
    bool last_reload_failed;
    struct claim_index *claims;
    struct xid_holders *xid_holders; /* NULL if no pod or job labels the DCGM_* rows */
    struct clock_starts clock_starts;
};

/* What is worked out once for each owner of rows: a whole GPU, or a MIG instance. */
struct page_gpu {
    const struct gpu *gpu; /* always the physical one, as is the view */
    const struct view *view;
    int instance_id;            /* GPU_I_ID; -1 for a whole GPU */
    const char *instance_uuid;  /* "MIG-..."; NULL for a whole GPU */
    const struct gpu *instance; /* NULL for a whole GPU, as is its view */
    const struct view *instance_view;
    bool divided;               /* a GPU whose rows are its instances' */
    bool has_instances_on_page; /* it is such an instance, or its GPU */
    struct labels labels;       /* for DCGM_*, label-type fields included */
    struct labels own_labels;   /* for warpgauge_* */
    struct health_report health;
    const struct reading *awaited; /* what its measurements wait for to get their labels; or NULL */
    size_t place_length;           /* of the labels that come before label-type fields */
    struct labels field_labels;    /* those fields alone */
    struct holders holders;
};

struct page {
    const struct page_input *input;
    const struct release_form *form;
    struct page_gpu *gpus;
    size_t gpu_count;
    struct page_gpu *divided; /* the GPUs of the instances among them */
    size_t divided_count;
    struct buffer *text;
    struct labels scratch; /* for one row's further labels */
    int64_t now_ns;
};

void page_render(const struct page_input *input, struct buffer *text);

/* A whole GPU or, unless that is NULL, its instance: with its views, but no labels or holders. */
struct page_gpu page_gpu_of(const struct page_input *input, const struct gpu *gpu,
                            const struct gpu *instance);
void page_add_own_labels(const struct page_gpu *gpu, struct labels *labels);

/* Whether a GPU that the watch covers has rows for every field, and not just through instances. */
bool page_shows_whole(const struct page_input *input, const struct gpu *gpu);

/* The further fields that must be watched for this one to be shown; at most HEALTH_MAX_FIELDS. */
size_t page_helper_fields(const struct field *field, const struct field **out);

/* A counter's reading. For a field with a value for each link, that of the first that is up. */
struct reading page_reading(const struct page_gpu *gpu, size_t row);

/* The page's other files. */
void render_event_rows(struct page *page, struct page_gpu *gpu, size_t row,
                       struct metric_family *family);
void render_latest_xid(struct page *page, const struct page_gpu *gpu, struct metric_family *family);
void render_xid_counts(struct page *page, const struct page_gpu *gpu, struct metric_family *family);
void render_xid_totals(struct page *page, const struct page_gpu *gpu, struct metric_family *family);
void render_gpu_health(struct page *page, const struct page_gpu *gpu, struct metric_family *family);
void render_system_health(struct page *page, size_t row, struct metric_family *family);
void render_policies(struct page *page, const struct field *field, struct metric_family *family);
void render_own_metrics(struct page *page);
void render_workload_metrics(struct page *page);

/* Once its pods and jobs are known: the labels that most of a device's fields share. */
void device_rows_prepare(const struct page *page, struct page_gpu *gpu);

/* A device's row, once for each holder. `more` is NULL, or further labels sorted by name. */
void device_row(const struct page_gpu *gpu, struct metric_family *family, const struct labels *more,
                const char *value_format, ...) PRINTF_LIKE(4, 5);

/* A series' further labels, by which of a row's two sorted runs they go into. Either may be NULL.
 */
struct further_labels {
    const struct labels *with_copied, *with_identity;
};

/* The labels that such rows have under these holders. */
struct label_lists device_row_labels(const struct page_gpu *gpu, const struct holders *holders,
                                     struct further_labels more);

/* Rows for a field's value, except where each share of a GPU has a value of its own. */
void device_field_rows(struct page *page, const struct page_gpu *gpu, struct metric_family *family,
                       const struct field *field, const struct reading *reading);

void page_format_value(const struct page *page, const struct field *field,
                       const struct value *value, char *text, size_t size);

static inline struct labels *page_scratch(struct page *page)
{
    labels_clear(&page->scratch);
    return &page->scratch;
}
