#include "services/history/history.h"

#include "base/clock.h"
#include "base/log.h"
#include "services/history/disk_writer.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <time.h>

#define SAVE_EVERY_NS (60 * SECOND)
#define EARLY_SAVE_GAP_NS (5 * SECOND)
#define PROCESSES_LAST_NS (3 * SECOND)

enum {
    LONGEST_WINDOW_SECONDS = 60 /* a longer mean says nothing of any one second */
};

/* How far the readings of one GPU or instance have been taken in. */
struct feed {
    struct gpu_series *series;
    uint64_t answers;
    int64_t processes_ns;
    struct totals taken[HISTORY_COLUMNS]; /* of a mean */
};

struct node_history {
    struct engine *engine;
    struct watch *watch;
    struct past past;
    struct feed *feeds[MAX_ENTITIES]; /* by slot */
    LIST_HEAD(, history_listener) listeners;

    int64_t first_second; /* the number of the one that began at the engine's epoch */
    double offset;
    int64_t asleep_ns, next_second_ns;

    struct disk_writer *writer; /* NULL with no state folder */
    size_t file_bytes;
    bool must_rewrite;
    int64_t saved_ns, save_at_ns;
};

int64_t history_second_of(const struct node_history *history, int64_t at_ns)
{
    return history->first_second +
           (int64_t)floor(to_seconds(at_ns - engine_epoch_ns(history->engine)));
}

int64_t history_start_of_second_ns(const struct node_history *history, int64_t second)
{
    return engine_epoch_ns(history->engine) + (second - history->first_second) * SECOND;
}

int64_t history_now(const struct node_history *history)
{
    return history_second_of(history, clock_now_ns());
}

static bool is_series_of(const struct gpu_series *series, const struct gpu *gpu)
{
    const struct identity *identity = &gpu->monitor.identity;

    return series != NULL && strcmp(series->name.uuid, identity->uuid) == 0 &&
           series->name.instance == identity->instance.id &&
           strcmp(series->name.instance_uuid, identity->instance.uuid) == 0;
}

const struct gpu_series *history_series(const struct node_history *history, const struct gpu *gpu)
{
    const struct feed *feed = history->feeds[gpu->slot];

    return feed != NULL && is_series_of(feed->series, gpu) ? feed->series : NULL;
}

struct past *history_past(struct node_history *history)
{
    return &history->past;
}

const struct process_list *history_processes(const struct gpu *gpu)
{
    const struct recent *recent = gpu->recent;

    return recent != NULL && recent->processes_ns != 0 &&
                   clock_now_ns() - recent->processes_ns < PROCESSES_LAST_NS
               ? &recent->processes
               : NULL;
}

/* Call it after any change to the list of series, which may have freed one. */
static void find_series_again(struct node_history *history, struct gpu_series *const before[],
                              size_t count)
{
    for (size_t slot = 0; slot < MAX_ENTITIES; slot++) {
        struct feed *feed = history->feeds[slot];
        size_t at = 0;
        if (feed == NULL || feed->series == NULL)
            continue;
        while (at < count && before[at] != feed->series)
            at++;
        feed->series = at < count ? history->past.series[at] : NULL;
    }
}

static void attach(struct node_history *history, const struct gpu *gpu, struct feed *feed)
{
    const struct identity *identity = &gpu->monitor.identity;
    const struct identity *whole = gpu->parent != NULL ? &gpu->parent->monitor.identity : identity;
    struct series_name name = {.gpu = gpu->id, .instance = identity->instance.id};

    TEXT_COPY(name.uuid, identity->uuid);
    TEXT_COPY(name.name, whole->name);
    TEXT_COPY(name.bus_id, whole->bus_id);
    TEXT_COPY(name.instance_uuid, identity->instance.uuid);
    TEXT_COPY(name.profile, identity->instance.profile);
    struct gpu_series *series = past_series(&history->past, &name, history_now(history));
    if (series != NULL)
        find_series_again(history, history->past.series, history->past.count);
    *feed = (struct feed){.series = series};
}

/* Each second gets the window that covers its middle. Shorter ones are joined until one does. */
static void take_mean(const struct node_history *history, struct feed *feed,
                      enum history_column column, const struct cell *cell)
{
    int64_t at_ns = cell_latest(cell)->at_ns;
    struct totals totals = cell_totals(cell), before = feed->taken[column];
    double seconds = totals.seconds - before.seconds;

    if (seconds > 0 && seconds <= LONGEST_WINDOW_SECONDS) {
        int64_t first = history_second_of(history, at_ns - (int64_t)(seconds * 1e9) + SECOND / 2);
        int64_t end = history_second_of(history, at_ns + SECOND / 2);
        if (first == end)
            return;
        for (int64_t second = first; second < end; second++)
            series_put(feed->series, column, second,
                       (totals.sum - before.sum) / seconds * history_columns[column].scale);
    }
    feed->taken[column] = totals;
}

/* A second keeps its first reading. One that is made seldom stands until the next is overdue. */
static void take_moment(const struct node_history *history, struct feed *feed,
                        enum history_column column, const struct cell *cell, int64_t now)
{
    const struct history_column_row *row = &history_columns[column];
    const struct reading *reading = cell_latest(cell);
    int64_t second = history_second_of(history, reading->at_ns);

    if (row->every_seconds > 1 && now - second <= 2 * (int64_t)row->every_seconds)
        second = now;
    if (now - second <= 1 && series_second(feed->series, second)->codes[column] == 0)
        series_put(feed->series, column, second,
                   reading_number(cell_field(cell), reading) * row->scale);
}

static void take_processes(const struct node_history *history, struct feed *feed,
                           const struct recent *recent)
{
    int64_t second = history_second_of(history, recent->processes_ns);

    feed->processes_ns = recent->processes_ns;
    for (size_t i = 0; i < recent->processes.count; i++) {
        const struct gpu_process *process = &recent->processes.items[i];
        struct process_stay stay = {.first = second,
                                    .last = second,
                                    .memory_bytes = process->memory_bytes,
                                    .pid = process->pid,
                                    .instance = process->instance_id};
        TEXT_COPY(stay.name, process->name);
        TEXT_COPY(stay.job, process->job);
        TEXT_COPY(stay.pod_uid, process->pod_uid);
        TEXT_COPY(stay.container_id, process->container_id);
        series_note_stay(feed->series, &stay);
    }
}

static void take_readings(struct node_history *history, const struct gpu *gpu, struct feed *feed,
                          int64_t now)
{
    const struct view *view = watch_view(history->watch, gpu);

    for (enum history_column column = 0; view != NULL && column < HISTORY_COLUMNS; column++) {
        const struct cell *cell = entry_cell(view_at(view, column));
        if (cell_latest(cell)->status != STATUS_OK)
            continue;
        if (cell_field(cell)->kind == KIND_MEAN)
            take_mean(history, feed, column, cell);
        else
            take_moment(history, feed, column, cell, now);
    }
    if (gpu->recent != NULL && gpu->recent->processes_ns != feed->processes_ns)
        take_processes(history, feed, gpu->recent);
}

/* It changes with each round that any source has answered. */
static uint64_t answers_of(const struct gpu *gpu)
{
    uint64_t sum = 0;

    for (enum source source = 0; source < SOURCE_COUNT; source++)
        sum += (uint64_t)gpu->monitor.lanes[source].answered_request_ns;
    return sum;
}

static void follow_gpu(struct node_history *history, const struct gpu *gpu, bool is_new_second,
                       int64_t now)
{
    struct feed *feed = history->feeds[gpu->slot];
    uint64_t answers = answers_of(gpu);
    bool has_news = answers != (feed != NULL ? feed->answers : 0);

    if ((!has_news && !is_new_second) || !monitor_is_identified(&gpu->monitor))
        return;
    if (feed == NULL)
        feed = history->feeds[gpu->slot] = xcalloc(1, sizeof(*feed));
    if (!is_series_of(feed->series, gpu) || feed->series->name.gpu != gpu->id)
        attach(history, gpu, feed);
    feed->answers = answers;
    struct second_row *row = feed->series != NULL ? series_change_second(feed->series, now) : NULL;
    if (row == NULL)
        return;
    row->watched = 1;
    if (has_news)
        take_readings(history, gpu, feed, now);
}

static int64_t time_asleep_ns(void)
{
    struct timespec time;

    clock_gettime(CLOCK_BOOTTIME, &time);
    return time.tv_sec * SECOND + time.tv_nsec - clock_now_ns();
}

/* If the clock is set, the past keeps its age. If the machine has slept, that leaves a gap. */
static void follow_clock(struct node_history *history)
{
    int64_t before_ns = clock_now_ns(), wall_ns = clock_wall_ns(), asleep_ns = time_asleep_ns();
    double offset = to_seconds(wall_ns - history->first_second * SECOND -
                               (before_ns - engine_epoch_ns(history->engine)));
    struct gpu_series *before[MAX_SERIES];

    if (history->first_second != 0 && clock_now_ns() - before_ns > MS)
        return; /* the clocks were not read at one moment */
    int64_t jump = fabs(offset) >= 1 ? llround(offset) : 0;
    int64_t moved = jump - llround(to_seconds(asleep_ns - history->asleep_ns));
    history->first_second += jump;
    history->offset = offset - (double)jump;
    history->asleep_ns = asleep_ns;
    if (jump == 0 || moved == 0 || history->past.count == 0)
        return;
    log_info("the clock has been set by %+lld s, and the history moves with it", (long long)moved);
    for (size_t i = 0; i < history->past.count; i++) {
        before[i] = history->past.series[i];
        history->past.series[i] = series_move(before[i], moved);
    }
    find_series_again(history, before, history->past.count);
    history->must_rewrite = true;
}

static void save(struct node_history *history, int64_t now_ns)
{
    struct buffer bytes = {0};

    history->saved_ns = now_ns;
    history->save_at_ns = now_ns + SAVE_EVERY_NS;
    past_forget_old(&history->past, history_now(history));
    find_series_again(history, history->past.series, history->past.count);
    if (history->writer == NULL || history->past.count == 0)
        return;
    bool appends = !history->must_rewrite && disk_writer_is_idle(history->writer);
    if (appends) {
        past_write(&history->past, false, &bytes);
        history->file_bytes += bytes.length;
        appends = history->file_bytes <= history->past.count * FILE_BYTES_PER_SERIES;
    }
    if (!appends) {
        buffer_clear(&bytes);
        past_write(&history->past, true, &bytes);
        history->file_bytes = bytes.length;
        history->must_rewrite = false;
    }
    disk_writer_add(history->writer, appends ? DISK_APPEND : DISK_REPLACE, HISTORY_FILE, &bytes);
}

void history_save_early(struct node_history *history)
{
    history->save_at_ns = min_i64(history->save_at_ns, history->saved_ns + EARLY_SAVE_GAP_NS);
    if (clock_now_ns() >= history->save_at_ns)
        save(history, clock_now_ns());
}

static void on_turn(void *context)
{
    struct node_history *history = context;
    struct history_listener *listener;
    int64_t now_ns = clock_now_ns();
    bool is_new_second = now_ns >= history->next_second_ns;

    if (is_new_second)
        follow_clock(history);
    int64_t now = history_second_of(history, now_ns);
    history->next_second_ns = history_start_of_second_ns(history, now + 1);
    FOR_EACH_GPU(whole, history->engine) {
        FOR_EACH_PART(gpu, whole)
            follow_gpu(history, gpu, is_new_second, now);
    }
    if (now_ns >= history->save_at_ns)
        save(history, now_ns);
    LIST_FOREACH(listener, &history->listeners, siblings) {
        if (is_new_second && listener->on_second != NULL)
            listener->on_second(listener->context);
        if (listener->on_turn != NULL)
            listener->on_turn(listener->context);
    }
}

struct doc_history *history_answer(struct arena *arena, struct node_history *history,
                                   const struct history_query *query,
                                   const struct selector *visible, struct buffer *error)
{
    follow_clock(history);
    return past_answer(arena, &history->past, query, visible, history_now(history), history->offset,
                       error);
}

void history_listen(struct node_history *history, struct history_listener *listener)
{
    LIST_INSERT_HEAD(&history->listeners, listener, siblings);
}

void history_unlisten(struct history_listener *listener)
{
    LIST_REMOVE(listener, siblings);
}

static void load(struct node_history *history, const char *folder)
{
    /* The last engine's seconds may have been numbered up to one ahead of these. */
    int error = past_load(&history->past, folder, history_now(history) + 1, &history->file_bytes);

    if (error == EILSEQ)
        log_warn("%s/" HISTORY_FILE " is damaged in part, or reaches into the future, so the "
                 "history has a gap there",
                 folder);
    else if (error != 0 && error != ENOENT && error != ENOTDIR)
        log_warn("the history starts empty: %s/" HISTORY_FILE ": %s", folder,
                 buffer_read_problem(error));
    past_forget_old(&history->past, history_now(history));
    history->must_rewrite = error != 0;
    history->writer = disk_writer_new(folder, "history.lock", TROUBLE_HISTORY,
                                      "the history will not survive a restart");
}

struct node_history *history_new(struct engine *engine, const char *state_folder)
{
    struct node_history *history = xcalloc(1, sizeof(*history));
    const struct field *fields[HISTORY_COLUMNS];

    history->engine = engine;
    history->save_at_ns = engine_epoch_ns(engine) + SAVE_EVERY_NS;
    follow_clock(history);
    if (state_folder != NULL)
        load(history, state_folder);
    /* Made-up readings must not pass for a real engine's. */
    if (history->past.simulated && !engine_settings(engine)->simulated) {
        past_clear(&history->past);
        history->must_rewrite = true;
    }
    history->past.simulated = engine_settings(engine)->simulated;
    for (enum history_column column = 0; column < HISTORY_COLUMNS; column++)
        fields[column] = field_by_id(history_columns[column].field_id);
    history->watch = watch_new_for_recorder(engine, fields, HISTORY_COLUMNS);
    for (enum history_column column = 0; column < HISTORY_COLUMNS; column++)
        watch_set_interval(history->watch, column, history_columns[column].every_seconds * SECOND);
    watch_on_change(history->watch, on_turn, history);
    return history;
}

void history_free(struct node_history *history)
{
    if (history == NULL)
        return;
    save(history, clock_now_ns());
    disk_writer_free(history->writer);
    watch_free(history->watch);
    past_clear(&history->past);
    for (size_t slot = 0; slot < MAX_ENTITIES; slot++)
        free(history->feeds[slot]);
    free(history);
}
