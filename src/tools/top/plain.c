#include "tools/top/plain.h"

#include "tools/top/columns.h"
#include "tools/top/fit.h"
#include "tools/top/notes.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

static void add_processes(struct buffer *line, const struct doc_processes *processes)
{
    if (processes == NULL || processes->status != STATUS_OK) {
        buffer_add(line, MISSING_MARK);
        return;
    }
    long long unlisted = processes->count.value - (int64_t)processes->list.count;
    if (processes->list.count == 0)
        buffer_add(line, "none");
    FOR_EACH(process, processes->list) {
        buffer_add(line, process > processes->list.items ? "," : "");
        fit_clipped(line, process->name, INT_MAX);
        buffer_printf(line, "[%u]", process->pid);
    }
    if (unlisted > 0)
        buffer_printf(line, ",+%lld", unlisted);
}

/* With no row, the titles. */
static void print_row(const struct top_row *row, int label_width, int name_width, bool simulated)
{
    struct buffer line = {0};
    char figure[FIGURE_SIZE];

    buffer_printf(&line, "%-*s ", label_width, row != NULL ? row->label : "GPU");
    if (simulated)
        buffer_add(&line, row != NULL ? "simulated " : "DATA      ");
    fit_padded(&line, row != NULL ? row->name : "NAME", name_width);
    for (const struct top_column *column = table_columns; column < table_columns + COLUMN_COUNT;
         column++) {
        column_format(column, row, figure);
        buffer_printf(&line, " %*s", column->width, figure);
    }
    buffer_add(&line, row != NULL ? " " : " PROCESSES");
    if (row != NULL && row->instance == NULL)
        add_processes(&line, row->gpu->processes);
    while (line.data[line.length - 1] == ' ')
        line.length--;
    printf("%.*s\n", (int)line.length, line.data);
    buffer_free(&line);
}

static void print_notes(const struct doc_status *status, const top_rows *rows)
{
    struct notes notes = {0};

    notes_gather(&notes, status, rows);
    for (size_t i = 0; i < notes.count; i++) {
        struct buffer text = {0}, line = {0};
        note_format(&notes.items[i], &text);
        if (notes.items[i].rank != NOTE_REMARK)
            buffer_printf(&text, "%s %s", text.data[text.length - 1] == '.' ? "" : ".",
                          notes.items[i].remedy.data);
        fit_clipped(&line, text.data, INT_MAX);
        fprintf(stderr, "%s\n", line.data);
        buffer_free(&text);
        buffer_free(&line);
    }
    notes_clear(&notes);
}

void top_print_plain(const struct doc_status *status)
{
    struct arena arena = {0};
    top_rows rows = rows_of(&arena, status);
    int label_width = (int)max_i64(rows_label_width(&rows), sizeof("GPU") - 1);
    int64_t name_width = sizeof("NAME") - 1;

    FOR_EACH(row, rows)
        name_width = max_i64(name_width, (int64_t)strlen(row->name));
    print_row(NULL, label_width, (int)name_width, status->simulated);
    FOR_EACH(row, rows)
        print_row(row, label_width, (int)name_width, status->simulated);
    fflush(stdout);
    print_notes(status, &rows);
    arena_free(&arena);
}
