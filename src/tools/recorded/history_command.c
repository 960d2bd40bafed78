/* warpgauge history */
#include "codec/recorder.h"
#include "tools/common/commands.h"
#include "tools/recorded/recorded.h"
#include "tools/recorded/typed_time.h"

#include <math.h>
#include <string.h>

enum {
    TABLE_ROWS = 25
};

#define TABLE_COLUMNS "gpu_utilization,sm_active,power,temperature,sm_clock,memory_used"

struct history_options {
    struct recorded recorded;
    const char *from, *to;
    int64_t last_ns, step_ns;
    struct buffer gpus, columns;
    bool json, csv;
};

static bool take_time(const char *program, const char *flag, const char *text, double after,
                      struct optional_real *out)
{
    out->known = text != NULL;
    if (text == NULL || typed_time_parse(text, to_seconds(clock_wall_ns()), after, &out->value))
        return true;
    flags_fail(program,
               "--%s takes a time such as 03:15, \"2026-05-01 03:15:20\" or 2026-05-01T03:15:20Z, "
               "or seconds since 1970",
               flag);
    return false;
}

static bool make_query(const struct history_options *options, struct arena *arena,
                       struct history_query *query)
{
    const char *program = options->recorded.program;
    bool is_table = !options->json && !options->csv;
    struct buffer usual = {.data = is_table ? TABLE_COLUMNS : NULL};
    scalar_array keys =
        gpu_names(arena, options->columns.data != NULL ? &options->columns : &usual);

    *query = (struct history_query){.last = options->last_ns / SECOND,
                                    .step = options->step_ns / SECOND,
                                    .gpus = gpu_names(arena, &options->gpus)};
    FOR_EACH(key, keys)
        *ARRAY_ADD(arena, &query->columns) = key->text;
    if (options->json && options->csv) {
        flags_fail(program, "give --json or --csv, and not both");
        return false;
    }
    if (query->step == 0 && options->json)
        query->points = HISTORY_MOST_POINTS;
    return take_time(program, "from", options->from, NAN, &query->from) &&
           take_time(program, "to", options->to, query->from.known ? query->from.value : NAN,
                     &query->to);
}

/* Only the source knows how far back it has each second, so it is asked for its finest step. */
static bool choose_step(struct history_options *options, struct rpc_request *request)
{
    static const int64_t round_steps[] = {1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600};
    struct rpc_request trial = *request;
    struct rpc_reply reply;
    const char *column = history_columns[COLUMN_POWER].key;
    size_t at = 0;

    if (request->history.step > 0 || options->json)
        return true;
    trial.history.points = options->csv ? HISTORY_MOST_POINTS : TABLE_ROWS;
    trial.history.columns.items = &column;
    trial.history.columns.count = 1;
    bool is_answered = recorded_ask(&options->recorded, &trial, &reply);
    if (is_answered) {
        const struct doc_history *history = reply.history;
        /* Seconds that are about to be dropped may be gone by the next request. */
        int64_t step = history->time - history->start < KEPT_SECONDS - 10
                           ? history->step
                           : max_i64(history->step, 60);
        while (at + 1 < ARRAY_LEN(round_steps) && round_steps[at] < step)
            at++;
        request->history.step = !options->csv ? round_steps[at] : step < 60 ? 1 : 60;
    }
    rpc_reply_free(&reply);
    return is_answered;
}

static size_t count_columns(const struct history_query *query)
{
    return query->columns.count > 0 ? query->columns.count : HISTORY_COLUMNS;
}

static const char *column_key(const struct history_query *query, size_t index)
{
    return query->columns.count > 0 ? query->columns.items[index] : history_columns[index].key;
}

static double number_at(const number_array *numbers, int64_t point)
{
    return (size_t)point < numbers->count ? numbers->items[point] : NAN;
}

static void print_csv_heading(const struct history_query *query)
{
    fputs("time,gpu,instance,uuid", stdout);
    for (size_t i = 0; i < count_columns(query); i++) {
        const char *key = column_key(query, i);
        printf(",%s", key);
        if (query->step > 1)
            printf(",%s_min,%s_max", key, key);
    }
    putchar('\n');
}

static void print_cell(const number_array *numbers, int64_t point)
{
    putchar(',');
    if (!isnan(number_at(numbers, point)))
        printf("%.15g", number_at(numbers, point));
}

static void print_csv(const struct history_query *query, const struct doc_history *history)
{
    static const struct doc_history_column none;

    for (int64_t point = 0; point < history->count; point++) {
        FOR_EACH(series, history->series) {
            printf("%.3f,%u,", history->start + (double)(point * history->step), series->gpu);
            if (series->instance.known)
                printf("%lld", (long long)series->instance.value);
            /* Two cards may have had one number. A file's text must not become a formula. */
            printf(",%.*s", (int)strspn(series->uuid, "GPUMI-0123456789abcdef/"), series->uuid);
            for (size_t i = 0; i < count_columns(query); i++) {
                const struct doc_history_column *column =
                    series_column(series, column_key(query, i));
                column = column != NULL ? column : &none;
                print_cell(&column->mean, point);
                if (history->step > 1) {
                    print_cell(&column->min, point);
                    print_cell(&column->max, point);
                }
            }
            putchar('\n');
        }
    }
}

/* The history's seconds start up to half a second off the clock's. */
static struct time_text second_text(double time, enum time_style style)
{
    return time_text(round(time), style);
}

static bool has_value(const struct doc_series *series, int64_t point)
{
    FOR_EACH(column, series->columns) {
        if (!isnan(number_at(&column->mean, point)))
            return true;
    }
    return false;
}

static int width_of(const struct doc_history_column *column)
{
    return (int)max_i64((int64_t)strlen(column->key), 9);
}

static void print_value(const struct doc_history_column *column, double value)
{
    char text[32] = "-";

    if (value >= 0 && value <= UINT16_MAX && strcmp(column->unit, "bits") == 0)
        snprintf(text, sizeof(text), "0x%x", (unsigned)value);
    else if (!isnan(value))
        snprintf(text, sizeof(text), value < 1e6 ? "%.0f" : "%.3g", value);
    printf(" %*s", width_of(column), text);
}

/* From the first row that has a value to the last. */
static void print_rows(const struct doc_history *history, const struct doc_series *series)
{
    int64_t first = 0, end = history->count;

    while (first < end && !has_value(series, first))
        first++;
    while (end > first && !has_value(series, end - 1))
        end--;
    if (first == end) {
        puts("It has no such readings in that time.");
        return;
    }
    printf("%-14s", "");
    FOR_EACH(column, series->columns)
        printf(" %9s", column->key);
    printf("\n%-14s", "");
    FOR_EACH(column, series->columns) /* a degree sign takes two bytes */
        printf(" %*s", width_of(column) + (strstr(column->unit, "°") != NULL), column->unit);
    for (int64_t point = first; point < end; point++) {
        printf("\n%s",
               second_text(history->start + (double)(point * history->step), TIME_AND_DAY).text);
        FOR_EACH(column, series->columns)
            print_value(column, number_at(&column->mean, point));
    }
    putchar('\n');
}

static void print_table(const struct doc_history *history, const struct doc_series *series)
{
    printf("\nGPU %u", series->gpu);
    if (series->instance.known)
        printf(", MIG instance %lld (%s)", (long long)series->instance.value, series->profile);
    printf(": %s, %s\n", series->name, series->uuid);
    print_rows(history, series);
    FOR_EACH(gap, series->gaps)
        printf("Not watched from %s to %s.\n", second_text(gap->from, TIME_AND_DAY).text,
               second_text(gap->to, TIME_AND_DAY).text);
    FOR_EACH(stay, series->processes)
        printf("Process %u%s%s from %s to %s.\n", stay->pid, stay->name[0] != '\0' ? " " : "",
               stay->name, second_text(stay->from, TIME_AND_DAY).text,
               second_text(stay->to, TIME_AND_DAY).text);
}

static void print_tables(const struct doc_history *history)
{
    bool by_minutes = history->step % 60 == 0;

    if (history->series.count == 0 || history->count == 0) {
        puts("The history has nothing of that time. It keeps one day.");
        return;
    }
    printf("%sFrom %s. Each row is the mean of the %lld %s from its time.\n",
           history->simulated ? "Simulated. " : "",
           second_text(history->start, TIME_WITH_ZONE).text,
           (long long)(history->step / (by_minutes ? 60 : 1)), by_minutes ? "min" : "s");
    FOR_EACH(series, history->series)
        print_table(history, series);
}

/* At a step that was asked for, one reply may not hold the whole stretch. */
static bool show(struct history_options *options, struct rpc_request *request)
{
    struct history_query *query = &request->history;
    struct rpc_reply reply;
    bool goes_on = true;

    for (bool is_first = true; goes_on; is_first = false) {
        if (!recorded_ask(&options->recorded, request, &reply)) {
            rpc_reply_free(&reply);
            return false;
        }
        const struct doc_history *history = reply.history;
        if (options->csv && is_first)
            print_csv_heading(query);
        if (options->csv)
            print_csv(query, history);
        else if (options->json)
            codec_print(&history_schema, history, stdout);
        else
            print_tables(history);
        query->last = 0;
        query->from = real_if(true, history->start + (double)(history->count * history->step));
        query->to =
            real_if(true, fmin(query->to.known ? query->to.value : INFINITY, history->time + 1));
        goes_on =
            query->step > 0 && history->count > 0 && query->from.value + 0.99 < query->to.value;
        rpc_reply_free(&reply);
        if (goes_on && options->json) {
            fprintf(stderr, "%s: one document ends at %.3f; ask again from there, or use --csv\n",
                    options->recorded.program, query->from.value);
            break;
        }
    }
    return true;
}

int history_main(int count, char **arguments)
{
    struct history_options options = {.recorded.program = arguments[0]};
    const struct flag flags[] = {
        {"last", NULL, NULL, FLAG_DURATION, &options.last_ns, "DURATION",
         "How far back to start (default 10m). A day is kept.", SECOND, INT32_MAX * SECOND},
        {"from", NULL, NULL, FLAG_TEXT, &options.from, "TIME",
         "Where to start, in place of --last: 03:15, 2026-05-01T03:15:20Z, or Unix time.", 0, 0},
        {"to", NULL, NULL, FLAG_TEXT, &options.to, "TIME", "Where to end (default: now).", 0, 0},
        {"step", NULL, NULL, FLAG_DURATION, &options.step_ns, "DURATION",
         "The time that a row covers. Beyond the last ten minutes, whole minutes.", SECOND,
         HISTORY_DAY_SECONDS * SECOND},
        GPU_FLAG(&options.gpus),
        {"columns", NULL, NULL, FLAG_LIST, &options.columns, "LIST",
         "Columns such as power,temperature (default: six in a table, all in an export).", 0, 0},
        {"csv", NULL, NULL, FLAG_BOOL, &options.csv, NULL, "Print CSV, at the finest step.", 0, 0},
        JSON_FLAG(&options.json),
        RECORDED_FLAGS(&options.recorded),
    };
    struct command_line line = {
        .usage = "warpgauge history [flags]",
        .summary =
            "Print or export what the GPUs read: each second of the last ten minutes, and each\n"
            "minute of the last day. With no engine running, it reads the state folder.",
        .example = "warpgauge history --from 03:00 --to 04:00 --gpu 5 --csv",
        .flags = flags,
        .flag_count = ARRAY_LEN(flags)};
    enum parse_outcome outcome = flags_parse(&line, count, arguments);
    struct rpc_request request = {.command = RPC_HISTORY};
    struct arena arena = {0};
    bool is_done = outcome == PARSE_DONE ||
                   (outcome == PARSE_RUN && make_query(&options, &arena, &request.history) &&
                    choose_step(&options, &request) && show(&options, &request));

    recorded_close(&options.recorded);
    arena_free(&arena);
    buffer_free(&options.gpus);
    buffer_free(&options.columns);
    return is_done ? 0 : 1;
}
