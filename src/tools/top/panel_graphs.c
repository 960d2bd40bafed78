/* The graphs of the selected row. */
#include "tools/top/panels.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    LABEL_WIDTH = 7,
    VALUE_WIDTH = 9,
    TITLE_SIZE = 4 * FIGURE_SIZE,
};

#define LEAST_LINK_SCALE 1e9 /* keeps an idle link's chatter flat */

static enum style colour_of(enum top_measure measure)
{
    static const enum style colours[MEASURE_COUNT] = {
        [MEASURE_UTIL] = STYLE_BLUE,      [MEASURE_SM] = STYLE_GREEN,
        [MEASURE_TENSOR] = STYLE_MAGENTA, [MEASURE_DRAM] = STYLE_CYAN,
        [MEASURE_PCIE] = STYLE_CYAN,      [MEASURE_NVLINK] = STYLE_MAGENTA,
        [MEASURE_MEMORY] = STYLE_BLUE,    [MEASURE_POWER] = STYLE_GREEN,
        [MEASURE_CLOCK] = STYLE_BLUE};

    return colours[measure];
}

static double least_scale(const doc_fields *fields, enum top_measure measure)
{
    switch (measure) {
    case MEASURE_POWER:
        return fmax(measure_value(fields, MEASURE_POWER_LIMIT), 1);
    case MEASURE_MEMORY:
        return fmax(measure_value(fields, MEASURE_MEMORY_TOTAL), 1);
    case MEASURE_CLOCK:
        return 2000;
    default:
        return measure > MEASURE_DRAM ? LEAST_LINK_SCALE : 100;
    }
}

void draw_graph(struct area area, const struct top_row *row, enum top_measure measure,
                const struct row_history *past)
{
    double scale = least_scale(row->fields, measure);

    for (int age = 0; age < area.width; age++)
        scale = fmax(scale, history_at(past, measure, (size_t)age));
    for (int age = 0; age < area.width; age++)
        draw_bar(area, area.width - 1 - age, history_at(past, measure, (size_t)age) / scale,
                 colour_of(measure));
}

enum style figure_style(const struct top_row *row, enum top_measure measure)
{
    double value = measure_value(row->fields, measure);

    if (isnan(value))
        return STYLE_FAINT;
    if (measure == MEASURE_CLOCK_EVENTS)
        return clock_events_hinder(value) ? STYLE_WARNING : STYLE_FAINT;
    return STYLE_PLAIN;
}

/* Names the status in the present gap, once that is wide enough to hold it. */
static void label_gap(struct area graph, const struct top_row *row, enum top_measure measure,
                      const struct row_history *past)
{
    const struct doc_reason *reason = measure_reason(row->fields, measure);
    const char *status = reason != NULL ? status_name(reason->status) : "";
    size_t length = strlen(status);

    for (size_t age = 0; age < length; age++) {
        if (!isnan(history_at(past, measure, age)))
            return;
    }
    draw_text(graph, graph.height - 1, graph.width - (int)length, STYLE_FAINT, "%s", status);
}

static void draw_labelled_graph(struct area area, const struct top_row *row,
                                enum top_measure measure, const struct row_history *past)
{
    struct area graph = {area.top, area.left + LABEL_WIDTH, area.height,
                         area.width - LABEL_WIDTH - VALUE_WIDTH};
    double value = measure_value(row->fields, measure);
    char figure[FIGURE_SIZE];
    int line = area.height - 1;

    measure_format(measure, value, figure);
    draw_text(area, line, 0, colour_of(measure), "%s", measure_label(measure));
    draw_graph(graph, row, measure, past);
    draw_text(area, line, area.width - VALUE_WIDTH + 1, figure_style(row, measure), "%s%s", figure,
              isnan(value) ? "" : measure_unit(measure));
    label_gap(graph, row, measure, past);
}

static void format_title(const struct top_row *row, char title[TITLE_SIZE])
{
    double events = measure_value(row->fields, MEASURE_CLOCK_EVENTS);
    char memory_clock[FIGURE_SIZE], limits[FIGURE_SIZE];

    measure_format(MEASURE_MEMORY_CLOCK, measure_value(row->fields, MEASURE_MEMORY_CLOCK),
                   memory_clock);
    clock_events_format(events, true, limits);
    if (row->instance != NULL)
        snprintf(title, TITLE_SIZE, "MIG instance %u, %s, of GPU %u %s", row->instance->instance,
                 row->name, doc_gpu_id(row->gpu), gpu_short_name(row->gpu));
    else if (isnan(events))
        snprintf(title, TITLE_SIZE, "GPU %s %s", row->label, row->name);
    else
        snprintf(title, TITLE_SIZE, "GPU %s %s, clocks limited by %s, memory %s MHz", row->label,
                 row->name, limits, memory_clock);
}

void panel_graphs(struct area area, const struct top_row *row, const struct row_history *past)
{
    static const enum top_measure of_gpu[2][GRAPH_ROWS] = {
        {MEASURE_UTIL, MEASURE_SM, MEASURE_TENSOR, MEASURE_DRAM},
        {MEASURE_PCIE, MEASURE_NVLINK, MEASURE_POWER, MEASURE_CLOCK}};
    static const enum top_measure of_instance[GRAPH_ROWS] = {MEASURE_SM, MEASURE_TENSOR,
                                                             MEASURE_DRAM, MEASURE_MEMORY};
    bool is_wide = area.width >= 2 * (LABEL_WIDTH + LEAST_GRAPH_WIDTH + VALUE_WIDTH);
    int sides = is_wide && row->instance == NULL ? 2 : 1;
    char title[TITLE_SIZE];

    format_title(row, title);
    area = draw_heading(area, title);

    int height = area.height / GRAPH_ROWS, width = area.width / sides;
    for (int side = 0; side < sides; side++) {
        const enum top_measure *shown = row->instance != NULL ? of_instance : of_gpu[side];
        for (int i = 0; i < GRAPH_ROWS; i++)
            draw_labelled_graph(
                (struct area){area.top + i * height, area.left + side * width, height, width}, row,
                shown[i], past);
    }
}
