#include "base/text.h"
#include "tools/recorded/recorded.h"
#include "tools/recorded/story_output.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

enum {
    PLOT_WIDTH = 60,
    LABEL_WIDTH = 17,
};

/* A file may hold any text, so every line is made safe for a terminal. */
PRINTF_LIKE(1, 2) static void line(const char *format, ...)
{
    char text[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    text_make_printable(text);
    puts(text);
}

static const char *state_of(const struct doc_story *story)
{
    return story->open ? "open" : story->health.count > 0 ? "ended" : "-";
}

void stories_print(const struct doc_incidents *list)
{
    if (list->incidents.count == 0) {
        puts("No incident has been recorded.");
        return;
    }
    line("%-23s %-24s %3s %-7s %-6s %s", "ID", "TIME", "GPU", "GRADE", "HEALTH", "WHAT");
    FOR_EACH(story, list->incidents) {
        char gpu[24] = "-", more[48] = "";
        const char *place = story->gpu.known ? "" : story->bus_id;
        uint64_t xids = 0;
        if (story->gpu.known)
            snprintf(gpu, sizeof(gpu), "%lld", (long long)story->gpu.value);
        FOR_EACH(tally, story->xids)
            xids += tally->count;
        if (xids > 1)
            snprintf(more, sizeof(more), " (%llu Xids in all)", (unsigned long long)xids);
        line("%-23s %-24s %3s %-7s %-6s %s%s%s%s%s", story->id,
             time_text(story->time, TIME_WITH_ZONE).text, gpu, incident_grade_name(story->grade),
             state_of(story), place, place[0] != '\0' ? ": " : "", story->title, more,
             story->simulated ? " (simulated)" : "");
    }
}

/* Time in which no engine ran yet would only squeeze the rest. */
static int64_t first_point(const struct doc_history *history)
{
    const struct doc_series *own = &history->series.items[0];

    if (own->gaps.count == 0 || own->gaps.items[0].from > history->start)
        return 0;
    return (int64_t)fmin(fmax(round(own->gaps.items[0].to - history->start), 0),
                         (double)history->count);
}

/* The points of the curves that one character stands for. */
static int64_t points_per_place(const struct doc_history *history)
{
    return max_i64((history->count - first_point(history) + PLOT_WIDTH - 1) / PLOT_WIDTH, 1);
}

static void print_plot(const struct doc_history *history, enum history_column which)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const struct history_column_row *row = &history_columns[which];
    const struct doc_history_column *column = series_column(&history->series.items[0], row->key);
    size_t each = (size_t)points_per_place(history);
    double low = INFINITY, high = -INFINITY;

    if (column == NULL)
        return;
    FOR_EACH(value, column->mean) {
        low = fmin(low, *value);
        high = fmax(high, *value);
    }
    double top = fmax(high, strcmp(row->unit, "%") == 0 ? 100 : 1);
    printf("  %-*s", LABEL_WIDTH, row->label);
    for (size_t first = (size_t)first_point(history); first < column->mean.count; first += each) {
        double sum = 0, count = 0;
        for (size_t i = first; i < first + each && i < column->mean.count; i++) {
            count += !isnan(column->mean.items[i]);
            sum += isnan(column->mean.items[i]) ? 0 : column->mean.items[i];
        }
        fputs(count > 0 ? bars[(int)fmin(fmax(sum / count / top * 8, 0), 7)] : " ", stdout);
    }
    if (round(low) != round(high))
        printf(" %.0f to", low);
    printf(" %.0f %s\n", high, row->unit);
}

static void print_plots(const struct doc_story *story)
{
    static const enum history_column shown[] = {
        COLUMN_UTILIZATION, COLUMN_SM,          COLUMN_TENSOR,   COLUMN_DRAM,
        COLUMN_POWER,       COLUMN_TEMPERATURE, COLUMN_SM_CLOCK, COLUMN_MEMORY_USED};
    const struct doc_history *history = story->readings.history;

    if (history == NULL || history->series.count == 0 ||
        strcmp(history->series.items[0].uuid, story->uuid) != 0)
        return;
    double start = history->start + (double)first_point(history);
    line("%s", "");
    line("Readings from %s to %s; a blank is a time with none:", time_text(start, TIME_ALONE).text,
         time_text(history->start + (double)history->count, TIME_ALONE).text);
    for (size_t i = 0; i < ARRAY_LEN(shown); i++)
        print_plot(history, shown[i]);
    double place = (story->time - start) / (double)points_per_place(history);
    line("  %*s^ %s", LABEL_WIDTH + (int)fmin(fmax(place, 0), PLOT_WIDTH), "",
         time_text(story->time, TIME_ALONE).text);
}

static void print_events(const struct doc_story *story)
{
    puts("\nWhat happened:");
    FOR_EACH(event, story->events) {
        char times[32] = "";
        double after = event->time - story->time;
        if (event->count > 1)
            snprintf(times, sizeof(times), " (%llu times)", (unsigned long long)event->count);
        line("  %s %+7.1f s  %s%s", time_text(event->time, TIME_ALONE).text,
             fabs(after) < 0.05 ? 0 : after, event->text, times);
        if (event->pid != 0)
            line("%22sin process %u %s", "", event->pid, event->process);
        if (event->kernel_line[0] != '\0')
            line("%22skernel: %s", "", event->kernel_line);
    }
    if (story->events_left_out > 0)
        line("  and %llu more, for which there was no room",
             (unsigned long long)story->events_left_out);
}

static void print_users(const struct doc_story *story)
{
    puts(story->processes.count + story->holders.count > 0
             ? "\nOn the GPU:"
             : "\nNo process, pod or job was seen on the GPU.");
    FOR_EACH(stay, story->processes) {
        char memory[48] = "";
        if (stay->memory_bytes.known)
            snprintf(memory, sizeof(memory), ", up to %lld MiB",
                     (long long)(stay->memory_bytes.value / (int64_t)MIB));
        line("  process %u%s%s, seen from %s to %s%s", stay->pid, stay->name[0] != '\0' ? " " : "",
             stay->name, time_text(stay->from, TIME_ALONE).text,
             time_text(stay->to, TIME_ALONE).text, memory);
    }
    FOR_EACH(holder, story->holders) {
        if (holder->pod[0] != '\0')
            line("  pod %s/%s, container %s", holder->namespace, holder->pod, holder->container);
        else if (holder->container[0] != '\0')
            line("  container %s", holder->container);
        else
            line("  job %s", holder->job);
    }
}

void story_print(const struct doc_story *story)
{
    char gpu[40] = "A GPU that the driver does not list";

    if (story->gpu.known)
        snprintf(gpu, sizeof(gpu), "GPU %lld", (long long)story->gpu.value);
    line("%s%s", story->title, story->simulated ? " (simulated)" : "");
    line("Incident %s, %s, at %s%s", story->id, incident_grade_name(story->grade),
         time_text(story->time, TIME_WITH_ZONE).text,
         story->recording ? "; still being recorded" : "");
    line("%s: %s%s%s%s%s", gpu, story->name, story->name[0] != '\0' ? ", " : "", story->uuid,
         story->uuid[0] != '\0' ? ", " : "", story->bus_id);
    puts("\nWhat the readings show:");
    FOR_EACH(sentence, story->summary)
        line("  %s", *sentence);
    print_plots(story);
    print_events(story);
    print_users(story);
    FOR_EACH(health, story->health) {
        line("%s", "");
        line("Health, %s%s: %s", health_level_name(health->level), health->open ? "" : ", ended",
             health->text);
        line("  Evidence: %s", health->evidence);
        if (health->open)
            line("  Remedy:   %s", health->remedy);
    }
}
