/* The table of GPUs and their MIG instances. */
#include "tools/top/columns.h"
#include "tools/top/panels.h"

#include <string.h>

enum {
    LEAST_LABEL_WIDTH = 4, /* with the marks on both sides */
    LEAST_NAME_WIDTH = 8,
    MOST_NAME_WIDTH = 20,
};

/* With no row, the titles. A figure that does not fit whole is left out. */
static int draw_figures(struct area area, int line, int at, const struct top_row *row)
{
    char figure[FIGURE_SIZE];

    for (const struct top_column *column = table_columns; column < table_columns + COLUMN_COUNT;
         column++) {
        column_format(column, row, figure);
        if (at + 1 + (int)max_i64(column->width, (int64_t)strlen(figure)) > area.width)
            return area.width;
        at = draw_text(area, line, at, row != NULL ? figure_style(row, column->measure) : STYLE_BAR,
                       " %*s", column->width, figure);
    }
    return at;
}

static void draw_identity(struct area area, int line, int label_width, int name_width,
                          const struct top_row *row, bool is_selected)
{
    static const char *const marks[] = {
        [HEALTH_WELL] = "", [HEALTH_WARNING] = "!", [HEALTH_FAILED] = "!", [HEALTH_UNKNOWN] = "?"};
    enum style style = row->health == HEALTH_FAILED    ? STYLE_FAULT
                       : row->health == HEALTH_WARNING ? STYLE_WARNING
                       : row->findings->count > 0      ? STYLE_MAGENTA
                       : is_selected                   ? STYLE_STRONG
                                                       : STYLE_PLAIN;

    draw_text(area, line, 0, style, "%c%s%s", is_selected ? '>' : ' ', row->label,
              row->health == HEALTH_WELL && row->findings->count > 0 ? "*" : marks[row->health]);
    /* A profile is indented, and may run into the first column, which an instance leaves blank. */
    if (row->instance != NULL)
        draw_cell(area, line, label_width + 1, name_width + table_columns[0].width, style,
                  row->name);
    else
        draw_cell(area, line, label_width, name_width, style, row->name);
}

void panel_table(struct area area, const top_rows *rows, size_t selected,
                 const struct history *history)
{
    int label_width = (int)max_i64(rows_label_width(rows) + 2, LEAST_LABEL_WIDTH);
    int64_t spare = area.width - label_width;
    size_t first = (size_t)max_i64((int64_t)selected + 2 - area.height, 0);

    for (size_t i = 0; i < COLUMN_COUNT; i++)
        spare -= 1 + table_columns[i].width;
    int name_width = (int)min_i64(max_i64(spare, LEAST_NAME_WIDTH), MOST_NAME_WIDTH);
    draw_cell(area, 0, 0, area.width, STYLE_BAR, "GPU");
    draw_text(area, 0, label_width, STYLE_BAR, "NAME");
    int graph_at = draw_figures(area, 0, label_width + name_width, NULL) + 2;
    struct area graph = {area.top, area.left + graph_at, 1, area.width - graph_at};
    if (graph.width >= LEAST_GRAPH_WIDTH)
        draw_text(graph, 0, 0, STYLE_BAR, "SM HISTORY");

    for (int line = 1; line < area.height && first + (size_t)line <= rows->count; line++) {
        size_t index = first + (size_t)line - 1;
        const struct top_row *row = &rows->items[index];
        draw_figures(area, line, label_width + name_width, row);
        draw_identity(area, line, label_width, name_width, row, index == selected);
        graph.top = area.top + line;
        if (graph.width >= LEAST_GRAPH_WIDTH)
            draw_graph(graph, row, MEASURE_SM, history_of(history, row));
    }
}
