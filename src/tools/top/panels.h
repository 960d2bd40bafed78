/* The parts of top's screen. Each draws within its area, however small. */
#pragma once

#include "tools/top/history.h"
#include "tools/top/notes.h"
#include "tools/top/terminal.h"

enum {
    GRAPH_ROWS = 4,
    LEAST_GRAPH_WIDTH = 8,
};

/* The titles, and as many rows around the selected one as fit. */
void panel_table(struct area area, const top_rows *rows, size_t selected,
                 const struct history *history);

void panel_graphs(struct area area, const struct top_row *row, const struct row_history *past);

/* The table uses these too. */
void draw_graph(struct area area, const struct top_row *row, enum top_measure measure,
                const struct row_history *past);
enum style figure_style(const struct top_row *row, enum top_measure measure);

/* Those of the selected GPU come first. */
void panel_processes(struct area area, const struct doc_status *status,
                     const struct doc_gpu *selected);
int count_processes(const struct doc_status *status);

/* One line each. */
void panel_notes(struct area area, const struct notes *notes);

/* In full and with remedies, from the note `first` on. */
void panel_explanations(struct area area, const struct notes *notes, size_t first);
