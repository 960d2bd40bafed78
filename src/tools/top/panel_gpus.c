/* The table of GPUs, and the graphs of the selected one. */
#include "tools/top/columns.h"
#include "tools/top/panels.h"

#include <math.h>
#include <string.h>

enum {
    NUMBER_WIDTH = 4,
    LEAST_NAME_WIDTH = 8,
    MOST_NAME_WIDTH = 20,
    LEAST_GRAPH_WIDTH = 8,
    LABEL_WIDTH = 7,
    VALUE_WIDTH = 9,
};

#define LEAST_LINK_SCALE 1e9 /* keeps an idle link's chatter flat */

static enum style colour_of(enum top_measure measure)
{
    static const enum style colours[MEASURE_COUNT] = {
        [MEASURE_UTIL] = STYLE_BLUE,      [MEASURE_SM] = STYLE_GREEN,
        [MEASURE_TENSOR] = STYLE_MAGENTA, [MEASURE_DRAM] = STYLE_CYAN,
        [MEASURE_PCIE] = STYLE_CYAN,      [MEASURE_NVLINK] = STYLE_MAGENTA,
        [MEASURE_POWER] = STYLE_GREEN,    [MEASURE_CLOCK] = STYLE_BLUE};

    return colours[measure];
}

static double full_scale(const json_t *gpu, enum top_measure measure, const struct history *history,
                         int width)
{
    double scale = measure == MEASURE_POWER   ? fmax(measure_value(gpu, MEASURE_POWER_LIMIT), 1)
                   : measure == MEASURE_CLOCK ? 2000
                   : measure > MEASURE_DRAM   ? LEAST_LINK_SCALE
                                              : 100;

    for (int age = 0; age < width; age++)
        scale = fmax(scale, history_at(history, gpu_number(gpu), measure, (size_t)age));
    return scale;
}

static void draw_graph(struct area area, const json_t *gpu, enum top_measure measure,
                       const struct history *history)
{
    double scale = full_scale(gpu, measure, history, area.width);

    for (int age = 0; age < area.width; age++)
        draw_bar(area, area.width - 1 - age,
                 history_at(history, gpu_number(gpu), measure, (size_t)age) / scale,
                 colour_of(measure));
}

static enum style figure_style(const json_t *gpu, enum top_measure measure)
{
    double value = measure_value(gpu, measure);

    if (isnan(value))
        return STYLE_FAINT;
    if (measure == MEASURE_CLOCK_EVENTS)
        return clock_events_hinder(value) ? STYLE_WARNING : STYLE_FAINT;
    return STYLE_PLAIN;
}

/* With no GPU, the titles. A figure that does not fit whole is left out. */
static int draw_figures(struct area area, int row, int at, const json_t *gpu)
{
    char figure[FIGURE_SIZE];

    for (const struct top_column *column = table_columns; column < table_columns + COLUMN_COUNT;
         column++) {
        column_format(column, gpu, figure);
        const char *text = gpu != NULL ? figure : column->title;
        if (at + 1 + (int)max_i64(column->width, (int64_t)strlen(text)) > area.width)
            return area.width;
        at = draw_text(area, row, at, gpu != NULL ? figure_style(gpu, column->measure) : STYLE_BAR,
                       " %*s", column->width, text);
    }
    return at;
}

static void draw_identity(struct area area, int row, int name_width, const json_t *gpu,
                          bool is_selected)
{
    const json_t *health = json_object_get(gpu, "health");
    enum style style = member_is(health, "level", "failed")    ? STYLE_FAULT
                       : member_is(health, "level", "warning") ? STYLE_WARNING
                       : is_selected                           ? STYLE_STRONG
                                                               : STYLE_PLAIN;
    bool is_ill = style == STYLE_FAULT || style == STYLE_WARNING;

    draw_text(area, row, 0, style, "%c%d%s", is_selected ? '>' : ' ', gpu_number(gpu),
              is_ill                                  ? "!"
              : member_is(health, "level", "unknown") ? "?"
                                                      : "");
    draw_cell(area, row, NUMBER_WIDTH, name_width, style, gpu_short_name(gpu));
}

void panel_table(struct area area, const json_t *gpus, size_t selected,
                 const struct history *history)
{
    int64_t spare = area.width - NUMBER_WIDTH;
    size_t first = (size_t)max_i64((int64_t)selected + 2 - area.height, 0);

    for (size_t i = 0; i < COLUMN_COUNT; i++)
        spare -= 1 + table_columns[i].width;
    int name_width = (int)min_i64(max_i64(spare, LEAST_NAME_WIDTH), MOST_NAME_WIDTH);
    draw_cell(area, 0, 0, area.width, STYLE_BAR, "GPU NAME");
    int graph_at = draw_figures(area, 0, NUMBER_WIDTH + name_width, NULL) + 2;
    struct area graph = {area.top, area.left + graph_at, 1, area.width - graph_at};
    if (graph.width >= LEAST_GRAPH_WIDTH)
        draw_text(graph, 0, 0, STYLE_BAR, "SM HISTORY");

    for (int row = 1; row < area.height && first + (size_t)row <= json_array_size(gpus); row++) {
        size_t index = first + (size_t)row - 1;
        const json_t *gpu = json_array_get(gpus, index);
        draw_identity(area, row, name_width, gpu, index == selected);
        draw_figures(area, row, NUMBER_WIDTH + name_width, gpu);
        graph.top = area.top + row;
        if (graph.width >= LEAST_GRAPH_WIDTH)
            draw_graph(graph, gpu, MEASURE_SM, history);
    }
}

/* Names the status in the present gap, once that is wide enough to hold it. */
static void label_gap(struct area graph, const json_t *gpu, enum top_measure measure,
                      const struct history *history)
{
    const char *status = member_text(measure_reason(gpu, measure), "status");
    size_t length = strlen(status);

    for (size_t age = 0; age < length; age++) {
        if (!isnan(history_at(history, gpu_number(gpu), measure, age)))
            return;
    }
    draw_text(graph, graph.height - 1, graph.width - (int)length, STYLE_FAINT, "%s", status);
}

static void draw_labelled_graph(struct area area, const json_t *gpu, enum top_measure measure,
                                const struct history *history)
{
    struct area graph = {area.top, area.left + LABEL_WIDTH, area.height,
                         area.width - LABEL_WIDTH - VALUE_WIDTH};
    double value = measure_value(gpu, measure);
    char figure[FIGURE_SIZE];
    int row = area.height - 1;

    measure_format(measure, value, figure);
    draw_text(area, row, 0, colour_of(measure), "%s", measure_label(measure));
    draw_graph(graph, gpu, measure, history);
    draw_text(area, row, area.width - VALUE_WIDTH + 1, figure_style(gpu, measure), "%s%s", figure,
              isnan(value) ? "" : measure_unit(measure));
    label_gap(graph, gpu, measure, history);
}

void panel_graphs(struct area area, const json_t *gpu, const struct history *history)
{
    static const enum top_measure shown[2][GRAPH_ROWS] = {
        {MEASURE_UTIL, MEASURE_SM, MEASURE_TENSOR, MEASURE_DRAM},
        {MEASURE_PCIE, MEASURE_NVLINK, MEASURE_POWER, MEASURE_CLOCK}};
    int sides = area.width >= 2 * (LABEL_WIDTH + LEAST_GRAPH_WIDTH + VALUE_WIDTH) ? 2 : 1;
    char memory_clock[FIGURE_SIZE], limits[FIGURE_SIZE], title[4 * FIGURE_SIZE];

    measure_format(MEASURE_MEMORY_CLOCK, measure_value(gpu, MEASURE_MEMORY_CLOCK), memory_clock);
    clock_events_format(measure_value(gpu, MEASURE_CLOCK_EVENTS), true, limits);
    snprintf(title, sizeof(title), "GPU %d %s, clocks limited by %s, memory %s MHz",
             gpu_number(gpu), gpu_short_name(gpu), limits, memory_clock);
    if (isnan(measure_value(gpu, MEASURE_CLOCK_EVENTS)))
        snprintf(title, sizeof(title), "GPU %d %s", gpu_number(gpu), gpu_short_name(gpu));
    area = draw_heading(area, title);

    int height = area.height / GRAPH_ROWS, width = area.width / sides;
    for (int side = 0; side < sides; side++) {
        for (int row = 0; row < GRAPH_ROWS; row++)
            draw_labelled_graph(
                (struct area){area.top + row * height, area.left + side * width, height, width},
                gpu, shown[side][row], history);
    }
}
