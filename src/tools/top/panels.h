/* The parts of top's screen. Each draws within its area, however small. */
#pragma once

#include "tools/top/history.h"
#include "tools/top/notes.h"
#include "tools/top/terminal.h"

/* The titles, and as many GPUs around the selected one as fit. */
void panel_table(struct area area, const json_t *gpus, size_t selected,
                 const struct history *history);

enum {
    GRAPH_ROWS = 4
};
void panel_graphs(struct area area, const json_t *gpu, const struct history *history);

/* Those of the selected GPU come first. */
void panel_processes(struct area area, const json_t *gpus, size_t selected);
int count_processes(const json_t *gpus);

/* One line each. */
void panel_notes(struct area area, const struct notes *notes);

/* In full and with remedies, from the note `first` on. */
void panel_explanations(struct area area, const struct notes *notes, size_t first);
