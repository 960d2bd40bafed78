#include "tools/capture/reader_header.h"

#include "tools/capture/facts.h"

static bool check_identity(struct guarded_db *file, struct reason *why)
{
    int64_t application = 0, version = 0;

    if (!guarded_select(file, "PRAGMA application_id", NULL, &application, 0, why) ||
        !guarded_select(file, "PRAGMA user_version", NULL, &version, 0, why))
        return false;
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

static bool read_facts(struct guarded_db *file, struct capture_header *header, struct reason *why)
{
    for (size_t i = 0; i < ARRAY_LEN(header_facts); i++) {
        const struct fact *fact = &header_facts[i];
        if (!read_fact(file, fact->key, (char *)header + fact->offset, fact->text_size, why))
            return false;
    }
    if (header->period_ns <= 0 || header->period_ns > UINT32_MAX || header->started_ns < 0 ||
        header->started_ns > INT64_MAX - LONGEST_CAPTURE_NS)
        return capture_damaged(why, "its period or start time is impossible");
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

static bool read_metrics(struct guarded_db *file, struct capture_header *header, struct reason *why)
{
    sqlite3_stmt *query =
        guarded_prepare(file, "SELECT name, unit, role FROM metrics ORDER BY rowid", why);
    int result;

    if (query == NULL)
        return false;
    while ((result = sqlite3_step(query)) == SQLITE_ROW &&
           header->metric_count < CAPTURE_MAX_METRICS) {
        struct capture_metric *metric = &header->metrics[header->metric_count++];
        guarded_copy_text(query, 0, metric->name, sizeof(metric->name));
        guarded_copy_text(query, 1, metric->unit, sizeof(metric->unit));
        guarded_copy_text(query, 2, metric->role, sizeof(metric->role));
    }
    if (result == SQLITE_ROW)
        reason_set(why, STATUS_ERROR, "it has too many metrics: the limit is %d",
                   CAPTURE_MAX_METRICS);
    else if (result != SQLITE_DONE)
        guarded_failed(file, why);
    sqlite3_finalize(query);
    return result == SQLITE_DONE &&
           (header->metric_count > 0 || capture_damaged(why, "it has no metrics"));
}

bool capture_read_header(struct guarded_db *file, struct capture_header *header,
                         struct capture_ending *ending, struct reason *why)
{
    return check_identity(file, why) && guarded_check_table(file, "facts", why) &&
           guarded_check_table(file, "metrics", why) && read_facts(file, header, why) &&
           read_ending(file, ending, why) && read_metrics(file, header, why);
}
