/* warpgauge history */
#include "codec/recorder.h"
#include "tools/common/commands.h"
#include "tools/recorded/recorded.h"

#include <math.h>
#include <string.h>
#include <time.h>

enum {
    TABLE_ROWS = 20
};

#define TABLE_COLUMNS "gpu_utilization,sm_active,power,temperature,sm_clock,memory_used"

struct history_options {
    struct recorded recorded;
    const char *from, *to;
    int64_t last_ns, step_ns;
    struct buffer gpus, columns;
    bool json, csv;
};

/* Seconds since 1970, or a date and a time, which are local unless a Z follows. */
static bool parse_time(const char *text, double *out)
{
    static const char *const formats[] = {
        "%Y-%m-%dT%T", "%Y-%m-%d %T", "%Y-%m-%dT%R", "%Y-%m-%d %R", "%Y-%m-%d", "%T", "%R"};
    time_t now = time(NULL);
    char *end;

    *out = strtod(text, &end);
    if (end != text && *end == '\0')
        return isfinite(*out);
    for (size_t i = 0; i < ARRAY_LEN(formats); i++) {
        bool is_utc = text[0] != '\0' && text[strlen(text) - 1] == 'Z';
        struct tm parts;
        (is_utc ? gmtime_r : localtime_r)(&now, &parts);
        parts.tm_hour = parts.tm_min = parts.tm_sec = 0;
        parts.tm_isdst = -1;
        end = strptime(text, formats[i], &parts);
        if (end == NULL || strcmp(end, is_utc ? "Z" : "") != 0)
            continue;
        *out = (double)(is_utc ? timegm : mktime)(&parts);
        /* A time of day means the last one. */
        if (formats[i][1] != 'Y' && *out > (double)now)
            *out -= HISTORY_DAY_SECONDS;
        return true;
    }
    return false;
}

static bool take_time(const char *program, const char *flag, const char *text,
                      struct optional_real *out)
{
    out->known = text != NULL;
    if (text == NULL || parse_time(text, &out->value))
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
    if (!take_time(program, "from", options->from, &query->from) ||
        !take_time(program, "to", options->to, &query->to))
        return false;
    double now = to_seconds(clock_wall_ns());
    double from = query->from.known
                      ? query->from.value
                      : (query->to.known ? query->to.value : now) -
                            (double)(query->last > 0 ? query->last : HISTORY_FULL_SECONDS);
    if (query->step == 0 && options->csv)
        query->step = from >= now - HISTORY_FULL_SECONDS - 1 ? 1 : 60;
    if (query->step == 0)
        query->points = is_table ? TABLE_ROWS + 1 : HISTORY_MOST_POINTS;
    return true;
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
    fputs("time,gpu,instance", stdout);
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

static void print_table(const struct doc_history *history, const struct doc_series *series)
{
    printf("\nGPU %u", series->gpu);
    if (series->instance.known)
        printf(", MIG instance %lld (%s)", (long long)series->instance.value, series->profile);
    printf(": %s, %s\n%-14s", series->name, series->uuid, "");
    FOR_EACH(column, series->columns)
        printf(" %9s", column->key);
    printf("\n%-14s", "");
    FOR_EACH(column, series->columns) /* a degree sign takes two bytes */
        printf(" %*s",
               (int)max_i64((int64_t)strlen(column->key), 9) + (strstr(column->unit, "°") != NULL),
               column->unit);
    for (int64_t point = 0; point < history->count; point++) {
        printf("\n%s",
               time_text(history->start + (double)(point * history->step), TIME_AND_DAY).text);
        FOR_EACH(column, series->columns) {
            int width = (int)max_i64((int64_t)strlen(column->key), 9);
            double value = number_at(&column->mean, point);
            if (isnan(value))
                printf(" %*s", width, "-");
            else
                printf(value < 1e6 ? " %*.0f" : " %*.3g", width, value);
        }
    }
    putchar('\n');
    FOR_EACH(gap, series->gaps)
        printf("Not watched from %s to %s.\n", time_text(gap->from, TIME_AND_DAY).text,
               time_text(gap->to, TIME_AND_DAY).text);
    FOR_EACH(stay, series->processes)
        printf("Process %u%s%s from %s to %s.\n", stay->pid, stay->name[0] != '\0' ? " " : "",
               stay->name, time_text(stay->from, TIME_AND_DAY).text,
               time_text(stay->to, TIME_AND_DAY).text);
}

static void print_tables(const struct doc_history *history)
{
    if (history->series.count == 0 || history->count == 0) {
        puts("The history has nothing of that time.");
        return;
    }
    printf("%sEach row is the mean of %lld s.\n", history->simulated ? "Simulated. " : "",
           (long long)history->step);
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
                    show(&options, &request));

    recorded_close(&options.recorded);
    arena_free(&arena);
    buffer_free(&options.gpus);
    buffer_free(&options.columns);
    return is_done ? 0 : 1;
}
