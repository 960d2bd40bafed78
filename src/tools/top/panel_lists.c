/* The processes, and the reasons for what is missing. */
#include "tools/top/fit.h"
#include "tools/top/panels.h"

#include <stdio.h>
#include <string.h>

int count_processes(const struct doc_status *status)
{
    int64_t count = 0;

    FOR_EACH(gpu, status->gpus)
        count += gpu->processes != NULL ? gpu->processes->count.value : 0;
    return (int)count;
}

static struct area draw_list_heading(struct area area, const char *title, int shown, int count)
{
    char text[FIGURE_SIZE];

    snprintf(text, sizeof(text), "%s, %d of %d", title, shown, count);
    return draw_heading(area, shown < count ? text : title);
}

static int draw_process_list(struct area area, int row, const struct doc_gpu *gpu, enum style style)
{
    char memory[FIGURE_SIZE];

    if (gpu->processes == NULL)
        return row;
    FOR_EACH(process, gpu->processes->list) {
        if (row >= area.height)
            break;
        process_memory_format(process, memory);
        draw_text(area, row++, 0, style, " GPU %-3u pid %-8u %10s  %s", doc_gpu_id(gpu),
                  process->pid, memory, process->name[0] != '\0' ? process->name : MISSING_MARK);
    }
    return row;
}

void panel_processes(struct area area, const struct doc_status *status,
                     const struct doc_gpu *selected)
{
    struct area rows = {area.top + 1, area.left, area.height - 1, area.width};
    size_t first = (size_t)(selected - status->gpus.items), count = status->gpus.count;
    bool all_known = true;
    int row = 0;

    for (size_t i = 0; i < count; i++) {
        const struct doc_gpu *gpu = &status->gpus.items[(first + i) % count];
        row = draw_process_list(rows, row, gpu, i == 0 ? STYLE_STRONG : STYLE_PLAIN);
        all_known = all_known && gpu->processes != NULL && gpu->processes->status == STATUS_OK;
    }
    if (row == 0)
        draw_text(rows, 0, 1, STYLE_FAINT, all_known ? "none" : MISSING_MARK);
    draw_list_heading(area, "Processes", row, count_processes(status));
}

/* As the GPU's row has it. */
static enum style style_of(const struct note_entry *note, enum style of_remark)
{
    return note->rank == NOTE_FAILURE                            ? STYLE_FAULT
           : note->rank == NOTE_SLOW || note->rank == NOTE_WASTE ? STYLE_MAGENTA
           : note->rank == NOTE_REMARK                           ? of_remark
                                                                 : STYLE_WARNING;
}

void panel_notes(struct area area, const struct notes *notes)
{
    area = draw_list_heading(area, "Missing or wrong", area.height - 1, (int)notes->count);
    for (size_t i = 0; i < notes->count; i++) {
        struct buffer line = {0}, fitted = {0};
        note_format(&notes->items[i], &line);
        fit_words(&fitted, line.data, area.width - 1);
        draw_text(area, (int)i, 1, style_of(&notes->items[i], STYLE_FAINT), "%s", fitted.data);
        buffer_free(&fitted);
        buffer_free(&line);
    }
}

/* Returns the row after the text. Counts bytes, which never undercounts columns. */
static int draw_wrapped(struct area area, int row, int indent, enum style style, const char *text)
{
    size_t width = (size_t)max_i64(area.width - indent, 1);

    while (*text != '\0' && row < area.height) {
        size_t length = strlen(text);
        if (length > width) {
            const char *space = memrchr(text, ' ', width + 1);
            length = space != NULL && space > text ? (size_t)(space - text) : width;
        }
        draw_text(area, row++, indent, style, "%.*s", (int)length, text);
        text += length + strspn(text + length, " ");
    }
    return row;
}

void panel_explanations(struct area area, const struct notes *notes, size_t first)
{
    int row = 0;

    area = draw_heading(area, "What is missing or wrong, and what to do");
    if (notes->count == 0)
        draw_text(area, 0, 1, STYLE_PLAIN, "Nothing.");
    for (size_t i = first; i < notes->count; i++) {
        const struct note_entry *note = &notes->items[i];
        struct buffer line = {0};
        note_format(note, &line);
        row = draw_wrapped(area, row, 1, style_of(note, STYLE_STRONG), line.data);
        row = draw_wrapped(area, row, 3, STYLE_PLAIN, note->remedy.data) + 1;
        buffer_free(&line);
    }
}
