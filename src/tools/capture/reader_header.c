#include "tools/capture/reader_state.h"

#include "tools/capture/facts.h"

#include <string.h>

static bool check_identity(struct guarded_db *file, int64_t *out, struct reason *why)
{
    int64_t application = 0, version = 0;

    if (!guarded_select(file, "PRAGMA application_id", NULL, &application, 0, why) ||
        !guarded_select(file, "PRAGMA user_version", NULL, &version, 0, why))
        return false;
    *out = version;
    if (application != CAPTURE_APPLICATION_ID || version < 1)
        reason_set(why, STATUS_ERROR, "it is not a warpgauge capture");
    else if (version > CAPTURE_VERSION)
        reason_set(why, STATUS_UNSUPPORTED,
                   "its format is version %d, and this warpgauge reads up to %d: use a newer one",
                   (int)version, CAPTURE_VERSION);
    else
        return true;
    return false;
}

static bool read_fact(struct guarded_db *file, const char *key, void *to, size_t text_size,
                      struct reason *why)
{
    return guarded_select(file, "SELECT value FROM facts WHERE key = ?", key, to, text_size, why);
}

static bool read_facts(struct guarded_db *file, const struct fact *facts, size_t count,
                       struct capture_header *header, struct reason *why)
{
    for (const struct fact *fact = facts; fact < facts + count; fact++) {
        if (!read_fact(file, fact->key, (char *)header + fact->offset, fact->text_size, why))
            return false;
    }
    return true;
}

static bool read_ending(struct guarded_db *file, struct capture_ending *ending, struct reason *why)
{
    int64_t clean = 0, exit_status = -1;

    if (!read_fact(file, "clean", &clean, 0, why) ||
        !read_fact(file, "exit_status", &exit_status, 0, why) ||
        !read_fact(file, "end_cause", ending->cause, sizeof(ending->cause), why))
        return false;
    ending->clean = clean == 1;
    ending->exit_status = exit_status >= 0 && exit_status <= UINT8_MAX ? (int)exit_status : -1;
    return true;
}

/* The first header has the facts of the run. */
static bool take_gpu(void *context, sqlite3_stmt *row, struct reason *why)
{
    struct capture_reader *reader = context;

    (void)why;
    reader->headers = xrealloc(reader->headers, reader->gpu_count + 1, sizeof(*reader->headers));
    struct capture_header *header = &reader->headers[reader->gpu_count++];
    memmove(header, reader->headers, sizeof(*header));
    for (int i = 0; i < (int)ARRAY_LEN(gpu_facts); i++) {
        void *to = (char *)header + gpu_facts[i].offset;
        if (gpu_facts[i].text_size > 0)
            guarded_copy_text(row, i, to, gpu_facts[i].text_size);
        else
            *(int64_t *)to = sqlite3_column_int64(row, i);
    }
    return true;
}

static bool read_gpus(struct capture_reader *reader, struct reason *why)
{
    struct capture_header *first = reader->headers;
    struct buffer columns = {0};

    if (first->version == 1) {
        reader->gpu_count = 1;
        TEXT_COPY(first->source, SAMPLES_PM);
        return read_facts(&reader->file, gpu_facts, ARRAY_LEN(gpu_facts), first, why);
    }
    first->gpu_index = CAPTURE_NO_GPU;
    first->period_ns = UINT32_MAX;
    TEXT_COPY(first->source, SAMPLES_NONE);
    for (size_t i = 0; i < ARRAY_LEN(gpu_facts); i++)
        buffer_printf(&columns, "%s%s", i ? ", " : "", gpu_facts[i].key);

    const struct row_walk walk = {"gpus", columns.data, CAPTURE_MAX_GPUS, take_gpu};
    bool ok = guarded_walk(&reader->file, &walk, reader, why);
    buffer_free(&columns);
    reader->gpu_count += reader->gpu_count == 0;
    return ok;
}

static bool take_metric(void *context, sqlite3_stmt *row, struct reason *why)
{
    struct capture_reader *reader = context;
    int64_t gpu = sqlite3_column_int64(row, 0);

    if (gpu < 0 || gpu >= (int64_t)reader->gpu_count || reader->headers[gpu].gpu_index < 0)
        return true; /* the recorder was killed while it added this GPU */
    struct capture_header *header = &reader->headers[gpu];
    if (header->metric_count == CAPTURE_MAX_METRICS) {
        reason_set(why, STATUS_ERROR, "it has too many metrics: the limit is %d",
                   CAPTURE_MAX_METRICS);
        return false;
    }
    struct capture_metric *metric = &header->metrics[header->metric_count++];
    guarded_copy_text(row, 1, metric->name, sizeof(metric->name));
    guarded_copy_text(row, 2, metric->unit, sizeof(metric->unit));
    guarded_copy_text(row, 3, metric->role, sizeof(metric->role));
    return true;
}

static bool check_header(const struct capture_header *header, struct reason *why)
{
    if (header->period_ns <= 0 || header->period_ns > UINT32_MAX || header->started_ns < 0 ||
        header->started_ns > INT64_MAX - LONGEST_CAPTURE_NS)
        return capture_damaged(why, "its period or start time is impossible");
    if (header->sm_count < 0 || header->max_sm_hz < 0 || header->dram_bytes_per_s < 0)
        return capture_damaged(why, "a GPU's peak is negative");
    return header->metric_count > 0 ||
           (header->version > 1 && strcmp(header->source, SAMPLES_NONE) == 0) ||
           capture_damaged(why, "it has no metrics");
}

bool capture_read_headers(struct capture_reader *reader, struct reason *why)
{
    struct guarded_db *file = &reader->file;
    struct row_walk metrics = {"metrics", "gpu, name, unit, role",
                               (size_t)CAPTURE_MAX_GPUS * CAPTURE_MAX_METRICS, take_metric};

    reader->headers = xcalloc(1, sizeof(*reader->headers));
    if (!check_identity(file, &reader->headers->version, why) ||
        !guarded_check_table(file, "facts", why) ||
        !read_facts(file, run_facts, ARRAY_LEN(run_facts), reader->headers, why) ||
        !read_ending(file, &reader->ending, why) || !read_gpus(reader, why))
        return false;
    if (reader->headers->version == 1)
        metrics.columns = "0, name, unit, role";

    bool ok = guarded_walk(file, &metrics, reader, why);
    for (size_t i = 0; ok && i < reader->gpu_count; i++)
        ok = check_header(&reader->headers[i], why);
    return ok;
}
