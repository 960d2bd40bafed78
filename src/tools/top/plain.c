#include "tools/top/plain.h"

#include "tools/top/columns.h"
#include "tools/top/fit.h"
#include "tools/top/notes.h"

#include <limits.h>
#include <string.h>

static void add_processes(struct buffer *line, const json_t *gpu)
{
    const json_t *processes = json_object_get(gpu, "processes");
    const json_t *list = json_object_get(processes, "list");
    json_int_t unlisted =
        json_integer_value(json_object_get(processes, "count")) - (json_int_t)json_array_size(list);

    if (json_array_size(list) == 0)
        buffer_add(line, list != NULL ? "none" : MISSING_MARK);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *process = json_array_get(list, i);
        buffer_add(line, i > 0 ? "," : "");
        fit_clipped(line, member_text(process, "name"), INT_MAX);
        buffer_printf(line, "[%lld]", json_integer_value(json_object_get(process, "pid")));
    }
    if (unlisted > 0)
        buffer_printf(line, ",+%lld", unlisted);
}

/* With no GPU, the titles. */
static void print_row(const json_t *gpu, int name_width, bool simulated)
{
    struct buffer line = {0};
    char figure[FIGURE_SIZE];

    snprintf(figure, sizeof(figure), "%d", gpu_number(gpu));
    buffer_printf(&line, "%-3s ", gpu != NULL ? figure : "GPU");
    if (simulated)
        buffer_add(&line, gpu != NULL ? "simulated " : "DATA      ");
    fit_padded(&line, gpu != NULL ? gpu_short_name(gpu) : "NAME", name_width);
    for (const struct top_column *column = table_columns; column < table_columns + COLUMN_COUNT;
         column++) {
        column_format(column, gpu, figure);
        buffer_printf(&line, " %*s", column->width, gpu != NULL ? figure : column->title);
    }
    buffer_add(&line, gpu != NULL ? " " : " PROCESSES");
    if (gpu != NULL)
        add_processes(&line, gpu);
    puts(line.data);
    buffer_free(&line);
}

static void print_notes(const json_t *status)
{
    struct notes notes = {0};

    notes_gather(&notes, status);
    for (size_t i = 0; i < notes.count; i++) {
        struct buffer text = {0}, line = {0};
        note_format(&notes.items[i], &text);
        if (notes.items[i].is_fault)
            buffer_printf(&text, "%s %s", text.data[text.length - 1] == '.' ? "" : ".",
                          notes.items[i].remedy);
        fit_clipped(&line, text.data, INT_MAX);
        fprintf(stderr, "%s\n", line.data);
        buffer_free(&text);
        buffer_free(&line);
    }
    notes_clear(&notes);
}

void top_print_plain(const json_t *status)
{
    const json_t *gpus = json_object_get(status, "gpus");
    bool simulated = json_is_true(json_object_get(status, "simulated"));
    int64_t name_width = sizeof("NAME") - 1;

    for (size_t i = 0; i < json_array_size(gpus); i++)
        name_width = max_i64(name_width, (int64_t)strlen(gpu_short_name(json_array_get(gpus, i))));
    print_row(NULL, (int)name_width, simulated);
    for (size_t i = 0; i < json_array_size(gpus); i++)
        print_row(json_array_get(gpus, i), (int)name_width, simulated);
    fflush(stdout);
    print_notes(status);
}
